"""Targets and needle paths as markups, from the plan that is saved with the scene."""

from spineus.arrays import unit
from spineus.mrml import markups, views
from spineus.mrml.nodes import set_visible
from spineus.mrml.outputs import output, withdraw
from spineus.mrml.source import Source
from spineus.planning import NeedlePath, Plan, Target
from SSMRegistrationLib.scene import keys
from SSMRegistrationLib.scene.keys import FitRole
from SSMRegistrationLib.scene.vertebrae import VIEW_MM, saved_fit

TRUSTED, FLAGGED, NEEDLE = (0.24, 0.9, 0.5), (1.0, 0.45, 0.1), (1.0, 1.0, 1.0)


def put_plan(source: Source, plan: Plan) -> None:
    state = source.state
    for name in state.get(keys.PLAN).paths.keys() - plan.paths.keys():
        withdraw(state, _role(name))
    state.set(keys.PLAN, plan)
    state.clear(keys.CHOSEN_TARGET)
    ordered = listed(source)
    with output(state, FitRole.TARGETS, "MarkupsFiducial", "Targets") as points:
        markups.put_points(points, [t.ras for t in ordered], [t.name for t in ordered])
    markups.style(points, TRUSTED, size=2.2)
    points.GetDisplayNode().SetColor(FLAGGED)
    points.GetDisplayNode().SetPointLabelsVisibility(False)
    for n, target in enumerate(ordered):
        points.SetNthControlPointSelected(n, not target.flags)
        points.SetNthControlPointVisibility(n, target.imaged)

    for name, path in plan.paths.items():
        with output(state, _role(name), "MarkupsLine", f"Path to {name}") as line:
            markups.put_points(line, [path.entry_ras, path.end_ras], ["entry", ""])
        markups.style(line, NEEDLE, size=1.5)
        line.GetDisplayNode().SetSliceProjection(source.clip is not None)  # its ends, on a frame
        set_visible(line, False)


def put_live_path(source: Source, path: NeedlePath | None) -> None:
    if path is None:
        source.state.remove(FitRole.LIVE_PATH)
        return
    line = source.state.ensure(FitRole.LIVE_PATH, "MarkupsLine", "Live path")
    markups.put_points(line, [path.entry_ras, path.end_ras], ["entry", ""])
    markups.style(line, NEEDLE, size=1.5)
    line.GetDisplayNode().SetSliceProjection(True)  # it moves in and out of the views' planes


def listed(source: Source) -> list[Target]:
    """The stated level's targets first, and those that were not imaged last."""
    level, targets = saved_fit(source).level, source.state.get(keys.PLAN).targets
    return sorted(targets.values(), key=lambda target: (not target.imaged, target.level != level))


def roles(source: Source) -> list[str]:
    return [FitRole.TARGETS, FitRole.OWN_PATH, *map(_role, source.state.get(keys.PLAN).paths)]


def go_to(source: Source, index: int) -> None:
    """Bring a target into every view, and show its path alone."""
    source.state.set(keys.CHOSEN_TARGET, index)
    chosen, paths = listed(source)[index], source.state.get(keys.PLAN).paths
    source.state.set(keys.FOLLOWED_TARGET, chosen.name)
    for name in paths:
        set_visible(source.state.node(_role(name)), name == chosen.name)
    target, path = chosen.ras, paths.get(chosen.name)
    right, anterior, _ = saved_fit(source).axes
    up = path.entry_ras - target if path else -anterior
    up = unit(up - (up @ right) * right)  # tilts the transverse view to hold the whole needle
    midline = target + ((saved_fit(source).centre - target) @ right) * right
    views.aim("Red", midline + 10 * up, right, up, None)
    views.jump_to(target)
    views.show_frame_through(source, target)
    if path and source.clip:  # a frame cannot be tilted to hold the needle
        show_needle_plane(source, path)


def show_needle_plane(source: Source, path: NeedlePath) -> None:
    """Turn the yellow view to the plane that holds the needle and runs along the spine."""
    ends = path.entry_ras, path.end_ras
    feet = -saved_fit(source).axes[2]
    views.aim("Yellow", (ends[0] + 2 * ends[1]) / 3, feet, ends[0] - ends[1], VIEW_MM)


def _role(name: str) -> str:
    return f"path {name}"
