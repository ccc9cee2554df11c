"""Compounding a tracked sweep into a volume, or into a coronal projection of the back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spineus.arrays import Array, batches, resize, transform_points
from spineus.errors import InputError
from spineus.parameters import Parameters, parameter
from spineus.scan.axes import Axes
from spineus.scan.field import Field
from spineus.scan.picture import Picture, make_picture
from spineus.scan.scan import Kind, Scan
from spineus.scan.tracking import SAME_FRAME_MM, distinct_frames, usable_frames
from spineus.steps import Progress, Steps, in_background, in_parallel, portion

MOST_VOXELS = 200 * 10**6
# Samples this close, relative to a voxel, reach every voxel however a frame is tilted.
SAMPLING = 1 / np.sqrt(3)
PROJECTION_PIXEL_MM = 0.7
PROJECTION_DEPTH_MM, PROJECTION_THICKNESS_MM = 12.0, 16.0
LONGEST_FILL_MM = 5.0
STRIP_STEP_MM, STRIP_FILL_MM = SAMPLING * PROJECTION_PIXEL_MM, LONGEST_FILL_MM + SAME_FRAME_MM
COMPOUNDING = "Compounding frames"
_CHUNK, _BLENDED = 2**22, 2**18  # voxels, and samples, at once


@dataclass(frozen=True, kw_only=True)
class ReconstructionParameters(Parameters):
    voxel_mm: float = parameter(0.5, unit="mm", limits=(0.1, 3.0), help="size of the voxels")
    longest_fill_mm: float = parameter(
        LONGEST_FILL_MM,
        unit="mm",
        limits=(0.0, 20.0),
        help="frames farther apart leave the gap empty",
    )
    grid: str = parameter(
        "sweep",
        choices=("sweep", "tracker"),
        help="align the voxels with the beam and the sweep, or with the tracker's axes",
    )


def reconstruct(
    scan: Scan, field: Field, axes: Axes, parameters: ReconstructionParameters | None = None
) -> Steps[Scan]:
    """The mean of the frames in each voxel, from 1 to 255; 0 where no frame passed.

    On the sweep's own grid, j follows the beam and k the course.
    """
    parameters = parameters or ReconstructionParameters()
    directions = axes.matrix if parameters.grid == "sweep" else np.eye(3)
    grid = _grid(scan, directions, np.full(3, parameters.voxel_mm))
    frames, sums = usable_frames(scan), None
    for done, frame in enumerate(frames):
        yield Progress(0.9 * done / len(frames), COMPOUNDING)
        picture = make_picture(scan, field, SAMPLING * parameters.voxel_mm, slice(frame, frame + 1))
        inside = picture.mask[0]
        rows, columns = inside.shape
        sums = sums or Sums(*grid, _shares_of(inside), parameters.longest_fill_mm)
        corners = picture.to_ras([(0, row, column) for row in (0, rows) for column in (0, columns)])
        sums.add(corners[None], picture.pixels[:, inside] + np.complex64(1j))
    assert sums is not None
    volume = yield from portion(sums.scan(), 0.9, 1)
    along = directions @ axes.beam
    return replace(volume, beam=("+i", "+j", "+k", "-i", "-j", "-k")[np.argmax([*along, *-along])])


def project(
    scan: Scan,
    field: Field,
    axes: Axes,
    depths_mm: Array | None = None,
    pictures: Mapping[int, Picture] | None = None,
) -> Steps[Scan]:
    """The back seen from behind: the mean of a layer that starts `depths_mm` under each frame's
    skin. The spinous processes' shadows make a dark line in it.

    Pixels are [0, j, i], with j down the back and i toward the patient's right, given a start.
    The picture lies in RAS just in front of the layer, so that it hides no point from behind.
    Frames that have `pictures` already are not read again.
    """
    right, front, up = axes.matrix
    sizes = np.array([PROJECTION_PIXEL_MM, PROJECTION_PIXEL_MM, 1.0])
    ijk_to_ras, shape = _grid(scan, np.array([right, -up, front]), sizes)
    ijk_to_ras[:3, 3] += front * (shape[0] - 1)
    tops = np.full(len(scan.pixels), PROJECTION_DEPTH_MM) if depths_mm is None else depths_mm

    def strip(frame: int) -> Strip:
        picture = (pictures or {}).get(frame)
        picture = picture or make_picture(scan, field, STRIP_STEP_MM, slice(frame, frame + 1))
        return Strip.of(picture, tops[frame])

    frames = distinct_frames(scan, usable_frames(scan)).tolist()
    strips = yield from portion(in_parallel(strip, frames, COMPOUNDING), 0, 0.9)
    adding = Progress(0.9, COMPOUNDING)
    sums = yield from in_background(lambda: Projection(ijk_to_ras, shape[1:], strips), adding)
    return (yield from portion(sums.scan(), 0.95, 1))


def _shares_of(inside: Array) -> Array:
    """The weights of a frame's four corners in each of these pixels."""
    down, across = np.divide(np.nonzero(inside), np.reshape(inside.shape, (2, 1)))
    return np.array([row * column for row in (1 - down, down) for column in (1 - across, across)])


def _grid(scan: Scan, directions: Array, sizes: Array) -> tuple[Array, tuple[int, ...]]:
    """The box around the frames, with the rows of `directions` as its i, j and k."""
    _, rows, columns = scan.pixels.shape
    frames = usable_frames(scan).tolist()
    corners = [(k, j, i) for k in frames for j in (-0.5, rows - 0.5) for i in (-0.5, columns - 0.5)]
    local = scan.to_ras(corners) @ directions.T
    counts = np.ceil(np.ptp(local, axis=0) / sizes) + 1
    if counts.prod() > MOST_VOXELS:
        extent = " x ".join(f"{side:.0f}" for side in np.ptp(local, axis=0))
        raise InputError(
            f"The sweep covers {extent} mm, which needs over {MOST_VOXELS // 10**6} million "
            "voxels. Choose larger voxels, or check the tracking if that is larger than the back."
        )
    ijk_to_ras = np.eye(4)
    ijk_to_ras[:3] = np.column_stack([directions.T * sizes, local.min(axis=0) @ directions])
    return ijk_to_ras, tuple(int(count) for count in counts[::-1])


class Sums:
    """Frames, or strips of them, added up in the voxels through which they pass.

    A sample is a complex number: its brightness times its weight, and its weight. One sum then
    holds both, which halves the scattered writes.
    """

    def __init__(
        self, ijk_to_ras: Array, shape: tuple[int, ...], shares: Array, longest_fill_mm: float
    ) -> None:
        """`shares` (corners, samples) places each sample as a weighted mean of the corners."""
        self.ijk_to_ras, self.shape = ijk_to_ras, shape
        self._shares = shares.astype(np.float32)
        self._longest_fill = longest_fill_mm / np.linalg.norm(ijk_to_ras[:3, 0])  # in voxels
        self._to_voxels = np.linalg.inv(ijk_to_ras)[[2, 1, 0, 3]]
        self._sums = np.zeros(np.prod(shape), np.complex64)
        self._last: tuple[Array, Array] | None = None

    def add(self, corners: Array, samples: Array) -> slice:
        """The next few, with blends that fill the way from each to the one before.

        `corners` are (count, corners, 3) in RAS. Returns a flat span of the voxels reached.
        """
        # A flat picture has no depth, so a move in depth opens no gap.
        corners = transform_points(self._to_voxels, corners) * np.greater(self.shape, 1) + 0.5
        first, self._last = self._last or (corners[:1], samples[:1]), (corners[-1:], samples[-1:])
        back = -np.diff(corners, axis=0, prepend=first[0])
        moved = np.linalg.norm(back, axis=2).max(axis=1)
        blends = np.ceil(moved / SAMPLING * (moved <= self._longest_fill)).clip(1)
        own = np.arange(len(corners)).repeat(blends.astype(int))
        share = (np.concatenate(list(map(np.arange, blends))) / blends[own]).astype(np.float32)
        placed = corners[own] + share[:, None, None] * back[own]
        changes, reached = np.diff(samples, axis=0, prepend=first[1]), []
        # With fine voxels, the blends across one gap would take gigabytes.
        for some in batches(own, _BLENDED // samples.shape[1]):
            voxels = placed[some].astype(np.float32).transpose(2, 0, 1) @ self._shares
            flat = np.ravel_multi_index(tuple(voxels.astype(np.intp)), self.shape, mode="clip")
            blended = samples[own[some]] - share[some, None] * changes[own[some]]
            np.add.at(self._sums, flat.ravel(), blended.ravel())
            reached += [flat.min(), flat.max()]
        return slice(min(reached), max(reached) + 1)

    def means(self, flat: slice) -> Array:
        """From 1 to 255, and 0 where nothing passed."""
        total, weight = self._sums.real[flat], self._sums.imag[flat]
        return np.asarray((1.5 + 254 * total / np.maximum(weight, 1e-6)) * (weight > 0), np.uint8)

    def scan(self) -> Steps[Scan]:
        pixels = np.zeros(len(self._sums), np.uint8)
        for some in batches(pixels, _CHUNK):
            yield Progress(some.start / len(pixels), COMPOUNDING)
            pixels[some] = self.means(some)
        kind = Kind.VOLUME if self.shape[0] > 1 else Kind.FRAME
        return Scan(pixels.reshape(self.shape), self.ijk_to_ras, kind, calibrated=True)


class Strip(NamedTuple):
    """A layer of one frame, summed down its columns."""

    ends: Array  # (2, 3) in RAS, half way down the layer
    samples: Array  # from end to end, as `Sums` takes them

    @classmethod
    def of(cls, picture: Picture, top_mm: float, count: int | None = None) -> "Strip":
        """Without a `count`, it has as many samples as a projection needs."""
        below = picture.depth[0] - top_mm
        layer = picture.mask[0] & (below >= 0) & (below < PROJECTION_THICKNESS_MM)
        columns = layer.shape[1]
        row = float(np.argmax(below[:, columns // 2] > PROJECTION_THICKNESS_MM / 2))
        sums = np.array([(picture.pixels[0] * layer).sum(axis=0), layer.sum(axis=0)])
        count = count or round(picture.grid.extent[2] / STRIP_STEP_MM)
        total, weight = resize(sums, (2, count))
        return cls(picture.to_ras([(0, row, 0), (0, row, columns - 1)]), total + 1j * weight)


class Projection(Sums):
    """Strips added up in a picture of the back."""

    def __init__(self, ijk_to_ras: Array, shape: tuple[int, ...], strips: Sequence[Strip]) -> None:
        along = np.linspace(0, 1, len(strips[0].samples))
        super().__init__(ijk_to_ras, (1, *shape), np.array([1 - along, along]), STRIP_FILL_MM)
        self.add(*map(np.array, zip(*strips, strict=True)))
