"""A rib beside a vertebra that is named as lumbar, which shows that the level is too low.

No rib in view shows nothing: the field may be too narrow, or the last rib too short. Nor is
a rib held against a patient's own bones, since some people have one on L1.
"""

from collections.abc import Sequence

import numpy as np

from spineus.arrays import transform_points
from spineus.classes import Anatomy
from spineus.findings import Finding
from spineus.findings.fit import FitDoubt
from spineus.registration.levels import whole_spine
from spineus.registration.observation import Observation
from spineus.registration.placement import Placement
from spineus.shape import Gap, Level

LOIN = Level.usual("L1", "L3")  # the pelvis lies beside the vertebrae below
NECK_MM, SLOPE = 28.0, 0.4  # from the midline; and a rib's fall for each mm further out
HEIGHT_MM = 14.0  # above or below a transverse process: about half of a level
OFF_THE_MODEL_MM = 4.0
# On one side of one vertebra. The tips of transverse processes, which look like ribs, give less.
RIB_MM2 = 120.0


def rib_doubt(observations: Sequence[Observation], spine: Placement, level: Gap) -> list[Finding]:
    """It names the level that would make the lowest such vertebra T12."""
    areas = rib_areas(observations, spine) if spine.model.mode_count else {}
    if not (ribbed := [each for each, mm2 in areas.items() if mm2 > RIB_MM2]):
        return []
    gaps = whole_spine().gaps
    # A user's model may have a gap that the usual spine lacks, such as L5-L6.
    stated = min(gaps, key=lambda each: abs(each.levels[0].rank - level.levels[0].rank))
    seen = gaps[gaps.index(stated) - 1 - LOIN.index(ribbed[-1])]
    return [FitDoubt.RIB_IN_VIEW(vertebra=ribbed[-1], seen=seen, level=level)]


def rib_areas(observations: Sequence[Observation], spine: Placement) -> dict[Level, float]:
    """For each level of the loin, the mm² of bone where a rib would lie, on the fuller side.

    Bone that the model explains counts only if the predictor calls it a rib.
    """
    areas, tree = {}, spine.tree(spine.model.rear)
    for bone, pose in zip(spine.model.vertebrae, spine.poses, strict=True):
        if bone.level not in LOIN:
            continue
        root, sides = bone.mean.vertices[bone.regions["left transverse process"], 2].mean(), []
        for points in (each.points for each in observations):
            x, _, z = transform_points(np.linalg.inv(pose), points.ras).T
            outward = np.abs(x) - NECK_MM
            near = np.flatnonzero((outward > 0) & (abs(z + SLOPE * outward - root) < HEIGHT_MM))
            is_rib = tree.query(points.ras[near])[0] > OFF_THE_MODEL_MM
            is_rib |= points.classes[near] == Anatomy.RIB
            weights = points.area_mm2 * points.weights[near] * is_rib
            sides.append(np.bincount(x[near] > 0, weights, 2))
        areas[bone.level] = float(np.max(sides))
    return areas
