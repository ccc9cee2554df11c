"""Label arrays into and out of segmentation nodes. Value 1 is the first name, and so on."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import slicer
import slicer.util
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from spineus.arrays import Array, box_around
from spineus.io.terminology import term
from spineus.mrml import nodes
from spineus.mrml.nodes import Node

Box: TypeAlias = Sequence[range]  # [k, j, i]

LABELMAP = "Binary labelmap"
EDIT_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentRemoved,
)


def write_labels(
    node: Node, names: Sequence[str], labels: Array, ijk_to_ras: Array, *, crop: bool = False
) -> None:
    """Replace the named segments, and leave any others. A segment's ID is its first name.

    With `crop`, only the box around the labels takes memory, as after an edit in Slicer.
    """
    whole = [range(side) for side in labels.shape]
    image = _grid(ijk_to_ras, box := box_around(labels) if crop else whole)
    values = np.asarray(labels[_slices(box, whole)], np.uint8)
    image.GetPointData().SetScalars(numpy_to_vtk(values.ravel(), deep=True))
    segmentation = node.GetSegmentation()
    converter = slicer.vtkSegmentationConverter
    with slicer.util.NodeModify(node):
        segmentation.SetConversionParameter(
            converter.GetReferenceImageGeometryParameterName(),
            converter.SerializeImageGeometry(_grid(ijk_to_ras, whole)),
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
    grid = _grid(ijk_to_ras, box)
    layers: dict[Node, tuple[Array, Array]] = {}  # segments usually share one
    for value, identifier in reversed(list(enumerate(ids, 1))):
        segment = node and node.GetSegmentation().GetSegment(identifier)
        stored = segment and segment.GetRepresentation(LABELMAP)
        if segment is None or stored is None or stored.IsEmpty():
            continue
        if stored not in layers:
            layers[stored] = _overlap(labels, box, _resampled(stored, grid))
        part, values = layers[stored]
        np.copyto(part, np.uint8(value), where=values == segment.GetLabelValue())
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
    return image if is_ours and _aligned(image, grid) and _box(image) == _box(grid) else None


def _resampled(stored: Node, grid: Node) -> Node:
    if _aligned(stored, grid):
        return stored
    image, resampler = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageDataResample
    resampler.ResampleOrientedImageToReferenceOrientedImage(stored, grid, image)
    return image


def _aligned(image: Node, grid: Node) -> bool:
    return bool(slicer.vtkOrientedImageDataResample.DoGeometriesMatch(image, grid))


def _overlap(labels: Array, box: Box, image: Node) -> tuple[Array, Array]:
    """Views of the pixels that the labels in a box have in common with an image on their grid."""
    sides = zip(box, _box(image), strict=True)
    common = [range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in sides]
    if not all(common) or image.GetPointData().GetScalars() is None:
        return labels[:0], labels[:0]
    return labels[_slices(common, box)], _values(image)[_slices(common, _box(image))]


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
