"""A scan's segmentation, with a record of each frame that tells our labels from the user's."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from spineus.arrays import Array
from spineus.mrml.nodes import remove_node, set_visible
from spineus.mrml.source import Source
from spineus.mrml.steps import Writing
from spineus.segmentation import Segmentation
from spineus.steps import Steps
from SpineUSSegmentationLib.scene.layer import PROCESS_NAME, SHADOW_NAME, Layer, frame_field

ROLE = "segmentation"


class Result:
    def __init__(self, source: Source) -> None:
        self.source, self.state = source, source.state
        self.field = frame_field(source)
        self.layer = Layer(source, ROLE, (PROCESS_NAME, SHADOW_NAME), self.field.axes[0])
        self.frames = range(source.frame_count(self.field))

    @property
    def exists(self) -> bool:
        return self.layer.exists and self.state.get("segmented axis") == self.layer.axis

    def records(self) -> dict[int, dict[str, Any]]:
        return dict(_by_frame(self.state.text("frame records") if self.exists else ""))

    def reviews(self) -> list[dict[str, Any]]:
        """Every decision, oldest first."""
        return list(self.state.get("reviews", []) if self.exists else [])

    def decisions(self) -> dict[int, dict[str, Any]]:
        """The last review of each reviewed frame."""
        return {review["frame"]: review for review in self.reviews()}

    def edits(self) -> dict[int, int]:
        """The checksum of each frame in which `notice` found the user's work."""
        return dict(_by_frame(self.state.text("edits") if self.exists else ""))

    def notice(self, frame: int) -> None:
        """Look whether the user has changed this frame."""
        if self.exists:
            edits = self.edits()
            _note(edits, frame, self.layer.frame(frame), self.records().get(frame))
            self.state.set("edits", edits)

    def checksums(self, frames: Iterable[int]) -> list[int | None]:
        """Of these frames' labels as they stand."""
        records, edits = self.records(), self.edits()
        return [edits.get(frame, records.get(frame, {}).get("checksum")) for frame in frames]

    def put(self, found: Segmentation, frames: Sequence[int], settings: int) -> Steps[None]:
        """Write a segmentation of these frames, but for those that were edited or reviewed."""
        if not self.exists:
            self._begin()
        self.layer.shown()
        records, reviewed, axis = self.records(), self.decisions(), self.layer.axis
        results, edits = dict(zip(frames, found.frames, strict=True)), self.edits()
        parts = self.layer.parts(frames)
        try:
            for done, part in enumerate(parts):
                yield Writing(done / len(parts), "Showing the result")
                labels = self.layer.read(part)
                for frame, plane in zip(part, np.moveaxis(labels, axis, 0), strict=True):
                    _note(edits, frame, plane, records.get(frame))
                    if frame in reviewed or frame in edits:
                        continue
                    result = results[frame]
                    self.field.upright(labels)[frame - part[0]] = found.labels_of(result.plane)
                    records[frame] = {
                        "checksum": _checksum(plane),
                        "settings": settings,
                        "found": result.process is not None,
                        "depth_mm": result.process and result.process.depth_mm,
                        "confidence": round(float(result.confidence), 3),
                        "doubtful": bool(result.doubtful),
                    }
                self.layer.write(part, labels)
        finally:
            self.state.set("frame records", records)
            self.state.set("edits", edits)

    def _begin(self) -> None:
        """A volume's segmentation along another axis is set aside if it holds the user's work."""
        if (earlier := self.layer.stored) is not None:
            if self.state.get("reviews") or any(
                self._edits_along(self.state.get("segmented axis"))
            ):
                earlier.SetName(f"{earlier.GetName()} (edited)")
                set_visible(earlier, False)
            else:
                remove_node(earlier)
        self.state.link(ROLE, None)
        self.state.set("segmented axis", self.layer.axis)
        for key in ("frame records", "reviews", "edits"):
            self.state.set(key, None)

    def _edits_along(self, axis: int) -> Iterator[bool]:
        records = self.state.get("frame records", {})
        for frame, plane in enumerate(np.moveaxis(self.layer.read(self.frames), axis, 0)):
            yield _differs(plane, records.get(str(frame)))


@lru_cache(4)
def _by_frame(text: str) -> dict[int, Any]:
    return {int(frame): value for frame, value in json.loads(text or "{}").items()}


def _note(edits: dict[int, int], frame: int, labels: Array, record: dict[str, Any] | None) -> None:
    edits.pop(frame, None)
    if _differs(labels, record):
        edits[frame] = _checksum(labels)


def _differs(labels: Array, record: dict[str, Any] | None) -> bool:
    return bool(labels.any() if record is None else _checksum(labels) != record["checksum"])


def _checksum(labels: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(labels).data)
