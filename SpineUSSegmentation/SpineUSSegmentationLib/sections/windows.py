"""The shown frame's windows with their depths, a calliper, and each window's best frame."""

from spineus.classes import View
from spineus.findings.windows import WindowNote
from spineus.mrml import views
from spineus.mrml.keys import VIEWS_OF
from spineus.segmentation import Window
from spineus.simulation.samples import sample_paramedian
from spineus.steps import Progress, Steps, in_background
from spineus.widgets.form import SHADES, Button
from spineus.widgets.panel import Panel
from spineus.widgets.scan_chooser import take_scan
from spineus.widgets.watcher import POINT_EVENTS
from spineus.widgets.words import tr as _
from spineus.widgets.words import worded
from SpineUSSegmentationLib.scene import calliper, keys, windows
from SpineUSSegmentationLib.scene.keys import FrameWindows, Role
from SpineUSSegmentationLib.scene.requests import SegmentationRequest
from SpineUSSegmentationLib.scene.result import Result


def add_windows(panel: Panel) -> None:
    def follow() -> None:
        if panel.has_scan() and not panel.busy and panel.state.get(VIEWS_OF) == panel.module:
            shown = _windows(panel)
            windows.draw(panel.source, shown)
            calliper.follow(panel.source, panel.frame, shown)

    def has_anything() -> bool:
        return panel.has_scan() and bool(_current(panel) or calliper.length_mm(panel.source))

    def shade() -> str:
        return SHADES["doubtful"] if any(each.doubtful for each in _windows(panel)) else ""

    panel.on_refresh.append(follow)  # before the rows that read the calliper
    panel.watch(Role.CALLIPER, *POINT_EVENTS)
    form = panel.form(active=has_anything, hide=True)
    form.note(lambda: _view_text(panel), shade)
    form.table(
        (_("Window"), _("Posterior\ncomplex"), _("Laminae"), _("Width")),
        lambda: [[str(each.number), *_lengths(each)] for each in _windows(panel)],
        lambda row: calliper.put_on(panel.source, panel.frame, _windows(panel)[row]),
    )
    form.note(lambda: _calliper_text(panel))
    _add_tools(panel)


def _add_tools(panel: Panel) -> None:
    def sample() -> Steps[None]:
        frame = yield from in_background(sample_paramedian, Progress(0, "Simulating a frame"))
        yield from take_scan(panel, frame.scan, "Simulated paramedian frame")

    def go_to(row: int) -> None:
        views.show_frame(panel.source, panel.field, _best(panel)[row][0])

    form = panel.form(_("Windows for an epidural"), lambda: True)
    form.buttons(
        Button(
            _("Sample paramedian frame"),
            sample,
            _("Simulate a frame beside the spine. Then press Segment this frame."),
        ),
        Button(
            _("Place calliper"),
            lambda: calliper.start_placing(panel.source, panel.frame),
            _("Click the skin, then the echo whose depth you want."),
            lambda: panel.has_scan() and panel.source.sample().calibrated,
        ),
    )
    form.when(panel.has_scan).table(
        (_("Best frame"), _("Window"), _("Posterior\ncomplex")),
        lambda: [[str(n + 1), str(each.number), _lengths(each)[0]] for n, each in _best(panel)],
        go_to,
    )


def _current(panel: Panel) -> dict[int, FrameWindows]:
    if not (panel.source.state.get(keys.WINDOWS) and Result(panel.source).exists):
        return {}
    return windows.current(panel.source, SegmentationRequest.of(panel.source, panel.state).digest)


def _windows(panel: Panel) -> tuple[Window, ...]:
    shown = _current(panel).get(panel.frame)
    return shown.windows if shown else ()


def _best(panel: Panel) -> list[tuple[int, Window]]:
    frames = _current(panel).items()
    best = [(n, each) for n, kept in frames for each in kept.windows if each.number in kept.best]
    return sorted(best, key=lambda pair: pair[1].number)


def _lengths(window: Window) -> list[str]:
    depth = _("no depth")
    if window.depth_mm and window.depth95_mm:
        depth = worded([WindowNote.LENGTH(mm=window.depth_mm, error_mm=window.whole_error_mm)])
    others = window.lamina_depth_mm, window.width_mm
    return [depth, *(_("{mm:.0f} mm").format(mm=mm) if mm else "" for mm in others)]


def _view_text(panel: Panel) -> str:
    if (shown := _current(panel).get(panel.frame)) is None:
        return ""
    lines = [
        {
            View.TRANSVERSE: _("Transverse view."),
            View.SAGITTAL: _("Sagittal view.") if shown.windows else _("Sagittal view, no window."),
            View.OTHER: _("This is neither a transverse nor a sagittal view of the spine."),
        }[shown.view]
    ]
    for window in shown.windows:
        if remarks := window.remarks():
            text = _("Window {number}: {remarks}")
            lines.append(text.format(number=window.number, remarks=worded(remarks)))
    return "\n".join(lines)


def _calliper_text(panel: Panel) -> str:
    length, lines = calliper.length_mm(panel.source), []
    if length:
        lines.append(_("Calliper: {mm:.1f} mm. Drag its ends in the red view.").format(mm=length))
    if length or any(each.lamina_depth_mm or each.depth_mm for each in _windows(panel)):
        lines.append(worded([WindowNote.PRESSED()]))
    return "\n".join(lines)
