"""From a network's map of the shadow to its label."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from spineus.arrays import Array, resize
from spineus.scan import Picture
from spineus.scan.retouch import closed
from spineus.segmentation.labels import SHADOW

JUDGED_MM, FADE_MM = 85.0, 20.0  # deeper, clutter hides a vertebra's shadow
STRONGEST_VOTE = 3.0  # in logits, so that no few pixels decide a scan line
CLEFT_MM, SURE, DEEPER = 6.0, 4.0, 1.5  # its greatest width; the logit under which it shows
SMALLEST = 0.1  # of the largest one's area
RINGING_MM, ECHO_MM = 12.0, 2.0  # how deep a lifted probe rings; the size of an echo
FAINTEST_ECHO = 0.5  # of the strongest echo on a scan line that has good contact
BRIGHTEST = 2.0  # times the rest of the field; hazy real shadows reach 0.8


def draw_shadow(
    picture: Picture,
    excess: Array,
    surface: Array | None,
    process_at: float | None,
    shape: tuple[int, ...],
) -> Array:
    """Labels of this shape, from the logits' `excess` over their threshold.

    `surface` holds the logits of bone, if the network maps it. `process_at` is a likely process's
    place across the picture, from 0 to 1.
    """
    lines = picture.to_lines(excess)
    if surface is not None:
        lines = _with_clefts(lines, picture.to_lines(surface), picture.spacing)
    behind = _behind_onsets(picture, lines)
    shadow = picture.from_lines(behind & _in_contact(picture, process_at)) & picture.mask[0]
    if not shadow.any() or (process_at is None and _outshines_the_rest(picture, behind)):
        return np.zeros(shape, np.uint8)
    pieces, _ = ndimage.label(shadow)
    areas = np.bincount(pieces[shadow])
    kept = areas > SMALLEST * areas.max()
    if process_at is not None:  # a process casts one shadow
        column = pieces[:, int(process_at * shadow.shape[1])]
        if len(under := column[kept[column]]):
            kept = np.arange(len(areas)) == under[0]
    return (resize(kept[pieces], shape) > 0.5) * np.uint8(SHADOW)


def _with_clefts(excess: Array, surface: Array, spacing: float) -> Array:
    """The cleft between two bones may be too narrow to look lit, and only dents the logits. On
    a scan line that meets no `surface`, that dent is deepened.
    """
    beside = closed(np.minimum(excess, SURE), (1, round(CLEFT_MM / spacing) | 1))
    is_open = expit(-surface.max(axis=0))
    return np.asarray(excess - DEEPER * is_open * np.maximum(beside - excess, 0))


def _behind_onsets(picture: Picture, excess: Array) -> Array:
    """A shadow starts once on each scan line and runs to its end."""
    weight = picture.to_lines(picture.mask[0] * (JUDGED_MM - picture.depth[0]).clip(0, FADE_MM))
    votes = excess.clip(-STRONGEST_VOTE, STRONGEST_VOTE) * weight
    gain = np.cumsum(votes[::-1], axis=0)[::-1]
    onsets = np.where(gain.max(axis=0) > 0, gain.argmax(axis=0), len(gain))
    return np.asarray(np.arange(len(gain))[:, None] >= ndimage.median_filter(onsets, 3))


def _in_contact(picture: Picture, process_at: float | None) -> Array:
    """The scan lines between the outermost ones that show an echo under the skin."""
    under_skin = picture.pixels[0] * (picture.mask[0] & (picture.depth[0] > RINGING_MM))
    echoes = ndimage.uniform_filter(picture.to_lines(under_skin), round(ECHO_MM / picture.spacing))
    peaks = echoes.max(axis=0)
    heard = peaks >= FAINTEST_ECHO * np.quantile(peaks, 0.75)
    if process_at is not None:  # a shallow one may hide its echo in the skin's
        heard[int(process_at * len(heard))] = True
    return np.asarray(np.maximum.accumulate(heard) & np.maximum.accumulate(heard[::-1])[::-1])


def _outshines_the_rest(picture: Picture, behind: Array) -> bool:
    """With the probe off the skin, the depth gain lifts mere noise above all that is nearer."""
    shadow = picture.from_lines(behind) & picture.mask[0]
    pixels, rest = picture.pixels[0], picture.mask[0] & ~shadow
    if not rest.any():
        return False
    inside, outside = (np.median(pixels[part][::7]) for part in (shadow, rest))
    return bool(inside > BRIGHTEST * (outside + 0.01))
