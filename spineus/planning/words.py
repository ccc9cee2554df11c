"""A needle path in words, for the report and the panel alike."""

import math

from spineus.findings import Finding
from spineus.findings.paths import Reach
from spineus.planning.paths import NeedlePath
from spineus.planning.targets import FACET, MEDIAL_BRANCH, Target


def reach(path: NeedlePath, target: Target) -> Finding:
    ends = {FACET: Reach.FACET, MEDIAL_BRANCH: Reach.GROOVE}
    return ends.get(target.kind, Reach.LAMINAE)(mm=path.depth_mm)


def canal_depth(path: NeedlePath) -> list[Finding]:
    """To the posterior complex where the scan shows it, and else to the model's canal."""
    if path.complex_mm and path.complex_within_mm:
        return [Reach.COMPLEX(mm=path.complex_mm, within=math.ceil(path.complex_within_mm))]
    if path.canal_mm is None or path.canal_within_mm is None:
        return []
    return [Reach.CANAL(mm=path.canal_mm, within=path.canal_within_mm)]
