"""Painting over marks that were drawn on a frame. Sizes are in the frame's own pixels."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from spineus.arrays import Array, box_filter

LETTER, SMALLEST_LETTER = 1 / 30, 11  # a large letter's width: of the frame's side, or in pixels
HALO = 1  # around a stroke, which its smoothing reaches
POCKET = (5, 5)  # what strokes enclose so narrowly is tainted by them
FAR_WEIGHT = 0.05  # of other rows, which matter only where a row has no clean pixel nearby
PALEST_COLOUR = 0.15  # spread of the channels, as a share of white; compression gives grey less
FAINTEST_GROUND = 0.04  # of white; on a darker ground a mark's darkest channel does not show
COLOUR_BLEED = 2  # compression keeps colour at half the resolution


def painted_over(frame: Array, ink: Array) -> Array:
    """The frame with its marks, and each word as a whole, smeared along the rows from around them.

    Filling only the strokes would leave letters that can still be read against the speckle.
    """
    letter, painted = letter_width(frame), frame.copy()
    lines, _ = ndimage.label(grown(ink.any(axis=1), letter))
    for (rows,) in ndimage.find_objects(lines):
        columns = np.flatnonzero(grown(ink[rows].any(axis=0), letter))
        box = rows, slice(columns[0], columns[-1] + 1)
        strokes = closed(grown(ink[box], HALO), POCKET)
        words = closed(strokes, (letter // 2 | 1, letter))
        known = np.stack([frame[box] * ~strokes, ~strokes], dtype=np.float32)
        near = ndimage.uniform_filter1d(known, 2 * letter + 1)
        far = ndimage.uniform_filter1d(near, 2 * letter + 1, axis=1)
        total, weight = (near + FAR_WEIGHT * far)[:, words]
        painted[box][words] = (total / np.maximum(weight, 1e-6)).clip(frame.min(), frame.max())
    return painted


def without_coloured_ink(darkest: Array, colour: Array) -> Array:
    """A frame's darkest channel, with thin marks painted over where they lie on echoes.

    `colour` is the spread of the channels. Coloured areas, such as banners, stay dark.
    """
    white, letter = float(darkest.max()), letter_width(darkest)
    coloured = colour > colour.dtype.type(PALEST_COLOUR * white)
    if not (rows := grown(coloured.any(axis=1), letter)).any():
        return darkest
    coloured, marks = coloured[rows], np.zeros_like(coloured)
    echoes = darkest[rows] > darkest.dtype.type(FAINTEST_GROUND * white)
    on_echoes = grown(echoes & ~grown(coloured, COLOUR_BLEED), letter // 2 + COLOUR_BLEED)
    marks[rows] = coloured & on_echoes & closed(~coloured, (letter, letter))
    return painted_over(darkest, marks)


def illegible(frame: Array) -> Array:
    """The frame with no detail along its rows as fine as a letter, whatever its ink.

    Each row runs midway between its narrow peaks and its narrow gaps, so a word becomes a bar.
    Echoes lose little but their speckle, since a beam is about that wide.
    """
    letter = letter_width(frame)
    midway = (closed(frame, (1, letter)) - closed(-frame, (1, letter))) / 2
    return np.asarray(ndimage.uniform_filter1d(midway, letter // 2 | 1))


def letter_width(frame: Array) -> int:
    """An odd number of pixels."""
    return int(max(LETTER * max(frame.shape), SMALLEST_LETTER)) | 1


def grown(mask: ArrayLike, pixels: int) -> Array:
    return box_filter(np.maximum, np.asarray(mask), 2 * pixels + 1)


def closed(array: Array, size: tuple[int, ...]) -> Array:
    """With gaps filled that a box of this odd size does not fit into."""
    return box_filter(np.minimum, box_filter(np.maximum, array, size), size)
