"""What was stated of the patient in a live view lasts only as long as their examination."""

import time

from spineus.live import Examination
from spineus.mrml.keys import EXAMINATION, ScanRole
from spineus.mrml.live_view import Carried, LiveView
from spineus.mrml.state import Key, State
from spineus.scan import Scan


class LivePatient:
    """The feed holds the examination, since it outlasts a view. Both modules go by it."""

    def __init__(self, view: LiveView, module: str, stated: Carried) -> None:
        self._view, self._feed, self._stated = view.state, State.of_scan(view.feed), stated
        self._stated_in = Key[int](f"{module} examination", 0)
        self._is_replayed = self._feed.node(ScanRole.REPLAYED) is not None

    @property
    def _examination(self) -> Examination:
        return self._feed.get(EXAMINATION)

    def see(self, scan: Scan) -> None:
        self._feed.set(EXAMINATION, self._examination.seeing(scan, time.time()))

    def has_left(self) -> bool:
        return self._examination.is_over(time.time()) and not self._is_replayed

    def change(self) -> None:
        """No scan of the last patient leads back to the view, which would take on its level."""
        self._feed.set(EXAMINATION, self._examination.next())
        self._view.link(ScanRole.TAKEN, None)

    def forget_the_last(self) -> bool:
        """After a change in either module. Returns whether anything had been stated of them."""
        if self._feed.get(self._stated_in) == self._examination.number:
            return False
        self._feed.set(self._stated_in, self._examination.number)
        had_any = any(
            self._view.node(each) if isinstance(each, str) else self._view.has(each)
            for each in self._stated
        )
        for state in (self._view, self._feed):
            state.clear(*self._stated)
        return had_any
