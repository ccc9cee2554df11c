"""The common path: segment, and read what was found. Then the sliders, which act at once."""

from typing import NamedTuple

from spineus.findings import Verdict
from spineus.mrml import segments, views
from spineus.scoliosis import CurveParameters
from spineus.segmentation import SegmentationParameters
from spineus.segmentation.regularise import RegulariseParameters
from spineus.segmentation.review import Proposal
from spineus.steps import Steps, finish, portion
from spineus.widgets.form import SHADES, Button
from spineus.widgets.panel import Panel
from spineus.widgets.progress import add_progress
from spineus.widgets.settings import add_parameters, add_presets
from spineus.widgets.words import tr as _
from spineus.widgets.words import translated
from SpineUSSegmentationLib.scene import keys, segmenting
from SpineUSSegmentationLib.scene.keys import Role
from SpineUSSegmentationLib.scene.requests import SegmentationRequest
from SpineUSSegmentationLib.scene.result import Result
from SpineUSSegmentationLib.sections.points import redraw


def add_segment(panel: Panel) -> None:
    def this_frame() -> Steps[None]:
        yield from _find_frames(panel)
        yield from segmenting.segment_frame(panel.source, panel.state, panel.frame)

    def all_frames() -> Steps[None]:
        yield from _find_frames(panel)
        scan = yield from portion(panel.source.read(), 0, 0.05)
        yield from portion(segmenting.segment_all(panel.source, panel.state, scan), 0.05, 1)

    def notice_edits() -> None:
        result = Result(panel.source)
        result.layer.follow_grid()
        if not panel.busy:
            result.notice(panel.frame)

    panel.form(active=lambda: not panel.is_live, hide=True).when(panel.has_scan).buttons(
        Button(
            _("Segment this frame"),
            this_frame,
            _("Segment the frame in the red view."),
            name="Segment this frame",
        ),
        Button(
            _("All frames"),
            all_frames,
            _("Segment every frame, with agreement between neighbours. Your edits are kept."),
            lambda: panel.source.frame_count(panel.field) > 1,
        ),
        main=True,
    )
    add_progress(panel.form(active=lambda: True))
    form = panel.form(active=lambda: has_result(panel))
    form.note(
        lambda: _frame_status(panel),
        lambda: SHADES[Verdict.DOUBTFUL] if _frame_state(panel).needs_care else "",
    )
    form.note(lambda: _scan_status(panel))
    for role in (Role.SEGMENTATION, f"{Role.SEGMENTATION} shown"):
        panel.watch(role, *segments.EDIT_EVENTS)
    panel.on_change.append(notice_edits)


def add_tuning(panel: Panel) -> None:
    def choose_map(name: str | None) -> None:
        panel.state.set(keys.MAP, name)
        views.overlay(None)
        update_frame(panel)

    def follow() -> None:
        (update_frame if panel.state.get(keys.FOLLOW) else _update_map)(panel)

    def drop_map() -> None:
        """It follows the frames only while this module is open."""
        if views.is_overlaid(panel.source.state.node(Role.MAP)):
            views.overlay(None)

    def tune() -> None:
        with panel.source.held_still():
            update_frame(panel, tuned=True)
            redraw(panel)

    def uses_lda() -> bool:
        method = panel.state.parameters(SegmentationParameters).method
        return panel.has_picture() and method == "lda"

    form = panel.form(_("Tuning and presets"), panel.has_picture)
    form.choice(
        _("Overlay"),
        {_("none"): None} | {translated(name): name for name in segmenting.MAPS},
        lambda: panel.state.get(keys.MAP),
        choose_map,
        _("A class probability, or one of the features of Berton 2016, over the shown frame."),
    )
    form.check(
        _("Segment frames as they are shown"),
        lambda: panel.state.get(keys.FOLLOW),
        lambda on: panel.state.set(keys.FOLLOW, on),
        _("Once one frame is segmented, the result follows as you scroll or play."),
    )
    of_lda = list(RegulariseParameters.definitions())
    others = [name for name in SegmentationParameters.definitions() if name not in of_lda]
    add_parameters(form, SegmentationParameters, tune, others)
    add_presets(form, [SegmentationParameters, CurveParameters], tune)
    lda_form = panel.form(_("Rules of the lda method"), uses_lda, hide=True)
    add_parameters(lda_form, SegmentationParameters, tune, of_lda)
    panel.on_frame.append(follow)
    panel.on_scan.append(follow)
    panel.on_leave.append(drop_map)


def has_result(panel: Panel) -> bool:
    return panel.has_scan() and Result(panel.source).exists


def update_frame(panel: Panel, *, tuned: bool = False) -> None:
    """Bring the shown frame up to date with the settings."""
    if panel.is_live:
        panel.live.read_again()
        return
    source, frame, result = panel.source, panel.frame, Result(panel.source)
    if (tuned or result.exists) and not _is_current(panel, result.log.proposals.get(frame)):
        finish(segmenting.segment_frame(source, panel.state, frame))
    _update_map(panel)


def _is_current(panel: Panel, proposal: Proposal | None) -> bool:
    request = SegmentationRequest.of(panel.source, panel.state)
    return proposal is not None and proposal.request == request.digest


def _update_map(panel: Panel) -> None:
    if name := panel.state.get(keys.MAP):
        segmenting.show_map(panel.source, panel.state, panel.frame, name)


def _find_frames(panel: Panel) -> Steps[None]:
    yield from panel.source.digested()
    if (yield from segmenting.find_frames(panel.source)):
        panel.show_scan()


class _FrameState(NamedTuple):
    text: str
    needs_care: bool = False


def _frame_status(panel: Panel) -> str:
    text = _frame_state(panel).text
    if len(Result(panel.source).frames) == 1:
        return text
    return _("Frame {number}: {state}").format(number=panel.frame + 1, state=text)


def _frame_state(panel: Panel) -> _FrameState:
    log, frame = Result(panel.source).log, panel.frame
    if made := log.standing.get(frame):
        decision = translated(made.decision).capitalize()
        text = _("{decision} by {reviewer}. Reruns keep it.")
        return _FrameState(text.format(decision=decision, reviewer=made.reviewer))
    if (made := log.decisions.get(frame)) and made.picture != log.picture(frame):
        return _doubted(_("The scan has changed since this frame's review."))
    if made:
        return _doubted(_("Edited since its review."))
    if frame in log.edits:
        return _FrameState(_("Edited. Reruns and sliders leave it as it is."))
    if (proposal := log.proposals.get(frame)) is None:
        return _FrameState(_("Not segmented yet."))
    if not _is_current(panel, proposal):
        text = _("OUT OF DATE. The scan or the settings have changed. Segment it again.")
        return _FrameState(text, needs_care=True)
    return (_doubted if proposal.doubtful else _FrameState)(_found(proposal))


def _doubted(text: str) -> _FrameState:
    return _FrameState(_("{state} Doubtful: check it.").format(state=text), needs_care=True)


def _found(proposal: Proposal) -> str:
    if not proposal.found:
        return _("No spinous process found.")
    return process_words(proposal.depth_mm, proposal.confidence)


def process_words(depth_mm: float | None, confidence: float) -> str:
    if depth_mm:
        text = _("Spinous process {mm:.0f} mm deep, confidence {confidence:.0%}.")
    else:
        text = _("Spinous process, confidence {confidence:.0%}.")
    return text.format(mm=depth_mm, confidence=min(confidence, 0.99))


def _scan_status(panel: Panel) -> str:
    result = Result(panel.source)
    if len(result.frames) == 1:
        return ""
    log, request = result.log, SegmentationRequest.of(panel.source, panel.state).digest
    older = len({n for n, made in log.proposals.items() if made.request != request} - log.amended)
    if older:
        text = _("{done} of {count} frames segmented, {older} of them with earlier settings.")
    else:
        text = _("{done} of {count} frames segmented.")
    return text.format(done=len(log.proposals), count=len(result.frames), older=older)
