"""The printable page of a curve measurement."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from spineus.findings import Verdict, sentences
from spineus.findings.curve import Headline
from spineus.report import page, spine_page
from spineus.report.curve_picture import LEGEND
from spineus.report.curve_summary import Summary, angle_of, interval_of
from spineus.report.history_page import history_section
from spineus.report.page import Html, element
from spineus.report.spine import FittedSweep
from spineus.scoliosis import Measurement
from spineus.scoliosis.history import History

MEANING = (
    "The angle lies between the tangents to the line of the spinous processes, at a curve's two "
    "ends. It is not the angle between end plates on a radiograph, and is usually smaller. The "
    "interval covers the points' scatter and a slight roll of the probe, but not posture or a "
    "faulty calibration. A curve marked 'or more' is still turning where the line ends."
)
# Sized for one sheet of A4 or Letter, with follow-up and all.
STYLE = """
@page { margin: 9mm; }
body { font-size: 13px; line-height: 1.3; max-width: 72em; }
h1 { font-size: 1.5em; margin: 0; }
h2 { margin: .5em 0 .2em; }
p, table, figure, .banner { margin: .3em 0; }
th, td { padding: .1em .8em .1em 0; }
.banner { padding: .4em .8em; font-size: 1.15em; }
.banner strong { display: block; }
.row { display: flex; gap: 1em; align-items: flex-start; }
.row > section, .wide { flex: 1; min-width: 0; }
.views { gap: .7em; }
.views img { max-height: 33em; }
.views figure { min-width: 0; }
.views > .wide { flex: 1 0 27em; }
.views td { white-space: nowrap; }
.levels table { width: 100%; }
.levels th, .levels td { padding-right: .2em; }
.frames img { max-height: 9em; }
svg { max-height: 12.5em; width: auto; }
@media print { body { font-size: 9.2px; margin: 0; padding: 0; max-width: none; } }
"""


def curve_page(
    measurement: Measurement,
    picture: Image.Image,
    history: History,
    summary: Summary,
    fitted: FittedSweep | None,
    parameters: Mapping[str, Any],
) -> str:
    """The vertebral tilt angle leads where there is one."""
    meaning = element("p", MEANING, class_="small")
    processes = [_curves(measurement), *_points(measurement), meaning]
    if fitted and fitted.measured.vertebrae:
        spine, behind = fitted.measured, page.figure(picture, "The scan, from behind.")
        doubts = sentences(measurement.doubts)
        if measurement.verdict is Verdict.DOUBTFUL:
            doubts = str(Headline.DOUBTFUL(result=doubts))
        shown = [element("p", element("b", doubts)), *(processes if measurement.stretches else [])]
        beside = page.section("Spinous process angle", *shown)
        numbers = element("div", spine_page.curves(spine), beside, class_="wide")
        body = [
            element("div", *spine_page.views(fitted), behind, numbers, class_="row views"),
            spine_page.vertebrae(spine),
            spine_page.frames(fitted),
        ]
    else:
        behind = page.figure(picture, "From behind, with the points and the line.")
        numbers = page.section("Spinous process angle", *processes, element("p", LEGEND))
        body = [element("div", behind, numbers, class_="row views")]
    label, settings = history.this.label, (f"{k} = {v}" for k, v in parameters.items())
    about = label.subject and f"Subject {label.subject}", history.this.name, str(label.date or "")
    lead = Html("".join(element("strong", line) for line in summary.lead))
    return page.page(
        "Scoliosis",
        element("style", Html(STYLE)),
        page.paragraph(element("b", " · ".join(dict.fromkeys(filter(None, about))))),
        element("div", lead, summary.doubts, class_=f"banner {summary.shade}"),
        page.paragraph(summary.remarks),
        *body,
        *([history_section(history)] if history.comparisons else []),
        element("p", f"Parameters: {'; '.join(settings)}", class_="small"),
    )


def _curves(measurement: Measurement) -> Html:
    if not measurement.curves:
        return page.paragraph("None found." if measurement.stretches else "Not measured.")
    processes = measurement.processes
    heights = processes.axes.local(processes.ras)[:, 2]

    def near(ras: tuple[float, ...]) -> str:
        return f"point {np.abs(heights - processes.axes.local(np.array(ras))[2]).argmin() + 1}"

    rows = []
    for curve in measurement.curves:
        upper, lower, apex = (at.level or near(at.ras) for at in (*curve.ends, curve.apex))
        angle = str(angle_of(curve)) + ", at a gap" * curve.at_gap
        rows.append(
            (angle, str(interval_of(curve)), curve.convex_side, apex, f"{upper} to {lower}")
        )
    return page.table(("Angle", "95%", "Convex", "Apex", "Ends"), rows)


def _points(measurement: Measurement) -> list[Html]:
    points, start = measurement.processes.points, measurement.processes.axes.start
    named = [point.level for point in points if point.level]
    marks = zip(points, measurement.stray, measurement.repeated, strict=True)
    left_out = [point.rejected or stray or repeated for point, stray, repeated in marks]
    text = f"{left_out.count(False)} of {len(points)} points count. "
    if start is None or not named:
        text += "No levels are given. "
    elif len(named) == 1:
        text += f"Levels are counted from {named[0]}, as named by the user. "
        text += "A missed or doubled point would shift them; a question mark follows any doubt. "
    edits = []
    for number, (point, stray) in enumerate(zip(points, measurement.stray, strict=True), 1):
        if edit := ", ".join(filter(None, (point.edit, "left out as stray" * stray))):
            level = measurement.levels[number - 1]
            edits.append(f"Point {number}{f' ({level})' if level else ''}: {edit}.")
    return [page.paragraph(text, " ".join(edits) or "No point was edited.")]
