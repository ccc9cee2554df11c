"""A learned map of bone surfaces, which tells them from fascia by the shadows around them."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from spineus.archive import DATA
from spineus.arrays import SLAB_PIXELS, Array, batches
from spineus.features.network_inputs import FIELD_CHANNEL, as_channels
from spineus.network import Network
from spineus.network.unet import STRIDE
from spineus.scan import Picture
from spineus.steps import Steps, in_parallel, portion

PIXELS_AT_ONCE = 80_000  # few enough to stay in the processor's cache
PLANES_APART = 2


class BoneNetwork(Network):
    KIND = "bone surface network"
    OUTPUTS = ("surface", "shadow")

    @staticmethod
    @cache
    def shipped() -> "BoneNetwork":
        return BoneNetwork.load(DATA / "bone.npz")


def bone_chances(picture: Picture, maps: Sequence[Array], network: BoneNetwork) -> Steps[Array]:
    """The chances (2, planes, rows, columns) of being on a bone surface, and behind one.

    The picture has the network's spacing, and `maps` are its `input_maps`. Two readings are
    averaged: of a frame and its mirror image, or of every other plane in both of a volume's sets
    of planes that hold the beam.
    """
    is_volume = picture.planes is None
    apart = PLANES_APART if is_volume else 1
    chances = np.zeros((2, *picture.pixels.shape), np.float32)
    for done, (total, *seen) in enumerate(
        zip(*(_both_ways(each, is_volume) for each in (chances, *maps)), strict=True)
    ):
        steps = _read([each[::apart] for each in seen], network, crop=is_volume)
        _add_between(total, (yield from portion(steps, done / 2, (done + 1) / 2)), apart)
    chances *= picture.grid.mask
    return chances


def _both_ways(array: Array, is_volume: bool) -> tuple[Array, Array]:
    return array, (array.swapaxes(-3, -1) if is_volume else array)[..., ::-1]


def _read(maps: Sequence[Array], network: BoneNetwork, *, crop: bool) -> Steps[Array]:
    """Half of the chances, since there are two readings."""
    fields = maps[FIELD_CHANNEL]
    halves = np.zeros((2, *fields.shape), np.float32)

    def read_some(some: slice) -> None:
        if (field := fields[some].max(axis=0)).any():
            box = _box_around(field) if crop else ()
            logits = network.logits(as_channels(*(each[some, *box] for each in maps)))
            halves[:, some, *box] = 0.25 + 0.25 * np.tanh(0.5 * logits)

    yield from in_parallel(read_some, batches(fields, PIXELS_AT_ONCE), "Looking for bone")
    return halves


def _box_around(field: Array) -> tuple[slice, ...]:
    """It starts on a multiple of the stride, so that pixels are pooled as in the whole plane."""
    rows, columns = (np.flatnonzero(field.any(axis=axis)) for axis in (1, 0))
    return tuple(slice(side[0] // STRIDE * STRIDE, side[-1] + 1) for side in (rows, columns))


def _add_between(total: Array, read: Array, apart: int) -> None:
    """Add planes that lie some planes `apart`, and blends of them in between."""
    following = np.minimum(np.arange(read.shape[1]) + 1, read.shape[1] - 1)
    for rows in batches(np.moveaxis(total, 2, 0), 2 * SLAB_PIXELS):
        planes = read[:, :, rows]
        rise = (planes[:, following] - planes) / apart
        for step in range(apart):
            target = total[:, step::apart, rows]
            target += (planes + step * rise)[:, : target.shape[1]]
