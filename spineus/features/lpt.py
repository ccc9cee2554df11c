"""The local phase tensor, LPT (Hacihaliloglu 2013, section 2.1)."""

import numpy as np

from spineus.arrays import Array
from spineus.features.log_gabor import band_pass, mirrored

X, Y = -1, -2  # the axes across a plane and down it
REACH = 2  # pixels that a third derivative looks to each side
CACHED_PIXELS = 50_000  # the terms of so many fit the processor's cache


def local_phase_tensor(planes: Array, wavelength_px: float, smoothing_px: float = 0.0) -> Array:
    """`max(A cos φ, 0)` of band-passed planes: large on bright ridges, 0 on dark ones."""
    padded = mirrored(band_pass(planes, wavelength_px, smoothing_px), [(REACH, REACH)] * 2)
    rows = padded.reshape(-1, padded.shape[X])
    response, height = np.empty_like(rows), 1 + CACHED_PIXELS // rows.shape[X]
    for top in range(REACH, len(rows) - REACH, height):
        band = _bright_ridges(rows[top - REACH : top + height + REACH])[REACH:-REACH]
        response[top : top + len(band)] = band
    return response.reshape(padded.shape)[..., REACH:-REACH, REACH:-REACH]


def _bright_ridges(f: Array) -> Array:
    """LPT of a band-passed picture, which is wrong within `REACH` of the borders.

    With `te` and `to` the traces of the tensor's even and odd parts, `A = √(te + to)` and
    `cos φ = s_even √(te / (te + to))`. So LPT is `s_even √te`, linear in gain, and the odd part
    acts through the orientation o in `s_even = -sign(oᵀHo)`.
    """
    (fx, fxx), (fy, fyy) = _derivatives(f, X), _derivatives(f, Y)
    fxy = _slope(fx, Y)
    laplacian = fxx + fyy
    lx, ly = _slope(laplacian, X), _slope(laplacian, Y)

    # Eq. 1: GET = H Hᵀ - ½(∇f ∇Δfᵀ + ∇Δf ∇fᵀ).
    even_xx, even_yy = fxx**2 + fxy**2, fyy**2 + fxy**2
    get_xx, get_yy = even_xx - fx * lx, even_yy - fy * ly
    get_xy = fxy * laplacian - 0.5 * (fx * ly + fy * lx)

    # z has twice the angle of o, so the curvature along o needs no angle: it is 2|z| oᵀHo.
    z_real, z_imag = get_xx - get_yy, 2 * get_xy
    curvature = np.sqrt(z_real**2 + z_imag**2) * laplacian + z_real * (fxx - fyy) + 2 * z_imag * fxy
    ridges: Array = np.sqrt(even_xx + even_yy) * (curvature < 0)
    return ridges


def _derivatives(f: Array, axis: int) -> tuple[Array, Array]:
    """The first and the second, by central differences."""
    return _slope(f, axis), _of_neighbours(np.add, f, axis) - 2 * f


def _slope(f: Array, axis: int) -> Array:
    slope = _of_neighbours(np.subtract, f, axis)
    slope *= 0.5
    return slope


def _of_neighbours(combine: np.ufunc, f: Array, axis: int) -> Array:
    """Each pixel's next and last along an axis, combined. In one long row, neither is copied."""
    step = 1 if axis == X else f.shape[X]
    row, combined = f.ravel(), np.empty(f.size, f.dtype)
    combine(row[2 * step :], row[: -2 * step], out=combined[step:-step])
    combined[:step] = combined[-step:] = 0
    return combined.reshape(f.shape)
