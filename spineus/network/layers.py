"""The U-Net's layers in numpy, on float32 arrays shaped (pictures, rows, columns, channels)."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from spineus.arrays import ONE_THREAD_PRODUCT, Array


@dataclass(frozen=True)
class NumpyLayers:
    weights: Mapping[str, Array]  # NAME: (rows, columns, in, out), and NAME.bias

    def conv(self, name: str, x: Array, channels: int, size: int = 3) -> Array:
        count, rows, columns, _ = x.shape
        around, kernel = patches(x, size), self.weights[name].reshape(-1, channels)
        result = np.empty((count, rows, columns, channels), np.float32)
        pieces = -(-columns * kernel.size // ONE_THREAD_PRODUCT)
        for first, last in pairwise(columns * piece // pieces for piece in range(pieces + 1)):
            np.matmul(around[:, :, first:last], kernel, out=result[:, :, first:last])
        by_row = result.reshape(count * rows, -1)
        # Whole rows of biases and of zeros, as numpy is slow to broadcast anything shorter.
        by_row += self.weights[f"{name}.bias"][None].repeat(columns, axis=0).ravel()
        np.maximum(by_row, np.zeros(columns * channels, np.float32), out=by_row)
        return result

    def fold(self, x: Array) -> Array:
        count, rows, columns, _ = x.shape
        return blocks(x).swapaxes(2, 3).reshape(count, rows // 2, columns // 2, -1)

    def halve(self, x: Array) -> Array:
        tall = np.maximum(x[:, ::2], x[:, 1::2])
        return np.asarray(np.maximum(tall[:, :, ::2], tall[:, :, 1::2]))

    def double_and_add(self, coarse: Array, fine: Array) -> Array:
        count, rows, columns = len(fine), fine.shape[1] // 2, fine.shape[2] // 2
        wide = coarse[:, :rows, :columns].repeat(2, axis=2).reshape(count, rows, 1, -1)
        return np.asarray(fine.reshape(count, rows, 2, -1) + wide).reshape(fine.shape)


def patches(x: Array, size: int) -> Array:
    """A view in which each pixel's channels are its zero-padded `size` x `size` neighbourhood."""
    if size == 1:
        return x
    count, rows, columns, depth = x.shape
    padded = np.zeros((count, rows + size - 1, columns + size - 1, depth), np.float32)
    padded[:, size // 2 : -(size // 2), size // 2 : -(size // 2)] = x
    # Each column is copied with its neighbours, as a strip. A patch is then one run of a strip,
    # and the patches of a row are a matrix that BLAS can read where it lies.
    strips = _turned_runs(padded, (count, columns, rows + size - 1, size * depth)).copy()
    return _turned_runs(strips, (count, rows, columns, size * size * depth))


def _turned_runs(x: Array, shape: tuple[int, ...]) -> Array:
    """A view with axes 1 and 2 swapped, whose last axis runs on into the next pixels."""
    picture, row, column, channel = x.strides
    return np.ndarray(shape, x.dtype, x, strides=(picture, column, row, channel))


def blocks(x: Array) -> Array:
    """A view with each 2 x 2 block on axes 2 and 4."""
    count, rows, columns, depth = x.shape
    return x.reshape(count, rows // 2, 2, columns // 2, 2, depth)
