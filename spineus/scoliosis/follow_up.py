"""Comparing the fitted spines of two visits.

A patient's own anatomy misleads both fits alike, so a change is known better than either angle.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from spineus.arrays import Array
from spineus.findings import Finding, Verdict
from spineus.findings.back import FollowUp
from spineus.scoliosis.angles import widened_for_sway
from spineus.scoliosis.spine_visit import FEWEST_SHARED_BONES, SpineVisit, signs_of
from spineus.scoliosis.tilt import TiltCurve
from spineus.shape import Level

PROGRESSION_DEG = 5.0  # the clinical rule: a comparison less certain than this can rule out nothing
LEAST_CHANGE_DEG = 3.0  # a measured change under this is nearer to none than to that
UNSHARED = 0.65  # of a fit's error, the part that another sweep of the same back does not repeat
CHANGE_DEG, CHANGE_LEVELS, OWN_CHANGE_DEG = 6.0, 3.0, 0.3  # SD and reach of a change in the leans
STRAY_SDS, STRAY_ROUNDS = 2.0, 4
LEAST_LIKENESS, SIZE_RATIOS = 0.4, (0.94, 1.25)  # of one person's bones, which may have grown
MOST_UNSHARED_BONES = 3  # sweeps of one stretch begin and end a vertebra or two apart


class Judgement(StrEnum):
    PROGRESSED = "progressed"
    IMPROVED = "improved"
    UNCHANGED = "unchanged"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class CurveChange:
    curve: TiltCurve  # as the later visit has it or, if it is gone, the earlier
    earlier_deg: float
    later_deg: float
    angle_deg: float  # the change, which is less noisy than the difference of those two
    uncertainty_deg: float  # 95%
    judgement: Judgement


@dataclass(frozen=True)
class SpineChange:
    curves: list[CurveChange]  # those whose ends both visits show, from the head down
    findings: tuple[Finding, ...]  # why nothing can be judged, if so
    likeness: float | None  # the correlation of the two visits' bone shapes

    @property
    def largest(self) -> CurveChange | None:
        return max(self.curves, key=lambda x: max(x.earlier_deg, x.later_deg), default=None)

    @property
    def judgement(self) -> Judgement:
        """That of the largest curve. Two straight backs are unchanged."""
        if self.findings:
            return Judgement.UNKNOWN
        return self.largest.judgement if self.largest else Judgement.UNCHANGED


def compare_spines(
    earlier: SpineVisit, later: SpineVisit, smallest_curve_deg: float = PROGRESSION_DEG
) -> SpineChange:
    """`smallest_curve_deg` is the least angle that counted as a curve at both visits."""
    earlier = earlier.named_like(later)
    shared = [level for level in later.levels if level in earlier.levels]
    if len(shared) < FEWEST_SHARED_BONES:
        is_failed = Verdict.FAILED in (earlier.verdict, later.verdict)
        return SpineChange([], ((FollowUp.NOT_GOOD if is_failed else FollowUp.COVERAGE)(),), None)
    old, new = ([visit.levels.index(level) for level in shared] for visit in (earlier, later))
    modes = min(earlier.shapes.shape[1], later.shapes.shape[1])
    before, after = earlier.shapes[old, :modes].ravel(), later.shapes[new, :modes].ravel()
    likeness = float(before @ after / (np.linalg.norm(before) * np.linalg.norm(after) + 1e-9))
    growth = np.mean(later.sizes[new] / earlier.sizes[old])

    gone = [curve for curve in earlier.curves if not _partner(curve, later)]
    curves = sorted([*later.curves, *gone], key=lambda curve: curve.upper.rank)
    seen = [curve for curve in curves if {curve.upper, curve.lower} <= set(shared)]
    limits = {
        FollowUp.NOT_GOOD(): not (earlier.is_sound and later.is_sound),
        FollowUp.OTHER_MODEL(): earlier.model != later.model,
        FollowUp.ANOTHER_PERSON(): earlier.model == later.model
        and not (likeness >= LEAST_LIKENESS and SIZE_RATIOS[0] <= growth <= SIZE_RATIOS[1]),
        FollowUp.COVERAGE(): not _covered(earlier, later, shared),
        FollowUp.SMALL_CURVES(): not curves and smallest_curve_deg > PROGRESSION_DEG,
    }
    findings = tuple(finding for finding, applies in limits.items() if applies)
    noise = earlier.lean_covariance[np.ix_(old, old)] + later.lean_covariance[np.ix_(new, new)]
    leans = _smoothed(later.leans_deg[new] - earlier.leans_deg[old], UNSHARED**2 * noise)
    changes = [
        _change(curve, earlier, later, shared, *leans, can_judge=not findings) for curve in seen
    ]
    return SpineChange(changes, findings, likeness)


def _covered(earlier: SpineVisit, later: SpineVisit, shared: Sequence[Level]) -> bool:
    """Whether both show the ends of the largest curve of either or, with none, the same stretch."""
    if largest := max([*later.curves, *earlier.curves], key=lambda x: x.angle_deg, default=None):
        return {largest.upper, largest.lower} <= set(shared)
    return len(set(earlier.levels) ^ set(later.levels)) <= MOST_UNSHARED_BONES


def _smoothed(changes: Array, noise: Array) -> tuple[Array, Array]:
    """The posterior mean and covariance of the changes in lean. A curve grows as a whole, so each
    vertebra's neighbours tell of its change too."""
    apart = np.subtract.outer(range(len(changes)), range(len(changes))) / CHANGE_LEVELS
    prior = CHANGE_DEG**2 * np.exp(-0.5 * apart**2) + OWN_CHANGE_DEG**2 * np.eye(len(changes))
    strays = np.zeros(len(changes))
    for _ in range(STRAY_ROUNDS):  # a vertebra that one fit got wrong is trusted the less
        gain = np.linalg.solve(prior + noise + np.diag(strays), prior).T
        misses = changes - gain @ changes
        strays = np.maximum(misses**2 - STRAY_SDS**2 * noise.diagonal(), 0)
    return gain @ changes, prior - gain @ prior


def _partner(curve: TiltCurve, visit: SpineVisit) -> TiltCurve | None:
    """The visit's curve to the same side that shares the most vertebrae with it."""

    def overlap(other: TiltCurve) -> int:
        shared = min(curve.lower.rank, other.lower.rank) - max(curve.upper.rank, other.upper.rank)
        return shared * (other.convex_side == curve.convex_side)

    return max((each for each in visit.curves if overlap(each) > 0), key=overlap, default=None)


def _change(
    curve: TiltCurve,
    earlier: SpineVisit,
    later: SpineVisit,
    shared: list[Level],
    changes: Array,
    covariance: Array,
    *,
    can_judge: bool,
) -> CurveChange:
    """Each visit has its own end vertebrae, unless the user chose them or one visit lacks them."""
    measured = []
    for visit in (earlier, later):
        own = _partner(curve, visit)
        is_fair = own and not (own.chosen or curve.chosen) and {own.upper, own.lower} <= set(shared)
        measured.append(visit.between(own if own and is_fair else curve))
    (before, after), signs = measured, signs_of(curve, shared)
    change, uncertainty = float(signs @ changes), 1.96 * float(np.sqrt(signs @ covariance @ signs))
    if abs(after - before - change) > uncertainty:  # one visit did not see the other's end
        before, after = earlier.between(curve), later.between(curve)
    length_mm = float(abs(signs_of(curve, later.levels) @ later.heights_mm))
    for _ in range(earlier.may_sway + later.may_sway):
        uncertainty = widened_for_sway(0, (0, uncertainty), length_mm)[1]
    if not can_judge:
        judgement = Judgement.UNKNOWN
    elif abs(change) > max(uncertainty, LEAST_CHANGE_DEG):
        judgement = Judgement.PROGRESSED if change > 0 else Judgement.IMPROVED
    else:
        is_steady = abs(change) <= LEAST_CHANGE_DEG and uncertainty <= PROGRESSION_DEG
        judgement = Judgement.UNCHANGED if is_steady else Judgement.UNKNOWN
    return CurveChange(curve, before, after, change, uncertainty, judgement)
