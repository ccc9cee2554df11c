"""Bones that sit badly are started again from their neighbours, with only those beside them."""

from functools import partial

import numpy as np

from spineus.registration.back.verdict import bone_agreements
from spineus.registration.back.weighing import part_of, stepped
from spineus.registration.placement import Placement
from spineus.registration.sweep import SweepObservation
from spineus.shape import similarity
from spineus.steps import Steps, in_parallel, portion

POOR_SHARE = 0.8  # of the median bone's agreement
MOST_RETRIED = 3
LEANS_DEG, REACHES_MM = (0, -12, 12), (4.0, 3.0, 2.0, 1.5)
CLEARLY_BETTER = 0.03  # in agreement


def retry_poor_bones(seen: SweepObservation, spine: Placement) -> Steps[Placement]:
    agreements, last = bone_agreements(seen, spine), len(spine.poses) - 1
    poor = np.flatnonzero(agreements < POOR_SHARE * np.nanmedian(agreements))
    worst = poor[np.argsort(agreements[poor])][:MOST_RETRIED].tolist()
    # The centreline strays most on the broad sacrum, and takes the bone above it along.
    runs = dict.fromkeys([(last - 1, last), *((bone, bone) for bone in (*worst, last))])
    for done, (upper, lower) in enumerate(runs):
        some = slice(max(upper - 1, 0), lower + 2)
        near, own = part_of(spine, some), range(upper - some.start, lower + 1 - some.start)
        starts = _fresh_starts(near, own)
        trying = in_parallel(partial(_refitted, seen, own), starts, "Trying other positions")
        tried = yield from portion(trying, done / len(runs), (done + 1) / len(runs))
        best, agreement = max(tried, key=lambda each: each[1])
        if agreement > _agreement(seen, own, near) + CLEARLY_BETTER:
            spine = _copied(spine)
            spine.poses[some], spine.weights[some] = best.poses, best.weights
    return spine


def _fresh_starts(spine: Placement, bones: range) -> list[Placement]:
    """With some bones in their mean shapes, where each neighbour has them, at several leans."""
    joints, starts = [joint.mean for joint in spine.model.joints], []
    for lean in np.radians(LEANS_DEG):
        turn = similarity.exp(np.array([0, lean, 0, 0, 0, 0, 0]))
        if bones[0] > 0:
            starts.append(start := _copied(spine))
            for bone in bones:
                start.poses[bone] = start.poses[bone - 1] @ joints[bone - 1] @ turn
        if bones[-1] < len(joints):
            starts.append(start := _copied(spine))
            for bone in reversed(bones):
                start.poses[bone] = start.poses[bone + 1] @ np.linalg.inv(joints[bone]) @ turn
    for start in starts:
        start.weights[bones] = 0
    return starts


def _refitted(seen: SweepObservation, bones: range, spine: Placement) -> tuple[Placement, float]:
    for reach_mm in REACHES_MM:
        spine = stepped(seen, spine, (spine.weights.shape[1], reach_mm))
    return spine, _agreement(seen, bones, spine)


def _agreement(seen: SweepObservation, bones: range, spine: Placement) -> float:
    """Their mean. One that the sweep hardly crossed could match its few lines by chance."""
    return float(np.nan_to_num(bone_agreements(seen, spine)[bones]).mean())


def _copied(spine: Placement) -> Placement:
    return Placement(spine.model, spine.poses.copy(), spine.weights.copy())
