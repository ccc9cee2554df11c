"""Levels, carried between the spinous process points and the fitted vertebrae."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from spineus.arrays import Array
from spineus.findings import Finding
from spineus.findings.back import BackDoubt
from spineus.registration import Fit
from spineus.registration.back import Name
from spineus.scoliosis.processes import Processes
from spineus.scoliosis.tilt import doubts_among
from spineus.shape import Level

NAMEABLE = tuple(x for x in Level if x.rank >= Level.T1.rank)  # the model has no neck
SAME_TIP_MM = 15.0  # about half the way to the next tip


def spinous_tips(fit: Fit) -> dict[Level, Array]:
    model, vertices = fit.model, fit.spine.vertices
    return {x: vertices[model.region("spinous tip", x)].mean(axis=0) for x in model.levels}


def owner_of(tips: Mapping[Level, Array], ras: ArrayLike) -> Level:
    """The vertebra that a tip belongs to. In the chest, a tip lies behind the next one down."""
    return min(tips, key=lambda level: float(np.linalg.norm(tips[level] - ras)))


def name_at_tip(fit: Fit, ras: ArrayLike, level: str) -> Name:
    bone = fit.model.levels.index(owner_of(spinous_tips(fit), ras))
    return Name(level, tuple(fit.spine.poses[bone, :3, 3].tolist()))


def can_name_points(findings: Iterable[Finding]) -> bool:
    """Whether a measurement with these findings has levels that are at least counted."""
    return doubts_among(findings) <= {BackDoubt.ONLY_COUNTED, BackDoubt.CUT_CURVE}


def named_by(processes: Processes, tips: Mapping[Level, Array]) -> Processes:
    """Each point that lies on a fitted tip takes its level. The user's own names outrank these."""
    kept = [k for k, point in enumerate(processes.points) if not point.rejected]
    if not (kept and tips):
        return processes
    apart = cdist([*tips.values()], processes.ras[kept])
    nearest = apart.argmin(axis=1)
    levels = {
        kept[point]: level
        for row, (level, point) in enumerate(zip(tips, nearest, strict=True))
        if apart[row, point] < SAME_TIP_MM and apart[:, point].argmin() == row
    }
    if any(p.level not in (None, levels.get(k)) for k, p in enumerate(processes.points)):
        return processes
    points = (replace(point, level=levels.get(k)) for k, point in enumerate(processes.points))
    return replace(processes, points=tuple(points))
