"""Imitations of the widgets that only Slicer and CTK have. Their look is approximate."""

from itertools import chain

import slicer.util
from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtCore import Property, Signal


def _setting(kind, name, default):
    """A Qt property that calls the widget's `apply` after each change."""

    def write(self, value):
        vars(self).setdefault("settings", {})[name] = value
        self.apply()

    return Property(kind, lambda self: vars(self).get("settings", {}).get(name, default), write)


class qSlicerScriptedLoadableModuleWidget(QtWidgets.QWidget):
    entered = False
    isEntered = Property(bool, lambda self: self.entered)

    def __init__(self):
        super().__init__()
        QtWidgets.QVBoxLayout(self)


class ctkCollapsibleButton(QtWidgets.QWidget):
    text = _setting(str, "text", "")
    collapsed = _setting(bool, "collapsed", False)

    def __init__(self):
        super().__init__()
        self.header = self.fontMetrics().height() + 10
        self.setContentsMargins(0, self.header, 0, 0)

    def apply(self):
        self.setMaximumHeight(self.header if self.collapsed else 10_000)
        self.setMinimumHeight(self.header if self.collapsed else 0)
        self.cover_children()

    def cover_children(self):
        """Squeezed into no room, they would spill over the title."""
        mask = QtGui.QRegion(-1, -1, 1, 1) if self.collapsed else QtGui.QRegion()
        for child in self.children():
            if child.isWidgetType():
                child.setMask(mask)

    def showEvent(self, event):
        self.cover_children()

    def paintEvent(self, event):
        with QtGui.QPainter(self) as painter:
            header = QtCore.QRect(0, 0, self.width(), self.header)
            painter.fillRect(header, self.palette().midlight())
            title = f"  {'▸' if self.collapsed else '▾'}  {self.text}"
            painter.drawText(header, QtCore.Qt.AlignmentFlag.AlignVCenter, title)


class ctkSliderWidget(QtWidgets.QWidget):
    """Like the real one, it counts in steps, and writes each value back into its box."""

    valueChanged = Signal(float)
    decimals = _setting(int, "decimals", 2)
    singleStep = _setting(float, "singleStep", 1.0)
    pageStep = _setting(float, "pageStep", 10.0)
    minimum = _setting(float, "minimum", 0.0)
    maximum = _setting(float, "maximum", 99.0)
    suffix = _setting(str, "suffix", "")
    value = Property(float, lambda self: self._stepped(), lambda self, to: self.box.setValue(to))

    def __init__(self):
        super().__init__()
        self.slider = QtWidgets.QSlider(QtCore.Qt.Orientation.Horizontal)
        self.box = QtWidgets.QDoubleSpinBox()
        row = QtWidgets.QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.slider, 1)
        row.addWidget(self.box)
        self.box.valueChanged.connect(self._changed)
        self.apply()

    def _stepped(self):
        return round(self.box.value() / self.singleStep) * self.singleStep

    def _changed(self):
        with QtCore.QSignalBlocker(self.box):
            self.box.setValue(self.value)  # which pads "0.7" to "0.70" under the user's fingers
        self.apply()
        self.valueChanged.emit(self.value)

    def apply(self):
        self.box.setDecimals(self.decimals)
        self.box.setRange(self.minimum, self.maximum)
        self.box.setSuffix(self.suffix)
        span = (self.maximum - self.minimum) or 1
        self.slider.setValue(round(99 * (self.value - self.minimum) / span))


class qMRMLNodeComboBox(QtWidgets.QComboBox):
    """Like the real one, it moves to another node by itself when its own leaves the scene."""

    nodeActivated = Signal(object)
    nodeTypes = _setting("QStringList", "nodeTypes", [])
    hideChildNodeTypes = _setting("QStringList", "hideChildNodeTypes", [])
    noneEnabled = _setting(bool, "noneEnabled", False)
    addEnabled = _setting(bool, "addEnabled", True)
    removeEnabled = _setting(bool, "removeEnabled", True)

    def __init__(self):
        super().__init__()
        self.scene, self.nodes, self.observers = None, [], []
        self.setEnabled(False)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(lambda index: self.nodeActivated.emit(self.nodes[index]))

    def setMRMLScene(self, scene):
        for observer in self.observers:
            self.scene.RemoveObserver(observer)
        self.scene, self.observers = scene, []
        self.setEnabled(scene is not None)
        if scene is not None:
            events = (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent)
            self.observers = [scene.AddObserver(e, lambda *_: self.apply()) for e in events]
            self.apply()

    def currentNode(self):
        return self.nodes[self.currentIndex()] if self.currentIndex() >= 0 else None

    def setCurrentNode(self, node):
        self.hidePopup()  # even for the same node
        self._select(node)

    def _select(self, node):
        self.setCurrentIndex(self.nodes.index(node) if node in self.nodes else -1)

    def apply(self):
        if self.scene is None or self.scene.IsBatchProcessing():
            return
        current = self.currentNode()
        with QtCore.QSignalBlocker(self):
            kinds = (slicer.util.getNodesByClass(kind, self.scene) for kind in self.nodeTypes)
            self.nodes = [None] * self.noneEnabled + list(filter(self._lists, chain(*kinds)))
            self.clear()
            self.addItems([node.GetName() if node else "None" for node in self.nodes])
            if current in self.nodes:
                self._select(current)

    def _lists(self, node):
        return not (node.GetHideFromEditors() or any(map(node.IsA, self.hideChildNodeTypes)))
