"""Grey pixels from whatever a file or a node holds, in one array or frame by frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spineus.arrays import Array
from spineus.errors import InputError

LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
THUMBNAIL_SIDE = 32  # pixels, at least


@dataclass(frozen=True, eq=False)
class Frames:
    """A clip's pixels, left in the separate frames in which their owner keeps them.

    It is indexed along its first axis like an array, and copies only the frames that are chosen.
    """

    stored: Sequence[Array]  # each [1, j, i], or [1, j, i, colour]
    thumbnails: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.stored[0].shape[1:3]

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, which: int | slice | Array) -> Array:
        chosen = np.arange(len(self))[which]
        pixels = np.array([grey(self.stored[frame]) for frame in chosen.ravel().tolist()])
        return pixels.reshape(*chosen.shape, *self.shape[1:])


def thumbnails(frames: Array | Frames) -> Array:
    """Every frame, thinned out to a few dozen pixels each way."""
    if isinstance(frames, Frames):
        return frames.thumbnails
    down, across = (max(side // THUMBNAIL_SIDE, 1) for side in frames.shape[1:])
    return frames[:, ::down, ::across]


def grey(pixels: Array) -> Array:
    """[k, j, i] from [j, i], [k, j, i] or [k, j, i, colour]. Grey pixels are not copied."""
    pixels = pixels[None] if pixels.ndim == 2 else pixels
    if pixels.ndim == 4 and pixels.shape[-1] <= 4:
        pixels = _from_colour(pixels[..., :3]) if pixels.shape[-1] >= 3 else pixels[..., 0].copy()
    if pixels.ndim != 3 or pixels.dtype.kind not in "buif":
        raise InputError("This is not a grey or colour picture, clip or volume; choose a scan.")
    if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
        pixels = np.where(finite, pixels, pixels[finite].min() if finite.any() else 0)
    return pixels.astype(np.uint8) if pixels.dtype == bool else pixels


def _from_colour(rgb: Array) -> Array:
    """The darkest channel, which drops coloured marks, unless the echoes themselves are tinted."""
    _, rows, columns, _ = rgb.shape
    middle = rgb[:: len(rgb) // 8 + 1, rows // 4 : -rows // 4 : 4, columns // 4 : -columns // 4 : 4]
    low, high = middle.min(axis=-1), middle.max(axis=-1)
    lit = high > 0.15 * high.max(initial=0)
    if (low[lit] < 0.8 * high[lit]).sum() > 0.8 * lit.sum():
        return np.array([(frame @ LUMINANCE).astype(rgb.dtype) for frame in rgb])
    return np.asarray(np.minimum(np.minimum(rgb[..., 0], rgb[..., 1]), rgb[..., 2]))
