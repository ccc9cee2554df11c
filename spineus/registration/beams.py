"""What scan lines would meet if a spine lay as placed, and how well a scan agrees with that."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spineus.arrays import Array

LINE_MM = 2.6  # between the scan lines of a depth buffer: about an edge of the mesh
SURFACE_MM = 4.0  # a vertex this far behind a line's first bone may still be part of that surface
END_MM = 18.0  # from the centre of an end vertebra to where the next bone begins
ECHO_MM = 1.8  # the standard deviation of an echo about its surface
SHADOW_ONSET_MM, SHADOW_FADE_MM = (1.0, 4.0), 30.0


@dataclass(frozen=True)
class Visibility:
    vertices: Array  # those in the field that face the beam and lie in no other's shadow
    first_mm: Array  # for each scan line, the depth at which it meets bone, or infinity
    echo: Array  # for each scan line, the cosine there between the normal and the way to the probe


def first_bone(lines: Array, depths_mm: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """A depth buffer of vertices on numbered lines, and which of them lie on its surface."""
    first = np.full(np.prod(shape), np.inf)
    np.minimum.at(first, lines, depths_mm)
    # A line that slips between the vertices of a surface must not see through it.
    first = ndimage.grey_opening(first.reshape(shape), 2)
    return first, np.flatnonzero(depths_mm < first.take(lines) + SURFACE_MM)


def visibility(first_mm: Array, vertices: Array, lines: Array, facing: Array) -> Visibility:
    total = np.bincount(lines, np.maximum(facing, 0), first_mm.size)
    echo = total / np.maximum(np.bincount(lines, minlength=first_mm.size), 1)
    return Visibility(vertices[facing > 0], first_mm, echo.reshape(first_mm.shape))


def within_ends(poses: Array, ras: Array) -> Array:
    """Whether positions lie along the chain, and not on the bones beyond it."""
    top, bottom = poses[[0, -1]].astype(np.float32)
    below_top = ras @ top[:3, 2] < top[:3, 3] @ top[:3, 2] + END_MM
    return np.asarray(below_top & (ras @ bottom[:3, 2] > bottom[:3, 3] @ bottom[:3, 2] - END_MM))


def contrasts(behind_mm: Array, echo: Array, inside: Array, *observed: Array) -> Array:
    """Products that sum to the correlation of predicted with observed echoes, and of shadows."""
    return np.array([a * b for a, b in standardised_pairs(behind_mm, echo, inside, *observed)])


def standardised_pairs(
    behind_mm: Array, echo: Array, inside: Array, *observed: Array
) -> list[tuple[Array, Array]]:
    """The predicted and the observed echoes, and then the shadows.

    Arrays are shaped (line, depth, line). Each depth's mean is taken out first: layers of skin and
    fascia then count for nothing.
    """
    behind = behind_mm.astype(np.float32).clip(-8, 40)
    ridge = np.exp(-0.5 * (behind.clip(max=8) / ECHO_MM) ** 2) * echo
    begins, full = SHADOW_ONSET_MM
    shadow = ((behind - begins) / (full - begins)).clip(0, 1) * np.exp(-behind / SHADOW_FADE_MM)
    pairs = zip((ridge, shadow), observed, strict=True)
    return [(_standardised(a, inside), _standardised(b, inside)) for a, b in pairs]


def _standardised(values: Array, inside: Array) -> Array:
    """Zero mean at each depth, and unit length."""
    total, count = (a.sum(axis=(0, 2), keepdims=True) for a in (values * inside, inside))
    centred = (values - total / count.clip(1)) * inside
    return np.asarray(centred / (np.linalg.norm(centred) + 1e-9))
