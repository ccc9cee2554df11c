"""A fitted spine's part in a curve result: its meshes, its pictures and its numbers."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image

from spineus.findings import sentences
from spineus.io import write_csv
from spineus.io.meshes import write_mesh
from spineus.report.pictures import sheet, with_footnote
from spineus.report.spine_picture import draw_frames, draw_front, draw_more_frames, draw_side
from spineus.scan import Field, Scan
from spineus.scoliosis import SpineMeasurement
from spineus.scoliosis.follow_up import Judgement
from spineus.scoliosis.history import Comparison, History
from spineus.shape import Level
from spineus.steps import Progress, Steps

OUTLINES = "The model's outline is yellow where the scan shows bone, and blue where it is inferred."


@dataclass(frozen=True, eq=False)
class FittedSweep:
    """A spine's measurement, with the sweep that it was fitted to and that sweep's field.

    Parameters
    ----------
    measured : SpineMeasurement
        From `spineus.scoliosis.measure_spine`.
    scan : Scan
        The sweep, on whose frames the report draws the outlines.
    field : Field
        From `spineus.scan.find_field`.

    Examples
    --------
    >>> from spineus.registration.back import fit_sweep
    >>> from spineus.scan import find_field
    >>> from spineus.scoliosis import measure_spine
    >>> from spineus.simulation import sample_sweep
    >>> from spineus.steps import finish
    >>> sweep = finish(sample_sweep(frames=100)).scan
    >>> measured = measure_spine(finish(fit_sweep(sweep, "sacrum")))
    >>> front, side = FittedSweep(measured, sweep, find_field(sweep)).views
    >>> front.height > front.width
    True
    """

    measured: SpineMeasurement
    scan: Scan
    field: Field

    @cached_property
    def views(self) -> tuple[Image.Image, Image.Image]:
        return draw_front(self.measured), draw_side(self.measured)

    @cached_property
    def frames(self) -> dict[Level, Image.Image]:
        return draw_frames(self.measured, self.scan, self.field)

    def drawn(self) -> Steps[None]:
        """Make the pictures ahead of the report, in steps short enough for a panel."""
        for done, name in enumerate(("views", "frames") if self.measured.vertebrae else ()):
            yield Progress(done / 2, "Drawing the spine")
            getattr(self, name)


def write_spine(folder: Path, fitted: FittedSweep) -> None:
    """A failed fit has no vertebrae, and so leaves no bones that could pass for an answer."""
    spine, fit = fitted.measured, fitted.measured.fit
    if not spine.vertebrae:
        return
    for level, mesh in fit.meshes.items():
        write_mesh(folder / f"{level}.vtp", mesh, {"Seen": fit.seen[level]})
    sheet(fitted.views).save(folder / "spine.png", compress_level=1)
    frames = [*fitted.frames.values(), *draw_more_frames(spine, fitted.scan, fitted.field)]
    overlay = with_footnote(sheet(frames, 6), OUTLINES)
    overlay.save(folder / "overlay.png", compress_level=1)
    columns = "lean_deg", "lean_sd_deg", "rotation_deg"
    rows = [
        {"level": level, **{name: round(getattr(pose, name), 1) for name in columns}}
        for level, pose in spine.vertebrae.items()
    ]
    write_csv(folder / "vertebrae.csv", rows)


def spine_result(spine: SpineMeasurement, history: History) -> dict[str, Any]:
    visit = history.this.spine
    return {
        "verdict": spine.verdict,
        "reason": sentences(spine.findings),
        "findings": [finding.stored() for finding in spine.findings],
        "curves": spine.curves,
        "change": history.latest and change_result(history.latest),
        "changes": list(map(change_result, history.comparisons)),
        "kyphosis_deg": spine.kyphosis_deg,
        "lordosis_deg": spine.lordosis_deg,
        "vertebrae": spine.vertebrae,
        "patient_axes": dict(zip(("right", "anterior", "superior"), spine.axes, strict=True)),
        "measures": spine.fit.measures,
        "landmarks": [mark.stored() for mark in spine.fit.problem.landmarks],
        "for_follow_up": visit and visit.stored(),
    }


def change_result(comparison: Comparison) -> dict[str, Any]:
    """The largest curve's change, and then each curve's."""
    result: dict[str, Any] = {"since": comparison.earlier.name, "judgement": Judgement.UNKNOWN}
    if change := comparison.spine:
        result |= {"judgement": change.judgement, "reason": sentences(change.findings)}
        if largest := change.largest:
            result |= {"angle_deg": largest.angle_deg, "uncertainty_deg": largest.uncertainty_deg}
        result |= {"curves": change.curves, "likeness": change.likeness}
    return result
