"""Which frame of a sweep passes through each place, and which of its pixels lies there."""

from typing import NamedTuple

import numpy as np

from spineus.arrays import Array, transform_points

CELL_MM = 1.5


class Located(NamedTuple):
    """Of those positions that lie in a frame."""

    which: Array
    frames: Array
    pixels: Array  # numbered row by row


class FrameTable:
    """`frames` holds the frame through each cell of a grid around the sweep, or -1."""

    def __init__(self, poses: Array, mask: Array, directions: Array) -> None:
        """`poses` take (row, column, mm out of the plane) to RAS, and `mask` is a frame's field.

        The grid's axes are the rows of `directions`.
        """
        to_cells = np.eye(4)
        to_cells[:3, :3] = directions / CELL_MM
        corners = np.array([(r, c, 0) for r in (0, len(mask)) for c in (0, mask.shape[1])])
        box = transform_points((to_cells @ poses)[:, None], corners).reshape(-1, 3)
        to_cells[:3, 3] = 3 - box.min(axis=0)  # an empty rim, which takes all that lies outside
        self.frames = _filled(to_cells @ poses, mask, np.ptp(box, axis=0).astype(int) + 7)
        self._to_cells = to_cells[:3].astype(np.float32)
        back = np.linalg.inv(to_cells @ poses)[:, :2]
        self._to_pixels = np.ascontiguousarray(np.moveaxis(back, 0, -1), np.float32)  # (2, 4, n)
        # Each pixel's number, and -1 outside the field and on a rim around the frame.
        numbers = np.arange(mask.size).reshape(mask.shape)
        self._rimmed = np.pad(np.where(mask, numbers, -1), 1, constant_values=-1)

    def cells(self, ras: Array) -> Array:
        """Fractional places (3, n) in the table. Rows of float32 are several times as quick."""
        rows = np.ascontiguousarray(ras.reshape(-1, 3).T, np.float32)
        turn, shift = self._to_cells[:, :3], self._to_cells[:, 3:]
        return np.asarray(np.einsum("ij,jn->in", turn, rows) + shift)

    def locate(self, ras: Array) -> Located:
        table, rimmed, cells = self.frames, self._rimmed, self.cells(ras)
        frames = table.take(np.ravel_multi_index(tuple(cells.astype(int)), table.shape, "clip"))
        which = np.flatnonzero(frames >= 0)
        frames, cells = frames.take(which).astype(int), cells.take(which, axis=1)
        back = self._to_pixels.take(frames, axis=2)
        rounded = np.rint(np.einsum("ijn,jn->in", back[:, :3], cells) + back[:, 3]).astype(int)
        pixels = rimmed.take(np.ravel_multi_index(tuple(rounded + 1), rimmed.shape, "clip"))
        kept = np.flatnonzero(pixels >= 0)
        return Located(which.take(kept), frames.take(kept), pixels.take(kept))

    def sample(self, maps: Array, ras: Array) -> Array:
        """The field, and then each of the uint8 `maps` (maps, frames, rows, columns), from 0 to 1.

        Pixels are finer than frames are apart, so the nearest will do.
        """
        found, values = self.locate(ras), np.zeros((1 + len(maps), ras[..., 0].size), np.float32)
        values[0, found.which] = 1
        index = found.frames * maps[0, 0].size + found.pixels
        for row, each in zip(values[1:], maps, strict=True):
            row[found.which] = each.take(index) * np.float32(1 / 255)
        return values.reshape(len(values), *ras.shape[:-1])


def _filled(to_cells: Array, mask: Array, shape: Array) -> Array:
    pixels = np.argwhere(mask[::2, ::2]) * 2
    pixels = np.c_[pixels, np.zeros(len(pixels)), np.ones(len(pixels))].astype(np.float32)
    table = np.full(shape, -1, np.int16)
    for frame, pose in enumerate(to_cells[:, :3].astype(np.float32)):
        table[tuple((pose @ pixels.T).astype(int))] = frame
    for axis in (2, 0, 1, 2):  # across the gaps between frames
        for shift in (1, -1)[: 1 + (axis == 2)]:
            np.copyto(table, np.roll(table, shift, axis), where=table < 0)
    for axis in range(3):
        np.moveaxis(table, axis, 0)[[0, -1]] = -1
    return table
