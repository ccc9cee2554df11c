"""Which of a sweep's frames can be trusted, and which of them show something new."""

import numpy as np
from scipy import ndimage

from spineus.arrays import Array
from spineus.errors import InputError
from spineus.scan.pixels import thumbnails
from spineus.scan.scan import Scan

CONTACT_BRIGHTNESS = 0.35  # of the usual frame's; a lifted probe shows less
USUAL_PERCENTILE = 75  # still a frame on the skin, even if most were taken in the air
STEADY_FRAMES = 9  # over twice as many as a tracker's leap lasts
JUMP_MM = 25.0  # a tracker that mistakes a marker leaps away and back, and calls both poses valid
SAME_FRAME_MM = 1.7  # a frame whose corners moved less than a beam is thick shows nothing new


def frame_centres(scan: Scan, frames: Array) -> Array:
    _, rows, columns = scan.pixels.shape
    return scan.to_ras([(frame, rows / 2, columns / 2) for frame in frames])


def usable_frames(scan: Scan) -> Array:
    """The frames, by number, that are well tracked and were taken with the probe on the skin."""
    frames = np.flatnonzero(scan.tracked)
    if not len(frames):
        raise InputError(
            "The scan has no tracking, and the hand follows the spine, so its frames cannot show "
            "the spine's course. Record a tracked sweep; this one can be segmented."
        )
    centres = frame_centres(scan, frames)
    steady = ndimage.median_filter(centres, (STEADY_FRAMES, 1), mode="mirror")
    jumps = np.linalg.norm(centres - steady, axis=1)
    frames = frames[jumps <= JUMP_MM + np.median(jumps)]

    sparse = thumbnails(scan.pixels)[frames]
    brightness = sparse.mean(axis=(1, 2)) - float(sparse.min())
    return np.asarray(
        frames[brightness >= CONTACT_BRIGHTNESS * np.percentile(brightness, USUAL_PERCENTILE)]
    )


def distinct_frames(scan: Scan, frames: Array, apart_mm: float = SAME_FRAME_MM) -> Array:
    """The first of these frames, and each that has a corner so far from the last one kept."""
    _, rows, columns = scan.pixels.shape
    corners = scan.to_ras([[(k, 0, 0), (k, 0, columns), (k, rows, columns / 2)] for k in frames])
    kept = [0]
    for index, each in enumerate(corners):
        if np.linalg.norm(each - corners[kept[-1]], axis=1).max() >= apart_mm:
            kept.append(index)
    return np.asarray(frames[kept])
