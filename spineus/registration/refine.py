"""The default fit: several starts are refined a little, and the best of them to the end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spineus.arrays import Array
from spineus.registration.landmarks import Landmark, misses, to_landmarks
from spineus.registration.matching import to_scan
from spineus.registration.parameters import RegistrationParameters
from spineus.registration.placement import Placement
from spineus.registration.solver import contacts, normal_equations, solve
from spineus.registration.view import View
from spineus.shape import LUMBAR
from spineus.steps import Progress, Steps, portion

# Each step's shape modes, and the distance in mm within which bone draws the model.
TRIAL = ((0, 4.0), (0, 3.0), (0, 2.5), (0, 2.5))
FINAL = ((15, 3), (15, 2.5), (30, 2), (30, 2), (60, 1.5), (60, 1.5), (120, 1.2), (120, 1), (120, 1))
TRUST = 0.18  # of echoes in the posterior; set on simulated scans of left-out spines
CLICK_TRUST = 0.02  # a landmark pulls hard, but is good only to a millimetre or two
SCORE_PER_MM = 0.02  # lost for each mm by which a landmark is missed


class Trial(NamedTuple):
    score: float
    spine: Placement


@dataclass(frozen=True, eq=False)
class Problem:
    """What a model is fitted to. The first view is centred on the stated gap."""

    views: tuple[View, ...]
    gap: int
    landmarks: Sequence[Landmark]
    parameters: RegistrationParameters

    def step(self, spine: Placement, modes: int, reach_mm: float) -> Placement:
        spine = spine.with_modes(min(modes, self.parameters.shape_modes))
        pulls = [to_scan(self.views, spine, reach_mm)]
        if self.landmarks:
            pulls.append(to_landmarks(spine, self.landmarks))
        if modes:  # gently at first, so that neighbours can slide into place
            pulls.append(contacts(spine, 1 if reach_mm <= FINAL[-1][1] else 0.2))
        return solve(spine, pulls, self.parameters.stiffness)

    def posterior(self, spine: Placement) -> Array:
        """The Cholesky factor of the precision of a finished fit (Laplace's approximation).

        Neighbouring echoes err together, so they count for far less than their number: in
        proportion to the signal-to-noise ratio that their correlation with the model implies.
        """
        explained = max(self.agreement(spine)[0], 0.01) ** 2
        trust = TRUST * explained / (1 - explained)
        pulls = [to_scan(self.views, spine, FINAL[-1][1]).weighted(trust)]
        pulls.append(to_landmarks(spine, self.landmarks).weighted(CLICK_TRUST))
        return normal_equations(spine, pulls, 1.0)[0]

    def agreement(self, spine: Placement) -> Array:
        """The correlation of predicted with observed echoes, and of shadows."""
        return np.asarray(np.mean([view.agreement(spine) for view in self.views], axis=0))

    def score(self, spine: Placement) -> float:
        missed = np.linalg.norm(misses(spine, self.landmarks), axis=1).sum()
        return float(self.agreement(spine).sum() - SCORE_PER_MM * missed)

    def off_centre(self, spine: Placement) -> tuple[float, float]:
        """How far the stated gap lies toward the head from the central scan line, and how far the
        next gap on that line's side lies from it, in mm. A landmark's vertebra outranks this."""
        gaps = spine.facets().mean(axis=1)
        face, beam = self.views[0].centre_line
        line = face + beam * ((gaps[self.gap] - face) @ beam)
        offset = float((gaps[self.gap] - line) @ spine.axes(self.gap)[2])
        spacings = np.linalg.norm(np.diff(gaps, axis=0), axis=1)
        spacing = float(spacings.take(self.gap - (offset < 0), mode="clip"))
        return 0.0 if any(x.level in LUMBAR for x in self.landmarks) else offset, spacing


def try_starts(problem: Problem, starts: Sequence[Placement]) -> Steps[list[Trial]]:
    """Each start after a few steps with no change of shape, the best first."""
    trials = []
    for done, spine in enumerate(starts):
        if problem.landmarks:
            spine = spine.shifted(misses(spine, problem.landmarks).mean(axis=0))
        for stage in TRIAL:
            yield Progress(done / len(starts), "Comparing positions")
            spine = problem.step(spine, *stage)
        trials.append(Trial(problem.score(spine), spine))
    return sorted(trials, key=lambda trial: -trial.score)


def refine(problem: Problem, spine: Placement) -> Steps[Placement]:
    """Fit to the end, with the stated level's name on the gap nearest to the scan's centre."""
    solved = yield from portion(_converge(problem, spine), 0, 0.8)
    offset, spacing = problem.off_centre(solved)
    if abs(offset) < spacing / 2:
        return solved
    # Vertebrae repeat, so the same bones carry the model as well one level along.
    upper, lower = spine.poses[problem.gap : problem.gap + 2]
    along = spine.moved(
        lower @ np.linalg.inv(upper) if offset > 0 else upper @ np.linalg.inv(lower)
    )
    (trial,) = yield from portion(try_starts(problem, [along]), 0.8, 0.85)
    renamed = yield from portion(_converge(problem, trial.spine), 0.85, 1)
    return min(solved, renamed, key=lambda each: abs(problem.off_centre(each)[0]))


def _converge(problem: Problem, spine: Placement) -> Steps[Placement]:
    for done, stage in enumerate(FINAL):
        yield Progress(done / len(FINAL), "Fitting the model", spine.meshes)
        spine = problem.step(spine, *stage)
    return spine
