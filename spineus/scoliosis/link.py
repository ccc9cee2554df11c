"""From detections in single frames to one point for each spinous process.

Detections are ordered by their place along the back, not by time, so pauses, backtracking and the
sweep's direction make no difference.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from spineus.arrays import Array
from spineus.scan.axes import Axes
from spineus.scoliosis.levels import spacing_ratios
from spineus.scoliosis.processes import Processes, ProcessPoint

NEIGHBOURHOOD_MM = 15.0
OFF_TRACK_MM = 6.0
CLOSEST_PROCESSES_MM = 14.0
EVIDENCE_BLUR_MM, MARGIN_MM = 2.5, 10  # the margin lets a process at the very end peak
TIP_LENGTH_MM = 4.0  # SD of the stretch over which detections are averaged
TIP_DEPTH_MM = 3.0  # a detection this much deeper than its neighbours counts e times less
VALLEY = 0.75  # between two processes, the evidence falls below this share of the weaker one's
LEAST_EVIDENCE = 0.04
CROWDED, NOTCH = 0.58, 0.3  # peaks this close, of the usual spacing, need a valley this deep
CLEAR_VALLEY, CLEAR_PEAK = 0.25, 0.25  # of the weaker peak; and of its weaker neighbour


@dataclass(frozen=True, eq=False)
class Detections:
    """The frames that show a process."""

    frames: Array
    ras: Array
    depths_mm: Array  # under the skin
    confidences: Array
    spans_mm: Array  # the length of back that each frame stands for: little in a pause


def link(detections: Detections, axes: Axes) -> Processes:
    """Points in the order of the sweep's course."""
    if not len(detections.frames):
        return Processes((), axes)
    sideways, along = detections.ras @ axes.matrix[0], detections.ras @ axes.course
    stations = np.rint(along - along.min()).astype(int) + MARGIN_MM
    weights = detections.confidences**3 * detections.spans_mm

    weights = weights * (
        np.abs(sideways - _local_quantile(sideways, stations, weights, 0.5)) < OFF_TRACK_MM
    )
    shallowest = _local_quantile(detections.depths_mm, stations, weights, 0.25)
    weights *= np.exp(-np.maximum(detections.depths_mm - shallowest, 0) / TIP_DEPTH_MM)
    totals = np.bincount(stations, weights, stations.max() + MARGIN_MM)
    evidence = ndimage.gaussian_filter1d(totals, EVIDENCE_BLUR_MM)

    points, peaks = [], _without_doubles(_peaks(evidence), evidence)
    indistinct = _indistinct(peaks, evidence)
    for peak in peaks:
        near = weights * np.exp(-0.5 * ((stations - peak) / TIP_LENGTH_MM) ** 2)
        ras = tuple((near @ detections.ras / near.sum()).tolist())
        frame = int(detections.frames[near.argmax()])
        points.append(ProcessPoint(ras, ras, frame, indistinct=peak in indistinct))
    return Processes(tuple(points), axes)


def _local_quantile(values: Array, stations: Array, weights: Array, share: float) -> Array:
    """For each detection, a weighted quantile of the values near its station."""
    order = np.argsort(values)
    places, place_of = np.unique(stations, return_inverse=True)
    closeness = np.exp(-0.5 * ((places[:, None] - stations[order]) / NEIGHBOURHOOD_MM) ** 2)
    totals = np.cumsum(closeness * weights[order], axis=1)
    return np.asarray(values[order][(totals >= share * totals[:, -1:]).argmax(axis=1)][place_of])


def _peaks(evidence: Array) -> list[int]:
    """Summits, strongest first, that a valley and some distance part from stronger ones."""
    summits = np.flatnonzero(evidence == ndimage.maximum_filter1d(evidence, 3))
    peaks: list[int] = []
    for summit in sorted(summits, key=lambda station: -evidence[station]):
        if evidence[summit] > LEAST_EVIDENCE and all(
            abs(summit - peak) >= CLOSEST_PROCESSES_MM
            and evidence[min(summit, peak) : max(summit, peak)].min() < VALLEY * evidence[summit]
            for peak in peaks
        ):
            peaks.append(int(summit))
    return sorted(peaks)


def _without_doubles(peaks: list[int], evidence: Array) -> list[int]:
    """A long or notched process can peak twice, which would shift the count of levels."""
    pairs = zip(_valleys(peaks, evidence), spacing_ratios(np.diff(peaks)), strict=True)
    doubles = {weaker for (weaker, floor), ratio in pairs if ratio < CROWDED and floor > NOTCH}
    return [peak for peak in peaks if peak not in doubles]


def _indistinct(peaks: list[int], evidence: Array) -> set[int]:
    """Those that run into a stronger peak, or are faint between two. Even spacings prove nothing,
    since a false peak halves a long spacing into two usual ones."""
    merging = {weaker for weaker, floor in _valleys(peaks, evidence) if floor > CLEAR_VALLEY}
    triples = zip(peaks, peaks[1:], peaks[2:], strict=False)
    return merging | {b for a, b, c in triples if evidence[b] < CLEAR_PEAK * evidence[[a, c]].min()}


def _valleys(peaks: list[int], evidence: Array) -> list[tuple[int, float]]:
    """For each two neighbours: the weaker, and the floor between them as a share of its height."""
    valleys = []
    for pair in pairwise(peaks):
        weaker = min(pair, key=lambda station: evidence[station])
        valleys.append((weaker, float(evidence[slice(*pair)].min() / evidence[weaker])))
    return valleys
