"""Telling the posterior complex from the anterior one, in a predictor's maps of both.

The anterior one lies 10 to 15 mm deeper. Taking it for the first is the dangerous mistake.
"""

import numpy as np

from spineus.arrays import Array

FAINT = 0.12  # the least chance that counts as a trace of a complex
BAND_MM = 2.5  # how far a complex's echo reaches above and below its peak
CANAL_MM = 25.0  # the anterior complex lies within this of the posterior one
LEAST_POSTERIOR_SHARE = 0.75  # of the chance that a band is either complex


def share_of(one: Array, other: Array, rows: Array) -> Array:
    """Of two maps' sum along bands, that of the first.

    A band is some scan lines, each with the fractional row of its peak. The maps are shaped
    (row, ..., line) and `rows` is shaped (..., line).
    """
    at = np.rint(rows).astype(int)[None]
    own, rest = (np.take_along_axis(each, at, 0)[0].sum(axis=-1) for each in (one, other))
    return np.asarray(own / (own + rest + 1e-9))


def is_posterior(posterior: Array, anterior: Array, rows: Array, spacing_mm: float) -> Array:
    """A band must look like the posterior complex, and have no trace of another above it."""
    height_mm = -np.subtract.outer(np.arange(len(posterior)), rows) * spacing_mm
    above = posterior * ((height_mm > 2 * BAND_MM) & (height_mm < CANAL_MM))
    is_first = above.max(axis=0).mean(axis=-1) < FAINT
    return np.asarray(is_first & (share_of(posterior, anterior, rows) >= LEAST_POSTERIOR_SHARE))
