"""A learned map of bone surfaces, which tells them from fascia by the shadows around them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from spineus.arrays import Array, batches, box_around, resize
from spineus.classes import BONES, COMPLEXES, Anatomy
from spineus.errors import InputError
from spineus.features.crosswise import AXES, between, from_crossings, on_sparse_grid, planes_read
from spineus.features.network_inputs import (
    FIELD_CHANNEL,
    as_channels,
    crosswise_maps,
    input_maps,
    is_one_of_many,
)
from spineus.network import Network, Output, chances_of
from spineus.scan import Picture
from spineus.steps import Progress, Steps, in_parallel, portion

PIXELS_AT_ONCE = 80_000  # few enough to stay in the processor's cache
NEEDED = Anatomy.BONE_SURFACE, Anatomy.SHADOW
SHADOW_STARTS_MM = 1.0
CLEAR_SURFACE, MOST_RAISED = 0.7, 1.4
LOOKING = "Looking for bone"

Readings = Sequence[Sequence[Array]]


@dataclass(frozen=True, eq=False)
class BoneMaps:
    """What a predictor makes of a picture: on its grid, or on a volume's `sparse` one."""

    predictor: Network
    surface: Array  # the chance of being on a bone's surface
    shadow: Array  # and of being behind one
    bones: dict[Anatomy, Array]  # the chance that a surface here is each bone that it names
    complexes: dict[Anatomy, Array]  # the chance of each, if it names them


def readings_of(picture: Picture) -> list[list[Array]]:
    """The input maps of two readings: a volume's crosswise, or frames and their mirror images."""
    if picture.planes is None:
        return crosswise_maps(picture)
    inputs = input_maps(picture)
    return [inputs, [each[..., ::-1] for each in inputs]]


def map_bone(picture: Picture, inputs: Readings, predictor: Network) -> Steps[BoneMaps]:
    """The picture has the predictor's `bone_spacing_mm`, and `inputs` are the `readings_of` it."""
    if not set(NEEDED) <= set(predictor.outputs):
        raise InputError("This network does not map bone surfaces. Use the shipped one.")
    further = [each for each in (*BONES, *COMPLEXES) if each in predictor.outputs]
    read = _of_volume if picture.planes is None else _of_frames
    surface, shadow, *rest = yield from read(picture, inputs, predictor, further)
    named = dict(zip(further, rest, strict=True))
    bones, complexes = ({x: named[x] for x in kind if x in named} for kind in (BONES, COMPLEXES))
    return BoneMaps(predictor, surface, shadow, bones, complexes)


def _of_frames(
    picture: Picture, inputs: Readings, predictor: Network, further: Sequence[Output]
) -> Steps[list[Array]]:
    """Frames that no others bear out are read finely too, and the spacings averaged."""
    if is_one_of_many(picture) or predictor.spacing_mm >= picture.spacing:
        return (yield from _both_ways(picture, inputs, predictor, further))
    readings, count = [], len(predictor.spacings_mm)
    for done, spacing_mm in enumerate(reversed(predictor.spacings_mm)):
        own = picture.resampled(spacing_mm) if done else picture
        reading = _both_ways(own, readings_of(own) if done else inputs, predictor, further)
        maps = yield from portion(reading, done / count, (done + 1) / count)
        readings.append([resize(each, picture.pixels.shape[1:]) for each in maps])
    surface, *rest = (np.mean(each, axis=0) for each in zip(*readings, strict=True))
    # Where the readings disagree on a frame's only bone, their mean would leave mere specks.
    peaks = surface.max(axis=(1, 2), keepdims=True)
    return [surface * (CLEAR_SURFACE / (peaks + 1e-6)).clip(1, MOST_RAISED), *rest]


def _both_ways(
    picture: Picture, inputs: Readings, predictor: Network, further: Sequence[Output]
) -> Steps[list[Array]]:
    """The mean of two readings: of each frame, and of its mirror image."""
    read = partial(_read, predictor, picture.spacing, further)
    first = yield from portion(read(inputs[0]), 0, 0.5)
    second = yield from portion(read(inputs[1]), 0.5, 1)
    half = picture.grid.mask * np.float32(0.5)
    return [x for a, b in zip(first, second, strict=True) for x in (a + b[..., ::-1]) * half]


def _of_volume(
    picture: Picture, inputs: Readings, predictor: Network, further: Sequence[Output]
) -> Steps[list[Array]]:
    """The mean of its readings crosswise. The further maps need no detail across the beam."""
    needed, crossed = [], []
    for done, axis in enumerate(AXES):
        reading = _read(
            predictor, picture.spacing, further, inputs[done], planes_read(picture, 2 - axis)
        )
        fine, coarse = yield from portion(reading, done / 2, (done + 1) / 2)
        yield Progress((done + 1) / 2, LOOKING)
        needed.append([on_sparse_grid(each, picture, axis) for each in fine])
        crossed.append(coarse.swapaxes(1, 1 + axis))
    yield Progress(1, LOOKING)
    half = picture.grid.sparse.mask * np.float32(0.5)
    means = [(a + b) * half for a, b in zip(*needed, strict=True)]
    return [*means, *from_crossings(np.mean(crossed, axis=0), picture)]


def _read(
    predictor: Network,
    spacing_mm: float,
    further: Sequence[Output],
    inputs: Sequence[Array],
    columns: slice | None = None,
) -> Steps[tuple[Array, Array]]:
    """The chances that are NEEDED, and the further ones.

    A volume's planes are cropped to the field, and need the further chances in some `columns` only.
    """
    fields, kept = inputs[FIELD_CHANNEL], columns or np.s_[:]
    needed = np.zeros((len(NEEDED), *fields.shape), np.float32)
    rest = np.zeros((len(further), *fields[..., kept].shape), np.float32)

    def read_some(some: slice) -> None:
        if not (field := fields[some].max(axis=0)).any():
            return
        box = _pooling_box(field, predictor.architecture.stride) if columns else np.s_[0:, 0:]
        channels = as_channels(*(each[some, *box] for each in inputs))
        logits, inside = predictor.maps(channels, [*NEEDED, *further]), fields[some, *box]
        logits[Anatomy.SHADOW] = _raised(logits[Anatomy.SHADOW], spacing_mm)
        chances = chances_of({name: logits[name] for name in NEEDED}, inside)
        needed[:, some, *box] = [chances[name] for name in NEEDED]
        in_box = np.arange(fields.shape[2])[kept] - box[1].start
        held = np.flatnonzero((in_box >= 0) & (in_box < inside.shape[2]))
        own = in_box[held] if columns else kept
        chances = chances_of({name: logits[name][..., own] for name in further}, inside[..., own])
        for out, name in zip(rest, further, strict=True):
            out[some, box[0], held if columns else kept] = chances[name]

    yield from in_parallel(read_some, batches(fields, PIXELS_AT_ONCE), LOOKING)
    return needed, rest


def _raised(shadow: Array, spacing_mm: float) -> Array:
    """The shadow's label starts under the echo, but a fit needs all that lies behind the bone."""
    return between(shadow, np.arange(shadow.shape[1]) + SHADOW_STARTS_MM / spacing_mm, 1)


def _pooling_box(field: Array, stride: int) -> tuple[slice, ...]:
    """It starts on a multiple of the stride, so that pixels are pooled as in the whole plane."""
    return tuple(slice(side.start // stride * stride, side.stop) for side in box_around(field))
