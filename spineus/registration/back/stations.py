"""What each level of the mean spine would find at each station along the centreline."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spineus.arrays import Array
from spineus.registration.back import ribs
from spineus.registration.back.centreline import Centreline, trace_spine
from spineus.registration.back.patterns import CELL_MM, XS, YS, ZS, level_patterns
from spineus.registration.sweep import SweepObservation
from spineus.shape import SpineModel
from spineus.steps import Progress, Steps, in_background, in_parallel

SIZES = (0.74, 0.82, 0.91, 1.0, 1.1)  # from a child of ten to a large adult
SLACK = (1, 2)  # cells by which a vertebra may lie aside from the line, and deeper
SLACK_COST = 6.0  # of evidence, for each squared cell
BEYOND_MM = 9.0  # a vertebra whose laminae lie this far past the sweep's end is still half seen
SHORTEST_LINE_MM = 110.0  # a shorter sweep gets the neighbours of its vertebrae too


class Stations(NamedTuple):
    """For a spine of one size."""

    line: Centreline
    size: float
    scores: Array  # (levels, stations)
    shifts: Array  # (levels, stations, 2): the mm aside and deeper that give those
    rib_echoes: Array


def read_stations(seen: SweepObservation, model: SpineModel) -> Steps[list[list[Stations]]]:
    """At each size, with the head where the sweep's start puts it; and then upside down."""
    following = Progress(0, "Following the spine")
    patterns = in_background(lambda: level_patterns(model), following)
    points, forward = yield from in_background(lambda: trace_spine(seen, model), following)
    weights = yield from patterns
    beyond_mm = max(BEYOND_MM, (SHORTEST_LINE_MM - np.linalg.norm(points[-1] - points[0])) / 2)

    def at_size(size: float) -> tuple[Stations, Stations]:
        line = Centreline.through(points, forward, size * CELL_MM, beyond_mm)
        xs, ys = (
            size * np.arange(side[0] - CELL_MM * cells, side[-1] + CELL_MM * cells + 1, CELL_MM)
            for side, cells in zip((XS, YS), SLACK, strict=True)
        )
        maps, echoes = line.straightened(seen, xs, ys), ribs.rib_echoes(seen, line, size)
        turned = _level_scores(weights, maps[:, ::-1, ::-1])
        return (
            Stations(line, size, *_level_scores(weights, maps), ribs.at_vertebrae(echoes)),
            Stations(line.upside_down(), size, *turned, ribs.at_vertebrae(echoes[::-1])),
        )

    both = yield from in_parallel(at_size, SIZES, "Looking for vertebrae")
    return [list(each) for each in zip(*both, strict=True)]


def _level_scores(patterns: Array, maps: Array) -> tuple[Array, Array]:
    windows = sliding_window_view(maps, (len(XS), len(YS)), axis=(2, 3))
    planes = np.tensordot(patterns, windows, ((1, 3, 4), (0, 4, 5)))  # level, z, station, x, y
    half, stations = len(ZS) // 2, maps.shape[1]
    planes = np.pad(planes, ((0, 0), (0, 0), (half, half), (0, 0), (0, 0)))
    scores = np.sum([planes[:, z, z : z + stations] for z in range(len(ZS))], axis=0)
    cells = np.indices(scores.shape[2:]).reshape(2, -1).T - SLACK
    scores = scores.reshape(*scores.shape[:2], -1) - SLACK_COST * np.sum(cells**2, axis=1)
    return scores.max(axis=2), CELL_MM * cells[scores.argmax(axis=2)]
