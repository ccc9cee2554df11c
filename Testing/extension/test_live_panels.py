"""Both panels under a scanner that keeps writing to one node, and under a replay."""

import gc
import time
from dataclasses import replace

import numpy as np
import pytest
import slicer.util
from harness.edits import vertebrae_node
from harness.scanner import Scanner
from spoiling import zoomed

from spineus.live import stream
from spineus.mrml import markups
from spineus.mrml.nodes import is_visible, remove_node, to_world
from spineus.mrml.segments import read_labels
from spineus.mrml.source import Source
from spineus.mrml.state import MADE
from spineus.scan import make_scan
from spineus.simulation.samples import sample_paramedian
from spineus.steps import finish

SEGMENTATION, REGISTRATION = "SpineUSSegmentation", "SSMRegistration"
IDS = ["Spinous_process", "Acoustic_shadow"]


@pytest.fixture(scope="module")
def paramedian():
    return sample_paramedian().scan


@pytest.fixture
def live(app, monkeypatch):
    """A user whose panel has gone live by itself, and the scanner."""
    monkeypatch.setattr(stream, "LIVELY_S", 60)  # however busy the machine

    def live(module, scan, **options):
        user, scanner = app.select(module), Scanner(scan, **options)
        user.choose("Scan", scanner.node)
        for n in range(1, 6):
            if scan.kind == "sweep":
                scanner.send(n)
            elif not user.panel.is_live:
                scanner.send_pixels(speckled(scan.pixels, n))
            user.wait()
        assert user.panel.is_live
        return user, scanner

    return live


def speckled(pixels, seed):
    noise = np.random.default_rng(seed).uniform(0.95, 1.05, pixels.shape)
    return (pixels * noise).clip(0, 255).astype(np.uint8)


def play(user, scanner, frames):
    for frame in frames:
        scanner.send(frame)
        user.wait()


def send(user, scanner, pixels):
    scanner.send_pixels(pixels)
    user.wait()


def shown_pixels(user):
    return slicer.util.arrayFromVolume(user.panel.scan).copy()


def labels_in(user, role):
    scan = user.panel.source.sample()
    grid = np.linalg.inv(to_world(user.panel.scan)) @ scan.ijk_to_ras
    return read_labels(user.state.node(role), IDS, grid, [*map(range, scan.pixels.shape)])[0]


def process_column(user, role="live labels"):
    return np.nonzero(labels_in(user, role) == 1)[1].mean()


def recorded(user):
    return finish(user.panel.source.read())


def test_a_frame_and_its_overlay_change_together_and_late_frames_are_dropped(live, frame):
    user, scanner = live(SEGMENTATION, frame.scan)
    user.slide("Agreement", 0)
    before, column, field = shown_pixels(user), process_column(user), user.panel.field
    times, view = set(), user.panel.scan
    view.AddObserver(
        view.ImageDataModifiedEvent, lambda *_: times.add(int(shown_pixels(user)[0, 90, 9]))
    )
    for shift in (10, 20, 30):
        scanner.send_pixels(last := np.roll(frame.scan.pixels, shift, axis=2))
    assert np.array_equal(shown_pixels(user), before) and process_column(user) == column
    user.wait()
    assert np.array_equal(shown_pixels(user), last) and times == {last[0, 90, 9]}
    assert process_column(user) == pytest.approx(column + 30, abs=3)
    assert user.panel.field is field
    assert "Spinous process" in user.reads() and "OUT OF DATE" not in user.reads()

    send(user, scanner, frame.scan.pixels // 12)
    assert "NO CONTACT" in user.reads() and not labels_in(user, "live labels").any()


def test_a_frame_that_cannot_be_read_gets_no_overlay_and_the_next_one_does(live, frame):
    user, scanner = live(SEGMENTATION, frame.scan)
    scanner.matrix = np.diag([5.0, 5, 1, 1])
    send(user, scanner, frame.scan.pixels)
    assert "too large" in user.reads() and not labels_in(user, "live labels").any()
    scanner.matrix = frame.scan.ijk_to_ras
    send(user, scanner, frame.scan.pixels)
    assert "too large" not in user.reads() and labels_in(user, "live labels").any()


def test_a_stream_that_begins_unreadable_goes_live_once_it_is_put_right(app, frame, monkeypatch):
    monkeypatch.setattr(stream, "LIVELY_S", 60)
    user, scanner = app.select(SEGMENTATION), Scanner(frame.scan)
    user.choose("Scan", scanner.node)
    for scanner.matrix in (np.diag([5.0, 5, 1, 1]), frame.scan.ijk_to_ras):
        for n in range(3):
            send(user, scanner, speckled(frame.scan.pixels, n))
    assert "too large" not in user.reads() and labels_in(user, "live labels").any()


def test_freeze_keeps_the_frame_and_its_result_through_more_frames_and_saving(
    live, app, paramedian, tmp_path
):
    user, scanner = live(SEGMENTATION, paramedian)
    send(user, scanner, speckled(paramedian.pixels, 9))
    pixels, labels, words = shown_pixels(user), labels_in(user, "live labels"), user.reads()
    user.press("F")
    frozen, rows = user.panel.scan, user.rows("Window")
    assert len(rows) >= 2 and all(f"{row[0]}: Posterior complex {row[1]}" in words for row in rows)
    user.click("Back to live")
    send(user, scanner, paramedian.pixels[..., ::-1])
    assert user.panel.is_live and not np.array_equal(shown_pixels(user), pixels)
    user.choose("Scan", frozen)
    user = app.save_and_reopen(tmp_path / "frozen.mrb")
    assert np.array_equal(shown_pixels(user), pixels)
    assert np.array_equal(labels_in(user, "segmentation"), labels)
    assert user.rows("Window") == rows and "Calliper" in user.reads()
    assert "OUT OF DATE" not in user.reads()


def test_no_depth_is_given_after_a_zoom_until_a_frozen_frame_is_calibrated(live, paramedian):
    user, scanner = live(SEGMENTATION, paramedian)
    assert "mm deep" in user.reads()
    deeper = zoomed(paramedian, 0.85).pixels
    send(user, scanner, deeper)
    assert "was zoomed" in user.reads() and "mm deep" not in user.reads()
    user.click("Freeze (F)")
    assert "was zoomed" in user.reads()
    user.click("Mark distance")
    user.click_in_view(*user.panel.source.sample().to_ras([(0, 20, 9), (0, 190, 9)]))
    user.slide("Known distance", 50)
    user.click("Calibrate")
    user.click("Back to live")
    send(user, scanner, speckled(deeper, 0))
    assert user.panel.source.sample().pixel_width == pytest.approx(0.25 / 0.85)
    assert "was zoomed" not in user.reads() and "mm deep" in user.reads()


def test_a_recording_that_was_zoomed_for_a_while_is_kept_but_not_measured(live, sweep):
    margins = (0, 0), (0, 0), (50, 50)
    scan = replace(sweep.scan, pixels=np.pad(sweep.scan.pixels[:12], margins))
    user, scanner = live(SEGMENTATION, replace(scan, poses=scan.poses[:12]))
    user.click("Record a sweep (R)")
    play(user, scanner, range(6, 8))
    scanner.send_pose(8)
    send(user, scanner, zoomed(make_scan(scan.pixels[8]), 0.8).pixels)
    assert "was zoomed" in user.reads()
    play(user, scanner, range(9, 11))
    assert "was zoomed" not in user.reads()
    user.click("Stop (S)")
    assert "cannot be measured" in user.panel.message and len(recorded(user).pixels) == 5


def test_a_pose_that_follows_its_pixels_is_waited_for(live, sweep, monkeypatch):
    user, scanner = live(SEGMENTATION, sweep.scan)
    for name in ("LONGEST_WAIT_S", "OWN_POSE_S"):
        monkeypatch.setattr(stream, name, 60)
    scanner.send_pixels(sweep.scan.pixels[6])
    user.tick()
    assert np.array_equal(shown_pixels(user)[0], sweep.scan.pixels[5])
    scanner.send_pose(6)
    user.wait()
    assert np.array_equal(shown_pixels(user)[0], sweep.scan.pixels[6])
    assert np.allclose(user.panel.source.shown_to_ras(), sweep.scan.poses[6])


@pytest.mark.parametrize("embedded", [False, True])
def test_lost_tracking_and_the_stretch_it_cost_show_at_once(live, sweep, embedded):
    user, scanner = live(SEGMENTATION, sweep.scan, embedded=embedded)
    user.click("Record a sweep (R)")
    play(user, scanner, range(54, 62))
    lit = np.count_nonzero(slicer.util.arrayFromVolume(user.state.node("projection")))
    if embedded:
        scanner.node.SetAttribute("OpenIGTLink.ProbeToTrackerTransformStatus", "MISSING")
    for frame in range(62, 66):
        if embedded:  # as when only the reference still moves
            scanner.send_pose(frame)
        send(user, scanner, sweep.scan.pixels[frame])
    assert "TRACKING LOST" in user.reads()
    scanner.node.SetAttribute("OpenIGTLink.ProbeToTrackerTransformStatus", "OK")
    scanner.node.SetAttribute("OpenIGTLink.StylusToTrackerTransformStatus", "MISSING")
    play(user, scanner, range(66, 69))
    assert "TRACKING LOST" not in user.reads() and "MISSED A STRETCH" in user.reads()
    assert user.state.node("missed stretches").GetPolyData().GetNumberOfLines() == 1
    assert np.count_nonzero(slicer.util.arrayFromVolume(user.state.node("projection"))) > lit
    play(user, scanner, range(65, 61, -1))
    assert "MISSED" not in user.reads()


def test_a_replay_is_recorded_and_measured_and_gives_the_same_when_opened_later(
    show, app, sweep, tmp_path, monkeypatch
):
    monkeypatch.setattr("spineus.widgets.player.REPLAY_MS", 10**6)
    part = sweep.scan.frames(slice(0, 56))
    user = show(SEGMENTATION, part)
    user.click("Fit the vertebrae")  # off, for speed
    user.choose("Sweep began at", "the sacrum")
    user.click("Replay")
    player = user.panel.live.session.player
    player.send_next()
    user.wait()
    player.send_next()  # still on its way
    user.panel.live.record()
    while user.panel.is_live:
        points = user.panel.live.session.reader.sweep.points
        player.send_next()
        user.wait()
    scan = recorded(user)
    assert np.array_equal(scan.pixels[:], part.pixels) and scan.marker == part.marker
    assert np.allclose(scan.poses, part.poses, atol=1e-3, equal_nan=True)
    from SpineUSSegmentationLib.scene.keys import POINTS

    found = np.array([point.ras for point in user.state.get(POINTS)])
    assert len(found) >= 5
    assert np.linalg.norm(found[:-1, None] - points, axis=2).min(axis=1).max() < 4

    angles = user.rows("Spinous process\nangle")
    user = app.save_and_reopen(tmp_path / "recording.mrb")
    assert "OUT OF DATE" not in user.reads()
    user.click("Measure the angle")
    assert np.allclose([point.ras for point in user.state.get(POINTS)], found, atol=1e-6)
    assert user.rows("Spinous process\nangle") == angles


def _deepen(user, scanner):
    send(user, scanner, scanner.scan.pixels[9, :100])


INTERRUPTIONS = {
    "another depth": _deepen,
    "another scan": lambda user, scanner: user.click("Sample scan"),
    "the other panel": lambda user, scanner: user.application.select(REGISTRATION),
    "a deleted feed": lambda user, scanner: remove_node(scanner.node),
    "a deleted view": lambda user, scanner: remove_node(user.panel.scan),
    "Reload": lambda user, scanner: user.application.reload(),
}


@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_nothing_that_ends_a_recording_loses_it(live, app, sweep, interruption):
    user, scanner = live(SEGMENTATION, sweep.scan)
    user.click("Record a sweep (R)")
    play(user, scanner, range(6, 9))
    INTERRUPTIONS[interruption](user, scanner)
    if interruption != "Reload":
        user.wait()
        assert "kept as Image_Probe recording" in user.reads()
    scan = finish(Source(app.scene.GetFirstNodeByName(kept_name(app))).read())
    assert np.array_equal(scan.pixels[:], sweep.scan.pixels[6:9])
    assert np.allclose(scan.poses, sweep.scan.poses[6:9], atol=1e-3)


def kept_name(app):
    (browser,) = slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")
    return browser.GetProxyNode(browser.GetMasterSequenceNode()).GetName()


def test_an_untracked_recording_is_a_calibrated_clip_and_says_so(live, frame):
    user, scanner = live(SEGMENTATION, frame.scan)
    user.click("Record a sweep (R)")
    for n in range(3):
        send(user, scanner, speckled(frame.scan.pixels, n))
    assert "NOT TRACKED" in user.reads()
    user.click("Stop (S)")
    assert "Untracked clip of 3 frames" in user.reads() and not user.panel.message
    assert recorded(user).pixel_width == pytest.approx(0.15)


def test_a_result_leaves_the_views_once_its_node_streams_while_another_module_is_open(
    app, frame, monkeypatch
):
    monkeypatch.setattr(stream, "LIVELY_S", 60)
    user, scanner = app.select(SEGMENTATION), Scanner(frame.scan)
    user.choose("Scan", scanner.node)
    user.click("Segment this frame")
    labels = user.state.node("segmentation")
    app.select("SegmentEditor")
    for n in range(2):
        send(user, scanner, speckled(frame.scan.pixels, n))
    assert not is_visible(labels) and user.panel.live.session is None


def test_live_frames_leave_nothing_behind(live, app, sweep):
    user, scanner = live(SEGMENTATION, sweep.scan)

    def held():
        send(user, scanner, sweep.scan.pixels[6] // 12)  # the probe is lifted
        play(user, scanner, range(6, 14))
        gc.collect()
        state = user.state.holder
        counts = app.scene.GetNumberOfNodes(), app.scene.GetNumberOfUndoLevels()
        return *counts, state.GetNumberOfNodeReferences(MADE), len(gc.get_objects())

    _, (*first, objects), (*second, later) = held(), held(), held()
    assert first == second and later - objects < 8


def test_the_other_panel_takes_over_and_a_frame_shows_only_its_bone(live, app, frame):
    user, scanner = live(SEGMENTATION, frame.scan)
    user = app.select(REGISTRATION)
    send(user, scanner, frame.scan.pixels)
    assert user.state.node("live labels") is None and is_visible(user.state.node("bone"))

    def columns():
        return np.nonzero(slicer.util.arrayFromVolume(user.state.node("enhanced")) > 0.5)[2].mean()

    before, width = columns(), user.state.node("enhanced").GetImageData().GetDimensions()[0]
    send(user, scanner, frame.scan.pixels[..., ::-1])
    assert columns() == pytest.approx(width - 1 - before, abs=1)
    user.click("Freeze (F)")
    assert is_visible(user.state.node("bone")) and not user.panel.is_live


def test_a_live_volume_is_shown_with_its_own_fit_and_a_jump_has_no_path_until_checked(live, volume):
    user, scanner = live(REGISTRATION, volume.scan)
    user.choose("Level", "L3-L4")
    user.choose("Head towards", "S")
    assert "GOOD FIT" in user.reads() and not user.rows("Target")

    def places():
        model = slicer.util.arrayFromModelPoints(user.state.node("L3")).mean(axis=0)
        return model[0], user.panel.source.shown_to_ras()[0, 3]

    fitted = places()
    user.click("Freeze (F)")
    assert "GOOD FIT" in user.reads() and places() == pytest.approx(fitted)
    user.click_row("Target", [row[2][-2:] for row in user.rows("Target")].index("mm"))
    user.click("Back to live")
    (model, origin), end = places(), markups.positions(user.state.node("live path"))[1]

    scanner.matrix = volume.scan.ijk_to_ras + np.outer([7, 0, 0, 0], [0, 0, 0, 1])
    scanner.send_pixels(volume.scan.pixels)
    while "NOT CHECKED" not in user.reads():
        assert places() == (model, origin) and user.is_waiting
        user.tick()
    assert "GOOD" not in user.reads() and places()[1] == pytest.approx(origin + 7)
    assert user.state.node("live path") is None
    user.wait()
    assert "GOOD FIT" in user.reads() and places()[0] == pytest.approx(model + 7, abs=1)
    moved = markups.positions(user.state.node("live path"))[1] - end
    assert moved == pytest.approx((7, 0, 0), abs=3)
    assert "Clear of bone" in user.reads() and "OUT OF DATE" not in user.reads()

    from SSMRegistrationLib.scene.keys import PLAN, SLID_FROM

    user.state.set(SLID_FROM, "L3-L4")
    user.panel.live.session.reader.forget()  # as just after Back to live
    user.click("Freeze (F)")
    assert "DOUBTFUL FIT" in user.reads()
    user.slide("Stiffness", 1.1)
    user.click("Fit")
    assert "DOUBTFUL FIT" in user.reads() and not user.state.get(PLAN).paths


@pytest.fixture
def pass_minutes(monkeypatch):
    def pass_minutes(minutes):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + 60 * minutes)

    return pass_minutes


def _lift_the_probe(user, scanner, pass_minutes):
    for seed in range(3):
        pass_minutes(0.9)
        send(user, scanner, speckled(scanner.scan.pixels // 12, seed))


def _freeze_and_wait(user, scanner, pass_minutes):
    user.click("Freeze (F)")
    pass_minutes(3)
    user.click("Back to live")


def _change_in_the_other_panel(user, scanner, pass_minutes):
    other = user.application.select(SEGMENTATION)
    other.click("New patient")
    user.application.select(REGISTRATION)


def _delete_the_view(user, scanner, pass_minutes):
    user.click("New patient")
    remove_node(user.panel.scan)
    user.choose("Scan", scanner.node)
    user.click("Go live")


CHANGES_OF_PATIENT = [
    _lift_the_probe,
    _freeze_and_wait,
    _change_in_the_other_panel,
    _delete_the_view,
]


@pytest.mark.parametrize("change", CHANGES_OF_PATIENT)
def test_the_next_patient_gets_neither_the_level_nor_the_bones_of_the_last(
    app, frame, pass_minutes, change
):
    from SSMRegistrationLib.scene.keys import CRANIAL, LEVEL, FitRole

    def stated():
        return user.state.get(LEVEL), user.state.get(CRANIAL), user.state.node(FitRole.OWN_BONES)

    user, scanner = app.select(REGISTRATION), Scanner(frame.scan)
    user.choose("Scan", scanner.node)
    user.state.set(LEVEL, "L3-L4")
    user.state.set(CRANIAL, "S")
    user.choose("Vertebrae", bones := vertebrae_node(["L3"], np.eye(4)))
    user.click("Go live")
    for seed in range(3):  # a long examination with short breaks
        pass_minutes(1.5)
        send(user, scanner, speckled(frame.scan.pixels, seed))
    assert stated() == ("L3-L4", "S", bones)

    change(user, scanner, pass_minutes)
    assert user.panel.is_live and stated() == (None, None, None)
    user.state.set(LEVEL, "L4-L5")
    send(user, scanner, speckled(frame.scan.pixels, 9))
    assert stated() == ("L4-L5", None, None)


def test_a_reopened_live_view_has_lost_its_start_and_says_so(
    live, app, frame, pass_minutes, tmp_path
):
    from SpineUSSegmentationLib.scene.keys import START

    user, _ = live(SEGMENTATION, frame.scan)
    user.choose("Sweep began at", "the neck")
    user.click("Freeze (F)")
    frozen = user.panel.scan.GetName()
    user.click("Back to live")
    pass_minutes(60)
    user = app.save_and_reopen(tmp_path / "live.mrb")
    assert user.state.get(START) is None and "last patient is cleared" in user.reads()
    user.choose("Scan", slicer.util.getNode(frozen))
    assert user.state.get(START) == "neck" and "Back to live" not in user.reads()


def test_a_recording_that_nobody_stopped_ends_with_its_patient(live, sweep, pass_minutes):
    from SpineUSSegmentationLib.scene.keys import START

    user, scanner = live(SEGMENTATION, sweep.scan)
    user.choose("Sweep began at", "the sacrum")
    user.click("Record a sweep (R)")
    play(user, scanner, range(6, 12))
    clip = user.panel.live.session.recording.clip
    pass_minutes(3)
    play(user, scanner, range(60, 64))
    assert len(clip) == 6 and "before the break is kept" in user.reads()
    assert "Recording: 4 frames" in user.reads() and user.state.get(START) is None
    user.choose("Scan", clip.proxy)
    assert user.state.get(START) == "sacrum" and "Back to live" not in user.reads()


def test_new_patient_answers_even_if_nothing_was_stated(live, frame):
    user, _ = live(SEGMENTATION, frame.scan)
    user.click("New patient")
    assert "Ready for the next patient" in user.reads()
