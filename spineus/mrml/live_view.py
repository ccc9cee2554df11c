"""A feed's frames are copied into a node of our own, which is the scan that the views show.

A frame and all that is drawn on it change in one step there, so no overlay can outlast its frame.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from spineus.arrays import Array
from spineus.live import FieldKeeper
from spineus.mrml import corrections, keys, views
from spineus.mrml.imported import add_scan
from spineus.mrml.keys import ScanRole
from spineus.mrml.nodes import (
    Node,
    add_node,
    ijk_to_ras,
    put_pixels,
    remove_node,
    to_parent,
    to_vtk,
    to_world,
)
from spineus.mrml.source import Source, pixels_of
from spineus.mrml.state import MADE, Key, State
from spineus.scan import Field, Kind, Scan
from spineus.scan.scan import are_rigid
from spineus.steps import finish

Carried: TypeAlias = Sequence[Key[Any] | str]  # keys and roles of a scan's state


def view_of(source: Source, carried: Carried) -> Node:
    """The live view that shows this node's frames, or from which this scan was taken."""
    for view, state in State.of_all_scans().items():
        taken = state.nodes(ScanRole.TAKEN)
        if (feed := state.node(ScanRole.FEED)) is None or source.node not in (feed, *taken):
            continue
        is_frozen = source.node is not feed and not source.clip
        if is_frozen and np.array_equal(pixels_of(source.node), pixels_of(view)):
            _take_back(source, Source(view, volume=source.volume), carried)
        return view
    scan, view = source.sample(), add_node("ScalarVolume", f"{source.name} live")
    state, pose = State.of_scan(view), add_node("LinearTransform", f"{source.name} live pose")
    state.copy_from(source.state, (*keys.OF_THE_PICTURE, *carried))
    state.set(keys.KIND, scan.kind)
    state.link(ScanRole.FEED, source.node)
    state.link(ScanRole.POSE, pose)
    view.SetAndObserveTransformNodeID(pose.GetID())
    grid = _grid_of(scan.ijk_to_ras)
    put_pixels(view, scan.pixels, grid)
    pose.SetMatrixTransformToParent(to_vtk(_pose_of(scan.ijk_to_ras, grid)))
    return view


def _take_back(frozen: Source, view: Source, carried: Carried) -> None:
    """Corrections are easier to make on a frozen frame, and hold for a view that shows it."""
    view.state.copy_from(frozen.state, (keys.BEAM, keys.OUTLINE, keys.RESCALED, *carried))
    if frozen.state.node(ScanRole.CALIBRATION):
        scan = frozen.sample()
        along_beam = scan.spacing[frozen.field().axes[1]]
        corrections.calibrate(view, along_beam if view.sample().calibrated else scan.pixel_width)


class LiveView:
    def __init__(self, source: Source) -> None:
        self.source, self.state = source, source.state
        (self.feed,), (self._pose,) = map(self.state.nodes, (ScanRole.FEED, ScanRole.POSE))
        self._grid = ijk_to_ras(source.node)
        self._field = source.field()
        self._new_keeper()

    def take_corrections(self) -> bool:
        """Whether the user has changed the field, the beam or the calibration meanwhile."""
        is_same = self.keeper.field is self.source.found_field()
        if not is_same or self.keeper.is_rescaled != self.state.get(keys.RESCALED):
            self._new_keeper()
        before, self._field = self._field, self.source.field()
        return before is not self._field

    def _new_keeper(self) -> None:
        source, get = self.source, self.state.get
        self.keeper = FieldKeeper(
            source.sample(), source.found_field(), get(keys.BEAM), is_rescaled=get(keys.RESCALED)
        )
        self._calibration = np.linalg.inv(to_parent(self._pose)) @ to_world(source.node)

    def scan_of(self, pixels: Array, matrix: Array) -> Scan:
        """A frame of the feed as it will be when shown, with the user's calibration."""
        grid = _grid_of(matrix)
        to_ras = _pose_of(matrix, grid) @ self._calibration @ grid
        kind = Kind.VOLUME if min(pixels.shape) > 1 else Kind.FRAME
        return self.source.as_scan(pixels, to_ras, kind)

    def show(self, scan: Scan, known: Field | None = None) -> bool:
        """Put a frame in the views, with its field. Returns whether that is a new one."""
        source, keeper = self.source, self.keeper
        has_new_grid, before = not keeper.has_grid_of(scan), keeper.field
        keeper.see(scan, known)
        if has_new_grid:
            self._grid = _grid_of(scan.ijk_to_ras @ np.linalg.inv(_grid_of(self._calibration)))
            self.state.set(keys.KIND, scan.kind)
            self.state.clear(keys.OUTLINE, keys.REGION)
        put_pixels(source.node, scan.pixels, self._grid)
        pose = scan.ijk_to_ras @ np.linalg.inv(self._calibration @ self._grid)
        self._pose.SetMatrixTransformToParent(to_vtk(pose))
        source.keep_field(keeper.field)
        if is_new := keeper.field is not before:
            is_miscalibrated = has_new_grid and self.state.node(ScanRole.CALIBRATION) is not None
            self.state.set(keys.RESCALED, keeper.is_rescaled or is_miscalibrated)
            self._field = source.field()
            self.draw_field(zoom=has_new_grid)
        elif not keeper.field.is_volume:
            views.show_upright(source, keeper.field, zoom=False)
        return is_new

    def draw_field(self, *, zoom: bool = False) -> None:
        source, field = self.source, self.source.field()
        views.set_window(source.node, source.sample().pixels[:, ::4])
        if not corrections.is_outline_open(source):
            corrections.draw_guides(source, field)
        if zoom or not field.is_volume:
            views.show_upright(source, field, zoom=zoom)

    def clear(self) -> None:
        """Remove all that was drawn on the frames."""
        kept = [self.state.node(role) for role in (*corrections.GUIDES, ScanRole.RULER)]
        for node in self.state.nodes(MADE):
            if node not in kept:
                remove_node(node)

    def frozen(self, carried: Carried) -> Source:
        """The shown frame as an ordinary scan."""
        scan, field = self.source.sample(), self.source.found_field()
        node = finish(add_scan(scan, f"{self.feed.GetName()} frozen"))
        self.hand_over(node, carried)
        frozen = Source(node, volume=self.source.volume)
        frozen.keep_field(field)
        return frozen

    def hand_over(self, node: Node, carried: Carried) -> None:
        """Give a scan that was taken from this view all that is known of the picture."""
        State.of_scan(node).copy_from(self.state, (*keys.OF_THE_PICTURE, *carried))
        self.state.link_all(ScanRole.TAKEN, [*self.state.nodes(ScanRole.TAKEN), node])


def _grid_of(matrix: Array) -> Array:
    """The pixel size alone. A tracker's rotation without a calibration leaves it unknown."""
    sizes = np.ones(3) if are_rigid(matrix[None]) else np.linalg.norm(matrix[:3, :3], axis=0)
    return np.diag([*np.where(sizes > 0, sizes, 1), 1])


def _pose_of(matrix: Array, grid: Array) -> Array:
    pose = matrix @ np.linalg.inv(grid)
    if are_rigid(matrix[None]):  # its small errors of scale would pass for a calibration
        pose[:3, :2] /= np.linalg.norm(pose[:3, :2], axis=0)
    return np.asarray(pose)
