"""A sweep's points with the history of their edits, and the measurement that follows from them."""

from dataclasses import replace

from spineus.errors import InputError
from spineus.findings.curve import Failure
from spineus.io.processes import as_points, from_points
from spineus.mrml import views
from spineus.mrml.nodes import put_pixels, set_visible
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.parameters import used_values
from spineus.scan import Scan
from spineus.scan.axes import is_sagittal, sweep_axes
from spineus.scoliosis import (
    CurveParameters,
    Measurement,
    Processes,
    measure_or_fail,
    survey_sweep,
    transverse_axes,
)
from spineus.scoliosis.naming import can_name_points, named_by
from spineus.scoliosis.survey import (
    ProjectionParameters,
    project_under_tips,
    survey_sagittal,
)
from spineus.segmentation import Segmentation, SegmentationParameters, find_processes
from spineus.steps import Steps, portion
from SpineUSSegmentationLib.scene import classifiers, keys, spine
from SpineUSSegmentationLib.scene.amended import as_amended
from SpineUSSegmentationLib.scene.keys import Role
from SpineUSSegmentationLib.scene.requests import SurveyRequest
from SpineUSSegmentationLib.scene.result import Result

UNDO_DEPTH = 30
MOVED = "moved"  # the reason for hiding points that no longer lie on the sweep


def survey(source: Source, settings: State) -> Steps[None]:
    """Find the points again. Edits to earlier ones are carried over."""
    source.check_scale()
    yield from source.digested()
    request = SurveyRequest.of(source, settings)
    scan = yield from portion(source.read(), 0, 0.05)
    field, depth = source.field(), settings.parameters(ProjectionParameters)
    axes = (sweep_axes if spine.is_wanted(source, settings) else transverse_axes)(
        scan, field, request.start
    )
    if not scan.calibrated:
        raise InputError("The sweep has no pixel size. Put it under its ImageToProbe transform.")
    record = keys.SurveyRecord(
        request.digest, request.placement, {}, {}, is_sagittal(scan, field, axes)
    )
    if record.is_sagittal:
        result = yield from portion(survey_sagittal(scan, field, axes, depth), 0.05, 1)
    else:
        inputs = request.segmentation.digest, request.placement
        steps = source.remember_steps("sweep", inputs, _finds(source, settings, scan))
        found = replace((yield from portion(steps, 0.05, 0.8)), scan=scan)
        labels = Result(source)
        yield from portion(labels.notice_all(), 0.8, 0.86)
        log = labels.log
        record = keys.SurveyRecord(
            replace(request, amended=log.checksums(log.amended)).digest,
            request.placement,
            used_values(found.parameters),
            found.classifier_record,
        )
        amended = yield from portion(as_amended(found, labels), 0.86, 0.88)
        result = yield from portion(survey_sweep(amended, request.start, depth), 0.88, 1)

    state, earlier = source.state, processes(source)
    state.unhide(MOVED)
    if earlier is not None and not is_in_place(source):
        # Those positions belong to another calibration, so their handles are only set aside.
        if (handles := state.node(Role.HANDLES)) is not None:
            handles.SetName(f"{handles.GetName()} (before the sweep was moved)")
            set_visible(handles, False)
        state.link(Role.HANDLES, None)
        earlier = None
    _put_projection(source, result.projection)
    state.set(keys.SURVEY, record)
    state.set(keys.TIP_DEPTHS, result.depths_mm)
    state.clear(keys.POINT_HISTORY, keys.CHOSEN_POINT)
    _store(source, result.processes.with_edits_of(earlier) if earlier else result.processes)


def reproject(source: Source, settings: State) -> Steps[None]:
    """Show the back at another depth. The picture stays in its plane, and so do the handles."""
    scan, points = (yield from portion(source.read(), 0, 0.1)), processes(source)
    assert points is not None
    depths, parameters = (
        source.state.get(keys.TIP_DEPTHS),
        settings.parameters(ProjectionParameters),
    )
    steps = project_under_tips(scan, source.field(), points.axes, depths, parameters)
    _put_projection(source, (yield from portion(steps, 0.1, 1)))


def _put_projection(source: Source, projection: Scan) -> None:
    node = source.state.ensure(Role.PROJECTION, "ScalarVolume", f"{source.name} projection")
    put_pixels(node, projection.pixels, projection.ijk_to_ras)
    views.set_window(node, 1.35 * projection.pixels)  # dim enough for its labels


def _finds(source: Source, settings: State, scan: Scan) -> Steps[Segmentation]:
    """Without the frames and labels, which the user may yet delete from the scene."""
    parameters = settings.parameters(SegmentationParameters)
    found = yield from find_processes(
        scan, parameters, classifiers.in_use(settings), source.field()
    )
    return replace(found, scan=source.sample(), drawings={}, pictures=None)


def is_current(source: Source, settings: State) -> bool:
    """Whether measuring again would find the same points, on the same sides."""
    last = source.state.get(keys.SURVEY)
    return last is not None and last.request == SurveyRequest.of(source, settings).digest


def is_in_place(source: Source) -> bool:
    """Whether the points still lie on the sweep, which may have been moved or scaled."""
    last = source.state.get(keys.SURVEY)
    return last is not None and last.placement == source.placement()


def processes(source: Source) -> Processes | None:
    """As the user has them, without the levels that the vertebrae lend."""
    state, stored = source.state, source.state.get(keys.POINTS)
    if stored is None:
        return None
    # The points carry their axes, so a sweep without any needs a record of its own.
    return from_points(list(stored)) if stored else Processes((), state.get(keys.AXES))


def measurement(source: Source, settings: State) -> Measurement:
    state, parameters = source.state, settings.parameters(CurveParameters)
    last, saved = state.get(keys.SURVEY), state.get(keys.SPINE)
    if not (last and saved and settings.get(keys.FIT_SPINE)) or (
        (saved.placement, saved.start) != (last.placement, state.get(keys.START))
        or not (can_name_points(saved.findings) or saved.corrections.name)
    ):
        saved = None

    def measure() -> Measurement:
        points = processes(source) or Processes(())
        if last and last.is_sagittal:
            return Measurement.failed(points, parameters, Failure.SAGITTAL())
        tips = {level: each.tip for level, each in saved.vertebrae.items()} if saved else {}
        return measure_or_fail(named_by(points, tips), parameters)

    inputs = state.get(keys.POINTS), parameters, last, saved and saved.request
    return source.remember("measurement", inputs, measure)


def forget_names(source: Source) -> None:
    if (points := processes(source)) and any(point.level for point in points.points):
        edit(source, replace(points, points=tuple(replace(p, level=None) for p in points.points)))


def edit(source: Source, edited: Processes, gesture: str | None = None) -> None:
    """Edits in a row with the same `gesture`, such as one drag, are undone as one."""
    state = source.state
    if gesture is None or gesture != state.get(keys.GESTURE):
        history = (*state.get(keys.POINT_HISTORY), state.get(keys.POINTS))
        state.set(keys.POINT_HISTORY, history[-UNDO_DEPTH:])
    _store(source, edited, gesture)


def undo(source: Source) -> None:
    state, history = source.state, source.state.get(keys.POINT_HISTORY)
    state.set(keys.POINTS, history[-1])
    state.set(keys.POINT_HISTORY, history[:-1])
    state.clear(keys.CHOSEN_POINT, keys.GESTURE)


def _store(source: Source, points: Processes, gesture: str | None = None) -> None:
    source.state.set(keys.POINTS, tuple(as_points(points)))
    source.state.set(keys.AXES, points.axes)
    source.state.set(keys.GESTURE, gesture)
