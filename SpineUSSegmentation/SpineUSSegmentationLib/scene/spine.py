"""The spine fitted to a sweep, with the user's corrections and their history.

A change is worked out in full before the scene takes it, so one that is cancelled leaves no trace.
"""

from dataclasses import replace

import numpy as np

from spineus.findings import Verdict
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.network import shipped_predictor
from spineus.registration import Fit, Landmark
from spineus.registration.back import fit_back, restore_back, stored_back
from spineus.registration.sweep import SweepObservation, observe_sweep
from spineus.report.spine import FittedSweep
from spineus.scan.axes import sweep_axes
from spineus.scoliosis import CurveParameters, SpineMeasurement, measure_spine
from spineus.scoliosis.frames import frames_of
from spineus.scoliosis.naming import spinous_tips
from spineus.scoliosis.spine_visit import SpineVisit
from spineus.shape import Level, SpineModel
from spineus.steps import Progress, Steps, portion
from SpineUSSegmentationLib.scene import keys, spine_view
from SpineUSSegmentationLib.scene.keys import Corrections, SavedSpine, SavedVertebra
from SpineUSSegmentationLib.scene.requests import BoneRequest, SpineRequest

UNDO_DEPTH = 12
SAME_VERTEBRA_MM = 15.0


def is_wanted(source: Source, settings: State) -> bool:
    return settings.get(keys.FIT_SPINE) and source.state.get(keys.START) is not None


def current(source: Source, settings: State) -> SavedSpine | None:
    """The last fit, if to measure again would give the same."""
    saved = source.state.get(keys.SPINE)
    if saved is None or not is_wanted(source, settings):
        return None
    smallest = settings.parameters(CurveParameters).smallest_curve_deg
    holds = saved.bone == BoneRequest.of(source).digest and saved.smallest_curve_deg == smallest
    return saved if holds else None


def refit(source: Source, settings: State) -> Steps[None]:
    """Corrections are kept, unless the sweep was moved from under them."""
    saved = source.state.get(keys.SPINE)
    if saved and saved.placement != source.placement():
        saved = None
    yield from _apply(source, settings, saved.corrections if saved else Corrections(), saved)
    if saved is None:
        source.state.clear(keys.SPINE_HISTORY)


def correct(source: Source, settings: State, corrections: Corrections) -> Steps[None]:
    state, before = source.state, source.state.get(keys.SPINE)
    assert before is not None
    yield from _apply(source, settings, corrections, before)
    state.set(keys.SPINE_HISTORY, (*state.get(keys.SPINE_HISTORY), before)[-UNDO_DEPTH:])


def undo(source: Source, settings: State) -> Steps[None]:
    *history, last = source.state.get(keys.SPINE_HISTORY)
    yield from _apply(source, settings, last.corrections, last)
    source.state.set(keys.SPINE_HISTORY, tuple(history))


def fitted_sweep(source: Source, settings: State, saved: SavedSpine) -> Steps[FittedSweep]:
    """All that a report needs. A reopened scene has to find the bone again first."""
    seen = yield from portion(_observation(source), 0, 0.9)
    measured = _measured(restore_back(saved.fit, seen), settings, saved.corrections)
    return FittedSweep(measured, (yield from portion(source.read(), 0.9, 1)), source.field())


def _apply(
    source: Source, settings: State, corrections: Corrections, known: SavedSpine | None
) -> Steps[None]:
    """The levels in `corrections` are those of `known`, whose fit is reused if it can be."""
    bone = BoneRequest.of(source).digest
    seen = yield from portion(_observation(source), 0, 0.4)
    fit, name = None, corrections.name
    usable = known if known and known.fit["model"] == SpineModel.load().checksum else None
    if usable is None or (usable.bone, usable.corrections.name) != (bone, name):
        fit = yield from portion(fit_back(seen, name=name), 0.4, 0.7)
        corrections = _carried_over(corrections, known, fit) if known else corrections
    request = SpineRequest(bone, name, corrections.marks).digest
    if usable and usable.request == request:
        fit = restore_back(usable.fit, seen)
    elif fit is None or corrections.marks:
        marks = [Landmark(mark.ras, mark.level) for mark in corrections.marks]
        fit = yield from portion(fit_back(seen, name=name, landmarks=marks), 0.7, 0.9)
    yield Progress(0.9, "Measuring the vertebrae")
    measured = _measured(fit, settings, corrections)
    tips, frames = spinous_tips(fit), frames_of(fit)
    centres = dict(zip(fit.model.levels, fit.spine.poses[:, :3, 3], strict=True))
    films = yield from portion(spine_view.films(measured), 0.92, 1)
    saved = SavedSpine(
        bone=bone,
        request=request,
        placement=source.placement(),
        start=seen.axes.start,
        smallest_curve_deg=settings.parameters(CurveParameters).smallest_curve_deg,
        corrections=corrections,
        fit=stored_back(fit),
        verdict=measured.verdict,
        findings=measured.findings,
        curves=tuple(measured.curves),
        vertebrae={
            level: SavedVertebra(pose, centres[level], tips[level], frames[level])
            for level, pose in measured.vertebrae.items()
        },
        kyphosis_deg=measured.kyphosis_deg,
        lordosis_deg=measured.lordosis_deg,
        axes=measured.axes,
        visit=SpineVisit.of(measured).stored(),
    )
    source.state.set(keys.SPINE, saved)
    spine_view.draw(source, measured, films)
    spine_view.aim_at_films(source, saved)


def _observation(source: Source) -> Steps[SweepObservation]:
    def observe() -> Steps[SweepObservation]:
        scan, field = (yield from portion(source.read(), 0, 0.1)), source.field()
        axes = sweep_axes(scan, field, source.state.get(keys.START))
        return (yield from portion(observe_sweep(scan, field, axes, shipped_predictor()), 0.1, 1))

    return source.remember_steps("bone of the sweep", BoneRequest.of(source).digest, observe())


def _measured(fit: Fit, settings: State, corrections: Corrections) -> SpineMeasurement:
    mobile = set(fit.model.levels) - {Level.S1}
    ends = [(a, b) for a, b in corrections.ends if a != b and {a, b} <= mobile]
    return measure_spine(fit, settings.parameters(CurveParameters), ends=ends)


def _carried_over(corrections: Corrections, known: SavedSpine, fit: Fit) -> Corrections:
    """A correction belongs to a bone, whatever that is now called."""
    if fit.verdict is Verdict.FAILED or not known.vertebrae:
        return corrections
    now = {}
    for level, old in known.vertebrae.items():
        apart = np.linalg.norm(fit.spine.poses[:, :3, 3] - old.origin, axis=1)
        if apart.min() < SAME_VERTEBRA_MM:
            now[level] = fit.model.levels[int(apart.argmin())]
    marks = (replace(x, level=now[x.level]) for x in corrections.marks if x.level in now)
    ends = ((now[a], now[b]) for a, b in corrections.ends if a in now and b in now)
    return replace(corrections, marks=tuple(marks), ends=tuple(ends))
