"""The line that a spine takes through a sweep, found without telling its vertebrae apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft, ndimage

from spineus.arrays import Array, unit
from spineus.registration.back.patterns import CELL_MM, TURNS_DEG, XS, YS, cross_sections
from spineus.registration.sweep import SweepObservation
from spineus.shape import SpineModel

STATION_MM = 2 * CELL_MM
PROBE_SMOOTHING_MM, SPINE_SMOOTHING_MM, TURN_SMOOTHING_MM = 30.0, 22.0, 25.0
ASIDE_MM, DEPTHS_MM = 36.0, (9.0, 90.0)  # where the laminae are sought, from the probe's path
LEVEL_MM = 9.0  # blur along the spine, which hides the gaps between vertebrae
# Evidence that is given up for a step between stations: one turn, one cell aside, or one deeper.
STEP_COSTS = np.array([4.0, 2.0, 2.0])
SAGITTAL_COSTS = np.array([12.0, 6.0, 2.0])  # a few planes show little of the cross-section


@dataclass(frozen=True, eq=False)
class Centreline:
    """Frames at even steps from the bottom up, whose columns point right, forward and along."""

    frames: Array  # (stations, 4, 4)

    @classmethod
    def through(cls, points: Array, forward: Array, step_mm: float, beyond_mm: float = 0) -> Self:
        """Past its ends it runs straight on."""
        along = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
        wanted = np.arange(-beyond_mm, along[-1] + beyond_mm + step_mm / 2, step_mm)
        places, forward, up = (
            np.transpose([np.interp(wanted, along, column) for column in each.T])
            for each in (points, forward, unit(np.gradient(points, axis=0)))
        )
        places += (wanted - wanted.clip(0, along[-1]))[:, None] * up
        right = unit(np.cross(forward, up))
        frames = np.tile(np.eye(4), (len(wanted), 1, 1))
        frames[:, :3] = np.stack([right, np.cross(unit(up), right), unit(up), places], axis=-1)
        return cls(frames)

    def upside_down(self) -> Self:
        return type(self)(self.frames[::-1] * (-1, 1, -1, 1))

    def straightened(self, seen: SweepObservation, xs: Array, ys: Array) -> Array:
        """The field, the echoes and the shadows (3, stations, x, y) on planes square to it."""
        plane = np.stack(np.broadcast_arrays(xs[:, None], ys, 0, 1), axis=-1).reshape(-1, 4)
        ras = plane @ self.frames[:, :3].mT
        return seen.blurred_evidence(ras.reshape(len(ras), len(xs), len(ys), 3))


def trace_spine(seen: SweepObservation, model: SpineModel) -> tuple[Array, Array]:
    """Points on the back of the laminae from the bottom up, and the vertebrae's forward axes."""
    path = _probe_path(seen, seen.axes.matrix[2])
    xs = np.arange(XS[0] - ASIDE_MM, XS[-1] + ASIDE_MM + 1, CELL_MM)
    ys = np.arange(YS[0] + DEPTHS_MM[0], YS[-1] + min(DEPTHS_MM[1], seen.depth_mm) + 1, CELL_MM)
    maps = ndimage.gaussian_filter1d(path.straightened(seen, xs, ys), LEVEL_MM / STATION_MM, 1)
    size = [fft.next_fast_len(side, real=True) for side in maps.shape[2:]]
    spectra = np.einsum(
        "csxy,gtcxy->gstxy", fft.rfft2(maps, size), fft.rfft2(cross_sections(model), size).conj()
    )
    places = len(xs) - len(XS) + 1, len(ys) - len(YS) + 1
    scores = fft.irfft2(spectra, size)[..., : places[0], : places[1]].max(axis=0)
    turn, x, y = _best_path(scores, SAGITTAL_COSTS if seen.is_sagittal else STEP_COSTS).T
    local = np.c_[xs[x] - XS[0], ys[y] - YS[0], 0 * x, 0 * x + 1]
    points = (path.frames[:, :3] @ local[..., None])[..., 0]
    turn = _smoothed(np.radians(TURNS_DEG)[turn], TURN_SMOOTHING_MM)[:, None]
    forward = np.cos(turn) * path.frames[:, :3, 1] - np.sin(turn) * path.frames[:, :3, 0]
    return _smoothed(points, SPINE_SMOOTHING_MM), forward


def _probe_path(seen: SweepObservation, up: Array) -> Centreline:
    """The mean of all passes."""
    faces, beams = seen.faces
    heights = faces @ up
    stations = np.arange(heights.min(), heights.max() + STATION_MM, STATION_MM)
    # Each station takes the nearest frames, however far off they are.
    apart = ((stations[:, None] - heights) / STATION_MM) ** 2
    weights = np.exp(-0.5 * (apart - apart.min(axis=1, keepdims=True)))
    weights /= weights.sum(axis=1, keepdims=True)
    points = weights @ (faces - np.outer(heights, up)) + np.outer(stations, up)
    points, forward = (_smoothed(each, PROBE_SMOOTHING_MM) for each in (points, weights @ beams))
    return Centreline.through(points, forward, STATION_MM)


def _smoothed(values: Array, mm: float) -> Array:
    """Along the stations. What a first pass takes off a bend is smoothed and put back (twicing)."""
    rim = int(3 * mm / STATION_MM)
    widths = [(rim, rim)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, widths, "reflect", reflect_type="odd")  # keeps the slope at each end
    once = ndimage.gaussian_filter1d(padded, mm / STATION_MM, axis=0)
    twice = once + ndimage.gaussian_filter1d(padded - once, mm / STATION_MM, axis=0)
    return np.asarray(twice[rim:-rim])


def _best_path(scores: Array, step_costs: Array) -> Array:
    """The indices (stations, 3) that gather the most, in steps of one cell at most (Viterbi)."""
    costs = np.tensordot(step_costs, (np.indices((3, 3, 3)) - 1) ** 2, 1)
    totals = [scores[0]]
    for score in scores[1:]:
        totals.append(score + ndimage.grey_dilation(totals[-1], structure=-costs, mode="nearest"))
    path = [np.array(np.unravel_index(totals.pop().argmax(), scores.shape[1:]))]
    for total in reversed(totals):
        near = np.pad(total, 1, constant_values=-np.inf)[tuple(slice(i, i + 3) for i in path[-1])]
        path.append(path[-1] + np.unravel_index((near - costs).argmax(), costs.shape) - 1)
    return np.array(path[::-1])
