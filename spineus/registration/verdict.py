"""Whether to trust a fit, and why.

Landmarks, a dragged start and the parameters guide the fit, but never the rivals that it must beat:
those rest on the scan alone.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from spineus.findings import Finding, Verdict
from spineus.findings.fit import FitDoubt, FitFailure, FitNote
from spineus.registration.fit import Fit
from spineus.registration.landmarks import misses
from spineus.registration.levels import level_doubt, level_note
from spineus.registration.refine import Hypothesis, Problem
from spineus.registration.rib_in_view import rib_doubt
from spineus.registration.sweep import SweepObservation
from spineus.scan.scan import ReferenceMarker
from spineus.shape import SIDES, similarity

ELSEWHERE_MM = 7.0  # a hypothesis whose joints lie further than this from the fit's is another
MIDWAY = 0.38  # of the way to the next gap
VAGUE_MM, LOST_MM = 7.0, 12.0  # 95% radius of a facet joint
LARGEST_MISS_MM = 3.5
ADULT_SIZES = (0.82, 1.22)  # about three standard deviations
UNUSUAL_SHARE = 0.03  # of spines are posed so far from the mean that their fit is doubted


class Rivals(NamedTuple):
    """Each list has its best first."""

    guided: Sequence[Hypothesis]  # with all that the user gave
    unguided: Sequence[Hypothesis]  # from the scan, the level and the head's direction alone
    upside_down: Sequence[Hypothesis]  # likewise, with the head the other way


@dataclass(frozen=True)
class Measures:
    """Agreements are correlations with the scan, and a score is the sum of the two."""

    echo_agreement: float
    shadow_agreement: float
    least_echo_agreement: float  # of any one of the scans
    score: float  # of the fit, or of the hypothesis that led to it if that is less
    score_elsewhere: float  # less what it misses the landmarks by, beyond the fit's own misses
    score_unguided: float  # elsewhere, by the scan alone
    score_upside_down: float
    off_centre_mm: float
    gap_spacing_mm: float
    joints_imaged: float
    joint_radius95_mm: float
    landmark_miss_mm: float
    size: float  # of the vertebrae, relative to the mean spine's
    pose_surprise: float  # squared standard deviations from the mean pose, summed

    def rounded(self) -> dict[str, float]:
        return {name: round(float(value), 3) for name, value in asdict(self).items()}


def judged(fit: Fit, rivals: Rivals) -> Fit:
    problem = fit.problem
    measures = _measured(fit, rivals)
    if failures := _failures(measures, problem, rivals):
        verdict, findings = Verdict.FAILED, failures
    elif doubts := _doubts(measures, fit, problem):
        verdict, findings = Verdict.DOUBTFUL, doubts
    else:
        verdict = Verdict.GOOD
        findings = [FitNote.ON_THE_BONE(), level_note(fit.namings)]
    return with_tracking_judged(
        replace(fit, measures=measures.rounded(), verdict=verdict, findings=tuple(findings))
    )


def still_good(fit: Fit, anchor: Fit) -> Fit | None:
    """A fit that lies where a good one did, if its own scan bears it out as well."""
    if not anchor.namings:  # it was restored, so its rivals are gone
        return None
    fit = replace(fit, namings=anchor.namings, anchor=anchor)
    before, limits = anchor.measures, fit.problem.limits
    measures = Measures(**before | _own_measures(fit))
    now = measures.echo_agreement + measures.shadow_agreement
    if now < before["echo_agreement"] + before["shadow_agreement"] - limits.lead:
        return None
    if _doubts(replace(measures, score=min(measures.score, now)), fit, fit.problem):
        return None
    return replace(fit, measures=measures.rounded(), verdict=Verdict.GOOD, findings=anchor.findings)


def with_tracking_judged(fit: Fit) -> Fit:
    sweeps = [each for each in fit.observations if isinstance(each, SweepObservation)]
    is_lost = any(sweep.axes.marker is ReferenceMarker.UNSEEN for sweep in sweeps)
    if not is_lost or fit.verdict is Verdict.FAILED:
        return fit
    return fit.doubted(FitDoubt.MARKER_UNSEEN())


def _measured(fit: Fit, rivals: Rivals) -> Measures:
    alone, joints = _own_measures(fit), fit.spine.facets()[fit.problem.gap]

    def is_here(hypothesis: Hypothesis) -> bool:
        apart = np.linalg.norm(hypothesis.spine.facets() - joints, axis=2)
        return bool(apart.mean(axis=1).min() < ELSEWHERE_MM)

    # Hypotheses are compared with each other, since a freer model fits anything better.
    own = max(filter(is_here, rivals.guided), key=lambda each: each.merit, default=None)
    score, penalty = (own.score, own.score - own.merit) if own else (0, 0)
    elsewhere = [each.merit + penalty for each in rivals.guided if not is_here(each)]
    return Measures(
        score=min(score, alone["echo_agreement"] + alone["shadow_agreement"]),
        score_elsewhere=max(elsewhere, default=0),
        score_unguided=max((x.score for x in rivals.unguided if not is_here(x)), default=0),
        score_upside_down=rivals.upside_down[0].score,
        **alone,
    )


def _own_measures(fit: Fit) -> dict[str, float]:
    """The `Measures` that need no rival."""
    problem, spine = fit.problem, fit.spine
    agreements = problem.agreements(spine)
    offset, spacing = problem.off_centre(spine)
    return {
        "echo_agreement": agreements[:, 0].mean(),
        "shadow_agreement": agreements[:, 1].mean(),
        "least_echo_agreement": agreements[:, 0].min(),
        "off_centre_mm": offset,
        "gap_spacing_mm": spacing,
        "joints_imaged": sum(fit.imaged(joint.ras) for joint in fit.joints),
        "joint_radius95_mm": max(joint.radius95_mm for joint in fit.joints),
        "landmark_miss_mm": max((x.distance_mm(spine) for x in problem.landmarks), default=0),
        "size": similarity.scale_of(spine.poses).mean(),
        "pose_surprise": np.sum(fit.model.pose_weights(spine.poses) ** 2),
    }


def _failures(measures: Measures, problem: Problem, rivals: Rivals) -> list[Finding]:
    limits, unguided = problem.limits, rivals.unguided[0]
    as_stated = measures.score if rivals.guided is rivals.unguided else unguided.score
    if measures.score_upside_down > max(as_stated + 2 * limits.lead, 2 * limits.faint):
        return [FitFailure.UPSIDE_DOWN()]
    if measures.echo_agreement >= limits.no_spine and measures.joint_radius95_mm <= LOST_MM:
        return []
    if rivals.guided is not rivals.unguided and unguided.agreement[0] > limits.no_spine:
        if problem.landmarks:
            apart = np.linalg.norm(misses(unguided.spine, problem.landmarks), axis=1)
            worst = int(apart.argmax())
            return [FitFailure.MISLED_BY_LANDMARK(number=worst + 1, mm=float(apart[worst]))]
        if unguided.score > rivals.guided[0].score + limits.lead:
            return [FitFailure.MISLED_BY_START()]
    is_guessed = not all(each.beam_is_sure for each in problem.observations)
    return [FitFailure.NO_SPINE(), *[FitFailure.BEAM_GUESSED()] * is_guessed]


def _doubts(measures: Measures, fit: Fit, problem: Problem) -> list[Finding]:
    limits, level, score = problem.limits, fit.level, measures.score
    along, is_named = (
        abs(measures.off_centre_mm) / measures.gap_spacing_mm,
        problem.names_a_vertebra(),
    )
    has_rival = score < measures.score_elsewhere + limits.lead
    unusual = chdtri(len(fit.model.pose_modes), UNUSUAL_SHARE)
    radius, miss = measures.joint_radius95_mm, float(measures.landmark_miss_mm)
    doubts = {
        FitDoubt.UNCALIBRATED(): not limits.calibrated,
        FitDoubt.FAINT(): measures.least_echo_agreement < limits.faint,
        FitDoubt.UPSIDE_DOWN(): score < measures.score_upside_down + limits.lead,
        FitDoubt.ELSEWHERE(): has_rival,
        FitDoubt.BETTER_UNGUIDED(): not has_rival and score < measures.score_unguided - limits.lead,
        FitDoubt.MIDWAY(level=level): along > MIDWAY and not is_named,
        FitDoubt.LEVELS_DISAGREE(level=level): along > 1 - MIDWAY and is_named,
        FitDoubt.JOINT_NOT_IMAGED(level=level): measures.joints_imaged < len(SIDES),
        FitDoubt.VAGUE(level=level, mm=radius): radius > VAGUE_MM,
        FitDoubt.SIZE(size=float(measures.size)): (
            not ADULT_SIZES[0] <= measures.size <= ADULT_SIZES[1]
        ),
        FitDoubt.UNUSUAL_POSE(): measures.pose_surprise > unusual,
        FitDoubt.LANDMARK_MISSED(mm=miss): miss > LARGEST_MISS_MM,
    }
    misnamed = level_doubt(fit.namings) or rib_doubt(problem.observations, fit.spine, level)
    return [*misnamed, *(doubt for doubt, applies in doubts.items() if applies)]
