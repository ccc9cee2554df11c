"""A live view's frames into an ordinary sequence, and a sequence's frames into a feed."""

import numpy as np

from spineus.live import Tracking
from spineus.mrml import keys
from spineus.mrml.content import as_saved
from spineus.mrml.keys import ScanRole
from spineus.mrml.live_view import Carried
from spineus.mrml.nodes import Node, add_node, in_scene, put_pixels, to_vtk
from spineus.mrml.sequences import Clip, ClipWriter
from spineus.mrml.source import Source, pixels_of
from spineus.mrml.state import State
from spineus.scan import Scan
from spineus.scan.pixels import grey

REPLAY_LINK = 1  # a replay's transform, above the matrix of its pixels


class Recording:
    """It is whole in the scene after every frame, so nothing that ends it can lose it."""

    def __init__(self, name: str) -> None:
        self._writer = ClipWriter(name)
        self.clip: Clip | None = None  # from the first frame on
        self.was_rescaled = False  # at any of its frames

    def __len__(self) -> int:
        return len(self._writer)

    @property
    def was_deleted(self) -> bool:
        clip = self.clip
        return clip is not None and not all(map(in_scene, (clip.images, clip.browser, clip.proxy)))

    def add(self, scan: Scan, tracking: Tracking) -> None:
        writer, matrix = self._writer, as_saved(scan.ijk_to_ras)
        writer.append(scan.pixels, np.eye(4), matrix if tracking is Tracking.GOOD else None)
        if self.clip is None:
            self.clip = writer.add_frames()
            self._transform = writer.add_transform(self.clip)
            self._transform.SetMatrixTransformToParent(to_vtk(matrix))  # all that a clip needs
        if tracking is Tracking.GOOD and writer.poses.GetScene() is None:
            writer.add_poses(self.clip, self._transform)


def replay_feed(source: Source, carried: Carried) -> Source:
    """A node that will get this clip's frames as from a scanner."""
    clip, states = source.clip, State.of_all_scans()
    assert clip is not None
    known = (node for node, state in states.items() if state.node(ScanRole.REPLAYED) is source.node)
    if (node := next(known, None)) is None:
        node = add_node("ScalarVolume", f"{source.name} replay")
        node.SetHideFromEditors(True)
        node.SetAndObserveTransformNodeID(
            add_node("LinearTransform", f"{node.GetName()} pose").GetID()
        )
    feed = Source(node)
    feed.state.link(ScanRole.REPLAYED, source.node)
    feed.state.copy_from(source.state, (*keys.OF_THE_PICTURE, *carried))
    feed.state.set(keys.MARKER, source.sample().marker)
    tracked = (frame for frame in range(len(clip)) if np.isfinite(clip.pose(frame)).all())
    send(clip, next(tracked, 0), node)
    return feed


def send(clip: Clip, frame: int, feed: Node) -> None:
    """As PLUS does, with no transform for a frame that the tracker lost."""
    if np.isfinite(pose := clip.pose(frame)).all():
        (transform := feed.GetParentTransformNode()).SetMatrixTransformToParent(to_vtk(pose))
        if clip.is_tracked:
            transform.Modified()
    put_pixels(feed, grey(pixels_of(clip.image(frame))), np.eye(4))
