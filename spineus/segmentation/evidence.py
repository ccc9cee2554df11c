"""The slow first stage of both methods, kept apart so that a slider reruns only `decide`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from spineus.archive import stored_kind
from spineus.arrays import Array, resize_nearest
from spineus.errors import InputError
from spineus.features.bone_probability import bone_probability
from spineus.scan import Field, Picture, Scan, make_picture
from spineus.segmentation.context import ContextClassifier, ContextEvidence
from spineus.segmentation.labels import PROCESS
from spineus.segmentation.lda import LdaClassifier
from spineus.segmentation.parameters import SegmentationParameters
from spineus.segmentation.regularise import classified, regularise
from spineus.segmentation.result import Candidate

Classifier: TypeAlias = ContextClassifier | LdaClassifier


@dataclass(frozen=True, eq=False)
class LdaEvidence:
    picture: Picture
    probabilities: Array
    classes: Array  # each pixel's likeliest
    bone: Array

    @classmethod
    def of(cls, picture: Picture, classifier: LdaClassifier) -> "LdaEvidence":
        chances = classifier.probabilities(picture)
        return cls(picture, chances, classified(picture, chances)[0], bone_probability(picture)[0])

    def decide(self, parameters: SegmentationParameters) -> tuple[Array, Candidate | None]:
        """The shadow's labels and the process, upright at the scan's own resolution."""
        picture = self.picture
        coarse = regularise(self.classes, self.bone, picture.spacing, parameters) * picture.mask
        labels = resize_nearest(coarse[0], picture.field.shape_of(picture.scan)[1:])
        rows, columns = np.unravel_index(np.flatnonzero(labels == PROCESS), labels.shape)
        if not len(rows):
            return labels, None
        found = coarse == PROCESS
        centre = np.array([rows.mean(), columns.mean()])
        depth, confidence = picture.depth[found].mean(), self.probabilities[PROCESS][found].mean()
        return labels, Candidate((rows, columns), centre, float(depth), float(confidence))


Evidence: TypeAlias = ContextEvidence | LdaEvidence


def classify(scan: Scan, field: Field, plane: int, classifier: Classifier) -> Evidence:
    """One frame's evidence, with its `picture` and class `probabilities`."""
    picture = make_picture(scan, field, classifier.spacing_mm, slice(plane, plane + 1))
    if isinstance(classifier, LdaClassifier):
        return LdaEvidence.of(picture, classifier)
    return ContextEvidence.of(picture, classifier)


def load_classifier(path: Path | None = None, method: str = "default") -> Classifier:
    """A saved classifier, which brings its own method, or else the method's shipped one."""
    if path is None:
        return LdaClassifier.load() if method == "lda" else ContextClassifier.shipped()
    if stored_kind(path) == LdaClassifier.KIND:
        return LdaClassifier.load(path)
    classifier = ContextClassifier.load(path)
    if method == "lda":
        raise InputError(f"{path.name} was not trained for the lda method; use the default method.")
    return classifier
