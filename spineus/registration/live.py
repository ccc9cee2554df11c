"""Live volumes: each is fitted from the last, and checked in full whenever the fit jumps."""

from dataclasses import replace
from functools import partial

import numpy as np

from spineus.arrays import Array, transform_points
from spineus.checks import checked
from spineus.errors import InputError
from spineus.findings import Verdict
from spineus.findings.fit import FitDoubt
from spineus.network import shipped_predictor
from spineus.registration.bone import Bone, search_bone
from spineus.registration.fit import Fit
from spineus.registration.pipeline import check_scans, fit_observations
from spineus.registration.verdict import still_good
from spineus.registration.volume import VolumeObservation
from spineus.scan import Kind, Picture, Scan, find_field, make_picture
from spineus.scan.ink import without_ink_in_every_slice
from spineus.scan.picture import refilled
from spineus.steps import Progress, Steps, in_background, portion, reported

REACHES_MM = (2.5, 1.2, 1.0)  # within which bone draws the model, at each step
JUMP_MM = 5.0  # of a facet joint, from where it lay at the last full checks


@checked
def follow(last: Fit, scan: Scan) -> Steps[Fit]:
    """Fit the next volume of a live stream, starting from the last one's fit.

    The level, the head's direction, the model and the settings carry over; landmarks do not. So
    does the field, while the fit is good and the volume keeps its size and spacing.

    The fit *jumps* if a facet joint has moved 5 mm since the last full checks, in RAS or under the
    probe, or if the volume bears it out less well. Then, and for as long as it is not good, it is
    made and checked as by `register`. Once the probe is seen to slide to another gap, the stated
    level no longer holds, and every later fit is doubtful until `register` is called again.

    Parameters
    ----------
    last : Fit
        From `register`, `restore_fit` or `follow`, of a volume by the default method. It may have
        any verdict. The result keeps alive only the fit of the last full checks.
    scan : Scan
        The new volume, calibrated. Its pixels must not change while the steps run.

    Returns
    -------
    Steps of Fit
        Only a good one gets paths from `plan_injection`. While the full checks run, each step's
        `preview` is the unchecked `Fit` to this volume, which is doubtful; else it is None.

    Raises
    ------
    InputError
        For a volume that `register` would refuse. `last` can then still be followed.

    Examples
    --------
    >>> from spineus.registration import register
    >>> from spineus.simulation import sample_volume
    >>> from spineus.steps import finish
    >>> scan = finish(sample_volume()).scan
    >>> print(finish(follow(finish(register([scan], "L3-L4", "S")), scan)).verdict)
    good
    """
    check_scans([scan])
    if scan.kind is not Kind.VOLUME or not last.bones or not last.bones[0].parameters:
        raise InputError("Only volumes that are fitted by the default method can be followed.")
    bone = yield from portion(_bone_in(scan, last), 0, 0.5)
    seen, following = VolumeObservation(bone), Progress(0.55, "Following the spine")
    mapping = in_background(seen.prepared, following)  # beside the steps, which use one core
    problem, spine = replace(last.problem, observations=(seen,), landmarks=()), last.spine
    for reach_mm in REACHES_MM:
        yield following
        spine = problem.step(spine, problem.parameters.shape_modes, reach_mm)
    yield from mapping
    followed, anchor = Fit(problem, spine, last.stated, whole=last.whole), last.anchor or last
    if (
        last.verdict is Verdict.GOOD
        and not _has_jumped(anchor, followed)
        and (fit := still_good(followed, anchor))
    ):
        return fit
    head = last.stated.axes(problem.gap)[2]
    checks = fit_observations([seen], last.level, head, problem.parameters, model=last.whole)
    checks = reported(checks, lambda now: replace(now, preview=followed))
    fit = yield from portion(checks, 0.6, 1)
    left = FitDoubt.LEFT_THE_LEVEL(level=last.level)
    is_seen_again = fit.verdict is Verdict.GOOD and fit.level_seen
    has_slid = last.verdict is not Verdict.FAILED and _is_renamed(followed, fit)
    return fit.doubted(left) if (has_slid or left in last.findings) and not is_seen_again else fit


def _bone_in(scan: Scan, last: Fit) -> Steps[Bone]:
    earlier, resampling = last.bones[0], Progress(0, "Resampling the volume")
    resample = partial(_picture_of, scan, earlier.detailed, last.verdict is Verdict.GOOD)
    picture = yield from in_background(resample, resampling)
    predictor = earlier.predictor or shipped_predictor()
    return (yield from search_bone(picture, earlier.parameters, predictor=predictor))


def _picture_of(scan: Scan, earlier: Picture, is_proven: bool) -> Picture:
    """A field that gave no good fit may be that of a probe in the air, so it is found again."""
    field, before = earlier.field, earlier.scan
    if (
        is_proven
        and scan.pixels.shape == before.pixels.shape
        and np.allclose(scan.spacing, before.spacing, rtol=1e-3)
        and field.retouched is None
        and without_ink_in_every_slice(scan.pixels) is scan.pixels
    ):
        return refilled(earlier, scan)
    field = find_field(scan, field.beam if field.beam_is_sure else None)
    return make_picture(scan, field, earlier.spacing)


def _probe_motion(*fits: Fit) -> Array:
    """The rigid motion of the volume's header, which is none unless the probe is tracked."""
    before, now = (each.bones[0].picture.scan for each in fits)
    unscaled = [each.ijk_to_ras / np.r_[each.spacing[::-1], 1] for each in (before, now)]
    return np.asarray(unscaled[1] @ np.linalg.inv(unscaled[0]))


def _has_jumped(anchor: Fit, fit: Fit) -> bool:
    before, now = (each.spine.facets()[each.problem.gap] for each in (anchor, fit))
    carried = transform_points(_probe_motion(anchor, fit), before)
    return bool(np.linalg.norm([before - now, carried - now], axis=2).max() > JUMP_MM)


def _is_renamed(followed: Fit, fit: Fit) -> bool:
    """Whether a fit gives the level's name to another gap than that which was followed."""
    problem = followed.problem
    is_held = problem.agreements(followed.spine)[0, 0] > problem.limits.faint
    along = abs((fit.centre - followed.centre) @ followed.axes[2])
    return bool(is_held and along > problem.off_centre(followed.spine)[1] / 2)
