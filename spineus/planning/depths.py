"""How far a needle's line runs to the canal: by the fitted bone, and by the scan's own echo."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from spineus.arrays import Array
from spineus.classes import View
from spineus.planning.surroundings import Surroundings
from spineus.segmentation.windows import PLACING_MM, SOUND_SPEED_SHARE

STEP_MM = 0.5
UNSEEN_CANAL_MM = 1.5  # standard deviation of a canal's hull about the wall that it stands for
BESIDE_LINE_MM, LEAST_POINTS = 3.0, 4  # of the posterior complex, for the line to meet it
# It lies this far inside the canal's hull. What lies further in may be the anterior complex.
INSIDE_CANAL_MM = (-3.0, 12.0)


class Depth(NamedTuple):
    mm: float
    within_mm: float  # 19 times in 20


def to_canal(
    around: Surroundings, entry: Array, forward: Array, furthest_mm: float
) -> Depth | None:
    """Along a unit direction, to the model's bony canal."""
    fit, depths = around.fit, np.arange(0, furthest_mm, STEP_MM)
    line = entry + depths[:, None] * forward
    inside = np.any([around.to_canal(gap, line) <= 0 for gap in fit.model.gaps], axis=0)
    if not inside[first := int(inside.argmax())]:
        return None
    wall = fit.model.region("canal")
    wall = wall[np.argsort(cdist(line[[first]], fit.spine.vertices[wall])[0])[:10]]
    deviation = fit.deviation_mm(wall, np.tile(forward, (len(wall), 1))).mean()
    return Depth(float(depths[first]), float(2 * np.hypot(deviation, UNSEEN_CANAL_MM)))


def to_complex(around: Surroundings, entry: Array, forward: Array, canal: Depth) -> Depth | None:
    """To the posterior complex, if a scan shows it on that line near where the canal begins."""
    points = np.concatenate([each.posterior_complex for each in around.fit.observations]) - entry
    along = points @ forward
    near = np.linalg.norm(points - along[:, None] * forward, axis=1) < BESIDE_LINE_MM
    if near.sum() < LEAST_POINTS:
        return None
    mm = float(np.median(along[near]))
    if not INSIDE_CANAL_MM[0] < mm - canal.mm < INSIDE_CANAL_MM[1]:
        return None
    errors = PLACING_MM[View.SAGITTAL], SOUND_SPEED_SHARE * mm, 2 * along[near].std()
    return Depth(mm, float(np.linalg.norm(errors)))
