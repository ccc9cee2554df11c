"""Stand-ins for what only the desktop application has: its dialogs, and how it hosts a module."""

import logging
import sys
import unittest
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace

import slicer
import slicer.util
from PySide6 import QtWidgets

from harness import pythonqt


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()
        self.moduleName = type(self).__name__.removesuffix("Widget")

    def setup(self):
        """Slicer adds its Reload and Test buttons here."""


class ScriptedLoadableModuleTest(unittest.TestCase):
    __test__ = False

    def delayDisplay(self, message):
        """Slicer shows the message for a moment."""


@cache
def context_of(file):
    """The name under which Slicer keeps the translations of a file's texts."""
    source = Path(file)
    in_package = source.with_name("__init__.py").exists()
    return f"{source.parent.name}.{source.stem}" if in_package else source.stem


class Desktop:
    """Dialogs take their answers from `answers`. Calls that open something are kept in `calls`."""

    def __init__(self, core, select_module, module_widget):
        self.answers, self.calls, self.dicom_files = [], [], {}
        self.editor = SimpleNamespace(
            setSegmentationNode=self._recorder("segmentation"),
            setSourceVolumeNode=self._recorder("source volume"),
            setCurrentSegmentID=self._recorder("segment"),
            setActiveEffectByName=self._recorder("effect"),
        )
        scripted = ModuleType("slicer.ScriptedLoadableModule")
        bases = ScriptedLoadableModule, ScriptedLoadableModuleWidget, ScriptedLoadableModuleTest
        vars(scripted).update({base.__name__: base for base in bases})
        sys.modules.update({"qt": pythonqt.qt, "ctk": pythonqt.ctk, scripted.__name__: scripted})
        self.translate = lambda context, text: text
        sys.modules["slicer.i18n"] = slicer.i18n = ModuleType("slicer.i18n")
        slicer.i18n.tr = self._tr
        pythonqt.qt.QFileDialog = SimpleNamespace(
            getOpenFileName=lambda parent, title, folder, kinds, /: str(self.answers.pop(0)),
            getSaveFileName=lambda parent, title, name, kinds, /: str(self.answers.pop(0)),
            getExistingDirectory=lambda parent, title, /: str(self.answers.pop(0)),
        )
        pythonqt.qt.QDesktopServices = SimpleNamespace(openUrl=self._recorder("open"))
        slicer.mrmlScene = core.scene
        slicer.qMRMLNodeComboBox = pythonqt.CLASSES["qMRMLNodeComboBox"]
        slicer.app = SimpleNamespace(processEvents=QtWidgets.QApplication.processEvents)
        slicer.modules = SimpleNamespace(
            terminologies=SimpleNamespace(logic=lambda: core.modules["Terminologies"]),
            segmentations=SimpleNamespace(logic=lambda: core.modules["Segmentations"]),
            volumes=SimpleNamespace(logic=lambda: core.modules["Volumes"]),
            sequences=SimpleNamespace(showSequenceBrowser=self._recorder("player")),
        )
        slicer.dicomDatabase = SimpleNamespace(
            fileForInstance=lambda uid, /: str(self.dicom_files.get(uid, ""))
        )
        slicer.util.mainWindow = lambda: None
        slicer.util.confirmOkCancelDisplay = self._confirm
        slicer.util.pip_install = self._recorder("pip")
        slicer.util.selectModule = select_module
        slicer.util.getModuleWidget = module_widget

    def _tr(self, text, /):
        return self.translate(context_of(sys._getframe(1).f_code.co_filename), text)

    def _confirm(self, text):
        logging.info(text)  # as Slicer does with every question
        return self.answers.pop(0)

    def _recorder(self, name):
        return lambda argument, /: self.calls.append((name, argument))
