"""The scoliosis section: from a tracked sweep, or from points, to the angles and a report."""

from collections.abc import Callable

from spineus.mrml import corrections
from spineus.mrml.steps import Writing
from spineus.scoliosis import CurveParameters
from spineus.scoliosis.survey import ProjectionParameters
from spineus.simulation.samples import sample_sweep
from spineus.steps import Steps, portion
from spineus.widgets.form import SHADES, Button, Form
from spineus.widgets.panel import Panel
from spineus.widgets.scan_chooser import take_scan
from spineus.widgets.settings import add_parameters
from spineus.widgets.words import tr as _
from SpineUSSegmentationLib.scene import curve, curve_view, keys, point_list, spine, spine_view
from SpineUSSegmentationLib.sections.angles import add_angles
from SpineUSSegmentationLib.sections.point_list import add_point_list, list_measurer
from SpineUSSegmentationLib.sections.points import add_points, redraw
from SpineUSSegmentationLib.sections.segment import update_frame
from SpineUSSegmentationLib.sections.shown import Shown
from SpineUSSegmentationLib.sections.vertebrae import add_vertebrae, take_points_name
from SpineUSSegmentationLib.sections.visit import add_visit


def add_scoliosis(panel: Panel) -> Callable[[], Steps[None]]:
    """Returns what measures the chosen sweep."""
    shown = Shown(panel, list_measurer(panel))

    def sample() -> Steps[None]:
        yield from take_scan(panel, (yield from sample_sweep()).scan, "Simulated sweep")
        panel.source.state.set(keys.START, "sacrum")

    def warning() -> str:
        if node := shown.listed():
            return _("These angles are of the points in {name}.").format(name=node.GetName())
        if not shown.was_measured():
            return ""
        if not panel.holds(shown.sweep_is_current):
            return _(
                "OUT OF DATE. The sweep, its settings or its frames have changed. Measure it again."
            )
        is_missing = spine.is_wanted(panel.source, panel.state) and shown.spine() is None
        return _("The vertebrae are not fitted yet. Measure again to fit them.") * is_missing

    def withhold() -> None:
        if panel.entered and shown.was_measured():
            is_current = panel.holds(shown.sweep_is_current)
            curve_view.withhold(panel.source, shown.has_points(), is_current)
            spine_view.withhold(panel.source, shown.spine() is not None)

    def move_projection() -> None:
        if shown.has_points():
            panel.run(curve.reproject(panel.source, panel.state), quiet=True)

    form = panel.form(_("Scoliosis"), lambda: True)
    tip = _("Simulate a sweep of a back with scoliosis. For your own, press Open file.")
    form.buttons(Button(_("Sample sweep"), sample, tip))
    measure = _add_measuring(form.when(panel.has_scan), shown)
    form.note(warning, lambda: "" if shown.listed() else SHADES["doubtful"])
    add_angles(form, shown)
    add_parameters(form, ProjectionParameters, move_projection)
    add_vertebrae(form.part(_("Check the vertebrae")), shown)
    add_points(form.part(_("Check the process points")).when(shown.has_points), shown)
    add_visit(form.part(_("Visits and report"), folded=False).when(shown.has_result), shown)
    options = form.part(_("Point lists and settings"))
    add_point_list(options, shown)
    _add_settings(options, shown)
    panel.on_refresh.append(withhold)
    return measure


def _add_settings(form: Form, shown: Shown) -> None:
    panel = shown.panel

    def changed() -> None:
        redraw(panel)
        is_fitted = shown.sweep_is_current() and panel.source.state.get(keys.SPINE)
        if is_fitted and spine.is_wanted(panel.source, panel.state) and not shown.spine():
            panel.run(spine.refit(panel.source, panel.state), quiet=True)

    form.check(
        _("Fit the vertebrae"),
        lambda: panel.state.get(keys.FIT_SPINE),
        lambda wanted: panel.state.set(keys.FIT_SPINE, wanted),
        _("Without this only the spinous process angle is measured, which is quicker."),
    )
    add_parameters(form, CurveParameters, changed)
    form.when(lambda: panel.has_scan() and panel.source.clip).node(
        _("Probe pose"),
        "LinearTransform",
        lambda: panel.source.node.GetParentTransformNode(),
        lambda pose: panel.source.node.SetAndObserveTransformNodeID(pose and pose.GetID()),
        _("For a sequence that Slicer loaded: the transform that places its pixels in the room."),
    )


def _add_measuring(form: Form, shown: Shown) -> Callable[[], Steps[None]]:
    panel = shown.panel

    def measure() -> Steps[None]:
        source, settings = panel.source, panel.state
        fits = spine.is_wanted(source, settings)
        yield from portion(curve.survey(source, settings), 0, 0.35 if fits else 1)
        yield Writing(0.35 if fits else 1, "Showing the result")
        update_frame(panel, tuned=True)  # the other frames' labels follow as they are shown
        settings.link(point_list.ROLE, None)
        corrections.show_guides(source, panel.field, False)
        redraw(panel)
        look()
        if fits:
            yield from portion(spine.refit(source, settings), 0.35, 0.85)
            yield from portion(take_points_name(shown), 0.85, 1)
            redraw(panel)
            look()

    def look() -> None:
        if shown.has_points():
            axes = curve.measurement(panel.source, panel.state).processes.axes
            curve_view.show_from_behind(panel.source, axes)
            if saved := shown.spine():
                spine_view.look(panel.source, saved)

    def restore() -> None:
        """Segment Editor puts the frames into every view, and a preset can change the line."""
        if shown.has_points():
            curve_view.show_projection(panel.source)
            redraw(panel)

    def state_start(start: str | None) -> Steps[None] | None:
        panel.source.state.set(keys.START, start)
        return measure() if shown.has_points() else None

    add_start(form, state_start)
    tip = _("Find the spinous processes, and fit the vertebrae. Your edits are kept.")
    form.buttons(Button(_("Measure the angle"), measure, tip), main=True)
    panel.on_scan.append(look)
    panel.on_enter.append(restore)
    return measure


def add_start(form: Form, put: Callable[[str | None], object]) -> None:
    form.choice(
        _("Sweep began at"),
        {
            _("Not stated: no sides, levels or vertebrae"): None,
            _("the neck"): "neck",
            _("the sacrum"): "sacrum",
        },
        lambda: form.panel.source.state.get(keys.START),
        put,
        _("This settles head and foot. A wrong answer swaps left and right."),
    )
