"""Whether to trust the fit of a back, and what its levels rest on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spineus.arrays import Array
from spineus.findings import Finding, Verdict
from spineus.findings.back import BackDoubt, BackFailure, BackNote, LevelEvidence
from spineus.findings.fit import FitDoubt, FitFailure
from spineus.registration.back.counting import Count, Name
from spineus.registration.back.ribs import last_rib
from spineus.registration.back.weighing import AGREEMENT_SHARES, THREE_BONES_MM, ends_on_t1
from spineus.registration.fit import Fit
from spineus.registration.placement import Placement
from spineus.registration.refine import Problem
from spineus.registration.sweep import SweepObservation
from spineus.registration.verdict import LARGEST_MISS_MM
from spineus.shape import Level, SpineModel, similarity

LOST_SHARE = 0.5  # of the whole spine's agreement
LEAST_LINES = 0.45  # of an even share: with fewer scan lines, a bone is inferred and not judged
SURE_NATS = 7.0  # by which one count of the levels must beat the others
CONTRADICTING_NATS = 15.0  # likewise the user's, who may have seen a radiograph
RENAMED_SHARE, UNRIVALLED_NATS = 0.3, 50.0
HEAD_NATS, UPSIDE_DOWN_NATS = 9.0, 30.0  # by which the stated start must lead, and may trail
TWO_BONES_MM = 55.0
SIZES = (0.62, 1.25)  # of the mean adult's


class Counts(NamedTuple):
    named: Sequence[Count]  # those that keep to the user's name, or else all; the best first
    free: Count  # the best, whatever that name
    head_lead: float  # in nats, over the best count upside down
    name: Name | None


def bone_agreements(seen: SweepObservation, spine: Placement) -> Array:
    """Each bone's echo agreement; NaN for one that the sweep hardly crossed."""
    correlations, shares = seen.agreement_by_bone(spine)
    return np.where(shares * len(shares) > LEAST_LINES, correlations, np.nan)


def too_short(seen: SweepObservation, model: SpineModel) -> Fit:
    spine = Placement.mean(model).shifted(seen.centre_line[0])
    return Fit(Problem((seen,), 0), spine, spine, {}, Verdict.FAILED, (BackFailure.TOO_SHORT(),))


def judged(fit: Fit, seen: SweepObservation, found: Counts) -> Fit:
    limits, start, levels = fit.problem.limits, str(seen.axes.start), fit.model.levels
    (echoes, shadows), by_bone = seen.agreement(fit.spine), bone_agreements(seen, fit.spine)
    best, head_lead = found.named[0], found.head_lead
    is_lumbar = np.array([level.is_lumbar for level in best.spine.model.levels])
    is_thoracic = np.array([level.startswith("T") for level in best.spine.model.levels])
    # The lumbar names can be sure where the thoracic ones are not, and a needle needs only those.
    level_lead = _lead(found.named, is_lumbar if is_lumbar.any() else ~is_lumbar)
    chest_lead = _lead(found.named, is_thoracic)
    size = float(similarity.scale_of(fit.spine.poses).mean())
    miss = max((mark.distance_mm(fit.spine) for mark in fit.problem.landmarks), default=0.0)
    # T1 answers for the scan lines above it too, which meet the neck.
    judgeable = [(x, own) for x, own in zip(levels, by_bone, strict=True) if x is not Level.T1]
    lost = [level for level, own in judgeable if own < LOST_SHARE * echoes]
    heights = np.sort(seen.faces[0] @ seen.axes.course)
    gap_mm = float(np.diff(heights).max())
    shows_sacrum = levels[-1] is Level.S1 and by_bone[-1] > LOST_SHARE * echoes
    # A model gives its own names to the bones that it lacks, and no rival count can show that.
    first, *_, last = best.levels
    can_count = shows_sacrum or (first, last) == (Level.T1, Level.S1)
    thoracic, lumbar = (sum(level.startswith(letter) for level in best.levels) for letter in "TL")
    is_odd = bool(best.variant.odd_region)
    is_sure = level_lead >= SURE_NATS and best.variant.odd_region != "L"
    # Bright matter that is no bone lowers the echoes' agreement alone, so the shadows count too.
    is_lost = bool(np.dot(AGREEMENT_SHARES, (echoes, shadows)) < limits.no_spine)
    is_human = SIZES[0] <= size <= SIZES[1]
    is_lost |= echoes < limits.faint and not is_human  # a long bone draws a giant's processes
    failures = {
        BackFailure.UPSIDE_DOWN(start=start): head_lead < -UPSIDE_DOWN_NATS,
        BackFailure.NO_SPINE(): is_lost and head_lead >= -UPSIDE_DOWN_NATS,
        FitFailure.BEAM_GUESSED(): is_lost and not seen.beam_is_sure,
    }
    doubts = {
        FitDoubt.UNCALIBRATED(): not limits.calibrated,
        FitDoubt.FAINT(): echoes < limits.faint,
        BackDoubt.FEW_BONES(): seen.length_mm < THREE_BONES_MM,
        BackDoubt.GAP(mm=gap_mm): gap_mm > TWO_BONES_MM,
        BackDoubt.PART_OF_A_MODEL(first=first, last=last): not (can_count or found.name),
        BackDoubt.UPSIDE_DOWN(start=start): head_lead < HEAD_NATS,
        BackDoubt.LEVELS_GUESSED(): not (is_sure or found.name),
        BackDoubt.POOR_BONES(levels=", ".join(lost)): bool(lost),
        FitDoubt.SIZE(size=size): not is_human,
        FitDoubt.LANDMARK_MISSED(mm=miss): miss > LARGEST_MISS_MM,
    }
    is_kept = bool(found.name and found.name.nearest_level(fit.spine) == found.name.level)
    is_outdone = can_count and found.free.evidence > best.evidence + CONTRADICTING_NATS
    if found.name and (is_outdone or not is_kept):
        seen_as = found.name.nearest_level(found.free.spine)
        doubts[BackDoubt.LEVELS_CONTRADICTED(named=found.name.level, seen=seen_as)] = True
    name = found.name if is_kept else None
    evidence = _level_evidence(best, name, shows_sacrum, can_count and is_sure)
    if is_odd:
        evidence.append(LevelEvidence.UNUSUAL_COUNT(thoracic=thoracic, lumbar=lumbar))
    if is_thoracic.mean() > RENAMED_SHARE and not (name and name.level.startswith("T")):
        # Shapes cannot confirm the count: those of a spine with eleven can pass for T2 to T12.
        is_twelve = chest_lead >= SURE_NATS and not is_odd and ends_on_t1(seen, fit.spine)
        evidence += [(LevelEvidence.BOTH_ENDS if is_twelve else BackDoubt.ONLY_COUNTED)()] * is_sure
    if findings := [finding for finding, applies in failures.items() if applies]:
        verdict = Verdict.FAILED
    elif findings := [finding for finding, applies in doubts.items() if applies]:
        verdict, findings = Verdict.DOUBTFUL, findings + evidence
    else:
        on_bone = BackNote.ON_THE_BONE(first=levels[0], last=levels[-1])
        verdict, findings = Verdict.GOOD, [on_bone, *evidence, BackNote.START_SEEN(start=start)]
    measures = {
        "echo_agreement": echoes,
        "shadow_agreement": shadows,
        "evidence_nats": best.evidence,
        "level_lead_nats": level_lead,
        "chest_lead_nats": chest_lead,
        "head_lead_nats": head_lead,
        "size": size,
        "landmark_miss_mm": miss,
    }
    numbers = {key: round(float(value), 3) for key, value in measures.items()}
    return replace(fit, measures=numbers, verdict=verdict, findings=tuple(findings))


def _lead(counts: Sequence[Count], bones: Array) -> float:
    """Of the best count, over any that gives other names to many of these of its bones."""
    best, *others = counts
    leads = [
        best.evidence - other.evidence
        for other in others
        if best.renamed_in(other)[bones].sum() > RENAMED_SHARE * bones.sum()
    ]
    return min([*leads, UNRIVALLED_NATS])


def _level_evidence(
    count: Count, name: Name | None, shows_sacrum: bool, is_sure: bool
) -> list[Finding]:
    if name:
        evidence = [LevelEvidence.NAMED(level=name.level)]
    else:
        evidence = [(LevelEvidence.SACRUM if shows_sacrum else LevelEvidence.SHAPES)()] * is_sure
    if rib := last_rib(count.spine.model.levels, count.rib_echoes):
        evidence.append(LevelEvidence.LAST_RIB(level=rib))
    return evidence
