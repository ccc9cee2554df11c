"""The panels under the habits of the desktop application, its widgets and its mouse."""

import logging

import numpy as np
import pytest
import slicer.util
from harness.edits import load_label_map, load_volume
from PIL import Image
from PySide6 import QtWidgets

from spineus.io import write_scan
from spineus.mrml import views
from spineus.mrml.imported import add_scan
from spineus.mrml.nodes import in_scene, is_visible
from spineus.segmentation import SegmentationParameters
from spineus.steps import finish

SEGMENTATION, REGISTRATION = "SpineUSSegmentation", "SSMRegistration"


@pytest.fixture
def large_font(app):
    usual, large = app.qt.font(), app.qt.font()
    large.setPointSize(2 * usual.pointSize())
    app.qt.setFont(large)
    yield
    app.qt.setFont(usual)


def fitted_sample(app):
    user = app.select(REGISTRATION)
    user.click("Sample scan")
    user.click("Fit")
    return user


def test_after_reload_another_patient_is_not_shown_under_the_old_fit(app, volume):
    fitted_sample(app)
    user = app.reload()
    assert "GOOD FIT" in user.reads()
    targets = user.state.node("targets")
    user.choose("Level", "L2-L3")
    assert not is_visible(targets)
    user.choose("Level", "L3-L4")

    other = finish(add_scan(volume.scan.frames(slice(40, 120)), "another patient"))
    slicer.util.setSliceViewerLayers(background=other)
    user.wait()
    assert user.panel.scan is other and "GOOD FIT" not in user.reads()
    assert not user.button("Export report...").isEnabled()


def test_reload_and_test_keeps_the_scene_and_returns_to_the_users_scan(show, app, sweep):
    user = show(SEGMENTATION, sweep.scan.frames(slice(0, 5)))
    user.click("All frames")
    user.type("Reviewer", "Reader 1")
    user.click("Accept (A)")
    scan, nodes, before = user.panel.scan, list(app.scene.GetNodes()), user.rows("Reviewed frame")
    user = app.reload_and_test()
    assert all(map(in_scene, nodes))
    assert user.panel.scan is scan is views.shown_scan()
    assert "5 of 5 frames" in user.reads() and user.rows("Reviewed frame") == before != []


@pytest.mark.parametrize("typed", ["0.75", "0.7"])
def test_a_typed_number_is_stored_as_typed(show, frame, typed):
    user = show(SEGMENTATION, frame.scan)
    user.enter_number("Least confidence", typed)
    assert user.panel.state.parameters(SegmentationParameters).least_confidence == float(typed)


def test_starting_and_cancelling_work_does_not_scroll_the_panel(show, app, sweep):
    user = show(SEGMENTATION, sweep.scan.frames(slice(0, 20)))
    user.unfold("Tuning and presets", "Scoliosis", "Review")
    user.scroll_area.resize(user.scroll_area.width(), 250)
    user.click("All frames", wait=False)
    assert app.qt.focusWidget() is None
    user.click("Cancel")
    assert app.qt.focusWidget() is None and user.scroll_area.verticalScrollBar().value() == 0


def test_an_open_list_of_scans_stays_open_while_a_clip_plays(show, sweep):
    user = show(SEGMENTATION, sweep.scan.frames(slice(0, 5)))
    user.control("Scan").showPopup()
    user.panel.source.clip.go_to(0)
    user.wait()
    is_open = user.control("Scan").view().isVisible()
    user.control("Scan").hidePopup()
    assert is_open


@pytest.mark.parametrize("chosen_in", ["the panel", "another module"])
def test_loading_a_label_map_keeps_the_scan_in_view(show, app, frame, tmp_path, chosen_in):
    write_scan(path := tmp_path / "earlier patient.nrrd", frame.scan)
    user = show(SEGMENTATION, frame.scan)
    scan = user.panel.scan
    if chosen_in == "the panel":
        load_volume(path)
        user.wait()
        user.choose("Scan", scan)
    else:
        app.select("SegmentEditor")
        load_volume(path)
        slicer.util.setSliceViewerLayers(background=scan)
        app.select(SEGMENTATION)
    load_label_map(path)
    user.wait()
    assert user.panel.scan is scan is views.shown_scan()


def test_a_clip_adds_one_volume_and_no_passing_copy(app, sweep):
    def volumes():
        return slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")

    seen = set()
    observer = app.scene.AddObserver(app.scene.NodeAddedEvent, lambda *_: seen.update(volumes()))
    proxy = finish(add_scan(sweep.scan.frames(slice(0, 5)), "clip"))
    app.scene.RemoveObserver(observer)
    assert seen == {proxy}


def test_no_question_puts_a_file_name_into_slicers_log(show, frame, caplog, tmp_path):
    (tmp_path / "Jane Doe.json").touch()
    user = show(SEGMENTATION, frame.scan)
    with caplog.at_level(logging.DEBUG):
        user.click("Save preset...", tmp_path / "Jane Doe", False)
    assert caplog.text and "Doe" not in caplog.text


def test_opening_a_file_puts_none_of_its_text_into_slicers_log(app, frame, caplog, tmp_path):
    path, user = tmp_path / "frame.tif", app.select(SEGMENTATION)
    Image.fromarray(frame.scan.pixels[0]).save(path, description="Jane Doe")
    with caplog.at_level(logging.DEBUG):
        user.click("Open file...", path)
        assert user.panel.has_scan() and "Doe" not in caplog.text and "Tiff" not in caplog.text
        Image.open(path).close()
        assert "Tiff" in caplog.text  # anyone else's use of Pillow is still heard


@pytest.mark.parametrize("name", views.VIEWS)
def test_a_resize_fits_the_scan_in_unless_the_user_has_zoomed(show, app, volume, name):
    def mm_per_pixel_after_resize(size):
        app.core.slices[name].ResizeSliceNode(*size)
        user.wait()
        return view.GetFieldOfView()[0] / view.GetDimensions()[0]

    user, view = show(REGISTRATION, volume.scan), views.slice_view(name)
    fitted = mm_per_pixel_after_resize((200, 600))
    assert view.GetFieldOfView()[0] > np.min(volume.scan.spacing * volume.scan.pixels.shape)

    user.choose("Scan", user.panel.scan)
    view.SetFieldOfView(*np.divide(view.GetFieldOfView(), (4, 4, 1)))
    user.wait()
    assert mm_per_pixel_after_resize((210, 600)) == pytest.approx(fitted / 4, rel=0.1)


def test_a_large_font_cuts_off_no_cell(large_font, app):
    user = fitted_sample(app)
    (table,) = (
        each for each in user.window.findChildren(QtWidgets.QTableWidget) if each.rowCount()
    )
    assert table.horizontalHeader().length() <= table.viewport().width()
    assert table.viewport().height() == 5 * table.rowHeight(0)
