"""What a user does in Slicer's other modules."""

import numpy as np
import slicer
import slicer.util
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from spineus.mrml.nodes import add_node
from spineus.mrml.segments import new_segment
from spineus.shape import mean_spine


def paint(segmentation, segment_id, mask, volume):
    """Add to a segment through the call that Segment Editor's brush uses."""
    stroke, matrix = slicer.vtkOrientedImageData(), vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    stroke.SetImageToWorldMatrix(matrix)
    stroke.SetDimensions(mask.shape[::-1])
    stroke.GetPointData().SetScalars(numpy_to_vtk(mask.astype(np.uint8).ravel(), deep=True))
    settings = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
    editor = slicer.vtkSlicerSegmentEditorLogic()
    editor.SetMRMLScene(slicer.mrmlScene)
    editor.SetSegmentEditorNode(settings)
    editor.SetSegmentationNode(segmentation)
    editor.SetSourceVolumeNode(volume)
    editor.ModifySegmentByLabelmap(
        segmentation, segment_id, stroke, editor.ModificationModeAdd, False, False
    )
    editor.SetMRMLScene(None)
    slicer.mrmlScene.RemoveNode(settings)


def put_under(node, matrix):
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(matrix))
    node.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def load_volume(path):
    """Read a file with Slicer's own reader, as Add Data does, and show it."""
    logic = slicer.modules.volumes.logic()
    node = logic.AddArchetypeVolume(str(path), path.stem, 4)  # 4: this file alone, not a series
    _show(node, "SetActiveVolumeID")
    return node


def load_label_map(path):
    node = slicer.modules.volumes.logic().AddArchetypeVolume(str(path), path.stem, 1 + 4)
    _show(node, "SetActiveLabelVolumeID")
    return node


def _show(node, make_active):
    """Add Data puts all of the selection's volumes into the views, and not just the new one."""
    logic = slicer.modules.volumes.logic().GetMRMLApplicationLogic()
    getattr(logic.GetSelectionNode(), make_active)(node.GetID())
    logic.PropagateVolumeSelection()


def vertebrae_node(levels, to_ct):
    """A CT's segmentation, of the mean spine's bones."""
    node = add_node("Segmentation", "CT labels")
    node.GetSegmentation().SetSourceRepresentationName("Closed surface")
    for level in levels:
        segment = new_segment(level)
        segment.SetName(f"{level} vertebra")
        segment.AddRepresentation("Closed surface", mean_spine()[level].moved(to_ct).to_polydata())
        node.GetSegmentation().AddSegment(segment, level)
    return node
