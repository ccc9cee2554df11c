"""The M-step: one Gauss-Newton step toward the most probable shape and poses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrsv

from spineus.arrays import Array
from spineus.registration.placement import TWIST, Placement
from spineus.shape import LUMBAR, similarity
from spineus.shape.model import POSE_SIZE

DAMPING = np.array([0.5, 0.5, 0.5, 40, 40, 40, 1]) ** -2.0  # keeps a step finite with no data
CLEARANCE_MM = 0.2


@dataclass(frozen=True)
class Pulls:
    """Linear wishes `rows @ step = gaps`, each divided by its standard deviation."""

    rows: Array
    gaps: Array

    def weighted(self, weight: float) -> "Pulls":
        firmness = np.float32(np.sqrt(weight))
        return Pulls(self.rows * firmness, self.gaps * firmness)


def pull(spine: Placement, vertices: Array, directions: Array, mm: Array, weights: Array) -> Pulls:
    """Each vertex should move `mm` along its direction; `weights` are inverse variances."""
    firmness = np.sqrt(weights)
    return Pulls(spine.jacobian(vertices, directions * firmness[:, None]), mm * firmness)


def solve(spine: Placement, pulls: Sequence[Pulls], stiffness: float) -> Placement:
    factor, force = normal_equations(spine, pulls, stiffness)
    # numpy and scipy each bring a BLAS, whose idle threads spin and starve the other's. So only
    # numpy's gets work that is split among threads, and scipy's these two solves that are not.
    return spine.stepped(dtrsv(factor.T, dtrsv(factor.T, force, trans=1)))


def normal_equations(
    spine: Placement, pulls: Sequence[Pulls], stiffness: float
) -> tuple[Array, Array]:
    """The lower Cholesky factor of the posterior's precision, and the force on each parameter."""
    precision, force = _prior(spine, stiffness)
    if pulls:
        rows = np.concatenate([each.rows for each in pulls], dtype=np.float32)
        precision += rows.T @ rows
        force += np.concatenate([each.gaps for each in pulls], dtype=np.float32) @ rows
    diagonal = np.einsum("ii->i", precision).reshape(len(LUMBAR), -1)
    diagonal[:, :TWIST] += DAMPING
    return np.linalg.cholesky(precision), force


def contacts(spine: Placement, firmness: float) -> Pulls:
    """Push apart neighbouring vertebrae wherever one has entered the other."""
    pairs = []
    for gap, (above, below) in enumerate(spine.model.borders):
        above, below = spine.everywhere(above)[gap], spine.everywhere(below)[gap + 1]
        pairs += [_facing(spine, above, below), _facing(spine, below, above)]
    a, b = np.concatenate(pairs, axis=1)
    apart = (spine.normals[b] - spine.normals[a]) / 2
    depth = CLEARANCE_MM - np.sum((spine.vertices[a] - spine.vertices[b]) * apart, axis=1)
    inside = (depth > 0) & (np.sum(apart**2, axis=1) > 0.5)
    apart = apart[inside] * firmness
    rows = spine.jacobian(a[inside], apart) - spine.jacobian(b[inside], apart)
    return Pulls(rows, depth[inside] * firmness)


def _facing(spine: Placement, own: Array, other: Array) -> Array:
    """Pairs (2, n) of a vertex and the nearest of the others, where there is one close by."""
    distance, nearest = spine.tree(other).query(spine.vertices[own], distance_upper_bound=4)
    return np.array([own[distance < np.inf], other[nearest[distance < np.inf]]])


def _prior(spine: Placement, stiffness: float) -> tuple[Array, Array]:
    """The precision and the restoring force of the Gaussian priors on shape and pose."""
    model, (levels, modes) = spine.model, spine.weights.shape
    slope = np.zeros((POSE_SIZE, levels, TWIST))
    backs = similarity.adjoint(np.linalg.inv(spine.poses[1:]) @ spine.poses[:-1])
    for gap, back in enumerate(backs):
        slope[TWIST * gap : TWIST * (gap + 1), gap] = -back
        slope[TWIST * gap : TWIST * (gap + 1), gap + 1] = np.eye(TWIST)
    slope[-1, :, similarity.SCALE] = 1 / levels
    rows = np.linalg.solve(model.pose_modes.T, slope.reshape(POSE_SIZE, -1))

    index = np.arange(spine.size).reshape(levels, -1)
    twists, weights = index[:, :TWIST].ravel(), index[:, TWIST:].T
    precision, force = np.zeros((spine.size, spine.size)), np.zeros(spine.size)
    precision[np.ix_(twists, twists)] = stiffness * rows.T @ rows
    force[twists] = -stiffness * rows.T @ model.pose_weights(spine.poses)
    # A person's vertebrae resemble each other, the more so the nearer they are.
    separation = np.abs(np.subtract.outer(range(levels), range(levels)))
    alike = stiffness * np.linalg.inv(model.kinship[:modes, None, None] ** separation)
    precision[weights[:, :, None], weights[:, None]] = alike
    force[weights] = -(alike @ spine.weights.T[..., None])[..., 0]
    return precision, force
