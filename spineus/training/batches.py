"""From lessons to what the loss takes: crops of one shape, their targets and their weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from spineus.arrays import Array
from spineus.classes import BONES, COMPLEXES, Anatomy, View
from spineus.features.network_inputs import FIELD_CHANNEL
from spineus.network import Output, Tip
from spineus.scan.retouch import closed
from spineus.training.lessons import FULL, INPUT_STEP, Lesson

OUTLINED_WITHIN_MM = 8.0  # of the tip; elsewhere the outline hardly matters
FAR_OUTLINE_WEIGHT = 0.01
PLACE_WIDTH_MM = 1.2
LEAST_SHARE_HELD = 0.85  # of a frame's side, by its crop
TONE_JITTER = 0.2
SURFACE_WEIGHT, CLEFT_WEIGHT, CLEFT_MM = 0.3, 5, 5.0
RESTYLED_SHARE = 0.4


@dataclass(frozen=True)
class Reading:
    """One spacing at which the network is used, and what it is to learn there."""

    spacing_mm: float
    rows: Sequence[int]  # that a crop may have, in rising order
    columns: Sequence[int]
    crops: int  # in a batch
    weights: Mapping[Output, float]  # of a pixel; of a whole crop for the view and the place
    emphatic: bool = False  # whether surfaces and clefts, which are thin, weigh more


@dataclass(frozen=True)
class Batch:
    inputs: Array  # (crops, rows, columns, channels)
    targets: dict[Output, Array]
    weights: dict[Output, Array]

    @property
    def inside(self) -> Array:
        return np.ascontiguousarray(self.inputs[..., FIELD_CHANNEL])


class Shelf:
    """Lessons, sorted by the least crop that holds each, so that a batch has little padding."""

    def __init__(self, reading: Reading, chances: Mapping[Lesson, float]) -> None:
        self.reading = reading
        self.lessons = list(chances)
        self.chances = np.divide([*chances.values()], sum(chances.values()))
        sizes = np.transpose([each.inputs.shape[:2] for each in self.lessons])
        self.shapes = np.transpose(
            [
                np.take(sides, np.searchsorted(sides, size * LEAST_SHARE_HELD), mode="clip")
                for sides, size in zip((reading.rows, reading.columns), sizes, strict=True)
            ]
        )

    def batch(self, rng: np.random.Generator) -> Batch:
        rows, columns = shape = self.shapes[rng.choice(len(self.lessons), p=self.chances)]
        alike = self.chances * (self.shapes == shape).all(axis=1)
        chosen = rng.choice(len(alike), self.reading.crops, p=alike / alike.sum())
        crops = [crop(self.lessons[each], (rows, columns), rng) for each in chosen]
        return batch_of(crops, self.reading, rng)


def crop(lesson: Lesson, shape: tuple[int, int], rng: np.random.Generator) -> Lesson:
    """A window that holds the process, or else some bone, mirrored half of the time."""
    inside = lesson.inputs[..., FIELD_CHANNEL] > 0
    cap = lesson.targets[Tip.OUTLINE]
    face = inside[:, inside.shape[1] // 2].argmax()
    top = face * rng.random() * (rng.random() < 0.7)
    if cap.any():
        row, column = np.unravel_index(cap.argmax(), cap.shape)
        top = max(top, row - shape[0] * rng.uniform(0.3, 0.55))
    else:
        row, column = _point_of_interest(lesson, inside, rng)
        if rng.random() < 0.75:  # the rest show tissue, in which a false process may lurk
            top = max(top, row - shape[0] * rng.uniform(0.45, 0.75))
    corner = top, column - rng.uniform(0.2, 0.8) * shape[1]
    top, left = np.clip(corner, 0, np.maximum(np.subtract(inside.shape, shape), 0)).astype(int)
    side = rng.choice([-1, 1])

    def cut(array: Array) -> Array:
        part = array[top : top + shape[0], left : left + shape[1]][:, ::side]
        window = np.zeros((*shape, *array.shape[2:]), array.dtype)
        window[: part.shape[0], : part.shape[1]] = part
        return window

    return replace(
        lesson,
        inputs=cut(lesson.inputs),
        targets={name: cut(each) for name, each in lesson.targets.items()},
        certainty={name: cut(each) for name, each in lesson.certainty.items()},
        bones=cut(lesson.bones),
    )


def _point_of_interest(lesson: Lesson, inside: Array, rng: np.random.Generator) -> Array:
    kinds = Anatomy.POSTERIOR_COMPLEX, Anatomy.BONE_SURFACE
    places = [lesson.targets[each] > FULL / 2 for each in kinds if each in lesson.targets]
    first = next(each for each in (*places, inside) if each.any())
    return np.array(np.unravel_index(rng.choice(np.flatnonzero(first)), first.shape))


def batch_of(crops: Sequence[Lesson], reading: Reading, rng: np.random.Generator) -> Batch:
    inputs = np.stack([each.inputs for each in crops]) * np.float32(INPUT_STEP)
    inside = np.rint(inputs[..., FIELD_CHANNEL])
    inputs[..., 0] = _restyled(inputs[..., 0], rng)
    gain, lift = rng.normal(0, TONE_JITTER, (2, len(crops), 1, 1)).astype(np.float32)
    for channel in (0, 1):
        inputs[..., channel] = (inputs[..., channel] * np.exp(gain) + lift) * inside

    blank = np.zeros(inside.shape[1:], np.uint8)
    full, byte = blank + FULL, np.float32(1 / FULL)
    targets: dict[Output, Array] = {}
    weights: dict[Output, Array] = {}
    for name in (Tip.OUTLINE, Anatomy.BONE_SURFACE, Anatomy.SHADOW, *COMPLEXES):
        if name in reading.weights:
            known = [c.certainty.get(name, full) if name in c.targets else blank for c in crops]
            targets[name] = np.stack([each.targets.get(name, blank) for each in crops]) * byte
            weights[name] = np.stack(known) * (byte * reading.weights[name]) * inside

    if reading.emphatic:
        weights[Anatomy.BONE_SURFACE] *= 1 + SURFACE_WEIGHT * targets[Anatomy.BONE_SURFACE]
        weights[Anatomy.SHADOW] *= 1 + CLEFT_WEIGHT * _clefts(targets[Anatomy.SHADOW], reading)

    bits = np.stack([each.bones for each in crops])
    targets |= {each: (bits >> n & 1) | (bits == 0) for n, each in enumerate(BONES)}
    weights[BONES[0]] = targets[Anatomy.BONE_SURFACE] * reading.weights[BONES[0]]
    targets.update(zip(View, np.transpose([each.views for each in crops]), strict=True))
    weights[View.TRANSVERSE] = np.full(len(crops), reading.weights[View.TRANSVERSE])

    if Tip.PLACE in reading.weights:
        squared_mm = _squared_mm_from_centroid(targets[Tip.OUTLINE], reading.spacing_mm)
        weights[Tip.OUTLINE] *= (squared_mm < OUTLINED_WITHIN_MM**2) + np.float32(
            FAR_OUTLINE_WEIGHT
        )
        near = np.exp(-np.minimum(squared_mm / (2 * PLACE_WIDTH_MM**2), 30))
        leniency = np.array([each.leniency for each in crops], np.float32)
        targets[Tip.PLACE] = np.maximum(near, leniency[:, None, None])
        needed = [each.needs_process and each.targets[Tip.OUTLINE].any() for each in crops]
        targets[Tip.NONE] = ~np.array(needed)
        weights[Tip.PLACE] = np.full(len(crops), reading.weights[Tip.PLACE])
    return Batch(inputs, targets, weights)


def _clefts(shadows: Array, reading: Reading) -> Array:
    """Narrow gaps between shadows, which tell one bone from the next (as in Ronneberger 2015)."""
    dark, size = shadows > 0.5, (1, 1, round(CLEFT_MM / reading.spacing_mm) | 1)
    return np.asarray(closed(dark, size) & ~dark, "f4")


def _restyled(greys: Array, rng: np.random.Generator) -> Array:
    """Some crops are softened or sharpened, and get another's grain, so that grain says little."""
    chosen = np.flatnonzero(rng.random(len(greys)) < RESTYLED_SHARE)
    donors = rng.integers(len(greys), size=len(chosen))
    for one, other in zip(chosen, donors, strict=True):
        own, foreign = (a - ndimage.uniform_filter(a, 5) for a in (greys[one], greys[other, ::-1]))
        greys[one] += rng.uniform(-0.8, 0.8) * own + rng.uniform(0, 0.7) * foreign.clip(-1, 1)
    return greys


def _squared_mm_from_centroid(caps: Array, spacing_mm: float) -> Array:
    """Infinite in a crop with no cap."""
    area = caps.sum(axis=(1, 2), keepdims=True)
    rows, columns = (np.arange(n, dtype=np.float32) * spacing_mm for n in caps.shape[1:])
    down, across = (
        (axis - (caps * axis).sum(axis=(1, 2), keepdims=True) / (area + 1e-6)) ** 2
        for axis in (rows[:, None], columns)
    )
    return np.asarray(np.where(area > 0, down, np.float32(np.inf)) + across)
