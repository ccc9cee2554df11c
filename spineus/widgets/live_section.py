"""The rows that take the main button's place while frames arrive, and the ways to get there."""

from collections.abc import Callable

from spineus.findings import Verdict
from spineus.live import Tracking
from spineus.mrml.keys import ScanRole
from spineus.mrml.state import State
from spineus.widgets.form import SHADES, Button, Form
from spineus.widgets.live_session import SECTION, Session
from spineus.widgets.panel import Panel
from spineus.widgets.progress import add_status
from spineus.widgets.words import tr as _


def add_live(panel: Panel, add_own: Callable[[Form], object] = lambda form: None) -> None:
    """`add_own` adds the module's rows. The words come last, so that no button jumps."""
    live = panel.live

    def was_taken() -> bool:
        views = (s for s in State.of_all_scans().values() if s.node(ScanRole.FEED))
        return panel.has_scan() and any(panel.scan in s.nodes(ScanRole.TAKEN) for s in views)

    def can_change_patient() -> bool:
        return bool(live.session and not (live.session.player or is_recording(panel)))

    def add_words(words: Callable[[Session], tuple[str, Verdict | None]]) -> None:
        def now() -> tuple[str, Verdict | None]:
            return words(live.session) if live.session else ("", None)

        live.on_frame.append(form.note(lambda: now()[0], lambda: SHADES.get(now()[1] or "", "")))

    outer = panel.form(active=lambda: True)
    outer.section = SECTION
    form = outer.only_when(lambda: live.session)
    tip = _("Keep the shown frame and its result as a scan of its own. The scanner goes on.")
    form.only_when(lambda: live.session and not is_recording(panel)).buttons(
        Button(_("Freeze (F)"), live.freeze, tip, key="F"), main=True
    )
    add_own(form)
    tip = _("Clear all that you stated of the last patient. Their scans are kept.")
    form.only_when(can_change_patient).buttons(Button(_("New patient"), live.new_patient, tip))
    add_words(_alarm)
    add_words(lambda session: session.reader.words())
    outer.only_when(was_taken).buttons(
        Button(_("Back to live"), live.start, _("Follow the scanner again. This scan is kept."))
    )
    add_status(outer)


def add_recording(form: Form, panel: Panel) -> None:
    live = panel.live

    def can_record() -> bool:
        return bool(live.session and not is_recording(panel) and not panel.field.is_volume)

    tip = _("Keep every frame with its pose, and see the back grow as you sweep.")
    form.only_when(can_record).buttons(Button(_("Record a sweep (R)"), live.record, tip, key="R"))
    tip = _("End the recording, and measure it.")
    form.only_when(lambda: is_recording(panel)).buttons(
        Button(_("Stop (S)"), live.stop_recording, tip, key="S"), main=True
    )


def add_live_tools(panel: Panel) -> None:
    panel.form(_("Live scanning")).buttons(
        Button(
            _("Go live"),
            panel.live.start,
            _("Follow this scan's node as frames arrive in it. A quick stream needs no click."),
            lambda: not panel.source.clip,
        ),
        Button(
            _("Replay"),
            panel.live.replay,
            _("Play this sweep or clip as if it came from a scanner."),
            lambda: panel.source.clip,
        ),
    )


def is_recording(panel: Panel) -> bool:
    return panel.live.session is not None and panel.live.session.recording is not None


def _alarm(session: Session) -> tuple[str, Verdict | None]:
    alarms = [
        session.problem,
        _("NO NEW FRAMES. This is the last one that arrived.") * session.is_stalled,
        _("NO CONTACT. Put the probe on the skin.") * (not session.view.keeper.has_contact),
        _("TRACKING LOST.") * (session.tracking is Tracking.LOST),
    ]
    if session.recording is None:
        state = _("Replay.") if session.player else _("Live.")
    else:
        state = _("Recording: {count} frames.").format(count=len(session.recording))
        alarms.append(
            _("NOT TRACKED. These frames can give no angle.")
            * (session.tracking is Tracking.ABSENT and len(session.recording) > 2)
        )
    return " ".join([state, *filter(None, alarms)]), Verdict.FAILED if any(alarms) else None
