"""A fit as a segmentation node, as files, and against the user's own points."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkPolyData

from spineus.errors import InputError
from spineus.mrml.segments import new_segment
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.report.fit import write_fit
from spineus.shape import LUMBAR
from spineus.steps import Steps, portion
from SSMRegistrationLib.scene import targets
from SSMRegistrationLib.scene.fitting import GROUPS, fit_of, landmarks_in, named_points


def write_folder(source: Source, settings: State, folder: Path) -> Steps[None]:
    fit, plan = yield from portion(fit_of(source, settings), 0, 0.8)
    if fit.verdict != source.state.get("fit")["verdict"] or not targets.were_planned(source, plan):
        raise InputError(
            "Fitting this saved scan again gives a slightly different plan from the one shown. "
            "Press Fit, check the result, and export again."
        )
    landmarks = landmarks_in(source.state.node("landmarks"), fit.model)
    groups = (settings.parameters(group).values() for group in GROUPS)
    record = {
        "stated_cranial": source.state.get("cranial"),
        "landmarks": [asdict(landmark) for landmark in landmarks],
        "parameters": {name: value for values in groups for name, value in values.items()},
    }
    yield from portion(write_fit(folder, fit, plan, record), 0.8, 1)


def make_segmentation(source: Source) -> None:
    """A new node each time, since it is the user's to edit."""
    node = source.state.add("Segmentation", f"{source.name} vertebrae")
    node.SetReferenceImageGeometryParameterFromVolumeNode(source.node)
    node.GetSegmentation().SetSourceRepresentationName("Closed surface")
    for level in LUMBAR:
        if (model := source.state.node(level)) is not None:
            segment = new_segment(level)
            surface = vtkPolyData()
            surface.DeepCopy(model.GetPolyData())
            segment.AddRepresentation("Closed surface", surface)
            node.GetSegmentation().AddSegment(segment, level)


def measure_errors(source: Source, settings: State) -> Steps[None]:
    node = source.state.node("check points")
    if not named_points(node):
        raise InputError("Choose a point list that you placed on bone.")
    fit, _ = yield from fit_of(source, settings)
    points = zip(named_points(node), landmarks_in(node, fit.model), strict=True)
    apart = [(label, point.distance_mm(fit.spine)) for (label, _), point in points]
    rms = float(np.sqrt(np.mean([error**2 for _, error in apart])))
    rows = [*apart, ("Root mean square", rms)]
    source.state.set("errors", {"points": _check_points(source), "rows": rows})


def errors(source: Source) -> list[tuple[str, float]]:
    """As last measured, unless the points have changed since."""
    stored = source.state.get("errors", {})
    return list(stored["rows"]) if stored.get("points") == _check_points(source) else []


def _check_points(source: Source) -> list[object]:
    points = named_points(source.state.node("check points"))
    return [[label, ras.round(2).tolist()] for label, ras in points]
