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
from spineus.steps import Progress, Steps

SAVED_DIGITS = 6  # Slicer writes a sequence of transforms with no more
WATCHED = vtkCommand.UserEvent + 4711  # never sent; its observer marks a node that we watch


class Revisions:
    """Counts changes to the items of sequences, which are too many to ask at every refresh."""

    def __init__(self) -> None:
        self._count = 0
        self._watched: set[int] = set()  # sequences, by the time of their last change

    def of(self, sequence: Node) -> tuple[int, int]:
        """Differs after any item was changed, added or removed. Playing changes none."""
        if (time := sequence.GetMTime()) not in self._watched:
            self._watched.add(time)
            for n in range(sequence.GetNumberOfDataNodes()):
                self._watch(sequence.GetNthDataNode(n))
        return time, self._count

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
        revision = _revisions.of(clip.images) if clip else pixel_time(node)
        if revision != self._revision:
            known, self._by_time, self.last = self._by_time, {}, []
            for volume in map(clip.image, range(len(clip))) if clip else [node]:
                time = pixel_time(volume)
                self._by_time[time] = known[time] if time in known else _checksum(volume)
                self.last.append(self._by_time[time])
            self._revision = revision
        return self.last

    def ahead(self, clip: Clip) -> Steps[None]:
        """Read a clip's frames for the first time in short steps, which `of` then need not."""
        for frame in () if self.last else range(len(clip)):
            yield Progress(frame / len(clip), "Reading the frames")
            if frame < len(clip):  # it may have been cut meanwhile
                self._by_time[pixel_time(clip.image(frame))] = _checksum(clip.image(frame))


def pose_revisions(clip: Clip) -> list[tuple[int, int]]:
    recorded = filter(None, map(clip.browser.GetSequenceNode, parents(clip.proxy)))
    return [_revisions.of(sequence) for sequence in (clip.images, *recorded)]


def poses_as_saved(clip: Clip) -> Array:
    """Every frame's pose as a reopened scene will give it, and zeros where there is none."""
    poses = np.array([ijk_to_ras(clip.image(frame)) for frame in range(len(clip))])
    for transform in parents(clip.proxy):
        if (recorded := clip.browser.GetSequenceNode(transform)) is None:
            poses = to_parent(transform) @ poses
            continue
        items = (recorded.GetDataNodeAtValue(clip.time(n), True) for n in range(len(clip)))
        matrices = [np.zeros((4, 4)) if item is None else to_parent(item) for item in items]
        poses = as_saved(matrices) @ poses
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
