"""Everything that a curve measurement leaves in its folder: page, tables, points and result."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from spineus.checks import checked
from spineus.io import write_csv, write_image, write_lines, write_points, write_result
from spineus.io.processes import ANALYSIS, VERSION, as_points
from spineus.report.curve_page import curve_page
from spineus.report.curve_picture import draw_curves
from spineus.report.curve_summary import Summary, summarise
from spineus.report.curve_table import CURVE_COLUMNS, PROCESS_COLUMNS, curve_rows, process_rows
from spineus.report.spine import FittedSweep, spine_result, write_spine
from spineus.scan import Scan
from spineus.scoliosis import Measurement
from spineus.scoliosis.history import History
from spineus.scoliosis.spine_visit import SpineVisit
from spineus.scoliosis.visits import Visit, VisitLabel

# It is the label that names a level when the table is read again.
_CSV_NAMES = {"level": "counted_level"}


@checked
def write_curve_report(
    folder: Path,
    measurement: Measurement,
    projection: Scan | None = None,
    *,
    spine: FittedSweep | None = None,
    visit: str | VisitLabel = "",
    earlier: Visit | Sequence[Visit] | None = None,
    parameters: Mapping[str, Any] | None = None,
    record: Mapping[str, Any] | None = None,
) -> Summary:
    """Write a measurement's page, picture, tables, points and result.json.

    Parameters
    ----------
    folder : Path
        As given by `spineus.io.output_folder`.
    measurement : Measurement
        From `spineus.scoliosis.measure`.
    projection : Scan, optional
        The survey's picture of the back, which is drawn under the line.
    spine : FittedSweep, optional
        The result of `spineus.scoliosis.measure_spine`, with its sweep. It then leads the report.
    visit : str or VisitLabel, optional
        This visit's name, or that with a subject code and a date. By default it is today's date.
    earlier : Visit or sequence of Visit, optional
        Visits to compare with, from `spineus.io.processes.read_visit`.
    parameters : mapping, optional
        Those of the steps before the measurement, for the record.
    record : mapping, optional
        Further entries of result.json, such as the models used.

    Returns
    -------
    Summary
        What the banner says. Print it.

    Examples
    --------
    >>> from spineus.io import output_folder
    >>> from spineus.scoliosis import Processes, measure
    >>> straight = measure(Processes.at([(0, 0, 25 * level) for level in range(17)]))
    >>> with output_folder(Path("curve")) as out:
    ...     summary = write_curve_report(out, straight)
    >>> Path("curve/report.html").exists()
    True
    """
    of_fit = spine.measured.findings if spine else ()
    measurement = measurement.with_axes_judged(of_fit)
    this = Visit.of(measurement, visit, SpineVisit.of(spine.measured) if spine else None)
    history = History.of([earlier] if isinstance(earlier, Visit) else earlier or [], this)
    summary = summarise(measurement, history, of_fit)
    values = {**measurement.parameters.values(), **(parameters or {})}
    picture = draw_curves(measurement, projection)
    picture.save(folder / "curve.png", compress_level=3)
    html = curve_page(measurement, picture, history, summary, spine, values)
    (folder / "report.html").write_text(html, encoding="utf-8", errors="replace")
    write_csv(folder / "curves.csv", process_rows(this), PROCESS_COLUMNS)
    write_csv(folder / "visits.csv", chain(*map(curve_rows, history.visits)), CURVE_COLUMNS)
    _write_points(folder, measurement)
    lines = {f"Line {n}": line for n, line in enumerate(measurement.stretches, 1)}
    if lines:
        write_lines(folder / "line.mrk.json", lines)
    if projection is not None:
        write_image(folder / "projection.nrrd", projection.pixels, projection.ijk_to_ras)
    if spine:
        write_spine(folder, spine)
    result = {
        "analysis": ANALYSIS,
        "format_version": VERSION,
        "visit": this.name,
        "subject": this.label.subject or None,
        "date": this.label.date and str(this.label.date),
        "summary": summary.lead,
        "progressed": history.has_progressed if earlier else None,
        "verdict": measurement.verdict,
        "doubts": list(map(str, measurement.doubts)),
        "remarks": list(map(str, measurement.remarks)),
        "findings": [finding.stored() for finding in measurement.findings],
        "curves": measurement.curves,
        "changes": history.latest and history.latest.processes,
        "axes": measurement.processes.axes,
        "points": _point_rows(measurement),
        "line_ras": measurement.line_ras.round(3),
        "line_breaks": np.cumsum(
            [len(stretch) for stretch in measurement.stretches[:-1]], dtype=int
        ),
        "spine": spine and spine_result(spine.measured, history),
        "parameters": values,
    }
    write_result(folder, {**result, **(record or {})})
    return summary


def _point_rows(measurement: Measurement) -> list[dict[str, Any]]:
    processes = measurement.processes
    marks = zip(processes.points, measurement.levels, measurement.stray, strict=True)
    return [
        {
            "point": number,
            "level": level,
            **dict(zip("ras", point.ras, strict=True)),
            "frame": point.frame,
            "edit": point.edit,
            "stray": stray,
            "repeated": measurement.repeated[number - 1],
        }
        for number, (point, level, stray) in enumerate(marks, 1)
    ]


def _write_points(folder: Path, measurement: Measurement) -> None:
    """Both files carry the sweep's axes, so that either can be corrected and measured again."""
    points = as_points(measurement.processes)
    write_points(folder / "points.mrk.json", points)
    rows = [
        {
            **{_CSV_NAMES.get(key, key): value for key, value in row.items()},
            "label": point.label,
            "selected": int(point.selected),
            "description": point.description,
        }
        for row, point in zip(_point_rows(measurement), points, strict=True)
    ]
    write_csv(folder / "points.csv", rows)
