"""From a sweep to a judged fit: the spine's centreline, its levels, and then every bone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spineus.checks import checked
from spineus.errors import InputError
from spineus.network import Network, shipped_predictor
from spineus.registration.back.counting import Count, Name, counts
from spineus.registration.back.retrying import retry_poor_bones
from spineus.registration.back.stations import read_stations
from spineus.registration.back.verdict import (
    UPSIDE_DOWN_NATS,
    Counts,
    judged,
    too_short,
)
from spineus.registration.back.weighing import part_of, stepped, weighed
from spineus.registration.fit import Fit
from spineus.registration.landmarks import Landmark
from spineus.registration.placement import Placement
from spineus.registration.refine import Problem
from spineus.registration.sweep import SweepObservation, observe_sweep
from spineus.scan import Field, Scan, find_field
from spineus.scan.axes import STARTS, sweep_axes
from spineus.shape import SpineModel
from spineus.shape.deformity import variants, with_deformity
from spineus.steps import Progress, Steps, in_parallel, portion

FINAL = ((30, 2.0), (45, 1.5), (60, 1.2), (60, 1.0), (60, 1.0))  # as `weighing.STAGES`
SHORTEST_MM = 15.0


@checked
def fit_sweep(
    scan: Scan,
    start: str,
    *,
    field: Field | None = None,
    model: SpineModel | None = None,
    predictor: Network | None = None,
    name: Name | None = None,
    landmarks: Sequence[Landmark] = (),
) -> Steps[Fit]:
    """Fit the spine to a tracked sweep along the back, name its levels, and judge the fit.

    Parameters
    ----------
    scan : Scan
        A tracked sweep of transverse or sagittal frames, in one pass or several.
    start : {"neck", "sacrum"}
        The end of the back at which it began. A wrong one swaps left and right.
    field : Field, optional
        By default it is found from the pictures.
    model : SpineModel, optional
        The default is the shipped one, from T1 to the sacrum.
    predictor : Network, optional
        What finds the bone. The default is the shipped network.
    name : Name, optional
        A level and a position in RAS on that vertebra, from which the others are counted.
    landmarks : sequence of Landmark, optional
        Points on bone, in RAS, which pull the fit.

    Returns
    -------
    Steps of Fit
        It holds the vertebrae that the sweep covers, in mm and in the sweep's RAS.

    Examples
    --------
    >>> from spineus.simulation import sample_sweep
    >>> from spineus.steps import finish
    >>> "L3" in finish(fit_sweep(finish(sample_sweep(frames=160)).scan, "sacrum")).meshes
    True
    """
    if start not in STARTS:
        raise InputError(f"Say where the sweep began: at the {' or the '.join(STARTS)}.")
    field = field or find_field(scan)
    observing = observe_sweep(
        scan, field, sweep_axes(scan, field, start), predictor or shipped_predictor()
    )
    seen = yield from portion(observing, 0, 0.6)
    return (yield from portion(fit_back(seen, model, name=name, landmarks=landmarks), 0.6, 1))


def fit_back(
    seen: SweepObservation,
    model: SpineModel | None = None,
    *,
    name: Name | None = None,
    landmarks: Sequence[Landmark] = (),
) -> Steps[Fit]:
    """`fit_sweep`, for a sweep whose bone has been found already."""
    model = _scoliotic(model)
    if seen.length_mm < SHORTEST_MM:
        return too_short(seen, model)
    upright, turned = yield from portion(read_stations(seen, model), 0, 0.15)
    searches = [(upright, None), (turned, None)] + [(upright, name)] * bool(name)
    counting = in_parallel(lambda each: counts(model, *each), searches, "Counting the levels")
    free, upside_down, *named = yield from portion(counting, 0.15, 0.2)
    if not free:
        return too_short(seen, model)
    if name and not named[0]:
        raise InputError(
            f"That vertebra cannot be {name.level}, since the others in the sweep would have no "
            "names. Check the name, and where the sweep began."
        )
    found = yield from portion(_compared(seen, free, upside_down, name, *named), 0.2, 0.7)
    spine = yield from portion(retry_poor_bones(seen, found.named[0].spine), 0.7, 0.8)
    for done, stage in enumerate(FINAL):
        yield Progress(0.8 + 0.15 * done / len(FINAL), "Fitting the model", spine.meshes)
        spine = stepped(seen, spine, stage, landmarks)
    yield Progress(0.95, "Judging the fit", spine.meshes)
    swept = _swept(seen, spine, landmarks)
    start = part_of(replace(found.named[0].spine, weights=spine.weights[:, :0]), swept)
    spine = part_of(spine, swept)
    problem = Problem((seen,), len(spine.model.gaps) // 2, landmarks)
    return judged(Fit(problem, spine.with_modes(model.mode_count), start), seen, found)


def stored_back(fit: Fit) -> dict[str, Any]:
    """Plain values for JSON, from which `restore_back` gives the fit back."""
    variant = fit.model.record.get("variant", 0)
    model = {"levels": list(fit.model.levels), "variant": variant, "model": fit.model.checksum}
    return fit.stored() | model


def restore_back(
    stored: Mapping[str, Any], seen: SweepObservation, model: SpineModel | None = None
) -> Fit:
    """On the same sweep and model. Nothing is fitted again."""
    whole = variants(_scoliotic(model))[stored["variant"]].model
    if stored["model"] != whole.checksum:
        raise InputError("This spine was fitted with another model. Measure the sweep again.")
    return Fit.restored(stored, [seen], whole.stretch(stored["levels"][0], stored["levels"][-1]))


def _scoliotic(model: SpineModel | None) -> SpineModel:
    return with_deformity(model or SpineModel.load(first="T1", last="S1"))


def _swept(seen: SweepObservation, spine: Placement, landmarks: Sequence[Landmark]) -> slice:
    """Bones beyond the sweep steady a short fit, but nothing is known of them."""
    marked = [spine.model.levels.index(x) for mark in landmarks for x in mark.levels]
    bones = [*np.unique(spine.bones_of(seen.visible(spine))), *marked]
    return slice(min(bones), max(bones) + 1) if len(set(bones)) > 1 else slice(None)


def _compared(
    seen: SweepObservation,
    free: list[Count],
    upside_down: list[Count],
    name: Name | None,
    named: Sequence[Count] = (),
) -> Steps[Counts]:
    head_lead = free[0].evidence - max((each.evidence for each in upside_down), default=0)
    free = yield from portion(weighed(seen, free), 0, 0.6)
    named = (yield from portion(weighed(seen, named), 0.6, 0.9)) if name else free
    if upside_down and abs(head_lead) < UPSIDE_DOWN_NATS:
        rival, *_ = yield from portion(weighed(seen, upside_down), 0.9, 1)
        head_lead = (head_lead + free[0].evidence - rival.evidence) / 2
    return Counts(named, free[0], head_lead, name)
