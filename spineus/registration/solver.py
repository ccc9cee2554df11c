"""The M-step: one Gauss-Newton step toward the most probable shape and poses."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from spineus.arrays import Array
from spineus.registration.placement import Placement
from spineus.registration.precision import Precision
from spineus.registration.prior import prior
from spineus.shape.similarity import TWIST

DAMPING = np.array([0.5, 0.5, 0.5, 40, 40, 40, 1]) ** -2.0  # keeps a step finite with no data
OVERLAP_MM = 0.5  # as much as the meshes of a real joint show, where its bones touch


@dataclass(frozen=True)
class Residuals:
    """Equations `jacobian @ step = values`, each divided by its standard deviation."""

    bone: int
    jacobian: Array  # by that bone's parameters and, for a contact, then by the next bone's
    values: Array


def residuals(
    spine: Placement, vertices: Array, directions: Array, mm: Array, weights: Array
) -> list[Residuals]:
    """Each vertex should move `mm` along its direction; `weights` are inverse variances."""
    firmness, bones = np.sqrt(weights), spine.bones_of(vertices)
    directions, mm = directions * firmness[:, None], mm * firmness
    return [
        Residuals(bone, spine.jacobian(bone, vertices[own], directions[own]), mm[own])
        for bone in np.unique(bones)
        for own in [bones == bone]
    ]


def weighted(terms: Iterable[Residuals], weight: float) -> list[Residuals]:
    firmness = np.float32(np.sqrt(weight))
    return [replace(t, jacobian=t.jacobian * firmness, values=t.values * firmness) for t in terms]


def solve(spine: Placement, terms: Iterable[Residuals], stiffness: float) -> Placement:
    precision, force = normal_equations(spine, terms, stiffness)
    return spine.stepped(precision.solve(force[..., None])[..., 0])


def normal_equations(
    spine: Placement, terms: Iterable[Residuals], stiffness: float
) -> tuple[Precision, Array]:
    """The posterior's precision, and the force (bones, width) on the parameters."""
    (precision, force), width = prior(spine, stiffness), spine.width
    for term in terms:
        parts = np.split(term.jacobian, term.jacobian.shape[1] // width, axis=1)
        for bone, rows in enumerate(parts, term.bone):
            precision.diagonal[bone] += rows.T @ rows
            force[bone] += term.values @ rows
        if len(parts) == 2:
            precision.beside[term.bone] += parts[0].T @ parts[1]
    precision.diagonal[:, :TWIST, :TWIST] += np.diag(DAMPING)
    return precision, force


def contacts(spine: Placement, firmness: float) -> list[Residuals]:
    """Push apart neighbouring vertebrae wherever one has entered the other."""
    terms = []
    for gap, (a, b) in enumerate(spine.facing):
        apart = (spine.normals[b] - spine.normals[a]) / 2
        depth = np.vecdot(spine.vertices[b] - spine.vertices[a], apart) - OVERLAP_MM
        inside = (depth > 0) & (np.vecdot(apart, apart) > 0.5)  # and the two surfaces face
        apart = apart[inside] * firmness
        rows = spine.jacobian(gap, a[inside], apart), -spine.jacobian(gap + 1, b[inside], apart)
        terms.append(Residuals(gap, np.hstack(rows), depth[inside] * firmness))
    return terms
