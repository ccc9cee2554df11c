"""The node into which OpenIGTLink, or anything else, keeps writing frames. We only read it."""

import re
import time
from collections.abc import Callable

import slicer.util
from vtkmodules.vtkCommonCore import vtkCommand

from spineus.arrays import Array
from spineus.live import Link, Stream, Tracking
from spineus.mrml.content import pixel_time
from spineus.mrml.nodes import Node, ijk_to_ras, parents, to_parent
from spineus.mrml.sequences import marker_of
from spineus.mrml.source import pixels_of
from spineus.scan import ReferenceMarker
from spineus.scan.pixels import grey

RECEIVED = "Received by OpenIGTLink"  # the description that SlicerOpenIGTLink gives its nodes
# The tools on which a picture's own matrix depends, by the frame that ends the picture's name.
TOOLS = {"Tracker": r"ProbeTo\w+", "Reference": r"(Probe|Reference)To\w+"}


class Feed:
    def __init__(self, node: Node, stream: Stream, changed: Callable[[], object]) -> None:
        """`changed` is called at once, for each message."""
        self.node, self._stream, self._changed = node, stream, changed
        self._observers = slicer.util.VTKObservationMixin()
        events = vtkCommand.ModifiedEvent, node.ImageDataModifiedEvent, node.TransformModifiedEvent
        for event in events:
            self._observers.addObserver(node, event, self._on_message)

    def close(self) -> None:
        self._observers.removeObservers()

    @property
    def marker(self) -> ReferenceMarker:
        return marker_of(node.GetName() for node in (self.node, *parents(self.node)))

    def wait_s(self) -> float | None:
        """Until the newest frame can be taken; None if there is no new one."""
        now = time.monotonic()
        links = [Link(ijk_to_ras(self.node), 0, self._is_valid(self.node))]
        links += [Link(to_parent(n), n.GetMTime(), self._is_valid(n)) for n in parents(self.node)]
        self._stream.notice(pixel_time(self.node), links, now)
        return self._stream.wait_s(now)

    def take(self) -> tuple[Array, Array, Tracking]:
        """A grey copy of the newest pixels, and their matrix to RAS."""
        matrix, tracking = self._stream.take()
        return grey(pixels_of(self.node)).copy(), matrix, tracking

    def _is_valid(self, node: Node) -> bool:
        """PLUS's metadata become attributes. A picture's hold the status of every tool."""
        tools = TOOLS.get(node.GetName().rpartition("_")[2]) if node is self.node else ""
        status = rf"(OpenIGTLink\.)?{tools}TransformStatus"
        names = () if tools is None else node.GetAttributeNames()
        return all(node.GetAttribute(name) == "OK" for name in names if re.fullmatch(status, name))

    def _on_message(self, *_: object) -> None:
        self._changed()
