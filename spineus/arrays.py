"""Array types, and the few array operations that every layer needs."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]

LARGE = 4_000_000  # pixels that no longer fit in the processor's cache
SLAB_PIXELS = 150_000  # few enough to stay there while they are worked on
# With more multiplications than this, OpenBLAS wakes its own threads, which fight with ours.
ONE_THREAD_PRODUCT = 480_000
_CUBE = np.indices((2, 2, 2)).reshape(3, -1).T

# Until it has seen a block this large freed, glibc returns each frame's working memory to the
# system, and a quarter of our time goes on getting it back.
np.empty(16_000_000, np.uint8)


def transform_points(matrix: Array, points: ArrayLike) -> Array:
    """Apply 4 x 4 matrices to points shaped (..., 3); the leading axes broadcast."""
    points = np.asarray(points, float)
    if matrix.ndim == 2:
        # One product with a row for each coordinate: numpy is slow on a last axis of three.
        moved = matrix[:3, :3] @ points.reshape(-1, 3).T + matrix[:3, 3:]
        return np.asarray(moved.T.reshape(points.shape))
    return np.asarray((matrix[..., :3, :3] @ points[..., None])[..., 0] + matrix[..., :3, 3])


def dot(a: Array, b: Array) -> Array:
    """Along the last axis."""
    return np.asarray(np.einsum("...i,...i->...", a, b))


def cross(a: Array, b: Array) -> Array:
    """`np.cross` for vectors with a row for each coordinate, on which it is slow."""
    return np.array(
        [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
    )


def unit(vectors: ArrayLike) -> Array:
    """Vectors scaled to length 1 along the last axis; zero stays zero."""
    vectors = np.asarray(vectors, float)
    return np.asarray(vectors / np.maximum(np.sqrt(dot(vectors, vectors)), 1e-12)[..., None])


def resize(array: Array, shape: tuple[int, ...]) -> Array:
    """Resample the last axes to `shape` as float32, linearly and without aliasing.

    Both grids cover the same extent, from the first pixel's outer edge to the last one's.
    """
    if array.ndim == len(shape) == 3 and array.size > max(LARGE, math.prod(shape)):
        # A few planes at a time, as they lie in memory, which spares a float copy of the whole.
        across = int(np.abs(array.strides).argmax())
        in_plane = shape[:across] + shape[across + 1 :]
        planes = np.moveaxis(array, across, 0)
        slabs = [resize(planes[some], in_plane) for some in batches(planes, SLAB_PIXELS)]
        array = np.moveaxis(np.concatenate(slabs), 0, across)
    result = np.asarray(array, np.float32)
    axes = range(array.ndim - len(shape), array.ndim)
    # The axis that shrinks most goes first, and leaves the others less to do.
    for axis, size in sorted(zip(axes, shape, strict=True), key=lambda a: a[1] / array.shape[a[0]]):
        if size != result.shape[axis]:
            moved = np.moveaxis(result, axis, 0)
            flat = _tent_weights(len(moved), size) @ moved.reshape(len(moved), -1)
            result = np.moveaxis(flat.reshape(size, *moved.shape[1:]), 0, axis)
    return np.ascontiguousarray(result)


def resize_nearest(array: Array, shape: tuple[int, ...]) -> Array:
    """As `resize`, for masks and labels: each pixel takes its nearest one's value."""
    for axis, size in enumerate(shape, array.ndim - len(shape)):
        if size != array.shape[axis]:
            nearest = ((np.arange(size) + 0.5) * array.shape[axis] / size).astype(int)
            array = array.take(nearest, axis)
    return array


def interpolate(volumes: Sequence[Array], index: Array) -> Array:
    """Each of some volumes of one shape, linearly, at positions (3, ...); 0 outside them.

    It equals scipy's `map_coordinates`, and is several times as fast: the volumes share the work.
    """
    sides = np.array(volumes[0].shape)
    places, last = index.reshape(3, -1).astype(np.float32), (sides[:, None] - 1).astype(np.float32)
    inside = np.flatnonzero(((places >= 0) & (places <= last)).all(axis=0))
    places = places.take(inside, axis=1)
    corner = np.minimum(np.floor(places), last - 1)
    steps = np.array([sides[1] * sides[2], sides[2], 1])
    cells = (steps @ corner).astype(np.intp) + _CUBE @ steps[:, None]
    values = np.array([volume.ravel().take(cells) for volume in volumes], np.float32)
    for share in places - corner:
        near, far = np.split(values, 2, axis=1)
        values = near + (far - near) * share
    result = np.zeros((len(volumes), index[0].size), np.float32)
    for row, found in zip(result, values[:, 0], strict=True):
        row[inside] = found
    return result.reshape(len(volumes), *index.shape[1:])


def batches(planes: Array, pixels: int) -> list[slice]:
    """Runs of planes along the first axis, each with at most so many pixels or with one plane."""
    count = max(pixels // planes[0].size, 1)
    return [slice(first, first + count) for first in range(0, len(planes), count)]


def box_around(array: Array) -> list[range]:
    """Along each axis, the indices from its first positive value to its last, or else just 0."""
    axes = range(array.ndim)
    used = (np.flatnonzero(array.max(tuple(a for a in axes if a != axis))) for axis in axes)
    return [range(side[0], side[-1] + 1) if len(side) else range(1) for side in used]


def box_filter(extreme: np.ufunc, array: Array, size: int | tuple[int, ...]) -> Array:
    """The `np.minimum` or `np.maximum` over a box around each pixel.

    It equals scipy's filters, and is ten times as fast on masks: each pass doubles the window.
    """
    for axis, side in enumerate(size if isinstance(size, tuple) else (size,) * array.ndim):
        count, lead = array.shape[axis], (slice(None),) * axis
        if side > 1 and count > 1:
            before = array[*lead, :1].repeat(side // 2, axis)
            after = array[*lead, -1:].repeat((side - 1) // 2, axis)
            array, covered = np.concatenate([before, array, after], axis), 1
            while covered < side:
                shift = min(covered, side - covered)
                array = extreme(array[*lead, :-shift], array[*lead, shift:])
                covered += shift
    return array


def opened(mask: Array, size: int | tuple[int, ...]) -> Array:
    """The parts of a mask that a box of this size fits into."""
    # A box with an even side is off centre, and must lean the other way on its way back.
    cores = np.flip(box_filter(np.minimum, mask, size)).copy()
    return np.flip(box_filter(np.maximum, cores, size)).copy()


@lru_cache(maxsize=64)
def _tent_weights(old: int, new: int) -> Any:
    reach = max(old / new, 1.0)
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.ceil(centres - reach) + np.arange(int(2 * reach) + 1)
    weights = np.maximum(1 - np.abs(taps - centres) / reach, 0) * ((taps >= 0) & (taps < old))
    weights /= weights.sum(axis=1, keepdims=True)
    rows, columns = np.nonzero(weights)
    entries = weights[rows, columns].astype(np.float32), (rows, taps[rows, columns].astype(int))
    return sparse.csr_array(entries, shape=(new, old))
