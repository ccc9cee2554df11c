"""The default fit: several starts are refined a little, and the best of them to the end."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spineus.arrays import Array
from spineus.registration.landmarks import Landmark, misses, to_landmarks
from spineus.registration.limits import Limits
from spineus.registration.matching import to_scan
from spineus.registration.observation import Observation
from spineus.registration.parameters import RegistrationParameters
from spineus.registration.placement import Placement
from spineus.registration.precision import Precision
from spineus.registration.solver import contacts, normal_equations, solve, weighted
from spineus.steps import Progress, Steps, portion

# Each step's shape modes, and the distance in mm within which bone draws the model.
TRIAL = ((0, 4.0), (0, 3.0), (0, 2.5), (0, 2.5))
FINAL = ((15, 3), (30, 2.5), (60, 2), (60, 1.5), (120, 1.2), (120, 1), (120, 1))
SHAPING = 2.5  # echoes and landmarks count for so much more once the pose is found
GENTLE_CONTACT = 0.2  # until the last steps, so that neighbours can slide into place
CLICK_TRUST = 0.02  # a landmark pulls hard, but is good only to a millimetre or two
SCORE_PER_MM = 0.02  # lost for each mm by which a landmark is missed


class Hypothesis(NamedTuple):
    """One position of the spine, refined in pose alone."""

    spine: Placement
    agreement: Array  # of the echoes, and of the shadows
    missed_mm: float  # the sum over the landmarks

    @property
    def score(self) -> float:
        """How well it explains the scan, whatever the landmarks say."""
        return float(self.agreement.sum())

    @property
    def merit(self) -> float:
        return self.score - SCORE_PER_MM * self.missed_mm


@dataclass(frozen=True, eq=False)
class Problem:
    """What a model is fitted to. The first observation is centred on the stated gap."""

    observations: tuple[Observation, ...]
    gap: int
    landmarks: Sequence[Landmark] = ()
    parameters: RegistrationParameters = RegistrationParameters()  # noqa: RUF009, it is frozen

    @cached_property
    def limits(self) -> Limits:
        return Limits.of(self.observations[0].limits)

    def step(self, spine: Placement, modes: int, reach_mm: float) -> Placement:
        spine = spine.with_modes(min(modes, self.parameters.shape_modes))
        # The echo that bridges a cleft would draw both its walls outward, and close the joint.
        echoes = to_scan(self.observations, spine, reach_mm, spine.clefts() if modes else ())
        terms = weighted(echoes + to_landmarks(spine, self.landmarks), SHAPING if modes else 1)
        if modes and spine.model.mode_count:  # a patient's own bones may overlap as segmented
            terms += contacts(spine, 1 if reach_mm <= FINAL[-1][1] else GENTLE_CONTACT)
        return solve(spine, terms, self.parameters.stiffness)

    def posterior(self, spine: Placement, more_trust: float = 1.0) -> Precision:
        """The precision of a finished fit (Laplace's approximation).

        Neighbouring echoes err together, so they count for far less than their number: in
        proportion to the signal-to-noise ratio that their correlation with the model implies.
        """
        explained = max(self.agreements(spine)[:, 0].mean(), 0.01) ** 2
        trust = more_trust * self.limits.trust * explained / (1 - explained)
        echoes = weighted(to_scan(self.observations, spine, FINAL[-1][1]), trust)
        clicks = weighted(to_landmarks(spine, self.landmarks), CLICK_TRUST)
        return normal_equations(spine, echoes + clicks, 1.0)[0]

    def agreements(self, spine: Placement) -> Array:
        """For each observation, how predicted echoes correlate with it, and how shadows do."""
        return np.array([each.agreement(spine) for each in self.observations])

    def names_a_vertebra(self) -> bool:
        return any(len(mark.levels) == 1 for mark in self.landmarks)

    def off_centre(self, spine: Placement) -> tuple[float, float]:
        """How far the stated gap lies toward the head from the central scan line, and how far the
        next gap on that line's side lies from it, in mm."""
        gaps = spine.facets().mean(axis=1)
        face, beam = self.observations[0].centre_line
        line = face + beam * ((gaps[self.gap] - face) @ beam)
        offset = float((gaps[self.gap] - line) @ spine.axes(self.gap)[2])
        along = gaps if len(gaps) > 1 else spine.poses[:, :3, 3]
        spacings = np.linalg.norm(np.diff(along, axis=0), axis=1)
        return offset, float(spacings.take(self.gap - (offset < 0), mode="clip"))


def try_starts(problem: Problem, starts: Sequence[Placement]) -> Steps[list[Hypothesis]]:
    """Each start after a few steps with no change of shape, the best first."""
    tried = []
    for done, spine in enumerate(starts):
        if problem.landmarks:
            spine = spine.shifted(misses(spine, problem.landmarks).mean(axis=0))
        for stage in TRIAL:
            yield Progress(done / len(starts), "Comparing positions")
            spine = problem.step(spine, *stage)
        missed = np.linalg.norm(misses(spine, problem.landmarks), axis=1).sum()
        tried.append(Hypothesis(spine, problem.agreements(spine).mean(axis=0), missed))
    return sorted(tried, key=lambda hypothesis: -hypothesis.merit)


def refine(problem: Problem, spine: Placement) -> Steps[Placement]:
    """Fit to the end, with the stated level's name on the gap nearest to the scan's centre."""
    solved = yield from portion(converge(problem, spine), 0, 0.8)
    offset, spacing = problem.off_centre(solved)
    if abs(offset) < spacing / 2 or problem.names_a_vertebra():
        return solved
    along = spine.one_level_along(problem.gap, upward=offset < 0)
    (tried,) = yield from portion(try_starts(problem, [along]), 0.8, 0.85)
    renamed = yield from portion(converge(problem, tried.spine), 0.85, 1)
    return min(solved, renamed, key=lambda each: abs(problem.off_centre(each)[0]))


def converge(problem: Problem, spine: Placement) -> Steps[Placement]:
    for done, stage in enumerate(FINAL):
        yield Progress(done / len(FINAL), "Fitting the model", spine.meshes)
        spine = problem.step(spine, *stage)
    return spine
