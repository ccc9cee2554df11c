import numpy as np
import pytest

from spineus.io.processes import as_points, from_points
from spineus.scan.axes import Axes
from spineus.scoliosis import Processes, measure
from spineus.scoliosis.link import Detections, link
from spineus.shape import Level

HEIGHTS = np.arange(17) * 27.0


def offset(heights):
    return 12 * np.cos(heights / 54)


def finds(path, span_mm=1.0):
    """What frames at these heights would show of rounded tips 16 mm long."""
    path = np.asarray(path, float)
    from_tip = np.abs(path[:, None] - HEIGHTS).min(axis=1)
    frames = np.flatnonzero(from_tip < 8)
    depths = 10 + from_tip[frames] ** 2 / 20
    ras = np.c_[offset(path[frames]), depths, path[frames]]
    return Detections(frames, ras, depths, np.full(len(frames), 0.9), np.full(len(frames), span_mm))


@pytest.mark.parametrize("step", [0.5, 1.3, 4.0])
def test_each_process_gives_one_point_at_any_speed(step):
    processes = link(finds(np.arange(-10, 445, step), step), Axes())
    assert processes.ras[:, 2] == pytest.approx(HEIGHTS, abs=2)
    assert processes.ras[:, 0] == pytest.approx(offset(HEIGHTS), abs=0.5)


def test_backtracking_doubles_no_point_and_each_point_names_its_frame():
    path = np.r_[-10:200, 200:120:-1, 120:445]
    processes = link(finds(path), Axes())
    assert path[[point.frame for point in processes.points]] == pytest.approx(HEIGHTS, abs=1)


def test_false_finds_beside_the_spine_do_not_move_the_line():
    wrong = finds(np.arange(-10, 445))
    wrong.ras[::7, 0] += 15
    wrong.ras[np.abs(wrong.ras[:, 2] - HEIGHTS[6]) < 9, 0] -= 20  # a whole rib
    line = measure(link(wrong, Axes())).line_ras
    assert line[:, 0] == pytest.approx(offset(line[:, 2]), abs=0.7)


def test_a_line_over_part_of_the_sweep_is_doubtful():
    measurement = measure(link(finds(np.arange(-10, 250)), Axes(swept_mm=(-10, 445))))
    assert "no line along 20" in str(measurement.doubts[0])


def with_more(found, heights, confidence):
    more = np.c_[offset(heights), 0 * heights + 10, heights]
    extra = (
        1000 + np.arange(len(heights)),
        more,
        more[:, 1],
        0 * heights + confidence,
        more[:, 1] / 10,
    )
    return Detections(*map(np.concatenate, zip(vars(found).values(), extra, strict=True)))


def test_distinct_processes_are_counted_without_a_question_mark():
    processes = link(finds(np.arange(-10, 445)), Axes()).named(0, "L5")
    assert measure(processes).levels == list(Level.usual("T1", "L5"))[::-1]


@pytest.mark.parametrize(
    ("heights", "confidence"),
    [(np.arange(106.0, 111), 0.6), (np.r_[89.0:117, 103:114], 0.7)],
    ids=["a faint find", "finds that run on from a neighbour"],
)
def test_the_count_is_unsure_past_an_indistinct_process_however_even_the_spacings(
    heights, confidence
):
    found = with_more(finds(np.r_[-10:95, 122:445]), heights, confidence)
    processes = link(found, Axes()).named(0, "L5")
    assert len(processes.points) == 17
    for each in (processes, from_points(as_points(processes))):
        levels = measure(each).levels
        assert levels[:3] == ["L5", "L4", "L3"]
        assert all(level.endswith("?") for level in levels[5:])


def test_moving_an_indistinct_point_vouches_for_it():
    found = with_more(finds(np.r_[-10:95, 122:445]), np.arange(106.0, 111), 0.6)
    processes = link(found, Axes()).named(0, "L5")
    assert measure(processes.moved(4, processes.ras[4] + 0.5)).levels[-1] == "T1"


def test_a_missed_l4_is_not_taken_for_a_long_lumbar_spacing():
    heights = np.cumsum([0, 46, 33, 36, 34, 31, 27, 24])
    levels = measure(Processes.at(np.c_[0 * heights, 0 * heights, heights]).named(0, "L5")).levels
    assert "L4" not in levels
