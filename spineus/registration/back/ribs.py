"""Ribs as witnesses of the level: echoes that lie further out than any transverse process."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from spineus.arrays import Array
from spineus.registration.back.centreline import Centreline
from spineus.registration.sweep import SweepObservation
from spineus.shape import Level

ASIDE_MM, DEPTHS_MM = np.arange(45, 58, 3), np.arange(-15, 28, 3)  # from the back of the laminae
LIKELIEST_DEPTHS = slice(3, 10)  # a line counts where the field holds all of these
RIB_ECHO = 0.09  # ribs give about twice this along a vertebra's length, and the loin almost none
STATIONS = 9  # about that length
NATS = 20.0  # for each unit of echo
CLEAR_ECHO = 0.02


def rib_echoes(seen: SweepObservation, line: Centreline, size: float) -> Array:
    """At each station: positive beside ribs, negative where there is none, and 0 out of view."""
    inside, echoes, _ = line.straightened(seen, size * np.r_[ASIDE_MM, -ASIDE_MM], size * DEPTHS_MM)
    excess = (echoes.max(axis=2) - RIB_ECHO) * inside[..., LIKELIEST_DEPTHS].min(axis=2)
    return np.asarray(excess.mean(axis=1))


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
