"""The patient's own vertebrae, from a segmentation of their CT or MR, and that scan over ours."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import slicer
import slicer.util

from spineus.errors import InputError
from spineus.mrml import views
from spineus.mrml.nodes import Node, ijk_to_ras, to_vtk, to_world
from spineus.mrml.request import digest, rounded
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.registration import Fit, patient_model
from spineus.shape import Level, Mesh, SpineModel
from spineus.shape.levels import in_usual_chain
from spineus.steps import Steps
from SSMRegistrationLib.scene.keys import FitRole

SURFACE = "Closed surface"
EDIT_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentModified,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,  # hardening one moves the bones
)
CT_OPACITY = 0.4


def digest_of(source: Source) -> str | None:
    """It changes with any edit of the vertebrae, and not when they are saved and reopened."""
    if source.state.node(FitRole.OWN_BONES) is None:
        return None
    bones = _surfaces(source).items()
    return digest({x: rounded([*m.vertices.mean(axis=0), m.vertices.std()], 3) for x, m in bones})


def model_of(source: Source, level: str | None) -> Steps[SpineModel]:
    if level is None:
        raise InputError("Choose the level. It says which of the patient's bones to fit.")
    if State.is_ours(source.state.nodes(FitRole.OWN_BONES)[0]):
        raise InputError(
            "These vertebrae were made from a fit, so they would only confirm it. "
            "Choose a segmentation of the patient's CT or MR, or none."
        )
    making = patient_model(_surfaces(source), level)
    return source.remember_steps("own model", (digest_of(source), level), making)


def _surfaces(source: Source) -> dict[str, Mesh]:
    """Of the segments that name one level, in the segmentation's own coordinates."""
    segmentation = source.state.nodes(FitRole.OWN_BONES)[0].GetSegmentation()
    segments = {key: segmentation.GetSegment(key) for key in segmentation.GetSegmentIDs()}
    levels = {
        key: x.value for key, each in segments.items() if (x := Level.of_bone(each.GetName()))
    }
    stored = segmentation.GetSourceRepresentationName()
    stamps = [(x, segments[key].GetRepresentation(stored).GetMTime()) for key, x in levels.items()]

    def convert() -> dict[str, Mesh]:
        copy = slicer.vtkSegmentation()  # so that the user's node gains no surfaces
        copy.SetSourceRepresentationName(stored)
        for key in levels:
            segment = slicer.vtkSegment()
            segment.DeepCopy(segments[key])
            copy.AddSegment(segment, key)
        copy.CreateRepresentation(SURFACE)
        parts = defaultdict(list)  # TotalSegmentator keeps S1 apart from the rest of the sacrum
        for key, level in levels.items():
            surface = copy.GetSegment(key).GetRepresentation(SURFACE)
            if surface and surface.GetNumberOfPolys():
                parts[level].append(Mesh.from_polydata(surface).outward())
        return {level: Mesh.joined(each) for level, each in in_usual_chain(parts).items()}

    return source.remember("own bones", stamps, convert)


def put_transforms(source: Source, fit: Fit, earlier: Iterable[str]) -> None:
    hide_ct(source)
    for level in {*earlier} - {*fit.transforms}:
        source.state.remove(_role(level))
    for level, matrix in fit.transforms.items():
        node = source.state.ensure(_role(level), "LinearTransform", f"{level} to {source.name}")
        node.SetMatrixTransformToParent(to_vtk(matrix))


def transform_of(source: Source, level: str) -> Node | None:
    return source.state.node(_role(level))


def show_ct(source: Source, level: str) -> None:
    """Over the scan, as one vertebra's transform places it. The user's own node is not moved."""
    ct, bones = map(source.state.node, (FitRole.CT, FitRole.OWN_BONES))
    if ct is None or bones is None:
        raise InputError("Choose the CT or MR on which the bones were segmented.")
    shown = source.state.ensure(FitRole.CT_OVERLAY, "ScalarVolume", f"{ct.GetName()} over the scan")
    shown.SetSaveWithScene(False)
    shown.SetAndObserveImageData(ct.GetImageData())
    fitted = [transform_of(source, x) for x in Level]  # the user may have put either under one
    to_bones = np.linalg.inv(to_world(bones, fitted)) @ to_world(ct, fitted)
    shown.SetIJKToRASMatrix(to_vtk(to_bones @ ijk_to_ras(ct)))
    shown.SetAndObserveTransformNodeID(source.state.nodes(_role(level))[0].GetID())
    shown.CreateDefaultDisplayNodes()
    if greys := ct.GetDisplayNode():
        shown.GetDisplayNode().CopyContent(greys)
    slicer.util.setSliceViewerLayers(foreground=shown, foregroundOpacity=CT_OPACITY)


def ct_level(source: Source, levels: Iterable[str]) -> str | None:
    """The vertebra by which the CT is placed, if it is shown."""
    if not views.is_overlaid(shown := source.state.node(FitRole.CT_OVERLAY)):
        return None
    parent = shown and shown.GetParentTransformNode()
    return next((level for level in levels if transform_of(source, level) is parent), None)


def hide_ct(source: Source) -> None:
    if views.is_overlaid(source.state.node(FitRole.CT_OVERLAY)):
        views.overlay(None)
    source.state.remove(FitRole.CT_OVERLAY)


def _role(level: str) -> str:
    return f"transform {level}"
