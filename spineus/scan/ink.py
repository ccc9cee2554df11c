"""Finding the white or black text, arrows and callipers that were drawn over the echoes.

A beam is wider than its pulse is long, so echoes are blurred from side to side and lie in flat
layers. A stroke of ink is the opposite: tall, abrupt at its sides, and of one brightness.
Frames are upright, and sizes are in their own pixels.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spineus.arrays import Array, box_filter, resize_nearest
from spineus.scan.pixels import unfilled
from spineus.scan.retouch import closed, grown, letter_width, painted_over

EDGE = 2  # a smoothed or compressed stroke reaches its full brightness within so many pixels
FAINTEST_STEP = 0.15  # from the tissue to the ink, as a share of the range from black to white
OVER_SPECKLE = 5.0  # and in the frame's own mean steps, which speckle seldom reaches
LEANING = 2  # times that step, for a stroke that is not upright: bone can slant too
ABRUPT = 0.9  # of its height over the ground, gained in that step; slanting bone has a skirt
DIMMEST_WHITE, PALEST_BLACK = 0.55, 0.1  # of the range
ONE_INK = 0.1  # of the range: smoothing and compression move a stroke's brightness so far
EVEN_ROWS = 0.7  # the share of a stroke's rows that reach that one brightness
SHORTEST_STROKE = 7
CROSSING = 5  # rows: the shaft that breaks an edge is thinner
SMALLEST_MARK = 4  # pixels in the middles of tall edges; a single letter has more
THINNING = 3  # of the coarse mask, where the mean step is sampled
FIELD_RIM = 5  # in the coarse mask: the field's own edge is abrupt too


def inside_the_rim(field: Array) -> Array:
    """The part of a field's coarse mask in which ink is sought."""
    return box_filter(np.minimum, np.pad(field, 1), FIELD_RIM)[1:-1, 1:-1]


def without_ink(frames: Array, inner: Array, levels: tuple[float, float]) -> Array:
    """Frames with all ink in the coarse mask `inner` painted over. Clean ones are not copied."""
    cleaned = frames
    for number, frame in enumerate(frames):
        if (ink := find_ink(frame, inner, levels)).any():
            cleaned = frames.copy() if cleaned is frames else cleaned
            cleaned[number] = painted_over(frame, ink)
    return cleaned


def without_ink_in_every_slice(volume: Array) -> Array:
    """A volume with what is written alike on all its stored slices painted over.

    A single slice is too coarse to tell ink from bone, but echoes change from slice to slice,
    and only ink stays bright in all of them. A clean volume is not copied.
    """
    lasting = unfilled(volume).min(axis=0)
    levels = float(lasting.min()), float(volume.max())
    ink = find_ink(lasting, np.ones(lasting.shape, bool), levels)
    if not ink.any():
        return volume
    faint = lasting > np.median(lasting) + FAINTEST_STEP * (levels[1] - levels[0])
    ink |= faint & grown(ink, letter_width(lasting))
    return np.array([painted_over(each, ink) for each in volume])


def find_ink(frame: Array, field: Array, levels: tuple[float, float]) -> Array:
    """The pixels of the marks that reach into the coarse mask `field`."""
    black, white = levels[0], max(float(frame.max()), levels[1])
    steps = _steps(frame)
    least = _least_step(steps, field, white - black)
    least_stored = math.ceil(least) if steps.dtype.kind in "iu" else least
    ink, tall = np.zeros(frame.shape, bool), np.zeros(steps.shape, bool)
    # Edges are few, so those in the field are picked out before any whole picture is filtered.
    rows, columns = np.divmod(np.flatnonzero(steps > least_stored), steps.shape[1])
    inside = field[rows * len(field) // len(steps), columns * field.shape[1] // steps.shape[1]]
    if inside.sum() >= SMALLEST_MARK + SHORTEST_STROKE:
        rows, columns = rows[inside], columns[inside]
        box = np.s_[rows[0] : rows[-1] + 1, columns.min() : columns.max() + 1]
        edges = np.zeros_like(steps)
        edges[rows, columns] = steps[rows, columns]
        tall[box] = _tall(np.pad(edges[box], 1), least_stored)[1:-1, 1:-1]
    if np.count_nonzero(tall) < SMALLEST_MARK:
        return ink
    # Only the rows and columns near such edges are looked at, which is several times as fast.
    letter, tall = letter_width(frame), np.pad(tall, ((0, 0), (1, 1)))
    rows = grown(tall.any(axis=1), SHORTEST_STROKE + 1)
    columns = grown(tall.any(axis=0), SHORTEST_STROKE + letter)
    suspect = grown(tall[rows][:, columns], SHORTEST_STROKE)
    suspect &= resize_nearest(field, frame.shape)[rows][:, columns]
    near, span = frame[rows][:, columns], white - black
    for pen in (
        _Pen(black, white, DIMMEST_WHITE, least / span, letter),
        _Pen(white, black, 1 - PALEST_BLACK, least / span, letter),
    ):
        strokes, level = pen.sure_strokes(near, suspect)
        if strokes.any():
            sure = np.zeros_like(ink)
            sure[np.ix_(rows, columns)] = strokes
            lines = grown(sure.any(axis=1), 2 * letter)
            step_down = _least_step(_steps(frame.T), field.T, span) / span
            ink[lines] |= pen.whole_marks(frame[lines], sure[lines], level, step_down)
    return ink


@dataclass(frozen=True)
class _Pen:
    """White or black ink. Shades run from 0 at the `ground` value to 1 at the `full` one."""

    ground: float
    full: float
    dimmest: float
    step_across: float  # the least from one side of an edge to the other that echoes seldom make
    letter: int

    def sure_strokes(self, frame: Array, inside: Array) -> tuple[Array, float]:
        """The strokes that can only be ink, and their shade."""
        shade = self._shade(frame)
        if not (bright := (shade > self.dimmest) & inside).any():
            return bright, 0.0
        step = _drop(shade, (1, 2 * EDGE + 1)) * bright
        relief = _relief(shade, (1, self.letter))
        edges = np.minimum(step, relief) * (step > ABRUPT * relief)
        upright = box_filter(np.maximum, _upright(edges, self.step_across), (SHORTEST_STROKE, 1))
        parts, _ = ndimage.label(upright | (edges > LEANING * self.step_across), np.ones((3, 3)))
        sure, levels = np.zeros_like(inside), []
        for number, box in enumerate(ndimage.find_objects(parts), 1):
            if box[0].stop - box[0].start >= SHORTEST_STROKE:
                part = parts[box] == number
                peaks = (shade[box] * part).max(axis=1)
                if np.mean(np.abs(peaks - np.median(peaks)) < ONE_INK) >= EVEN_ROWS:
                    sure[box] |= part
                    levels.append(peaks.max())
        return sure, float(np.median(levels or [0]))

    def whole_marks(self, frame: Array, sure: Array, level: float, step_down: float) -> Array:
        """The sure strokes, with whatever of the same ink adjoins them.

        Level strokes resemble bright layers, so each pixel must show two signs of ink.
        """
        shade, letter, reach = self._shade(frame), self.letter, 2 * EDGE + 1
        drop, off = _drop(shade, (reach, reach)), np.abs(shade - level)
        sided, sharp = _drop(shade, (1, reach)) > self.step_across, drop > step_down
        near, same, ruled = (
            grown(sure, letter // 2),
            off < ONE_INK,
            ~closed(off > ONE_INK / 2, (1, letter)),
        )
        alike = sided & (near | same) | near & (sharp | same) | ruled & sharp
        alike &= (shade > self.dimmest) & (drop > self.step_across)
        alike &= _relief(shade, (letter, letter)) > self.step_across
        words, count = ndimage.label(box_filter(np.maximum, alike, (letter // 3 | 1, letter)))
        rims = alike & (np.bincount(words[sure], minlength=count + 1) > 0)[words]
        return np.asarray(rims | same & closed(rims, (letter, letter)))

    def _shade(self, frame: Array) -> Array:
        return (frame.astype(np.float32) - self.ground) / np.float32(self.full - self.ground)


def _steps(frame: Array) -> Array:
    """Along the rows, without their sign, and in the frame's own type, which is the fastest."""
    left, right = frame[:, :-EDGE], frame[:, EDGE:]
    return np.asarray(np.maximum(left, right) - np.minimum(left, right))


def _least_step(steps: Array, field: Array, span: float) -> float:
    field = field[::THINNING, ::THINNING]
    usual = resize_nearest(steps, field.shape)[field].sum(dtype=float) / max(field.sum(), 1)
    return max(FAINTEST_STEP * span, OVER_SPECKLE * float(usual))


def _tall(steps: Array, least: float) -> Array:
    """The middles of edges that run straight down the rows, or lean by up to 45 degrees."""
    strong = steps > LEANING * least
    if np.count_nonzero(strong) < SHORTEST_STROKE:
        return box_filter(np.minimum, steps > least, (SHORTEST_STROKE, 1))
    leaning = box_filter(np.maximum, strong, (1, 3))
    return np.asarray(
        _upright(steps, least) | box_filter(np.minimum, leaning, (SHORTEST_STROKE, 1))
    )


def _upright(steps: Array, least: float) -> Array:
    """The middles of straight edges. A strong one may be crossed, as an arrow's head is."""
    crossed = box_filter(np.maximum, steps > LEANING * least, (CROSSING, 1))
    crossed = box_filter(np.minimum, crossed, (SHORTEST_STROKE + 2 * CROSSING - 2, 1))
    return np.asarray(crossed | box_filter(np.minimum, steps > least, (SHORTEST_STROKE, 1)))


def _drop(shade: Array, size: tuple[int, int]) -> Array:
    return np.asarray(shade - box_filter(np.minimum, shade, size))


def _relief(shade: Array, size: tuple[int, int]) -> Array:
    """How far a pixel stands above its ground, if it belongs to something thinner than `size`."""
    return np.asarray(shade + closed(-shade, size))
