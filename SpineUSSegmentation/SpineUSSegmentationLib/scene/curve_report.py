"""The scoliosis report, with the earlier visits that the scene keeps for it."""

from dataclasses import replace
from functools import cache, partial
from itertools import count, takewhile
from pathlib import Path

import numpy as np
import slicer.util

from spineus.errors import InputError
from spineus.findings import Finding, Verdict
from spineus.findings.origin import Origin
from spineus.io.output import RESULT
from spineus.io.processes import read_visit
from spineus.mrml import kept
from spineus.mrml.nodes import ijk_to_ras
from spineus.mrml.state import Key, State
from spineus.mrml.steps import Writing
from spineus.report.curve import write_curve_report
from spineus.report.curve_summary import Summary, Translate, summarise
from spineus.report.spine import FittedSweep
from spineus.scan import make_scan
from spineus.scoliosis import Measurement
from spineus.scoliosis.history import History, in_order
from spineus.scoliosis.spine_visit import SpineVisit
from spineus.scoliosis.visits import Visit, VisitLabel
from spineus.steps import Steps, in_background, on_a_thread, portion
from SpineUSSegmentationLib.scene import keys
from SpineUSSegmentationLib.scene.keys import Role, SavedSpine


@cache
def _slot(number: int) -> kept.Slot:
    first = keys.EARLIER_VISIT
    return Key[kept.KeptFile | None](f"{first.name} {number}", None) if number else first


def _slots(state: State) -> list[kept.Slot]:
    return list(takewhile(state.get, map(_slot, count())))


def origins(state: State) -> list[Finding]:
    return [origin for slot in _slots(state) if (origin := kept.origin_of(state, slot))]


def earlier_visits(state: State) -> list[Visit]:
    return [visit for slot in _slots(state) if (visit := kept.opened(state, slot, read_visit))]


def add_earlier(state: State, folder: Path) -> None:
    visit = read_visit(folder)
    in_order([*earlier_visits(state), visit], label(state))
    content = (folder / RESULT).read_bytes()
    kept.keep(state, _slot(len(_slots(state))), Origin.NAMED(name=visit.name), content)


def forget_earlier(state: State) -> None:
    for slot in _slots(state):
        kept.forget(state, slot)


def label(state: State) -> VisitLabel:
    return VisitLabel.typed(*map(state.get, (keys.VISIT, keys.SUBJECT, keys.DATE)))


def summary(
    state: State, measured: Measurement, spine: SavedSpine | None, translate: Translate
) -> Summary:
    """Visits that cannot be compared leave the banner amber, since a progression could hide."""
    findings = spine.findings if spine else ()
    measured = measured.with_axes_judged(findings)
    this = Visit.of(measured, "", SpineVisit.restored(spine.visit) if spine else None)
    try:
        earlier = earlier_visits(state)
        history = History.of(earlier, replace(this, label=label(state)) if earlier else this)
    except InputError as error:
        alone = summarise(measured, History(this, []), findings, translate)
        shade = Verdict.DOUBTFUL if alone.shade is Verdict.GOOD else alone.shade
        return replace(alone, shade=shade, lead=[*alone.lead, translate(str(error))])
    return summarise(measured, history, findings, translate)


def write_report(
    state: State, measured: Measurement, spine: Steps[FittedSweep] | None, folder: Path
) -> Steps[None]:
    fitted = None
    if spine is not None:
        fitted = yield from portion(spine, 0, 0.6)
        yield from portion(on_a_thread(fitted.drawn()), 0.6, 0.8)
    node, survey = state.node(Role.PROJECTION), state.get(keys.SURVEY)
    write = partial(
        write_curve_report,
        folder,
        measured,
        node and make_scan(np.array(slicer.util.arrayFromVolume(node)), ijk_to_ras(node)),
        spine=fitted,
        visit=label(state),
        earlier=earlier_visits(state),
        parameters=survey.parameters if survey else None,
        record={"classifier": survey.classifier} if survey else None,
    )
    yield from in_background(write, Writing(0.8, "Writing the report"), writes=True)
