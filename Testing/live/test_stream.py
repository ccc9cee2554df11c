"""Pixels meet their own pose, whichever comes first, and a stale pose is never passed on."""

import numpy as np
import pytest

from spineus.live import Link, Liveliness, Stream, Tracking
from spineus.scan import make_scan

GRID = Link(np.diag([0.2, 0.2, 1, 1]))
PERIOD_S = 1 / 30


def at(mm, **more):
    matrix = np.eye(4)
    matrix[2, 3] = mm
    return Link(matrix, **more)


def played(messages, stream):
    """Each frame that is taken, with its pose. A message is (time, frame or None, link or None)."""
    frame, link, taken = None, at(0), []
    for step in range(round(1000 * messages[-1][0]) + 50):
        now = step / 1000
        for _, new_frame, new_link in (m for m in messages if round(1000 * m[0]) == step):
            frame, link = frame if new_frame is None else new_frame, new_link or link
            stream.notice(frame, [GRID, link], now)
        if stream.wait_s(now) == 0:
            matrix, tracking = stream.take()
            taken.append((frame, matrix[2, 3], tracking))
    return taken


@pytest.mark.parametrize("delay_s", [-0.012, -0.004, 0, 0.005, 0.015])
def test_a_frame_gets_its_own_pose_whether_that_comes_before_or_after(delay_s):
    times = {n: n * PERIOD_S for n in range(1, 12)}
    messages = [(t, n, None) for n, t in times.items()]
    messages += [(t + delay_s, None, at(n)) for n, t in times.items()]
    taken = played(sorted(messages, key=lambda each: each[0]), Stream())
    assert taken[4:] == [(n, n, Tracking.GOOD) for n in range(5, 12)]


def test_one_late_pose_does_not_leave_the_poses_a_frame_behind():
    messages = [(n * PERIOD_S, n, None) for n in range(1, 9)]
    messages += [(n * PERIOD_S + (0.028 if n == 3 else 0.004), None, at(n)) for n in range(1, 9)]
    taken = played(sorted(messages, key=lambda each: each[0]), Stream([1]))
    assert taken[2] == (3, 2, Tracking.SKIPPED)
    assert taken[4:] == [(n, n, Tracking.GOOD) for n in range(5, 9)]


def test_a_volume_that_waits_for_the_last_fit_keeps_the_pose_that_it_came_with():
    stream = Stream([1])
    for n in range(1, 20):
        stream.notice("a volume", [GRID, at(n)], n / 10)
    assert stream.take()[0][2, 3] == 1


def test_only_the_newest_frame_is_taken_and_only_once():
    stream = Stream()
    for frame in range(5):
        stream.notice(frame, [GRID], 0)
    assert stream.wait_s(0) == 0 and stream.take()[1] is Tracking.ABSENT
    stream.notice(4, [GRID], 1)
    assert stream.wait_s(1) is None


@pytest.mark.parametrize(
    "lost", [lambda n: None, lambda n: at(0, stamp=n), lambda n: at(99 + n, is_valid=False)]
)
def test_each_way_in_which_plus_reports_a_lost_probe_is_noticed(lost):
    """No transform, the identity, and a status."""
    messages = [(n * PERIOD_S, n, lost(n) if 4 <= n < 8 else at(n)) for n in range(1, 10)]
    _, places, states = zip(*played(messages, Stream([1])), strict=True)
    assert places == (1, 2, 3, 3, 3, 3, 3, 8, 9)
    assert [state.name[0] for state in states] == [*"GGGSSLLGG"]


def test_a_reference_that_still_moves_does_not_hide_a_lost_probe():
    stream = Stream()
    for n in range(1, 9):
        stream.notice(n, [GRID, at(min(n, 5)), at(n / 100)], n)
        _, tracking = stream.take()
    assert tracking is Tracking.LOST


def test_a_transform_that_is_moved_once_is_no_tracker():
    messages = [(n * PERIOD_S, n, at(5) if n == 3 else None) for n in range(1, 9)]
    assert {state for *_, state in played(messages, Stream())} == {Tracking.ABSENT}


def test_two_steps_of_the_scanners_depth_in_a_row_are_no_tracker():
    stream = Stream([1])
    for n, mm in enumerate([0.2, 0.2, 0.22, 0.24, 0.24, 0.24, 0.24], 1):
        stream.notice(n, [Link(np.diag([mm, mm, 1, 1])), at(n)], n)
        assert stream.take()[1] is Tracking.GOOD


def test_a_scan_is_live_only_while_whole_pictures_keep_coming():
    pictures = [make_scan(p) for p in np.random.default_rng(0).integers(0, 255, (4, 64, 64), "u1")]
    retouched = [make_scan(np.where(np.eye(64), n, pictures[0].pixels[0])) for n in range(4)]

    def seen(scans, every_s, **more):
        liveliness = Liveliness()
        return [liveliness.see(scan, n * every_s, **more) for n, scan in enumerate(scans)]

    assert seen(pictures, 0.1) == [False, False, True, True]
    assert not any(seen(pictures, 10)) and not any(seen(retouched, 0.1))
    assert seen(pictures, 10, is_received=True) == [False, True, True, True]
