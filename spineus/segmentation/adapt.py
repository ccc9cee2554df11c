"""Learning from a user's strokes: a few steps of descent, each paired with a rehearsal.

A rehearsal is a frame from the shipped classifier's training, on which it must keep its answer.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
from scipy import ndimage

from spineus.archive import DATA, load_arrays
from spineus.arrays import Array, resize
from spineus.checks import checked
from spineus.classes import BONES, COMPLEXES, Anatomy, View
from spineus.errors import InputError
from spineus.features.network_inputs import field_of
from spineus.network import Network, Output, Tip, chances_of
from spineus.network.gradients import gradients
from spineus.network.loss import OUTLINE_WEIGHT, PLACE_WEIGHT, SHADOW_WEIGHT, loss
from spineus.scan.fingerprint import fingerprints
from spineus.segmentation.labels import Example
from spineus.segmentation.network_classifier import NetworkClassifier, shipped_classifier
from spineus.segmentation.strokes import VIEW_WEIGHT, StrokedFrame, stroked_frame
from spineus.steps import Progress, Steps, in_background, next_of

MOST_FRAMES = 1000
LEAST_STEPS, STEPS_A_FRAME = 54, 3
RATE = 0.004  # of each layer's own size of weights
CROP = np.array([128, 128])  # pixels that a step learns from
TIP_PIXELS = 31  # the width around a rehearsal's tip in which its outline counts
REHEARSED_PLACE_WEIGHT = 4 * PLACE_WEIGHT  # or strokes on processes alone would teach "always"
REHEARSED_BAND_WEIGHT = 30  # as in training, since so few pixels lie on a band
REHEARSAL_KIND, REHEARSAL_MM = "set of rehearsal frames", 0.4


@checked
def adapt(
    examples: Iterable[Example], classifier: NetworkClassifier | None = None
) -> Steps[NetworkClassifier]:
    """Teach a network to fit these labels too, with nothing but numpy.

    Parameters
    ----------
    examples : iterable of Example
        Labelled scans. UNKNOWN pixels and frames teach nothing, so a few strokes are enough.
    classifier : optional
        A network from `load_classifier`. The default is the shipped one.

    Returns
    -------
    steps, which `finish` turns into a classifier
        Give it to `segment`, or keep it with its `save`.

    Examples
    --------
    >>> from spineus.scan import find_field
    >>> from spineus.simulation import sample_frame
    >>> from spineus.steps import finish
    >>> frame = sample_frame()
    >>> example = Example("L3", "someone", frame.scan, find_field(frame.scan), frame.labels)
    >>> finish(adapt([example])).record["adapted_to_frames"]
    1
    """
    before = classifier or shipped_classifier()
    frames, learned = yield from _stroked_frames(examples, before)
    new = sum(set(own).isdisjoint(before.fingerprints) for own in learned)
    record = before.record | {"adapted_to_frames": before.record.get("adapted_to_frames", 0) + new}
    known = tuple(dict.fromkeys(chain(before.fingerprints, *learned)))
    weights = yield from _descend(before, frames)
    return replace(before, weights=weights, record=record, fingerprints=known)


def _descend(before: Network, frames: Sequence[StrokedFrame]) -> Steps[dict[str, Array]]:
    """The new weights."""
    steps, rng = max(LEAST_STEPS, STEPS_A_FRAME * len(frames)), np.random.default_rng(0)
    order = np.resize(rng.permutation(len(frames)), steps)
    weights = {name: each.copy() for name, each in before.weights.items()}
    learner = replace(before, weights=weights)
    velocity = {name: np.zeros_like(each) for name, each in weights.items()}
    energy = dict.fromkeys(weights, 1e-20)
    sizes = {name: float(np.sqrt(np.mean(each**2))) for name, each in weights.items()}
    for step, number in enumerate(order):
        yield Progress(step / steps, "Learning")
        frame = _varied(frames[int(number)], rng)
        new = _gradients(learner, frame, exact=False)
        inputs = _rehearsal_inputs(frame.spacing_mm)
        rehearsal = _rehearsal(before, inputs[step % len(inputs)], frame.spacing_mm)
        old = _gradients(learner, rehearsal, exact=True)
        # Adam (Kingma 2015), with one scale for each layer, as so few steps cannot learn more.
        rate = RATE * min(step + 1, 3) / 3 * (1 - step / steps)
        for name, weight in weights.items():
            gradient = new[name] + old[name]
            velocity[name] += 0.3 * (gradient - velocity[name])
            energy[name] += (float(np.mean(gradient**2)) - energy[name]) / min(step + 1, 20)
            weight -= rate * sizes[name] / (energy[name] ** 0.5 + 1e-9) * velocity[name]
    return weights


def _stroked_frames(
    examples: Iterable[Example], classifier: NetworkClassifier
) -> Steps[tuple[list[StrokedFrame], list[tuple[str, ...]]]]:
    """The labelled frames, and their fingerprints. Each is learned at both spacings."""
    learned: list[tuple[str, ...]] = []
    frames: list[StrokedFrame] = []
    spacings = sorted({classifier.spacing_mm, classifier.bone_spacing_mm})
    unread, reading = iter(examples), Progress(0.0, "Reading the labels")
    while example := (yield from next_of(unread, reading)):
        labelled = yield from in_background(example.labelled_planes, reading)
        for plane in sorted({*labelled, *example.without_process}):
            yield reading
            if read := [frame for mm in spacings if (frame := stroked_frame(example, plane, mm))]:
                frames += read
                learned.append(fingerprints(example.scan, example.field, plane))
            if len(learned) > MOST_FRAMES:
                raise InputError(f"Over {MOST_FRAMES} frames are labelled; learn from fewer.")
    if not frames:
        raise InputError("Nothing inside the imaged field is labelled; paint some strokes first.")
    return frames, learned


def _gradients(network: Network, frame: StrokedFrame, *, exact: bool) -> dict[str, Array]:
    inputs = frame.inputs[None]
    targets = {name: each[None] for name, each in frame.targets.items()}

    def slope(logits: Array) -> Array:
        _, of_logits = loss(
            network.outputs, logits, field_of(inputs), targets, frame.weights, exact=exact
        )
        return np.asarray(of_logits * (abs(of_logits) > 1e-12))  # subnormal numbers are slow

    return gradients(network, inputs, slope)


def _varied(frame: StrokedFrame, rng: np.random.Generator) -> StrokedFrame:
    """A crop around some stroke, shifted and mirrored anew so that it is not learned by heart.

    It is not resampled, since the scanner's own grain is much of what is to be learned.
    """
    places = frame.places[rng.integers(len(frame.places))]
    corner = places[rng.integers(len(places))] - CROP * rng.uniform((0.25, 0.35), (0.4, 0.65))
    top, left = corner.clip(0, np.maximum(frame.inputs.shape[:2] - CROP, 0)).astype(int)
    top, left, side = top + rng.integers(3), left + rng.integers(3), rng.choice([-1, 1])

    def cut(array: Array) -> Array:
        return array[top : top + CROP[0], left : left + CROP[1]][:, ::side] if array.ndim else array

    targets, weights = (
        {name: cut(each) for name, each in maps.items()} for maps in (frame.targets, frame.weights)
    )
    targets[Tip.NONE] = targets[Tip.NONE] | ~targets[Tip.PLACE].any()
    return replace(frame, inputs=cut(frame.inputs), targets=targets, weights=weights)


def _rehearsal(before: Network, inputs: Array, spacing_mm: float) -> StrokedFrame:
    """A training frame, with the network's earlier answer as its labels."""
    inside = field_of(inputs)
    earlier = chances_of({n: each[0] for n, each in before.maps(inputs[None]).items()}, inside)
    near = ndimage.uniform_filter(earlier[Tip.PLACE], TIP_PIXELS, mode="constant") * TIP_PIXELS**2
    evenly = inside / np.float32(inside.size)
    weights: dict[Output, Array] = {
        Tip.OUTLINE: OUTLINE_WEIGHT * near,
        Tip.PLACE: np.array(REHEARSED_PLACE_WEIGHT),
        Anatomy.SHADOW: SHADOW_WEIGHT * evenly,
        View.TRANSVERSE: np.array(VIEW_WEIGHT),
        BONES[0]: REHEARSED_BAND_WEIGHT * evenly * earlier.get(Anatomy.BONE_SURFACE, 0),
        **dict.fromkeys((Anatomy.BONE_SURFACE, *COMPLEXES), REHEARSED_BAND_WEIGHT * evenly),
    }
    return StrokedFrame(
        inputs, spacing_mm, {n: np.asarray(a) for n, a in earlier.items()}, weights, []
    )


@cache
def _rehearsal_inputs(spacing_mm: float) -> Array:
    arrays = load_arrays(DATA / "rehearsal.npz", REHEARSAL_KIND, 1).arrays
    channels = np.moveaxis(arrays["inputs"], -1, 1) * np.float32(arrays["step"])
    shape = tuple(round(side * REHEARSAL_MM / spacing_mm) for side in channels.shape[2:])
    return np.moveaxis(resize(channels, shape), 1, -1)
