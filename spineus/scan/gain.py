"""Gain with depth, for a sweep whose deep field was left too dark to show its laminae."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage

from spineus.arrays import Array
from spineus.scan.field import Field
from spineus.scan.picture import Picture, make_picture
from spineus.scan.scan import Scan

FRAMES, STEP_MM, SMOOTHING_MM = 24, 1.0, 3.0
QUANTILES = (0.02, 0.75, 0.995)  # at each depth: the noise in shadows, tissue, and bright echoes
# Where nearly all is shadow the tissue cannot be told, and the echoes limit the gain.
DARKEST_TISSUE, DARKEST_ECHOES, MOST_GAIN = 0.25, 0.6, 16.0


class DepthGain(NamedTuple):
    """At each `STEP_MM` of depth. It is one for the whole sweep, so that no frame's shadows pass
    for attenuation."""

    floors: Array
    factors: Array

    @classmethod
    def of(cls, scan: Scan, field: Field, frames: Array) -> Self:
        some = scan.frames(frames[:: -(-len(frames) // FRAMES)])
        picture = make_picture(some, field, STEP_MM, slice(None))
        mask = picture.grid.mask[0]
        steps = (picture.grid.depth[0][mask] / STEP_MM).clip(min=0).astype(int)
        pixels, present = picture.pixels[:, mask], np.unique(steps)
        levels = np.transpose([np.quantile(pixels[:, steps == x], QUANTILES) for x in present])
        floors, tissue, echoes = ndimage.gaussian_filter1d(
            [np.interp(np.arange(steps.max() + 1), present, each) for each in levels],
            SMOOTHING_MM / STEP_MM,
            mode="nearest",
        )
        brightness = np.maximum(tissue / DARKEST_TISSUE, echoes / DARKEST_ECHOES)
        return cls(floors, 1 / brightness.clip(1 / MOST_GAIN, 1))

    def applied(self, picture: Picture) -> Picture:
        """The noise stays as dark as it was."""
        steps = picture.grid.depth / STEP_MM - 0.5
        floor, factor = (np.interp(steps, np.arange(len(x)), x).astype(np.float32) for x in self)
        gained = picture.pixels + (factor - 1) * np.maximum(picture.pixels - floor, 0)
        return replace(picture, pixels=gained.clip(0, 1))
