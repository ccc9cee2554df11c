"""Open windows between the laminae of one frame, from a predictor's maps.

Through a window the beam meets the posterior complex, and 10 to 15 mm deeper the anterior one.
Taking the second for the first is the dangerous mistake, so any doubt of that withholds the depth.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from spineus.arrays import Array
from spineus.classes import Anatomy, View
from spineus.features.complexes import BAND_MM, CANAL_MM, FAINT, is_posterior, share_of
from spineus.findings import Finding
from spineus.findings.windows import WindowNote
from spineus.scan import Picture

SURE = 0.7  # under this confidence, a person should look
NARROWEST_MM = 2.0
NARROWEST_ARCH_MM = 8.0  # bands that lie closer side by side are in one gap
WHOLE_BAND_MM = 2.5  # the chance of a certain complex, summed along the beam
SIDE_MM, UNDER_MM = 1.0, 3.0  # of field, that a window needs beside and under it
FLOOR_WEIGHT = 0.6  # of the anterior complex, as evidence for a faint posterior one above it
LAMINA_REACH_MM = 15.0  # beside the window, and
LAMINA_HEIGHTS_MM = (1.0, 30.0)  # above its complex
CLEAR_BONE = 0.3
ARCHES = Anatomy.LAMINA, Anatomy.SPINOUS_PROCESS, Anatomy.SACRUM  # one runs into the next unseen
# The 95% error of a depth: that of the band's place, and 3% for fat and muscle, in which sound
# runs at 1450 to 1590 m/s and not at the 1540 that scanners assume.
PLACING_MM, SOUND_SPEED_SHARE = {View.SAGITTAL: 1.5, View.TRANSVERSE: 3.0}, 0.03


@dataclass(frozen=True, eq=False)
class Window:
    """A gap through which the beam enters the canal. Lengths are None in an uncalibrated scan.

    Depths run along the beam from the probe's face, which presses the skin in. There are none
    where the field may not start at the skin.
    """

    kji: Array  # on its middle scan line, at the first complex: an index into the scan's pixels
    skin_kji: Array  # where that line leaves the probe
    edges_kji: Array  # (2, 3): the two ends of the complex
    pixel: Array  # `kji` as [column, row] of its frame, as stored
    ras: Array | None
    confidence: float
    is_clear: bool  # whether that complex is surely the posterior one
    width_mm: float | None = None
    depth_mm: float | None = None  # of the posterior complex; None unless it is clear
    depth95_mm: float | None = None  # the error that 95% of such depths stay within
    lamina_depth_mm: float | None = None  # of the shallowest lamina beside it, if one is seen
    midline_mm: float | None = None  # in a transverse frame: right of the probe's middle, upright
    number: int = 0  # frames that show the same window share it

    @property
    def doubtful(self) -> bool:
        return self.confidence < SURE or not self.is_clear

    @property
    def whole_error_mm(self) -> int:
        """`depth95_mm` as it is shown, rounded up."""
        return math.ceil(self.depth95_mm or 0)

    def findings(self) -> list[Finding]:
        """Its lengths, then its remarks."""
        lengths = [
            (WindowNote.DEPTH, self.depth_mm),
            (WindowNote.LAMINAE, self.lamina_depth_mm),
            (WindowNote.WIDTH, self.width_mm),
        ]
        found = [note(mm=mm, error_mm=self.whole_error_mm) for note, mm in lengths if mm]
        return found + self.remarks()

    def remarks(self) -> list[Finding]:
        """Why its depth is withheld, where the midline is, and whether it is faint."""
        found = []
        if not self.is_clear:
            found.append(WindowNote.UNCLEAR())
        elif self.depth_mm is None:
            found.append(WindowNote.NO_SKIN() if self.width_mm else WindowNote.UNCALIBRATED())
        if self.midline_mm is not None:
            side = WindowNote.MIDLINE_LEFT if self.midline_mm < 0 else WindowNote.MIDLINE_RIGHT
            found.append(side(mm=abs(self.midline_mm)))
        return found + [WindowNote.DOUBTFUL()] * (self.confidence < SURE)


@dataclass(frozen=True, eq=False)
class _Band:
    """A stretch of either complex, with one scan line to a column."""

    lines: Array
    rows: Array  # of its peak on each line, fractional
    confidence: float

    @property
    def middle(self) -> tuple[float, float]:
        """The row and the line."""
        line = (self.lines[0] + self.lines[-1]) / 2
        return float(np.interp(line, self.lines, self.rows)), float(line)

    def within(self, one: Array, other: Array) -> tuple[Array, Array, Array]:
        """Two maps on its lines alone, and its rows."""
        return one[:, self.lines], other[:, self.lines], self.rows

    def hides(self, other: "_Band", lines_apart: float = 0) -> bool:
        apart = max(self.lines[0] - other.lines[-1], other.lines[0] - self.lines[-1])
        return bool(apart <= lines_apart and self.middle[0] < other.middle[0])


def find_windows(
    picture: Picture, chances: Mapping[Anatomy, Array], view: View, least_confidence: float
) -> list[Window]:
    """From left to right. `chances` hold both complexes and the bones, on the picture's grid."""
    arches = sum(chances[each] for each in ARCHES if each in chances)
    posterior, anterior, laminae = (
        picture.to_lines(each * picture.mask)[0]
        for each in (chances[Anatomy.POSTERIOR_COMPLEX], chances[Anatomy.ANTERIOR_COMPLEX], arches)
    )
    lines = _Lines(picture, posterior.shape[1])
    traces = _bands(np.minimum(posterior + anterior, 1), picture.spacing)
    floors = [band for band in traces if share_of(*band.within(anterior, posterior)) > 0.5]
    bands = [
        band
        for band in (_supported(each, floors, picture.spacing) for each in traces)
        if band.confidence >= least_confidence and lines.width_mm(band) >= NARROWEST_MM
    ]
    first = [
        band
        for band in bands
        if not any(other.hides(band, lines.across(NARROWEST_ARCH_MM, band)) for other in bands)
    ]

    def is_clear(band: _Band) -> bool:
        maps = band.within(posterior, anterior)
        return lines.shows_under(band) and bool(is_posterior(*maps, picture.spacing))

    windows = [
        lines.window(band, is_clear(band), laminae, view)
        for band in sorted(first, key=lambda band: band.middle[1])
        if not lines.reaches_side(band)
    ]
    if view is View.TRANSVERSE and windows:  # there is one canal
        return [max(windows, key=lambda each: (each.is_clear, each.confidence))]
    return windows


def _bands(chance: Array, spacing_mm: float) -> list[_Band]:
    pieces, _ = ndimage.label(chance > FAINT, np.ones((3, 3)))
    # Where a band's depth is unsure its chance is spread along the beam, so that is gathered up.
    reach = np.ones(2 * round(BAND_MM / spacing_mm) + 1, np.float32)
    gathered = ndimage.correlate1d(chance, reach * spacing_mm / WHOLE_BAND_MM, axis=0).clip(0, 1)
    bands = []
    for number, (rows, lines) in enumerate(ndimage.find_objects(pieces), 1):
        own = chance[rows, lines] * (pieces[rows, lines] == number)
        peaks = own.max(axis=0)
        strong = np.flatnonzero(peaks >= peaks.max() / 2)
        crest = np.maximum(own - peaks / 2, 0)[:, strong]
        centres = np.arange(rows.start, rows.stop) @ crest / crest.sum(axis=0)
        confidences = gathered[np.rint(centres).astype(int), strong + lines.start]
        bands.append(_Band(strong + lines.start, centres, float(np.quantile(confidences, 0.75))))
    return bands


def _supported(band: _Band, floors: Sequence[_Band], spacing_mm: float) -> _Band:
    """An anterior complex under a band shows that the beam entered the canal there."""
    support = [
        floor.confidence
        for floor in floors
        if band.hides(floor)
        and 2 * BAND_MM < (floor.middle[0] - band.middle[0]) * spacing_mm < CANAL_MM
    ]
    doubt = (1 - band.confidence) * (1 - FLOOR_WEIGHT * max(support, default=0))
    return replace(band, confidence=1 - doubt)


@dataclass(frozen=True, eq=False)
class _Lines:
    """Lengths and places along a picture's scan lines."""

    picture: Picture
    count: int

    def index(self, row: float, line: float) -> Array:
        """In the picture."""
        down, across = self._pixel_mm
        x = self.picture.field.fan.x((line + 0.5) / self.count, (row + 0.5) * down)
        return np.array([0, row, x / across - 0.5])

    def depth_mm(self, row: float, line: float) -> float:
        at = self.index(row, line)[1:, None]
        return float(ndimage.map_coordinates(self.picture.depth[0], at, order=1, mode="nearest")[0])

    def width_mm(self, band: _Band) -> float:
        """Across the beam."""
        return (int(np.ptp(band.lines)) + 1) * self._line_mm(*band.middle)

    def across(self, mm: float, band: _Band) -> float:
        """How many lines span so many mm, at a band's depth."""
        return mm / self._line_mm(*band.middle)

    def reaches_side(self, band: _Band) -> bool:
        """Then only one of its arches is in view, and its width and middle are unknown."""
        reach = math.ceil(self.across(SIDE_MM, band))
        ends = zip(band.rows[[0, -1]], band.lines[[0, -1]] + (-reach, reach), strict=True)
        beside = np.transpose([self.index(row, line) for row, line in ends])
        is_past = band.lines[0] < reach or band.lines[-1] + reach >= self.count
        return bool(
            is_past or not ndimage.map_coordinates(self.picture.mask, beside, order=0).all()
        )

    def shows_under(self, band: _Band) -> bool:
        """Without the dark canal under it, a band may be any echo that the field's end cuts."""
        row, line = band.middle
        under = self.index(row + UNDER_MM / self._pixel_mm[0], line)
        return bool(ndimage.map_coordinates(self.picture.mask, under[:, None], order=0)[0])

    def window(self, band: _Band, is_clear: bool, laminae: Array, view: View) -> Window:
        picture, (row, line) = self.picture, band.middle
        depth_mm = self.depth_mm(row, line)
        top = row - depth_mm * self._cosine(line) / self._pixel_mm[0]
        ends = [(band.rows[0], band.lines[0] - 0.5), (band.rows[-1], band.lines[-1] + 0.5)]
        places = picture.to_stored([self.index(*at) for at in ((row, line), (top, line), *ends)])
        kji, pixel = places[0], np.delete(places[0], picture.field.axes[0])[::-1]
        window = Window(kji, places[1], places[2:], pixel, None, band.confidence, is_clear)
        if not picture.scan.calibrated:
            return window
        ras = picture.scan.to_ras(kji)
        aside_mm = (self.index(row, line) - self.index(row, (self.count - 1) / 2))[2]
        error_mm = np.hypot(PLACING_MM[view] / band.confidence, SOUND_SPEED_SHARE * depth_mm)
        has_skin = picture.field.starts_at_skin
        return replace(
            window,
            ras=ras if np.isfinite(ras).all() else None,
            width_mm=self.width_mm(band),
            depth_mm=depth_mm if is_clear and has_skin else None,
            depth95_mm=float(error_mm) if is_clear and has_skin else None,
            lamina_depth_mm=self._lamina_depth_mm(band, laminae) if has_skin else None,
            midline_mm=float(aside_mm * self._pixel_mm[1]) if view is View.TRANSVERSE else None,
        )

    def _lamina_depth_mm(self, band: _Band, laminae: Array) -> float | None:
        reach = round(self.across(LAMINA_REACH_MM, band))
        beside = np.arange(max(band.lines[0] - reach, 0), min(band.lines[-1] + reach, self.count))
        seen = beside[laminae[:, beside].max(axis=0) > CLEAR_BONE]
        depths = self.picture.to_lines(self.picture.depth)[0, laminae[:, seen].argmax(axis=0), seen]
        heights = self.depth_mm(*band.middle) - depths
        depths = depths[(heights > LAMINA_HEIGHTS_MM[0]) & (heights < LAMINA_HEIGHTS_MM[1])]
        return float(np.quantile(depths, 0.1)) if len(depths) else None  # the least, but for strays

    def _line_mm(self, row: float, line: float) -> float:
        """Between two neighbouring lines."""
        width = self.picture.field.fan.width((row + 0.5) * self._pixel_mm[0])
        return float(width / self.count * self._cosine(line))

    def _cosine(self, line: float) -> float:
        return float(1 / np.hypot(1, self.picture.field.fan.slope((line + 0.5) / self.count)))

    @property
    def _pixel_mm(self) -> Array:
        return self.picture.pixel_mm[1:]
