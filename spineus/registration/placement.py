"""One instance of the model in a scan's frame, and how its vertices move with its parameters.

Vertices are numbered through the whole spine: vertex v of the l-th level is `l * V + v`. The
parameters of a level are a twist of its pose, in its own frame, and then its shape weights.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from spineus.arrays import Array, cross, dot, unit
from spineus.shape import LUMBAR, Mesh, SpineModel, similarity
from spineus.shape.anatomy import gap_axes

TWIST = 7


@dataclass(frozen=True, eq=False)
class Placement:
    model: SpineModel
    poses: Array  # (5, 4, 4)
    weights: Array  # (5, modes in use), in standard deviations

    @classmethod
    def mean(cls, model: SpineModel) -> "Placement":
        return cls(model, model.poses(np.zeros(0)), np.zeros((len(LUMBAR), 0)))

    @cached_property
    def shapes(self) -> Array:
        return self.model.shapes(self.weights)

    @cached_property
    def vertices(self) -> Array:
        """(5 V, 3) in RAS. Unlike `transform_points`, it stores them by row, for quick picking."""
        turned = self.shapes @ self.poses[:, :3, :3].mT
        return np.reshape(turned + self.poses[:, None, :3, 3], (-1, 3))

    @cached_property
    def normals(self) -> Array:
        own = self.model.normals(self.shapes) if self.weights.size else self.model.mean_normals
        return np.reshape(own @ unit(self.poses[:, :3, :3]).mT, (-1, 3))

    @property
    def meshes(self) -> dict[str, Mesh]:
        parts = zip(LUMBAR, np.split(self.vertices, len(LUMBAR)), strict=True)
        return {level: Mesh(vertices, self.model.faces) for level, vertices in parts}

    @property
    def size(self) -> int:
        """The number of parameters."""
        return TWIST * len(LUMBAR) + self.weights.size

    def everywhere(self, vertices: Array) -> Array:
        """The numbers (5, n) that some of the template's vertices have at each level."""
        return np.asarray(vertices + self.model.means.shape[1] * np.arange(len(LUMBAR))[:, None])

    def tree(self, vertices: Array) -> KDTree:
        """Of some of the vertices. It serves one search, so it is built for speed of building."""
        points = self.vertices.take(vertices, axis=0)
        return KDTree(points, leafsize=24, balanced_tree=False, compact_nodes=False)

    def facets(self) -> Array:
        """Where the facet joints usually lie on these vertebrae: (4 gaps, left and right, 3)."""
        levels = self.vertices.reshape(len(LUMBAR), -1, 3)
        weights = self.model.articular
        return np.asarray(weights[:, :, 0] @ levels[:-1] + weights[:, :, 1] @ levels[1:])

    def axes(self, gap: int) -> Array:
        """Rows: the patient's right, anterior and superior at a gap."""
        return gap_axes(self.poses[gap : gap + 2])

    def moved(self, transform: Array) -> "Placement":
        return replace(self, poses=transform @ self.poses)

    def shifted(self, mm: Array) -> "Placement":
        transform = np.eye(4)
        transform[:3, 3] = mm
        return self.moved(transform)

    def with_modes(self, count: int) -> "Placement":
        """The same spine, free to use more shape modes."""
        extra = min(count, len(self.model.shape_modes)) - self.weights.shape[1]
        return replace(self, weights=np.pad(self.weights, ((0, 0), (0, extra)))) if extra else self

    def stepped(self, step: Array) -> "Placement":
        twists, weights = np.split(step.reshape(len(LUMBAR), -1), [TWIST], axis=1)
        return Placement(self.model, self.poses @ similarity.exp(twists), self.weights + weights)

    def own_jacobian(self, vertices: Array, directions: Array) -> Array:
        """How far each vertex moves along its direction, per unit of its own level's parameters."""
        level, vertex = np.divmod(vertices, self.shapes.shape[1])
        turns = self.poses[:, :3, :3].take(level, axis=0)
        along = np.einsum("ni,nij->nj", directions, turns).astype(np.float32)
        at = self.shapes.reshape(-1, 3).take(vertices, axis=0)
        modes = self.model.modes_by_vertex[vertex, :, : self.weights.shape[1]]
        return np.column_stack(
            [cross(at.T, along.T).T, along, dot(at, along), (along[:, None] @ modes)[:, 0]]
        )

    def jacobian(self, vertices: Array, directions: Array) -> Array:
        """`own_jacobian`, spread out over all the parameters: (n, size)."""
        rows = np.zeros((len(vertices), len(LUMBAR), self.size // len(LUMBAR)), np.float32)
        level = vertices // self.shapes.shape[1]
        rows[np.arange(len(vertices)), level] = self.own_jacobian(vertices, directions)
        return rows.reshape(len(vertices), self.size)

    def mean_jacobian(self, weights: Array) -> Array:
        """The (3, size) Jacobian of a weighted sum of the vertices."""
        used = np.flatnonzero(weights)
        along = [self.jacobian(used, np.tile(axis, (len(used), 1))) for axis in np.eye(3)]
        return np.asarray(weights[used] @ np.array(along))
