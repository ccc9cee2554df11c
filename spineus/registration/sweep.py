"""A tracked sweep as an `Observation`. Nothing is compounded: each frame keeps its own maps."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from spineus.arrays import Array, transform_points, unit
from spineus.errors import InputError
from spineus.network import Network
from spineus.registration import beams
from spineus.registration.bone import Bone, BoneParameters, bone_picture, search_bone
from spineus.registration.frame_table import CELL_MM, FrameTable
from spineus.registration.observation import BonePoints, Skin, line_starts
from spineus.registration.placement import Placement
from spineus.scan import Field, Picture, Scan
from spineus.scan.axes import Axes, is_sagittal
from spineus.scan.gain import DepthGain
from spineus.scan.tracking import distinct_frames, usable_frames
from spineus.steps import Progress, Steps, in_background, portion

FRAMES_AT_ONCE = 16
MOST_CELLS, LONGEST_MM = 100 * 10**6, 1500.0
MOST_FRAMES = 20_000  # ten minutes at 30 a second; the table numbers them in 16 bits
LINES_CROSS_MM = 30.0  # the depth at which scan lines are told apart
BESIDE_MM = 30.0  # further from the midline lie the ribs and the pelvis, which no model has
NEAR_BONES = 3  # among which a scan line finds its own
BLUR_MM = (2.0, 2.0)


@dataclass(frozen=True, eq=False)
class SweepObservation:
    picture: Picture  # of one frame: they all share its grid
    axes: Axes
    frames: Array  # the sweep's numbers for those that were read
    poses: Array  # (frames, 4, 4), from (row, column, mm out of the plane) to RAS
    maps: Array  # uint8 (2, frames, rows, columns): the chance of a shadow, and the bone's strength
    points: BonePoints
    predictor: Network | None
    pixels: Array  # uint8 (frames, rows, columns)
    posterior_complex: Array
    gain: DepthGain  # with which the frames were read
    is_sagittal: bool

    @property
    def limits(self) -> Mapping[str, float] | None:
        return self.predictor.limits if self.predictor else None

    @property
    def beam_is_sure(self) -> bool:
        return self.picture.field.beam_is_sure

    @property
    def depth_mm(self) -> float:
        return float(self._depth[self._mask].max())

    @property
    def field_mm3(self) -> float:
        return float(np.sum(self._table.frames >= 0) * CELL_MM**3)

    @cached_property
    def faces(self) -> tuple[Array, Array]:
        """For each frame, where its central scan line leaves the probe, and its direction."""
        row = len(self._mask) // 2
        column = int(np.flatnonzero(self._mask[row]).mean())
        directions = self.poses[:, :3, :2] @ self._beams[row, column]
        middles = self.poses[:, :3] @ (row, column, 0, 1)
        return middles - self._depth[row, column] * directions, directions

    @property
    def length_mm(self) -> float:
        """How far the probe went along the back."""
        return float(np.ptp(self.faces[0] @ self.axes.course))

    @property
    def centre_line(self) -> tuple[Array, Array]:
        faces, directions = self.faces
        return (faces.min(axis=0) + faces.max(axis=0)) / 2, unit(directions.mean(axis=0))

    @property
    def probe_centre(self) -> None:
        return None

    @cached_property
    def skin(self) -> Skin:
        starts = line_starts(self.picture)
        face = self._in_frames(starts[starts[:, 0] == 0, 1:][::2], 1)
        return Skin(face, not self.picture.field.starts_at_skin, may_be_cropped=False)

    @cached_property
    def field_points(self) -> Array:
        return self._in_frames(6 * np.argwhere(self._mask[::6, ::6]), 3)

    def frames_apart_mm(self, ras: Array, within_mm: float) -> float:
        """The widest gap between two frames that comes so near to a position."""
        offsets = np.sort(np.vecdot(self.poses[:, :3, 3] - ras, self.poses[:, :3, 2]))
        is_near = (offsets[:-1] < within_mm) & (offsets[1:] > -within_mm)
        return float(np.diff(offsets)[is_near].max(initial=0))

    def brightness(self, ras: Array) -> Array:
        return np.asarray(self._table.sample(self.pixels[None], ras)[1])

    def _in_frames(self, pixels: Array, every: int) -> Array:
        in_plane = np.c_[pixels, np.zeros(len(pixels))]
        return transform_points(self.poses[::every, None], in_plane).reshape(-1, 3)

    def prepared(self) -> "SweepObservation":
        _ = self._table, self._lines, self._blurred
        return self

    def holds(self, ras: Array) -> Array:
        held = np.zeros(ras.shape[:-1], bool)
        held.flat[self._table.locate(ras).which] = True
        return held

    def evidence(self, ras: Array) -> Array:
        return self._table.sample(self.maps, ras)[1:]

    def blurred_evidence(self, ras: Array) -> Array:
        return self._table.sample(self._blurred, ras)[[0, 2, 1]]

    def visible(self, spine: Placement) -> Array:
        return self._visibility(spine).vertices

    def agreement(self, spine: Placement) -> tuple[float, float]:
        echoes, shadows = (np.vdot(*pair) for pair in self._compared(spine)[0])
        return float(echoes), float(shadows)

    def agreement_by_bone(self, spine: Placement) -> tuple[Array, Array]:
        """The correlation of the echoes along each bone's scan lines, and its share of those."""
        ((predicted, observed), _), bones, counted = self._compared(spine)
        products = predicted * observed, predicted**2, observed**2
        both, first, second, lines = (
            np.bincount(bones, each.ravel(), len(spine.poses))
            for each in (*(each.sum(axis=1) for each in products), counted)
        )
        return both / np.sqrt(first * second + 1e-12), lines / max(lines.sum(), 1)

    def _compared(self, spine: Placement) -> tuple[list[tuple[Array, Array]], Array, Array]:
        """`beams.standardised_pairs`, each scan line's bone, and whether that line counts."""
        seen, (ras, cells, depths, inside, *observed) = self._visibility(spine), self._lines
        points, each_line = ras.reshape(-1, 3), np.arange(cells.size)
        near = KDTree(spine.poses[:, :3, 3]).query(points, min(NEAR_BONES, len(spine.poses)))[1]
        local = transform_points(np.linalg.inv(spine.poses).take(near, axis=0), points[:, None])
        own = np.hypot(local[..., 0] / 2, local[..., 2]).argmin(axis=1)
        bones, aside = near[each_line, own], np.abs(local[each_line, own, 0])
        counted = (aside.reshape(cells.shape) < BESIDE_MM) & beams.within_ends(spine.poses, ras)
        first, echo = (each.take(cells)[:, None] for each in (seen.first_mm, seen.echo))
        inside = inside * counted[:, None]
        return beams.standardised_pairs(depths - first, echo, inside, *observed), bones, counted

    def _visibility(self, spine: Placement) -> beams.Visibility:
        found = self._table.locate(spine.vertices.take(spine.model.rear, axis=0))
        ids, depths = spine.model.rear[found.which], self._depth.take(found.pixels)
        in_plane = self._beams.reshape(-1, 2).take(found.pixels, axis=0)
        down, across = (self.poses[:, :3, axis].take(found.frames, axis=0) for axis in (0, 1))
        directions = down * in_plane[:, :1] + across * in_plane[:, 1:]
        to_crossing = (LINES_CROSS_MM - depths)[:, None] * directions
        crossing = spine.vertices.take(ids, axis=0) + to_crossing
        lines = self._line_numbers(crossing)
        first, near = beams.first_bone(lines, depths, self._buffer_shape)
        facing = -np.vecdot(spine.normals.take(ids[near], axis=0), directions.take(near, axis=0))
        return beams.visibility(first, ids[near], lines[near], facing)

    def _line_numbers(self, ras: Array) -> Array:
        index = (self._table.cells(ras)[::2] * (CELL_MM / beams.LINE_MM)).astype(int)
        numbers = np.ravel_multi_index(tuple(index), self._buffer_shape, "clip")
        return np.asarray(numbers).reshape(ras.shape[:-1])

    @cached_property
    def _buffer_shape(self) -> tuple[int, ...]:
        return tuple(
            int(side * CELL_MM / beams.LINE_MM) + 1 for side in self._table.frames.shape[::2]
        )

    @cached_property
    def _table(self) -> FrameTable:
        return FrameTable(self.poses, self._mask, self.axes.matrix)

    @cached_property
    def _lines(self) -> tuple[Array, ...]:
        """Some scan lines (frame, line): a point of each and its number in the depth buffer.

        Then their depths, field, echoes and shadows, as (frame, depth, line).
        """
        grid, every = self.picture.grid, max(round(beams.LINE_MM / self.picture.spacing), 1)

        def thinned(array: Array) -> Array:
            return np.asarray(grid.to_lines(array)[..., ::2, every // 2 :: every])

        depths, inside = thinned(grid.depth), thinned(grid.mask)
        crossing = np.abs(np.where(inside, depths, -np.inf) - LINES_CROSS_MM).argmin(axis=1)[0]
        pixels = thinned(np.indices(self._mask.shape))[:, crossing, np.arange(len(crossing))].T
        ras = transform_points(self.poses[::2, None], np.c_[pixels, np.zeros(len(pixels))])
        shadows, echoes = thinned(self.maps[:, ::2]) * np.float32(1 / 255)
        return ras, self._line_numbers(ras), depths, inside.astype(np.float32), echoes, shadows

    @cached_property
    def _blurred(self) -> Array:
        sizes = 2 * np.rint(np.divide(BLUR_MM, self.picture.spacing)).astype(int) - 1
        return np.asarray(ndimage.uniform_filter(self.maps, (1, 1, *sizes)))

    @property
    def _mask(self) -> Array:
        return np.asarray(self.picture.grid.mask[0])

    @property
    def _depth(self) -> Array:
        return np.asarray(self.picture.grid.depth[0])

    @cached_property
    def _beams(self) -> Array:
        return _beams_of(self.picture)


def observe_sweep(
    scan: Scan,
    field: Field,
    axes: Axes,
    predictor: Network,
    parameters: BoneParameters | None = None,
) -> Steps[SweepObservation]:
    """Find the bone in every usable frame that shows something new."""
    frames, parts = distinct_frames(scan, usable_frames(scan)), []
    _check_size(scan, frames, axes)
    gain = yield from in_background(
        lambda: DepthGain.of(scan, field, frames), Progress(0, "Evening the gain")
    )
    batches = np.array_split(frames, -(-len(frames) // FRAMES_AT_ONCE))
    for done, some in enumerate(batches):
        picture = bone_picture(scan.frames(some), field, slice(None), predictor=predictor)
        steps = search_bone(gain.applied(picture), parameters, predictor=predictor)
        bone = yield from portion(
            steps, 0.95 * done / len(batches), 0.95 * (done + 1) / len(batches)
        )
        parts.append(_digest(bone))
    poses, shadows, strengths, pixels, dura, *points = map(np.concatenate, zip(*parts, strict=True))
    maps, merged = np.array([shadows, strengths]), _merged(*points)
    along = is_sagittal(scan, field, axes)
    seen = SweepObservation(
        picture, axes, frames, poses, maps, merged, bone.predictor, pixels, dura, gain, along
    )
    return (yield from in_background(seen.prepared, Progress(0.95, "Placing the frames")))


def _check_size(scan: Scan, frames: Array, axes: Axes) -> None:
    if len(frames) > MOST_FRAMES:
        raise InputError(
            f"The sweep has {len(frames)} different frames, and a fit takes {MOST_FRAMES} at most. "
            "Cut it down to a few passes."
        )
    _, rows, columns = scan.pixels.shape
    corners = scan.to_ras(list(product(frames, (0, rows), (0, columns))))
    sides_mm = np.ptp(axes.local(corners), axis=0)
    if sides_mm.max() > LONGEST_MM or np.prod(sides_mm / CELL_MM) > MOST_CELLS:
        raise InputError("The sweep covers far more than a back. Check the tracking.")


def _digest(bone: Bone) -> tuple[Array, ...]:
    """Some frames' poses, two maps, pixels and complex, then the fields of their `BonePoints`."""
    picture = bone.picture
    if bone.shadow is None:
        raise InputError("A sweep is fitted with the network's help. Turn the network on.")
    corners = [[(k, 0, 0), (k, 1, 0), (k, 0, 1)] for k in range(len(picture.pixels))]
    origin, down, across = np.moveaxis(picture.to_ras(corners), 1, 0)
    down, across = down - origin, across - origin
    poses = np.tile(np.eye(4), (len(origin), 1, 1))
    poses[:, :3] = np.stack([down, across, unit(np.cross(down, across)), origin], axis=-1)
    planes, rows, columns = np.rint(bone.index).astype(int).T
    in_plane = _beams_of(picture)[rows.clip(0, picture.pixels.shape[1] - 1), columns]
    directions = (poses[planes, :3, :2] @ in_plane[..., None])[..., 0]
    shown = bone.shadow, bone.strength * picture.mask, picture.pixels.clip(0, 1)
    maps = ((each * 255).astype(np.uint8) for each in shown)
    return poses, *maps, bone.posterior_complex, bone.points, bone.weights, directions, bone.classes


def _beams_of(picture: Picture) -> Array:
    """At each pixel of a frame, the rows and columns that its scan line crosses in a mm."""
    index = np.moveaxis(np.indices((1, *picture.pixels.shape[1:]))[:, 0], 0, -1)
    slope = picture.field.fan.slope(picture.line_shares(index)[..., 1].clip(0, 1))
    pixel_mm = np.divide(picture.grid.extent, picture.grid.shape)[1:]
    return np.asarray(unit(np.stack([np.ones_like(slope), slope], axis=-1)) / pixel_mm)


def _merged(ras: Array, weights: Array, directions: Array, classes: Array) -> BonePoints:
    """One point to a cell, so that a stretch counts once however long the probe stayed on it."""
    cells = np.floor(ras / CELL_MM).astype(np.int64) @ (1 << 40, 1 << 20, 1)
    _, first, cell, counts = np.unique(cells, True, True, True)
    means = np.transpose(
        [np.bincount(cell, each, len(first)) / counts for each in (*ras.T, weights)]
    )
    order = np.random.default_rng(0).permutation(len(first))  # so that any share of them is even
    kept = first[order]
    return BonePoints(
        means[order, :3], means[order, 3], directions[kept], classes[kept], CELL_MM**2 / 1.4
    )
