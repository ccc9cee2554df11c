"""Small conversions that all scene code shares."""

from collections.abc import Sequence
from functools import reduce
from itertools import takewhile
from typing import Any, TypeAlias

import numpy as np
import slicer
import slicer.util
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from spineus.arrays import Array
from spineus.errors import InputError

Node: TypeAlias = Any  # a vtkMRMLNode; Slicer ships no types
Colour: TypeAlias = tuple[float, float, float]


def add_node(kind: str, name: str) -> Node:
    """A new node such as "Model" or "MarkupsLine", ready to be shown."""
    scene = slicer.mrmlScene
    node = scene.AddNewNodeByClass(f"vtkMRML{kind}Node", scene.GenerateUniqueName(name))
    if node.IsA("vtkMRMLDisplayableNode") and not node.IsA("vtkMRMLTransformNode"):
        node.CreateDefaultDisplayNodes()
    return node


def remove_node(node: Node | None) -> None:
    """With its display nodes, which the scene itself would keep."""
    if node is None:
        return
    count = node.GetNumberOfDisplayNodes() if node.IsA("vtkMRMLDisplayableNode") else 0
    for each in (node, *(node.GetNthDisplayNode(n) for n in range(count))):
        if each is not None and in_scene(each):
            slicer.mrmlScene.RemoveNode(each)


def in_scene(node: Node) -> bool:
    return bool(slicer.mrmlScene.IsNodePresent(node))


def singleton(kind: str, tag: str = "Singleton") -> Node:
    return slicer.mrmlScene.GetSingletonNode(tag, f"vtkMRML{kind}Node")


def set_visible(node: Node | None, visible: bool) -> None:
    if node is not None:
        node.SetDisplayVisibility(visible)


def is_visible(node: Node | None) -> bool:
    return node is not None and bool(node.GetDisplayVisibility())


def to_array(matrix: Any) -> Array:
    return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))


def to_vtk(matrix: Array) -> Any:
    return slicer.util.vtkMatrixFromArray(matrix)


def ijk_to_ras(volume: Node) -> Array:
    """The volume's own geometry, before any parent transform."""
    matrix = vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return to_array(matrix)


def to_parent(transform: Node) -> Array:
    if not transform.IsLinear():
        raise InputError(
            f"The scan lies under the warping transform {transform.GetName()}, which bends its "
            "beam. Take it out of that transform in the Data module."
        )
    matrix = vtkMatrix4x4()
    transform.GetMatrixTransformToParent(matrix)
    return to_array(matrix)


def parents(node: Node) -> list[Node]:
    """The transforms above a node, nearest first."""
    parent = node.GetParentTransformNode()
    return [] if parent is None else [parent, *parents(parent)]


def to_world(node: Node, short_of: Sequence[Node | None] = ()) -> Array:
    """Through its parents, or only as far as the first of them that is one of `short_of`."""
    passed = takewhile(lambda above: above not in short_of, parents(node))
    return reduce(lambda matrix, above: to_parent(above) @ matrix, passed, np.eye(4))


def put_pixels(volume: Node, pixels: Array, matrix: Array) -> None:
    with slicer.util.NodeModify(volume):
        volume.SetIJKToRASMatrix(to_vtk(matrix))
        # Given a plain 2D array, Slicer would store it as 64-bit floats.
        slicer.util.updateVolumeFromArray(volume, storable(pixels).reshape(-1, *pixels.shape[-2:]))


def storable(pixels: Array) -> Array:
    """Slicer's volumes hold neither bool nor 64-bit integers."""
    if pixels.dtype == bool:
        return pixels.astype(np.uint8)
    return pixels.astype(np.float32) if pixels.dtype.itemsize == 8 else pixels
