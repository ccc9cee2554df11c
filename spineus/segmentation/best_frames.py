"""The same window through the frames of a clip, and the frame that shows it best."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from spineus.arrays import Array, unit
from spineus.checks import checked
from spineus.segmentation.result import FrameResult
from spineus.segmentation.windows import Window

SAME_WINDOW_MM = 10.0  # a third of the way to the next one
LOST_AFTER_MM = 10.0  # of the probe's travel, which is less than any spinous process is long


def with_numbered_windows(
    frames: Sequence[FrameResult], travel: Array, voxel_mm: Array
) -> list[FrameResult]:
    """A window keeps its number for as long as it stays near its last place, in the same view.

    Only the distance across the beam counts, since one gap shows bands at several depths.
    `voxel_mm` is the size along [k, j, i], with 0 from one frame to the next.
    """
    last_seen: dict[int, tuple[FrameResult, float, Array]] = {}
    numbered = []
    for frame, travelled in zip(frames, travel, strict=True):
        recent = {
            number: place
            for number, (seen, then, place) in last_seen.items()
            if seen.view is frame.view and travelled - then <= LOST_AFTER_MM
        }
        windows = []
        for window in frame.windows:
            here, beam = window.kji * voxel_mm, unit((window.kji - window.skin_kji) * voxel_mm)
            apart = {
                number: float(np.linalg.norm(np.cross(here - place, beam)))
                for number, place in recent.items()
            }
            near = [number for number in apart if apart[number] < SAME_WINDOW_MM]
            number = min(near, key=apart.__getitem__, default=len(last_seen) + 1)
            recent.pop(number, None)
            last_seen[number] = frame, travelled, here
            windows.append(replace(window, number=number))
        numbered.append(replace(frame, windows=tuple(windows)))
    return numbered


@checked
def best_frames(frames: Iterable[FrameResult]) -> list[tuple[FrameResult, Window]]:
    """For each window, pick the frame in which its posterior complex is clear, sure and wide.

    Parameters
    ----------
    frames : iterable of FrameResult
        A segmentation's `frames`.

    Returns
    -------
    list of (FrameResult, Window)
        In the order of the windows' numbers. A window's lengths are in mm.

    Examples
    --------
    >>> from spineus.segmentation import segment
    >>> from spineus.simulation import sample_paramedian
    >>> from spineus.steps import finish
    >>> frame, window = best_frames(finish(segment(sample_paramedian().scan)).frames)[1]
    >>> 45 < window.depth_mm < 55
    True
    """
    sightings = [(frame, window) for frame in frames for window in frame.windows]
    sightings.sort(key=lambda each: _merit(each[1]))
    best = {window.number: (frame, window) for frame, window in sightings}
    return [best[number] for number in sorted(best)]


def _merit(window: Window) -> tuple[bool, bool, float]:
    width = window.width_mm or float(np.linalg.norm(np.diff(window.edges_kji, axis=0)))
    return window.is_clear, not window.doubtful, window.confidence * width
