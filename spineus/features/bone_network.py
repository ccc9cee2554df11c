"""A learned map of bone surfaces, which tells them from fascia by the shadows around them."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from spineus.archive import DATA
from spineus.arrays import SLAB_PIXELS, Array, batches, box_around
from spineus.features.network_inputs import FIELD_CHANNEL, as_channels
from spineus.network import Network
from spineus.network.unet import STRIDE
from spineus.scan import Picture
from spineus.steps import Progress, Steps, in_parallel, portion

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
        across = [each[::2] for each in maps]
        yield from portion(_read(across, network, chances[:, ::2], crop=True), 0, 0.5)
        along = [each.swapaxes(0, 2)[::2, :, ::-1] for each in maps]
        second = np.zeros((2, *along[0].shape), np.float32)
        yield from portion(_read(along, network, second, crop=True), 0.5, 1)
        for total, turned in zip(chances, second[..., ::-1].swapaxes(1, 3), strict=True):
            yield Progress(1, "Looking for bone")
            _fill_between(total)
            for some in batches(total, SLAB_PIXELS):
                yield Progress(1, "Looking for bone")
                slab = np.empty_like(total[some])
                slab[..., ::2] = turned[some]
                _fill_between(slab.T)
                total[some] += slab
                total[some] *= picture.mask[some] * np.float32(0.5)
        return chances
    second = np.zeros_like(chances)
    yield from portion(_read(maps, network, chances), 0, 0.5)
    yield from portion(_read([each[..., ::-1] for each in maps], network, second), 0.5, 1)
    return np.asarray((chances + second[..., ::-1]) * (picture.grid.mask * np.float32(0.5)))


def _read(
    maps: Sequence[Array], network: BoneNetwork, chances: Array, *, crop: bool = False
) -> Steps[object]:
    """Write the network's chances for these planes."""
    fields = maps[FIELD_CHANNEL]

    def read_some(some: slice) -> None:
        if (field := fields[some].max(axis=0)).any():
            box = _pooling_box(field) if crop else ()
            logits = network.logits(as_channels(*(each[some, *box] for each in maps)))
            chances[:, some, *box] = 0.5 + 0.5 * np.tanh(0.5 * logits)

    return in_parallel(read_some, batches(fields, PIXELS_AT_ONCE), "Looking for bone")


def _pooling_box(field: Array) -> tuple[slice, ...]:
    """It starts on a multiple of the stride, so that pixels are pooled as in the whole plane."""
    return tuple(slice(side.start // STRIDE * STRIDE, side.stop) for side in box_around(field))


def _fill_between(planes: Array) -> None:
    """Make each odd plane the mean of its neighbours."""
    between = planes[1:-1:2]
    np.add(planes[:-2:2], planes[2::2], out=between)
    between *= 0.5
    if len(planes) % 2 == 0:
        planes[-1] = planes[-2]
