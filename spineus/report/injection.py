"""An injection plan as files: points and lines for Slicer, a spreadsheet, and the report."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from PIL import Image

from spineus.findings import Verdict, sentences
from spineus.findings.paths import Reach, headings
from spineus.findings.plan import Caution, NoPath
from spineus.io import Point, write_csv, write_lines, write_points
from spineus.planning import LIMIT_MM, NeedlePath, Plan, Target
from spineus.planning.drawn import DrawnPath
from spineus.planning.words import canal_depth, reach
from spineus.registration import Fit
from spineus.report import page as html
from spineus.report.plan_picture import draw_from_behind, draw_path
from spineus.shape import Level
from spineus.steps import Progress, Steps, in_background

COLUMNS = ("label", "r", "a", "s", "radius95_mm", "imaged", "flags", "no_path")
COURSE = ("Skin entry", "Length", "The needle points", "Clearance, mm")
STYLE = """
.paths td:nth-child(2) { width: 28%; }
.paths td:nth-child(3) { width: 20%; }
.paths td:nth-child(4) { width: 17%; }
@media print {
  body { font-size: 8.5pt; margin: 0; padding: 0; }
  img { max-height: 12cm; }
  .paths figure { width: 31%; }
}
"""
OWN = "your own path"
CAUTIONS = [str(caution()) for caution in Caution]


def write_plan(
    folder: Path,
    fit: Fit,
    plan: Plan,
    overlay: Image.Image,
    settings: Mapping[str, Any],
    drawn: DrawnPath | None = None,
) -> Steps[dict[str, Any]]:
    """Write the plan's files, and return its part of result.json.

    `overlay` is the fit's picture, and `settings` whatever else the report should record.
    """
    points = [
        Point(tuple(target.ras), name, not target.flags, _flags(target))
        for name, target in plan.targets.items()
    ]
    if points:
        write_points(folder / "targets.mrk.json", points)
    rows, paths = [_row(plan, name) for name in plan.targets], dict(plan.paths)
    if drawn:
        paths[OWN] = drawn.path
        end = dict(zip("ras", drawn.path.end_ras, strict=True))
        rows.append({"label": OWN, **end, "flags": _own_notes(drawn), **_cells(drawn.path)})
    if paths:
        lines: dict[str, Any] = {n: [p.entry_ras, p.end_ras] for n, p in paths.items()}
        write_lines(folder / "paths.mrk.json", lines)
    write_csv(folder / "targets.csv", rows, COLUMNS)
    report = yield from injection_page(fit, plan, overlay, settings, drawn)
    (folder / "report.html").write_text(report, encoding="utf-8")
    targets = {
        name: {
            **{key: getattr(target, key) for key in ("ras", "radius95_mm", "imaged")},
            "flags": [str(flag) for flag in target.flags],
            "path": plan.paths.get(name),
            "no_path": _why_no_path(plan, name),
        }
        for name, target in plan.targets.items()
    }
    result = {"targets": targets, "level_confirmed": plan.level_confirmed, "cautions": CAUTIONS}
    if drawn:
        hazards = [str(hazard) for hazard in drawn.hazards()]
        result["own_path"] = {"path": drawn.path, "nearest": drawn.target.name, "hazards": hazards}
    return result


def _own_notes(drawn: DrawnPath) -> str:
    nearest = ": ".join(filter(None, [drawn.target.name, _flags(drawn.target)]))
    return f"{sentences(drawn.hazards())} It ends nearest to the {nearest}.".strip()


def _flags(target: Target) -> str:
    return "; ".join(map(str, target.flags))


def _why_no_path(plan: Plan, name: str) -> str | None:
    return str(plan.no_path[name]) if name in plan.no_path else None


def _row(plan: Plan, name: str) -> dict[str, Any]:
    target = plan.targets[name]
    values = name, *target.ras, target.radius95_mm, target.imaged, _flags(target)
    row: dict[str, Any] = dict(zip(COLUMNS, (*values, _why_no_path(plan, name)), strict=True))
    if name in plan.paths:
        row |= _cells(plan.paths[name]) | {"path": _reach(plan, name)}
    return row


def _cells(path: NeedlePath) -> dict[str, Any]:
    cells = asdict(path)
    cells |= cells.pop("entry") or {}
    for end in ("entry", "end"):
        cells |= zip((f"{end}_{axis}" for axis in "ras"), cells.pop(f"{end}_ras"), strict=True)
    return cells


def _reach(plan: Plan, name: str) -> str:
    return str(reach(plan.paths[name], plan.targets[name]))


def injection_page(
    fit: Fit, plan: Plan, overlay: Image.Image, settings: Mapping[str, Any], drawn: DrawnPath | None
) -> Steps[str]:
    imaged = [name for name, target in plan.targets.items() if target.imaged]
    numbers = {name: number for number, name in enumerate(imaged, 1)}
    seen = {level: f"{marks.mean():.0%}" for level, marks in fit.seen.items()}
    people = fit.model.record.get("people", "an unknown number of")
    model = "the patient's own bones" if fit.transforms else f"built from {people} people"
    level = "confirmed" if plan.level_confirmed else "stated"
    level = "as seen in the scan" if fit.level_seen else f"as {level} by the user"
    paths = yield from _paths(fit, plan, numbers)
    drawing = Progress(1, "Drawing the targets")
    targets = yield from in_background(lambda: _targets(fit, plan, numbers), drawing)
    return html.page(
        "Lumbar injection plan",
        html.element("style", html.Html(STYLE)),
        html.banner(fit.verdict, f"The fit is {fit.verdict}.", fit.reason),
        html.paragraph(f"Level {fit.level}, {level}. Left and right are the patient's."),
        html.section("Before you use it", html.bullets(CAUTIONS)),
        html.section("Targets", *targets),
        html.element("div", html.section("Needle paths", *paths), class_="paths"),
        *([html.section("Your own path", *_own_path(fit, drawn))] if drawn else []),
        html.section(
            "The fit",
            html.figure(overlay, "The yellow outlines should lie on bright echoes above shadows."),
            html.table(("Vertebra", *seen), [("Share of its surface seen", *seen.values())]),
        ),
        html.section(
            "Settings",
            html.facts({"model": model}),
            html.paragraph("; ".join(f"{name} = {value}" for name, value in settings.items())),
        ),
    )


def _targets(fit: Fit, plan: Plan, numbers: dict[str, int]) -> list[html.Html]:
    if not plan.targets:
        why = "the fit failed" if fit.verdict == Verdict.FAILED else "all lie above T10"
        return [html.paragraph(f"No target is given, since {why}.")]
    parts = []
    if numbers:
        caption = (
            "From behind. Yellow bone was seen, and grey bone is inferred. "
            "Orange targets are flagged."
        )
        rows = [
            (number, name, plan.targets[name].shown_radius_mm, _flags(plan.targets[name]))
            for name, number in numbers.items()
        ]
        parts += [
            html.figure(draw_from_behind(fit, plan, numbers), caption),
            html.table(("", "Target", "95% radius, mm", "Flags"), rows),
            html.paragraph(
                "By the model's own estimate, the true position lies within the radius 19 times "
                f"in 20. The clinical limit is {LIMIT_MM} mm."
            ),
        ]
    if unseen := [name for name in plan.targets if name not in numbers]:
        parts.append(html.paragraph("Not imaged, so only inferred: ", "; ".join(unseen), "."))
    return parts


def _paths(fit: Fit, plan: Plan, numbers: dict[str, int]) -> Steps[list[html.Html]]:
    if fit.verdict != Verdict.GOOD:
        note = NoPath.FAILED_FIT if fit.verdict == Verdict.FAILED else NoPath.DOUBTFUL_FIT
        return [html.paragraph(str(note()))]
    refused: dict[str, list[str]] = {}
    for name, why in plan.no_path.items():
        if name in numbers:
            refused.setdefault(str(why), []).append(name)
    refusals = [f"{why} This holds for: {'; '.join(names)}." for why, names in refused.items()]
    if not plan.paths:
        return [html.paragraph("There is no path."), html.bullets(refusals)]
    rows, figures = [], []
    for done, (name, path) in enumerate(plan.paths.items()):
        yield Progress(done / len(plan.paths), "Drawing the paths")
        target = plan.targets[name]
        notes = "; ".join(
            [*map(str, target.flags), *["skin extrapolated"] * path.skin_extrapolated]
        )
        rows.append((name, *_course(path, _reach(plan, name)), notes))
        if {*Level.in_text(target.level)} & {*fit.level.levels}:
            caption = f"{name}: {notes}" if notes else name
            figures.append(html.figure(draw_path(fit, target, path), caption))
    return [
        html.table(("To", *COURSE, "Notes"), rows),
        html.paragraph(str(Reach.SHORT_OF_CANAL())),
        html.paragraph(
            "The angles are measured from the vertebrae's own forward direction. Clearance is the "
            "distance to bone less that bone's uncertainty. Each picture is the plane of its "
            "needle, with a cross at the skin. Only paths to this level's two vertebrae are drawn."
        ),
        html.bullets(refusals),
        *figures,
    ]


def _own_path(fit: Fit, drawn: DrawnPath) -> list[html.Html]:
    path, notes = drawn.path, _own_notes(drawn)
    return [
        html.paragraph(f"You drew this path. SpineUS measured it, and did not choose it. {notes}"),
        html.table(COURSE, [_course(path, f"{path.depth_mm:.0f} mm")]),
        html.figure(draw_path(fit, drawn.target, path), f"Your own path. {notes}"),
    ]


def _course(path: NeedlePath, length: str) -> tuple[str, str, str, float]:
    """The cells under COURSE."""
    directions = path.entry.directions() if path.entry else []
    where = " ".join(f"{origin} {', '.join(map(str, mm))}." for origin, *mm in directions)
    heading = ", ".join(map(str, headings(path.medial_deg, path.cephalad_deg)))
    return where, f"{length}. {sentences(canal_depth(path))}", heading, path.clearance_mm
