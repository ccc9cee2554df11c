"""Going live, freezing and recording.

A panel is live while its scan is a live view. Only the one that last arranged the views follows it.
"""

import time
from collections.abc import Callable
from typing import ClassVar

from spineus.live import Liveliness
from spineus.mrml import keys, views
from spineus.mrml.feed import RECEIVED
from spineus.mrml.live_view import Carried, view_of
from spineus.mrml.nodes import Node
from spineus.mrml.recording import replay_feed
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.steps import Steps
from spineus.widgets.controller import Callback, Controller
from spineus.widgets.live_session import SECTION, Session
from spineus.widgets.reader import Reader
from spineus.widgets.words import tr as _


class Live:
    """Starts and ends a panel's sessions. The module sets its own parts."""

    _following: ClassVar["Live | None"] = None  # of the two panels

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
        panel.check_scan()
        if panel.problem:  # a live view that began with such a frame would never get another
            return
        scan, is_received = panel.source.sample(), panel.source.node.GetDescription() == RECEIVED
        if self._watched[1].see(scan, time.monotonic(), is_received=is_received) and not panel.busy:
            if panel.entered:
                self.start()
            else:
                panel.source.state.put_away()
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
        if is_ours and not panel.problem and views.shown_scan() is panel.scan:
            self.session = self.session or self._open()
            if self.session.view.take_corrections():
                self.session.read_again()

    def _open(self) -> Session:
        if Live._following:
            Live._following.close()
        Live._following, reader = self, self.reader_of(self.panel.source)
        return Session(self.panel, reader, self.carried, self._tell, self._played)

    def _tell(self) -> None:
        for listener in self.on_frame:
            listener()

    def _played(self) -> None:
        if self.session and self.session.recording is not None:
            self.panel.act(self.stop_recording, SECTION)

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

    def new_patient(self) -> None:
        assert self.session is not None
        self.session.new_patient()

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
        Live._following = None
        if clip := session.end_recording():
            text = _("The recording was stopped, and is kept as {name}.")
            self.panel.section = SECTION
            self.panel.notice = text.format(name=clip.proxy.GetName())
        session.close()

    def forget(self) -> None:
        self.close()
        self._watched = None, Liveliness()
