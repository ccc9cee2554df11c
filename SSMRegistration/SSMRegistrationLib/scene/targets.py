"""Targets and needle paths as markups, and as rows that are saved with the scene."""

from typing import Any

import numpy as np

from spineus.arrays import unit
from spineus.io.output import plain
from spineus.mrml import markups, views
from spineus.mrml.nodes import set_visible
from spineus.mrml.outputs import output, withdraw
from spineus.mrml.source import Source
from spineus.planning import Plan

TRUSTED, FLAGGED, NEEDLE = (0.24, 0.9, 0.5), (1.0, 0.45, 0.1), (1.0, 1.0, 1.0)
SAME_MM = 1.0


def put_plan(source: Source, plan: Plan) -> None:
    state = source.state
    ordered = sorted(plan.targets.values(), key=lambda t: (not t.imaged, t.level != _level(source)))
    with output(state, "targets", "MarkupsFiducial", "Targets") as points:
        markups.put_points(points, [t.ras for t in ordered], [t.name for t in ordered])
    markups.style(points, TRUSTED, size=2.2)
    points.GetDisplayNode().SetColor(FLAGGED)
    points.GetDisplayNode().SetPointLabelsVisibility(False)
    for n, target in enumerate(ordered):
        points.SetNthControlPointSelected(n, not target.flags)
        points.SetNthControlPointVisibility(n, target.imaged)

    for row in rows(source):
        if row["name"] not in plan.paths:
            withdraw(state, _role(row["name"]))
    for name, path in plan.paths.items():
        with output(state, _role(name), "MarkupsLine", f"Path to {name}") as line:
            markups.put_points(line, [path.entry_ras, path.end_ras], ["entry", ""])
        markups.style(line, NEEDLE, size=1.5)
        set_visible(line, False)
    found = [
        {"name": t.name, "path": plan.paths.get(t.name), "no_path": plan.no_path.get(t.name)}
        | vars(t)
        for t in ordered
    ]
    state.set("target rows", plain(found))
    state.set("target", None)


def rows(source: Source) -> list[dict[str, Any]]:
    """The stated level's targets first, and those that were not imaged last."""
    return list(source.state.get("target rows", []))


def were_planned(source: Source, plan: Plan) -> bool:
    """Whether the rows are this plan's. A scene from another release may hold another."""
    shown = {row["name"]: row for row in rows(source)}
    with_path = {name for name, row in shown.items() if row["path"]}
    if shown.keys() != plan.targets.keys() or with_path != plan.paths.keys():
        return False
    moves = [target.ras - shown[name]["ras"] for name, target in plan.targets.items()]
    moves += [
        path.entry_ras - shown[name]["path"]["entry_ras"] for name, path in plan.paths.items()
    ]
    return all(np.linalg.norm(move) < SAME_MM for move in moves)


def roles(source: Source) -> list[str]:
    return ["targets", *(_role(row["name"]) for row in rows(source))]


def go_to(source: Source, index: int) -> None:
    """Bring a target into every view, and show its path alone."""
    source.state.set("target", index)
    for n, row in enumerate(rows(source)):
        set_visible(source.state.node(_role(row["name"])), n == index)
    target, path = np.array(rows(source)[index]["ras"]), rows(source)[index]["path"]
    right, anterior, _ = np.array(source.state.get("fit")["axes"])
    up = path["entry_ras"] - target if path else -anterior
    up = unit(up - (up @ right) * right)  # tilts the transverse view to hold the whole needle
    midline = target + ((source.state.get("centre") - target) @ right) * right
    views.aim("Red", midline + 10 * up, right, up, None)
    views.jump_to(target)


def _level(source: Source) -> object:
    return source.state.get("level")


def _role(name: str) -> str:
    return f"path {name}"
