"""One point for each spinous process, with the user's edits. Every edit returns a new value."""

from dataclasses import dataclass, field, replace
from itertools import compress, count
from math import dist
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from spineus.arrays import Array
from spineus.errors import InputError
from spineus.findings import Finding
from spineus.findings.curve import PointEdit
from spineus.scan.axes import Axes
from spineus.scoliosis.levels import VERTEBRAE, level_named
from spineus.shape import Level

SAME_PLACE_MM = 0.01
SAME_PROCESS_MM = 8.0


@dataclass(frozen=True)
class ProcessPoint:
    ras: tuple[float, ...]
    found_ras: tuple[float, ...] | None = None  # before any edit; None if the user added it
    frame: int | None = None  # the sweep's frame that shows it best
    level: Level | None = None  # as the user named it; the others are counted from it
    rejected: bool = False
    indistinct: bool = False  # as found, it may be no process, or the same as a neighbour's

    @property
    def moved_mm(self) -> float:
        distance = np.linalg.norm(np.subtract(self.ras, self.found_ras or self.ras))
        return float(distance) if distance > SAME_PLACE_MM else 0.0

    def repeats(self, other: "ProcessPoint") -> bool:
        if self.rejected or other.rejected or len({self.level, other.level} - {None}) > 1:
            return False
        return dist(self.ras, other.ras) < SAME_PROCESS_MM

    @property
    def change(self) -> Finding | None:
        """What the user did to this point, if anything."""
        if self.rejected:
            return PointEdit.REJECTED()
        if self.found_ras is None:
            return PointEdit.ADDED()
        return PointEdit.MOVED(mm=self.moved_mm) if self.moved_mm else None

    @property
    def edit(self) -> str:
        """The change in words; empty if there is none."""
        return str(self.change or "")


@dataclass(frozen=True)
class Processes:
    """The points of one back, and the axes that say which way it faces."""

    points: tuple[ProcessPoint, ...]
    axes: Axes = field(default_factory=Axes)

    @classmethod
    def at(cls, positions: ArrayLike, axes: Axes | None = None) -> Self:
        """Unedited points at (n, 3) RAS positions."""
        places = [_place(ras) for ras in np.reshape(positions, (-1, 3))]
        return cls(tuple(ProcessPoint(ras, ras) for ras in places), axes or Axes())

    @property
    def ras(self) -> Array:
        return np.reshape([point.ras for point in self.points], (-1, 3))

    def moved(self, index: int, ras: ArrayLike) -> Self:
        return self._with(index, replace(self.points[index], ras=_place(ras)))

    def rejected(self, index: int, rejected: bool = True) -> Self:
        return self._with(index, replace(self.points[index], rejected=rejected))

    def added(self, ras: ArrayLike) -> Self:
        return replace(self, points=(*self.points, ProcessPoint(_place(ras))))

    def started_at(self, start: str | None) -> Self:
        return replace(self, axes=replace(self.axes, start=start))

    def named(self, index: int, level: str) -> Self:
        """Count the levels from this point, and no longer from one that was named before.

        Several earlier names all stay, since they check this one and the start.
        """
        if level_named(level) is None:
            raise InputError(f"{level!r} is no level. Give {VERTEBRAE[0]} to {VERTEBRAE[-1]}.")
        if not 0 <= index < len(self.points):
            raise InputError(f"There is no point {index + 1}. Give 1 to {len(self.points)}.")
        earlier = {k: point.level for k, point in enumerate(self.points) if point.level}
        levels = (earlier if len(earlier) > 1 else {}) | {index: level_named(level)}
        points = (replace(point, level=levels.get(k)) for k, point in enumerate(self.points))
        return replace(self, points=tuple(points))

    def merged(self) -> tuple[Self, list[int]]:
        """One point for each process, as where two passes share a list, and where each point went.

        A point that is rejected, or named otherwise, repeats no other.
        """
        groups: list[list[ProcessPoint]] = []
        places = []
        for point in self.points:
            repeats = (all(map(point.repeats, group)) for group in groups)
            places.append(next(compress(count(), repeats), len(groups)))
            if places[-1] == len(groups):
                groups.append([])
            groups[places[-1]].append(point)
        return replace(self, points=tuple(map(_mean, groups))), places

    def with_edits_of(self, earlier: "Processes") -> Self:
        """These newly found points, with every edit that was made to `earlier` ones."""
        result = self
        for old in earlier.points:
            if not (old.edit or old.level):
                continue
            apart = np.abs((self.ras - (old.found_ras or old.ras)) @ self.axes.course)
            index = int(apart.argmin()) if (apart < SAME_PROCESS_MM).any() else None
            if index is None or result.points[index] is not self.points[index]:
                result = replace(result, points=(*result.points, old))
            else:
                new = self.points[index]
                ras = old.ras if old.moved_mm or old.found_ras is None else new.ras
                edited = replace(new, ras=ras, level=old.level, rejected=old.rejected)
                result = result._with(index, edited)
        return result

    def _with(self, index: int, point: ProcessPoint) -> Self:
        return replace(self, points=(*self.points[:index], point, *self.points[index + 1 :]))


def _mean(group: list[ProcessPoint]) -> ProcessPoint:
    ras = _place(np.mean([point.ras for point in group], axis=0))
    return replace(group[0], ras=ras, level=next((p.level for p in group if p.level), None))


def _place(ras: ArrayLike) -> tuple[float, ...]:
    return tuple(np.asarray(ras, float).tolist())
