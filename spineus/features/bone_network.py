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
    chances = np.zeros((2, *picture.pixels.shape), np.float32)
    if picture.planes is None:
        across = yield from portion(_read([m[::2] for m in maps], network, crop=True), 0, 0.5)
        turned = [m.swapaxes(0, 2)[::2, :, ::-1] for m in maps]
        along = yield from portion(_read(turned, network, crop=True), 0.5, 1)
        for total, first, second in zip(chances, across, along, strict=True):
            _add_between(total, first)
            for some in batches(total, SLAB_PIXELS):
                _add_between(total[some].T, np.asfortranarray(second[..., ::-1][..., some]))
    else:
        chances += yield from portion(_read(maps, network), 0, 0.5)
        mirrored = [m[..., ::-1] for m in maps]
        chances[..., ::-1] += yield from portion(_read(mirrored, network), 0.5, 1)
    chances *= picture.grid.mask * np.float32(0.5)
    return chances


def _read(maps: Sequence[Array], network: BoneNetwork, *, crop: bool = False) -> Steps[Array]:
    fields = maps[FIELD_CHANNEL]
    chances = np.zeros((2, *fields.shape), np.float32)

    def read_some(some: slice) -> None:
        if (field := fields[some].max(axis=0)).any():
            box = _box_around(field) if crop else ()
            logits = network.logits(as_channels(*(each[some, *box] for each in maps)))
            chances[:, some, *box] = 0.5 + 0.5 * np.tanh(0.5 * logits)

    yield from in_parallel(read_some, batches(fields, PIXELS_AT_ONCE), "Looking for bone")
    return chances


def _box_around(field: Array) -> tuple[slice, ...]:
    """It starts on a multiple of the stride, so that pixels are pooled as in the whole plane."""
    rows, columns = (np.flatnonzero(field.any(axis=axis)) for axis in (1, 0))
    return tuple(slice(side[0] // STRIDE * STRIDE, side[-1] + 1) for side in (rows, columns))


def _add_between(total: Array, read: Array) -> None:
    """Add every other plane, and between each two of them their mean."""
    total[::2] += read
    total[1:-1:2] += (read[:-1] + read[1:]) * np.float32(0.5)
    if len(total) % 2 == 0:
        total[-1] += read[-1]
