"""One live view at work: it takes the feed's newest frame whenever it is done with the last."""

import math
import time
from collections.abc import Generator
from dataclasses import replace

from spineus.errors import InputError
from spineus.live import Stream, Tracking
from spineus.live.examination import BREAK_MINUTES
from spineus.mrml import keys, views
from spineus.mrml.feed import Feed
from spineus.mrml.keys import ScanRole
from spineus.mrml.live_view import Carried, LiveView
from spineus.mrml.nodes import in_scene
from spineus.mrml.patient import LivePatient
from spineus.mrml.recording import REPLAY_LINK, Recording
from spineus.mrml.sequences import Clip
from spineus.mrml.state import State
from spineus.scan import Field, Kind, Scan
from spineus.widgets.controller import Callback, Controller
from spineus.widgets.player import Player
from spineus.widgets.reader import Reader
from spineus.widgets.runner import Runner, timer
from spineus.widgets.words import tr as _
from spineus.widgets.words import translated

SECTION = "live"
STALLED_S = {Kind.FRAME: 1.0, Kind.VOLUME: 5.0}
IDLE_MS = 500  # the words are kept up even while no frame comes


class Session:
    def __init__(
        self, panel: Controller, reader: Reader, carried: Carried, told: Callback, played: Callback
    ) -> None:
        """`told` is called when its words may have changed, and `played` at a replay's end."""
        self.panel, self.reader, self._carried, self._told = panel, reader, carried, told
        self.view = LiveView(panel.source)
        self.view.clear()
        self.view.draw_field()
        self._patient = LivePatient(self.view, panel.module, carried)
        self.recording: Recording | None = None
        self.tracking, self.problem, self._shown_at = Tracking.ABSENT, "", time.monotonic()
        self._next, self._idle = timer(self._take, once=True), timer(self._pass_time)
        self._again = timer(lambda: self._try(self._read_shown), once=True)
        self._runner = Runner(self._advance)
        replayed = State.of_scan(self.view.feed).node(ScanRole.REPLAYED)
        clip = replayed and Clip.behind(replayed)
        stream = Stream([REPLAY_LINK] if clip and clip.is_tracked else [])
        self.feed = Feed(self.view.feed, stream, self._wake)
        self.player = clip and Player(clip, self.feed, played)
        self._idle.start(IDLE_MS)
        self._check_patient()
        self._wake()

    @property
    def is_pending(self) -> bool:
        return self._next.isActive() or self._again.isActive() or self._runner.job is not None

    @property
    def is_stalled(self) -> bool:
        longest = STALLED_S[Kind.VOLUME if self.view.keeper.field.is_volume else Kind.FRAME]
        return self._runner.job is None and time.monotonic() - self._shown_at > longest

    def record(self) -> None:
        self.recording = Recording(f"{self.view.feed.GetName()} recording")
        self.reader.begin_sweep()
        if self.player:
            self.player.rewind()

    def end_recording(self) -> Clip | None:
        recording, self.recording = self.recording, None
        if recording is None:
            return None
        self.reader.end_sweep()
        if recording.clip is None or recording.was_deleted:
            return None
        if in_scene(self.view.state.holder):
            self.view.hand_over(recording.clip.proxy, self._carried)
        if recording.was_rescaled:
            State.of_scan(recording.clip.proxy).set(keys.RESCALED, True)
        return recording.clip

    def new_patient(self) -> None:
        self._patient.change()
        self._check_patient()
        self._notify(_("Ready for the next patient. All that you stated of the last is cleared."))

    def read_again(self) -> None:
        self._runner.stop()
        self._again.start(0)

    def close(self) -> None:
        for each in (self._next, self._again, self._idle, self._runner, self.player):
            if each:
                each.stop()
        self.feed.close()
        self.view.clear()

    def _wake(self) -> None:
        """Never within the sender's own call, which may have more to write."""
        try:
            wait_s = self.feed.wait_s()
        except InputError:  # a warping transform, which taking the frame reports
            wait_s = 0
        if wait_s is not None and self._runner.job is None:
            self._next.start(math.ceil(1000 * wait_s))

    def _take(self) -> None:
        def take() -> None:
            if self.feed.wait_s() != 0:
                self._wake()
                return
            self._check_patient()
            pixels, matrix, self.tracking = self.feed.take()
            scan = self.view.scan_of(pixels, matrix)
            if self.recording is not None:
                self._record(self.recording, scan)
            if views.shown_scan() is self.view.source.node:  # or we would steer another's view
                self._read(scan)
            if self.view.keeper.has_contact:
                self._patient.see(scan)
            if self.recording is not None and self.view.state.get(keys.RESCALED):
                self.recording.was_rescaled = True

        self._try(take)

    def _read_shown(self) -> None:
        scan = self.view.source.sample()
        self._read(replace(scan, pixels=scan.pixels.copy()))

    def _record(self, recording: Recording, scan: Scan) -> None:
        if recording.was_deleted or (len(recording) and not self.view.keeper.has_grid_of(scan)):
            clip, panel = self.end_recording(), self.panel
            text = _("The scanner's depth has changed. The recording until then is kept as {name}.")
            panel.section = SECTION
            panel.message = (
                text.format(name=clip.proxy.GetName()) if clip else _("The recording was deleted.")
            )
            panel.watcher.wake()
            return
        recording.add(scan, self.tracking)
        if len(recording) == 1 and recording.clip:
            self.view.hand_over(recording.clip.proxy, self._carried)
            known, feed = State.of_scan(recording.clip.proxy), State.of_scan(self.view.feed)
            known.set(keys.MARKER, feed.get(keys.MARKER) if self.player else self.feed.marker)

    def _read(self, scan: Scan) -> None:
        def show(field: Field | None = None) -> None:
            if self.view.show(scan, field):
                self.panel.watcher.wake()
            self._shown_at, self.problem = time.monotonic(), ""

        if scan.kind is Kind.FRAME:
            show()
            self.reader.frame(scan, self.view.keeper.has_contact, self.tracking)
        elif isinstance(steps := self.reader.volume(scan, show), Generator):
            self._runner.start(steps, ())

    def _advance(self, tick: Callback) -> None:
        self._try(tick)
        if self._runner.job is None:
            self._wake()

    def _try(self, work: Callback) -> None:
        """A frame that fails loses its overlay, and the next one is tried. Recording goes on."""
        if not (in_scene(self.view.source.node) and in_scene(self.view.feed)):
            return  # the panel is about to notice
        try:
            work()
        except Exception as error:
            self.reader.forget()
            if isinstance(error, InputError):
                self.problem = translated(str(error))
            else:
                self.problem = _("SpineUS met a fault of its own. The error log has details.")
                raise
        finally:
            self._tell()

    def _pass_time(self) -> None:
        self._try(self._check_patient)

    def _check_patient(self) -> None:
        was_recording, clip, news = self.recording is not None, None, []
        if has_left := self._patient.has_left():
            clip = self.end_recording()
            self._patient.change()
        if self._patient.forget_the_last():
            self._runner.stop()
            self.reader.forget()
            text = _(
                "What you stated of the last patient is cleared, as after any break of over "
                "{minutes} minutes. State it anew for the patient who is here now."
            )
            news.append(text.format(minutes=BREAK_MINUTES))
        if has_left and was_recording:  # two backs must not make one sweep, nor either be lost
            self.record()
        if clip:
            text = _("A new recording has begun. The one before the break is kept as {name}.")
            news.append(text.format(name=clip.proxy.GetName()))
        if news:
            self._notify(" ".join(news))

    def _notify(self, text: str) -> None:
        self.panel.section, self.panel.notice = SECTION, text
        self.panel.watcher.wake()

    def _tell(self) -> None:
        views.keep_zoom()
        self._told()
