"""Where a scan holds echoes and which way its beam runs, found from the picture alone."""

from dataclasses import dataclass, replace

import numpy as np

from spineus.arrays import Array, box_filter, resize_nearest, unit
from spineus.errors import InputError
from spineus.scan.fan import Fan
from spineus.scan.outline import frame_outline, largest_part, spreading, volume_outline
from spineus.scan.scan import SMALLEST_SIDE, Kind, Scan
from spineus.scan.screen import split_screen, without_captions

BEAM_DIRECTIONS = ("+j", "-j", "+i", "-i", "+k", "-k")
ASSUMED_DEPTH_MM = 60.0
LONGEST_SIDE_MM = 1200.0
FRAME_SURVEY_SIDE = 192
VOLUME_SURVEY_SIDE = 80
SURVEYED_FRAMES = 12


@dataclass(frozen=True, eq=False)
class Field:
    """A scan's field in upright order: (plane, row, column), with the beam down the rows."""

    beam: str  # the stored axis that the beam follows, one of BEAM_DIRECTIONS
    axes: tuple[int, int, int]  # the axes of `Scan.pixels` that become plane, row and column
    spacing: Array  # mm per stored pixel, upright; assumed where the scan is uncalibrated
    mask: Array  # coarse, over the scan's whole extent; frames share a single plane
    fan: Fan  # scan lines within a plane
    plane_fan: Fan | None  # scan lines from plane to plane, in a volume
    levels: tuple[float, float]  # the pixel values shown as black and white

    @property
    def is_volume(self) -> bool:
        return self.plane_fan is not None

    def upright(self, stored: Array) -> Array:
        """An upright view of an array on the scan's grid. Writing to it writes to the array."""
        return _upright(stored, self.beam, self.axes)

    def stored(self, upright: Array) -> Array:
        """The inverse of `upright`."""
        return upright[:, :: -1 if self.beam[0] == "-" else 1].transpose(np.argsort(self.axes))

    def shape_of(self, scan: Scan) -> tuple[int, ...]:
        """The scan's numbers of planes, rows and columns."""
        return tuple(scan.pixels.shape[axis] for axis in self.axes)

    def planes_of(self, scan: Scan, planes: slice) -> Array:
        """Some of the scan's planes, upright."""
        return self.upright(scan.along(self.axes[0], planes))

    def mask_on(self, scan: Scan) -> Array:
        """The field on the scan's own grid, as a read-only view."""
        shape = self.shape_of(scan)
        mask = resize_nearest(self.mask, shape if self.is_volume else shape[1:])
        return self.stored(np.broadcast_to(mask, shape))

    def of_planes(self, planes: range, extent_mm: float) -> "Field":
        """The field of some of a volume's planes, taken as separate frames."""
        coarse = (np.array(planes) + 0.5) * self.spacing[0] / extent_mm * len(self.mask)
        return replace(self, mask=self.mask[coarse.astype(int)], plane_fan=None)

    def beam_ras(self, scan: Scan) -> Array:
        """The beam's main direction in the frame of the scan's header."""
        return unit(scan.ijk_to_ras[:3, 2 - self.axes[1]]) * (-1 if self.beam[0] == "-" else 1)


def find_field(scan: Scan, beam: str | None = None, plane_axis: int | None = None) -> Field:
    """Find the field and the beam, unless the user or the file states the `beam` direction.

    A volume is cut into planes across `plane_axis` of `Scan.pixels`, by default the first that
    the beam does not follow.
    """
    # A few slices show no beam between them, whatever their header says.
    is_volume = scan.kind is Kind.VOLUME and min(scan.pixels.shape) >= SMALLEST_SIDE
    if not is_volume:
        plane_axis = (
            int(np.argmin(scan.pixels.shape)) if scan.kind in (Kind.FRAME, Kind.VOLUME) else 0
        )
    beam = beam or scan.beam
    allowed = [d for d in BEAM_DIRECTIONS if _axis(d) != plane_axis]
    if beam is not None and beam not in allowed:
        raise InputError(f"The beam cannot run along {beam} here; choose {', '.join(allowed)}.")
    samples = _samples(scan, None if is_volume else plane_axis)
    survey = samples.mean(axis=0, dtype=np.float32)
    black, brightest = map(float, np.percentile(survey, (1, 99.9)))
    lit = survey > black + 0.003 * (brightest - black)
    drawn = np.zeros_like(lit)
    if not is_volume:
        parts = split_screen(survey.squeeze(plane_axis) - black, lit.squeeze(plane_axis))
        lit, drawn = (part.reshape(survey.shape) for part in parts)
        survey, samples = np.where(drawn, black, survey), np.where(drawn, black, samples)
    extent = scan.spacing * scan.pixels.shape
    if beam is None:
        body = lit if is_volume else without_captions(lit)
        beam = max(
            allowed, key=lambda d: _evidence((survey - black) * body, body, extent, d, is_volume)
        )

    axes = _upright_axes(beam, plane_axis)
    lit, extent = _upright(lit, beam, axes), extent[[*axes]]
    if not scan.calibrated:
        deep = largest_part(lit).any(axis=(0, 2)).mean()
        extent *= ASSUMED_DEPTH_MM / (extent[1] * (deep if deep > 0.4 else 1))
    if extent[0 if is_volume else 1 :].max() > LONGEST_SIDE_MM:
        raise InputError(f"The scan would be {extent.max():.0f} mm across; check its spacing.")
    if is_volume:
        mask, fan, plane_fan = volume_outline(lit, extent)
    else:
        outline, fan = frame_outline(lit[0], _upright(drawn, beam, axes)[0], extent[1:])
        mask, plane_fan = outline[None], None
    if scan.region is not None:
        mask = mask & resize_nearest(_upright(scan.region[None], beam, axes), mask.shape)
    # From the brightest frame: a mean with dark frames would saturate all the others.
    echoes = np.array([_upright(sample, beam, axes)[mask] for sample in samples], np.float32)
    white = float(np.percentile(echoes, 99.8, axis=1).max()) if mask.any() else black
    spacing = extent / np.take(scan.pixels.shape, axes)
    levels = black, white if white > black else black + 1
    return Field(beam, axes, spacing, mask, fan, plane_fan, levels)


def _axis(direction: str) -> int:
    return "kji".index(direction[1])


def _upright_axes(beam: str, plane_axis: int | None) -> tuple[int, int, int]:
    plane, column = sorted({0, 1, 2} - {_axis(beam)}, key=lambda axis: (axis != plane_axis, axis))
    return plane, _axis(beam), column


def _upright(stored: Array, beam: str, axes: tuple[int, int, int]) -> Array:
    return stored.transpose(axes)[:, :: -1 if beam[0] == "-" else 1]


def _samples(scan: Scan, frame_axis: int | None) -> Array:
    """Small copies along a new first axis: one of a volume, or one each of some frames."""
    extent = scan.spacing * scan.pixels.shape
    if frame_axis is None:
        # A whole back is far longer than it is deep, and still needs rows to show its depth.
        side = min(extent.max(), 1.5 * np.cbrt(extent.prod()))
        shape = np.ceil(extent / side * VOLUME_SURVEY_SIDE).astype(int)
        small = resize_nearest(scan.pixels, tuple(np.fmin(shape, scan.pixels.shape)))
        return _unfilled(small)[None]
    spread = slice(None, None, -(-scan.pixels.shape[frame_axis] // SURVEYED_FRAMES))
    frames = np.moveaxis(scan.along(frame_axis, spread), frame_axis, 0)
    extent = np.delete(extent, frame_axis)
    shape = np.fmin(np.ceil(extent / extent.max() * FRAME_SURVEY_SIDE), frames.shape[1:])
    small = resize_nearest(frames, tuple(shape.astype(int)))
    return np.expand_dims(small, frame_axis + 1)


def _unfilled(volume: Array) -> Array:
    """Some software fills what lies outside the field with grey, or with air's CT number."""
    corners = np.sort(volume[np.ix_(*[[0, -1]] * 3)], axis=None)
    filled = volume == corners[4]
    if corners[4] == 0 or (corners == corners[4]).sum() < 6 or filled.all():
        return volume
    return np.where(filled, volume[~filled].min(), volume)


def _evidence(survey: Array, lit: Array, extent: Array, beam: str, is_volume: bool) -> float:
    """How well the picture agrees with a beam in this direction."""
    survey, lit = (_upright(a, beam, _upright_axes(beam, None)) for a in (survey, lit))
    rows = np.flatnonzero(lit.sum(axis=(0, 2)) > 0.02 * lit.size / lit.shape[1])
    # Screens show the probe on top, so a frame is turned only on strong evidence.
    habit = 1.8 if beam == "+j" and not is_volume else 0.0
    if len(rows) < 12:
        return habit
    share = (rows[-1] + 1 - rows[0]) / lit.shape[1]
    survey, lit = survey[:, rows[0] : rows[-1] + 1], lit[:, rows[0] : rows[-1] + 1]
    count, sizes = lit.shape[1], extent[[*_upright_axes(beam, None)]] * (1, share, 1)

    # A fan has two straight edges that spread.
    sides = (lit.max(axis=0), sizes[1:]), (lit.max(axis=2).T, sizes[1::-1])
    fanning = sum(max(spreading(*side) - 0.15, 0) for side in sides if side[0].shape[1] > 1)
    # Skin is bright and finely layered, and depth is dark and smooth.
    inside = lit[:, 1:] & lit[:, :-1]
    steps = np.abs(np.diff(survey, axis=1)) * inside
    near, far = slice(count // 5), slice(-(count // 5), None)
    fading = sum(
        _contrast(*(a[:, part].sum() / max(lit[:, part].sum(), 1) for part in (near, far)))
        for a in (survey, steps)
    )
    # Resolution is finest along the beam, and tissue lies in layers across it.
    core = box_filter(np.minimum, lit, 3)
    sharpness = [
        (np.abs(np.diff(survey, axis=a, append=np.float32(0))) * core).sum()
        * survey.shape[a]
        / length
        for a, length in enumerate(sizes)
        if survey.shape[a] > 1
    ]
    across = sharpness.pop(1 if survey.shape[0] > 1 else 0)
    return float(habit + 10 * fanning + fading + 3 * _contrast(across, max(sharpness)))


def _contrast(a: float, b: float) -> float:
    return (a - b) / (abs(a) + abs(b) + 1e-12)
