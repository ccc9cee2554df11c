"""What any classifier offers. Its slow first stage is apart, so a slider reruns only `decide`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Protocol

from spineus.arrays import Array
from spineus.classes import Anatomy, View
from spineus.network import Output
from spineus.scan import Field, Picture, Scan, make_picture
from spineus.segmentation.parameters import SegmentationParameters
from spineus.segmentation.result import Candidate
from spineus.segmentation.windows import Window


class Evidence(Protocol):
    """What a classifier makes of one frame, before any threshold."""

    @property
    def picture(self) -> Picture: ...

    @property
    def probabilities(self) -> Mapping[Anatomy, Array]:
        """On the picture's grid. Those of other tissue, process and shadow add up to 1."""

    @property
    def view(self) -> View | None:
        """None where the classifier does not tell views apart."""

    def windows(self, parameters: SegmentationParameters) -> list[Window]:
        """There are none where the classifier does not map the complexes."""

    def decide(self, parameters: SegmentationParameters) -> tuple[Array, Candidate | None]:
        """The likeliest process and the other labels, upright at the scan's own resolution."""


class Classifier(Protocol):
    """A predictor that segments frames."""

    METHOD: ClassVar[str]

    @property
    def outputs(self) -> tuple[Output, ...]: ...

    @property
    def record(self) -> dict[str, Any]: ...

    @property
    def fingerprints(self) -> tuple[str, ...]:
        """Of the real frames that it learned from, on which it must not be judged."""

    def spacing_for(self, scan: Scan) -> float:
        """The pixel size in mm at which it reads this scan."""

    def evidence(self, picture: Picture) -> Evidence: ...

    def process_in(
        self, picture: Picture, parameters: SegmentationParameters, near: Array | None
    ) -> Candidate | None:
        """The likeliest process alone. It need be sought only `near` this row and column."""

    def save(self, path: Path) -> None: ...


def classify(scan: Scan, field: Field, plane: int, classifier: Classifier) -> Evidence:
    """One frame's evidence, with its `picture` and class `probabilities`."""
    return classifier.evidence(picture_for(classifier, scan, field, plane))


def picture_for(classifier: Classifier, scan: Scan, field: Field, plane: int) -> Picture:
    return make_picture(scan, field, classifier.spacing_for(scan), slice(plane, plane + 1))
