"""The brightness below each pixel along the beam, which is low over a shadow (Foroughi 2007)."""

from functools import lru_cache

import numpy as np

from spineus.arrays import ONE_THREAD_PRODUCT, Array
from spineus.scan import Picture


def brightness_below(picture: Picture, reach_mm: float, gap_mm: float = 0.0) -> Array:
    """The mean of the field's pixels below each one, from 0 to 1: SH in Berton 2016, eq. 1.

    The weights are a half Gaussian with a standard deviation of `reach_mm`, starting `gap_mm`
    below the pixel. Where no field is left below, the pixel's own brightness stands in.
    """
    weights = _weights(
        picture.pixels.shape[1], reach_mm / picture.spacing, gap_mm / picture.spacing
    )

    def mean_below(lines: Array, field: Array) -> Array:
        inside, own = field.astype(np.float32), np.float32(1e-3)
        below = _product(weights, lines * inside)
        below += own * lines
        below /= _product(weights, inside) + own
        return below

    return picture.grid.along_lines(mean_below, picture.pixels)


def _product(weights: Array, lines: Array) -> Array:
    """`weights @ lines`, in bands that skip the zeros, and are too small to wake BLAS's threads."""
    result, height = np.empty_like(lines), max(ONE_THREAD_PRODUCT // lines[0].size, 2)
    for row in range(0, len(weights), height):
        band = slice(row, row + height)
        np.matmul(weights[band, row:], lines[:, row:], out=result[:, band])
    return result


@lru_cache(maxsize=8)
def _weights(rows: int, reach: float, gap: float) -> Array:
    below = np.arange(rows) - np.arange(rows)[:, None] - round(gap)
    weights = np.exp(-0.5 * (below / reach) ** 2) * (below >= 0)
    # Denormal weights would slow the product a hundredfold.
    return np.where(weights > 1e-6, weights, 0).astype(np.float32)
