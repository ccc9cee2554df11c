"""What the network sees: brightness on a common grey scale, the shadow below, depth and field."""

from dataclasses import replace

import numpy as np

from spineus.arrays import Array
from spineus.features.crosswise import AXES, in_planes_read, planes_read
from spineus.features.shadow import brightness_below
from spineus.scan import Kind, Picture

NEAR_FIELD_MM = 45
USUAL_GREY = 0.42
SHADOW_REACH_MM = 12
CONTRAST = 4  # gives the brightness a spread of about 1
DEPTH_UNIT_MM, DEEPEST_UNITS = 40, 2  # all that lies deeper looks alike
GAMMAS = (0.4, 2.0)  # a frame that seems to need more is nearly black or white
BLACK_LIFT = np.float32(0.004)  # one grey level, so that black takes a power too
FIELD_CHANNEL = 3


def is_one_of_many(picture: Picture) -> bool:
    """The frames of a sweep or a volume bear each other out, so each needs fewer readings."""
    return picture.scan.kind in (Kind.SWEEP, Kind.VOLUME)


def network_inputs(picture: Picture) -> Array:
    """Four channels shaped (planes, rows, columns, 4), each zero outside the field."""
    return as_channels(*input_maps(picture))


def input_maps(picture: Picture) -> list[Array]:
    """What the channels are made from."""
    toned = replace(picture, pixels=_toned(picture.pixels, _gamma(picture)))
    return [toned.pixels, brightness_below(toned, SHADOW_REACH_MM), picture.depth, picture.mask]


def crosswise_maps(volume: Picture) -> list[list[Array]]:
    """`input_maps` for each set of the `planes_read`. The smooth ones come from the sparse grid."""
    smooth, gamma, sets = input_maps(volume.sparse)[1:3], _gamma(volume.sparse), []
    for axis in AXES:
        chosen = planes_read(volume, axis)
        pixels, mask = (each.swapaxes(0, axis)[chosen] for each in (volume.pixels, volume.mask))
        sets.append(
            [_toned(pixels, gamma), *(in_planes_read(x, volume, axis) for x in smooth), mask]
        )
    return sets


def as_channels(toned: Array, below: Array, depth: Array, field: Array) -> Array:
    inputs, inside = np.empty((*toned.shape, 4), np.float32), field.astype(np.float32)
    inputs[..., 0] = (toned - USUAL_GREY) * (CONTRAST * inside)
    inputs[..., 1] = (below - USUAL_GREY) * (CONTRAST * inside)
    inputs[..., 2] = np.minimum(depth / DEPTH_UNIT_MM, DEEPEST_UNITS) * inside
    inputs[..., FIELD_CHANNEL] = inside
    return inputs


def field_of(inputs: Array) -> Array:
    """The imaged field's mask, from the channels."""
    return np.asarray(inputs[..., FIELD_CHANNEL] > 0.5)


def _toned(pixels: Array, gamma: Array) -> Array:
    lifted = np.add(pixels, BLACK_LIFT, order="C")
    return np.asarray(np.power(lifted, gamma, out=lifted))


def _gamma(picture: Picture) -> Array:
    """The power that undoes the scanner's, as far as the near field's mean brightness tells it."""
    axes = None if picture.planes is None else (1, 2)
    near = picture.mask[:, ::2, ::2] & (picture.depth[:, ::2, ::2] < NEAR_FIELD_MM)
    total = (np.sqrt(picture.pixels[:, ::2, ::2] + BLACK_LIFT) * near).sum(axes, keepdims=True)
    grey = ((total / np.maximum(near.sum(axes, keepdims=True), 1)) ** 2).clip(0.01, 0.9)
    return np.asarray((np.log(USUAL_GREY) / np.log(grey)).clip(*GAMMAS), np.float32)
