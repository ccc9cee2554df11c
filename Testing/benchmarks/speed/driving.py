"""Working a panel as a user would, in steps of one turn of the event loop.

A step is the time for which the interface does not answer.
"""

import atexit
import tempfile
from functools import cache
from pathlib import Path

from rows import Arrived

from spineus.io import read_scan
from spineus.steps import finish

SEGMENTATION, REGISTRATION = "SpineUSSegmentation", "SSMRegistration"


@cache
def application():
    import vtk  # Slicer has imported it before any module loads
    from harness.application import Application

    vtk.vtkObject.GlobalWarningDisplayOff()  # slicer-core lacks the colour and terminology files
    folder = tempfile.TemporaryDirectory()
    started = Application(Path(folder.name))
    atexit.register(folder.cleanup)
    atexit.register(started.quit)
    return started


def panel(module, path=None):
    """A user at this module, in a scene that holds nothing but the scan."""
    application().scene.Clear(0)
    user = application().select(module)
    if path:
        from spineus.mrml.imported import add_scan

        user.choose("Scan", finish(add_scan(read_scan(path), "scan")))
    return user


def slide(user, label, value):
    """Timed up to the node's update. The step also holds the refreshing of the panel's controls."""
    segmentation, updates = user.state.node("segmentation").GetSegmentation(), []
    observer = segmentation.AddObserver(
        segmentation.SourceRepresentationModified, lambda *_: updates.append(Arrived())
    )
    user.slide(label, value)
    segmentation.RemoveObserver(observer)
    yield updates[-1]


def move(user, label, value):
    """Timed until the panel is at rest again."""
    return wait_for(user, lambda: user.move(label, value))


def click(user, text, *answers):
    return wait_for(user, lambda: user.click(text, *answers, wait=False))


def wait_for(user, action):
    yield action()
    yield user.tick()
    while user.is_waiting:
        yield user.tick()
    assert not user.panel.message, user.panel.message  # a refusal is quick too
    return user


@cache
def after(path, button, method=None, module=SEGMENTATION):
    user = panel(module, path)
    if method:
        user.choose("Method", method)
    user.click(button)
    return user


def export(user, button, *answers):
    with tempfile.TemporaryDirectory() as folder:
        yield from click(user, button, *answers, folder)
