"""Someone at a panel, who finds controls by their words and can use only the enabled ones."""

from PySide6 import QtCore, QtGui, QtTest, QtWidgets

from harness.slicer_widgets import ctkCollapsibleButton


def _meant(widgets):
    """Of controls with the same words, the one that can be used."""
    return max(widgets, key=lambda widget: (widget.isVisible(), widget.isEnabled()))


class User:
    def __init__(self, application, widget):
        self.application, self.panel, self.window = application, widget.panel, widget.parent.real
        self.scroll_area = self.window.window()

    @property
    def state(self):
        """What the scene holds for the chosen scan."""
        return self.panel.source.state

    def button(self, text):
        return _meant(b for b in self._all(QtWidgets.QAbstractButton) if b.text() == text)

    def control(self, label):
        return _meant(e.buddy() for e in self._all(QtWidgets.QLabel) if e.text() == label)

    def click(self, text, *answers, wait=True):
        """Press a button or a check box, and give these answers to the dialogs that open."""
        self.application.desktop.answers += answers
        button = self._usable(self.button(text))
        button.setFocus()  # as the mouse does
        button.click()
        if wait:
            self.wait()
            assert not self.application.desktop.answers, "a dialog did not open"

    def press(self, key):
        self.window.activateWindow()
        assert QtTest.QTest.qWaitForWindowActive(self.window)
        QtTest.QTest.keySequence(self.window, QtGui.QKeySequence(key))
        while any(button.isDown() for button in self._all(QtWidgets.QPushButton)):
            QtTest.QTest.qWait(20)  # a shortcut holds its button down for a moment
        self.wait()

    def choose(self, label, option, *, wait=True):
        """Choose a node, or the first option that starts with these words."""
        box = self._usable(self.control(label))
        if isinstance(option, str):
            index = next(n for n in range(box.count()) if box.itemText(n).startswith(option))
        else:
            index = box.nodes.index(option)
        box.setCurrentIndex(index)
        box.activated.emit(index)
        if wait:
            self.wait()

    def move(self, label, value):
        self._usable(self.control(label)).value = value

    def slide(self, label, value):
        self.move(label, value)
        self.wait()

    def type(self, label, text):
        QtTest.QTest.keyClicks(self._usable(self.control(label)), text)

    def enter_number(self, label, text):
        """Type over a slider's number, and press Enter."""
        box = self._usable(self.control(label)).box
        box.setFocus()
        box.selectAll()
        QtTest.QTest.keyClicks(box, text)
        QtTest.QTest.keyClick(box, QtCore.Qt.Key.Key_Return)
        self.wait()

    def click_in_view(self, *positions, wait=True):
        """What Slicer does with clicks while markups are being placed."""
        scene = self.application.scene
        interaction = scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")
        assert interaction.GetCurrentInteractionMode() == interaction.Place
        selection = scene.GetNodeByID("vtkMRMLSelectionNodeSingleton")
        for ras in positions:
            scene.GetNodeByID(selection.GetActivePlaceNodeID()).AddControlPointWorld(*ras)
        interaction.SwitchToViewTransformMode()
        if wait:
            self.wait()

    def rows(self, header):
        """The cells of the table whose first column has this header."""
        table = self._table(header)
        columns, rows = range(table.columnCount()), range(table.rowCount() * table.isVisible())
        return [[table.item(row, column).text() for column in columns] for row in rows]

    def click_row(self, header, row):
        self._table(header).selectRow(row)
        self._table(header).cellClicked.emit(row, 0)
        self.wait()

    def unfold(self, *titles):
        """Open these sections, and fold the others."""
        for section in self._all(ctkCollapsibleButton):
            section.collapsed = section.text not in titles
        self.wait()

    def reads(self):
        return "\n".join(each.text() for each in self._all(QtWidgets.QLabel) if each.isVisible())

    def tick(self):
        self.application.qt.processEvents()
        self.application.raise_errors()

    def wait(self):
        """Until nothing more happens: a job wakes the watcher, which may start another job."""
        self.tick()
        while self.is_waiting:
            self.tick()

    @property
    def is_waiting(self):
        panel = self.panel
        return panel.runner.job is not None or panel.watcher.is_pending or panel.live.is_pending

    def _table(self, header):
        tables = self._all(QtWidgets.QTableWidget)
        return _meant(table for table in tables if table.horizontalHeaderItem(0).text() == header)

    def _usable(self, widget):
        assert widget.isEnabled(), f"the control is disabled; the panel reads: {self.reads()}"
        return widget

    def _all(self, kind):
        return self.window.findChildren(kind)
