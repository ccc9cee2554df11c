"""From the panel's inputs to a fit in the scene."""

import zlib
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from spineus.archive import DATA
from spineus.errors import InputError
from spineus.findings import Finding
from spineus.findings.fit import FitDoubt
from spineus.io import Point
from spineus.mrml import kept
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.mrml.steps import previewed
from spineus.network import shipped_predictor
from spineus.planning import PlanParameters, plan_injection
from spineus.registration import Fit, Landmark, RegistrationParameters
from spineus.registration.bone import BoneParameters
from spineus.registration.levels import whole_spine
from spineus.registration.observation import Observation
from spineus.registration.pipeline import (
    check_scans,
    check_sweep_method,
    fit_observations,
    observe_bone,
)
from spineus.registration.sweep import SweepObservation, observe_sweep
from spineus.registration.sweep_fit import fit_swept, restored_fit, stored_fit
from spineus.scan import Kind
from spineus.scan.axes import STARTS, sweep_axes
from spineus.shape import SpineModel
from spineus.steps import Progress, Steps, in_background, portion
from SSMRegistrationLib.scene import keys, own_bones, targets, vertebrae
from SSMRegistrationLib.scene.bone import find_bone, put_bone
from SSMRegistrationLib.scene.keys import FitRole
from SSMRegistrationLib.scene.requests import FitRequest, PlanRequest

GROUPS = (BoneParameters, RegistrationParameters, PlanParameters)
OUT_OF_DATE = "out of date"
SHIPPED_MODEL = DATA / "spine-model.npz"


def fit_spine(source: Source, settings: State) -> Steps[None]:
    """Fit, plan and show. The scene's results change only once all of it has succeeded."""
    yield from source.digested()
    request, state = PlanRequest.of(source, settings), source.state
    try:
        fitting = previewed(_fit(source, settings, request.fit), partial(vertebrae.preview, source))
        fit = yield from portion(source.remember_steps("fit", request.fit.digest, fitting), 0, 0.7)
        planning = plan_injection(fit, request.plan, level_confirmed=request.level_confirmed)
        plan = yield from portion(planning, 0.7, 1)
    finally:
        state.remove(FitRole.CONVERGING)
    yield from in_background(lambda: fit.uncertainty_mm, Progress(1, "Showing the vertebrae"))
    state.unhide(OUT_OF_DATE)
    shown = fit.level, fit.verdict, fit.findings, fit.axes, fit.centre, tuple(fit.meshes)
    earlier = state.get(keys.FIT)
    state.set(
        keys.FIT, keys.SavedFit(request.digest, *shown, stored_fit(fit), _model_checksum(settings))
    )
    vertebrae.put_fit(source, fit, earlier.vertebrae if earlier else ())
    own_bones.put_transforms(source, fit, earlier.vertebrae if earlier else ())
    targets.put_plan(source, plan)
    state.clear(keys.ERRORS)


def fit_afresh(source: Source, settings: State) -> Steps[Fit]:
    """Of a live view's volume, from which the next ones are followed."""
    try:
        return (yield from _fit(source, settings, FitRequest.of(source, settings)))
    finally:
        for role in (FitRole.BONE, FitRole.ENHANCED):  # the next volume would show under them
            source.state.remove(role)


def shown_fit(source: Source, settings: State) -> Steps[Fit]:
    """The scene's fit, restored from its poses and weights. Nothing is fitted again."""
    saved = vertebrae.saved_fit(source)
    if not is_current(source, settings):
        raise InputError("The fit is out of date. Press Fit.")
    if saved.solution is None or saved.model != _model_checksum(settings):
        raise InputError(
            "Another version of SpineUS saved this fit, so it can only be looked at. Press Fit, "
            "check the result, and try again."
        )
    model = yield from portion(_model(source, settings), 0, 0.2)
    seen = yield from portion(_observations(source, settings), 0.2, 1)
    return restored_fit(saved.solution, seen, model)


def _fit(source: Source, settings: State, request: FitRequest) -> Steps[Fit]:
    source.check_scale()
    check_scans([each.sample() for each in source.with_companions()])
    level, cranial, parameters = request.level, request.cranial, request.registration
    if cranial is None or (level is None and cranial not in STARTS):
        raise InputError("Choose the level and the head's direction. Neither can be guessed.")
    if cranial in STARTS and len(request.scans) > 1:
        raise InputError("A sweep along the back is fitted alone. Press Fit one volume only.")
    model = yield from portion(_model(source, settings), 0, 0.1)
    seen = yield from portion(_observations(source, settings), 0.1, 0.4)
    given: dict[str, Any] = {"model": model, "landmarks": landmarks_of(request.landmarks, model)}
    if not isinstance(seen[0], SweepObservation):
        yield Progress(0.4, "Showing the bone")
        put_bone(source, (yield from find_bone(source, settings)))
    if isinstance(seen[0], SweepObservation) and cranial in STARTS:
        steps = fit_swept(seen[0], level, parameters, start=request.start, **given)
    else:
        steps = fit_observations(
            seen, str(level), cranial, parameters, start=request.start, **given
        )
    fit = yield from portion(steps, 0.4, 1)
    # No search of a frozen volume brings back a probe that had slid to another gap.
    return fit.doubted(_slid(fit)) if source.state.get(keys.SLID_FROM) == fit.level else fit


def keep_slide(source: Source, followed: Fit) -> None:
    """Only following sees the probe slide, so later fits of this volume must be told."""
    has_slid = _slid(followed) in followed.findings
    source.state.set(keys.SLID_FROM, followed.level if has_slid else None)


def _slid(fit: Fit) -> Finding:
    return FitDoubt.LEFT_THE_LEVEL(level=fit.level)


def _model(source: Source, settings: State) -> Steps[SpineModel]:
    if source.state.node(FitRole.OWN_BONES) is None:
        return load_model(settings)
    return (yield from own_bones.model_of(source, source.state.get(keys.LEVEL)))


def _observations(source: Source, settings: State) -> Steps[list[Observation]]:
    sources, seen = source.with_companions(), []
    for done, each in enumerate(sources):
        share = done / len(sources), (done + 1) / len(sources)
        seen.append((yield from portion(_observation(each, settings), *share)))
    return seen


def _observation(source: Source, settings: State) -> Steps[Observation]:
    if source.sample().kind is not Kind.SWEEP:
        return (yield from observe_bone((yield from find_bone(source, settings))))
    check_sweep_method(settings.parameters(RegistrationParameters).method)
    scan, field = (yield from portion(source.read(), 0, 0.05)), source.field()
    cranial, bone = source.state.get(keys.CRANIAL), settings.parameters(BoneParameters)
    axes = sweep_axes(scan, field, cranial if cranial in STARTS else None)
    steps = portion(observe_sweep(scan, field, axes, shipped_predictor(), bone), 0.05, 1)
    inputs = source.as_input(), source.placement(), axes, bone
    return (yield from source.remember_steps("sweep", inputs, steps))


def is_current(source: Source, settings: State) -> bool:
    """Whether the scene shows the fit that the panel's inputs would give."""
    try:
        return vertebrae.saved_fit(source).request == PlanRequest.of(source, settings).digest
    except InputError:  # there is no fit, or an added volume can no longer be read
        return False


def withhold_unless(source: Source, is_current: bool) -> None:
    """An earlier fit's needle paths, sides and levels must not be read off the views."""
    if is_current:
        source.state.unhide(OUT_OF_DATE)
    else:
        roles = [*vertebrae.NAMES, *targets.roles(source)]
        own_bones.hide_ct(source)
        source.state.hide(OUT_OF_DATE, map(source.state.node, roles))


def load_model(settings: State) -> SpineModel:
    return kept.opened(settings, keys.MODEL, whole_spine) or whole_spine()


def _model_checksum(settings: State) -> int:
    """The shipped model counts too, since a later release may ship another."""
    return kept.checksum_of(settings, keys.MODEL) or zlib.crc32(SHIPPED_MODEL.read_bytes())


def landmarks_of(points: Iterable[Point], model: SpineModel) -> list[Landmark]:
    return [Landmark.named(np.array(point.ras), point.label, model) for point in points]
