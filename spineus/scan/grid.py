"""The working grid of a picture: its field, its depths and its scan lines."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import ndimage

from spineus.arrays import SLAB_PIXELS, Array, batches, box_filter, resize, resize_nearest
from spineus.scan.fan import Fan, pixel_centres
from spineus.scan.field import Field

MOST_LINES = 1.3  # times the columns; a fan that is wider at the bottom has left the frame


@dataclass(frozen=True, eq=False)
class Grid:
    """What all the frames of a scan have in common, worked out once. Frames have one plane here."""

    field: Field
    shape: tuple[int, ...]  # (planes, rows, columns)
    extent: tuple[float, ...]  # mm
    depth_in_volume: Array | None = None  # coarse, for planes that were cut from one

    @cached_property
    def mask(self) -> Array:
        return resize_nearest(self.field.mask, self.shape)

    @cached_property
    def sparse(self) -> "Grid":
        """A volume's, with half as many planes and columns."""
        planes, rows, columns = self.shape
        return replace(self, shape=(max(planes // 2, 2), rows, max(columns // 2, 2)))

    @cached_property
    def line_mask(self) -> Array:
        """The field, with one scan line to a column."""
        return self.to_lines(self.mask)

    @cached_property
    def nearest_inside(self) -> Array:
        """Each pixel's own flat index or, near or past the edge, that of one well inside."""
        coarse = self.field.mask
        inner = box_filter(np.minimum, coarse, 3)
        own = np.arange(np.prod(self.shape), dtype=np.int32).reshape(self.shape)
        if inner.all() or not inner.any():
            return own
        nearest = ndimage.distance_transform_edt(
            ~inner, return_distances=False, return_indices=True
        )
        donors = resize_nearest(own, coarse.shape)[tuple(nearest)]
        return np.where(resize_nearest(inner, self.shape), own, resize_nearest(donors, self.shape))

    @cached_property
    def depth(self) -> Array:
        """Distance in mm along the beam from the probe's face."""
        if self.depth_in_volume is not None:  # the beams cross most such planes far below the skin
            return resize(self.depth_in_volume, self.shape)
        z, y, x = np.ix_(*map(pixel_centres, self.shape, self.extent))
        stretch = 1 + self.field.fan.slope(self.field.fan.share(x, y).clip(0, 1)).astype("f4") ** 2
        if fan := self.field.plane_fan:
            stretch = stretch + fan.slope(fan.share(z, y).clip(0, 1)).astype("f4") ** 2
        lines = self.line_mask
        face = np.where(lines.any(axis=1), y[0, lines.argmax(axis=1), 0], 0).astype(np.float32)
        face = self.from_lines(np.broadcast_to(face[:, None], lines.shape))
        return np.asarray(np.maximum(y.astype("f4") - face, 0) * np.sqrt(stretch))

    def to_lines(self, array: Array) -> Array:
        for axis, (sources, _) in self._warps.items():
            array = _take_by_row(array, sources, axis)
        return array

    def from_lines(self, lines: Array) -> Array:
        for axis, (_, sources) in self._warps.items():
            lines = _take_by_row(lines, sources, axis)
        return lines

    def along_lines(self, work: Callable[[Array, Array], Array], array: Array) -> Array:
        """`from_lines(work(to_lines(array), line_mask))`, a slab of a volume at a time."""
        if -3 not in self._warps:
            return self.from_lines(work(self.to_lines(array), self.line_mask))
        within = replace(self, field=replace(self.field, plane_fan=None))
        sources, back = self._warps[-3]
        result = np.empty((sources.shape[1], *array.shape[1:]), array.dtype)
        for some in batches(result, SLAB_PIXELS):
            lines = within.to_lines(_take_by_row(array, sources[:, some], -3))
            result[some] = within.from_lines(work(lines, self.line_mask[some]))
        return _take_by_row(result, back, -3)

    @cached_property
    def _warps(self) -> dict[int, tuple[Array, Array]]:
        y = pixel_centres(self.shape[1], self.extent[1])[:, None]
        return {
            axis: _line_tables(fan, y, self.shape[axis], self.extent[axis])
            for axis, fan in ((-1, self.field.fan), (-3, self.field.plane_fan))
            if fan and (fan.left[1] or fan.right[1])
        }


@lru_cache(maxsize=4)
def grid_of(field: Field, shape: tuple[int, ...], extent: tuple[float, ...]) -> Grid:
    """For frames, which share one. A volume's is too large to keep."""
    return Grid(field, shape, extent)


def grid_of_planes(
    volume: Field, planes: range, shape: tuple[int, ...], extent: tuple[float, ...]
) -> Grid:
    """For some of a volume's planes, taken as separate frames."""
    count, _, columns = volume.mask.shape
    chosen = ((np.array(planes) + 0.5) * volume.spacing[0] / extent[0] * count).astype(int)
    depth = grid_of(volume, (count, shape[1], columns), extent).depth[chosen]
    return Grid(replace(volume, mask=volume.mask[chosen], plane_fan=None), shape, extent, depth)


def _line_tables(fan: Fan, y: Array, count: int, extent: float) -> tuple[Array, Array]:
    """Row by row: the pixel on each scan line, and the scan line through each pixel."""
    lines = max(round(min(float(fan.width(y[-1, 0])), MOST_LINES * extent) / extent * count), 1)
    pixel_on_line = fan.x(pixel_centres(lines, 1), y) / extent * count
    line_of_pixel = fan.share(pixel_centres(count, extent), y) * lines
    return pixel_on_line.clip(0, count - 1).astype(int), line_of_pixel.clip(0, lines - 1).astype(
        int
    )


def _take_by_row(array: Array, sources: Array, axis: int) -> Array:
    rows = np.arange(len(sources))
    if axis == -3:
        flat = array.reshape(*array.shape[:-3], -1, array.shape[-1])
        return np.asarray(flat.take(sources.T * len(rows) + rows, axis=-2, mode="clip"))
    flat = array.reshape(*array.shape[:-2], -1)
    return np.asarray(flat.take(sources + rows[:, None] * array.shape[-1], axis=-1, mode="clip"))
