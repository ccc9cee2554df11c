"""The part of a curve report that follows a subject through their visits."""

from itertools import cycle

import numpy as np

from spineus.report import page
from spineus.report.page import Html, element
from spineus.report.plots import COLOURS, Series, plot
from spineus.scoliosis import Curve, TiltCurve
from spineus.scoliosis.history import Comparison, History
from spineus.scoliosis.visits import Change, Visit

MOST_ROWS = 4  # of earlier visits, so that the page stays one
PLOT_PX, MOST_LETTERS = (290, 135), 8
_JUDGEMENTS = {True: "Exceeds the uncertainty", False: "Within the uncertainty", None: "Not judged"}


def history_section(history: History) -> Html:
    assert history.latest is not None
    parts, plots = [], [_angles_plot(history)]
    if history.this.spine and history.this.spine.levels:
        parts.append(_spine_table(history))
    if (changes := history.latest.processes) and not (parts and history.latest.spine):
        headings = "Process curve", history.latest.earlier.name, "Now", "Change", "Judgement"
        parts.append(page.table(headings, [_change_row(x, history.latest) for x in changes]))
        plots += [_lines_plot(history.latest)] * (len(parts) == 1)
    columns = element("div", element("div", *parts, class_="wide"), *plots, class_="row")
    return page.section("Earlier visits", columns)


def _spine_table(history: History) -> Html:
    """The first visit and the latest ones."""
    first, *others = history.comparisons
    rows: list[list[object]] = []
    for each in (first, *others[1 - MOST_ROWS :]):
        if each.spine and (x := each.spine.largest) and not each.is_of_two_people:
            change = f"{x.angle_deg:+z.1f}° ± {x.uncertainty_deg:.1f}°"
            curve = f"{x.curve.convex_side} {x.curve.apex}"
            rows.append([each.earlier.name, curve, f"{x.earlier_deg:.0f}°", change, x.judgement])
        else:
            judgement = each.spine.judgement if each.spine else "not fitted"
            rows.append([each.earlier.name, None, None, None, judgement])
    return page.table(("Visit", "Largest curve", "Then", "Change to now", "Judgement"), rows)


def _change_row(change: Change, comparison: Comparison) -> list[str]:
    curve = change.later or change.earlier
    name = " ".join(filter(None, (curve.convex_side, curve.apex.level))) if curve else ""
    angles = [
        f"{one.angle_deg:.1f}°" if one else f"under {visit.smallest_curve_deg:g}°"
        for one, visit in ((change.earlier, comparison.earlier), (change.later, comparison.later))
    ]
    size = f"{change.change_deg:+z.1f}°" + ("" if change.earlier and change.later else " or more")
    size += f" ± {change.uncertainty_deg:.1f}°"
    return [name or "largest", *angles, size, _JUDGEMENTS[change.exceeds_uncertainty]]


def _angles_plot(history: History) -> Html:
    """Each visit's largest curve, over time if every visit has a date."""
    strangers = [each.earlier for each in history.comparisons if each.is_of_two_people]
    visits = [visit for visit in history.visits if visit not in strangers]
    days = [visit.label.date.toordinal() for visit in visits if visit.label.date]
    times = days if len(set(days)) == len(visits) else list(range(len(visits)))
    series = []
    for name, largest, colour in (
        ("Vertebral tilt angle", _largest_tilt, COLOURS[0]),
        ("Spinous process angle", _largest_of_processes, COLOURS[4]),
    ):
        found = [(at, *x) for at, visit in zip(times, visits, strict=True) if (x := largest(visit))]
        if found:
            at, curves, doubts = zip(*found, strict=True)
            angles, marks = [x.angle_deg for x in curves], ["?" * doubt for doubt in doubts]
            series.append(Series(name, at, angles, "line and points", colour, marks))
            bars = zip(at, curves, strict=True)
            series += [Series("", [t, t], x.interval95_deg, colour=colour) for t, x in bars]
    series.append(Series("", [times[0], times[-1]], [np.nan, 0], colour="none"))  # from 0° up
    names = {
        float(times[0]): _short(visits[0], "First"),
        float(times[-1]): _short(visits[-1], "Now"),
    }
    lines = plot(series, "", "Largest curve (°)", size=PLOT_PX, x_names=names)
    return page.figure(lines, "Bars are 95% intervals. ? marks a doubtful visit.")


def _largest_tilt(visit: Visit) -> tuple[TiltCurve, bool] | None:
    if not (visit.spine and visit.spine.curves):
        return None
    return max(visit.spine.curves, key=lambda x: x.angle_deg), not visit.spine.is_sound


def _largest_of_processes(visit: Visit) -> tuple[Curve, bool] | None:
    return (max(visit.curves, key=lambda x: x.angle_deg), visit.doubtful) if visit.curves else None


def _short(visit: Visit, otherwise: str) -> str:
    if visit.label.date:
        return f"{visit.label.date:%b %Y}"
    return visit.name if len(visit.name) <= MOST_LETTERS else otherwise


def _lines_plot(comparison: Comparison) -> Html:
    series = []
    for visit, name, colour in zip(
        (comparison.earlier, comparison.later), ("Earlier", "Now"), cycle(COLOURS)
    ):
        for place, stretch in enumerate(visit.stretches):
            offsets, heights = visit.coronal(stretch).T
            series.append(Series("" if place else name, offsets, heights, colour=colour))
    lines = plot(series, "Right (mm)", "Up (mm)", size=(90, 190), same_scale=True)
    return page.figure(lines, "Both lines from behind.")
