"""The pixel classifier of Berton 2016: linear discriminants over its features."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax

from spineus.archive import DATA, load_arrays, save_arrays
from spineus.arrays import Array, resize_nearest
from spineus.checks import checked
from spineus.classes import Anatomy, View
from spineus.errors import InputError
from spineus.features.berton import FEATURES, feature_maps
from spineus.features.bone_probability import bone_probability
from spineus.features.lbp import BIT_ANGLES
from spineus.network import Output
from spineus.scan import Picture, Scan
from spineus.segmentation.labels import CLASSES, PROCESS
from spineus.segmentation.parameters import SegmentationParameters
from spineus.segmentation.regularise import classified, regularise
from spineus.segmentation.result import Candidate
from spineus.segmentation.windows import Window

VERSION = 1
SIZES_MM = (0.05, 10.0)  # no usable spacing or radius lies beyond these


@dataclass(frozen=True, eq=False)
class LdaEvidence:
    picture: Picture
    probabilities: Mapping[Anatomy, Array]
    classes: Array  # each pixel's likeliest
    bone: Array
    view: View | None = None

    def windows(self, parameters: SegmentationParameters) -> list[Window]:
        return []

    def decide(self, parameters: SegmentationParameters) -> tuple[Array, Candidate | None]:
        picture = self.picture
        coarse = regularise(self.classes, self.bone, picture.spacing, parameters) * picture.mask
        labels = resize_nearest(coarse[0], picture.field.shape_of(picture.scan)[1:])
        rows, columns = np.unravel_index(np.flatnonzero(labels == PROCESS), labels.shape)
        if not len(rows):
            return labels, None
        found, centre = coarse == PROCESS, np.array([rows.mean(), columns.mean()])
        depth = float(picture.depth[found].mean())
        confidence = float(self.probabilities[Anatomy.SPINOUS_PROCESS][found].mean())
        return labels, Candidate((rows, columns), centre, depth, confidence)


@dataclass(frozen=True, eq=False)
class LdaClassifier:
    KIND: ClassVar[str] = "LDA classifier"
    METHOD: ClassVar[str] = "lda"

    features: tuple[str, ...]
    weights: Array  # (3, features), for each of CLASSES
    offsets: Array  # (3,), with the logarithms of the priors in them
    lbp_radius_mm: float
    spacing_mm: float  # of the pictures that it classifies
    record: dict[str, Any]  # what made it
    fingerprints: tuple[str, ...] = ()  # of the frames that it learned from

    @property
    def outputs(self) -> tuple[Output, ...]:
        return CLASSES

    def spacing_for(self, scan: Scan) -> float:
        return self.spacing_mm

    def evidence(self, picture: Picture) -> LdaEvidence:
        chances = self.probabilities(picture)
        likeliest = classified(picture, chances)[0]
        return LdaEvidence(picture, chances, likeliest, bone_probability(picture)[0])

    def process_in(
        self, picture: Picture, parameters: SegmentationParameters, near: Array | None
    ) -> Candidate | None:
        """Its rules go by the shadow, so it reads the whole frame."""
        return self.evidence(picture).decide(parameters)[1]

    def probabilities(self, picture: Picture) -> dict[Anatomy, Array]:
        maps = feature_maps(picture, self.features, self.lbp_radius_mm)
        scores = np.tensordot(self.weights.astype(np.float32), np.stack(list(maps.values())), 1)
        scores += self.offsets.reshape(3, 1, 1, 1)
        return dict(zip(CLASSES, softmax(scores, axis=0), strict=True))

    @checked
    def save(self, path: Path) -> None:
        arrays = {name: value for name, value in vars(self).items() if name != "record"}
        save_arrays(path, self.KIND, VERSION, arrays | {"lbp_angles": BIT_ANGLES}, self.record)

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """A saved classifier, or the shipped one."""
        path = path or DATA / "lda.npz"
        names = ("features", "weights", "offsets", "lbp_radius_mm", "spacing_mm", "lbp_angles")
        archive = load_arrays(path, cls.KIND, VERSION, names)
        features, weights, offsets, radius, spacing, angles = (archive.arrays[n] for n in names)
        chosen = tuple(features.ravel().tolist())
        learned = tuple(map(str, np.ravel(archive.arrays.get("fingerprints", ()))))
        if not (
            0 < len(chosen) == len(set(chosen) & set(FEATURES))
            and all(numbers.dtype.kind == "f" for numbers in (weights, offsets, radius, spacing))
            and (weights.shape, offsets.shape) == ((3, len(chosen)), (3,))
            and all(
                size.ndim == 0 and SIZES_MM[0] <= size <= SIZES_MM[1] for size in (radius, spacing)
            )
            and np.array_equal(angles, BIT_ANGLES)
            and all(re.fullmatch("[0-9a-f]+", each) for each in learned)
        ):
            raise InputError(f"{path.name} is damaged: its parts do not agree. Train it again.")
        return cls(chosen, weights, offsets, float(radius), float(spacing), archive.record, learned)
