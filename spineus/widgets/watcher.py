"""Notices changes that are made to the scene outside the panel."""

from collections.abc import Callable, Iterator

import slicer
import slicer.util
from vtkmodules.vtkCommonCore import vtkCommand

from spineus.mrml.keys import COMPANIONS
from spineus.mrml.nodes import Node, singleton
from spineus.mrml.source import Source
from spineus.mrml.views import awaiting_resize, shown_scan, slice_view
from spineus.widgets.runner import timer

POINT_EVENTS = ("PointModifiedEvent", "PointRemovedEvent", "PointPositionDefinedEvent")


class Watcher:
    def __init__(self, changed: Callable[[], object], replaced: Callable[[], object]) -> None:
        """`changed` follows a burst of events, once control is back in the event loop.

        `replaced` is called at once, before a scene is closed or opened.
        """
        self._replaced = replaced
        self._others: list[tuple[Callable[[], Node | None], str | int]] = []
        self._observers = slicer.util.VTKObservationMixin()
        self._timer = timer(changed, once=True)

    def add(self, find: Callable[[], Node | None], *events: str | int) -> None:
        """Also watch whichever node `find` gives, for events by its own names or by number."""
        self._others += [(find, event) for event in events]

    def follow(self, source: Source | None) -> None:
        scene = slicer.mrmlScene
        changes = [(scene, scene.NodeRemovedEvent), (scene, scene.EndBatchProcessEvent)]
        changes += [(singleton("SliceComposite", "Red"), vtkCommand.ModifiedEvent)]
        changes += self._events_of(source) if source else []
        changes += [
            (node, getattr(node, event) if isinstance(event, str) else event)
            for find, event in self._others
            if (node := find())
        ]
        wanted = {(node, event, self.wake) for node, event in changes}
        wanted |= {
            (scene, e, self._abandon) for e in (scene.StartCloseEvent, scene.StartImportEvent)
        }
        if wanted != {observation[:3] for observation in self._observers.Observations}:
            self._observers.removeObservers()
            for observation in wanted:
                self._observers.addObserver(*observation)

    @property
    def is_pending(self) -> bool:
        return bool(self._timer.isActive())

    def stop(self) -> None:
        self._timer.stop()
        self._observers.removeObservers()

    def _events_of(self, source: Source) -> Iterator[tuple[Node, int]]:
        for node in (source.node, *source.state.nodes(COMPANIONS)):
            yield node, node.TransformModifiedEvent
            yield node, node.ImageDataModifiedEvent
            yield node, vtkCommand.ModifiedEvent
        for name in ("Red", *awaiting_resize()) if shown_scan() is source.node else ():
            yield slice_view(name), vtkCommand.ModifiedEvent
        if source.clip:
            yield source.clip.browser, vtkCommand.ModifiedEvent
            yield source.clip.images, vtkCommand.ModifiedEvent

    def wake(self, *_: object) -> None:
        self._timer.start(0)

    def _abandon(self, *_: object) -> None:
        self._replaced()
