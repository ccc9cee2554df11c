"""The back's own axes, since a tracker's mean nothing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spineus.arrays import Array, unit
from spineus.errors import InputError
from spineus.scan.field import Field
from spineus.scan.scan import ReferenceMarker, Scan
from spineus.scan.tracking import frame_centres, usable_frames

STARTS = ("neck", "sacrum")
STATION_MM = 5.0
FEWEST_STATIONS = 3  # to show a course
END_SHARE = 1 / 3  # of the sweep's length; a start farther from both ends names neither
ROCKED_COSINE = 0.8  # a course this close to the beam is that of a probe that was only rocked


@dataclass(frozen=True)
class Axes:
    """Two perpendicular unit vectors in RAS. By default the patient's own."""

    beam: tuple[float, ...] = (0.0, 1.0, 0.0)  # from the back to the front
    course: tuple[float, ...] = (0.0, 0.0, 1.0)  # away from where the sweep started
    start: str | None = "sacrum"  # one of STARTS; without it, neither sides nor levels are known
    swept_mm: tuple[float, float] | None = None  # how far the probe went, along the course
    marker: ReferenceMarker | None = None  # of the sweep

    @property
    def of_sweep(self) -> bool:
        return self.swept_mm is not None

    @property
    def matrix(self) -> Array:
        """Rows: the patient's right, anterior and superior, if `start` is known."""
        up = np.multiply(self.course, -1 if self.start == "neck" else 1)
        return np.array([np.cross(self.beam, up), self.beam, up])

    def local(self, ras: ArrayLike) -> Array:
        return np.asarray(ras @ self.matrix.T)

    def ras(self, local: ArrayLike) -> Array:
        return np.asarray(local @ self.matrix)


def main_direction(positions: Array) -> Array:
    """The unit vector along which positions spread most, with either sign."""
    centred = positions - positions.mean(axis=0)
    return np.asarray(np.linalg.eigh(centred.T @ centred)[1][:, -1])


def sweep_axes(scan: Scan, field: Field, start: str | None = None) -> Axes:
    """The coronal plane holds the sweep's course, and faces the mean beam."""
    if start not in (*STARTS, None):
        raise InputError(f"The start is {start!r}; give {' or '.join(STARTS)}.")
    frames = usable_frames(scan)
    assert scan.poses is not None
    centres = frame_centres(scan, frames)
    beams = unit(scan.poses[frames, :3, 2 - field.axes[1]]) * (-1 if field.beam[0] == "-" else 1)

    # Each stretch of the back counts once, however long the probe stayed on it.
    stations = centres @ main_direction(centres) // STATION_MM
    _, first, station, counts = np.unique(
        stations, return_index=True, return_inverse=True, return_counts=True
    )
    beam = unit((1 / counts[station]) @ beams)
    course = main_direction(centres[first])
    if len(first) < FEWEST_STATIONS or abs(course @ beam) > ROCKED_COSINE:
        course = np.cross(*scan.poses[frames[0], :3, :2].T)
    course = unit(course)

    along = centres @ course
    began = (along[0] - along.min()) / max(np.ptp(along), 1e-6)
    if start is not None and END_SHARE < began < 1 - END_SHARE:
        raise InputError(
            "The sweep began half way along the back, so its start cannot tell head from foot. "
            "Measure it without a start, or record it again from one end."
        )
    course *= 1 if began < 0.5 else -1
    beam = unit(beam - (beam @ course) * course)
    swept = float((centres @ course).min()), float((centres @ course).max())
    return Axes(tuple(beam.tolist()), tuple(course.tolist()), start, swept, scan.marker)


def is_sagittal(scan: Scan, field: Field, axes: Axes) -> bool:
    """Whether the frames lie along the sweep, and not across it."""
    frames = np.flatnonzero(scan.tracked)
    origins = scan.to_ras(np.outer(frames, (1, 0, 0)))
    across = scan.to_ras(np.outer(frames, (1, 0, 0)) + np.eye(3)[field.axes[2]]) - origins
    return bool(np.median(np.abs(across @ axes.course)) > np.sqrt(0.5) * field.spacing[2])
