"""Whether the patient moved between scans that are fitted together."""

from dataclasses import replace

import numpy as np

from spineus.findings import Verdict
from spineus.findings.fit import FitDoubt
from spineus.registration.fit import Fit
from spineus.registration.placement import Placement
from spineus.registration.refine import Problem, converge, try_starts
from spineus.steps import Progress, Steps, portion, reported

NUDGE_MM = 6.0  # echoes draw the model only from nearby, so it starts from each side too
STILL_MM = 2.5  # scans of a still back agree to about 1 mm
WELL_SEEN = 100  # vertices, that hold a bone in its place


def with_movement_judged(fit: Fit) -> Steps[Fit]:
    """The joints of a spine bend enough to suit scans that disagree, so each is fitted alone."""
    count = len(fit.observations)
    if count == 1 or fit.verdict is not Verdict.GOOD or fit.problem.parameters.method == "paper":
        return fit
    for done, seen in enumerate(fit.observations):
        alone = replace(fit.problem, observations=(seen,), landmarks=())
        steps = reported(_apart_mm(alone, fit.spine), _as_check)
        if (yield from portion(steps, done / count, (done + 1) / count)) > STILL_MM:
            return fit.doubted(FitDoubt.SCANS_DISAGREE())
    return fit


def _as_check(progress: Progress) -> Progress:
    """With no preview, since these fits are not the result."""
    return Progress(progress.fraction, "Comparing the scans")


def _apart_mm(problem: Problem, spine: Placement) -> Steps[float]:
    """The furthest that its one scan takes a bone that it shows well."""
    nudges = NUDGE_MM * np.r_[np.zeros((1, 3)), np.eye(3), -np.eye(3)] @ spine.axes(problem.gap)
    unshaped = replace(spine, weights=spine.weights[:, :0])
    tried = yield from portion(try_starts(problem, [unshaped.shifted(x) for x in nudges]), 0, 0.6)
    alone = yield from portion(converge(problem, tried[0].spine), 0.6, 1)
    shown = problem.observations[0].visible(alone)
    bones, shifts = spine.bones_of(shown), (alone.vertices - spine.vertices)[shown]
    held = np.flatnonzero(np.bincount(bones) >= WELL_SEEN)
    return max((float(np.linalg.norm(shifts[bones == x].mean(axis=0))) for x in held), default=0.0)
