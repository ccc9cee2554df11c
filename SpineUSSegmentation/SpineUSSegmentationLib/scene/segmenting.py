"""Segmenting the shown frame or all of them, and the maps behind the result."""

from functools import partial

import numpy as np

from spineus.features.berton import FEATURES, feature_maps
from spineus.mrml import views
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.scan import Scan
from spineus.segmentation import Evidence, classify, segment, transverse_field
from spineus.segmentation.labels import CLASSES
from spineus.steps import Progress, Steps, finish, in_background, portion
from SpineUSSegmentationLib.scene import classifiers, keys
from SpineUSSegmentationLib.scene.keys import Role
from SpineUSSegmentationLib.scene.layer import frame_field
from SpineUSSegmentationLib.scene.requests import SegmentationRequest
from SpineUSSegmentationLib.scene.result import Result

PROBABILITIES = {f"probability of {each.label.lower()}": each for each in CLASSES}
MAPS = (*PROBABILITIES, *FEATURES)


def find_frames(source: Source) -> Steps[bool]:
    """Settle which planes of a volume are transverse. Returns whether that changed them."""
    before = frame_field(source)
    if before.is_volume and source.state.get(keys.FRAME_AXIS) is None:
        found = yield from transverse_field(source.sample(), before.beam)
        source.state.set(keys.FRAME_AXIS, found.axes[0])
    return frame_field(source) is not before


def segment_frame(source: Source, settings: State, frame: int) -> Steps[None]:
    """After a slider has moved, only the last stage runs again."""
    request = SegmentationRequest.of(source, settings)
    evidence = yield from _evidence(source, settings, request, frame)
    scan, plane = source.holding(frame)
    found = yield from segment(
        scan,
        request.parameters,
        classifiers.in_use(settings),
        frame_field(source),
        planes=[plane],
        classified={plane: evidence},
    )
    yield from Result(source).put(found, range(frame, frame + 1), request.digest)


def segment_all(source: Source, settings: State, scan: Scan) -> Steps[None]:
    request, result = SegmentationRequest.of(source, settings), Result(source)
    classifier = classifiers.in_use(settings)
    steps = segment(scan, request.parameters, classifier, result.field)
    found = yield from portion(steps, 0, 0.9)
    yield from portion(result.put(found, result.frames, request.digest), 0.9, 1)


def show_map(source: Source, settings: State, frame: int, name: str) -> None:
    request = SegmentationRequest.of(source, settings)
    put_map(source, finish(_evidence(source, settings, request, frame)), name)


def put_map(source: Source, evidence: Evidence, name: str) -> None:
    picture = evidence.picture
    if name in PROBABILITIES:
        values = evidence.probabilities[PROBABILITIES[name]]
    else:
        values = feature_maps(picture, [name])[name]
        low, high = np.percentile(values[picture.mask] if picture.mask.any() else 0, [1, 99.5])
        values = ((values - low) / max(high - low, 1e-9)).clip(0, 1)
    views.overlay(source.put_map(Role.MAP, picture, values * picture.mask))


def _evidence(
    source: Source, settings: State, request: SegmentationRequest, frame: int
) -> Steps[Evidence]:
    field, classifier = frame_field(source), classifiers.in_use(settings)

    def compute() -> Steps[Evidence]:
        scan, plane = source.holding(frame)
        read = partial(classify, scan, field, plane, classifier)
        return (yield from in_background(read, Progress(0, "Segmenting")))

    inputs = field, frame, request.scan, request.classifier, request.parameters.method
    return source.remember_steps("evidence", inputs, compute())
