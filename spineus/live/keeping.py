"""A stream's field, which is found again only when the scanner's picture changes."""

import numpy as np

from spineus.arrays import Array, box_around, box_filter, resize_nearest
from spineus.scan import Field, Scan, find_field
from spineus.scan.finder import WHITE_PERCENTILE
from spineus.scan.tracking import CONTACT_BRIGHTNESS

SPACING_TOLERANCE = 0.02  # a tracker's rotations are scaled by up to about half of this
LIT = 0.04  # of white
RIM = 2  # pixels of the field's coarse mask, on each side of its edge
WIDENED, NARROWED = 0.25, 0.5  # the shares of both outer, or both inner, rims that are then lit
SPILL = 0.01  # of the field's area; so much that is newly lit outside it belongs to it
GAIN_STEP = 1.5  # white may be off by this factor
RETRY_FRAMES = 15  # after which a field that is in doubt is sought again
SETTLING_FRAMES = 10  # a new pixel size may come so long before its picture
ZOOM = 0.06  # of the probe's width in the picture; a step of the scanner's depth changes it more


class FieldKeeper:
    """Follows a stream's frames. A volume's field is kept by `registration.follow`."""

    def __init__(
        self, scan: Scan, field: Field, beam: str | None = None, *, is_rescaled: bool = False
    ) -> None:
        """`field` is that of `scan`, and `beam` is the user's, if any."""
        self.beam, self.has_contact = beam, True
        # Whether the picture was zoomed while its stated pixel size stayed, as from a grabber.
        self.is_rescaled = is_rescaled
        self._trusted = None if is_rescaled else field
        self._settling, self._age, self._brightness = 0, 0, 0.0
        self._keep(scan, field)

    def has_grid_of(self, scan: Scan) -> bool:
        shape, spacing = self._grid
        is_thick = np.greater(shape, 1)
        return scan.pixels.shape == shape and np.allclose(
            scan.spacing[is_thick], spacing[is_thick], rtol=SPACING_TOLERANCE
        )

    def see(self, scan: Scan, known: Field | None = None) -> None:
        """Make `field` that of the next frame. It stays the same object while it holds."""
        if known or self.field.is_volume or not self.has_grid_of(scan):
            self._keep(scan, known or find_field(scan, self.beam))
            self._trusted, self._settling = self.field, SETTLING_FRAMES
            self.has_contact, self.is_rescaled = True, False
        else:
            self._age, self._settling = self._age + 1, max(self._settling - 1, 0)
            echoes = self._echoes(scan)
            brightness = self._brightness_of(echoes)
            self.has_contact = brightness > CONTACT_BRIGHTNESS * self._brightness
            if self.has_contact and not self._holds(echoes):
                self._renew(scan, was_in_air=self._brightness < CONTACT_BRIGHTNESS * brightness)

    def _renew(self, scan: Scan, *, was_in_air: bool) -> None:
        self._keep(scan, find_field(scan, self.beam))
        if self._trusted is None or not scan.calibrated:
            return
        if was_in_air or self._settling or not self._trusted.starts_at_skin:
            self._trusted = self.field
        self.is_rescaled = _is_zoomed(self._trusted, self.field, scan)

    def _keep(self, scan: Scan, field: Field) -> None:
        self.field, self._grid, self._age = field, (scan.pixels.shape, scan.spacing), 0
        if field.is_volume:
            return
        echoes, inside = self._echoes(scan), field.mask[0]
        lit, self._brightness = echoes > LIT, self._brightness_of(echoes)
        self._outside, self._white = ~(inside | lit), self._white_of(echoes)
        narrower, wider = (
            box_filter(f, inside, (1, 2 * RIM + 1)) for f in (np.minimum, np.maximum)
        )
        rims = np.array([lit & inside & ~narrower, self._outside & wider])
        rows, columns = box_around(inside)
        rims[:, rows[len(rows) // 4] :] = False  # deeper down, the echoes come and go
        is_left = np.arange(rims.shape[2]) < columns[len(columns) // 2]
        self._inner, self._outer = ([rim & is_left, rim & ~is_left] for rim in rims)

    def _holds(self, echoes: Array) -> bool:
        lit = echoes > LIT
        has_spilled = np.count_nonzero(lit & self._outside) > SPILL * self.field.mask.sum()
        has_widened = all(lit[rim].sum() > WIDENED * rim.sum() for rim in self._outer)
        has_narrowed = all(lit[rim].sum() < NARROWED * rim.sum() for rim in self._inner)
        has_gain = 1 / GAIN_STEP < self._white_of(echoes) / self._white < GAIN_STEP
        is_due = bool(self.field.doubts or self.is_rescaled) and self._age >= RETRY_FRAMES
        return has_gain and not (has_spilled or has_widened or has_narrowed or is_due)

    def _echoes(self, scan: Scan) -> Array:
        """On the grid of the field's mask, with black at 0 and white at 1."""
        black, white = self.field.levels
        small = resize_nearest(self.field.upright(scan.pixels)[0], self.field.mask.shape[1:])
        return np.asarray((small.astype(np.float32) - black) / (white - black))

    def _brightness_of(self, echoes: Array) -> float:
        return float(echoes.mean(where=self.field.mask[0])) if self.field.mask.any() else 0.0

    def _white_of(self, echoes: Array) -> float:
        inside = np.append(echoes[::2, ::2][self.field.mask[0, ::2, ::2]], LIT)
        rank = int(len(inside) * WHITE_PERCENTILE / 100)
        return max(float(np.partition(inside, rank)[rank]), LIT)


def _is_zoomed(before: Field, now: Field, scan: Scan) -> bool:
    """Judged at the probe's face, since deeper down the echoes may not show the edges."""
    rows, _ = box_around(before.mask[0])
    y = rows.start / before.mask.shape[1] * before.shape_of(scan)[1] * before.spacing[1]
    left, right = (now.fan.x(side, y) - before.fan.x(side, y) for side in (0, 1))
    moves = np.abs([left, right]) / before.fan.width(y)
    return bool(left * right < 0 and moves.sum() > ZOOM and moves.min() > ZOOM / 4)
