"""Clips and tracked sweeps, which Slicer holds as sequences under one browser."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import slicer
import slicer.util

from spineus.arrays import Array
from spineus.mrml.nodes import Node, add_node, ijk_to_ras, parents, put_pixels, to_parent, to_vtk
from spineus.scan import ReferenceMarker, Scan
from spineus.steps import Progress, Steps


@dataclass(frozen=True)
class Clip:
    """A sequence of frames, and the proxy volume that shows one of them."""

    browser: Node
    images: Node
    proxy: Node

    @classmethod
    def behind(cls, proxy: Node) -> Self | None:
        for browser in slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode"):
            if (images := browser.GetSequenceNode(proxy)) is not None:
                return cls(browser, images, proxy)
        return None

    def __len__(self) -> int:
        return int(self.images.GetNumberOfDataNodes())

    @property
    def frame(self) -> int:
        shown = max(self.browser.GetSelectedItemNumber(), 0)
        time = self.browser.GetMasterSequenceNode().GetNthIndexValue(shown)
        return max(int(self.images.GetItemNumberFromIndexValue(time, False)), 0)

    def go_to(self, frame: int) -> None:
        master = self.browser.GetMasterSequenceNode()
        self.browser.SetSelectedItemNumber(
            master.GetItemNumberFromIndexValue(self.time(frame), False)
        )

    def time(self, frame: int) -> str:
        return str(self.images.GetNthIndexValue(frame))

    def image(self, frame: int) -> Node:
        return self.images.GetNthDataNode(frame)

    def pose(self, frame: int) -> Array:
        """A frame's pixels to RAS at its own time; NaN if the tracker has nothing for then."""
        matrix = ijk_to_ras(self.image(frame))
        for transform in parents(self.proxy):
            if (recorded := self.browser.GetSequenceNode(transform)) is not None:
                transform = recorded.GetDataNodeAtValue(self.time(frame), True)
            if transform is None:
                return np.full((4, 4), np.nan)
            matrix = to_parent(transform) @ matrix
        return matrix

    def some_poses(self) -> Array:
        """Up to four, spread over the clip."""
        return np.array([self.pose(n) for n in range(0, len(self), -(-len(self) // 4) or 1)])

    @property
    def is_tracked(self) -> bool:
        if any(map(self.browser.GetSequenceNode, parents(self.proxy))):
            return True
        first, *others = (ijk_to_ras(self.image(n)) for n in (0, len(self) // 2, len(self) - 1))
        return not np.allclose(first, others)

    @property
    def marker(self) -> ReferenceMarker:
        recorded = filter(self.browser.GetSequenceNode, parents(self.proxy))
        return marker_of(transform.GetName() for transform in recorded)

    def synchronise(self, sequence: Node, proxy: Node, *, editable: bool = False) -> None:
        """Play another sequence along with the frames."""
        sequence.SetIndexName(self.images.GetIndexName())
        sequence.SetIndexUnit(self.images.GetIndexUnit())
        sequence.SetIndexType(self.images.GetIndexType())
        browser = self.browser
        with slicer.util.NodeModify(browser):
            if not browser.IsSynchronizedSequenceNode(sequence):
                browser.AddSynchronizedSequenceNodeID(sequence.GetID())
            browser.AddProxyNode(proxy, sequence, False)
            if editable:  # and a frame with no item of its own must not show its neighbour's
                browser.SetMissingItemMode(sequence, browser.MissingItemCreateFromDefault)
                browser.SetSaveChanges(sequence, True)


def marker_of(names: Iterable[str]) -> ReferenceMarker:
    """PLUS names a transform or a picture by its two ends, and the patient's marker Reference."""
    is_used = any("ToReference" in name or name.endswith("_Reference") for name in names)
    return ReferenceMarker.USED if is_used else ReferenceMarker.ABSENT


class ClipWriter:
    """Frames and poses go into sequences, before or after those are put into the scene."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.images, self.poses = slicer.vtkMRMLSequenceNode(), slicer.vtkMRMLSequenceNode()
        self.images.SetIndexName("frame")
        self.images.SetIndexUnit("")
        self._image = slicer.vtkMRMLScalarVolumeNode()
        self._pose = slicer.vtkMRMLLinearTransformNode()

    def __len__(self) -> int:
        return int(self.images.GetNumberOfDataNodes())

    def append(self, pixels: Array, matrix: Array, pose: Array | None) -> None:
        time = str(len(self))
        if pose is not None:
            self._pose.SetMatrixTransformToParent(to_vtk(pose))
            self.poses.SetDataNodeAtValue(self._pose, time)
        put_pixels(self._image, pixels, matrix)
        self.images.SetDataNodeAtValue(self._image, time)

    def add_frames(self) -> Clip:
        self.images.SetName(f"{self.name} frames")
        browser = add_node("SequenceBrowser", f"{self.name} player")
        proxy = add_node("ScalarVolume", self.name)
        with slicer.util.NodeModify(browser):  # or it makes a proxy of its own in between
            browser.SetAndObserveMasterSequenceNodeID(slicer.mrmlScene.AddNode(self.images).GetID())
            browser.AddProxyNode(proxy, self.images, False)
        return Clip(browser, self.images, proxy)

    def add_transform(self, clip: Clip) -> Node:
        transform = add_node("LinearTransform", f"{self.name} pose")
        clip.proxy.SetAndObserveTransformNodeID(transform.GetID())
        return transform

    def add_poses(self, clip: Clip, transform: Node) -> None:
        self.poses.SetName(f"{self.name} poses")
        clip.synchronise(slicer.mrmlScene.AddNode(self.poses), transform)


def add_clip(scan: Scan, name: str) -> Steps[Node]:
    """Put a stack or a sweep into the scene as sequences, and return the proxy volume."""
    writer, matrix = ClipWriter(name), scan.ijk_to_ras if scan.poses is None else np.eye(4)
    for frame, tracked in enumerate(scan.tracked):
        yield Progress(frame / len(scan.pixels), "Loading the frames")
        pose = scan.poses[frame] if tracked and scan.poses is not None else None
        writer.append(scan.pixels[frame], matrix, pose)
    clip = writer.add_frames()
    if scan.poses is not None:
        writer.add_poses(clip, writer.add_transform(clip))
    clip.browser.SetSelectedItemNumber(len(scan.pixels) // 2)
    return clip.proxy
