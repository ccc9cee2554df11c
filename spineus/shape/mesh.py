"""Closed triangle meshes, in mm."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import ndimage, sparse

from spineus.arrays import Array, transform_points, unit


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Array  # (V, 3)
    faces: Array  # (F, 3), anticlockwise from outside

    @classmethod
    def joined(cls, meshes: Iterable["Mesh"]) -> Self:
        parts = list(meshes)
        starts = np.cumsum([0, *(len(each.vertices) for each in parts)]).tolist()
        faces = [each.faces + start for each, start in zip(parts, starts, strict=False)]
        return cls(np.concatenate([each.vertices for each in parts]), np.concatenate(faces))

    def moved(self, transform: Array) -> "Mesh":
        """The mesh under a 4 x 4 transform; a mirror image still faces outward."""
        faces = self.faces if np.linalg.det(transform) > 0 else self.faces[:, ::-1]
        return Mesh(transform_points(transform, self.vertices), faces)

    def area_vectors(self) -> Array:
        """At each vertex, the outward normal times the mm² of surface that it stands for."""
        corners = corners_of(self.faces, len(self.vertices))
        return area_vectors(self.vertices, self.faces, corners)

    def normals(self) -> Array:
        return unit(self.area_vectors())

    def volume(self) -> float:
        """The enclosed mm³; negative if the faces look inward."""
        return float(np.sum(self.vertices * self.area_vectors()) / 3)

    def samples(self, count: int) -> tuple[Array, Array]:
        """Points spread evenly over the surface, however it is meshed, with their normals."""
        corners, rng = self.vertices[self.faces], np.random.default_rng(0)
        areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1)
        chosen = np.searchsorted(areas.cumsum(), (np.arange(count) + 0.5) / count * areas.sum())
        shares = rng.dirichlet((1, 1, 1), (count, 1))
        normals = shares @ self.normals()[self.faces[chosen]]
        return (shares @ corners[chosen])[:, 0], unit(normals[:, 0])

    def adjacency(self) -> Any:
        """A sparse matrix that holds 1 for each pair of vertices joined by an edge."""
        ends = self.faces.ravel(), np.roll(self.faces, 1, axis=1).ravel()
        edges = sparse.csr_array((np.ones(self.faces.size), ends), shape=(len(self.vertices),) * 2)
        return (edges + edges.T).sign()

    def to_polydata(self) -> Any:
        from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
        from vtkmodules.vtkCommonCore import vtkPoints
        from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

        points, cells, polydata = vtkPoints(), vtkCellArray(), vtkPolyData()
        points.SetData(numpy_to_vtk(np.ascontiguousarray(self.vertices), deep=True))
        cells.SetData(3, numpy_to_vtkIdTypeArray(self.faces.astype(np.int64).ravel(), deep=True))
        polydata.SetPoints(points)
        polydata.SetPolys(cells)
        return polydata

    @classmethod
    def from_polydata(cls, polydata: Any) -> Self:
        """The mesh of a vtkPolyData that holds triangles only."""
        from vtkmodules.util.numpy_support import vtk_to_numpy

        vertices = vtk_to_numpy(polydata.GetPoints().GetData()).astype(float)
        faces = vtk_to_numpy(polydata.GetPolys().GetConnectivityArray()).astype(int)
        return cls(vertices, faces.reshape(-1, 3))

    def outward(self) -> "Mesh":
        return self if self.volume() > 0 else Mesh(self.vertices, self.faces[:, ::-1])

    def distances(self, points: Array) -> Array:
        """Exact mm from each point to the surface; negative inside."""
        from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
        from vtkmodules.vtkCommonCore import vtkDoubleArray
        from vtkmodules.vtkFiltersCore import vtkImplicitPolyDataDistance

        surface, found = vtkImplicitPolyDataDistance(), vtkDoubleArray()
        surface.SetInput(self.to_polydata())
        surface.FunctionValue(numpy_to_vtk(np.ascontiguousarray(points, float), deep=True), found)
        return np.array(vtk_to_numpy(found))


def corners_of(faces: Array, vertices: int) -> Any:
    """A sparse matrix (V, F) that holds 1 where a vertex is a corner of a face."""
    entries = np.ones(faces.size, np.float32), faces.ravel(), np.arange(0, faces.size + 1, 3)
    return sparse.csc_array(entries, shape=(vertices, len(faces)))


def area_vectors(vertices: Array, faces: Array, corners: Any) -> Array:
    """`Mesh.area_vectors`, given the faces' `corners_of`."""
    a, b, c = vertices.take(faces.T, axis=0)
    return np.asarray(corners @ np.cross(b - a, c - a) / 6)


def isosurface(values: Array, level: float, index_to_ras: Array) -> Mesh:
    """The closed surface around the largest region of `values[i, j, k]` above a level."""
    from skimage.measure import marching_cubes

    regions, _ = ndimage.label(ndimage.binary_fill_holes(values > level))
    inside = regions == 1 + np.bincount(regions.ravel())[1:].argmax()
    cleaned = np.where(inside == (values > level), values, 2 * level - values)
    vertices, faces, *_ = marching_cubes(np.pad(cleaned, 1, constant_values=cleaned.min()), level)
    return Mesh(vertices.astype(float) - 1, faces.astype(np.int32)).moved(index_to_ras).outward()


def surface_of(mask: Array, index_to_ras: Array) -> Mesh:
    """The smooth surface of a binary `mask[i, j, k]`, however coarse or uneven its voxels."""
    spacing = np.linalg.norm(index_to_ras[:3, :3], axis=0)
    padded = np.pad(mask, 2).astype(np.float32)
    step = 1.2 / spacing  # voxels in each cell of an even 1.2 mm grid
    # Fine voxels are blurred as they are thinned out; coarse ones need cubic interpolation.
    fine = ndimage.affine_transform(
        ndimage.gaussian_filter(padded, 0.7 / spacing),
        np.diag(step),
        output_shape=tuple((np.array(padded.shape) / step).astype(int)),
    )
    cell_to_index = np.diag([*step, 1])
    cell_to_index[:3, 3] = -2
    return isosurface(fine, 0.47, index_to_ras @ cell_to_index)  # under half: blur thins ridges
