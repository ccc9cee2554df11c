"""Meshes as model nodes."""

from collections.abc import Mapping, Sequence

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

from spineus.arrays import Array
from spineus.mrml.nodes import Colour, Node
from spineus.shape import Mesh


def put_mesh(model: Node, mesh: Mesh, values: Mapping[str, Array] | None = None) -> None:
    """`values` are named numbers for each vertex, by which the model can be coloured."""
    polydata = Mesh(mesh.vertices.astype(np.float32), mesh.faces).to_polydata()
    polydata.GetPointData().SetNormals(_vtk_array("Normals", mesh.normals()))
    for name, numbers in (values or {}).items():
        polydata.GetPointData().AddArray(_vtk_array(name, numbers))
    model.SetAndObservePolyData(polydata)


def put_lines(model: Node, lines: Sequence[Array]) -> None:
    points, cells, polydata = vtkPoints(), vtkCellArray(), vtkPolyData()
    for line in lines:
        cells.InsertNextCell(len(line), [points.InsertNextPoint(point) for point in line])
    polydata.SetPoints(points)
    polydata.SetLines(cells)
    model.SetAndObservePolyData(polydata)


def style(model: Node, colour: Colour, *, opacity: float = 1.0, outline_px: int = 2) -> None:
    """Show a model as a surface in 3D, and as an outline on the slices."""
    display = model.GetDisplayNode()
    display.SetColor(colour)
    display.SetOpacity(opacity)
    display.SetAmbient(0.15)
    display.SetVisibility2D(outline_px > 0)
    display.SetSliceIntersectionThickness(max(outline_px, 1))


def colour_by(model: Node, values: str | None, colours: Node | None) -> None:
    """Colour by the named values, over the colour node's own range; or else plainly."""
    display = model.GetDisplayNode()
    if values is not None and colours is not None:
        display.SetActiveScalarName(values)
        display.SetAndObserveColorNodeID(colours.GetID())
        display.SetScalarRangeFlag(display.UseColorNodeScalarRange)
    display.SetScalarVisibility(values is not None)


def _vtk_array(name: str, numbers: Array) -> object:
    array = numpy_to_vtk(np.ascontiguousarray(numbers, np.float32), deep=True)
    array.SetName(name)
    return array
