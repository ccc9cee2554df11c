"""From volumes to a judged fit."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from spineus.arrays import Array
from spineus.errors import InputError
from spineus.registration.bone import Bone, BoneParameters, bone_picture, search_bone
from spineus.registration.fit import Fit
from spineus.registration.landmarks import Landmark
from spineus.registration.paper import fit_mixture
from spineus.registration.parameters import RegistrationParameters
from spineus.registration.refine import Problem, refine, try_starts
from spineus.registration.start import search, stated_frame, upright_at
from spineus.registration.verdict import judged
from spineus.registration.view import View
from spineus.scan import Field, Kind, Scan, find_field
from spineus.scan.scan import SMALLEST_SIDE
from spineus.shape import GAPS, SpineModel
from spineus.steps import Progress, Steps, in_background, portion

HEAD_OVER_HEELS = np.diag([-1.0, 1, -1, 1])


def register(
    scans: Sequence[Scan],
    level: str,
    cranial: str,
    parameters: RegistrationParameters | None = None,
    *,
    bone: BoneParameters | None = None,
    fields: Sequence[Field] | None = None,
    model: SpineModel | None = None,
    landmarks: Sequence[Landmark] = (),
    start: Array | None = None,
) -> Steps[Fit]:
    """Fit L1 to L5 to volumes that share one frame.

    `level` is the gap that the first volume is centred on, and `cranial` the direction of its
    header that points to the head. `start` is a 4 x 4 transform of `Fit.start`. Each step's
    preview holds the meshes so far.
    """
    level = gap_named(level)
    check_volumes(scans)
    paper = parameters is not None and parameters.method == "paper"
    bones = []
    for index, scan in enumerate(scans):
        first, last = (0.4 * (index + part) / len(scans) for part in (0, 1))
        yield Progress(first, "Finding the beam")
        field = fields[index] if fields else find_field(scan)
        resampling = Progress(first, "Resampling the volume")
        picture = yield from in_background(partial(bone_picture, scan, field), resampling)
        steps = search_bone(picture, bone, paper=paper)
        bones.append((yield from portion(steps, first, last)))
    fitting = register_bones(
        bones, level, cranial, parameters, model=model, landmarks=landmarks, start=start
    )
    return (yield from portion(fitting, 0.4, 1))


def register_bones(
    bones: Sequence[Bone],
    level: str,
    cranial: str,
    parameters: RegistrationParameters | None = None,
    *,
    model: SpineModel | None = None,
    landmarks: Sequence[Landmark] = (),
    start: Array | None = None,
) -> Steps[Fit]:
    """`register`, for volumes whose bone has been found already."""
    level, views = gap_named(level), []
    for bone in bones:
        views.append(
            (yield from in_background(View(bone).prepared, Progress(0, "Mapping the bone")))
        )
    problem = Problem(
        tuple(views), GAPS.index(level), landmarks, parameters or RegistrationParameters()
    )
    upright = upright_at(model or SpineModel.load(), problem.gap)
    stated = stated_frame(views[0], cranial)
    frame = stated if start is None else _rigid(start) @ stated
    yield Progress(0, "Searching for the spine", upright.moved(frame).meshes)
    starts = yield from portion(search(views, upright, frame), 0.05, 0.2)
    trials = yield from portion(try_starts(problem, starts), 0.2, 0.4)
    if problem.parameters.method == "paper":  # the search then serves only the verdict
        fitting = fit_mixture(problem, upright.moved(frame))
    else:
        fitting = refine(problem, trials[0].spine)
    spine = yield from portion(fitting, 0.4, 0.75)
    yield Progress(0.75, "Checking the head direction", spine.meshes)
    starts = yield from portion(search(views, upright, frame @ HEAD_OVER_HEELS), 0.75, 0.85)
    reversed_trials = yield from portion(try_starts(problem, starts), 0.85, 1)
    spine = spine.with_modes(len(spine.model.shape_modes))  # unused modes are doubt too
    yield Progress(1, "Judging the fit")
    fit = Fit(level, spine, problem.posterior(spine), problem.views, upright.moved(stated).meshes)
    return judged(fit, problem, trials, reversed_trials[0])


def check_volumes(scans: Sequence[Scan]) -> None:
    if not scans:
        raise InputError("There is no scan to fit. Choose an ultrasound volume.")
    for scan in scans:
        if scan.kind is Kind.SWEEP:
            raise InputError("A fit needs a volume, not a sweep. Reconstruct the sweep first.")
        if scan.kind is not Kind.VOLUME:
            raise InputError(
                f"A fit needs a 3D volume, and this is a {scan.kind} with no depth between its "
                "pictures. Export the volume with its spacing."
            )
        if min(scan.pixels.shape) < SMALLEST_SIDE:
            raise InputError(f"A fit needs a volume of {SMALLEST_SIDE} slices or more each way.")
        if not scan.calibrated:
            raise InputError("The volume's voxel size is unknown. Give its spacing in mm.")


def _rigid(start: Array) -> Array:
    turn = start[:3, :3]
    upright = np.isfinite(start).all() and np.linalg.det(turn) > 0
    if not (upright and np.allclose(turn @ turn.T, np.eye(3), atol=0.02)):
        raise InputError("The start is scaled or mirrored. Reset it, and only move or turn it.")
    return start


def gap_named(text: str) -> str:
    """The name of a gap, however it is typed: L3-L4, l3/l4, L3-4 or L3L4."""
    named = re.fullmatch(r"L(\d)\W*([LS]?)(\d)", text.strip().upper().replace("_", "-"))
    level = f"L{named[1]}-{named[2] or 'L'}{named[3]}" if named else text
    if level == "L5-S1":
        raise InputError(
            "L5-S1 cannot be fitted, since the model has no sacrum. Centre the scan on L4-L5."
        )
    if level not in GAPS:
        raise InputError(f"The level is {text!r}; it must be one of {', '.join(GAPS)}.")
    return level
