"""Rows of controls that read their values through functions, so none is synchronised by hand."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import ctk
import qt
import slicer

from spineus.mrml.nodes import Node
from spineus.widgets import desktop, focus
from spineus.widgets.controller import Callback, Controller
from spineus.widgets.table import Rows, Table
from spineus.widgets.words import tr as _

Condition = Callable[[], object]
SHADES = {"good": "#bfe8c6", "doubtful": "#ffe29a", "failed": "#f7b9b4"}


@dataclass(frozen=True)
class Button:
    text: str
    action: Callable[[], object]  # may return `Steps`, which the panel then runs
    tip: str
    enabled: Condition = lambda: True
    key: str = ""
    name: str = ""  # by which a self-test finds it, in any language


class Form:
    """A widget's rows. While `active` is false, they are disabled and nothing is read."""

    def __init__(self, panel: Controller, widget: Any, active: Condition, section: str) -> None:
        self.panel, self.active, self.section = panel, active, section
        self.layout = qt.QVBoxLayout(widget)
        # Only runs of labelled rows share a form layout, which misjudges wrapped text.
        self._runs: dict[int, Any] = {}

    def when(self, active: Condition) -> "Form":
        """The same form, for rows with another condition."""
        form = copy(self)
        form.active = active
        return form

    def part(self, title: str, *, folded: bool = True) -> "Form":
        """Rows that fold away within this form's section, which still reports for them."""
        widget = ctk.ctkCollapsibleButton()
        widget.text, widget.collapsed = title, folded
        self.layout.addWidget(widget)
        return Form(self.panel, widget, self.active, self.section)

    def only_when(self, active: Condition) -> "Form":
        """A form within this one, whose rows take no room until they are `active`."""
        self.layout.addWidget(widget := qt.QWidget())
        form = Form(self.panel, widget, active, self.section)
        form.layout.setContentsMargins(0, 0, 0, 0)
        form.hide_unless_active(widget)
        return form

    def hide_unless_active(self, widget: Any) -> None:
        show = focus.shower(widget)
        self.panel.on_refresh.append(lambda: show(self.panel.holds(self.active)))

    def buttons(self, *buttons: Button, main: bool = False) -> None:
        row = qt.QHBoxLayout()
        for button in buttons:
            row.addWidget(self._button(button, main))
        self.layout.addLayout(row)

    def _button(self, button: Button, main: bool) -> Any:
        widget = qt.QPushButton(button.text)
        widget.toolTip = button.tip
        if button.name:
            self.panel.buttons[button.name] = widget
        if main:
            widget.styleSheet = "QPushButton { font-weight: bold; padding: 7px }"
        if button.key:
            widget.toolTip = _("{tip} Key: {key}").format(tip=button.tip, key=button.key)
            desktop.set_shortcut(widget, button.key)
        widget.connect("clicked()", lambda: self.panel.act(button.action, self.section))
        self._keep(widget, lambda: None, button.enabled)
        return widget

    def choice(
        self,
        label: str,
        options: Mapping[str, Any] | Callable[[], Mapping[str, Any]],
        get: Callable[[], object],
        put: Callable[[Any], object],
        tip: str,
    ) -> None:
        """`options` maps the words shown to the values."""
        box, shown = qt.QComboBox(), dict[str, Any]()
        box.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLengthWithIcon)

        def update() -> None:
            if (now := options() if callable(options) else options) != shown:
                shown.clear()
                shown.update(now)
                box.clear()
                box.addItems(list(now))
            values = list(shown.values())
            box.currentIndex = values.index(get()) if get() in values else 0

        box.connect("currentIndexChanged(int)", self._edit(lambda n: put([*shown.values()][n])))
        self._row(label, box, tip, update)

    def slider(
        self,
        label: str,
        limits: tuple[float, float],
        decimals: int,
        unit: str,
        get: Callable[[], float],
        put: Callable[[float], object],
        tip: str,
    ) -> None:
        slider = ctk.ctkSliderWidget()
        slider.decimals = decimals
        slider.singleStep = 10.0**-decimals
        slider.pageStep = max((limits[1] - limits[0]) / 10, 10.0**-decimals)
        slider.maximum = float(limits[1])
        slider.minimum = float(limits[0])
        slider.suffix = f" {unit}" if unit else ""
        # Otherwise it takes "0.7" at once and pads it, which loses the last digit of "0.75".
        slider.findChild(qt.QDoubleSpinBox).keyboardTracking = False
        slider.connect("valueChanged(double)", self._edit(lambda to: put(round(to, decimals))))
        self._row(label, slider, tip, lambda: setattr(slider, "value", float(get())))

    def check(self, text: str, get: Condition, put: Callable[[bool], object], tip: str) -> None:
        box = qt.QCheckBox(text)
        box.connect("toggled(bool)", self._edit(put))
        self._row("", box, tip, lambda: box.setChecked(bool(get())))

    def text(
        self, label: str, get: Callable[[], str], put: Callable[[str], object], tip: str
    ) -> None:
        line = qt.QLineEdit()

        def update() -> None:
            if line.text != get():  # setting it moves the cursor
                line.text = get()

        line.connect("textEdited(QString)", self._edit(put))
        self._row(label, line, tip, update)

    def node(
        self,
        label: str,
        kind: str,
        get: Callable[[], Node | None],
        put: Callable[[Node | None], object],
        tip: str,
    ) -> None:
        selector = slicer.qMRMLNodeComboBox()
        selector.nodeTypes = [f"vtkMRML{kind}Node"]
        selector.hideChildNodeTypes = ["vtkMRMLLabelMapVolumeNode"]
        selector.noneEnabled = True
        selector.addEnabled = selector.removeEnabled = False
        selector.setMRMLScene(slicer.mrmlScene)
        # Unlike currentNodeChanged, this never fires because nodes were loaded or deleted.
        selector.connect("nodeActivated(vtkMRMLNode*)", self._edit(put))
        self.panel.on_close.append(lambda: selector.setMRMLScene(None))

        def update() -> None:
            if selector.currentNode() is not (node := get()):  # setting it closes its open list
                selector.setCurrentNode(node)

        self._row(label, selector, tip, update)

    def note(self, get: Callable[[], str], colour: Callable[[], str] = lambda: "") -> Callback:
        """Plain text that hides when empty, on a background of `colour` if it has one.

        Returns what updates it, for words that change more often than the panel is refreshed.
        """
        label = qt.QLabel()
        label.wordWrap = True
        label.setTextFormat(qt.Qt.PlainText)

        def update() -> None:
            text = get() if self.panel.holds(self.active) else ""
            show(text)
            paint(text and colour())

        @lru_cache(1)
        def show(text: str) -> None:
            label.text, label.visible = text, bool(text)

        @lru_cache(1)  # a new style sheet is slow
        def paint(shade: str) -> None:
            banner = shade and f"QLabel {{ background: {shade}; color: black; padding: 6px }}"
            label.styleSheet = banner

        self.layout.addWidget(label)
        self.panel.on_refresh.append(update)
        return update

    def table(
        self,
        headers: Sequence[str],
        get: Callable[[], Rows],
        clicked: Callable[[int], object] = lambda row: None,
        chosen: Callable[[], int | None] = lambda: None,
    ) -> None:
        """A read-only table that hides when empty."""
        table = Table(headers)
        show = focus.shower(table.widget)
        table.widget.connect("cellClicked(int,int)", self._edit(clicked))

        def update() -> None:
            rows = list(get()) if self.panel.holds(self.active) else []
            show(bool(rows))
            focus.enable(table.widget, not self.panel.busy)
            table.show(rows, chosen() if rows else None)

        self.layout.addWidget(table.widget)
        self.panel.on_refresh.append(update)

    def _edit(self, put: Callable[[Any], object]) -> Callable[[Any], None]:
        return lambda value: self.panel.act(lambda: put(value), self.section)

    def _row(self, label: str, widget: Any, tip: str, update: Callable[[], object]) -> None:
        widget.toolTip = tip
        if self.layout.count() not in self._runs:
            run = qt.QFormLayout()
            run.setFieldGrowthPolicy(qt.QFormLayout.AllNonFixedFieldsGrow)
            self.layout.addLayout(run)
            self._runs[self.layout.count()] = run
        self._runs[self.layout.count()].addRow(*([label, widget] if label else [widget]))
        self._keep(widget, update, lambda: True)

    def _keep(self, widget: Any, update: Callable[[], object], enabled: Condition) -> None:
        enable = lru_cache(1)(partial(focus.enable, widget))

        def refresh() -> None:
            active = self.panel.holds(self.active)
            enable(active and not self.panel.busy and bool(enabled()))
            if active:
                update()

        self.panel.on_refresh.append(refresh)
