"""A scan's segmentation, with the log that tells our labels from the user's."""

from collections.abc import Sequence

import numpy as np

from spineus.mrml.nodes import remove_node, set_visible
from spineus.mrml.source import Source
from spineus.mrml.steps import Writing
from spineus.segmentation import Segmentation
from spineus.segmentation.labels import CLASSES, SEGMENTS
from spineus.segmentation.review import Proposal, ReviewLog, checksum_of
from spineus.steps import Progress, Steps
from SpineUSSegmentationLib.scene import keys, windows
from SpineUSSegmentationLib.scene.keys import Role
from SpineUSSegmentationLib.scene.layer import Layer, frame_field


class Result:
    def __init__(self, source: Source) -> None:
        self.source, self.state = source, source.state
        self.field = frame_field(source)
        self.layer = self._layer()
        self.frames = range(source.frame_count(self.field))

    @property
    def exists(self) -> bool:
        return self.layer.exists and self.state.get(keys.SEGMENTED_AXIS) == self.layer.axis

    @property
    def log(self) -> ReviewLog:
        return self._stored_log() if self.exists else ReviewLog()

    @log.setter
    def log(self, log: ReviewLog) -> None:
        self.state.set(keys.PROPOSALS, log.proposals)
        self.state.set(keys.EDITS, log.edits)
        self.state.set(keys.REVIEWS, log.reviews)

    def notice(self, frame: int) -> None:
        """Look whether the user has changed this frame."""
        if self.exists:
            self.state.set(keys.EDITS, self.log.noticing(frame, self.layer.frame(frame)).edits)

    def notice_all(self) -> Steps[None]:
        log = self.log
        for frame in self.frames if self.exists else ():
            yield Progress(frame / len(self.frames), "Reading your corrections")
            log = log.noticing(frame, self.layer.frame(frame))
        self.state.set(keys.EDITS, log.edits)

    def put(self, found: Segmentation, frames: Sequence[int], request: str) -> Steps[None]:
        """Write a segmentation of these frames, but for those that were edited or reviewed."""
        if not self.exists:
            self._begin()
        if found.classes == SEGMENTS:
            self.state.set(keys.HAS_ANATOMY, True)
            self.layer = self._layer()
        self.layer.shown()
        windows.keep(self.source, found, frames, request)
        log, axis = self.log, self.layer.axis
        reviewed = log.decisions
        results, proposals = dict(zip(frames, found.frames, strict=True)), {}
        parts = self.layer.parts(frames)
        try:
            for done, part in enumerate(parts):
                yield Writing(done / len(parts), "Showing the result")
                labels = self.layer.read(part)
                for frame, plane in zip(part, np.moveaxis(labels, axis, 0), strict=True):
                    log = log.noticing(frame, plane)
                    if frame in reviewed or frame in log.edits:
                        continue
                    result = results[frame]
                    self.field.upright(labels)[frame - part[0]] = found.labels_of(result.plane)
                    proposals[frame] = Proposal(
                        checksum_of(plane),
                        request,
                        found=result.process is not None,
                        depth_mm=result.process.depth_mm if result.process else None,
                        confidence=round(float(result.confidence), 3),
                        doubtful=bool(result.doubtful),
                    )
                self.layer.write(part, labels)
        finally:
            self.log = log.proposing(proposals)

    def _layer(self) -> Layer:
        classes = SEGMENTS if self.state.get(keys.HAS_ANATOMY) else CLASSES[1:]
        names = [each.label for each in classes]
        return Layer(self.source, Role.SEGMENTATION, names, self.field.axes[0])

    def _stored_log(self) -> ReviewLog:
        get, checksums = self.state.get, self.source.checksums()
        pictures = checksums if self.source.clip else checksums * len(self.frames)
        return ReviewLog(get(keys.PROPOSALS), get(keys.EDITS), get(keys.REVIEWS), pictures)

    def _begin(self) -> None:
        """A volume's segmentation along another axis is set aside if it holds the user's work."""
        if (earlier := self.layer.stored) is not None:
            if self._holds_work_along(self.state.get(keys.SEGMENTED_AXIS) or 0):
                earlier.SetName(f"{earlier.GetName()} (edited)")
                set_visible(earlier, False)
            else:
                remove_node(earlier)
        self.state.link(Role.SEGMENTATION, None)
        self.state.set(keys.SEGMENTED_AXIS, self.layer.axis)
        self.state.clear(keys.WINDOWS, keys.CALLIPERS, keys.DRAWN_CALLIPER)
        self.log = ReviewLog()

    def _holds_work_along(self, axis: int) -> bool:
        log, planes = self._stored_log(), np.moveaxis(self.layer.read(self.frames), axis, 0)
        return bool(log.reviews) or any(log.differs(n, plane) for n, plane in enumerate(planes))
