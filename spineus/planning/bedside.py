"""A needle's entry, from things that can be seen or felt on the back."""

from dataclasses import dataclass

import numpy as np

from spineus.arrays import Array
from spineus.findings import Finding
from spineus.findings.paths import MeasuredFrom, offsets
from spineus.planning.surroundings import Surroundings


@dataclass(frozen=True)
class Entry:
    """Millimetres along the skin, toward the patient's right and toward the head."""

    right_of_midline_mm: float  # the line of the spinous tips
    nearest_tip: str
    right_of_tip_mm: float
    above_tip_mm: float
    right_of_probe_mm: float | None  # its centre; None if it moved, in a sweep or between scans
    above_probe_mm: float | None

    def directions(self) -> list[list[Finding]]:
        """For each thing to measure from: its name, and then the distances."""
        lines = [
            [MeasuredFrom.MIDLINE(), *offsets(self.right_of_midline_mm)],
            [
                MeasuredFrom.TIP(level=self.nearest_tip),
                *offsets(self.right_of_tip_mm, self.above_tip_mm),
            ],
        ]
        if self.right_of_probe_mm is not None:
            lines.append(
                [MeasuredFrom.PROBE(), *offsets(self.right_of_probe_mm, self.above_probe_mm)]
            )
        return lines


def entry_at(around: Surroundings, ras: Array) -> Entry:
    fit, along_skin = around.fit, around.skin_axes[::2]
    tips = [
        fit.spine.vertices[fit.model.region("spinous tip", x)].mean(0) for x in fit.model.levels
    ]
    right, above = along_skin @ (ras - tips).T
    nearest = int(np.abs(above).argmin())
    probe = fit.observations[0].probe_centre if len(fit.observations) == 1 else None
    from_probe = [None, None] if probe is None else (along_skin @ (ras - probe)).tolist()
    return Entry(
        float(np.interp(0, above, right)),
        fit.model.levels[nearest].value,
        float(right[nearest]),
        float(above[nearest]),
        *from_probe,
    )
