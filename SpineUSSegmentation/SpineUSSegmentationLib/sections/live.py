"""Live frames: the process and the windows follow the probe, and a recorded back grows."""

from collections.abc import Callable

from spineus.findings import Verdict
from spineus.live import GrowingSweep, Steadier, Tracking
from spineus.mrml.source import Source
from spineus.scan import Scan
from spineus.segmentation import Segmentation, SegmentationParameters, Window, classify
from spineus.steps import finish
from spineus.widgets.form import Form
from spineus.widgets.live_section import add_live, add_recording
from spineus.widgets.panel import Panel
from spineus.widgets.reader import Reader, Show
from spineus.widgets.words import tr as _
from spineus.widgets.words import worded
from SpineUSSegmentationLib.scene import classifiers, keys, live, segmenting
from SpineUSSegmentationLib.scene.requests import SegmentationRequest
from SpineUSSegmentationLib.scene.result import Result
from SpineUSSegmentationLib.sections.scoliosis import add_start
from SpineUSSegmentationLib.sections.segment import process_words


def add_live_frames(panel: Panel) -> None:
    def add_own(form: Form) -> None:
        add_recording(form, panel)
        add_start(form, lambda start: panel.source.state.set(keys.START, start))

    panel.live.reader_of, panel.live.carried = FrameReader, [keys.START]
    add_live(panel, add_own)


def measure_after_recording(panel: Panel, measure: Callable[[], object]) -> None:
    def go_on() -> object:
        panel.section = panel.unfold(_("Scoliosis"))
        return measure()

    panel.live.measure = go_on


class FrameReader(Reader):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._steadier = Steadier()
        self._found: Segmentation | None = None
        self._back: live.SweepView | None = None

    @property
    def sweep(self) -> GrowingSweep | None:
        return self._back.sweep if self._back else None

    def frame(self, scan: Scan, has_contact: bool, tracking: Tracking) -> None:
        source, settings, field = self.source, self.settings, self.source.field()
        if not has_contact:
            self.forget()
            return
        classifier = classifiers.in_use(settings)
        evidence = classify(scan, field, 0, classifier)
        parameters = settings.parameters(SegmentationParameters)
        self._found = self._steadier.segment(evidence, classifier, parameters)
        live.draw_frame(source, self._found)
        if name := settings.get(keys.MAP):
            segmenting.put_map(source, evidence, name)
        if self._back and tracking is Tracking.GOOD and scan.calibrated:
            self._back.sweep.add(evidence.picture, self._found.frames[0].process)
            self._back.draw()
        elif self._back:
            self._back.sweep.interrupt()

    def volume(self, scan: Scan, show: Show) -> None:
        self.forget()
        show(None)

    def forget(self) -> None:
        self._steadier, self._found = Steadier(), None
        live.clear_frame(self.source)
        if self._back:
            self._back.sweep.interrupt()

    def keep(self, frozen: Source) -> None:
        if self._found:
            request = SegmentationRequest.of(frozen, self.settings)
            finish(Result(frozen).put(self._found, range(1), request.digest))

    def begin_sweep(self) -> None:
        self._back = live.SweepView(self.source, GrowingSweep(self.source.state.get(keys.START)))

    def end_sweep(self) -> None:
        if self._back:
            self._back.clear()
        self._back = None

    def words(self) -> tuple[str, Verdict | None]:
        lines, needs_care = [], False
        if (sweep := self.sweep) and sweep.axes:
            text = _("{mm:.0f} mm swept. Processes found: {count}.")
            lines.append(text.format(mm=sweep.length_mm, count=len(sweep.points)))
            if needs_care := len(sweep.missed) > 0:
                lines.append(_("MISSED A STRETCH. Sweep again over what is boxed in red."))
        if self._found:
            (frame,) = self._found.frames
            if process := frame.process:
                lines.append(process_words(process.depth_mm, process.confidence))
            elif not frame.windows:
                lines.append(_("No spinous process or window found."))
            lines += map(_window_words, frame.windows)
            needs_care |= frame.doubtful and not self._back  # a sweep is judged as a whole
        elif self.source.field().is_volume:
            lines.append(_("Freeze a volume to segment it. SSM Registration follows live ones."))
        return "\n".join(lines), Verdict.DOUBTFUL if needs_care else None


def _window_words(window: Window) -> str:
    text = _("Window {number}: {findings}")
    return text.format(number=window.number, findings=worded(window.findings()))
