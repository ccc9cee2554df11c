"""A needle path that the user drew or dragged, measured as a planned one is."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spineus.arrays import Array
from spineus.findings import Finding
from spineus.findings.paths import Hazard
from spineus.planning.paths import ANGLES, STEP_MM, NeedlePath, measure_path
from spineus.planning.surroundings import Surroundings
from spineus.planning.targets import Target

LONGEST_MM = 300.0  # a longer line is no needle, and would be slow to measure


class DrawnPath(NamedTuple):
    path: NeedlePath
    target: Target  # the nearest to its deeper end

    def hazards(self) -> list[Finding]:
        path = self.path
        in_canal = any(mm and mm <= path.depth_mm for mm in (path.canal_mm, path.complex_mm))
        return [Hazard.CANAL()] * in_canal + [Hazard.BONE()] * (path.clearance_mm <= 0)


def measure_drawn(around: Surroundings, targets: Iterable[Target], ends: Array) -> DrawnPath | None:
    """`ends` are in RAS, in either order. None unless they are two, and could be a needle's."""
    reachable = [each for each in targets if each.kind in ANGLES]
    if len(ends) != 2 or not reachable:
        return None
    if not STEP_MM < np.linalg.norm(ends[0] - ends[1]) < LONGEST_MM:
        return None
    entry, end = ends[np.argsort(ends @ around.skin_axes[1])]
    target = min(reachable, key=lambda each: float(np.linalg.norm(each.ras - end)))
    return DrawnPath(measure_path(around, entry, end, target), target)
