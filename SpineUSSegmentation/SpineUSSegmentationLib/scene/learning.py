"""Learning from the strokes, corrections and rejections on every scan in the scene."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from spineus import segmentation
from spineus.arrays import Array
from spineus.classes import Anatomy
from spineus.errors import InputError
from spineus.findings.origin import Origin
from spineus.mrml import kept
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.segmentation import UNKNOWN, Example
from spineus.segmentation.labels import CLASSES, SEGMENTS
from spineus.segmentation.review import Decision
from spineus.steps import Progress, Steps, in_background, on_a_thread, portion
from spineus.study import Study, references
from SpineUSSegmentationLib.scene import classifiers, keys
from SpineUSSegmentationLib.scene.keys import Role
from SpineUSSegmentationLib.scene.layer import (
    Layer,
    frame_field,
)
from SpineUSSegmentationLib.scene.migration import migrate
from SpineUSSegmentationLib.scene.result import Result

STROKE_CLASSES = tuple(dict.fromkeys([*CLASSES[1:], Anatomy.OTHER_TISSUE, *SEGMENTS]))
CLASS_OF_STROKE = np.array([UNKNOWN, *STROKE_CLASSES], np.uint8)


def strokes(source: Source) -> Layer:
    names = [each.label for each in STROKE_CLASSES]
    return Layer(source, Role.STROKES, names, frame_field(source).axes[0])


def learn(settings: State) -> Steps[None]:
    """Always from the loaded or shipped classifier, so that an erased stroke is forgotten."""
    examples = []
    for node, state in State.of_all_scans().items():
        is_painted = state.node(Role.STROKES) or state.node(f"{Role.STROKES} frames")
        if is_painted or state.get(keys.REVIEWS):
            migrate(source := Source(node), settings)
            examples += yield from portion(_examples(source), 0, 0.3)
    if not examples:
        raise InputError("There is nothing to learn from. Paint some strokes first.")
    count = sum(len(example.labelled_planes()) for example in examples)
    learned = yield from portion(_train(settings, examples, len(examples)), 0.3, 1)
    origin = Origin.LEARNED_FROM_FRAMES(count=count)
    kept.keep(settings, keys.LEARNED_CLASSIFIER, origin, learned)


def learn_from_folder(settings: State, folder: Path) -> Steps[None]:
    """The result counts as loaded, so that strokes can refine it."""
    study = Study(folder, complete=False)
    names = references.labelled_scans(study)
    learned = yield from _train(settings, references.examples(study, names), len(names))
    classifiers.forget(settings)
    origin = Origin.LEARNED_FROM_FILES(count=len(names))
    kept.keep(settings, keys.LOADED_CLASSIFIER, origin, learned)


def _train(settings: State, examples: Iterable[Example], count: int) -> Steps[bytes]:
    """The new classifier's file."""
    base = classifiers.in_use(settings, (keys.LOADED_CLASSIFIER,))
    learned = yield from on_a_thread(segmentation.learn(base, examples, count))
    return (
        yield from in_background(lambda: kept.content_of(learned.save), Progress(1, "Learning"))
    )


def _examples(source: Source) -> Steps[list[Example]]:
    """Unpainted pixels are unknown. A corrected or rejected frame is known all over."""
    layer, result = strokes(source), Result(source)
    amended = {n for n, made in result.log.standing.items() if made.decision != Decision.ACCEPTED}
    examples = []
    for part in layer.parts(result.frames) if source.clip else [result.frames]:
        reading, pieces = Progress(part[0] / len(result.frames), "Reading the strokes"), []
        for piece in layer.parts(part):
            yield reading
            pieces.append(layer.read(piece))
        if any(piece.any() for piece in pieces) or amended.intersection(part):
            classes = yield from in_background(partial(_classes, pieces, layer.axis), reading)
            for frame in amended.intersection(part):
                plane = result.field.upright(classes)[frame - part[0]]
                known = result.field.upright(result.layer.frame(frame))[0]
                np.copyto(plane, known, where=plane == UNKNOWN)
            person = source.node.GetID()  # not its name, which may be a patient's
            scan = source.holding(part[0])[0]
            example = Example(f"{person} {part[0]}", person, scan, result.field, classes)
            examples.append((yield from in_background(example.in_painted_planes, reading)))
    return examples


def _classes(strokes: Sequence[Array], axis: int) -> Array:
    return np.concatenate([CLASS_OF_STROKE[piece] for piece in strokes], axis)
