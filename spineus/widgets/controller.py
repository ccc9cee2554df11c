"""What a panel's controls act on: the chosen scan, the running job, and what went wrong.

The scene holds all state. Every action ends in `refresh`, where each control reads it again.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Hashable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar, cast

import slicer

from spineus.errors import InputError
from spineus.io.guards import UnfitScanError
from spineus.mrml import corrections, imported, keys, views
from spineus.mrml.nodes import Node, in_scene
from spineus.mrml.source import Source
from spineus.mrml.state import MADE, State
from spineus.scan import Field
from spineus.steps import Steps
from spineus.widgets import desktop, opening
from spineus.widgets.runner import Runner
from spineus.widgets.watcher import Watcher
from spineus.widgets.words import tr as _
from spineus.widgets.words import translated

Callback = Callable[[], object]
T = TypeVar("T")


class Controller(ABC):
    def __init__(self, module: str, field_of: Callable[[Source], Field], *, volume: bool) -> None:
        """`volume` is as for `Source`."""
        self.module, self.field_of, self.volume = module, field_of, volume
        # The last action's section, error and news; and what is wrong with the chosen scan.
        self.section = self.message = self.notice = self.problem = ""
        self.entered = False
        self.runner = Runner(self._tick)
        self.watcher = Watcher(lambda: self._guarded(self.catch_up), self.abandon)
        self.buttons: dict[str, Any] = {}
        self.on_refresh: list[Callback] = []
        self.on_progress: list[Callback] = []
        self.on_frame: list[Callback] = []  # another frame is shown, or the user has come back
        self.on_scan: list[Callback] = []  # another scan, or its field has changed
        self.on_change: list[Callback] = []  # the scene was changed from outside the panel
        self.on_enter: list[Callback] = []
        self.on_leave: list[Callback] = []
        self.on_close: list[Callback] = []
        self._source: Source | None = None
        self._answers: dict[Hashable, object] | None = None  # during a refresh

    @property
    def state(self) -> State:
        return self.once(State.of_settings)

    @property
    def scan(self) -> Node | None:
        return self.once(self._linked_scan)

    def _linked_scan(self) -> Node | None:
        return self.state.node(f"{self.module} scan")

    @property
    def source(self) -> Source:
        return self.once(self._current_source)

    def _current_source(self) -> Source:
        node, known = self.scan, self._source
        if node is None:
            raise InputError("Choose a scan first.")
        if known is None or known.node is not node or not in_scene(known.state.holder):
            known = self._source = Source(node, volume=self.volume)
        return known

    @property
    def field(self) -> Field:
        return self.field_of(self.source)

    @property
    def frame(self) -> int:
        return views.shown_frame(self.source, self.field)

    @property
    def busy(self) -> bool:
        return self.runner.job is not None and not self.runner.job.quiet

    @property
    def is_live(self) -> bool:
        return self.scan is not None and self.source.state.node(keys.ScanRole.FEED) is not None

    def has_picture(self) -> bool:
        """Whether there is a usable scan, be it live or still."""
        return not self.problem and self.scan is not None

    def has_scan(self) -> bool:
        """Whether it is a still one. Only that can have results, strokes or reviews."""
        return self.has_picture() and not self.is_live

    @abstractmethod
    def catch_up(self) -> None:
        """Follow the changes that were made to the scene outside the panel."""

    def watch(self, role: str, *events: str | int) -> None:
        """Catch up when the scan's node in this role has one of these events."""
        self.watcher.add(lambda: self.scan and self.source.state.node(role), *events)

    def take(self, node: Node | None) -> Steps[None] | None:
        """Choose a node, or the scan in its file if Slicer's import has lost some of that."""
        known = State.of_all_scans().get(node)
        if node and not known and (files := imported.files_of(node, desktop.dicom_file)):
            self._link(node)
            return self._take_from_files(node, files)
        self.choose((known and known.node(opening.READ_AGAIN)) or node)
        return None

    def _take_from_files(self, node: Node, files: list[Path]) -> Steps[None]:
        try:
            yield from self.choose_after(opening.read_again(self.source, files))
        except UnfitScanError:
            holder = State.of_scan(node).holder  # without it, the file is checked again next time
            self.choose(None)
            holder.GetScene().RemoveNode(holder)
            raise

    def choose_after(self, steps: Steps[Node]) -> Steps[None]:
        self.choose((yield from steps))

    def choose(self, node: Node | None) -> None:
        self._link(node)
        if node is not None:
            self.show_scan()

    def choose_source(self, source: Source) -> None:
        """With all that it has worked out already."""
        self._link(source.node)
        self._source = source
        self.show_scan()

    def _link(self, node: Node | None) -> None:
        if not self.busy:
            self.runner.stop()  # a preview of the last scan
        self.state.link(f"{self.module} scan", node)
        if node is not None:
            self.source.state.show_alone()

    def show_scan(self) -> None:
        self.state.set(keys.VIEWS_OF, self.module)
        self._show_own_results()
        views.show_scan(self.source, self.field)
        corrections.draw_guides(self.source, self.field)
        if clip := self.source.clip:
            desktop.show_player(clip.browser)
        for listener in () if self.is_live else self.on_scan:
            listener()

    def _show_own_results(self) -> None:
        """The other module's wait, or its calliper would pass for a needle's path."""
        state = self.source.state
        if (last := state.get(keys.SHOWN_BY)) not in (None, self.module):
            shared = [*map(state.node, corrections.GUIDES)]
            state.hide(f"left by {last}", (n for n in state.nodes(MADE) if n not in shared))
        state.unhide(f"left by {self.module}")
        state.set(keys.SHOWN_BY, self.module)

    def act(self, action: Callback, section: str = "") -> None:
        """Do what the user asked for. An action that returns steps becomes the running job."""
        if self._answers is not None:
            return
        self.section, self.message, self.notice = section, "", ""

        def begin() -> None:
            if isinstance(steps := action(), Generator):
                self.run(steps)

        self._guarded(begin)

    def run(self, steps: Steps[object], *, quiet: bool = False) -> None:
        if self.busy:
            return
        node = self.scan
        clip = node and self.source.clip
        needs = [clip.images, clip.browser, node] if clip else [node] if node else []
        self.runner.start(steps, needs, quiet=quiet)

    def refresh(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            return
        self._answers = {}
        try:
            with self.source.held_still() if self.scan else nullcontext():
                self.check_scan()
                for update in self.on_refresh:
                    update()
                self.watcher.follow(self.source if self.scan and not self.is_live else None)
        finally:
            self._answers = None

    def holds(self, condition: Callback) -> bool:
        return bool(self.once(condition))

    def once(self, ask: Callable[..., T], *arguments: Hashable) -> T:
        """Many controls share a question, so each refresh asks it only once."""
        if self._answers is None:
            return ask(*arguments)
        if (key := (ask, *arguments)) not in self._answers:
            self._answers[key] = ask(*arguments)
        return cast(T, self._answers[key])

    def check_scan(self) -> None:
        before, self.problem = self.problem, ""
        try:
            if self.scan is not None:
                self.field_of(self.source)
        except InputError as error:
            self.problem = translated(str(error))
        if self.message == before != self.problem:  # the user has put it right elsewhere
            self.message = ""

    def _guarded(self, action: Callback, *, is_tick: bool = False) -> None:
        was_busy = self.busy
        try:
            action()
        except InputError as error:
            self.message = translated(str(error))
        except Exception as error:
            self.message = _(
                "SpineUS met a fault of its own: {error}. The error log has details."
            ).format(error=repr(error))
            raise
        finally:
            if was_busy and not self.busy:
                self.watcher.wake()
            if is_tick and self.runner.job is not None:
                for update in self.on_progress:
                    update()
            elif self.busy or not self.watcher.is_pending:  # else catching up will refresh
                self.refresh()

    def _tick(self, advance: Callback) -> None:
        if (job := self.runner.job) is None or all(map(in_scene, job.needs)):
            self._guarded(advance, is_tick=True)
        else:
            self.message = _("The scan was deleted, so the work was stopped.")
            self._guarded(self.runner.stop)

    def abandon(self) -> None:
        """Let go of the scene's nodes too, or a closed sweep would stay in memory."""
        self.runner.stop()
        self._source, self.message, self.notice = None, "", ""
