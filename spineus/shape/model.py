"""The statistical shape+pose model of L1 to L5 (Hacihaliloglu 2013, section 2.2).

A vertebra is its level's mean plus weighted shape modes, placed by a similarity transform. Shape
and pose are independent. The poses are described by the four joints between neighbours and by
the spine's overall size, so that where the spine lies as a whole is no part of the statistics.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from spineus.archive import DATA, load_arrays, save_arrays
from spineus.arrays import Array, transform_points, unit
from spineus.errors import InputError
from spineus.shape import similarity
from spineus.shape.anatomy import canal_walls, find_regions
from spineus.shape.levels import LEVELS, LUMBAR
from spineus.shape.mesh import Mesh, area_vectors, corners_of

KIND, VERSION = "spine model", 1
POSE_SIZE = 7 * (len(LUMBAR) - 1) + 1


@dataclass(frozen=True, eq=False)
class SpineModel:
    faces: Array  # (F, 3), shared by all levels
    level_means: Array  # (levels, V, 3), each in its own frame; the last five are lumbar
    level_joints: Array  # (levels - 1, 4, 4): the mean pose of a vertebra seen from the one above
    shape_modes: Array  # (K, V, 3): mm for one standard deviation
    kinship: Array  # (K,): the correlation of a mode's weight between neighbouring levels
    pose_modes: Array  # (29, 29): principal geodesics, a row each, one standard deviation long
    articular: Array  # (4 gaps, 2 sides, upper and lower, V): weights that give a facet's centre
    record: dict[str, Any]

    @property
    def means(self) -> Array:
        return self.level_means[-len(LUMBAR) :]

    @property
    def joints(self) -> Array:
        return self.level_joints[1 - len(LUMBAR) :]

    @cached_property
    def regions(self) -> dict[str, Array]:
        """The vertices of each anatomical part; they hold for every lumbar level."""
        return find_regions(Mesh(self.means[2], self.faces), self.articular)

    @cached_property
    def mean_normals(self) -> Array:
        return self.normals(self.means)

    @cached_property
    def _corners(self) -> Any:
        return corners_of(self.faces, self.means.shape[1])

    @cached_property
    def modes_by_vertex(self) -> Array:
        """The shape modes as (V, 3, K)."""
        return np.ascontiguousarray(self.shape_modes.transpose(1, 2, 0))

    @cached_property
    def rear(self) -> Array:
        """The vertices that a beam from behind could reach: the arch and the back of the body."""
        return np.flatnonzero(self.means[2, :, 1] < canal_walls(self.means[2])[1] + 5)

    @cached_property
    def borders(self) -> list[tuple[Array, Array]]:
        """For each gap, the vertices of the upper and of the lower vertebra that could touch."""
        borders = []
        for upper, joint, lower in zip(self.means, self.joints, self.means[1:], strict=False):
            near = KDTree(upper).sparse_distance_matrix(
                KDTree(transform_points(joint, lower)), 10, output_type="ndarray"
            )
            borders.append((np.unique(near["i"]), np.unique(near["j"])))
        return borders

    def shapes(self, weights: Array) -> Array:
        """The vertebrae (5, V, 3) in their own frames, for weights (5, k) of the first modes."""
        modes = self.shape_modes[: weights.shape[1]]
        return np.asarray(self.means + np.tensordot(weights.astype(np.float32), modes, 1))

    def normals(self, shapes: Array) -> Array:
        """The unit normals of vertebrae (n, V, 3), in one pass over the faces that they share."""
        return unit(area_vectors(shapes, self.faces, self._corners))

    def poses(self, weights: Array) -> Array:
        """The five poses (5, 4, 4) of an upright spine, for weights of the first geodesics."""
        deviation = weights @ self.pose_modes[: len(weights)]
        twists = deviation[:-1].reshape(-1, 7)
        poses = _upright(self.joints @ similarity.exp(twists))
        size = np.exp(deviation[-1] - pose_deviation(self.joints, poses)[-1])
        return np.asarray(np.diag([size, size, size, 1]) @ poses)

    def pose_weights(self, poses: Array) -> Array:
        """The inverse of `poses`, wherever the spine lies."""
        return np.asarray(np.linalg.solve(self.pose_modes.T, pose_deviation(self.joints, poses)))

    def instance(self, shape_weights: Array, poses: Array) -> dict[str, Mesh]:
        return {
            level: Mesh(transform_points(pose, shape), self.faces)
            for level, shape, pose in zip(LUMBAR, self.shapes(shape_weights), poses, strict=True)
        }

    def project(self, level: str, vertices: Array) -> Array:
        """The vertebra nearest to the given one (V, 3) that the shape modes can make."""
        mean = self.means[LUMBAR.index(level)]
        pose = similarity.procrustes(mean, vertices)
        residual = transform_points(np.linalg.inv(pose), vertices) - mean
        modes = self.shape_modes.reshape(len(self.shape_modes), -1)
        weights = modes @ residual.ravel() / np.sum(modes**2, axis=1)
        return transform_points(pose, mean + (weights @ modes).reshape(-1, 3))

    def truncate(self, modes: int) -> "SpineModel":
        return replace(self, shape_modes=self.shape_modes[:modes], kinship=self.kinship[:modes])

    def mean_back(self) -> dict[str, Mesh]:
        """The mean vertebra of every level that the model has, posed as an upright back in RAS."""
        parts = LEVELS[-len(self.level_means) :], self.level_means, _upright(self.level_joints)
        return {
            level: Mesh(mean, self.faces).moved(pose)
            for level, mean, pose in zip(*parts, strict=True)
        }

    def save(self, path: Path) -> None:
        arrays = {name: value for name, value in vars(self).items() if name in _STORED}
        packed = {name: value.astype(_STORED[name]) for name, value in arrays.items()}
        # Models get shared, and the spines' file names may be patients' names.
        record = {key: value for key, value in self.record.items() if key in ("people", "quality")}
        save_arrays(path, KIND, VERSION, packed, record)

    @staticmethod
    def load(path: Path | None = None) -> "SpineModel":
        """The model in a file, or else the shipped one."""
        if path is None:
            return _shipped()
        stored = load_arrays(path, KIND, VERSION, _STORED)
        arrays = {name: stored.arrays[name] for name in _STORED}
        arrays["shape_modes"] = arrays["shape_modes"].astype(np.float32)
        model = SpineModel(**arrays, record=stored.record)
        if not model._is_consistent():
            raise InputError(f"{path.name} is damaged: its parts do not match. Build it again.")
        return model

    def _is_consistent(self) -> bool:
        levels, vertices, *_ = *self.level_means.shape, 0, 0
        return bool(
            len(LUMBAR) <= levels <= len(LEVELS)
            and self.level_means.shape[1:] == self.shape_modes.shape[1:] == (vertices, 3)
            and self.level_joints.shape == (levels - 1, 4, 4)
            and self.kinship.shape == self.shape_modes.shape[:1]
            and self.pose_modes.shape == (POSE_SIZE, POSE_SIZE)
            and self.articular.shape == (len(LUMBAR) - 1, 2, 2, vertices)
            and self.faces.shape[1:] == (3,)
            and np.array_equal(np.unique(self.faces), np.arange(vertices))
        )


_STORED = {
    "faces": "i4",
    "level_means": "f4",
    "level_joints": "f8",
    "shape_modes": "f2",
    "kinship": "f8",
    "pose_modes": "f8",
    "articular": "f4",
}


@cache
def _shipped() -> SpineModel:
    return SpineModel.load(DATA / "spine-model.npz")


def mean_spine() -> dict[str, Mesh]:
    """The shipped mean vertebrae, T1 to L5, posed as an upright back in RAS."""
    return _shipped().mean_back()


def pose_deviation(mean_joints: Array, poses: Array) -> Array:
    """Five poses in the tangent space at the mean: four joint twists, then the mean log scale."""
    departures = np.linalg.inv(poses[:-1] @ mean_joints) @ poses[1:]
    return np.append(similarity.log(departures), np.log(similarity.scale_of(poses)).mean())


def _upright(joints: Array) -> Array:
    """Chain joints into poses about the origin, with the first vertebra straight above the last."""
    poses = np.array(list(accumulate(joints, np.matmul, initial=np.eye(4))))
    _, forward, up = -poses[-1, :3, 3]
    level = similarity.exp(np.array([np.arctan2(forward, up), 0, 0, 0, 0, 0, 0])) @ poses
    level[:, :3, 3] -= level[:, :3, 3].mean(axis=0)
    return np.asarray(level)
