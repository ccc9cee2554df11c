"""One instance of the model in a scan's frame, and how its vertices move with its parameters.

Vertices are numbered through the whole chain. The parameters of a bone are a twist of its pose, in
its own frame, and then its shape weights.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from spineus.arrays import Array, unit
from spineus.shape import Mesh, SpineModel, similarity
from spineus.shape.anatomy import gap_axes
from spineus.shape.similarity import TWIST

FACING_WITHIN_MM, CLEFT_MM = 4.0, 3.0


@dataclass(frozen=True, eq=False)
class Placement:
    model: SpineModel
    poses: Array  # (bones, 4, 4)
    weights: Array  # (bones, modes in use), in standard deviations; 0 where a bone has fewer

    @classmethod
    def mean(cls, model: SpineModel) -> "Placement":
        return cls(model, model.poses(np.zeros(0)), np.zeros((len(model.vertebrae), 0)))

    @cached_property
    def shapes(self) -> list[Array]:
        """Each bone's vertices in its own frame."""
        return [v.shape(w) for v, w in zip(self.model.vertebrae, self.weights, strict=True)]

    @cached_property
    def vertices(self) -> Array:
        """(n, 3) in RAS."""
        parts = zip(self.shapes, self.poses, strict=True)
        return np.concatenate([shape @ pose[:3, :3].T + pose[:3, 3] for shape, pose in parts])

    @cached_property
    def normals(self) -> Array:
        parts = zip(self.model.vertebrae, self.shapes, unit(self.poses[:, :3, :3]), strict=True)
        return np.concatenate(
            [
                (bone.normals(shape) if self.weights.size else bone.mean_normals) @ turn.T
                for bone, shape, turn in parts
            ]
        )

    @property
    def meshes(self) -> dict[str, Mesh]:
        parts = self.by_level(self.vertices).items()
        return {level: Mesh(vertices, self.model[level].mean.faces) for level, vertices in parts}

    @property
    def width(self) -> int:
        """The number of parameters to a bone."""
        return TWIST + int(self.weights.shape[1])

    def by_level(self, values: Array) -> dict[str, Array]:
        """A value for each vertex of the chain, split by bone."""
        parts = np.split(values, self.model.first_vertices[1:-1])
        return dict(zip(self.model.levels, parts, strict=True))

    def bones_of(self, vertices: Array) -> Array:
        return np.asarray(np.searchsorted(self.model.first_vertices, vertices, "right") - 1)

    def tree(self, vertices: Array) -> KDTree:
        """Of some of the vertices. It serves one search, so it is built for speed of building."""
        points = self.vertices.take(vertices, axis=0)
        return KDTree(points, leafsize=24, balanced_tree=False, compact_nodes=False)

    @cached_property
    def facing(self) -> list[Array]:
        """For each gap, pairs (2, n) of an upper and a lower vertex that lie close together."""
        return [
            np.hstack([self._nearest(above, below), self._nearest(below, above)[::-1]])
            for above, below in self.model.borders
        ]

    def _nearest(self, own: Array, other: Array) -> Array:
        points = self.vertices[own]
        distance, nearest = self.tree(other).query(points, distance_upper_bound=FACING_WITHIN_MM)
        return np.array([own[distance < np.inf], other[nearest[distance < np.inf]]])

    def clefts(self) -> Array:
        """The vertices so near to another bone that a beam blurs the two into one surface."""
        pairs = np.hstack(self.facing)
        apart = np.linalg.norm(np.subtract(*self.vertices[pairs]), axis=1)
        return np.unique(pairs[:, apart < CLEFT_MM])

    def facets(self) -> Array:
        """Where the facet joints usually lie on these vertebrae: (gaps, left and right, 3)."""
        bones = list(self.by_level(self.vertices).values())
        return np.array(
            [
                joint.articular[0] @ bones[gap] + joint.articular[1] @ bones[gap + 1]
                for gap, joint in enumerate(self.model.joints)
            ]
        )

    def axes(self, gap: int) -> Array:
        """Rows: the patient's right, anterior and superior at a gap."""
        return gap_axes(self.poses[gap : gap + 2])

    def frame(self, gap: int) -> Array:
        """Those axes as a pose, midway between the gap's facet joints."""
        frame = np.eye(4)
        frame[:3] = np.c_[self.axes(gap).T, self.facets()[gap].mean(axis=0)]
        return frame

    def moved(self, transform: Array) -> "Placement":
        return replace(self, poses=transform @ self.poses)

    def shifted(self, mm: Array) -> "Placement":
        transform = np.eye(4)
        transform[:3, 3] = mm
        return self.moved(transform)

    def one_level_along(self, gap: int, *, upward: bool) -> "Placement":
        """Moved by a gap's own joint. Vertebrae repeat, so it then lies on much the same bones."""
        upper, lower = self.poses[gap : gap + 2]
        return self.moved(upper @ np.linalg.inv(lower) if upward else lower @ np.linalg.inv(upper))

    def with_modes(self, count: int) -> "Placement":
        """The same spine, free to use more shape modes."""
        extra = min(count, self.model.mode_count) - self.weights.shape[1]
        return replace(self, weights=np.pad(self.weights, ((0, 0), (0, extra)))) if extra else self

    def stepped(self, step: Array) -> "Placement":
        """After a change (bones, width) of its parameters."""
        twists, weights = np.split(step, [TWIST], axis=1)
        return Placement(self.model, self.poses @ similarity.exp(twists), self.weights + weights)

    def jacobian(self, bone: int, vertices: Array, directions: Array) -> Array:
        """How far one bone's vertices move along their directions, per unit of its parameters."""
        own = vertices - self.model.first_vertices[bone]
        along = (directions @ self.poses[bone, :3, :3]).astype(np.float32)
        at = self.shapes[bone].take(own, axis=0)
        modes = self.model.vertebrae[bone].modes[own, :, : self.weights.shape[1]]
        rows = np.zeros((len(own), self.width), np.float32)
        rows[:, :TWIST] = np.column_stack([np.cross(at, along), along, np.vecdot(at, along)])
        rows[:, TWIST : TWIST + modes.shape[2]] = (along[:, None] @ modes)[:, 0]
        return rows

    def mean_jacobian(self, weights: Array) -> Array:
        """The Jacobian (bones, width, 3) of a weighted sum of the vertices."""
        used = np.flatnonzero(weights)
        slope, bones = np.zeros((len(self.poses), self.width, 3)), self.bones_of(used)
        for bone in np.unique(bones):
            own = used[bones == bone]
            rows = self.jacobian(bone, own.repeat(3), np.tile(np.eye(3), (len(own), 1)))
            slope[bone] = np.tensordot(weights[own], rows.reshape(len(own), 3, -1), 1).T
        return slope
