"""The processes along a tracked sweep, read only where the probe has moved and the spine is."""

import numpy as np

from spineus.arrays import Array
from spineus.checks import checked
from spineus.classes import Anatomy
from spineus.scan import Field, Picture, Scan, find_field
from spineus.scan.tracking import distinct_frames, usable_frames
from spineus.segmentation.evidence import Classifier, picture_for
from spineus.segmentation.methods import load_classifier, settled
from spineus.segmentation.parameters import SegmentationParameters
from spineus.segmentation.pipeline import agreed
from spineus.segmentation.result import Candidate, Drawing, FrameResult, Segmentation
from spineus.steps import Steps, in_parallel, portion

GUIDES_APART_MM = 9.0  # less than a process is long
GUIDES, SURE_GUIDE = 3, 0.5  # how many of them tell where to look, and their least confidence
REACH_MM = 30.0  # from a frame's plane, which takes in the next process
AGREEING_MM = np.array([15.0, 10.0])  # down and across
WIDER_VOTE = 4 / 3  # among fewer frames, a lone false find would otherwise outvote the rest
FINDING = "Finding the processes"


@checked
def find_processes(
    scan: Scan,
    parameters: SegmentationParameters | None = None,
    classifier: Classifier | None = None,
    field: Field | None = None,
) -> Steps[Segmentation]:
    """Find the spinous processes along a tracked sweep, several times as fast as `segment`.

    Frames that lie within a beam's thickness of the last one are left out. One frame in about
    each cm is read whole, and the others only around the place where those show the spine.

    Parameters
    ----------
    scan : Scan
        A tracked sweep.
    parameters : SegmentationParameters, optional
    classifier : Classifier, optional
        From `load_classifier` or `adapt`. The default is the one shipped for the method.
    field : Field, optional
        Where the echoes are and how the beam runs. The default is found from the picture.

    Returns
    -------
    steps, which `finish` turns into a Segmentation
        For `survey_sweep`. Its `frames` are those that were read, and it has no shadows, views
        or windows.

    Examples
    --------
    >>> from spineus.simulation import sample_sweep
    >>> from spineus.steps import finish
    >>> found = finish(find_processes(finish(sample_sweep(frames=20)).scan))
    >>> any(frame.process for frame in found.frames)
    True
    """
    chosen = parameters or SegmentationParameters()
    classifier = classifier or load_classifier(method=chosen.method)
    chosen, field = settled(chosen, classifier), field or find_field(scan)
    planes = distinct_frames(scan, usable_frames(scan))
    found: dict[int, Candidate | None] = {}
    pictures: dict[int, Picture] = {}

    def read(some: Array, tips: Array) -> Steps[None]:
        def read_plane(plane: int) -> None:
            picture = pictures[plane] = picture_for(classifier, scan, field, plane)
            found[plane] = classifier.process_in(picture, chosen, _expected(picture, tips))

        yield from in_parallel(read_plane, some.tolist(), FINDING)

    guides = distinct_frames(scan, planes, GUIDES_APART_MM)
    yield from portion(read(guides, np.empty((0, 3))), 0, 0.35)
    sure = [
        field.stored_index(scan, (plane, *each.centre))
        for plane, each in sorted(found.items())
        if each and each.confidence > SURE_GUIDE
    ]
    tips = scan.to_ras(np.reshape(sure, (-1, 3)))
    yield from portion(read(np.setdiff1d(planes, guides), tips), 0.35, 1)

    candidates = [found[plane] for plane in planes.tolist()]
    frames = tuple(FrameResult(n, None, 0, field_doubts=field.doubts) for n in planes.tolist())
    blank = dict.fromkeys(found, Drawing.of(np.zeros(field.shape_of(scan)[1:], np.uint8)))
    classes = (Anatomy.SPINOUS_PROCESS,)
    unvoted = Segmentation(scan, field, blank, frames, chosen, classifier.record, classes, pictures)
    return (yield from agreed(unvoted, candidates, WIDER_VOTE * chosen.agreement_mm))


def _expected(picture: Picture, tips: Array) -> Array | None:
    """The row and column at which the nearest `tips` put the spine, if there are any and they
    agree. They are in RAS, so a hand that slips aside does not lose it."""
    if not len(tips):
        return None
    corners = picture.to_ras([(0, 0, 0), (0, 1, 0), (0, 0, 1)])
    sides, offsets = corners[1:] - corners[0], tips - corners[0]
    places = np.linalg.solve(sides @ sides.T, sides @ offsets.T).T
    off_plane = np.linalg.norm(offsets - places @ sides, axis=1)
    order = off_plane.argsort()[:GUIDES]
    nearest = places[order[off_plane[order] < REACH_MM]]
    if not len(nearest) or (np.ptp(nearest, axis=0) * picture.spacing > AGREEING_MM).any():
        return None
    return np.asarray(nearest.mean(axis=0))
