"""A fit as a segmentation node, as files, and against the user's own points."""

from dataclasses import asdict
from pathlib import Path

from vtkmodules.vtkCommonDataModel import vtkPolyData

from spineus.errors import InputError
from spineus.mrml import markups
from spineus.mrml.request import digest
from spineus.mrml.segments import new_segment
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.parameters import used_values
from spineus.planning.drawn import measure_drawn
from spineus.planning.surroundings import Surroundings
from spineus.report.fit import write_fit
from spineus.steps import Steps, portion
from SSMRegistrationLib.scene import keys
from SSMRegistrationLib.scene.fitting import landmarks_of, shown_fit
from SSMRegistrationLib.scene.keys import FitRole
from SSMRegistrationLib.scene.requests import PlanRequest, selected_points
from SSMRegistrationLib.scene.vertebrae import colour_by, saved_fit


def write_folder(source: Source, settings: State, folder: Path) -> Steps[None]:
    """The plan is the one that is shown, and is not searched for again."""
    request, plan = PlanRequest.of(source, settings), source.state.get(keys.PLAN)
    fit = yield from portion(shown_fit(source, settings), 0, 0.5)
    landmarks = landmarks_of(request.fit.landmarks, fit.model)
    record = {
        "stated_cranial": request.fit.cranial,
        "landmarks": [asdict(landmark) for landmark in landmarks],
        "parameters": used_values(*request.parameters),
    }
    ends = markups.positions(source.state.node(FitRole.OWN_PATH))
    drawn = measure_drawn(Surroundings(fit), plan.targets.values(), ends) if len(ends) else None
    yield from portion(write_fit(folder, fit, plan, record, drawn), 0.5, 1)


def make_segmentation(source: Source) -> None:
    """A new node each time, since it is the user's to edit."""
    colour_by(source, None)  # a segmentation is coloured by level
    state, role = source.state, FitRole.SEGMENTATIONS
    node = state.add("Segmentation", f"{source.name} vertebrae")
    state.link_all(role, [*state.nodes(role), node])
    node.SetReferenceImageGeometryParameterFromVolumeNode(source.node)
    node.GetSegmentation().SetSourceRepresentationName("Closed surface")
    for level in saved_fit(source).vertebrae:
        if (model := source.state.node(level)) is not None:
            segment = new_segment(level)
            surface = vtkPolyData()
            surface.DeepCopy(model.GetPolyData())
            segment.AddRepresentation("Closed surface", surface)
            node.GetSegmentation().AddSegment(segment, level)


def measure_errors(source: Source, settings: State) -> Steps[None]:
    if not (points := selected_points(source.state.node(FitRole.CHECK_POINTS))):
        raise InputError("Choose a point list that you placed on bone.")
    fit = yield from shown_fit(source, settings)
    distances = (landmark.distance_mm(fit.spine) for landmark in landmarks_of(points, fit.model))
    source.state.set(keys.ERRORS, keys.LandmarkErrors(digest(points), tuple(distances)))


def errors(source: Source) -> list[tuple[str, float]]:
    """Each point's label and distance as last measured, unless the points have changed since."""
    points = selected_points(source.state.node(FitRole.CHECK_POINTS))
    last = source.state.get(keys.ERRORS)
    if last is None or last.points != digest(points):
        return []
    return [(point.label, mm) for point, mm in zip(points, last.distances_mm, strict=True)]
