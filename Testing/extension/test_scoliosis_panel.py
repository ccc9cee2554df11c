"""The scoliosis visit, walked through the panel."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import slicer.util
from harness.edits import paint, put_under
from scipy.spatial.transform import Rotation

from spineus.cli.main import main
from spineus.io import write_scan
from spineus.mrml import keys as common
from spineus.mrml import markups, views
from spineus.mrml.nodes import add_node, is_visible
from spineus.mrml.source import Source
from spineus.scan import ReferenceMarker
from spineus.scoliosis import Processes, measure
from spineus.segmentation import PROCESS

MODULE = "SpineUSSegmentation"
ANGLES = "Spinous process\nangle"


def drag(user, index, *shifts_mm):
    """Sideways, with a step for each mouse event."""
    handles = user.state.node("handles")
    start = markups.positions(handles)[index]
    for shift in shifts_mm:
        handles.SetNthControlPointPositionWorld(index, *(start + np.array([shift, 0, 0])))
        user.wait()


def notes(user):
    return sorted(row[2].split(",")[0] for row in user.rows("Point") if row[2][:5] not in "stray")


def test_a_visit_from_sweep_to_report(show, app, sweep, tmp_path):
    user = show(MODULE, sweep.scan)
    user.click("Fit the vertebrae")
    user.click("Measure the angle")
    assert "convex" not in user.reads()
    user.choose("Sweep began at", "the sacrum")
    truth = measure(Processes.at(list(sweep.tips.values()))).curves
    found = user.rows(ANGLES)
    assert [row[2] for row in found] == [curve.convex_side for curve in truth]
    angles = [int(row[0].split("°")[0]) for row in found]
    assert angles == pytest.approx([curve.angle_deg for curve in truth], abs=4)

    app.select("SegmentEditor")
    slicer.util.setSliceViewerLayers(background=user.panel.source.node)  # as Segment Editor does
    user = app.select(MODULE)
    yellow = app.core.slices["Yellow"].GetBackgroundLayer()
    assert yellow.GetVolumeNode() is user.state.node("projection")

    line = user.state.node("line").GetPolyData().GetBounds()
    drag(user, 5, 1, 2, 3)
    assert notes(user) == ["moved 3.0 mm"]
    assert user.state.node("line").GetPolyData().GetBounds() != line
    user.click("Undo edit")
    assert notes(user) == [] and user.rows(ANGLES) == found
    assert not user.button("Undo edit").isEnabled()

    drag(user, 5, 2)
    user.click_row("Point", len(user.rows("Point")) - 1)
    assert user.panel.frame < 15
    user.choose("Its level", "L5")
    user.state.node("handles").RemoveNthControlPoint(9)
    user.wait()
    beyond = markups.positions(user.state.node("handles"))[-1] + (0, 0, 20)
    user.click("Add point")
    user.click_in_view(beyond)
    edits = ["added", "moved 2.0 mm", "rejected"]
    assert notes(user) == edits
    before = user.rows(ANGLES)

    user = app.save_and_reopen(tmp_path / "visit.mrb")
    assert notes(user) == edits and user.rows(ANGLES) == before
    points = markups.positions(user.state.node("handles"))
    user.click("Measure the angle")
    assert notes(user) == edits
    np.testing.assert_allclose(markups.positions(user.state.node("handles")), points, atol=0.01)
    assert user.rows("Point")[-1][1] == "L5"

    user.type("Visit", "first visit")
    user.click("Export report...", tmp_path)
    (first,) = tmp_path.glob("scoliosis report*")
    result = json.loads((first / "result.json").read_text())
    assert [f"{c['angle_deg']:.0f}" for c in result["curves"]] == [
        r[0].split("°")[0] for r in before
    ]
    user.click("Earlier visit...", first)
    shutil.rmtree(first)  # the scene keeps what it needs
    user.click("Export report...", tmp_path / "later")
    assert "first visit" in next(tmp_path.glob("later/*/report.html")).read_text()

    put_under(user.panel.source.node.GetParentTransformNode(), np.diag([2.0, 2, 2, 1]))
    user.wait()
    assert "OUT OF DATE" in user.reads() and not user.button("Export report...").isEnabled()
    assert not any(is_visible(user.state.node(role)) for role in ("handles", "line", "angles"))


def test_a_file_and_its_exported_points_give_the_commands_angles(app, sweep, tmp_path):
    write_scan(path := tmp_path / "back.igs.nrrd", sweep.scan)
    main(["curve", path, "--start", "sacrum", "--no-fit", "--out", out := tmp_path / "command"])
    user = app.select(MODULE)
    user.click("Fit the vertebrae")
    user.click("Open file...", path)
    user.choose("Sweep began at", "the sacrum")
    user.click("Measure the angle")
    user.click("Export report...", tmp_path / "sweep")
    user.choose("Points", user.state.node("handles"))
    assert "under Scoliosis" in user.panel.message
    user.click("Open points...", out / "points.mrk.json")
    assert user.rows(ANGLES) and not user.panel.has_scan()
    user.click("Export report...", tmp_path / "points")
    expected, *found = (
        json.loads(p.read_text())["curves"] for p in sorted(tmp_path.rglob("result.json"))
    )
    for curves in found:
        assert [c["convex_side"] for c in curves] == [c["convex_side"] for c in expected]
        angles = [c["angle_deg"] for c in expected]
        assert [c["angle_deg"] for c in curves] == pytest.approx(angles, abs=0.01)
    assert len(found) == 2 and expected


def test_the_users_own_points_are_measured_as_they_change(app, tmp_path):
    heights = np.linspace(0, 400, 17)
    bend = np.column_stack([25 * np.sin(np.pi * heights / 400), 0 * heights, heights])
    markups.put_points(points := add_node("MarkupsFiducial", "Mine"), bend)
    user = app.select(MODULE)
    user.choose("Points", points)
    expected = f"{measure(Processes.at(bend)).largest.angle_deg:.0f}°"
    assert [row[0:3:2] for row in user.rows(ANGLES)] == [[expected, "right"]]
    put_under(points, np.diag([-1.0, 1, 1, 1]))
    user = app.save_and_reopen(tmp_path / "points.mrb")
    assert [row[0:3:2] for row in user.rows(ANGLES)] == [[expected, "left"]]
    slicer.util.getNode("Mine").RemoveAllControlPoints()
    user.wait()
    assert "No angle could be measured" in user.reads() and not user.rows(ANGLES)


def test_points_placed_on_a_sweep_take_its_axes_its_start_and_its_doubts(
    show, app, sweep, tmp_path
):
    turn, tips = np.eye(4), np.array(list(sweep.tips.values()))
    turn[:3, :3] = Rotation.from_rotvec([1, 2, 0.5]).as_matrix()
    scan = replace(sweep.scan, poses=turn @ sweep.scan.poses, marker=ReferenceMarker.UNSEEN)
    user = show(MODULE, scan)
    markups.put_points(points := add_node("MarkupsFiducial", "Mine"), tips @ turn[:3, :3].T)
    user.choose("Points", points)
    assert "no sides or levels." in user.reads() and "never saw the reference" in user.reads()

    user.choose("Sweep began at", "the sacrum")
    truth, found = measure(Processes.at(tips)).curves, user.rows(ANGLES)
    assert [row[2] for row in found] == [curve.convex_side for curve in truth]
    angles = [int(row[0].split("°")[0]) for row in found]
    assert angles == pytest.approx([curve.angle_deg for curve in truth], abs=2)
    assert "rest on the stated start" in user.reads()

    user.panel.choose(None)
    assert app.save_and_reopen(tmp_path / "points.mrb").rows(ANGLES) == found


@pytest.mark.parametrize(
    ("name", "marker"), [("ImageToReference", "used"), ("ImageToTracker", "absent")]
)
def test_a_sequence_that_slicer_loaded_has_a_marker_if_its_pose_says_so(show, sweep, name, marker):
    user = show(MODULE, sweep.scan.frames(slice(5)))
    user.state.clear(common.MARKER)
    user.panel.source.node.GetParentTransformNode().SetName(f"Recording-{name}")
    assert Source(user.panel.source.node).sample().marker == marker


def test_an_angle_is_withheld_once_anything_behind_it_changes(show, sweep):
    user = show(MODULE, sweep.scan.frames(slice(50, 110)))
    user.click("Measure the angle")

    def is_shown():
        shown = {"OUT OF DATE" not in user.reads(), user.button("Export report...").isEnabled()}
        (agreed,) = shown | {is_visible(user.state.node(role)) for role in ("line", "angles")}
        return agreed

    for change, restore in (
        (lambda: user.click("Flip beam"), lambda: user.click("Reset field")),
        (lambda: user.slide("Least confidence", 0.9), lambda: user.click("Reset")),
        (lambda: user.click("Reject (X)"), lambda: user.click("Undo (U)")),
    ):
        user.type("Reviewer", "a")
        assert is_shown()
        change()
        assert not is_shown()
        restore()
    user.choose("Sweep began at", "the sacrum")
    user.control("Sweep began at").setCurrentIndex(1)
    user.click("Cancel")
    assert not is_shown()


def test_corrected_frames_give_their_corrected_position(show, sweep):
    from SpineUSSegmentationLib.scene import curve, keys
    from SpineUSSegmentationLib.scene.result import Result

    user = show(MODULE, scan := sweep.scan.frames(slice(50, 110)))
    user.click("Measure the angle")
    user.click_row("Point", 3)
    middle, index = user.panel.frame, user.state.get(keys.CHOSEN_POINT)
    before, shifts = curve.processes(user.panel.source).ras[index], []
    for frame in range(max(middle - 4, 0), middle + 5):
        views.show_frame(user.panel.source, user.panel.field, frame)
        user.wait()
        process = Result(user.panel.source).layer.frame(frame) == PROCESS
        shown, volume = user.state.node("segmentation shown"), user.panel.source.node
        paint(shown, "Acoustic_shadow", process, volume)
        paint(shown, "Spinous_process", np.roll(process, 10, axis=2), volume)
        user.wait()
        shifts.append(10 * scan.poses[frame, :3, 0])
    assert "OUT OF DATE" in user.reads()
    user.click("Measure the angle")
    after = curve.processes(user.panel.source).ras
    assert np.linalg.norm(after - before - np.mean(shifts, axis=0), axis=1).min() < 1.5


def test_a_real_sweep_opens_with_its_calibration_and_is_judged(app, shared):
    folder, user = shared / "data/ultrasound/plus", app.select(MODULE)
    path = folder / "SpinePhantomFreehand.igs.mha"
    user.click("Open file...", path, False)
    assert "Untracked clip" in user.reads()
    user.click("Open file...", path, True, next(folder.glob("*.xml")))
    user.click("Measure the angle")
    assert "Tracked sweep" in user.reads() and "No angle could be measured" in user.reads()

    user = app.select("SSMRegistration")
    user.click("Reconstruct the sweep")
    assert user.reads().count("Volume, ") == 1


def test_measuring_leaves_the_labels_that_the_frames_agreed_on(show, sweep):
    from SpineUSSegmentationLib.scene.keys import PROPOSALS

    user = show(MODULE, sweep.scan.frames(slice(45, 70)))
    user.click("All frames")
    agreed = user.state.get(PROPOSALS)
    user.click("Measure the angle")
    assert user.state.get(PROPOSALS) == agreed
