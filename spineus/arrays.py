"""Array types, and the few array operations that every layer needs."""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage, sparse

Array: TypeAlias = NDArray[Any]

SLAB_PIXELS = 150_000  # few enough to stay in the processor's cache while they are worked on
# With more multiplications than this, OpenBLAS wakes its own threads, which fight with ours.
ONE_THREAD_PRODUCT = 480_000


def transform_points(matrix: Array, points: ArrayLike) -> Array:
    """Apply 4 x 4 matrices to points shaped (..., 3); the leading axes broadcast."""
    points = np.asarray(points, float)
    if matrix.ndim == 2:  # one product is several times as quick as one for each point
        return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])
    return np.asarray((matrix[..., :3, :3] @ points[..., None])[..., 0] + matrix[..., :3, 3])


def unit(vectors: ArrayLike) -> Array:
    """Vectors scaled to length 1 along the last axis; zero stays zero."""
    vectors = np.asarray(vectors, float)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))


def resize(array: Array, shape: tuple[int, ...]) -> Array:
    """Resample the last two or three axes to `shape` as float32, linearly and without aliasing.

    Both grids cover the same extent, from the first pixel's outer edge to the last one's.
    """
    if array.shape[-len(shape) :] == tuple(shape):
        return np.ascontiguousarray(array, np.float32)
    if array.ndim > len(shape):
        return np.stack([resize(each, shape) for each in array])
    outer, *inner = np.argsort(-np.abs(array.strides), kind="stable").tolist()
    if array.ndim == 3 and array.dtype != np.float32:  # a whole float copy could be too large
        planes = resize(np.moveaxis(array, outer, 0), shape[:outer] + shape[outer + 1 :])
        array, inner = np.moveaxis(planes, 0, outer), []
    # The outermost axis needs no reordering, so it goes while the array is at its largest.
    for axis in [outer, *inner][:: 1 if np.prod(shape) < array.size else -1]:
        if array.shape[axis] != shape[axis]:
            rows = np.ascontiguousarray(array.swapaxes(0, axis), np.float32)
            flat = _resizing(len(rows), shape[axis]) @ rows.reshape(len(rows), -1)
            array = flat.reshape(-1, *rows.shape[1:]).swapaxes(0, axis)
    return np.ascontiguousarray(array, np.float32)


@lru_cache(maxsize=64)
def _resizing(old: int, new: int) -> Any:
    """Pillow's bilinear weights for one axis. Its own resizing took a quarter of a sweep's time."""
    scale = old / new
    reach, centres = max(scale, 1), (np.arange(new)[:, None] + 0.5) * scale - 0.5
    sources = np.floor(centres - reach).astype(int) + 1 + np.arange(np.ceil(2 * reach), dtype=int)
    weights = (1 - np.abs(sources - centres) / reach).clip(0) * ((sources >= 0) & (sources < old))
    weights /= weights.sum(axis=1, keepdims=True)
    rows, _ = used = np.nonzero(weights)
    return sparse.csr_array((weights[used].astype(np.float32), (rows, sources[used])), (new, old))


def resize_nearest(array: Array, shape: tuple[int, ...]) -> Array:
    """As `resize`, for masks and labels: each pixel takes its nearest one's value.

    It equals scipy's `zoom` of order 0, which makes a frame's whole job a sixth slower.
    """
    for axis, size in enumerate(shape, array.ndim - len(shape)):
        if size != array.shape[axis]:
            nearest = ((np.arange(size) + 0.5) * array.shape[axis] / size).astype(int)
            array = array.take(nearest, axis)
    return array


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

    It equals scipy's filters, which make a frame's segmentation a fifth slower. Here each pass
    doubles the window.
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
    return np.asarray(ndimage.grey_opening(mask, size))
