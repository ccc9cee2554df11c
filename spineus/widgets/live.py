"""A panel at the probe: it takes a feed's newest frame whenever it has finished with the last.

A panel is live while its scan is a live view. Only the one that last arranged the views follows it.
"""

import math
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import ClassVar

import qt

from spineus.errors import InputError
from spineus.live import Liveliness, Stream, Tracking
from spineus.mrml import keys, views
from spineus.mrml.feed import RECEIVED, Feed
from spineus.mrml.keys import ScanRole
from spineus.mrml.live_view import Carried, LiveView, view_of
from spineus.mrml.nodes import Node, in_scene
from spineus.mrml.recording import REPLAY_LINK, Recording, replay_feed, send
from spineus.mrml.sequences import Clip
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.scan import Field, Kind, Scan
from spineus.steps import Steps
from spineus.widgets.controller import Callback, Controller
from spineus.widgets.reader import Reader
from spineus.widgets.runner import Runner
from spineus.widgets.words import tr as _
from spineus.widgets.words import translated

SECTION = "live"
REPLAY_MS = 40
STALLED_S = {Kind.FRAME: 1.0, Kind.VOLUME: 5.0}


def timer(action: Callback, *, once: bool = False) -> "qt.QTimer":
    made = qt.QTimer()
    made.setSingleShot(once)
    made.connect("timeout()", action)
    return made


class Live:
    """Starts and ends a panel's sessions. `add_live` gives it the module's own parts."""

    def __init__(self, panel: Controller) -> None:
        self.panel = panel
        self.reader_of: Callable[[Source], Reader] = Reader
        self.carried: Carried = ()  # the module's own, from a scan to its live view and back
        self.measure: Callback = lambda: None  # what follows a recording
        self.on_frame: list[Callback] = []
        self.session: Session | None = None
        self._watched: tuple[Node | None, Liveliness] = None, Liveliness()

    @property
    def is_pending(self) -> bool:
        return self.session is not None and self.session.is_pending

    def notice_stream(self) -> None:
        """Go live if the chosen scan's pixels keep changing."""
        panel = self.panel
        if panel.scan is None or panel.is_live or panel.source.clip:
            return
        if self._watched[0] is not panel.scan:
            self._watched = panel.scan, Liveliness()
        try:
            scan = panel.source.sample()
        except InputError:  # as before its first frame
            return
        is_received = panel.source.node.GetDescription() == RECEIVED
        if self._watched[1].see(scan, time.monotonic(), is_received=is_received) and not panel.busy:
            if panel.entered:
                self.start()
            else:
                panel.state.link(f"{panel.module} scan", view_of(panel.source, self.carried))

    def start(self) -> None:
        self.panel.choose(view_of(self.panel.source, self.carried))

    def replay(self) -> None:
        feed = replay_feed(self.panel.source, self.carried)
        view = view_of(feed, self.carried)
        State.of_scan(view).copy_from(feed.state, (*keys.OF_THE_PICTURE, *self.carried))
        self.panel.choose(view)

    def follow(self) -> None:
        """At each refresh, so that the session is that of the chosen scan."""
        panel = self.panel
        is_ours = panel.is_live and panel.state.get(keys.VIEWS_OF) == panel.module
        if self.session and not (is_ours and self.session.view.source is panel.source):
            self.close()
        if is_ours and not panel.problem:
            self.session = self.session or Session(self)
            if self.session.view.take_corrections():
                self.session.read_again()

    def read_again(self) -> None:
        """After a setting was changed, which a feed that stands still would not show."""
        if self.session:
            self.session.read_again()

    def freeze(self) -> Steps[None] | None:
        assert self.session is not None
        frozen, reader = self.session.view.frozen(self.carried), self.session.reader
        steps = reader.keep(frozen)
        self.close()
        self.panel.choose_source(frozen)
        return steps

    def record(self) -> None:
        assert self.session is not None
        self.session.record()

    def stop_recording(self) -> object:
        assert self.session is not None
        if (clip := self.session.end_recording()) is None:
            return None
        self.close()
        self.panel.choose(clip.proxy)
        return self.measure() if clip.is_tracked else None

    def close(self) -> None:
        session, self.session = self.session, None
        if session is None:
            return
        if clip := session.end_recording():
            text = _("The recording was stopped, and is kept as {name}.")
            self.panel.section = SECTION
            self.panel.notice = text.format(name=clip.proxy.GetName())
        session.close()

    def forget(self) -> None:
        self.close()
        self._watched = None, Liveliness()


class Session:
    _open: ClassVar["Session | None"] = None
    live: Live

    def __init__(self, live: Live) -> None:
        if Session._open:  # the other panel's
            Session._open.live.close()
        self.live, self.panel = live, live.panel
        self.view = LiveView(self.panel.source)
        self.view.clear()
        self.view.draw_field()
        self.reader = live.reader_of(self.view.source)
        self.recording: Recording | None = None
        self.tracking, self.problem, self._shown_at = Tracking.ABSENT, "", time.monotonic()
        self._next, self._idle = timer(self._take, once=True), timer(self._tell)
        self._again = timer(lambda: self._try(self._read_shown), once=True)
        self._runner = Runner(self._advance)
        replayed = State.of_scan(self.view.feed).node(ScanRole.REPLAYED)
        clip = replayed and Clip.behind(replayed)
        stream = Stream([REPLAY_LINK] if clip and clip.is_tracked else [])
        self.feed = Feed(self.view.feed, stream, self._wake)
        self.player = clip and Player(clip, self.view.feed, self._replayed)
        Session._open = self
        self._idle.start(500)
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
            self.view.hand_over(recording.clip.proxy, self.live.carried)
        return recording.clip

    def read_again(self) -> None:
        self._runner.stop()
        self._again.start(0)

    def close(self) -> None:
        Session._open = None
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
            pixels, matrix, self.tracking = self.feed.take()
            scan = self.view.scan_of(pixels, matrix)
            if self.recording is not None:
                self._record(self.recording, scan)
            if views.shown_scan() is self.view.source.node:  # or we would steer another's view
                self._read(scan)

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
            self.view.hand_over(recording.clip.proxy, self.live.carried)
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
        if self._runner.job is None and self.live.session is self:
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

    def _tell(self) -> None:
        views.keep_zoom()
        for listener in self.live.on_frame:
            listener()

    def _replayed(self) -> None:
        if self.recording is not None:
            self.panel.act(self.live.stop_recording, SECTION)


class Player:
    """Sends a clip's frames to a feed, again and again. `ended` is called after each round."""

    def __init__(self, clip: Clip, feed: Node, ended: Callback) -> None:
        self._clip, self._feed, self._ended, self._frame = clip, feed, ended, 0
        self._timer = timer(self.send_next)
        self._timer.start(REPLAY_MS)

    def rewind(self) -> None:
        self._frame = 0

    def stop(self) -> None:
        self._timer.stop()

    def send_next(self) -> None:
        if not (in_scene(self._clip.images) and in_scene(self._feed)):
            self.stop()
        elif self._frame < len(self._clip):
            send(self._clip, self._frame, self._feed)
            self._frame += 1
        else:
            self.rewind()
            self._ended()
