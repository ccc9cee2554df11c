"""The targets in a table that jumps the views to each, and the chosen one's needle path."""

from collections.abc import Callable

from spineus.findings import Verdict
from spineus.findings.paths import Reach, headings
from spineus.findings.plan import Caution
from spineus.planning import NeedlePath, Plan, Target
from spineus.planning.targets import MIDLINE, PARAMEDIAN
from spineus.planning.words import canal_depth, reach
from spineus.widgets.form import SHADES, Button
from spineus.widgets.panel import Panel
from spineus.widgets.watcher import POINT_EVENTS
from spineus.widgets.words import tr as _
from spineus.widgets.words import translated, worded
from SSMRegistrationLib.scene import keys, own_path, targets
from SSMRegistrationLib.scene.keys import FitRole
from SSMRegistrationLib.sections.fit import has_current_fit


def add_targets(panel: Panel) -> None:
    def plan() -> Plan:
        return panel.source.state.get(keys.PLAN)

    def chosen() -> Target | None:
        index = panel.source.state.get(keys.CHOSEN_TARGET)
        return None if index is None else targets.listed(panel.source)[index]

    def path() -> NeedlePath | None:
        return plan().paths.get(target.name) if (target := chosen()) else None

    def cautions() -> str:
        has_path = path() or panel.source.state.node(FitRole.OWN_PATH)
        return worded([Caution.ONLY_BONE(), Caution.CORD()]) if has_path else ""

    form = panel.form(active=lambda: has_current_fit(panel))
    form.table(
        (_("Target"), _("95% within"), _("Path\nlength")),
        lambda: [_cells(plan(), target) for target in targets.listed(panel.source)],
        lambda index: targets.go_to(panel.source, index),
        lambda: panel.source.state.get(keys.CHOSEN_TARGET),
    )
    form.note(
        lambda: target_words(plan(), target) if (target := chosen()) else "",
        lambda: SHADES[Verdict.DOUBTFUL] if (target := chosen()) and target.flags else "",
    )
    _add_own_path(panel, path)
    panel.form(active=lambda: has_current_fit(panel)).note(cautions)


def _add_own_path(panel: Panel, planned: Callable[[], NeedlePath | None]) -> None:
    def has_targets() -> bool:
        return has_current_fit(panel) and bool(panel.source.state.get(keys.PLAN).targets)

    def show_plane(path: NeedlePath | None) -> None:
        if path:
            targets.show_needle_plane(panel.source, path)

    def own() -> NeedlePath | None:
        return found.path if (found := own_path.measured(panel.source)) else None

    def words() -> str:
        if not (found := own_path.measured(panel.source)):
            return ""
        path, target = found
        lines = [_("Your path, nearest to {target}.").format(target=_flagged(target))]
        lines += [worded([hazard]) for hazard in found.hazards()]
        length = _("{mm:.0f} mm long").format(mm=path.depth_mm)
        return " ".join([*lines, *_course(path, length)])

    form = panel.form(active=has_targets, hide=True)
    form.buttons(
        Button(
            _("Needle's plane"),
            lambda: show_plane(planned()),
            _("Turn the yellow view into the plane of the chosen target's path."),
            planned,
        ),
        Button(
            _("Adjust path"),
            lambda: own_path.begin(panel.source, panel.state, planned()),
            _("Drag the ends of a copy of that path, and see its measures change."),
            planned,
        ),
        Button(
            _("Draw path"),
            lambda: own_path.begin(panel.source, panel.state, None),
            _("Click on the skin, and then where the needle should end."),
        ),
    )
    form.note(words, lambda: SHADES[Verdict.DOUBTFUL])
    has_line = panel.form(
        active=lambda: has_targets() and panel.source.state.node(FitRole.OWN_PATH), hide=True
    )
    has_line.buttons(
        Button(
            _("Your path's plane"),
            lambda: show_plane(own()),
            _("Turn the yellow view into the plane of your own path."),
            lambda: not own_path.is_unprepared(panel.source),
        ),
        Button(
            _("Measure your path"),
            lambda: own_path.prepare(panel.source, panel.state),
            _("Measure it again, after a new fit or in a reopened scene."),
            lambda: own_path.is_unprepared(panel.source),
        ),
    )
    panel.watch(FitRole.OWN_PATH, *POINT_EVENTS)


def _name(target: Target) -> str:
    kind = _("midline window") if target.kind == MIDLINE else translated(target.kind)
    name = _("{level} {side} {kind}") if target.side else _("{level} {kind}")
    return name.format(level=target.level, side=translated(target.side), kind=kind)


def _cells(plan: Plan, target: Target) -> list[str]:
    name, path = _name(target), plan.paths.get(target.name)
    radius = f"{target.shown_radius_mm:.1f} mm{' ⚠' if target.flags else ''}"
    length = f"{path.depth_mm:.0f} mm" if path else _("none") if target.name in plan.no_path else ""
    return [name, radius if target.imaged else _("not imaged"), length]


def _flagged(target: Target) -> str:
    return f"{_name(target)}: {worded(target.flags, ', ')}" if target.flags else _name(target)


def target_words(plan: Plan, target: Target) -> str:
    lines = [f"{_flagged(target)}."]
    if path := plan.paths.get(target.name):
        lines += _course(path, worded([reach(path, target)]))
        if target.kind in (MIDLINE, PARAMEDIAN):
            lines.append(worded([Reach.SHORT_OF_CANAL()]))
    if why := plan.no_path.get(target.name):
        lines.append(worded([why]))
    return " ".join(lines)


def _course(path: NeedlePath, length: str) -> list[str]:
    lines = [f"{length}, {worded(headings(path.medial_deg, path.cephalad_deg), ', ')}."]
    if path.clearance_mm > 0:
        clear = _("Clear of bone by {mm:.1f} mm beyond its uncertainty.")
        lines.append(clear.format(mm=path.clearance_mm))
    for origin, *distances in path.entry.directions() if path.entry else ():
        lines.append(f"{worded([origin])} {worded(distances, ', ')}.")
    if path.skin_extrapolated:
        lines.append(_("The entry lies outside the scan, on extrapolated skin."))
    return [*lines, *(worded([depth]) for depth in canal_depth(path))]
