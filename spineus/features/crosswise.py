"""A volume read in a few of its planes, from both of the sets that hold the beam.

A beam is some millimetres thick, so neighbouring planes tell little that is new. Where one set has
no plane, the other still gives the detail across it. The readings meet on `Picture.sparse`.
"""

import numpy as np

from spineus.arrays import Array
from spineus.scan import Picture
from spineus.scan.fan import pixel_centres

AXES = 0, 2  # across which such planes lie
STRIDE = 6


def planes_read(picture: Picture, axis: int) -> slice:
    """They leave as much unread at one end as at the other."""
    return slice((picture.pixels.shape[axis] - 1) % STRIDE // 2, None, STRIDE)


def on_sparse_grid(planes: Array, picture: Picture, axis: int) -> Array:
    """Values for the `planes_read`, shaped (plane, row, column) as they were read."""
    across, within = (_sparse_lines(picture, each) for each in (axis, 2 - axis))
    across = (across - planes_read(picture, axis).start) / STRIDE
    narrow = between(planes, within, 2)
    return between(narrow.swapaxes(0, axis), across, axis)


def in_planes_read(sparse: Array, picture: Picture, axis: int) -> Array:
    """The reverse of `on_sparse_grid`."""
    across, within = (
        pixel_centres(picture.grid.shape[each], picture.grid.sparse.shape[each]) - 0.5
        for each in (axis, 2 - axis)
    )
    planes = between(sparse, across[planes_read(picture, axis)], axis).swapaxes(0, axis)
    return between(planes, within, 2)


def from_crossings(lines: Array, picture: Picture) -> Array:
    """Maps (map, plane, row, column) on the lines where read planes cross, to the sparse grid."""
    for axis in reversed(AXES):
        places = (_sparse_lines(picture, axis) - planes_read(picture, axis).start) / STRIDE
        lines = lines.take(np.rint(places).astype(int), axis + 1, mode="clip")
    return lines


def _sparse_lines(picture: Picture, axis: int) -> Array:
    """Where they lie in the picture."""
    return pixel_centres(picture.grid.sparse.shape[axis], picture.grid.shape[axis]) - 0.5


def between(values: Array, places: Array, axis: int) -> Array:
    """Linear interpolation along one axis of three."""
    below = np.floor(places).astype(int)
    low, high = (values.take(below + step, axis, mode="clip") for step in (0, 1))
    high -= low
    high *= np.expand_dims((places - below).astype(np.float32), tuple({0, 1, 2} - {axis}))
    return np.asarray(np.add(low, high, out=low))
