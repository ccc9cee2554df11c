"""SSMRegistration with the patient's own bones, with a sweep, and with the user's own path."""

import json
import re

import numpy as np
import pytest
import slicer.util
from harness.edits import vertebrae_node

from spineus.arrays import transform_points, unit
from spineus.mrml import markups, views
from spineus.mrml.nodes import (
    add_node,
    ijk_to_ras,
    is_visible,
    put_pixels,
    to_array,
    to_parent,
    to_vtk,
    to_world,
)
from spineus.shape import mean_spine

MODULE = "SSMRegistration"


def fit(user):
    user.choose("Level", "L3-L4")
    user.choose("Head towards", "S")
    user.click("Fit")
    return user


def test_a_segmentation_gives_own_bones_a_transform_each_and_the_ct_over_the_scan(show, volume):
    user, to_ct = show(MODULE, volume.scan), np.eye(4)
    to_ct[:3, 3] = 20, -150, 300
    node, ct = vertebrae_node(("L2", "L3", "L4", "L5"), to_ct), add_node("ScalarVolume", "CT")
    put_pixels(ct, np.ones((4, 4, 4), np.int16), np.eye(4))
    user.choose("Vertebrae", node)
    assert "own bones fit there" in fit(user).reads() and user.state.node("L1") is None
    to_scan, bone = to_parent(user.state.node("transform L3")), mean_spine()["L3"].vertices
    assert np.abs(transform_points(to_scan @ to_ct, bone) - bone).max() < 1.5

    user.choose("CT or MR", ct)
    user.choose("Show it, placed by", "L3")
    shown = user.state.node("ct overlay")
    assert views.is_overlaid(shown) and ct.GetParentTransformNode() is None
    assert to_world(shown) == pytest.approx(to_scan)

    mr = add_node("ScalarVolume", "MR")
    put_pixels(mr, np.ones((4, 4, 4), np.int16), np.eye(4))
    mr.CreateDefaultDisplayNodes()
    mr.GetDisplayNode().AutoWindowLevelOff()
    mr.GetDisplayNode().SetWindowLevel(1800, 400)
    mr.SetAndObserveTransformNodeID(user.state.node("transform L3").GetID())
    user.choose("CT or MR", mr)
    assert user.state.node("ct overlay") is None
    user.choose("Show it, placed by", "L3")
    shown = user.state.node("ct overlay")
    assert to_world(shown) @ ijk_to_ras(shown) == pytest.approx(to_scan)
    assert shown.GetDisplayNode().GetWindow() == 1800

    node.GetSegmentation().RemoveSegment("L2")
    user.wait()
    assert "OUT OF DATE" in user.reads() and user.state.node("ct overlay") is None


def test_hardening_a_transform_of_the_bones_outdates_the_fit_at_once(show, volume):
    user, node = show(MODULE, volume.scan), vertebrae_node(("L3", "L4"), np.eye(4))
    lift, above = np.eye(4), add_node("LinearTransform", "lift")
    lift[2, 3] = 40
    above.SetMatrixTransformToParent(to_vtk(lift))
    node.SetAndObserveTransformNodeID(above.GetID())
    user.choose("Vertebrae", node)
    assert "OUT OF DATE" not in fit(user).reads()
    node.HardenTransform()
    user.wait()
    assert "OUT OF DATE" in user.reads()


def test_a_dragged_path_is_measured_at_once_and_a_view_turns_into_its_plane(show, volume, tmp_path):
    user = fit(show(MODULE, volume.scan))
    names = [row[0] for row in user.rows("Target")]
    user.click_row("Target", names.index("L3-L4 right paramedian window"))
    assert "From the probe's centre" in user.reads() and "bony canal begins" in user.reads()
    user.click("Adjust path")
    line = user.state.node("own path")
    entry, end = markups.positions(line)
    assert "Your path, nearest to L3-L4" in user.reads() and "IT ENTERS" not in user.reads()

    line.SetNthControlPointPosition(1, *(entry + 1.4 * (end - entry)))
    user.wait()
    length = float(re.search(r"(\d+) mm long", user.reads())[1])
    assert length == pytest.approx(line.GetLineLengthWorld(), abs=0.51)
    assert "IT ENTERS THE SPINAL CANAL" in user.reads()
    user.click("Your path's plane")
    plane = to_array(views.slice_view("Yellow").GetSliceToRAS())
    assert (markups.positions(line) - plane[:3, 3]) @ plane[:3, 2] == pytest.approx(0, abs=0.01)
    user.click("Export report...", tmp_path)
    (folder,) = (each.parent for each in tmp_path.glob("*/result.json"))
    drawn = json.loads((folder / "result.json").read_text())["own_path"]
    assert drawn["path"]["depth_mm"] == pytest.approx(length, abs=0.51)
    for name in ("report.html", "targets.csv"):
        assert "IT ENTERS THE SPINAL CANAL" in (folder / name).read_text("utf-8")
    assert "your own path" in (folder / "paths.mrk.json").read_text()
    user.choose("Level", "L2-L3")
    assert not is_visible(line) and "Your path," not in user.reads()


def test_a_sweep_is_fitted_without_a_level_and_exported(show, sweep, tmp_path):
    user = show(MODULE, sweep.scan)
    user.choose("Head towards", "Where the sweep ended")
    user.click("Fit")
    assert "FIT at L3-L4" in user.reads() and user.state.node("T5") is not None
    fitted = slicer.util.arrayFromModelPoints(user.state.node("L3")).mean(axis=0)
    assert np.linalg.norm(fitted - sweep.patient.spine.meshes["L3"].vertices.mean(axis=0)) < 6

    def off_the_frame_mm(row):
        pose = user.panel.source.shown_to_ras()
        target = markups.positions(user.state.node("targets"))[row]
        return abs((target - pose[:3, 3]) @ unit(pose[:3, 2]))

    assert off_the_frame_mm(0) < 8
    assert user.application.core.slices["Yellow"].GetBackgroundLayer().GetVolumeNode() is None
    user.click_row("Target", row := [r[0] for r in user.rows("Target")].index("L1 spinous tip"))
    assert off_the_frame_mm(row) < 3 and not views.misses_the_frame(user.panel.source)
    user.click("Export report...", tmp_path)
    result = json.loads(next(tmp_path.glob("*/result.json")).read_text())
    assert (
        "L4-L5 left facet joint" in result["targets"] and "T5 spinous tip" not in result["targets"]
    )


def test_a_made_segmentation_covers_no_other_fit_or_colouring(show, volume):
    user = fit(show(MODULE, volume.scan))
    user.choose("Colour by", "Uncertainty")
    user.click("Make segmentation")
    made = slicer.util.getNode("scan vertebrae")
    assert is_visible(made) and "Green is 1 mm" not in user.reads()
    user.choose("Colour by", "Uncertainty")
    assert not is_visible(made)
    made.SetDisplayVisibility(True)
    user.choose("Level", "L2-L3")
    user.click("Fit")
    assert not is_visible(made) and made.GetScene()
    user.choose("Vertebrae", made)
    user.click("Fit")
    assert "would only confirm it" in user.reads() and "is seen" not in user.reads()


def test_each_panel_shows_only_its_own_results_of_one_sweep(show, app, sweep):
    def shown():
        return [is_visible(user.state.node(role)) for role in ("angles", "back L3", "L3", "sides")]

    user = show("SpineUSSegmentation", sweep.scan.frames(slice(0, 70)))
    user.choose("Sweep began at", "the sacrum")
    user.click("Measure the angle")
    user = app.select(MODULE)
    user.choose("Head towards", "Where the sweep ended")
    user.click("Fit")
    assert shown() == [False, False, True, True] and not is_visible(user.state.node("calliper"))
    user = app.select("SpineUSSegmentation")
    assert shown() == [True, True, False, False]
    user = app.select(MODULE)
    assert shown() == [False, False, True, True]
