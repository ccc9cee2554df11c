"""The straight path to a target that keeps furthest from bone, at clinically usual angles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spineus.arrays import Array, unit
from spineus.findings import Finding
from spineus.findings.plan import Flag, NoPath
from spineus.planning import depths
from spineus.planning.bedside import Entry, entry_at
from spineus.planning.interspinous import is_at_edge, room_between
from spineus.planning.surroundings import Surroundings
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
BESIDE_JOINT = (PARAMEDIAN, MEDIAL_BRANCH)
STEP_DEG, MIDLINE_STEP_DEG = 5.0, 2.5  # a path between two processes has least room
# A window is a space, so a path may pass this far above or below its widest point.
RAISED_MM: dict[str, ArrayLike] = {MIDLINE: np.arange(-6, 6.1, 0.75), PARAMEDIAN: (0, -2, 2)}
# The edges of two processes come closest in the very midline, and the ligament is wider than that.
ASIDE_MM: dict[str, ArrayLike] = {MIDLINE: (0, -2, 2)}
# The clearance that is given up to pass a mm nearer to that point: from the side, and from above.
MM_PER_OFFSET_MM = (0.1, 0.05)
MM_PER_DEGREE = 0.02  # the clearance that is given up to come a degree nearer the usual angle
AMPLE_MM = 3.0  # more clearance than this is no reason to leave the usual angle
MOST_LINES = 150
STEP_MM = 0.5
FINE_MM = 8.0
CANAL_REACH_MM, BONY_MM, LONGEST_MM = 20.0, 55.0, 150.0  # how far back each is sought
CONTACT_MM = 0.75  # a path to bone ends this near to it,
MISS_MM = 4.0  # which must be this near to the joint's cleft, or to its target,
APPROACH_MM = 6.0  # and its clearance is measured up to this far from its end
HIDDEN = 0.5  # the chance of a shadow there, that bars it
CANAL_SOUGHT_MM = 25.0  # beyond the end of a path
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
    complex_mm: float | None = None  # likewise to the posterior complex, if the scan shows it there
    complex_within_mm: float | None = None


class _Tried(NamedTuple):
    """The lines toward one target, and points along each from its aim back toward the skin."""

    angles: Array
    outward: Array
    ends: Array
    cost: Array  # in mm of clearance
    allowed: Array  # whether it can end where it should
    seen: Array  # whether the scan shows what lies just before a bone that it ends on
    points: Array
    counts: Array  # whether a point's clearance does
    distance: Array
    margins: Array


def best_path(
    around: Surroundings,
    target: Target,
    least_clearance_mm: float,
    other_levels: Sequence[Surroundings] = (),
) -> NeedlePath | Finding:
    """Or why there is none. `other_levels` are fits that a misstated level would make right."""
    tried = _tried(around, target)
    clearance = tried.margins.min(axis=1)
    # Beside a vague target lie the articular processes, which vary by more than a fit knows.
    vagueness = VAGUE_ROOM * max(target.radius95_mm - LIMIT_MM, 0)
    needed_mm = least_clearance_mm + vagueness * (target.kind in BESIDE_JOINT)
    clear = tried.allowed & (clearance > needed_mm)
    allowed = clear & tried.seen
    if clear.any() and not allowed.any():
        return NoPath.APPROACH_UNSEEN()
    is_interspinous = _is_interspinous(around, target)
    if is_interspinous and not clear.any() and is_at_edge(around, target.level):
        return NoPath.PROCESS_OUTSIDE()
    # The clearance between two processes has weighed the other levels' bone already.
    least_mm = -np.inf if is_interspinous else least_clearance_mm
    why, merit = NoPath.BLOCKED(), np.minimum(clearance, AMPLE_MM) - tried.cost
    for best in np.flatnonzero(allowed)[np.argsort(-merit[allowed], kind="stable")]:
        line, end = tried.points[best, tried.counts[best]], tried.ends[best]
        start = skin_along(around, end, tried.outward[best])
        # The pelvis and the ribs are in no model, and may lie anywhere up to the skin.
        if not start or around.to_echoes(np.linspace(line[0], start[0], 150)).min() <= ECHO_MM:
            continue
        if not all(_is_safe(other, line, end, least_mm) for other in other_levels):
            why = NoPath.BLOCKED_AT_ANOTHER_LEVEL()
            continue
        room = float(tried.distance[best, tried.margins[best].argmin()]), float(clearance[best])
        (entry, extrapolated, depth_mm), (medial, cephalad) = start, tried.angles[best].tolist()
        path = NeedlePath(entry, end, extrapolated, depth_mm, medial, cephalad, *room)
        return _short_of_complex(_for_the_bedside(around, path, target))
    return why


def _tried(around: Surroundings, target: Target) -> _Tried:
    gap, axes = _gap_of(around, target.level), _axes_at(around, target.level)
    angles, offsets, cost = _candidates(target.kind)
    outward = _outward(angles, target.side, axes)
    aims = aim_of(around, target) + offsets @ axes[::2]
    # Every step counts near the end. Further back, bone curves too gently for that.
    back = np.r_[np.arange(0, FINE_MM, STEP_MM), np.arange(FINE_MM, BONY_MM, 3 * STEP_MM)]
    points = aims[:, None] + back[:, None] * outward[:, None]
    if target.kind == MIDLINE:
        kept = _widest(around, points)
        angles, cost, outward, aims, points = (
            x[kept] for x in (angles, cost, outward, aims, points)
        )
    near = back[back < CANAL_REACH_MM]
    to_canal = around.to_canal(gap, points[:, : len(near)])
    # Every path stops short of the canal by the target's uncertainty.
    short_mm = target.radius95_mm + BEFORE_CORD_MM * (Flag.CORD() in target.flags)
    stop = np.max(back[1 : len(near) + 1] * (to_canal < short_mm), axis=1)
    distance, margins = _room(around, target, points, np.gradient(back) * (back >= stop[:, None]))
    measured_from, allowed = np.zeros(len(angles)), stop < CANAL_REACH_MM
    seen = np.ones_like(allowed)
    if target.kind in ON_BONE:
        stop = np.maximum(stop, np.max(back * (distance < CONTACT_MM), axis=1))
        measured_from = stop + APPROACH_MM
        # An overgrown joint may lie in a shadow that begins well above the fitted bone, or outside
        # the field.
        seen = around.shadow(aims + measured_from[:, None] * outward) <= HIDDEN
        allowed, cost = allowed & (stop < MISS_MM), cost + stop
    ends, counts = aims + stop[:, None] * outward, back >= measured_from[:, None]
    margins = np.where(counts, margins, np.inf)
    return _Tried(angles, outward, ends, cost, allowed, seen, points, counts, distance, margins)


def aim_of(around: Surroundings, target: Target) -> Array:
    """A facet joint is entered at its cleft, well behind its centre."""
    return around.fit.cleft(target.level, target.side) if target.kind == FACET else target.ras


def measure_path(around: Surroundings, entry: Array, end: Array, target: Target) -> NeedlePath:
    """A path that the user drew toward a target. A negative clearance may be a hit."""
    depth_mm = float(np.linalg.norm(end - entry))
    outward = (entry - end) / max(depth_mm, STEP_MM)
    aside, forward, up = _axes_at(around, target.level) @ -outward
    side = SIDES.get(target.side) or np.sign((entry - target.ras) @ around.skin_axes[0])
    angles = np.degrees(np.arctan2([-side * aside, up], [forward, np.hypot(aside, forward)]))
    spared = min(APPROACH_MM * (target.kind in ON_BONE), depth_mm)
    points = end + np.arange(spared, depth_mm + STEP_MM, STEP_MM)[:, None] * outward
    distance, margins = _room(around, target, points, np.ones(len(points)))
    room = (
        float(distance.min()),
        float(min(margins.min(), around.to_echoes(points).min() - ECHO_MM)),
    )
    extrapolated = bool(around.under_skin(entry)[1])
    medial, cephalad = angles.tolist()
    path = NeedlePath(entry, end, extrapolated, depth_mm, medial, cephalad, *room)
    return _for_the_bedside(around, path, target)


def _room(
    around: Surroundings, target: Target, lines: Array, lengths: Array
) -> tuple[Array, Array]:
    if _is_interspinous(around, target):
        return room_between(around, target.level, lines, lengths)
    return around.room(lines)


def _is_interspinous(around: Surroundings, target: Target) -> bool:
    """Whether the processes beside it are inferred from the scan. A patient's own are known."""
    return target.kind == MIDLINE and target.imaged and around.fit.model.mode_count > 0


def _widest(around: Surroundings, lines: Array) -> Array:
    """Those worth measuring closely, by a few of their points."""
    return np.argsort(-around.to_bone(lines[:, 8:40:4])[0].min(axis=1), kind="stable")[:MOST_LINES]


def _for_the_bedside(around: Surroundings, path: NeedlePath, target: Target) -> NeedlePath:
    """With where it enters, and how far its line runs to the canal."""
    path = replace(path, entry=entry_at(around, path.entry_ras))
    line = around, path.entry_ras, unit(path.end_ras - path.entry_ras)
    beyond_mm = 0 if target.kind in ON_BONE else CANAL_SOUGHT_MM
    if not (canal := depths.to_canal(*line, path.depth_mm + STEP_MM + beyond_mm)):
        return path
    path = replace(path, canal_mm=canal.mm, canal_within_mm=canal.within_mm)
    seen = depths.to_complex(*line, canal)
    return replace(path, complex_mm=seen.mm, complex_within_mm=seen.within_mm) if seen else path


def _short_of_complex(path: NeedlePath) -> NeedlePath:
    """The scan may show it nearer than the model has the canal."""
    mm = (path.complex_mm or np.inf) - (path.complex_within_mm or 0)
    if mm >= path.depth_mm:
        return path
    end = path.entry_ras + mm * unit(path.end_ras - path.entry_ras)
    return replace(path, end_ras=end, depth_mm=mm)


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


def _candidates(kind: str) -> tuple[Array, Array, Array]:
    """The pairs of angles to try, the mm right of the target and above it, and the cost of each."""
    step = MIDLINE_STEP_DEG if kind == MIDLINE else STEP_DEG
    tried = [np.arange(least, most + 1.0, step) for least, _, most in ANGLES[kind]]
    grid = np.meshgrid(*tried, ASIDE_MM.get(kind, 0), RAISED_MM.get(kind, 0))
    angles, offsets = np.hsplit(np.stack(grid, axis=-1).reshape(-1, 4), 2)
    unusual = np.linalg.norm(angles - np.array(ANGLES[kind])[:, 1], axis=1)
    return angles, offsets, MM_PER_DEGREE * unusual + np.abs(offsets) @ MM_PER_OFFSET_MM


def _outward(angles: Array, side: str, axes: Array) -> Array:
    """Unit vectors from the target back toward the skin."""
    medial, cephalad = np.radians(angles).T
    needle = [-SIDES.get(side, 0) * np.sin(medial), np.cos(medial), np.tan(cephalad)]
    return -unit(np.column_stack(needle) @ axes)


def skin_along(
    around: Surroundings, end: Array, outward: Array
) -> tuple[Array, bool, float] | None:
    """Where a path meets the skin, whether the skin there is extrapolated, and the mm to it."""
    back = np.arange(0, LONGEST_MM, STEP_MM)
    points = end + back[:, None] * outward
    depth, extrapolated = around.under_skin(points)
    first = int(np.argmax(depth <= 0))
    return (points[first], bool(extrapolated[first]), float(back[first])) if first else None
