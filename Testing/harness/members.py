"""The Qt, CTK and Slicer members that panels may use. The stand-in refuses every other name.

A test holds this list against the members that Slicer 5.10 and 5.12 really have.
"""

from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Members:
    """Names separated by spaces."""

    base: str = ""
    properties: str = ""
    read_only: str = ""
    methods: str = ""
    signals: str = ""
    enums: str = ""


MEMBERS = {
    "QObject": Members(properties="objectName", methods="blockSignals findChild"),
    "QWidget": Members(
        "QObject",
        properties="enabled visible toolTip styleSheet minimumWidth",
        read_only="width sizeHint",
        methods="layout hide setFixedHeight focusWidget clearFocus",
    ),
    "QAbstractButton": Members(
        "QWidget",
        properties="text checked",
        methods="click isChecked setChecked setText setShortcut",
        signals="clicked() clicked(bool) toggled(bool)",
    ),
    "QPushButton": Members("QAbstractButton"),
    "QCheckBox": Members("QAbstractButton"),
    "QComboBox": Members(
        "QWidget",
        properties="currentIndex currentText",
        read_only="count",
        methods="addItems clear setSizeAdjustPolicy",
        signals="currentIndexChanged(int)",
        enums="AdjustToMinimumContentsLengthWithIcon",
    ),
    "QDoubleSpinBox": Members(
        "QWidget",
        properties="value minimum maximum decimals suffix keyboardTracking",
        methods="setValue setRange setMaximum",
        signals="valueChanged(double)",
    ),
    "QLabel": Members("QWidget", properties="text wordWrap", methods="setTextFormat"),
    "QLineEdit": Members(
        "QWidget", properties="text placeholderText", signals="textEdited(QString)"
    ),
    "QProgressBar": Members("QWidget", properties="value maximum format"),
    "QTableWidget": Members(
        "QWidget",
        properties="rowCount columnCount",
        read_only="frameWidth",
        methods="setItem setHorizontalHeaderLabels resizeColumnsToContents verticalHeader "
        "horizontalHeader verticalScrollBar columnWidth "
        "rowHeight selectRow clearSelection setEditTriggers setSelectionBehavior",
        signals="cellClicked(int,int)",
        enums="NoEditTriggers SelectRows",
    ),
    "QTableWidgetItem": Members(methods="text"),
    "QLayout": Members("QObject", methods="addWidget setContentsMargins count"),
    "QVBoxLayout": Members("QLayout", methods="addLayout addStretch"),
    "QHBoxLayout": Members("QLayout"),
    "QFormLayout": Members(
        "QLayout", methods="addRow setFieldGrowthPolicy", enums="AllNonFixedFieldsGrow"
    ),
    "QTimer": Members(
        "QObject",
        properties="interval",
        methods="start stop isActive setSingleShot",
        signals="timeout()",
    ),
    "ctkCollapsibleButton": Members("QWidget", properties="text collapsed"),
    "ctkSliderWidget": Members(
        "QWidget",
        properties="decimals singleStep pageStep minimum maximum value suffix",
        signals="valueChanged(double)",
    ),
    "qSlicerScriptedLoadableModuleWidget": Members("QWidget", read_only="isEntered"),
    "qMRMLNodeComboBox": Members(
        "QWidget",
        properties="nodeTypes hideChildNodeTypes noneEnabled addEnabled removeEnabled",
        methods="setMRMLScene setCurrentNode currentNode",
        signals="nodeActivated(vtkMRMLNode*)",
    ),
}


@cache
def inherited(class_name, kind):
    """The names of one kind, such as "methods", that a class has with its bases."""
    if not class_name:
        return set()
    members = MEMBERS[class_name]
    return set(getattr(members, kind).split()) | inherited(members.base, kind)
