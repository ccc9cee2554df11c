"""A needle path that the user drew or dragged, measured as a planned one is."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from spineus.arrays import Array, unit
from spineus.findings import Finding
from spineus.findings.paths import Hazard
from spineus.planning.paths import ANGLES, STEP_MM, NeedlePath, aim_of, measure_path, skin_along
from spineus.planning.surroundings import Surroundings
from spineus.planning.targets import MIDLINE, PARAMEDIAN, PARAMEDIAN_MM, Target
from spineus.shape import Gap

LONGEST_MM = 300.0  # a longer line is no needle, and would be slow to measure
NEAR_TARGETS = 6  # a cleft takes a while to find, so no more are compared
PROCESSES_MM = 20.0  # from the laminae back to where the spinous processes are widest


class DrawnPath(NamedTuple):
    path: NeedlePath
    target: Target  # the one that it leads to

    def hazards(self) -> list[Finding]:
        path = self.path
        in_canal = any(mm and mm <= path.depth_mm for mm in (path.canal_mm, path.complex_mm))
        return [Hazard.CANAL()] * in_canal + [Hazard.BONE()] * (path.clearance_mm <= 0)


def measure_drawn(around: Surroundings, targets: Iterable[Target], ends: Array) -> DrawnPath | None:
    """`ends` are in RAS, in either order. None unless they are two, and could be a needle's.

    The path enters where its line crosses the skin, wherever the outer end was put.
    """
    reachable = [each for each in targets if each.kind in ANGLES]
    if len(ends) != 2 or not reachable:
        return None
    if not STEP_MM < np.linalg.norm(ends[0] - ends[1]) < LONGEST_MM:
        return None
    outer, end = ends[np.argsort(ends @ around.skin_axes[1])]
    if not (start := skin_along(around, end, unit(outer - end))):
        return None
    entry = start[0]
    target = _meant(around, reachable, entry, end)
    return DrawnPath(measure_path(around, entry, end, target), target)


def _meant(around: Surroundings, targets: Sequence[Target], entry: Array, end: Array) -> Target:
    """The target whose aim is nearest to the end. Its kind decides how clearance is measured."""
    near = sorted(targets, key=lambda each: float(np.linalg.norm(each.ras - end)))[:NEAR_TARGETS]
    nearest = min(near, key=lambda each: float(np.linalg.norm(aim_of(around, each) - end)))
    midline = next((x for x in near if (x.level, x.kind) == (nearest.level, MIDLINE)), None)
    if nearest.kind != PARAMEDIAN or midline is None:
        return nearest
    # The windows of a gap lie close together, so only a line's course tells them apart.
    right = around.fit.spine.axes(around.fit.model.gaps.index(Gap(nearest.level)))[0]
    aside_mm = (end + PROCESSES_MM * unit(entry - end) - midline.ras) @ right
    return midline if abs(aside_mm) < PARAMEDIAN_MM else nearest
