"""An injection plan: every target, and a path only where the scan supports one."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from spineus.checks import checked
from spineus.findings import Finding, Verdict
from spineus.findings.plan import NoPath
from spineus.parameters import Parameters, parameter
from spineus.planning.paths import ANGLES, NeedlePath, best_path
from spineus.planning.surroundings import Surroundings
from spineus.planning.targets import TIP, Target, find_targets
from spineus.registration import Fit
from spineus.registration.sweep import SweepObservation
from spineus.scan.compound import LONGEST_FILL_MM
from spineus.shape import Level
from spineus.steps import Progress, Steps, in_background

FLAT_MM, RAGGED_MM = 0.5, 3.0  # a curved probe's face is neither
NARROWS_WITHIN_MM = 10.0  # above and below a target lies the bone that its path must pass


@dataclass(frozen=True, kw_only=True)
class PlanParameters(Parameters):
    least_clearance_mm: float = parameter(
        0.5,
        help="room for the needle that a path must leave, beyond the bone's uncertainty",
        unit="mm",
        limits=(0, 5),
    )
    flat_probe: bool = parameter(
        False, help="the volume's flat top is the probe's face; it was not cropped"
    )


@dataclass(frozen=True, eq=False)
class Plan:
    """All three are keyed by the target's name. A failed fit has no targets."""

    targets: dict[str, Target]
    paths: dict[str, NeedlePath]
    no_path: dict[str, Finding]  # why, for each joint or space that has none
    level_confirmed: bool = False


@checked
def plan_injection(
    fit: Fit, parameters: PlanParameters | None = None, *, level_confirmed: bool = False
) -> Steps[Plan]:
    """Name the targets of a fitted spine, and find a straight needle path to each that has one.

    Parameters
    ----------
    fit : Fit
        From `register` or `register_sweep`. Only a good one gets paths.
    parameters : PlanParameters, optional
    level_confirmed : bool
        Whether the level was confirmed by other means, such as counting up from the sacrum.
        If it is neither confirmed nor seen, a path must also clear the bone of the fits one
        level higher and one lower. A midline path's clearance weighs those fits in any case.

    Returns
    -------
    Steps of Plan
        Positions are in the fit's RAS, and lengths in mm.

    Examples
    --------
    >>> from spineus.registration import register
    >>> from spineus.simulation import sample_volume
    >>> from spineus.steps import finish
    >>> fit = finish(register([finish(sample_volume()).scan], "L3-L4", "S"))
    >>> finish(plan_injection(fit)).targets["L3-L4 right facet joint"].imaged
    True
    """
    if fit.verdict == Verdict.FAILED:
        return Plan({}, {}, {})
    finding, chosen = Progress(0, "Finding the targets"), parameters or PlanParameters()
    around = yield from in_background(lambda: Surroundings(fit), finding)
    targets = yield from in_background(lambda: find_targets(around), finding)
    plan = Plan(targets, {}, {}, level_confirmed)
    no_skin = _doubt_about_skin(around, chosen.flat_probe)
    for name, target in plan.targets.items():
        if target.kind not in ANGLES:
            continue
        if fit.verdict != Verdict.GOOD:
            plan.no_path[name] = NoPath.DOUBTFUL_FIT()
        elif not target.imaged:
            plan.no_path[name] = NoPath.NOT_IMAGED()
        elif all(_skips(each, target) for each in fit.observations):
            plan.no_path[name] = NoPath.FRAMES_APART()
        elif no_skin:
            plan.no_path[name] = no_skin
        elif not (level_confirmed or fit.level_seen or _is_near_level(fit, target)):
            plan.no_path[name] = NoPath.FAR_FROM_LEVEL()
    wanted = [
        t for name, t in plan.targets.items() if t.kind in ANGLES and name not in plan.no_path
    ]
    others = []
    if wanted and not (level_confirmed or fit.level_seen):
        fitting = Progress(0.1, "Fitting the levels above and below")
        others = yield from in_background(lambda: around.of_others(fit.beside), fitting)
    for done, target in enumerate(wanted):
        searching = Progress(0.2 + 0.8 * done / len(wanted), "Searching for needle paths")
        search = partial(best_path, around, target, chosen.least_clearance_mm, others)
        found = yield from in_background(search, searching)
        if isinstance(found, NeedlePath):
            plan.paths[target.name] = found
        else:
            plan.no_path[target.name] = found
    return plan


def _skips(seen: object, target: Target) -> bool:
    """Whether a transverse sweep left a gap beside it. The edge of a process can hide in one."""
    if not isinstance(seen, SweepObservation) or seen.is_sagittal:
        return False
    return seen.frames_apart_mm(target.ras, NARROWS_WITHIN_MM) > LONGEST_FILL_MM


def _is_near_level(fit: Fit, target: Target) -> bool:
    """Whether the fits `beside` it hold its bones."""
    near = fit.model.levels[max(fit.problem.gap - 1, 0) : fit.problem.gap + 3]
    return {*Level.in_text(target.level)} <= {*near}


def _doubt_about_skin(around: Surroundings, flat_probe: bool) -> Finding | None:
    """Why the scan's top may not be the skin, which would make every depth too short."""
    fit = around.fit
    tips = np.array([fit.locate_region(level, TIP).ras for level in fit.level.levels])
    if around.under_skin(tips)[0].max() < 0:
        return NoPath.BELOW_THE_TIPS()
    if any(around.top_relief(degree=2) > RAGGED_MM):
        return NoPath.RAGGED_TOP()
    if any(around.top_relief(degree=1) < FLAT_MM) and not flat_probe:
        return NoPath.FLAT_TOP()
    if any(each.skin.is_blank for each in fit.observations):
        return NoPath.NEAR_FIELD_MISSING()
    return None
