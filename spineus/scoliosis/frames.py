"""Which of a sweep's frames shows each fitted vertebra."""

import numpy as np

from spineus.registration import Fit
from spineus.registration.sweep import SweepObservation
from spineus.shape import Level

IN_PLANE_WEIGHT = 0.1  # a sagittal pass has many frames in one plane, and the nearest is best


def frames_of(fit: Fit) -> dict[Level, int]:
    """The frame that passes nearest to each vertebra's laminae."""
    (seen,) = fit.problem.observations
    assert isinstance(seen, SweepObservation)
    middles = seen.poses[:, :3] @ (*np.divide(seen.maps.shape[2:], 2), 0, 1)
    frames = {}
    for level in fit.model.levels:
        apart = fit.spine.vertices[fit.model.laminae(level)].mean(axis=0) - middles
        off_plane = np.abs(np.vecdot(apart, seen.poses[:, :3, 2]))
        misses = off_plane + IN_PLANE_WEIGHT * np.linalg.norm(apart, axis=1)
        frames[level] = int(seen.frames[misses.argmin()])
    return frames
