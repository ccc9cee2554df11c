"""From scans of a stated level to a judged fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spineus.arrays import Array
from spineus.checks import checked
from spineus.errors import InputError
from spineus.network import Network, shipped_predictor
from spineus.registration.bone import Bone, BoneParameters, bone_picture, search_bone
from spineus.registration.fit import Fit
from spineus.registration.landmarks import Landmark
from spineus.registration.levels import gap_named, namings, stretch_for, whole_spine
from spineus.registration.movement import with_movement_judged
from spineus.registration.observation import Observation
from spineus.registration.paper import fit_mixture
from spineus.registration.paper_bone import PAPER_FILTERS, find_crests, paper_picture
from spineus.registration.parameters import RegistrationParameters
from spineus.registration.refine import Hypothesis, Problem, refine, try_starts
from spineus.registration.start import search, stated_frame, upright_at, with_bent_starts
from spineus.registration.sweep import observe_sweep
from spineus.registration.verdict import Rivals, judged
from spineus.registration.volume import VolumeObservation
from spineus.scan import Field, Kind, Scan, find_field
from spineus.scan.axes import sweep_axes
from spineus.scan.scan import SMALLEST_SIDE
from spineus.shape import SpineModel
from spineus.steps import Progress, Steps, in_background, portion

HEAD_OVER_HEELS = np.diag([-1.0, 1, -1, 1])


@checked
def register(
    scans: Sequence[Scan],
    level: str,
    cranial: str,
    parameters: RegistrationParameters | None = None,
    *,
    bone: BoneParameters | None = None,
    fields: Sequence[Field] | None = None,
    model: SpineModel | None = None,
    predictor: Network | None = None,
    landmarks: Sequence[Landmark] = (),
    start: Array | None = None,
) -> Steps[Fit]:
    """Fit a spine model to ultrasound scans of one level, and judge the fit.

    Parameters
    ----------
    scans : sequence of Scan
        Calibrated volumes or short tracked sweeps that share one frame.
    level : str
        The gap that the first scan is centred on, from "T10-T11" to "L5-S1".
    cranial : {"R", "A", "S", "L", "P", "I"}
        The direction of its header that points to the head. A wrong one swaps left and right.
    parameters : RegistrationParameters, optional
    bone : BoneParameters, optional
        How the bone surface is found.
    fields : sequence of Field, optional
        One for each scan. By default they are found from the pictures.
    model : SpineModel, optional
        The default is the shipped one; `patient_model` makes one of a patient's own bones.
        L1 to L5 are fitted, with any other bones that a scan of the level may show.
    predictor : Network, optional
        What tells bone from other echoes. The default is the shipped network.
    landmarks : sequence of Landmark, optional
        Points on bone, in RAS, which pull the fit.
    start : (4, 4) array, optional
        A rigid transform of `Fit.start`, in mm, near which the spine is sought.

    Returns
    -------
    Steps of Fit
        Each step's `preview` holds the meshes so far.

    Examples
    --------
    >>> from spineus.simulation import sample_volume
    >>> from spineus.steps import finish
    >>> fit = finish(register([finish(sample_volume()).scan], "L3-L4", "S"))
    >>> print(fit.verdict, *fit.meshes)
    good L1 L2 L3 L4 L5
    """
    gap_named(model or whole_spine(), level)
    check_scans(scans)
    method, seen = (parameters or RegistrationParameters()).method, []
    for index, scan in enumerate(scans):
        first, last = (0.4 * (index + part) / len(scans) for part in (0, 1))
        yield Progress(first, "Finding the beam")
        field = fields[index] if fields else find_field(scan)
        steps = observe(scan, field, method, bone or BoneParameters(), predictor)
        seen.append((yield from portion(steps, first, last)))
    fitting = fit_observations(
        seen, level, cranial, parameters, model=model, landmarks=landmarks, start=start
    )
    return (yield from portion(fitting, 0.4, 1))


def observe(
    scan: Scan, field: Field, method: str, parameters: BoneParameters, predictor: Network | None
) -> Steps[Observation]:
    if scan.kind is Kind.SWEEP:
        check_sweep_method(method)
        axes, predictor = sweep_axes(scan, field), predictor or shipped_predictor()
        return (yield from observe_sweep(scan, field, axes, predictor, parameters))
    bone = yield from portion(_bone_in(scan, field, method, parameters, predictor), 0, 0.95)
    return (yield from portion(observe_bone(bone), 0.95, 1))


def observe_bone(bone: Bone) -> Steps[Observation]:
    mapping = Progress(0, "Mapping the bone")
    return (yield from in_background(VolumeObservation(bone).prepared, mapping))


def _bone_in(
    scan: Scan, field: Field, method: str, parameters: BoneParameters, predictor: Network | None
) -> Steps[Bone]:
    resampling = Progress(0, "Resampling the volume")
    if method == "paper":
        picture = yield from in_background(partial(paper_picture, scan, field), resampling)
        return (yield from find_crests(picture, PAPER_FILTERS[parameters.filter]))
    predictor = predictor or shipped_predictor()
    picture = yield from in_background(
        partial(bone_picture, scan, field, predictor=predictor), resampling
    )
    return (yield from search_bone(picture, parameters, predictor=predictor))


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
    observations = []
    for bone in bones:
        observations.append((yield from observe_bone(bone)))
    return (
        yield from fit_observations(
            observations,
            level,
            cranial,
            parameters,
            model=model,
            landmarks=landmarks,
            start=start,
        )
    )


def fit_observations(
    observations: Sequence[Observation],
    level: str,
    cranial: str | Array,
    parameters: RegistrationParameters | None = None,
    *,
    model: SpineModel | None = None,
    landmarks: Sequence[Landmark] = (),
    start: Array | None = None,
) -> Steps[Fit]:
    """`register`, for observations of any kind. `cranial` may be a unit vector."""
    chain = model or whole_spine()
    gap = gap_named(chain, level)
    model = stretch_for(chain, gap)
    unguided = Problem(tuple(observations), model.gaps.index(gap))
    problem = Problem(
        unguided.observations, unguided.gap, landmarks, parameters or unguided.parameters
    )
    upright, stated = upright_at(model, problem.gap), stated_frame(observations[0], cranial)
    frame = stated if start is None else _rigid(start) @ stated
    yield Progress(0, "Searching for the spine", upright.moved(frame).meshes)
    starts = yield from portion(search(observations, upright, frame), 0.05, 0.15)
    starts = with_bent_starts(starts, observations[0], problem.gap)
    guided = free = yield from portion(try_starts(problem, starts), 0.15, 0.3)
    if problem.parameters.method == "paper":  # the search then serves only the verdict
        fitting = fit_mixture(problem, upright.moved(frame))
    else:
        fitting = refine(problem, guided[0].spine)
    spine = yield from portion(fitting, 0.3, 0.55)

    def hypotheses_near(*frames: Array) -> Steps[list[Hypothesis]]:
        starts = []
        for each in frames:
            found = yield from portion(search(observations, upright, each), 0, 0.4)
            starts += with_bent_starts(found, observations[0], problem.gap)
        return (yield from portion(try_starts(unguided, starts), 0.4, 1))

    yield Progress(0.55, "Checking the head direction", spine.meshes)
    frames = [stated] if start is None else [stated, frame]
    if (
        landmarks
        or start is not None
        or problem.parameters.stiffness != unguided.parameters.stiffness
    ):
        free = yield from portion(hypotheses_near(*frames), 0.55, 0.65)
    upside_down = yield from portion(
        hypotheses_near(*(f @ HEAD_OVER_HEELS for f in frames)), 0.65, 0.75
    )
    named = yield from portion(namings(problem, spine, chain), 0.75, 0.95)
    yield Progress(0.95, "Judging the fit")
    spine = spine.with_modes(model.mode_count)  # unused modes are doubt too
    fit = Fit(problem, spine, upright.moved(stated), namings=named, whole=chain)
    fit = judged(fit, Rivals(guided, free, upside_down))
    return (yield from portion(with_movement_judged(fit), 0.95, 1))


def restore_fit(
    stored: Mapping[str, Any], observations: Sequence[Observation], model: SpineModel | None = None
) -> Fit:
    """The fit that gave `Fit.stored`, on the same scans and model. Nothing is fitted again."""
    chain = model or whole_spine()
    gap = gap_named(chain, stored["level"])
    return replace(Fit.restored(stored, observations, stretch_for(chain, gap)), whole=chain)


def check_sweep_method(method: str) -> None:
    if method == "paper":
        raise InputError("The paper's method needs a volume. Reconstruct the sweep first.")


def check_scans(scans: Sequence[Scan]) -> None:
    if not scans:
        raise InputError("There is no scan to fit. Choose an ultrasound volume or tracked sweep.")
    for scan in scans:
        if scan.kind is Kind.SWEEP:
            if not scan.calibrated:
                raise InputError("The sweep's pixel size is unknown. Give its spacing in mm.")
            continue
        if scan.kind is not Kind.VOLUME:
            raise InputError(
                f"A fit needs a 3D volume or a tracked sweep, and this is a {scan.kind} with no "
                "depth between its pictures. Export the volume with its spacing."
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
