"""What the user's corrections and reviews say of where the processes are."""

from dataclasses import replace

import numpy as np

from spineus.scan import make_picture
from spineus.segmentation import PROCESS, Segmentation
from spineus.segmentation.result import FrameResult, Process
from spineus.steps import Progress, Steps
from SpineUSSegmentationLib.scene.result import Result

DEPTH_GRID_MM = 0.5


def as_amended(found: Segmentation, result: Result) -> Steps[Segmentation]:
    """A sweep's finds, with each edited or reviewed frame as it is shown, and fully trusted."""
    frames = {frame.plane: frame for frame in found.frames}
    for plane in sorted(result.log.amended):
        yield Progress(plane / len(result.frames), "Reading your corrections")
        frames[plane] = FrameResult(plane, _process(found, result, plane), 1.0)
    return replace(found, frames=tuple(frames[plane] for plane in sorted(frames)))


def _process(found: Segmentation, result: Result, frame: int) -> Process | None:
    painted = result.layer.frame(frame) == PROCESS
    if not painted.any():
        return None
    kji = np.argwhere(painted).mean(axis=0) + np.array([frame, 0, 0])
    depths = make_picture(found.scan, found.field, DEPTH_GRID_MM, slice(frame, frame + 1)).depth[0]
    upright = found.field.upright(painted)[0]
    row, column = (np.argwhere(upright).mean(axis=0) * depths.shape / upright.shape).astype(int)
    return Process(kji, kji[:0:-1], found.scan.to_ras(kji), float(depths[row, column]), 1.0, body=0)
