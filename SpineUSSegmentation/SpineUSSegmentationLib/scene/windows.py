"""Each frame's view and windows, kept in the scene, and their marks in the views."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spineus.arrays import Array, transform_points
from spineus.classes import Anatomy, View
from spineus.mrml import markups
from spineus.mrml.nodes import Colour, ijk_to_ras
from spineus.mrml.source import Source
from spineus.segmentation import Segmentation, Window, best_frames
from SpineUSSegmentationLib.scene import keys
from SpineUSSegmentationLib.scene.keys import FrameWindows, Role

_RED, _GREEN, _BLUE = (value / 255 for value in Anatomy.POSTERIOR_COMPLEX.colour)
COLOUR: Colour = _RED, _GREEN, _BLUE
SLIP_MM = 0.01  # a saved scene rounds positions


def keep(source: Source, found: Segmentation, frames: Sequence[int], request: str) -> None:
    """Transverse frames without a window, as most of a sweep's are, take no room."""
    if len(frames) == 1 and frames[0] in current(source, request):
        return  # alone, a frame would lose the numbers that it has among the others
    best = best_frames(found.frames) if len(frames) > 1 else []
    kept = dict(source.state.get(keys.WINDOWS))
    for frame, result in zip(frames, found.frames, strict=True):
        kept.pop(frame, None)
        if result.view and (result.windows or result.view is not View.TRANSVERSE):
            windows = tuple(_in_node(source, window) for window in result.windows)
            numbers = tuple(window.number for shown, window in best if shown is result)
            kept[frame] = FrameWindows(request, result.view, windows, numbers)
    source.state.set(keys.WINDOWS, kept)


def current(source: Source, request: str) -> dict[int, FrameWindows]:
    """By frame. A depth from other settings or another pixel size is never shown."""
    kept = source.state.get(keys.WINDOWS)
    return {frame: each for frame, each in kept.items() if each.request == request}


def draw(source: Source, windows: Sequence[Window]) -> None:
    """A numbered mark on each."""
    marks = source.state.node(Role.WINDOWS)
    if marks is None and not windows:
        return
    if marks is None:
        marks = source.state.ensure(Role.WINDOWS, "MarkupsFiducial", f"{source.name} windows")
        markups.style(marks, COLOUR, size=1.0, text=3.2)
        source.attach(marks)
    points = local_positions(source, np.reshape([each.kji for each in windows], (-1, 3)))
    labels = [f"  {each.number}{'?' * each.doubtful}" for each in windows]
    shown = [each.label for each in markups.points_of(marks)]
    if shown != labels or not are_alike(points, markups.positions(marks, world=False)):
        markups.put_points(marks, points, labels)


def local_positions(source: Source, kji: Array) -> Array:
    """Under the scan's own transform."""
    return transform_points(ijk_to_ras(source.node), kji[:, ::-1])


def are_alike(first: Array, second: Array) -> bool:
    return len(first) == len(second) and np.allclose(np.ravel(first), np.ravel(second), 0, SLIP_MM)


def _in_node(source: Source, window: Window) -> Window:
    """Indexed as the node in the views, which holds one frame of a clip at a time."""
    own = np.array([source.clip is None, 1, 1])
    places = {name: getattr(window, name) * own for name in ("kji", "skin_kji", "edges_kji")}
    return replace(window, ras=None, **places)
