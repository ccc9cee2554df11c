"""A module's panel: its sections in Slicer's layout, and the user's coming and going."""

from collections.abc import Callable
from typing import Any

import ctk
import qt

from spineus import NOTICE
from spineus.io import terminology
from spineus.mrml.source import Source
from spineus.scan import Field
from spineus.widgets import desktop
from spineus.widgets.controller import Callback, Controller
from spineus.widgets.following import Follower
from spineus.widgets.form import Form
from spineus.widgets.live import Live
from spineus.widgets.progress import add_status
from spineus.widgets.words import translated


class Panel(Controller):
    def __init__(
        self,
        layout: Any,
        module: str,
        field_of: Callable[[Source], Field] = Source.field,
        *,
        volume: bool = False,
    ) -> None:
        super().__init__(module, field_of, volume=volume)
        self.layout, self.follower, self.live = layout, Follower(self), Live(self)
        self._sections: dict[str, Any] = {}
        self.on_refresh.append(self.live.follow)
        desktop.load_terminology(terminology.FILE)

    def form(self, title: str = "", active: Callback | None = None, *, hide: bool = False) -> Form:
        """Rows that are always shown, or with a title, a section that starts folded.

        With `hide`, they take no room until they are `active`.
        """
        widget = ctk.ctkCollapsibleButton() if title else qt.QWidget()
        self.layout.addWidget(widget)
        form = Form(self, widget, active or self.has_scan, title)
        if title:
            widget.text, widget.collapsed = title, True
            self._sections[title] = widget
            add_status(form)
        else:
            form.layout.setContentsMargins(2, 0, 2, 0)
        if hide:
            form.hide_unless_active(widget)
        return form

    def unfold(self, title: str) -> str:
        self._sections[title].collapsed = False
        return title

    def finish_layout(self) -> None:
        self.layout.addStretch(1)
        self.form(active=lambda: True).note(lambda: translated(NOTICE))
        self.refresh()

    def enter(self) -> None:
        self.entered = True
        self.follower.enter()
        self.refresh()
        for listener in self.on_enter if self.has_scan() else ():
            listener()
        self.watcher.wake()

    def leave(self) -> None:
        self.entered = False
        self.check_scan()
        for listener in self.on_leave if self.has_scan() else ():
            listener()

    def close(self) -> None:
        self.live.forget()
        self.runner.stop()
        self.watcher.stop()
        for listener in self.on_close:
            listener()

    def catch_up(self) -> None:
        self.live.notice_stream()
        self.follower.catch_up()

    def abandon(self) -> None:
        self.live.forget()
        super().abandon()
        self.follower.forget()
