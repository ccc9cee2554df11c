"""Ribs as witnesses of the level: echoes that lie further out than any transverse process, and
nearer in, the bone that the network calls a rib."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from spineus.arrays import Array
from spineus.classes import Anatomy
from spineus.registration.back.centreline import Centreline
from spineus.registration.sweep import SweepObservation
from spineus.shape import Level

ASIDE_MM, DEPTHS_MM = np.arange(45, 58, 3), np.arange(-15, 28, 3)  # from the back of the laminae
LIKELIEST_DEPTHS = slice(3, 10)  # a line counts where the field holds all of these
RIB_ECHO = 0.09  # ribs give about twice this along a vertebra's length, and the loin almost none
NAMED_ASIDE_MM = np.arange(27, 37, 3)  # where the ribs begin, which narrower probes reach too
NAMED_MM2 = 90.0  # of ribs that a thoracic vertebra of the mean size shows there, at least
STATIONS = 9  # about that length
NATS = 20.0  # for each unit of echo
CLEAR_ECHO = 0.02


def rib_echoes(seen: SweepObservation, line: Centreline, size: float) -> Array:
    """At each station: positive beside ribs, negative where there is none, and 0 out of view."""
    in_view, echoes = _beside(seen, line, size, ASIDE_MM)
    far = ((echoes - RIB_ECHO) * in_view).mean(axis=1)
    named = seen.points.ras[seen.points.classes == Anatomy.RIB]
    points = np.bincount(KDTree(line.frames[:, :3, 3]).query(named)[1], minlength=len(far))
    mm2 = ndimage.uniform_filter1d(points * seen.points.area_mm2, STATIONS) * STATIONS
    share = np.minimum(mm2 / (size**2 * NAMED_MM2), 1)
    near = RIB_ECHO * (2 * share - 1) * _beside(seen, line, size, NAMED_ASIDE_MM)[0].mean(axis=1)
    return np.asarray(far + near)


def _beside(
    seen: SweepObservation, line: Centreline, size: float, aside_mm: Array
) -> tuple[Array, Array]:
    """For (stations, lines) on both sides: whether a rib would be in view, and the best echo."""
    inside, echoes, _ = line.straightened(seen, size * np.r_[aside_mm, -aside_mm], size * DEPTHS_MM)
    return inside[..., LIKELIEST_DEPTHS].min(axis=2), echoes.max(axis=2)


def at_vertebrae(echoes: Array) -> Array:
    """Those that a vertebra at each station would own. A rib slopes down from its vertebra."""
    return np.asarray(ndimage.uniform_filter1d(echoes, STATIONS, origin=STATIONS // 4))


def rib_signs(levels: Sequence[Level]) -> Array:
    """Whether each level has ribs (1) or none (-1). The last rib may be too short to show, and
    the pelvis lies beside the lowest vertebrae, so those tell nothing."""
    last = max((index for index, level in enumerate(levels) if level.startswith("T")), default=-1)
    is_loin = [level.is_lumbar and level.rank <= Level.L3.rank for level in levels]
    return np.asarray((np.arange(len(levels)) < last) * 1.0 - is_loin)


def last_rib(levels: Sequence[Level], echoes: Array) -> Level | None:
    """The lowest level with ribs, if they are seen to end where the names expect."""
    signs = rib_signs(levels)
    if not (signs > 0).any() or echoes[signs < 0].sum() > -CLEAR_ECHO:
        return None
    chest = [index for index, level in enumerate(levels) if level.startswith("T")]
    return next((levels[index] for index in chest[:-4:-1] if echoes[index] > CLEAR_ECHO), None)
