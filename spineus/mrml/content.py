"""Digests of all of a scan's pixels and poses, read again only where a node has changed."""

import zlib

import numpy as np
import slicer
import slicer.util
from numpy.typing import ArrayLike
from vtkmodules.vtkCommonCore import vtkCommand

from spineus.arrays import Array
from spineus.mrml.nodes import Node, ijk_to_ras, parents, to_parent
from spineus.mrml.sequences import Clip
from spineus.steps import Progress, Steps, finish

SAVED_DIGITS = 6  # Slicer writes a sequence of transforms with no more
WATCHED = vtkCommand.UserEvent + 4711  # never sent; its observer marks a node that we watch
READING = Progress(0, "Reading the frames")


class Revisions:
    """Counts changes to the items of sequences, which are too many to ask at every refresh."""

    def __init__(self) -> None:
        self._count = 0
        self._watched: set[int] = set()  # sequences, by the time of their last change

    def of(self, sequence: Node) -> tuple[int, int]:
        """Differs after any item was changed, added or removed. Playing changes none."""
        finish(self.watching(sequence))
        return sequence.GetMTime(), self._count

    def watching(self, sequence: Node) -> Steps[None]:
        """Start to count the changes of every item that the sequence holds now."""
        if (time := sequence.GetMTime()) in self._watched:
            return
        for item in _items(sequence):
            yield READING
            self._watch(item)
        self._watched.add(time)

    def _watch(self, item: Node) -> None:
        if not item.HasObserver(WATCHED):
            pixels = slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent
            for event in (WATCHED, vtkCommand.ModifiedEvent, pixels, item.TransformModifiedEvent):
                item.AddObserver(event, self._changed)

    def _changed(self, *_: object) -> None:
        self._count += 1


_revisions = Revisions()


class Checksums:
    """Of one scan's pixels. VTK stamps each change with a time that no other change has."""

    def __init__(self) -> None:
        self.last: list[int] = []
        self._revision: object = None
        self._by_time: dict[int, int] = {}

    def of(self, node: Node, clip: Clip | None) -> list[int]:
        """One for each of a clip's frames, or else one for the node."""
        finish(self._reading(node, clip))
        return self.last

    def ahead(self, clip: Clip) -> Steps[None]:
        """Read a clip for the first time in short steps, which `of` then need not."""
        for sequence in _sequences(clip):
            yield from _revisions.watching(sequence)
        if not self.last:
            yield from self._reading(clip.proxy, clip)

    def _reading(self, node: Node, clip: Clip | None) -> Steps[None]:
        """What changes between the steps changes the revision too, and so is read again."""
        revision = _revisions.of(clip.images) if clip else pixel_time(node)
        if revision == self._revision:
            return
        read = []
        for volume in _items(clip.images) if clip else [node]:
            yield READING
            if (time := pixel_time(volume)) not in self._by_time:
                self._by_time[time] = _checksum(volume)
            read.append((time, self._by_time[time]))
        self._revision, self._by_time = revision, dict(read)
        self.last = [checksum for _, checksum in read]


def pose_revisions(clip: Clip) -> list[tuple[int, int]]:
    return [_revisions.of(sequence) for sequence in _sequences(clip)]


def _sequences(clip: Clip) -> list[Node]:
    """Of its frames, and of each transform that was recorded with them."""
    return [clip.images, *filter(None, map(clip.browser.GetSequenceNode, parents(clip.proxy)))]


def _items(sequence: Node) -> list[Node]:
    return [sequence.GetNthDataNode(n) for n in range(sequence.GetNumberOfDataNodes())]


def poses_as_saved(clip: Clip) -> Steps[Array]:
    """Every frame's pose as a reopened scene will give it, and zeros where there is none."""
    times = [clip.time(frame) for frame in range(len(clip))]
    poses = np.array([ijk_to_ras(image) for image in _items(clip.images)])
    for transform in parents(clip.proxy):
        if (recorded := clip.browser.GetSequenceNode(transform)) is None:
            poses = to_parent(transform) @ poses
            continue
        for frame, time in enumerate(times):
            yield READING
            item = recorded.GetDataNodeAtValue(time, True)
            poses[frame] = 0 if item is None else as_saved(to_parent(item)) @ poses[frame]
    return poses


def as_saved(matrices: ArrayLike) -> Array:
    """As a sequence of transforms gives them back from its file."""
    return np.char.mod(f"%.{SAVED_DIGITS}g", np.asarray(matrices)).astype(float)


def pixel_time(volume: Node) -> int:
    image = volume.GetImageData()
    return int(image.GetMTime()) if image else 0


def _checksum(volume: Node) -> int:
    if volume.GetImageData() is None or not volume.GetImageData().GetNumberOfPoints():
        return 0
    return zlib.crc32(slicer.util.arrayFromVolume(volume).data)
