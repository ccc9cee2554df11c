"""A scan made ready for analysis: upright, with square pixels, and no edge at the field's rim."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from spineus.arrays import Array, resize, resize_nearest, transform_points, unit
from spineus.scan.field import Field
from spineus.scan.grid import Grid, grid_of, grid_of_planes
from spineus.scan.scan import Scan


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels from 0 to 1, shaped (planes, rows, columns), with the beam running down the rows.

    Outside the field, pixels repeat the nearest one inside, so that filters see no edge there.
    Positions called `index` are (plane, row, column) in this array, and may be fractional.
    """

    pixels: Array
    spacing: float  # mm per pixel, up to the rounding of the grid's size
    scan: Scan
    grid: Grid
    planes: range | None  # the scan's upright planes held here; None for a resampled volume

    @property
    def field(self) -> Field:
        return self.grid.field

    @property
    def mask(self) -> Array:
        """The imaged field."""
        return np.broadcast_to(self.grid.mask, self.pixels.shape)

    @property
    def depth(self) -> Array:
        """Distance in mm along the beam from the probe's face."""
        return np.broadcast_to(self.grid.depth, self.pixels.shape)

    @cached_property
    def sparse(self) -> "Picture":
        """A volume with half as many planes and columns. Its `spacing` is that of the rows."""
        grid = self.grid.sparse
        return replace(self, pixels=resize(self.pixels, grid.shape), grid=grid)

    @property
    def pixel_mm(self) -> Array:
        """The exact size of a pixel, along its three axes."""
        return np.asarray(np.divide(self.grid.extent, self.grid.shape))

    def resampled(self, spacing_mm: float) -> "Picture":
        """The same frames, made anew from the scan. It is not for some planes of a volume."""
        planes = self.planes and slice(self.planes.start, self.planes.stop, self.planes.step)
        return make_picture(self.scan, self.field, spacing_mm, planes or None)

    def to_lines(self, array: Array) -> Array:
        """Rearrange (..., planes, rows, columns) so that each column is one scan line.

        Rows stay rows. A line that leaves the frame repeats the border's pixels.
        """
        return self.grid.to_lines(array)

    def from_lines(self, lines: Array) -> Array:
        return self.grid.from_lines(lines)

    def to_stored(self, index: ArrayLike) -> Array:
        """Indices [k, j, i] into the scan's own pixels."""
        return transform_points(self._index_to_stored, index)

    def from_stored(self, kji: ArrayLike) -> Array:
        return transform_points(np.linalg.inv(self._index_to_stored), kji)

    def to_ras(self, index: ArrayLike) -> Array:
        return self.scan.to_ras(self.to_stored(index))

    @cached_property
    def index_to_ras(self) -> Array:
        """The 4 x 4 matrix of `to_ras`, for any scan but a sweep."""
        return np.asarray(self.scan.ijk_to_ras[:, [2, 1, 0, 3]] @ self._index_to_stored)

    def from_ras(self, ras: ArrayLike) -> Array:
        return transform_points(self._ras_to_index, ras)

    def line_shares(self, index: ArrayLike) -> Array:
        """Which scan line passes each position: (across planes, across columns), 0 to 1."""
        z, y, x = np.moveaxis((np.asarray(index) + 0.5) * self.pixel_mm, -1, 0)
        plane_fan = self.field.plane_fan
        across = plane_fan.share(z, y) if plane_fan and self.planes is None else np.zeros_like(z)
        return np.moveaxis(np.array([across, self.field.fan.share(x, y)]), 0, -1)

    def beam_at(self, index: ArrayLike) -> Array:
        """The beam's unit direction in RAS at each position, for any scan but a sweep."""
        across, within = np.moveaxis(self.line_shares(index).clip(0, 1), -1, 0)
        plane_fan = self.field.plane_fan
        tilt = plane_fan.slope(across) if plane_fan and self.planes is None else 0 * across
        step = np.array([tilt, np.ones_like(tilt), self.field.fan.slope(within)])
        beam = np.tensordot(self.index_to_ras[:3, :3] / self.pixel_mm, step, 1)
        return unit(np.moveaxis(beam, 0, -1))

    def from_scan_grid(self, stored: Array) -> Array:
        """Labels on the scan's grid, brought to this one by nearest pixel."""
        upright = self.field.upright(stored)
        if self.planes is not None:
            upright = upright[self.planes.start : self.planes.stop : self.planes.step]
        return resize_nearest(upright, self.pixels.shape)

    @cached_property
    def _ras_to_index(self) -> Array:
        return np.linalg.inv(self.index_to_ras)

    @cached_property
    def _index_to_stored(self) -> Array:
        sizes = np.array(self.field.shape_of(self.scan))
        scale = sizes / self.pixels.shape
        shift = scale / 2 - 0.5
        if self.planes is not None:
            scale[0], shift[0] = self.planes.step, self.planes.start
        if self.field.beam[0] == "-":
            scale[1], shift[1] = -scale[1], sizes[1] - 1 - shift[1]
        matrix = np.eye(4)
        matrix[[*self.field.axes]] = np.column_stack([np.diag(scale), shift])
        return matrix


def make_picture(
    scan: Scan, field: Field, spacing_mm: float, planes: slice | None = None
) -> Picture:
    """Resample a scan, or some of its upright `planes`, to pixels of `spacing_mm`.

    A whole volume gets cubic voxels and scan lines in 3D. Chosen planes stay separate frames.
    """
    upright = field.planes_of(scan, planes or slice(None))
    extent = field.spacing * field.shape_of(scan)
    shape = tuple(max(round(side / spacing_mm), 2) for side in extent)
    if field.is_volume and planes is None:
        kept, grid = None, Grid(field, shape, tuple(extent))
    else:
        kept = range(field.shape_of(scan)[0])[planes or slice(None)]
        shape = len(kept), *shape[1:]
        if field.is_volume:
            grid = grid_of_planes(field, kept, shape, tuple(extent))
        else:
            grid = grid_of(field, (1, *shape[1:]), (1.0, *extent[1:]))
    pixels = _on_grid(upright, shape, grid)
    if kept is None:  # a volume's grid seldom fills another picture, and need not keep its table
        grid = replace(grid)
    return Picture(pixels, spacing_mm, scan, grid, kept)


def refilled(picture: Picture, volume: Scan) -> Picture:
    """The picture of a later volume with the same field, which spares making its grid."""
    upright = picture.field.planes_of(volume, slice(None))
    return replace(picture, pixels=_on_grid(upright, picture.grid.shape, picture.grid), scan=volume)


def _on_grid(upright: Array, shape: tuple[int, ...], grid: Grid) -> Array:
    black, white = grid.field.levels
    pixels = resize(upright, shape).reshape(-1, np.prod(grid.shape))
    pixels = pixels.take(grid.nearest_inside.ravel(), axis=1).reshape(shape)
    pixels -= black
    pixels *= 1 / (white - black)
    return np.asarray(pixels.clip(0, 1, out=pixels))


def depths_in_field(scan: Scan, field: Field, kji: ArrayLike) -> Array:
    """Mm along the beam from the top of the frames' field, whether or not that is the skin."""
    picture = make_picture(scan, field, float(field.spacing[1:].max()), slice(1))
    to_index = np.linalg.inv(picture._index_to_stored)
    _, rows, columns = transform_points(to_index, np.reshape(kji, (-1, 3))).T
    return np.asarray(
        ndimage.map_coordinates(picture.depth[0], [rows, columns], order=1, mode="nearest"), float
    )
