"""The statistical shape+pose model of a chain of vertebrae (Hacihaliloglu 2013, section 2.2).

A vertebra is its mean plus weighted shape modes, placed by a similarity transform. Shape and pose
are independent. The poses are described by the joints between neighbours and by the spine's
overall size, so that where the spine lies as a whole is no part of the statistics.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree

from spineus.archive import DATA
from spineus.arrays import Array, transform_points
from spineus.checks import checked
from spineus.errors import InputError
from spineus.shape import similarity
from spineus.shape.levels import SIDES, Gap, Level
from spineus.shape.mesh import Mesh
from spineus.shape.storage import load_chain, save_chain
from spineus.shape.vertebra import Chain, Joint, Variation, Vertebra

RIM_MM = 30.0  # radians and log scales count by how far they move a vertebra's rim
RIBS_FROM_MM, OUTWARD_COSINE = 17.0, 0.3  # from the midline, and of a normal that faces a rib
COULD_TOUCH_MM = 10.0


@dataclass(frozen=True, eq=False)
class SpineModel:
    """Vertebrae from the head down, each tied to the next by a joint.

    Attributes
    ----------
    vertebrae : tuple of Vertebra
        Each has its own mesh in mm, its named regions and its shape modes, which may be none.
    joints : tuple of Joint
        One fewer than the vertebrae, each with its usual pose and its prior.
    size : Variation
        The prior of the mean logarithm of the vertebrae's scales.
    record : dict
        What made the model, such as the number of `people`.

    Examples
    --------
    >>> model = SpineModel.load()
    >>> model.gaps
    ('L1-L2', 'L2-L3', 'L3-L4', 'L4-L5')
    >>> meshes = model.instance(np.zeros((5, 0)), model.poses(np.zeros(0)))
    >>> meshes["L3"].vertices.shape[1]
    3
    """

    vertebrae: tuple[Vertebra, ...]
    joints: tuple[Joint, ...]
    size: Variation
    record: dict[str, Any]

    @staticmethod
    @checked
    def load(path: Path | None = None, first: str = "L1", last: str = "L5") -> "SpineModel":
        """Open a stretch of a model.

        Parameters
        ----------
        path : Path, optional
            A file from `spineus build-model`. The default is the shipped model.
        first, last : str
            The highest and the lowest level to take, where the model has them.
        """
        if path is None:
            return _shipped(first, last)
        chain, record = load_chain(Path(path))
        return SpineModel(*chain, record).stretch(first, last)

    @checked
    def save(self, path: Path) -> None:
        save_chain(path, Chain(self.vertebrae, self.joints, self.size), self.record)

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        return tuple(vertebra.level for vertebra in self.vertebrae)

    @cached_property
    def gaps(self) -> tuple[Gap, ...]:
        return tuple(Gap.between(*pair) for pair in pairwise(self.levels))

    def __getitem__(self, level: str) -> Vertebra:
        return self.vertebrae[self.levels.index(Level(level))]

    @cached_property
    def regions(self) -> dict[str, Array]:
        """The anatomical parts that are the same vertices on every vertebra."""
        return {
            name: ids
            for name, ids in self.vertebrae[0].regions.items()
            if all(np.array_equal(ids, each.regions.get(name, ())) for each in self.vertebrae)
        }

    @property
    def mode_count(self) -> int:
        """The most shape modes that any of the vertebrae has."""
        return max(vertebra.mode_count for vertebra in self.vertebrae)

    @property
    def checksum(self) -> int:
        """Of the file that it came from, if any."""
        return int(self.record.get("checksum", 0))

    def stretch(self, first: str, last: str) -> "SpineModel":
        """The part of the chain that lies from one level down to another."""
        ranks = range(Level(first).rank, Level(last).rank + 1)
        kept = [index for index, level in enumerate(self.levels) if level.rank in ranks]
        if len(kept) < 2:
            raise InputError(f"The model has no two vertebrae from {first} to {last}.")
        return replace(
            self,
            vertebrae=self.vertebrae[kept[0] : kept[-1] + 1],
            joints=self.joints[kept[0] : kept[-1]],
        )

    def truncate(self, modes: int) -> "SpineModel":
        """The model with at most so many shape modes to a vertebra."""
        cut = {id(v.modes): np.ascontiguousarray(v.modes[..., :modes]) for v in self.vertebrae}
        vertebrae = tuple(replace(each, modes=cut[id(each.modes)]) for each in self.vertebrae)
        return replace(self, vertebrae=vertebrae)

    def instance(self, shape_weights: Array, poses: Array) -> dict[str, Mesh]:
        """One spine of the model.

        Parameters
        ----------
        shape_weights : (vertebrae, k) array
            Standard deviations along each vertebra's first k shape modes.
        poses : (vertebrae, 4, 4) array
            From each vertebra's own frame to RAS, as `poses` gives them.

        Returns
        -------
        dict of Mesh
            By level, in mm.
        """
        return {
            each.level: Mesh(transform_points(pose, each.shape(weights)), each.mean.faces)
            for each, weights, pose in zip(self.vertebrae, shape_weights, poses, strict=True)
        }

    def poses(self, weights: Array) -> Array:
        """The poses of an upright spine about the origin.

        Parameters
        ----------
        weights : (k,) array
            Standard deviations along the first k principal geodesics. There are seven for each
            joint, and one more.

        Returns
        -------
        (vertebrae, 4, 4) array
            From each vertebra's own frame to RAS, in mm.
        """
        deviation = weights @ self.pose_modes[: len(weights)]
        twists = deviation[:-1].reshape(len(self.joints), -1)
        poses = _upright(self._mean_joints @ similarity.exp(twists))
        size = np.exp(deviation[-1] - self.pose_deviation(poses)[-1])
        return np.asarray(np.diag([size, size, size, 1]) @ poses)

    def pose_weights(self, poses: Array) -> Array:
        """The inverse of `poses`, wherever the spine lies."""
        return np.asarray(np.linalg.solve(self.pose_modes.T, self.pose_deviation(poses)))

    def pose_deviation(self, poses: Array) -> Array:
        """Poses in the tangent space at the mean: each joint's twist, then the mean log scale."""
        departures = np.linalg.inv(poses[:-1] @ self._mean_joints) @ poses[1:]
        return np.append(similarity.log(departures), np.log(similarity.scale_of(poses)).mean())

    @cached_property
    def pose_modes(self) -> Array:
        """The principal geodesics, a row each, one standard deviation long."""
        parts = [*(joint.variation for joint in self.joints), self.size]
        loadings = np.concatenate([part.loadings for part in parts])
        covariance = linalg.block_diag(*(part.covariance for part in parts)) + loadings @ loadings.T
        lever = np.append(np.tile([RIM_MM] * 3 + [1] * 3 + [RIM_MM], len(self.joints)), RIM_MM)
        variance, directions = np.linalg.eigh(covariance * np.outer(lever, lever))
        return np.asarray((directions * np.sqrt(variance)).T[::-1] / lever)

    def project(self, level: str, vertices: Array) -> Array:
        """The vertebra nearest to the given one (V, 3) that the shape modes can make."""
        vertebra = self[level]
        mean = vertebra.mean.vertices
        pose = similarity.procrustes(mean, vertices)
        residual = transform_points(np.linalg.inv(pose), vertices) - mean
        weights = np.tensordot(residual, vertebra.modes) / np.sum(vertebra.modes**2, axis=(0, 1))
        return transform_points(pose, vertebra.shape(weights))

    def mean_meshes(self) -> dict[str, Mesh]:
        """The mean vertebrae, posed as an upright back in RAS."""
        poses = _upright(self._mean_joints)
        return {v.level: v.mean.moved(pose) for v, pose in zip(self.vertebrae, poses, strict=True)}

    @cached_property
    def first_vertices(self) -> Array:
        """Vertices are numbered through the chain. Where each bone's begin, and the last end."""
        return np.cumsum([0, *(len(vertebra.mean.vertices) for vertebra in self.vertebrae)])

    @cached_property
    def rear(self) -> Array:
        """The vertices of the chain that a beam from behind could reach."""
        return np.concatenate([self.numbered(each.level, each.rear) for each in self.vertebrae])

    @cached_property
    def beside_ribs(self) -> Array:
        """The thoracic vertices whose echoes and shadow run on into a rib's."""
        found = [np.zeros(0, int)]
        for each in (bone for bone in self.vertebrae if bone.level.startswith("T")):
            x = each.mean.vertices[:, 0]
            outward = np.sign(x) * each.mean_normals[:, 0] > OUTWARD_COSINE
            found.append(
                self.numbered(each.level, np.flatnonzero(outward & (abs(x) > RIBS_FROM_MM)))
            )
        return np.concatenate(found)

    @cached_property
    def faces(self) -> Array:
        """The triangles of the whole chain."""
        return np.concatenate([self.numbered(v.level, v.mean.faces) for v in self.vertebrae])

    def numbered(self, level: str, vertices: Array) -> Array:
        """The chain's numbers for some of a vertebra's own vertices."""
        return np.asarray(vertices + self.first_vertices[self.levels.index(Level(level))])

    def region(self, name: str, *levels: str) -> Array:
        """The chain's numbers for a part of some vertebrae, or else of all that have it."""
        owners = [self[level] for level in levels] or self.vertebrae
        found = [self.numbered(v.level, v.regions[name]) for v in owners if name in v.regions]
        return np.concatenate([np.zeros(0, int), *found])

    def laminae(self, level: str) -> Array:
        return np.concatenate([self.region(f"{side} lamina", level) for side in SIDES])

    @cached_property
    def borders(self) -> list[tuple[Array, Array]]:
        """For each gap, the chain's vertices of the upper and the lower bone that could touch."""
        borders = []
        for (upper, lower), joint in zip(pairwise(self.vertebrae), self.joints, strict=True):
            below = KDTree(transform_points(joint.mean, lower.mean.vertices))
            near = KDTree(upper.mean.vertices).sparse_distance_matrix(
                below, COULD_TOUCH_MM, output_type="ndarray"
            )
            own = np.unique(near["i"]), np.unique(near["j"])
            borders.append((self.numbered(upper.level, own[0]), self.numbered(lower.level, own[1])))
        return borders

    @cached_property
    def _mean_joints(self) -> Array:
        return np.array([joint.mean for joint in self.joints])


@cache
def _shipped(first: str, last: str) -> SpineModel:
    return SpineModel.load(DATA / "spine-model.npz", first, last)


def mean_spine() -> dict[str, Mesh]:
    """The shipped mean vertebrae, T1 to L5, posed as an upright back in RAS."""
    return SpineModel.load(first="T1").mean_meshes()


def _upright(joints: Array) -> Array:
    """Chain joints into poses about the origin, with the first vertebra straight above the last."""
    poses = np.array(list(accumulate(joints, np.matmul, initial=np.eye(4))))
    _, forward, up = -poses[-1, :3, 3]
    level = similarity.exp(np.array([np.arctan2(forward, up), 0, 0, 0, 0, 0, 0])) @ poses
    level[:, :3, 3] -= level[:, :3, 3].mean(axis=0)
    return np.asarray(level)
