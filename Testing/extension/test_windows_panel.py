"""Windows, the calliper and the further segments in SpineUSSegmentation's panel."""

import numpy as np
import pytest
from oracle import Oracle

from spineus.classes import Anatomy
from spineus.mrml import markups, views
from spineus.scan import Kind, make_scan
from spineus.segmentation import segment
from spineus.simulation import sample_paramedian
from spineus.steps import finish

MODULE = "SpineUSSegmentation"


@pytest.fixture(scope="module")
def paramedian():
    return sample_paramedian()


@pytest.fixture
def oracle(app, paramedian, monkeypatch):
    """The panel's classifier, which knows where the sample's complexes are."""
    app.select(MODULE)
    offsets = paramedian.behind_complex_mm.items()
    oracle = Oracle({kind: np.exp(-0.5 * mm**2).repeat(3, axis=0) for kind, mm in offsets})
    monkeypatch.setattr("SpineUSSegmentationLib.scene.classifiers.in_use", lambda *_: oracle)
    return oracle


def drag_deeper(user, mm):
    line = user.state.node("calliper")
    skin, tip = markups.positions(line)
    line.SetNthControlPointPositionWorld(1, *(tip + mm * (tip - skin) / np.linalg.norm(tip - skin)))
    user.wait()


def test_the_calliper_starts_on_a_window_follows_a_drag_and_is_saved(
    app, oracle, paramedian, tmp_path
):
    windows = finish(segment(paramedian.scan, classifier=oracle)).frames[0].windows
    row = max(n for n, window in enumerate(windows) if window.depth_mm)
    depth, user = windows[row].depth_mm, app.select(MODULE)
    user.click("Sample paramedian frame")
    user.click("Segment this frame")
    assert user.rows("Window")[row][1].startswith(f"{depth:.0f} ± ")
    user.click_row("Window", row)
    assert f"Calliper: {depth:.1f} mm" in user.reads() and "further to go" in user.reads()
    tip = markups.positions(user.state.node("calliper"))[1]
    assert tip == pytest.approx(windows[row].ras, abs=0.01)

    drag_deeper(user, 3)
    user.slide("Shadow threshold", 0.6)
    user = app.save_and_reopen(tmp_path / "scene.mrb")
    assert f"Calliper: {depth + 3:.1f} mm" in user.reads()
    assert len(user.rows("Window")) == len(windows)


def test_no_depth_outlives_the_pixel_size_that_gave_it(show, oracle, paramedian):
    user = show(MODULE, paramedian.scan)
    user.click("Segment this frame")
    before = {int(row[1].split()[0]) for row in user.rows("Window") if "±" in row[1]}
    user.panel.source.node.SetSpacing(0.3, 0.3, 0.3)
    user.wait()
    after = {int(row[1].split()[0]) for row in user.rows("Window") if "±" in row[1]}
    assert max(after) == pytest.approx(1.2 * max(before), abs=1.2)


def test_a_withheld_depth_gets_no_calliper_until_the_user_places_one(show, oracle, paramedian):
    del oracle.chances[Anatomy.POSTERIOR_COMPLEX]
    user = show(MODULE, paramedian.scan)
    user.click("Segment this frame")
    user.click_row("Window", 0)
    assert {row[1] for row in user.rows("Window")} == {"no depth"}
    assert "cannot be told" in user.reads() and "Calliper" not in user.reads()
    user.click("Place calliper")
    user.click_in_view(*paramedian.scan.to_ras([[0, 40, 200], [0, 140, 200]]))
    assert "Calliper: 25.0 mm" in user.reads()
    assert [end.label for end in markups.points_of(user.state.node("calliper"))] == ["", ""]


def test_a_clip_lists_best_frames_and_each_frame_keeps_its_calliper(show, oracle, paramedian):
    for chance in oracle.chances.values():
        chance[[0, 2]] *= 0.6
    clip = make_scan(paramedian.scan.pixels.repeat(3, axis=0), kind=Kind.STACK).with_spacing(0.25)
    user = show(MODULE, clip)
    user.unfold("Windows for an epidural")
    user.click("All frames")
    assert {row[0] for row in user.rows("Best frame")} == {"2"}
    user.click_row("Best frame", 0)
    assert user.panel.frame == 1
    best = user.rows("Best frame")
    user.click("Segment this frame")
    assert user.rows("Best frame") == best
    drag_deeper(user, 5)
    dragged = markups.positions(user.state.node("calliper"))
    for frame, is_dragged in ((2, False), (1, True)):
        views.show_frame(user.panel.source, user.panel.field, frame)
        user.wait()
        shown = markups.positions(user.state.node("calliper"))
        assert np.allclose(shown, dragged, atol=0.01) == is_dragged


def test_the_further_classes_become_segments_on_request(show, oracle, paramedian):
    user = show(MODULE, paramedian.scan)
    user.click("Segment this frame")
    segmentation = user.state.node("segmentation").GetSegmentation()
    assert segmentation.GetNumberOfSegments() == 2
    user.click("Anatomy")
    from SpineUSSegmentationLib.scene.result import Result

    drawn = Result(user.panel.source).layer.frame(0) == Anatomy.POSTERIOR_COMPLEX
    assert (abs(paramedian.behind_complex_mm[Anatomy.POSTERIOR_COMPLEX][drawn]) < 2).mean() > 0.9
    assert segmentation.GetSegment("Posterior_complex") and "Edited" not in user.reads()
