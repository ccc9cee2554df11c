"""Spinous process points as control points, and earlier visits from their results.

A sweep's axes and each point's history travel in the points' descriptions, which Slicer keeps
when it saves them again.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from spineus.errors import InputError, refuse_newer
from spineus.findings import Verdict
from spineus.io.guards import FARTHEST_MM, read_text, reading
from spineus.io.output import RESULT, plain
from spineus.io.points import Point, read_points
from spineus.scan import ReferenceMarker
from spineus.scan.axes import STARTS, Axes
from spineus.scoliosis import Curve, Processes, ProcessPoint
from spineus.scoliosis.angles import LinePoint
from spineus.scoliosis.levels import level_named, levels_labelled
from spineus.scoliosis.spine_visit import SpineVisit
from spineus.scoliosis.visits import Visit, VisitLabel

ANALYSIS, VERSION = "spinous process angle", 1
_MARK = "SpineUS "
_DISPLACED_MM = 15.0


def as_points(processes: Processes) -> list[Point]:
    """A rejected point is an unselected one. Only the levels that the user named are labels."""
    points = []
    for number, process in enumerate(processes.points, 1):
        record = {"frame": process.frame, "found_ras": process.found_ras, **plain(processes.axes)}
        record["indistinct"] = process.indistinct
        description = _MARK + json.dumps({"version": VERSION, **record})
        label = process.level or str(number)
        points.append(Point(process.ras, label, not process.rejected, description))
    return points


def from_points(points: list[Point]) -> Processes:
    """The inverse of `as_points`. Points that we did not export are in the patient's axes."""
    records = [_record(point) for point in points]
    ours = [record for record in records if record]
    all_axes = set(map(_axes, ours))
    if len(all_axes) > 1:
        raise InputError("The points come from different sweeps. Measure each sweep by itself.")
    axes = all_axes.pop() if ours else Axes()
    processes = []
    levels = levels_labelled([point.label for point in points])
    for point, record, level in zip(points, records, levels, strict=True):
        found = record.get("found_ras") if ours else point.ras
        frame = None if record.get("frame") is None else int(record["frame"])
        flags = not point.selected, bool(record.get("indistinct"))
        processes.append(ProcessPoint(point.ras, found and _vector(found), frame, level, *flags))
    moves = [process.moved_mm for process in processes if process.found_ras]
    if moves and np.median(moves) > _DISPLACED_MM:
        raise InputError(
            "The points were moved as a whole after their export, so the axes recorded with them "
            "no longer hold. Export them again, and apply no transform."
        )
    return Processes(tuple(processes), axes)


def read_processes(path: Path, unstated: str | None = None) -> Processes:
    with reading(Path(path), "a list of points"):
        return from_points(read_points(path, unstated))


def read_visit(path: Path) -> Visit:
    """An earlier measurement, from its result.json or the folder that holds it."""
    path = Path(path, RESULT) if Path(path).is_dir() else Path(path)
    with reading(path, "an earlier result"):
        return visit_of(json.loads(read_text(path)), path)


def visit_of(result: Any, path: Path = Path(RESULT)) -> Visit:
    """From the content of a result.json. Release 0.1.0 wrote no spine, subject or date."""
    if not isinstance(result, dict) or result.get("analysis") != ANALYSIS:
        raise InputError(f"{path} is not the result of a curve measurement. Choose another.")
    refuse_newer(path, result["format_version"], VERSION)
    spine = _spine(result["spine"]["for_follow_up"]) if result.get("spine") else None
    stretches = []
    if result["verdict"] != Verdict.FAILED:
        line = np.array([_vector(ras) for ras in result["line_ras"]])
        stretches = np.split(line, [int(index) for index in result["line_breaks"]])
        if min(map(len, stretches)) < 2:
            raise ValueError("its line is damaged")
    elif not (spine and spine.levels):
        raise InputError(f"{path} is of a measurement that failed. Choose another.")
    points = [p for p in result["points"] if p["edit"] != "rejected" and not p.get("repeated")]
    return Visit(
        VisitLabel.typed(*(str(result.get(key) or "") for key in ("visit", "subject", "date"))),
        [_curve(curve) for curve in result["curves"]],
        stretches,
        _axes(result["axes"]),
        [point["level"] for point in points],
        result["verdict"] != Verdict.GOOD,
        float(result["parameters"]["smallest_curve_deg"]),
        spine,
    )


def _spine(stored: dict[str, Any]) -> SpineVisit:
    spine = SpineVisit.restored(stored)
    arrays = spine.leans_deg, spine.lean_covariance, spine.shapes, spine.sizes, spine.heights_mm
    named = {level for curve in spine.curves for level in (curve.upper, curve.apex, curve.lower)}
    is_whole = all(len(each) == len(spine.levels) and np.isfinite(each).all() for each in arrays)
    if not (is_whole and named <= set(spine.levels)):
        raise ValueError("its spine is damaged")
    return spine


def is_exported(point: Point) -> bool:
    return point.description.startswith(_MARK + "{")


def _record(point: Point) -> dict[str, Any]:
    if not is_exported(point):
        return {}
    record: dict[str, Any] = json.loads(point.description.removeprefix(_MARK))
    refuse_newer("The list of points", record["version"], VERSION)
    return record


def _axes(stored: dict[str, Any]) -> Axes:
    swept = stored["swept_mm"] and (float(stored["swept_mm"][0]), float(stored["swept_mm"][1]))
    # Release 0.1.0 kept no record of the marker, and took a sweep that had lost it as any other.
    marker = stored.get("marker", ReferenceMarker.ABSENT if swept else None)
    beam, course = _vector(stored["beam"]), _vector(stored["course"])
    axes = Axes(beam, course, stored["start"], swept or None, marker and ReferenceMarker(marker))
    is_rotation = np.allclose(axes.matrix @ axes.matrix.T, np.eye(3), atol=1e-3)
    if axes.start not in (*STARTS, None) or not is_rotation:
        raise ValueError("its recorded axes are damaged")
    return axes


def _vector(values: Any) -> tuple[float, ...]:
    vector = np.array(values, float).reshape(3)
    if not np.abs(vector).max() < FARTHEST_MM:
        raise ValueError(f"{values} is out of range")
    return tuple(vector.tolist())


def _curve(stored: dict[str, Any]) -> Curve:
    upper, lower, apex = (
        LinePoint(_vector(at["ras"]), float(at["tilt_deg"]), at["level"])
        for at in (*stored["ends"], stored["apex"])
    )
    if apex.level is not None and not level_named(apex.level):
        raise ValueError("it names an unknown level")
    angle, low, high = _vector([stored["angle_deg"], *stored["interval95_deg"]])
    side, cut = stored["convex_side"], (bool(stored["at_gap"]), bool(stored["at_end"]))
    return Curve(angle, (low, high), side, apex, (upper, lower), *cut)
