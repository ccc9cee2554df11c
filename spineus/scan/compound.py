"""Compounding a tracked sweep into a volume, or into a coronal projection of the back."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from spineus.arrays import Array, transform_points
from spineus.errors import InputError
from spineus.parameters import Parameters, parameter
from spineus.scan.axes import Axes
from spineus.scan.field import Field
from spineus.scan.picture import make_picture
from spineus.scan.scan import Kind, Scan
from spineus.scan.tracking import usable_frames
from spineus.steps import Progress, Steps

MOST_VOXELS = 200 * 10**6
# Samples this close, relative to a voxel, reach every voxel however a frame is tilted.
SAMPLING = 1 / np.sqrt(3)
PROJECTION_PIXEL_MM = 0.7
PROJECTION_DEPTH_MM, PROJECTION_THICKNESS_MM = 12.0, 16.0
_CHUNK = 2**22


@dataclass(frozen=True, kw_only=True)
class ReconstructionParameters(Parameters):
    voxel_mm: float = parameter(0.5, unit="mm", limits=(0.1, 3.0), help="size of the voxels")
    longest_fill_mm: float = parameter(
        5.0, unit="mm", limits=(0.0, 20.0), help="frames farther apart leave the gap empty"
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
    volume = yield from _compound(scan, field, *grid, parameters.longest_fill_mm)
    along = directions @ axes.beam
    return replace(volume, beam=("+i", "+j", "+k", "-i", "-j", "-k")[np.argmax([*along, *-along])])


def project(scan: Scan, field: Field, axes: Axes, depths_mm: Array | None = None) -> Steps[Scan]:
    """The back seen from behind: the mean of a layer that starts `depths_mm` under each frame's
    skin. The spinous processes' shadows make a dark line in it.

    Pixels are [0, j, i], with j down the back and i toward the patient's right, given a start.
    The picture lies in RAS just in front of the layer, so that it hides no point from behind.
    """
    right, front, up = axes.matrix
    sizes = np.array([PROJECTION_PIXEL_MM, PROJECTION_PIXEL_MM, 1.0])
    ijk_to_ras, shape = _grid(scan, np.array([right, -up, front]), sizes)
    ijk_to_ras[:3, 3] += front * (shape[0] - 1)
    tops = np.full(len(scan.pixels), PROJECTION_DEPTH_MM) if depths_mm is None else depths_mm
    fill_mm = ReconstructionParameters().longest_fill_mm
    return (yield from _compound(scan, field, ijk_to_ras, (1, *shape[1:]), fill_mm, tops))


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


def _compound(
    scan: Scan,
    field: Field,
    ijk_to_ras: Array,
    shape: tuple[int, ...],
    longest_fill_mm: float,
    layer_tops_mm: Array | None = None,
) -> Steps[Scan]:
    # One complex sum holds both the total and the count, which halves the scattered writes.
    sums = np.zeros(np.prod(shape), np.complex64)
    step_mm = SAMPLING * float(np.linalg.norm(ijk_to_ras[:3, 0]))
    to_voxels = np.linalg.inv(ijk_to_ras)[[2, 1, 0, 3]]
    frames = usable_frames(scan)
    previous = None
    for done, frame in enumerate(frames):
        picture = make_picture(scan, field, step_mm, slice(frame, frame + 1))
        inside = picture.mask[0]
        if layer_tops_mm is not None:
            below = picture.depth[0] - layer_tops_mm[frame]
            inside = inside & (below >= 0) & (below < PROJECTION_THICKNESS_MM)
        rows, columns = inside.shape
        shares = np.stack([inside[inside], *np.nonzero(inside)]) / [[1], [rows], [columns]]
        current = picture.pixels[0], picture.to_ras([(0, 0, 0), (0, rows, 0), (0, 0, columns)])
        for pixels, corners in _between(previous, current, step_mm, longest_fill_mm):
            placed = transform_points(to_voxels, corners)
            placed[1:] -= placed[0]
            placed[0] += 0.5
            voxels = (placed.T.astype(np.float32) @ shares.astype(np.float32)).astype(np.intp)
            flat = np.ravel_multi_index(tuple(voxels), shape, mode="clip")
            np.add.at(sums, flat, pixels[inside] + np.complex64(1j))
        previous = current
        yield Progress(0.9 * done / len(frames), "Compounding frames")

    volume = np.zeros(len(sums), np.uint8)
    for first in range(0, len(sums), _CHUNK):
        total, count = sums.real[first : first + _CHUNK], sums.imag[first : first + _CHUNK]
        volume[first : first + _CHUNK] = (1.5 + 254 * total / np.maximum(count, 1)) * (count > 0)
        yield Progress(0.9 + 0.1 * first / len(sums), "Compounding frames")
    kind = Kind.VOLUME if shape[0] > 1 else Kind.FRAME
    return Scan(volume.reshape(shape), ijk_to_ras, kind, calibrated=True)


def _between(
    previous: tuple[Array, Array] | None,
    current: tuple[Array, Array],
    step_mm: float,
    longest_fill_mm: float,
) -> Iterator[tuple[Array, Array]]:
    """A frame's pixels and three corners, after blends that fill the way from the frame before."""
    if previous is not None:
        moves = current[1] - previous[1]
        distance = np.linalg.norm([*moves, moves[1] + moves[2] - moves[0]], axis=1).max()
        count = int(np.ceil(distance / step_mm)) if distance <= longest_fill_mm else 1
        for share in (step / count for step in range(1, count)):
            yield previous[0] + share * (current[0] - previous[0]), previous[1] + share * moves
    yield current
