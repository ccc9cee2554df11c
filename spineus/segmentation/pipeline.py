"""From a scan to its segmentation: find the transverse planes, classify, decide, then vote."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

import numpy as np

from spineus.arrays import Array
from spineus.checks import checked
from spineus.classes import View
from spineus.network import Tip
from spineus.scan import Field, Scan, find_field
from spineus.segmentation.best_frames import with_numbered_windows
from spineus.segmentation.evidence import Classifier, Evidence, classify
from spineus.segmentation.labels import drawn_classes
from spineus.segmentation.methods import load_classifier, settled
from spineus.segmentation.neighbours import bodies, distances_travelled, solid, vote
from spineus.segmentation.parameters import SegmentationParameters
from spineus.segmentation.result import Candidate, Drawing, FrameResult, Process, Segmentation
from spineus.steps import Progress, Steps, in_parallel, portion

TRIAL_PLANES = 8
BEAM_THICKNESS_MM = 1.2
MOST_OBLIQUE_DEG = 20.0  # beyond this, what lies over a window in its plane is not on its beam


@checked
def segment(
    scan: Scan,
    parameters: SegmentationParameters | None = None,
    classifier: Classifier | None = None,
    field: Field | None = None,
    *,
    planes: Sequence[int] | None = None,
    classified: Mapping[int, Evidence] | None = None,
) -> Steps[Segmentation]:
    """Find each frame's view, spinous process, shadow and open windows.

    Parameters
    ----------
    scan : Scan
        A frame, a clip, a tracked sweep or a volume.
    parameters : SegmentationParameters, optional
    classifier : Classifier, optional
        From `load_classifier` or `adapt`. The default is the one shipped for the method.
    field : Field, optional
        Where the echoes are and how the beam runs. The default is found from the picture.
    planes : sequence of int, optional
        The frames to segment. The default is all.
    classified : mapping of int to Evidence, optional
        What `classify` already gave for some planes, so that it is not run again.

    Returns
    -------
    steps, which `finish` turns into a Segmentation
        Its `frames` hold each frame's findings, with lengths in mm and positions in RAS. Its
        `labels` lie on the scan's grid.

    Examples
    --------
    >>> from spineus.simulation import sample_frame
    >>> from spineus.steps import finish
    >>> result = finish(segment(sample_frame().scan))
    >>> result.frames[0].process.confidence > 0.9
    True
    """
    chosen = parameters or SegmentationParameters()
    classifier = classifier or load_classifier(method=chosen.method)
    chosen = settled(chosen, classifier)
    field = field or (yield from portion(transverse_field(scan, None, classifier), 0, 0.1))
    planes = range(field.shape_of(scan)[0]) if planes is None else planes
    drawings: dict[int, Drawing] = {}
    read: dict[int, FrameResult] = {}

    def segment_plane(plane: int) -> Candidate | None:
        evidence = (classified or {}).get(plane) or classify(scan, field, plane, classifier)
        labels, candidate = evidence.decide(chosen)
        drawings[plane] = Drawing.of(labels)
        windows = tuple(
            window
            for window in evidence.windows(chosen)
            if field.obliquity_deg(scan, window.kji) < MOST_OBLIQUE_DEG
        )
        read[plane] = FrameResult(plane, None, 0, evidence.view, windows, field.doubts)
        return candidate

    sources = _planes_read(field, planes, classified or {})
    distinct = sorted(set(sources))
    found = yield from portion(in_parallel(segment_plane, distinct, "Segmenting"), 0.1, 1)
    candidates = [*map(dict(zip(distinct, found, strict=True)).get, sources)]
    for plane, source in zip(planes, sources, strict=True):
        if plane != source:
            drawings[plane] = drawings[source]
            read[plane] = replace(read[source], plane=plane, windows=())
    frames = tuple(read[plane] for plane in planes)
    classes = drawn_classes(classifier.outputs, chosen.anatomy)
    unvoted = Segmentation(scan, field, drawings, frames, chosen, classifier.record, classes)
    return (yield from agreed(unvoted, candidates, chosen.agreement_mm))


def agreed(
    unvoted: Segmentation, candidates: Sequence[Candidate | None], reach_mm: float
) -> Steps[Segmentation]:
    """With those of its frames' candidates as processes that their neighbours bear out."""
    scan, field, chosen = unvoted.scan, unvoted.field, unvoted.parameters
    planes, drawings = [frame.plane for frame in unvoted.frames], dict(unvoted.drawings)
    yield Progress(1, "Comparing neighbours")
    travel = distances_travelled(scan, field, planes)
    candidates = vote(candidates, travel, field.spacing[1:], reach_mm)
    accepted = _believed(scan, field, candidates, travel, chosen)
    yield Progress(1, "Placing the finds")
    numbers = np.zeros(len(planes), int)
    for number, members in enumerate(bodies(accepted, travel, field.spacing[1:]), 1):
        numbers[members] = number
    frames = []
    for read, candidate, kept, body in zip(
        unvoted.frames, candidates, accepted, numbers, strict=True
    ):
        drawings[read.plane] = replace(drawings[read.plane], process=kept)
        process = _located(scan, field, read.plane, kept, int(body)) if kept else None
        confidence = candidate.confidence if candidate else 0.0
        frames.append(_with_process(read, process, confidence))
    voxel_mm = np.zeros(3)
    voxel_mm[[*field.axes[1:]]] = field.spacing[1:]
    frames = with_numbered_windows(frames, travel, voxel_mm)
    return replace(unvoted, drawings=drawings, frames=tuple(frames))


def _planes_read(field: Field, planes: Sequence[int], known: Container[int]) -> list[int]:
    """The plane that stands for each. A volume's may lie closer than its beam is thick."""
    is_whole = field.is_volume and list(planes) == list(range(len(planes)))
    step = max(round(BEAM_THICKNESS_MM / field.spacing[0]), 1) if is_whole else 1
    middles = (each // step * step + (step - 1) // 2 for each in planes)
    return [
        plane if plane in known or middle >= len(planes) else middle
        for plane, middle in zip(planes, middles, strict=True)
    ]


def _with_process(frame: FrameResult, process: Process | None, confidence: float) -> FrameResult:
    """Only a transverse frame shows a process's cap, and that is surer than the view.

    The beam then enters the canal beside the process, so a window does not mark the midline.
    """
    if process and frame.view:
        beside = frame.windows if frame.view is View.TRANSVERSE else ()
        windows = tuple(replace(window, midline_mm=None) for window in beside)
        frame = replace(frame, view=View.TRANSVERSE, windows=windows)
    return replace(frame, process=process, confidence=confidence)


def _believed(
    scan: Scan,
    field: Field,
    candidates: Sequence[Candidate | None],
    travel: Array,
    chosen: SegmentationParameters,
) -> list[Candidate | None]:
    """The confident candidates; in a whole volume, joined into solid bodies."""
    sure = [c if c and c.confidence >= chosen.least_confidence else None for c in candidates]
    count, *shape = field.shape_of(scan)
    is_solid = field.is_volume and len(candidates) == count and chosen.agreement_mm
    return solid(sure, travel, field.spacing[1:], shape) if is_solid else sure


def transverse_field(
    scan: Scan, beam: str | None = None, classifier: Classifier | None = None
) -> Steps[Field]:
    """The scan's field. A volume is cut into the planes that look most like transverse ones.

    The shipped classifier judges that, unless one is given that can say "no process".
    """
    field = find_field(scan, beam)
    if not field.is_volume:
        return field
    judge = classifier if classifier and Tip.PLACE in classifier.outputs else load_classifier()
    turned = find_field(scan, field.beam, plane_axis=field.axes[2])
    options = field, replace(turned, doubts=field.doubts)
    scores = np.zeros(2)
    for done, share in enumerate((np.arange(TRIAL_PLANES) + 1) / (TRIAL_PLANES + 1)):
        yield Progress(done / TRIAL_PLANES, "Finding the transverse planes")
        for number, option in enumerate(options):
            imaged = np.cumsum(option.mask.sum(axis=(1, 2)))
            place = (np.searchsorted(imaged, share * imaged[-1]) + 0.5) / len(imaged)
            plane = int(place * scan.pixels.shape[option.axes[0]])
            evidence = classify(scan, option, plane, judge)
            _, candidate = evidence.decide(SegmentationParameters())
            scores[number] += candidate.confidence if candidate else 0
    return options[int(scores.argmax())]


def _located(scan: Scan, field: Field, plane: int, candidate: Candidate, body: int) -> Process:
    kji = field.stored_index(scan, (plane, *candidate.centre))
    ras = scan.to_ras(kji)
    return Process(
        kji,
        np.delete(kji, field.axes[0])[::-1],
        ras if scan.calibrated and np.isfinite(ras).all() else None,
        candidate.depth_mm if scan.calibrated and field.starts_at_skin else None,
        candidate.confidence,
        body,
    )
