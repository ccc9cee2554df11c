"""The back from behind, its line of processes and its missed stretches, while it is being swept.

Each frame leaves one strip of the layer under the tips, so all can be laid out again, without the
frames, whenever the sweep's course turns out to be another.
"""

from typing import NamedTuple

import numpy as np

from spineus.arrays import Array, transform_points, unit
from spineus.scan import Picture, Scan
from spineus.scan.axes import Axes
from spineus.scan.compound import (
    PROJECTION_DEPTH_MM,
    PROJECTION_PIXEL_MM,
    STRIP_STEP_MM,
    Projection,
    Strip,
)
from spineus.scan.tracking import JUMP_MM, STEADY_FRAMES
from spineus.scoliosis.link import Detections, link
from spineus.scoliosis.survey import LONGEST_SPAN_MM, SHADOW_BELOW_MM, TIPS_FRAMES, TIPS_PERCENTILE
from spineus.segmentation import Process
from spineus.steps import finish

MISSED_MM = 10.0  # a longer gap can hide a process
SHORTEST_COURSE_MM = 15.0
TURN_COSINE = np.cos(np.radians(8))  # the picture is laid out again when the course turns so far
BACK_MM, MARGIN_MM = 520.0, 30.0  # the picture has room for a whole back
LONGEST_LEAP = STEADY_FRAMES // 2  # frames; a probe that stays away for longer has moved
LINK_EVERY_MM = 4.0
TIP_EASING = 0.1  # for each frame, so that the layer shows no steps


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
        self._strips: list[Strip] = []
        self._beams: list[Array] = []
        self._centres = np.empty((0, 3))
        self._tips: list[_Tip] = []
        self._leaps = 0
        self._top_mm, self._unlinked_mm = PROJECTION_DEPTH_MM, 0.0

    def add(self, picture: Picture, process: Process | None) -> None:
        """The next frame, which is calibrated, tracked and on the skin."""
        top, centre = picture.to_ras(
            np.multiply(picture.pixels.shape, [(0, 0, 0.5), (0, 0.5, 0.5)])
        )
        moved = float(np.linalg.norm(centre - self._centres[-1])) if self._strips else STRIP_STEP_MM
        if moved > JUMP_MM and self._leaps < LONGEST_LEAP:
            self._leaps += 1
            return
        self._leaps = 0
        if moved < STRIP_STEP_MM:
            return
        if process and process.ras is not None:
            self._add_tip(picture, process, min(moved, LONGEST_SPAN_MM))
        count = len(self._strips[0].samples) if self._strips else None
        self._strips.append(strip := Strip.of(picture, self._top_mm, count))
        self._beams.append(unit(centre - top))
        self._centres = np.vstack([self._centres, centre])
        if self._needs_layout():
            self._lay_out()
        elif self.projection:
            reached = self._sums.add(strip.ends[None], strip.samples[None])
            self.projection.pixels.flat[reached] = self._sums.means(reached)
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

    def _course(self) -> Array | None:
        """From the first place to the farthest, which a pause or a step back does not change."""
        ways = self._centres - self._centres[0]
        way = ways[np.einsum("ij,ij->i", ways, ways).argmax()]
        across_beam = np.linalg.norm(np.cross(way, self._beams[0]))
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
        beam = np.mean(self._beams, axis=0)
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
        self._sums = Projection(matrix, (rows, columns), self._strips)
        self._to_pixels, self.projection = np.linalg.inv(matrix), finish(self._sums.scan())
