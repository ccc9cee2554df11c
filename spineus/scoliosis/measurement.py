"""A measurement of the spinous process angle, and its settings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spineus.arrays import Array
from spineus.findings import Finding, Verdict
from spineus.findings.back import BackFailure, BackNote
from spineus.findings.curve import Doubt, Remark
from spineus.parameters import Parameters, parameter
from spineus.scoliosis.angles import (
    Curve,
    largest_of,
)
from spineus.scoliosis.line import TIP_SCATTER_MM
from spineus.scoliosis.processes import Processes


@dataclass(frozen=True, kw_only=True)
class CurveParameters(Parameters):
    """The settings of `measure`, which are also the options of `spineus curve`."""

    scatter_mm: float = parameter(
        TIP_SCATTER_MM,
        unit="mm",
        limits=(0.3, 4.0),
        help="expected scatter of the tips; more is smoother",
    )
    smallest_curve_deg: float = parameter(
        5.0, unit="deg", limits=(1.0, 20.0), help="a lesser bend is no curve"
    )
    longest_gap_mm: float = parameter(
        85.0, unit="mm", limits=(40.0, 150.0), help="no line is drawn across a longer gap"
    )


@dataclass(frozen=True, eq=False)
class Measurement:
    """The line of the spinous processes, its curves, and how far to trust them."""

    processes: Processes
    parameters: CurveParameters
    stretches: list[Array]  # the line as (n, 3) RAS, from the top down, broken at long gaps
    curves: list[Curve]  # from the top down
    levels: list[str | None]  # for each point
    stray: list[bool]  # for each point: too far from its neighbours' line to count
    repeated: list[bool]  # for each point: an earlier one marks the same process
    findings: list[Finding]

    @classmethod
    def failed(cls, processes: Processes, parameters: CurveParameters, why: Finding) -> Self:
        count = len(processes.points)
        no = [False] * count
        return cls(processes, parameters, [], [], [None] * count, no, no, [why])

    def with_axes_judged(self, of_fit: Iterable[Finding]) -> Self:
        """Doubtful where the fitted vertebrae show a wrong start, which swaps its sides too, or a
        rolled probe, which turns its plane."""
        findings, shown = self.findings, {finding.note: finding for finding in of_fit}
        if wrong := shown.get(BackFailure.UPSIDE_DOWN):
            of_start = Remark.START_ONLY, Remark.START_BORNE_OUT
            findings = [*(finding for finding in findings if finding.note not in of_start), wrong]
        if self.stretches and (rolled := shown.get(BackNote.PROBE_ROLLED)):
            others = (finding for finding in findings if finding.note is not Doubt.PROBE_ROLL)
            findings = [*others, Doubt.PROBE_ASKEW(**rolled.arguments)]
        return replace(self, findings=findings)

    @property
    def line_ras(self) -> Array:
        return np.concatenate([np.empty((0, 3)), *self.stretches])

    @property
    def doubts(self) -> list[Finding]:
        return [finding for finding in self.findings if not isinstance(finding.note, Remark)]

    @property
    def remarks(self) -> list[Finding]:
        return [finding for finding in self.findings if isinstance(finding.note, Remark)]

    @property
    def verdict(self) -> Verdict:
        if not self.stretches:
            return Verdict.FAILED
        return Verdict.DOUBTFUL if self.doubts else Verdict.GOOD

    @property
    def largest(self) -> Curve | None:
        return largest_of(self.curves)
