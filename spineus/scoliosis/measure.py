"""From points to the spinous process angle. Quick enough to follow a dragged point."""

from dataclasses import replace

import numpy as np

from spineus.arrays import Array
from spineus.checks import checked
from spineus.errors import InputError
from spineus.findings import Finding, Verdict, sentences
from spineus.findings.curve import Doubt, Failure, Remark
from spineus.scan import ReferenceMarker
from spineus.scan.axes import main_direction
from spineus.scoliosis import doubts
from spineus.scoliosis.angles import (
    Curve,
    LinePoint,
    angle_interval,
    apex_of,
    curve_ends,
    largest_of,
    still_turning,
    tilts_of,
    with_sway,
)
from spineus.scoliosis.levels import count_levels
from spineus.scoliosis.line import Line, fit_line
from spineus.scoliosis.measurement import CurveParameters, Measurement
from spineus.scoliosis.processes import Processes

FEWEST_POINTS, MOST_POINTS = 5, 100
LENGTH_LIMITS_MM = (60.0, 1000.0)
STEP_MM = 2.0
DEPTH_SCATTER = 2.0  # processes differ in length, so their tips scatter more in depth
ROLL_DEG = 2.0  # SD of the coronal plane about the spine, which mixes kyphosis into the angle
END_REACH_MM = 25.0  # how far a curve's end may lie from where the best line has it


@checked
def measure(processes: Processes, parameters: CurveParameters | None = None) -> Measurement:
    """Fit a line through the spinous processes, and measure each of its sideways curves.

    Parameters
    ----------
    processes : Processes
        A point on each spinous process, in mm and RAS, with the axes of the back. They come from
        `survey_sweep`, or from `Processes.at` for positions in the patient's axes.
    parameters : CurveParameters, optional
        The expected scatter and the longest gap, in mm, and the smallest curve, in degrees.

    Returns
    -------
    Measurement
        Its `curves` run from the top down, each with `angle_deg`, `interval95_deg` and
        `convex_side`. Read its `verdict` first: `doubts` gives the reasons for a doubtful one, and
        `remarks` says what any result rests on.

    Raises
    ------
    InputError
        If the points allow no line.

    Examples
    --------
    >>> heights = np.linspace(0, 400, 17)
    >>> offsets = 25 * np.sin(np.pi * heights / 400)
    >>> curve = measure(Processes.at(np.c_[offsets, 0 * heights, heights])).largest
    >>> round(curve.angle_deg), curve.convex_side
    (22, 'right')
    """
    measurement = measure_or_fail(processes, parameters)
    if measurement.verdict is Verdict.FAILED:
        raise InputError(sentences(measurement.doubts))
    return measurement


def measure_or_fail(processes: Processes, parameters: CurveParameters | None = None) -> Measurement:
    """For a sweep, in which to find too little is a result and not bad input."""
    parameters = parameters or CurveParameters()
    if failure := _failure(processes):
        return Measurement.failed(processes, parameters, failure)
    merged, places = processes.merged()
    found = _measure(merged, parameters)
    findings, repeated = found.findings, [at in places[:k] for k, at in enumerate(places)]
    if any(repeated):
        findings = [*findings, Remark.REPEATS(count=len(places), merged=len(merged.points))]
    levels, stray = [found.levels[at] for at in places], [found.stray[at] for at in places]
    return replace(
        found, processes=processes, levels=levels, stray=stray, repeated=repeated, findings=findings
    )


def _measure(processes: Processes, parameters: CurveParameters) -> Measurement:
    """Of points that each mark another process."""
    if failure := _failure(processes):
        return Measurement.failed(processes, parameters, failure)
    axes, local = processes.axes, processes.axes.local(processes.ras)
    kept = np.flatnonzero([not point.rejected for point in processes.points])
    kept = kept[np.argsort(local[kept, 2], kind="stable")]
    sideways = fit_line(local[kept, 2], local[kept, 0], parameters.scatter_mm)
    forward = fit_line(local[kept, 2], local[kept, 1], parameters.scatter_mm * DEPTH_SCATTER)
    stray = np.zeros(len(local), bool)
    stray[kept] = sideways.is_stray
    stretches = _stretches(local[kept, 2][~stray[kept]], parameters.longest_gap_mm)
    if not stretches:
        return Measurement.failed(processes, parameters, Failure.FAR_APART())

    def on_line(heights: Array) -> Array:
        return axes.ras(np.stack([sideways.offsets(heights), forward.offsets(heights), heights], 1))

    levels, findings = _levels(processes, local[:, 2], parameters.longest_gap_mm)
    heights = np.concatenate(stretches)
    line, tilts = on_line(heights), tilts_of(sideways, heights)
    gap_edges = np.flatnonzero(np.diff(heights) > 2 * STEP_MM)

    def line_point(index: int) -> LinePoint:
        nearest = kept[np.abs(local[kept, 2] - heights[index]).argmin()]
        return LinePoint(tuple(line[index].tolist()), float(tilts[index]), levels[nearest])

    curves = []
    for low, high in reversed(curve_ends(tilts, parameters.smallest_curve_deg)):
        span, turn = heights[low : high + 1], float(tilts[high] - tilts[low])
        reach = np.clip(span[[0, -1]] + [-END_REACH_MM, END_REACH_MM], heights[0], heights[-1])
        drawn = _drawn_tilts(sideways, forward, np.linspace(reach[0], reach[1], 40))
        side = None if axes.start is None else "right" if turn < 0 else "left"
        apex = line_point(low + apex_of(span, sideways.offsets(span)))
        at_gap = bool(((gap_edges >= low - 1) & (gap_edges <= high)).any())
        at_end = still_turning(heights, tilts, low) or still_turning(heights, tilts, high)
        ends = line_point(high), line_point(low)
        curves.append(
            Curve(abs(turn), angle_interval(drawn, turn), side, apex, ends, at_gap, at_end)
        )

    findings += doubts.coverage_doubts(axes, line, parameters.longest_gap_mm)
    findings += doubts.fit_doubts(sideways, curves)
    if axes.marker in (ReferenceMarker.ABSENT, ReferenceMarker.UNSEEN):
        curves = list(map(with_sway, curves))
    if largest := largest_of(curves):
        findings += doubts.roll_doubts(axes, local[kept][~stray[kept]], largest.angle_deg)
    findings += doubts.marker_findings(axes, largest) + doubts.side_findings(processes)
    lines = [on_line(stretch[::-1]) for stretch in reversed(stretches)]
    repeated = [False] * len(local)
    return Measurement(
        processes, parameters, lines, curves, levels, stray.tolist(), repeated, findings
    )


def _failure(processes: Processes) -> Finding | None:
    local = processes.axes.local(processes.ras[[not point.rejected for point in processes.points]])
    for count in (len(local), len(processes.points)):
        if not FEWEST_POINTS <= count <= MOST_POINTS:
            return Failure.POINT_COUNT(fewest=FEWEST_POINTS, most=MOST_POINTS, count=count)
    if abs(main_direction(local)[2]) < np.sqrt(0.5):
        return Failure.NOT_UPRIGHT()
    (shortest, longest), span = LENGTH_LIMITS_MM, float(np.ptp(local, axis=0).max())
    if np.ptp(local[:, 2]) < shortest or span > longest:
        return Failure.SPAN(span_mm=span, shortest_mm=shortest, longest_mm=longest)
    return None


def _levels(
    processes: Processes, heights: Array, longest_gap_mm: float
) -> tuple[list[str | None], list[Finding]]:
    """Each point's level, and any doubt about them."""
    points = processes.points
    if processes.axes.start is None:
        return [None] * len(points), []
    counted = [k for k, point in enumerate(points) if point.level or not point.rejected]
    named = [points[k].level for k in counted]
    indistinct = np.array([points[k].indistinct and not points[k].change for k in counted])
    found, possible = count_levels(heights[counted], named, indistinct, longest_gap_mm)
    levels = dict(zip(counted, found, strict=True))
    return [levels.get(k) for k in range(len(points))], [] if possible else [Doubt.LEVELS()]


def _stretches(heights: Array, longest_gap_mm: float) -> list[Array]:
    """Closely spaced heights over each run of points, from the bottom up."""
    runs = np.split(heights, np.flatnonzero(np.diff(heights) > longest_gap_mm) + 1)
    runs = [run for run in runs if len(run) > 1 and np.ptp(run) > STEP_MM]
    return [np.linspace(run[0], run[-1], int(np.ptp(run) / STEP_MM) + 2) for run in runs]


def _drawn_tilts(sideways: Line, forward: Line, heights: Array) -> Array:
    slopes = sideways.slopes(heights, drawn=True)
    rolls = np.random.default_rng(1).normal(0, np.radians(ROLL_DEG), slopes.shape[1])
    return np.asarray(np.degrees(np.arctan(slopes + np.outer(forward.slopes(heights), rolls))))
