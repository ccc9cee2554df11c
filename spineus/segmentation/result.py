"""What a segmentation found, frame by frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spineus.arrays import Array
from spineus.classes import Anatomy, View
from spineus.findings import Finding
from spineus.scan import Field, Picture, Scan
from spineus.segmentation.labels import CLASSES, PROCESS
from spineus.segmentation.parameters import SegmentationParameters
from spineus.segmentation.windows import Window

DOUBTFUL = (0.15, 0.85)  # between these confidences, a person should look


@dataclass(frozen=True, eq=False)
class Candidate:
    """A frame's likeliest spinous process, whether or not it is believed."""

    pixels: tuple[Array, Array]  # rows and columns, upright, at the scan's own resolution
    centre: Array  # (row, column), likewise
    depth_mm: float
    confidence: float


@dataclass(frozen=True, eq=False)
class Drawing:
    """One upright frame's labels, as runs of equal pixels: a fiftieth of their usual size."""

    values: Array
    lengths: Array
    process: Candidate | None = None  # drawn over the runs, once it is believed

    @classmethod
    def of(cls, labels: Array) -> "Drawing":
        flat = labels.ravel()
        ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]), flat.size - 1)
        return cls(flat[ends], np.diff(ends, prepend=-1).astype(np.int32))

    def labels(self, shape: tuple[int, ...]) -> Array:
        labels = self.values.repeat(self.lengths).reshape(shape)
        if self.process:
            labels[self.process.pixels] = PROCESS
        return labels


@dataclass(frozen=True, eq=False)
class Process:
    kji: Array  # its centroid, as an index into the scan's pixels
    pixel: Array  # the same as [column, row] of its frame, as stored
    ras: Array | None  # None where the scan is uncalibrated or the frame untracked
    depth_mm: float | None  # under the probe's face
    confidence: float  # the chance that a process's tip lies within 3 mm of here
    body: int  # frames that show the same process share this number


@dataclass(frozen=True)
class FrameResult:
    plane: int  # the frame's index along `Segmentation.frame_axis`
    process: Process | None
    confidence: float  # of the likeliest process, even where that is too low to report one
    view: View | None = None  # None where the classifier does not tell views apart
    windows: tuple[Window, ...] = ()
    field_doubts: tuple[Finding, ...] = ()

    @property
    def doubtful(self) -> bool:
        faint = any(window.doubtful for window in self.windows)
        return self.process_is_doubtful or faint or bool(self.field_doubts)

    @property
    def process_is_doubtful(self) -> bool:
        return self.confidence < DOUBTFUL[1] if self.process else self.confidence > DOUBTFUL[0]


@dataclass(frozen=True, eq=False)
class Segmentation:
    scan: Scan
    field: Field
    drawings: Mapping[int, Drawing]  # by plane
    frames: tuple[FrameResult, ...]
    parameters: SegmentationParameters
    classifier_record: dict[str, Any]
    classes: tuple[Anatomy, ...] = CLASSES[1:]  # those that the labels may hold, by rising value
    pictures: Mapping[int, Picture] | None = None  # by plane, where they are kept for a projection

    @property
    def frame_axis(self) -> int:
        """The axis of the scan's pixels along which the frames lie."""
        return self.field.axes[0]

    @cached_property
    def labels(self) -> Array:
        """On the scan's grid: 0 other, 1 spinous process, 2 shadow, and so on as in `Anatomy`."""
        labels = np.zeros(self.scan.pixels.shape, np.uint8)
        for plane in self.drawings:
            self.field.upright(labels)[plane] = self.labels_of(plane)
        return labels

    def labels_of(self, plane: int) -> Array:
        """One frame's labels, upright. The others are not unpacked."""
        return self.drawings[plane].labels(self.field.shape_of(self.scan)[1:])
