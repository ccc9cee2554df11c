"""Cancelling, deleting, closing and reloading in the middle of work."""

import gc
from types import SimpleNamespace

import pytest
import slicer.util
from vtkmodules.vtkCommonCore import vtkWeakReference

from spineus.mrml.segments import read_labels
from spineus.mrml.steps import Writing
from spineus.segmentation import segment
from spineus.steps import Progress, finish

MODULE = "SpineUSSegmentation"


@pytest.fixture
def working(show, sweep, monkeypatch):
    """A user with one frame segmented, and a run over all frames under way."""
    user = show(MODULE, sweep.scan.frames(slice(0, 20)))
    user.click("Segment this frame")
    monkeypatch.setattr("spineus.widgets.runner.TICK_SECONDS", 0)
    user.click("All frames", wait=False)
    while user.panel.runner.job.progress.message != "Segmenting":
        user.tick()
    return user


def test_cancel_keeps_the_last_result(working):
    assert not working.button("All frames").isEnabled()
    working.click("Cancel")
    assert "1 of 20 frames" in working.reads() and working.button("All frames").isEnabled()


def test_a_result_that_is_being_written_cannot_be_cancelled(working):
    while working.panel.runner.job.progress.message != "Showing the result":
        working.tick()
    assert not working.button("Cancel").isEnabled()
    working.wait()
    assert "20 of 20 frames" in working.reads()


def test_cancel_never_waits_for_a_report_that_is_being_written(working, tmp_path):
    working.wait()
    working.click("Measure the angle")
    working.click("Export report...", tmp_path, wait=False)
    working.tick()
    assert working.panel.runner.job.progress.message == "Writing the report"
    assert not working.button("Cancel").isEnabled()
    working.wait()
    assert len([*tmp_path.glob("*/report.html")]) == 1


@pytest.mark.parametrize("name", ["scan", "scan frames", "scan player"])
def test_deleting_the_scan_stops_the_work(working, app, name):
    app.scene.RemoveNode(app.scene.GetFirstNodeByName(name))
    working.wait()
    assert "work was stopped" in working.reads()


@pytest.mark.parametrize("stage", ["Segmenting", "Showing the result"])
@pytest.mark.parametrize("name", ["scan segmentation", "scan segmentation frames"])
def test_deleting_the_result_in_mid_run_is_safe(working, app, name, stage):
    while working.panel.runner.job.progress.message != stage:
        working.tick()
    app.scene.RemoveNode(app.scene.GetFirstNodeByName(name))
    working.wait()
    working.click("All frames")
    assert "20 of 20 frames" in working.reads() and "Edited" not in working.reads()
    assert len(slicer.util.getNodesByClass("vtkMRMLSegmentationNode")) == 1


@pytest.mark.parametrize("deleted", [False, True])
def test_a_volume_written_in_parts_ends_whole(show, app, volume, monkeypatch, deleted):
    from SpineUSSegmentationLib.scene import keys

    scan = volume.scan.frames(slice(70, 90))
    user, expected = show(MODULE, scan), finish(segment(scan)).labels
    monkeypatch.setattr("spineus.widgets.runner.TICK_SECONDS", 0)
    monkeypatch.setattr("SpineUSSegmentationLib.scene.layer.PIXELS_AT_ONCE", scan.pixels.size // 4)
    user.click("All frames", wait=False)
    if deleted:
        job = user.panel.runner.job
        while not (isinstance(job.progress, Writing) and job.progress.fraction > 0.95):
            user.tick()
        app.scene.RemoveNode(user.state.node("segmentation"))
        user.wait()
        assert "work was stopped" in user.reads()
        user.click("All frames")
    user.wait()
    ids, whole = ("Spinous_process", "Acoustic_shadow"), [range(side) for side in expected.shape]
    found = read_labels(user.state.node("segmentation"), ids, scan.ijk_to_ras, whole)
    assert expected.any() and (found == expected).all() and not user.state.get(keys.EDITS)


def test_closing_the_scene_leaves_an_empty_panel_that_works(working, app):
    app.scene.Clear(0)
    working.wait()
    assert not working.panel.has_scan() and not slicer.util.getNodesByClass("vtkMRMLVolumeNode")
    working.click("Sample scan")
    working.click("Segment this frame")
    assert "Spinous process" in working.reads()


@pytest.mark.parametrize("button", ["All frames", "Measure the angle"])
def test_closing_the_scene_frees_its_frames_and_labels(show, app, sweep, button):
    user = show(MODULE, sweep.scan.frames(slice(0, 30)))
    user.click(button)
    held = [vtkWeakReference() for _ in range(2)]
    held[0].Set(user.panel.source.clip.image(3).GetImageData().GetPointData().GetScalars())
    held[1].Set(user.state.node("segmentation frames"))
    assert all(each.Get() for each in held)
    app.scene.Clear(0)
    user.wait()
    gc.collect()
    assert [each.Get() is None for each in held] == [True, True]


def test_a_reloaded_module_carries_on_and_the_old_one_is_silent(working, app):
    app.unload()
    working.panel.on_refresh.append(lambda: pytest.fail("the unloaded panel was refreshed"))
    user = app.select(MODULE)
    assert "1 of 20 frames" in user.reads()
    user.click("All frames")
    assert "20 of 20 frames" in user.reads()


def test_an_old_slicer_is_told_so(app, monkeypatch):
    from harness.pythonqt import qt
    from PySide6.QtWidgets import QLabel

    qt.QVBoxLayout(parent := qt.QWidget())
    widget = app.load(MODULE).SpineUSSegmentationWidget(parent)
    monkeypatch.setattr("spineus.widgets.module.sys", SimpleNamespace(version_info=(3, 9)))
    for call in (widget.setup, widget.enter, widget.exit, widget.cleanup):
        call()
    assert "5.10 or later" in parent.real.findChild(QLabel).text()


def test_a_fault_is_shown_and_logged_and_frees_the_panel(app):
    def faulty():
        yield Progress(0, "Working")
        raise ZeroDivisionError

    user = app.select(MODULE)
    user.panel.act(faulty)
    with pytest.raises(ZeroDivisionError):
        user.wait()
    user.wait()
    assert "fault of its own" in user.reads() and user.button("Sample scan").isEnabled()
