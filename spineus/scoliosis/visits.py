"""Comparing two visits, whose tracker axes have nothing in common."""

import datetime
from dataclasses import dataclass

import numpy as np

from spineus.arrays import Array
from spineus.errors import InputError
from spineus.findings import Finding
from spineus.findings.curve import ComparisonLimit
from spineus.scan.axes import Axes
from spineus.scoliosis.angles import Curve, largest_of
from spineus.scoliosis.doubts import PROBE_ROLL_DEG, WHOLE_BACK_POINTS, detrended, roll_share
from spineus.scoliosis.levels import VERTEBRAE
from spineus.scoliosis.measurement import Measurement
from spineus.scoliosis.spine_visit import SpineVisit

SAME_CURVE_MM = 90.0  # between the apexes: about three vertebrae
VERTEBRA_MM = 28.0
SAME_LENGTH_MM = 30.0
SAME_LINE_MM = 1.0  # RMS: lines this close need no explanation
ROLL_SHARE = 0.85  # of the variance of the lines' difference, which a roll must explain


@dataclass(frozen=True)
class VisitLabel:
    """What the user says of a visit. Nothing here is ever read from a scan."""

    name: str = ""
    subject: str = ""  # a code, since it goes into the report
    date: datetime.date | None = None

    @classmethod
    def typed(cls, name: str = "", subject: str = "", date: str = "") -> "VisitLabel":
        """The date must be year-month-day, since 3/4/2026 is two different days."""
        try:
            day = datetime.date.fromisoformat(date.strip()) if date.strip() else None
        except ValueError as error:
            raise InputError("Write the date as year-month-day, such as 2026-05-31.") from error
        return cls(name.strip(), subject.strip(), day)


@dataclass(frozen=True, eq=False)
class Visit:
    """What a comparison needs of a measurement."""

    label: VisitLabel
    curves: list[Curve]
    stretches: list[Array]
    axes: Axes
    levels: list[str | None]  # of the points that were not rejected, each process once
    doubtful: bool
    smallest_curve_deg: float
    spine: SpineVisit | None = None

    @classmethod
    def of(
        cls, measurement: Measurement, label: str | VisitLabel, spine: SpineVisit | None = None
    ) -> "Visit":
        marks = zip(
            measurement.levels, measurement.processes.points, measurement.repeated, strict=True
        )
        return cls(
            VisitLabel(label) if isinstance(label, str) else label,
            measurement.curves,
            measurement.stretches,
            measurement.processes.axes,
            [level for level, point, repeated in marks if not (point.rejected or repeated)],
            bool(measurement.doubts),
            measurement.parameters.smallest_curve_deg,
            spine,
        )

    @property
    def name(self) -> str:
        return self.label.name or str(self.label.date or f"Measurement of {datetime.date.today()}")

    def coronal(self, ras: Array) -> Array:
        """(right, up) in mm from the middle of the line."""
        middle = np.concatenate(self.stretches).mean(axis=0)
        return np.asarray(self.axes.local(ras - middle)[..., ::2])


@dataclass(frozen=True)
class Change:
    """One curve at both visits; None where it was too small to count, or not there."""

    earlier: Curve | None
    later: Curve | None
    change_deg: float  # for a curve that one visit lacks, the least that it can be
    uncertainty_deg: float  # 95%
    exceeds_uncertainty: bool | None  # None if it cannot be judged


def compare(earlier: Visit, later: Visit) -> list[Change]:
    """Pair curves by side and apex. Without sides at both visits, only the largest are paired."""
    if not (earlier.axes.start and later.axes.start):
        old, new = largest_of(earlier.curves), largest_of(later.curves)
        return [_change(old, new, earlier, later)] if old or new else []
    pairs = sorted(
        (_apart_mm(old, new, earlier, later), first, second)
        for first, old in enumerate(earlier.curves)
        for second, new in enumerate(later.curves)
        if old.convex_side == new.convex_side
    )
    partners: dict[int, Curve] = {}
    for distance, first, second in pairs:
        taken = second in partners or earlier.curves[first] in partners.values()
        if distance < SAME_CURVE_MM and not taken:
            partners[second] = earlier.curves[first]
    kept = [(partners.get(place), curve) for place, curve in enumerate(later.curves)]
    gone = [(curve, None) for curve in earlier.curves if curve not in partners.values()]
    return [_change(old, new, earlier, later) for old, new in [*kept, *gone]]


def limits_of(earlier: Visit, later: Visit) -> list[Finding]:
    holds = {
        ComparisonLimit.DOUBTFUL: earlier.doubtful or later.doubtful,
        ComparisonLimit.COVERAGE: not cover_alike(earlier, later),
        ComparisonLimit.NO_SIDES: not (earlier.axes.start and later.axes.start),
        ComparisonLimit.ROLL: differ_by_roll(earlier, later),
    }
    return [note() for note in holds if holds[note]]


def cover_alike(earlier: Visit, later: Visit) -> bool:
    """Whether both lines span the same part of the back. A shorter sweep shows a smaller curve."""
    lengths = [np.ptp(v.coronal(np.concatenate(v.stretches))[:, 1]) for v in (earlier, later)]
    if np.ptp(lengths) > SAME_LENGTH_MM:
        return False
    if min(len(earlier.levels), len(later.levels)) >= WHOLE_BACK_POINTS:
        return True
    old, new = ([VERTEBRAE.index(n) for n in v.levels if n in VERTEBRAE] for v in (earlier, later))
    return bool(old and new) and (min(old), max(old)) == (min(new), max(new))


def differ_by_roll(earlier: Visit, later: Visit) -> bool:
    """Whether the lines differ by little but a share of the profile, as if the probe had rolled."""
    old, new = _offsets(earlier), _offsets(later)
    if not (earlier.axes.start and later.axes.start):  # one may be upside down
        new = min(new, new[:, ::-1] * [[-1], [1]], key=lambda each: (each[1] - old[1]).var())
    change, profile = new[0] - old[0], (new[1] + old[1]) / 2
    remainder = change - roll_share(change, profile, 2 * PROBE_ROLL_DEG) * profile
    return bool(remainder.var() < (1 - ROLL_SHARE) * change.var() and change.std() > SAME_LINE_MM)


def _offsets(visit: Visit) -> Array:
    """To the right and to the front of the line's trend, at even steps from its bottom up."""
    local = visit.axes.local(np.concatenate(visit.stretches))[::-1]
    heights = np.linspace(local[0, 2], local[-1, 2])
    return detrended(np.stack([np.interp(heights, local[:, 2], axis) for axis in local.T], 1))


def _apart_mm(old: Curve, new: Curve, earlier: Visit, later: Visit) -> float:
    if old.apex.level in VERTEBRAE and new.apex.level in VERTEBRAE:
        return VERTEBRA_MM * abs(VERTEBRAE.index(old.apex.level) - VERTEBRAE.index(new.apex.level))
    heights = [v.coronal(np.array(c.apex.ras))[1] for v, c in ((earlier, old), (later, new))]
    return float(np.ptp(heights))


def _change(old: Curve | None, new: Curve | None, earlier: Visit, later: Visit) -> Change:
    before = old.angle_deg if old else earlier.smallest_curve_deg
    after = new.angle_deg if new else later.smallest_curve_deg
    halves = [float(np.ptp(curve.interval95_deg)) / 2 for curve in (old, new) if curve]
    uncertainty = float(np.hypot(halves[0], halves[-1]))
    seen_whole = all(c and c.apex.level in VERTEBRAE and not c.at_end for c in (old, new))
    can_judge = (seen_whole or cover_alike(earlier, later)) and not (
        earlier.doubtful or later.doubtful
    )
    exceeds = abs(after - before) > uncertainty if can_judge else None
    if exceeds and differ_by_roll(earlier, later):
        exceeds = None
    return Change(old, new, after - before, uncertainty, exceeds)
