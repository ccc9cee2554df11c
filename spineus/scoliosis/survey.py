"""From a segmented sweep to its points and its picture of the back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from spineus.arrays import Array
from spineus.checks import checked
from spineus.errors import InputError
from spineus.parameters import Parameters, parameter
from spineus.scan import Field, Picture, Scan
from spineus.scan.axes import Axes, is_sagittal, sweep_axes
from spineus.scan.compound import PROJECTION_DEPTH_MM, project
from spineus.scan.picture import depths_in_field
from spineus.scan.tracking import frame_centres, usable_frames
from spineus.scoliosis.link import Detections, link
from spineus.scoliosis.processes import Processes
from spineus.segmentation import Segmentation
from spineus.steps import Steps

LONGEST_SPAN_MM = 5.0
SHADOW_BELOW_MM = 3.0  # a shadow turns dark only some way under its process
TIPS_PERCENTILE, TIPS_FRAMES = 25, 31  # the shallow detections of a few vertebrae are their tips
SMOOTHING_FRAMES = 10  # SD, so that the projection shows no steps


@dataclass(frozen=True, kw_only=True)
class ProjectionParameters(Parameters):
    projection_depth_mm: float = parameter(
        0.0,
        unit="mm",
        limits=(-10.0, 40.0),
        help="how far under the process tips the back is shown; deeper shows laminae and ribs",
    )


@dataclass(frozen=True, eq=False)
class Survey:
    """The points that a sweep shows, and the back seen from behind."""

    processes: Processes
    projection: Scan
    depths_mm: Array | None = None  # of the process tips under each frame's skin, if any were found


@checked
def survey_sweep(
    segmentation: Segmentation,
    start: str | None = None,
    parameters: ProjectionParameters | None = None,
) -> Steps[Survey]:
    """Link what the frames of a sweep show into one point for each spinous process.

    Parameters
    ----------
    segmentation : Segmentation
        From `find_processes` or `segment`, of a tracked sweep with the probe transverse.
    start : {"neck", "sacrum"}, optional
        Where the sweep began. Without it there are no sides and no levels.
    parameters : ProjectionParameters, optional
        The depth of the projection, in mm under the tips.

    Returns
    -------
    Steps[Survey]
        Its `processes`, in mm and in the sweep's RAS, are what `measure` takes. Its `projection`
        is a coronal picture of the back.

    Examples
    --------
    >>> from spineus.segmentation import find_processes
    >>> from spineus.simulation import sample_sweep
    >>> from spineus.steps import finish
    >>> sweep = finish(sample_sweep(frames=20)).scan
    >>> finish(survey_sweep(finish(find_processes(sweep)), "sacrum")).processes.axes.start
    'sacrum'
    """
    scan, field = segmentation.scan, segmentation.field
    axes = transverse_axes(scan, field, start)
    detections = detections_of(segmentation, axes)
    depths = None
    if len(detections.frames):
        usual = ndimage.percentile_filter(
            detections.depths_mm, TIPS_PERCENTILE, TIPS_FRAMES, mode="nearest"
        )
        depths = np.interp(np.arange(len(scan.pixels)), detections.frames, usual)
        depths = ndimage.gaussian_filter1d(depths, SMOOTHING_FRAMES, mode="nearest")
    projection = yield from project_under_tips(
        scan, field, axes, depths, parameters, segmentation.pictures
    )
    return Survey(link(detections, axes), projection, depths)


def survey_sagittal(
    scan: Scan, field: Field, axes: Axes, parameters: ProjectionParameters | None = None
) -> Steps[Survey]:
    """Frames along the spine give no points, but still a picture of the back."""
    projection = yield from project_under_tips(scan, field, axes, None, parameters)
    return Survey(Processes((), axes), projection)


def project_under_tips(
    scan: Scan,
    field: Field,
    axes: Axes,
    depths_mm: Array | None,
    parameters: ProjectionParameters | None = None,
    pictures: Mapping[int, Picture] | None = None,
) -> Steps[Scan]:
    usual = np.full(len(scan.pixels), PROJECTION_DEPTH_MM)
    tops = usual if depths_mm is None else depths_mm + SHADOW_BELOW_MM
    deeper_mm = (parameters or ProjectionParameters()).projection_depth_mm
    return project(scan, field, axes, tops + deeper_mm, pictures)


def transverse_axes(scan: Scan, field: Field, start: str | None = None) -> Axes:
    """The axes of a sweep that can give an angle. Cheap, so worth calling before segmenting."""
    axes = sweep_axes(scan, field, start)
    if is_sagittal(scan, field, axes):
        raise InputError(
            "The probe lay along the sweep, and the spinous process angle needs frames across the "
            "spine. Say where the sweep began, so that the vertebrae are fitted, or sweep again "
            "with the probe transverse."
        )
    return axes


def lies_on(ras: Array, scan: Scan) -> bool:
    """Whether most of the points are within reach of a tracked frame's centre."""
    centres = frame_centres(scan, np.flatnonzero(scan.tracked))
    reach = np.linalg.norm(scan.pixels.shape[1:] * scan.spacing[1:]) / 2
    near = cdist(np.reshape(ras, (-1, 3)), centres).min(axis=1) < reach
    return bool(2 * near.sum() >= len(near))


def placed_on(processes: Processes, scan: Scan, axes: Axes) -> Processes:
    """Points that were placed by hand on a sweep, in that sweep's `axes`."""
    if not lies_on(processes.ras, scan):
        raise InputError(
            "The points do not lie on this sweep. Give the sweep that they were placed on, with "
            "the same calibration."
        )
    return replace(processes, axes=axes)


def detections_of(segmentation: Segmentation, axes: Axes) -> Detections:
    scan = segmentation.scan
    read = [frame.plane for frame in segmentation.frames]
    frames, spans = np.intersect1d(usable_frames(scan), read), np.zeros(len(scan.pixels))
    along = frame_centres(scan, frames) @ axes.course
    steps = np.minimum(np.diff(np.sort(along)), LONGEST_SPAN_MM)
    spans[frames[np.argsort(along)]] = (np.append(steps, 0) + np.append(0, steps)) / 2
    found = {
        frame.plane: frame.process
        for frame in segmentation.frames
        if frame.process and spans[frame.plane] > 0
    }
    return Detections(
        np.array(list(found), int),
        np.array([process.ras for process in found.values()], float).reshape(-1, 3),
        depths_in_field(scan, segmentation.field, [process.kji for process in found.values()]),
        np.array([process.confidence for process in found.values()], float),
        spans[list(found)],
    )
