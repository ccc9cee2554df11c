"""Any change to any input puts a result out of date, and saving and reopening does not."""

from itertools import islice

import numpy as np
import pytest
import slicer.util
from harness.edits import put_under

from spineus.findings.origin import Origin
from spineus.mrml import content
from spineus.mrml.imported import add_scan
from spineus.mrml.kept import KeptFile
from spineus.mrml.nodes import add_node, to_parent, to_vtk
from spineus.mrml.request import digest
from spineus.mrml.segments import write_labels
from spineus.mrml.source import Source
from spineus.mrml.state import FORMAT, VERSION, Key, State
from spineus.steps import finish

MODULE = "SpineUSSegmentation"


def flip(volume, index):
    slicer.util.arrayFromVolume(volume)[index] ^= 1
    slicer.util.arrayFromVolumeModified(volume)


def test_equal_values_have_one_digest():
    assert digest({"a": (1, -0.0), "b": None}) == digest({"b": None, "a": np.array([1.0, 0])})
    assert len({digest(value) for value in (0, False, None, "0", [0], 1e-9)}) == 6


def test_a_value_comes_back_from_the_scene_with_its_types(app):
    value = {3: (KeptFile(Origin.BUILT(name='a "b" & <c>', people=7), 2**32 - 1),)}
    key = Key[dict[int, tuple[KeptFile, ...]] | None]("some files", None)
    state = State.of_settings()
    state.set(key, value)
    assert state.get(key) == value
    state.clear(key)
    assert state.get(key) is None


def test_a_scene_of_a_newer_release_is_refused(show, frame):
    user = show(MODULE, frame.scan)
    user.state.set(FORMAT, VERSION + 1)
    user.panel.refresh()
    assert "newer SpineUS" in user.reads() and not user.button("Segment this frame").isEnabled()


def test_one_changed_pixel_puts_a_frames_result_out_of_date(show, frame):
    user = show(MODULE, frame.scan)
    user.click("Segment this frame")
    for is_old in (True, False):
        flip(user.panel.scan, (0, 101, 101))
        user.wait()
        assert ("OUT OF DATE" in user.reads()) == is_old


def test_every_frame_and_pose_of_a_sweep_counts_but_only_changed_ones_are_read(
    app, sweep, monkeypatch
):
    source = Source(finish(add_scan(sweep.scan, "sweep")))
    clip, before, read = source.clip, (source.as_input(), source.placement()), []
    checksum = content._checksum
    monkeypatch.setattr(content, "_checksum", lambda node: read.append(node) or checksum(node))
    monkeypatch.setattr("spineus.mrml.source.poses_as_saved", None)
    clip.go_to(7)
    assert (source.as_input(), source.placement()) == before and not read
    monkeypatch.setattr("spineus.mrml.source.poses_as_saved", content.poses_as_saved)

    flip(clip.image(5), (0, 21, 21))
    assert source.as_input() != before[0] and read == [clip.image(5)]
    assert source.placement() == before[1]
    pose = clip.browser.GetSequenceNode(source.node.GetParentTransformNode()).GetNthDataNode(5)
    pose.SetMatrixTransformToParent(
        to_vtk(to_parent(pose) + np.outer([0.1, 0, 0, 0], [0, 0, 0, 1]))
    )
    assert source.placement() != before[1]


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("edit", ["pixel", "cut"])
def test_a_sweep_that_changes_while_it_is_first_read_is_read_as_it_then_is(app, sweep, share, edit):
    count = len(list(Source(finish(add_scan(sweep.scan, "other"))).digested()))
    source = Source(finish(add_scan(sweep.scan, "sweep")))
    clip, steps = source.clip, source.digested()
    list(islice(steps, int(share * count)))
    if edit == "cut":
        clip.images.RemoveDataNodeAtValue(clip.time(1))
    else:
        flip(clip.image(1), (0, 21, 21))
    finish(steps)
    assert source.checksums() == Source(source.node).checksums()
    before = source.as_input()
    flip(clip.image(len(clip) - 1), (0, 21, 21))
    assert source.as_input() != before


@pytest.mark.parametrize("scale", [1.0, 0.7])
def test_a_sweep_is_the_same_input_after_slicer_has_rounded_its_poses(
    show, app, sweep, tmp_path, scale
):
    user = show(MODULE, sweep.scan)
    put_under(user.panel.scan.GetParentTransformNode(), np.diag([scale, scale, scale, 1]))
    before = user.panel.source.as_input(), user.panel.source.placement()
    source = app.save_and_reopen(tmp_path / "sweep.mrb").panel.source
    assert (source.as_input(), source.placement()) == before


def test_a_comparison_in_mm_goes_when_the_scan_is_scaled(show, frame):
    user, names = show(MODULE, frame.scan), ["Spinous process", "Acoustic shadow"]
    user.click("Segment this frame")
    user.type("Reviewer", "reader")
    user.click("Accept (A)")
    write_labels(
        truth := add_node("Segmentation", "Truth"), names, frame.labels, frame.scan.ijk_to_ras
    )
    user.choose("Reference", truth)
    user.click("Compare")
    assert user.rows("Frame")
    put_under(user.panel.scan, np.diag([2.0, 2, 2, 1]))
    user.wait()
    assert not user.rows("Frame")


def test_a_review_does_not_vouch_for_a_picture_that_replaced_the_one_reviewed(show, sweep):
    user = show(MODULE, sweep.scan.frames(slice(10, 14)))
    user.click("Segment this frame")
    user.type("Reviewer", "reader")
    clip, reviewed = user.panel.source.clip, user.panel.frame
    user.click("Accept (A)")
    for frame, words in ((reviewed + 1, "Accepted by reader"), (reviewed, "has changed since")):
        flip(clip.image(frame), (0, 21, 21))
        user.panel.refresh()
        assert words in user.reads()
