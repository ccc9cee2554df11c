"""The straight path to a target that keeps furthest from bone, at clinically usual angles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from spineus.arrays import Array, unit
from spineus.findings import Finding
from spineus.findings.plan import Flag, NoPath
from spineus.planning.bedside import Entry, entry_at
from spineus.planning.surroundings import FAR_MM, Surroundings
from spineus.planning.targets import FACET, LIMIT_MM, MEDIAL_BRANCH, MIDLINE, PARAMEDIAN, Target
from spineus.shape import SIDES, Gap, Level

# Degrees that the needle points (least, usual, most): toward the midline, then toward the head.
ANGLES = {
    MIDLINE: ((0, 0, 0), (-10, 10, 40)),
    PARAMEDIAN: ((5, 15, 25), (0, 15, 40)),
    FACET: ((0, 25, 45), (-10, 0, 15)),
    MEDIAL_BRANCH: ((0, 15, 35), (-20, -5, 10)),
}
ON_BONE = (FACET, MEDIAL_BRANCH)  # where a path is meant to end on it
ANGLE_STEP_DEG = 5
# A window is a space, so a path may pass this far above or below its widest point.
RAISED_MM = {MIDLINE: (0, -1.5, 1.5, -3, 3, -4.5, 4.5), PARAMEDIAN: (0, -2, 2)}
MM_PER_RAISED_MM = 0.1  # the clearance that is given up to pass a mm nearer to that point
MM_PER_DEGREE = 0.02  # the clearance that is given up to come a degree nearer the usual angle
AMPLE_MM = 3.0  # more clearance than this is no reason to leave the usual angle
STEP_MM = 0.5
CANAL_REACH_MM, BONY_MM, LONGEST_MM = 20.0, 55.0, 150.0  # how far back each is sought
CONTACT_MM = 0.75  # a path to bone ends this near to it,
MISS_MM = 4.0  # which must be this near to the joint's cleft, or to its target,
APPROACH_MM = 6.0  # and its clearance is measured up to this far from its end
CANAL_SOUGHT_MM = 25.0  # beyond the end of a path
UNSEEN_CANAL_MM = 1.5  # standard deviation of a canal's hull about the wall that it stands for
BEFORE_CORD_MM = 3.0  # further short of the canal, which begins sooner than a thoracic fit has it
VAGUE_ROOM = 1.5  # more mm of clearance, for each mm of a target's radius over the limit
ECHO_MM = 1.5  # a path this near to the bone points of a scan may pass through that bone


@dataclass(frozen=True, eq=False)
class NeedlePath:
    """Angles are from the anterior direction of the two vertebrae, not from the skin."""

    entry_ras: Array
    end_ras: Array
    skin_extrapolated: bool  # the entry is outside the probe's footprint
    depth_mm: float
    medial_deg: float  # in the transverse plane, toward the midline
    cephalad_deg: float  # out of that plane, toward the head
    bone_clearance_mm: float  # where `clearance_mm` is least
    clearance_mm: float  # the distance to bone less that bone's uncertainty, at its least
    entry: Entry | None = None  # from what can be seen or felt
    canal_mm: float | None = None  # from the skin to the model's canal, if the line leads there
    canal_within_mm: float | None = None  # 19 times in 20


def best_path(
    around: Surroundings,
    target: Target,
    least_clearance_mm: float,
    other_levels: Sequence[Surroundings] = (),
) -> NeedlePath | Finding:
    """Or why there is none. `other_levels` are fits that a misstated level would make right."""
    gap, axes = _gap_of(around, target.level), _axes_at(around, target.level)
    angles, raised, cost = _candidates(target.kind)
    goal = around.fit.cleft(target.level, target.side) if target.kind == FACET else target.ras
    outward, aims = _outward(angles, target.side, axes), goal + raised[:, None] * axes[2]
    back = np.arange(0, BONY_MM, STEP_MM)
    points = aims[:, None] + back[:, None] * outward[:, None]
    distance, margins = _room(around, points)
    near = back[back < CANAL_REACH_MM]
    to_canal = around.to_canal(gap, points[:, : len(near)])
    # Every path stops short of the canal by the target's uncertainty.
    short_mm = target.radius95_mm + BEFORE_CORD_MM * (Flag.CORD() in target.flags)
    stop = np.max((near + STEP_MM) * (to_canal < short_mm), axis=1)
    measured_from, allowed = np.zeros(len(angles)), stop < CANAL_REACH_MM
    if target.kind in ON_BONE:
        stop = np.maximum(stop, np.max(back * (distance < CONTACT_MM), axis=1))
        measured_from = stop + APPROACH_MM
        allowed, cost = allowed & (stop < MISS_MM), cost + stop
    ends, free = aims + stop[:, None] * outward, back >= measured_from[:, None]
    margins = np.where(free, margins, np.inf)
    clearance = margins.min(axis=1)
    # Around a vague target the fit errs by more than it knows. A joint lies on seen bone.
    vagueness = VAGUE_ROOM * max(target.radius95_mm - LIMIT_MM, 0) * (target.kind != FACET)
    allowed &= clearance > least_clearance_mm + vagueness
    allowed[allowed] = _clears(around.to_echoes(points[allowed]) - ECHO_MM, free[allowed])
    why = NoPath.BLOCKED_AT_ANOTHER_LEVEL() if allowed.any() and other_levels else NoPath.BLOCKED()
    merit = np.minimum(clearance, AMPLE_MM) - cost
    for best in np.flatnonzero(allowed)[np.argsort(-merit[allowed], kind="stable")]:
        line, end = points[best, free[best]], ends[best]
        if not all(_is_safe(other, line, end, least_clearance_mm) for other in other_levels):
            continue
        start = _skin_along(around, end, outward[best])
        # The pelvis and the ribs are in no model, and may lie anywhere up to the skin.
        if start and around.to_echoes(np.linspace(line[0], start[0], 150)).min() > ECHO_MM:
            room = float(distance[best, margins[best].argmin()]), float(clearance[best])
            (entry, extrapolated, depth_mm), (medial, cephalad) = start, angles[best].tolist()
            path = NeedlePath(entry, end, extrapolated, depth_mm, medial, cephalad, *room)
            return _for_the_bedside(around, path, target)
    return why


def measure_path(around: Surroundings, entry: Array, end: Array, target: Target) -> NeedlePath:
    """A path that the user drew toward a target. A negative clearance may be a hit."""
    depth_mm = float(np.linalg.norm(end - entry))
    outward = (entry - end) / max(depth_mm, STEP_MM)
    aside, forward, up = _axes_at(around, target.level) @ -outward
    side = SIDES.get(target.side) or np.sign((entry - target.ras) @ around.skin_axes[0])
    angles = np.degrees(np.arctan2([-side * aside, up], [forward, np.hypot(aside, forward)]))
    spared = min(APPROACH_MM * (target.kind in ON_BONE), depth_mm)
    points = end + np.arange(spared, depth_mm + STEP_MM, STEP_MM)[:, None] * outward
    distance, margins = _room(around, points)
    room = (
        float(distance.min()),
        float(min(margins.min(), around.to_echoes(points).min() - ECHO_MM)),
    )
    extrapolated = bool(around.under_skin(entry)[1])
    medial, cephalad = angles.tolist()
    path = NeedlePath(entry, end, extrapolated, depth_mm, medial, cephalad, *room)
    return _for_the_bedside(around, path, target)


def _for_the_bedside(around: Surroundings, path: NeedlePath, target: Target) -> NeedlePath:
    """With where it enters, and how far its line runs to the canal."""
    path = replace(path, entry=entry_at(around, path.entry_ras))
    depths = np.arange(0, path.depth_mm + CANAL_SOUGHT_MM, STEP_MM)
    line = path.entry_ras + depths[:, None] * unit(path.end_ras - path.entry_ras)
    inside = np.any([around.to_canal(gap, line) <= 0 for gap in around.fit.model.gaps], axis=0)
    first = int(inside.argmax())
    if not inside[first] or (target.kind in ON_BONE and depths[first] > path.depth_mm):
        return path
    wall = around.fit.model.region("canal")
    wall = wall[np.argsort(cdist(line[[first]], around.fit.spine.vertices[wall])[0])[:10]]
    along = np.tile(unit(path.end_ras - path.entry_ras), (len(wall), 1))
    deviation = np.hypot(around.fit.deviation_mm(wall, along).mean(), UNSEEN_CANAL_MM)
    return replace(path, canal_mm=float(depths[first]), canal_within_mm=float(2 * deviation))


def _room(around: Surroundings, points: Array) -> tuple[Array, Array]:
    """The mm to the fitted bone, and the same less its uncertainty."""
    distance, vertex = around.to_bone(points)
    return distance, distance - np.where(distance < FAR_MM, around.uncertainty_at(vertex), 0)


def _is_safe(other: Surroundings, line: Array, end: Array, least_clearance_mm: float) -> bool:
    is_clear = other.to_bone(line)[0].min() > least_clearance_mm
    return bool(is_clear and all(other.to_canal(gap, end) > 0 for gap in other.fit.model.gaps))


def _gap_of(around: Surroundings, level: str) -> Gap:
    """A target's gap, or the one above its vertebra."""
    gaps = around.fit.model.gaps
    above = (gap for gap in gaps if gap.levels[1] == Level.in_text(level)[-1])
    return next(above, gaps[0])


def _axes_at(around: Surroundings, level: str) -> Array:
    return around.fit.spine.axes(around.fit.model.gaps.index(_gap_of(around, level)))


def _clears(room: Array, where: Array) -> Array:
    return np.asarray(np.all(room > 0, axis=1, where=where))


def _candidates(kind: str) -> tuple[Array, Array, Array]:
    """The pairs of angles to try, the mm above the target, and the cost of each in clearance."""
    tried = [np.arange(least, most + 1.0, ANGLE_STEP_DEG) for least, _, most in ANGLES[kind]]
    grid = np.stack(np.meshgrid(*tried, RAISED_MM.get(kind, 0)), axis=-1).reshape(-1, 3)
    angles, raised = grid[:, :2], grid[:, 2]
    unusual = np.linalg.norm(angles - np.array(ANGLES[kind])[:, 1], axis=1)
    return angles, raised, MM_PER_DEGREE * unusual + MM_PER_RAISED_MM * np.abs(raised)


def _outward(angles: Array, side: str, axes: Array) -> Array:
    """Unit vectors from the target back toward the skin."""
    medial, cephalad = np.radians(angles).T
    needle = [-SIDES.get(side, 0) * np.sin(medial), np.cos(medial), np.tan(cephalad)]
    return -unit(np.column_stack(needle) @ axes)


def _skin_along(
    around: Surroundings, end: Array, outward: Array
) -> tuple[Array, bool, float] | None:
    """Where a path meets the skin, whether the skin there is extrapolated, and the mm to it."""
    back = np.arange(0, LONGEST_MM, STEP_MM)
    points = end + back[:, None] * outward
    depth, extrapolated = around.under_skin(points)
    first = int(np.argmax(depth <= 0))
    return (points[first], bool(extrapolated[first]), float(back[first])) if first else None
