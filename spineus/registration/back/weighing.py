"""Rival counts of the levels, compared by how well their fitted bones explain the sweep.

Any chain can be bent onto the echoes. What tells a wrong one is the price: joints stretched over a
vertebra that it skipped, and shapes that are unusual for the names that it gives.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from spineus.arrays import unit
from spineus.registration.back import ribs
from spineus.registration.back.counting import UNUSUAL_NATS, Count, best_first
from spineus.registration.landmarks import Landmark, to_landmarks
from spineus.registration.matching import to_scan
from spineus.registration.placement import Placement
from spineus.registration.prior import prior
from spineus.registration.solver import Residuals, solve
from spineus.registration.sweep import SweepObservation
from spineus.shape import Level
from spineus.shape.similarity import TWIST
from spineus.steps import Steps, in_parallel, portion

# Each step's shape modes, and the distance in mm within which bone draws the model.
STAGES = ((0, 4.0), (0, 3.0), (0, 2.5), (20, 2.0), (30, 1.5), (30, 1.2))
CLOSE_NATS, MOST_RIVALS = 20.0, 8
AGREEMENT_SHARES = (0.75, 0.25)  # of the echoes and the shadows
NATS_PER_MM = 3.2  # of back, for each unit of that agreement
SPARE_MM = 80.0  # by which a sweep may run past the model, onto the neck and the sacrum
PATTERNS_SHARE = 0.3  # of the evidence before the fit, most of which the fit sees again
TOP_NATS = 5.0  # a sweep of the whole back is meant to end on T1
PAST_T1_MM = (-4.0, 28.0)  # how far it then runs past the middle of that spinous process
TURN = 2  # its place in a twist
TURN_SD_DEG = 2.0  # from the beam
THREE_BONES_MM = 80.0
COMPARING = "Comparing counts of the levels"


def stepped(
    seen: SweepObservation,
    spine: Placement,
    stage: tuple[int, float],
    landmarks: Sequence[Landmark] = (),
) -> Placement:
    """Bones are not pushed apart: a curve's are wedged, and the model's would straighten it."""
    modes, reach_mm = stage
    spine = spine.with_modes(modes)
    terms = to_scan((seen,), spine, reach_mm) + to_landmarks(spine, landmarks)
    if seen.length_mm < THREE_BONES_MM:
        terms += _to_probe(seen, spine)
    return solve(spine, terms, 1.0)


def part_of(spine: Placement, bones: slice) -> Placement:
    levels = spine.model.levels[bones]
    stretch = spine.model.stretch(levels[0], levels[-1])
    return Placement(stretch, spine.poses[bones], spine.weights[bones])


def _to_probe(seen: SweepObservation, spine: Placement) -> list[Residuals]:
    """Spinous processes point at the skin. Without this, a few false echoes can spin one or two
    vertebrae about their axis; a longer stretch holds itself."""
    faces, beams = seen.faces
    nearest = KDTree(faces).query(spine.poses[:, :3, 3])[1]
    right, forward, _ = (beams[nearest, None] @ spine.poses[:, :3, :3])[:, 0].T
    row = np.eye(1, spine.width, TURN) / np.radians(TURN_SD_DEG)
    turns = np.degrees(np.arctan2(-right, forward)) / TURN_SD_DEG
    return [Residuals(bone, row, turn[None]) for bone, turn in enumerate(turns)]


def weighed(seen: SweepObservation, counts: Sequence[Count]) -> Steps[list[Count]]:
    """The closest of these counts, fitted and with new evidence. Both have the best first."""
    close = [x for x in counts[:MOST_RIVALS] if x.evidence > counts[0].evidence - CLOSE_NATS]
    spines, parts = [count.spine for count in close], len(STAGES) + 1
    for done, stage in enumerate(STAGES):
        fitting = in_parallel(partial(stepped, seen, stage=stage), spines, COMPARING)
        spines = yield from portion(fitting, done / parts, (done + 1) / parts)
    fitted = [replace(count, spine=spine) for count, spine in zip(close, spines, strict=True)]
    judging = in_parallel(lambda x: replace(x, evidence=_evidence(seen, x)), fitted, COMPARING)
    return best_first((yield from portion(judging, 1 - 1 / parts, 1)))


def ends_on_t1(seen: SweepObservation, spine: Placement) -> bool:
    """Whether the sweep's upper end shows T1, and no vertebra above it."""
    if spine.model.levels[0] is not Level.T1:
        return False
    model, steps_mm = spine.model, np.arange(PAST_T1_MM[0], 2 * PAST_T1_MM[1])
    laminae, below = (spine.vertices[model.laminae(x)].mean(axis=0) for x in model.levels[:2])
    tip = spine.vertices[model.region("spinous tip", Level.T1)].mean(axis=0)
    swept = steps_mm[seen.holds((laminae + tip) / 2 + np.outer(steps_mm, unit(laminae - below)))]
    return bool(len(swept) and swept[-1] < PAST_T1_MM[1])


def _evidence(seen: SweepObservation, count: Count) -> float:
    spine, unusual = count.spine, UNUSUAL_NATS[count.variant.odd_region]
    of_poses = np.sum(spine.model.pose_weights(spine.poses) ** 2) / 2
    of_shapes = -np.sum(prior(spine, 1)[1][:, TWIST:] * spine.weights) / 2
    agreement = np.dot(AGREEMENT_SHARES, seen.agreement(spine))
    chain_mm = np.linalg.norm(spine.poses[0, :3, 3] - spine.poses[-1, :3, 3])
    return float(
        min(seen.length_mm, chain_mm + SPARE_MM) * NATS_PER_MM * agreement
        + ribs.NATS * ribs.rib_signs(spine.model.levels) @ count.rib_echoes
        + PATTERNS_SHARE * (count.evidence + unusual)
        + TOP_NATS * ends_on_t1(seen, spine)
        - (of_poses + of_shapes + unusual)
    )
