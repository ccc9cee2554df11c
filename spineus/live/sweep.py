"""The back from behind, its line of processes and its missed stretches, while it is being swept.

Each frame leaves one strip of the layer under the tips, so all can be laid out again, without the
frames, whenever the sweep's course turns out to be another.
"""

from typing import NamedTuple

import numpy as np

from spineus.arrays import Array, resize, transform_points, unit
from spineus.scan import Kind, Picture, Scan
from spineus.scan.axes import Axes
from spineus.scan.compound import (
    PROJECTION_DEPTH_MM,
    PROJECTION_PIXEL_MM,
    PROJECTION_THICKNESS_MM,
    SAMPLING,
    ReconstructionParameters,
)
from spineus.scan.tracking import JUMP_MM, STEADY_FRAMES
from spineus.scoliosis.link import Detections, link
from spineus.scoliosis.survey import LONGEST_SPAN_MM, SHADOW_BELOW_MM, TIPS_FRAMES, TIPS_PERCENTILE
from spineus.segmentation import Process

STEP_MM = SAMPLING * PROJECTION_PIXEL_MM  # between samples; a probe that moved less adds nothing
FILL_MM = ReconstructionParameters().longest_fill_mm
MISSED_MM = 10.0  # a longer gap can hide a process
SHORTEST_COURSE_MM = 15.0
TURN_COSINE = np.cos(np.radians(8))  # the picture is laid out again when the course turns so far
BACK_MM, MARGIN_MM = 520.0, 30.0  # the picture has room for a whole back
LONGEST_LEAP = STEADY_FRAMES // 2  # frames; a probe that stays away for longer has moved
LINK_EVERY_MM = 4.0
TIP_EASING = 0.1  # for each frame, so that the layer shows no steps


class _Strip(NamedTuple):
    ends: Array  # (2, 3) in RAS
    values: Array  # from end to end; NaN outside the field
    beam: Array
    is_joined: bool  # whether the way from the last strip may be filled in


class _Tip(NamedTuple):
    frame: int
    ras: Array
    depth_mm: float
    confidence: float
    span_mm: float


class GrowingSweep:
    """`axes` and `projection` are None until the probe has moved far enough to show a course.

    New `axes` come with a projection of another size and place.
    """

    def __init__(self, start: str | None = None) -> None:
        self.start = start
        self.axes: Axes | None = None
        self.projection: Scan | None = None
        self.points = np.empty((0, 3))  # one for each process, along the course
        self._strips: list[_Strip] = []
        self._centres = np.empty((0, 3))
        self._tips: list[_Tip] = []
        self._leaps = 0
        self._top_mm, self._unlinked_mm = PROJECTION_DEPTH_MM, 0.0

    def add(self, picture: Picture, process: Process | None) -> None:
        """The next frame, which is calibrated, tracked and on the skin."""
        centre = picture.to_ras(np.multiply(picture.pixels.shape, (0, 0.5, 0.5)))
        moved = float(np.linalg.norm(centre - self._centres[-1])) if self._strips else STEP_MM
        if moved > JUMP_MM and self._leaps < LONGEST_LEAP:
            self._leaps += 1
            return
        self._leaps = 0
        if moved < STEP_MM:
            return
        if process and process.ras is not None:
            self._add_tip(picture, process, min(moved, LONGEST_SPAN_MM))
        self._strips.append(self._strip(picture, bool(self._strips) and moved <= FILL_MM))
        self._centres = np.vstack([self._centres, centre])
        if self._needs_layout():
            self._lay_out()
        elif self.axes:
            self._paint(max(len(self._strips) - 2, 0), 1)
        self._unlinked_mm += moved
        if self.axes and self._tips and self._unlinked_mm >= LINK_EVERY_MM:
            detections = Detections(*map(np.array, zip(*self._tips, strict=True)))
            self.points, self._unlinked_mm = link(detections, self.axes).ras, 0.0

    def interrupt(self) -> None:
        """After a frame that could not be added, the probe may rightly turn up anywhere."""
        self._leaps = LONGEST_LEAP

    @property
    def probe(self) -> Array:
        """The two ends of the last frame that was added."""
        return self._strips[-1].ends

    @property
    def length_mm(self) -> float:
        return float(np.ptp(self._centres @ self.axes.course)) if self.axes else 0.0

    @property
    def missed(self) -> Array:
        """(n, 2, 3): the probe's places on both sides of each stretch that no frame has shown."""
        if self.axes is None:
            return np.empty((0, 2, 3))
        along = self._centres @ self.axes.course
        order = along.argsort()
        gaps = np.flatnonzero(np.diff(along[order]) > MISSED_MM)
        return np.asarray(self._centres[order[gaps[:, None] + (0, 1)]])

    def _add_tip(self, picture: Picture, process: Process, span_mm: float) -> None:
        assert process.ras is not None
        _, row, column = picture.from_stored(process.kji).round().astype(int).clip(0)
        depth_mm = float(picture.depth[0, : row + 1, : column + 1][-1, -1])
        tip = _Tip(len(self._strips), process.ras, depth_mm, process.confidence, span_mm)
        self._tips.append(tip)
        depths = sorted(each.depth_mm for each in self._tips[-TIPS_FRAMES:])
        wanted = depths[len(depths) * TIPS_PERCENTILE // 100] + SHADOW_BELOW_MM
        self._top_mm += max(TIP_EASING, 1 / len(self._tips)) * (wanted - self._top_mm)

    def _strip(self, picture: Picture, is_joined: bool) -> _Strip:
        below = picture.depth[0] - self._top_mm
        layer = picture.mask[0] & (below >= 0) & (below < PROJECTION_THICKNESS_MM)
        rows, columns = layer.shape
        row = float(np.argmax(below[:, columns // 2] > PROJECTION_THICKNESS_MM / 2))
        left, right, deeper = picture.to_ras([(0, row, 0), (0, row, columns - 1), (0, rows, 0)])
        width = round(float(np.linalg.norm(right - left)) / STEP_MM)
        sums = np.array([(picture.pixels[0] * layer).sum(axis=0), layer.sum(axis=0)])
        total, count = resize(sums, (2, len(self._strips[0].values) if self._strips else width))
        values = total / np.where(count > 0, count, np.nan)
        return _Strip(np.array([left, right]), values, unit(deeper - left), is_joined)

    def _course(self) -> Array | None:
        """From the first place to the farthest, which a pause or a step back does not change."""
        ways = self._centres - self._centres[0]
        way = ways[np.einsum("ij,ij->i", ways, ways).argmax()]
        across_beam = np.linalg.norm(np.cross(way, self._strips[0].beam))
        return unit(way) if across_beam >= SHORTEST_COURSE_MM else None

    def _needs_layout(self) -> bool:
        if (course := self._course()) is None:
            return False
        if self.axes is None or self.projection is None:
            return True
        pixels = transform_points(self._to_pixels, self.probe)[:, 1::-1]
        is_inside = ((pixels >= 0) & (pixels < self.projection.pixels.shape[1:])).all()
        return bool(course @ self.axes.course < TURN_COSINE or not is_inside)

    def _lay_out(self) -> None:
        course = self._course()
        assert course is not None
        beam = np.mean([each.beam for each in self._strips], axis=0)
        beam = unit(beam - (beam @ course) * course)
        self.axes = axes = Axes(tuple(beam.tolist()), tuple(course.tolist()), self.start)
        ends = np.concatenate([each.ends for each in self._strips])
        local = axes.local([*ends, self._centres[0] + BACK_MM * course])
        low, high = local.min(axis=0) - MARGIN_MM, local.max(axis=0) + MARGIN_MM
        right, front, up = axes.matrix
        matrix = np.eye(4)
        matrix[:3, :3] = np.transpose(
            [PROJECTION_PIXEL_MM * right, -PROJECTION_PIXEL_MM * up, front]
        )
        matrix[:3, 3] = axes.ras([low[0], high[1], high[2]])
        columns, _, rows = np.ceil((high - low) / PROJECTION_PIXEL_MM).astype(int)
        self.projection = Scan(np.zeros((1, rows, columns), np.uint8), matrix, Kind.FRAME, True)
        self._to_pixels = np.linalg.inv(matrix)
        self._sums = np.zeros(rows * columns, np.complex64)  # of the values, and their number
        self._paint(0, 0)

    def _paint(self, first: int, skipped: int) -> None:
        """The strips from the first on, each with blends that fill the way from the one before."""
        assert self.projection is not None
        strips = self._strips[first:]
        ends = transform_points(self._to_pixels, [each.ends for each in strips])[..., 1::-1] + 0.5
        values = np.array([each.values for each in strips])
        moves = np.linalg.norm(np.diff(ends, axis=0, prepend=ends[:1]), axis=2).max(axis=1)
        steps = np.ceil(moves / SAMPLING * [each.is_joined for each in strips]).clip(1, 20)
        steps = steps.astype(int)[skipped:]
        own = np.arange(skipped, len(strips)).repeat(steps)
        back = (np.concatenate(list(map(np.arange, steps))) / steps.repeat(steps))[:, None]
        ends = (ends[own] + back[..., None] * (ends[own - 1] - ends[own])).astype(np.float32)
        values = values[own] + np.nan_to_num(back * (values[own - 1] - values[own]))
        shares = np.linspace(0, 1, values.shape[1], dtype=np.float32)
        places = ends[:, 0].T[..., None] + (ends[:, 1] - ends[:, 0]).T[..., None] * shares
        known = np.isfinite(values)
        pixels = self.projection.pixels[0]
        flat = np.ravel_multi_index(tuple(places.astype(np.intp)), pixels.shape, mode="clip")[known]
        np.add.at(self._sums, flat, (values[known] + 1j).astype(np.complex64))
        pixels.flat[flat] = 1.5 + 254 * self._sums.real[flat] / self._sums.imag[flat]
