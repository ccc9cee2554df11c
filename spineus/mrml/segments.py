"""Label arrays into and out of segmentation nodes. Value 1 is the first name, and so on."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import slicer
import slicer.util
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from spineus.arrays import Array
from spineus.io.terminology import term
from spineus.mrml import nodes
from spineus.mrml.nodes import Node

Box: TypeAlias = Sequence[range]  # [k, j, i]

LABELMAP = "Binary labelmap"
EDIT_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentRemoved,
)


def write_labels(node: Node, names: Sequence[str], labels: Array, ijk_to_ras: Array) -> None:
    """Replace the named segments, and leave any others. A segment's ID is its first name."""
    image = _grid(ijk_to_ras, tuple(map(range, labels.shape)))
    image.GetPointData().SetScalars(numpy_to_vtk(np.asarray(labels, np.uint8).ravel(), deep=True))
    segmentation = node.GetSegmentation()
    converter = slicer.vtkSegmentationConverter
    with slicer.util.NodeModify(node):
        segmentation.SetConversionParameter(
            converter.GetReferenceImageGeometryParameterName(),
            converter.SerializeImageGeometry(image),
        )
        for value, name in enumerate(names, 1):
            segment = segmentation.GetSegment(segment_id(name)) or new_segment(name)
            segment.SetLabelValue(value)
            segment.AddRepresentation(LABELMAP, image)
            if segmentation.GetSegment(segment_id(name)) is None:
                segmentation.AddSegment(segment, segment_id(name))
        image.Modified()


def write_part(
    node: Node, names: Sequence[str], labels: Array, ijk_to_ras: Array, box: Box, whole: Box
) -> None:
    """`write_labels` within a box, in place unless an editor has rearranged the layers."""
    ids = [segment_id(name) for name in names]
    if image := _own_layer(node, ids, _grid(ijk_to_ras, whole)):
        _values(image)[_slices(box, whole)] = labels
        image.GetPointData().GetScalars().Modified()
        image.Modified()
    else:
        merged = read_labels(node, ids, ijk_to_ras, whole)
        merged[_slices(box, whole)] = labels
        write_labels(node, names, merged, ijk_to_ras)


def add_segments(node: Node, names: Sequence[str]) -> None:
    """Empty segments to paint in, where they are missing."""
    for name in names:
        if node.GetSegmentation().GetSegment(segment_id(name)) is None:
            node.GetSegmentation().AddSegment(new_segment(name), segment_id(name))


def read_labels(node: Node | None, ids: Sequence[str], ijk_to_ras: Array, box: Box) -> Array:
    """The segments within a box of a grid. Where they overlap, the earlier one wins."""
    labels = np.zeros([len(side) for side in box], np.uint8)
    layers: dict[Node, Array] = {}  # segments usually share one
    for value, identifier in reversed(list(enumerate(ids, 1))):
        segment = node and node.GetSegmentation().GetSegment(identifier)
        stored = segment and segment.GetRepresentation(LABELMAP)
        if segment is None or stored is None or stored.IsEmpty():
            continue
        if stored not in layers:
            layers[stored] = _values_on(stored, _grid(ijk_to_ras, box))
        if layers[stored].shape == labels.shape:  # else the segment lies outside the box
            np.copyto(labels, np.uint8(value), where=layers[stored] == segment.GetLabelValue())
    return labels


def move_onto(node: Node, volume: Node) -> None:
    """Give a segmentation the geometry of the volume on whose pixels it was drawn."""
    grid, converter = slicer.vtkOrientedImageData(), slicer.vtkSegmentationConverter
    name = converter.GetReferenceImageGeometryParameterName()
    stated = node.GetSegmentation().GetConversionParameter(name)
    if not (stated and converter.DeserializeImageGeometry(stated, grid, False)):
        return
    grid.GetImageToWorldMatrix(matrix := vtkMatrix4x4())
    change = nodes.ijk_to_ras(volume) @ np.linalg.inv(nodes.to_array(matrix))
    has_moved = not np.allclose(change, np.eye(4), atol=1e-3)
    if has_moved and grid.GetDimensions() == volume.GetImageData().GetDimensions():
        node.ApplyTransformMatrix(nodes.to_vtk(change))


def segment_id(name: str) -> str:
    return name.replace(" ", "_")


def new_segment(name: str) -> Node:
    segment = slicer.vtkSegment()
    segment.SetName(name)
    segment.SetColor(*term(name).colour)
    segment.SetTag("TerminologyEntry", term(name).terminology)
    return segment


def _own_layer(node: Node, ids: Sequence[str], grid: Node) -> Node | None:
    """The image that holds these segments and no others, if it is as `write_labels` left it."""
    segmentation = node.GetSegmentation()
    segments = {key: segmentation.GetSegment(key) for key in segmentation.GetSegmentIDs()}
    image = segments[ids[0]].GetRepresentation(LABELMAP) if ids[0] in segments else None
    held = {
        key: segment.GetLabelValue()
        for key, segment in segments.items()
        if segment.GetRepresentation(LABELMAP) is image
    }
    is_ours = image and held == {key: value for value, key in enumerate(ids, 1)}
    return image if is_ours and _covers(image, grid) and _box(image) == _box(grid) else None


def _values_on(stored: Node, grid: Node) -> Array:
    if _covers(stored, grid):
        return _values(stored)[_slices(_box(grid), _box(stored))]
    image, resampler = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageDataResample
    resampler.ResampleOrientedImageToReferenceOrientedImage(stored, grid, image)
    return np.empty(0) if image.GetPointData().GetScalars() is None else _values(image)


def _covers(image: Node, grid: Node) -> bool:
    """Whether every pixel of the grid is one of the image's."""
    sides = zip(_box(image), _box(grid), strict=True)
    holds = all(own.start <= side.start and side.stop <= own.stop for own, side in sides)
    return holds and bool(slicer.vtkOrientedImageDataResample.DoGeometriesMatch(image, grid))


def _values(image: Node) -> Array:
    """A view, through which the image can be changed."""
    values = vtk_to_numpy(image.GetPointData().GetScalars())
    return np.asarray(values.reshape(image.GetDimensions()[::-1]))


def _box(image: Node) -> Box:
    ends = image.GetExtent()
    return [range(ends[axis], ends[axis + 1] + 1) for axis in (4, 2, 0)]


def _slices(box: Box, within: Box) -> tuple[slice, ...]:
    sides = zip(box, within, strict=True)
    return tuple(slice(side.start - outer.start, side.stop - outer.start) for side, outer in sides)


def _grid(ijk_to_ras: Array, box: Box) -> Node:
    image = slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(nodes.to_vtk(ijk_to_ras))
    image.SetExtent([end for side in reversed(box) for end in (side[0], side[-1])])
    return image
