"""The E-step: where in the scan the visible surface should move to.

Two searches complement each other. Bone points draw the surface nearest to them, so that the model
covers all the bone that is seen; and each visible vertex searches along its own normal, which also
finds the steep bone that shows only as the edge of a shadow.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spineus.arrays import Array
from spineus.classes import Anatomy
from spineus.registration.observation import Observation
from spineus.registration.placement import Placement
from spineus.registration.solver import Residuals, residuals

ECHO_SD_MM = 1.7  # of one vertex's match; wide, since its neighbours share its error
# Blur draws the echo of convex bone inward, and so do the flat triangles of a mesh.
OUTWARD_MM = 0.3
POINTS_PER_BONE = 300
MATCH_MM2 = 2.0  # so much seen bone counts as one match
BETWEEN_VERTICES_MM = 1.5  # a point on the surface may lie this far from the nearest vertex
OUTLIER_ODDS = 0.15  # against a bone point that lies on the surface
NARROWEST_SEARCH_MM = 1.3  # along a normal: about an echo's thickness
HALF_BELIEVED = 0.55  # a normal that meets this much evidence counts as half an inlier


class Matches(NamedTuple):
    """How far some vertices should move outward, and with how many inliers' weight."""

    vertices: Array
    mm: Array
    inliers: Array


def to_scan(
    observations: Sequence[Observation], spine: Placement, reach_mm: float, spared: ArrayLike = ()
) -> list[Residuals]:
    """Both searches in every observation. All that draws on one vertex becomes one residual.

    Nothing draws on the `spared` vertices, though they keep their echoes from drawing others.
    """
    found = [
        search(each, spine, visible, reach_mm)
        for each, visible in ((each, each.visible(spine)) for each in observations)
        for search in (_to_points, _along_normals)
    ]
    ids, mm, inliers = map(np.concatenate, zip(*found, strict=True))
    inliers = inliers * ~np.isin(ids, np.append(spine.model.beside_ribs, spared))
    total, moment = np.bincount(ids, inliers), np.bincount(ids, inliers * mm)
    ids = np.flatnonzero(total > 0)
    weights = total[ids] / (ECHO_SD_MM**2 + reach_mm**2)
    return residuals(spine, ids, spine.normals.take(ids, axis=0), moment[ids] / total[ids], weights)


def _to_points(seen: Observation, spine: Placement, visible: Array, reach_mm: float) -> Matches:
    """Each bone point draws the nearest visible vertex, unless it is too far to be an inlier.

    A rib draws none, since the model has no ribs.
    """
    stride = max(1, len(seen.points.ras) // (POINTS_PER_BONE * len(spine.poses)))
    points = seen.points.ras[::stride]
    strength = seen.points.weights[::stride] * (seen.points.classes[::stride] != Anatomy.RIB)
    furthest = 3 * reach_mm + BETWEEN_VERTICES_MM
    distance, nearest = spine.tree(visible).query(points, distance_upper_bound=furthest)
    hit = distance < np.inf
    ids = visible[nearest[hit]]
    apart = points[hit] - spine.vertices.take(ids, axis=0)
    gap = np.vecdot(apart, spine.normals.take(ids, axis=0)) + OUTWARD_MM
    off = np.maximum(np.abs(gap), distance[hit] - BETWEEN_VERTICES_MM)
    near = np.exp(-0.5 * (off / reach_mm) ** 2) * strength[hit]
    area = stride * seen.points.area_mm2 / MATCH_MM2
    return Matches(ids, gap, near / (near + OUTLIER_ODDS) * strength[hit] * area)


def _along_normals(seen: Observation, spine: Placement, visible: Array, reach_mm: float) -> Matches:
    """Each visible vertex moves to the echo, or the end of the shadow, that lies on its normal."""
    stride = max(int(reach_mm), 1)  # a wide search needs few vertices
    ids, spread = visible[::stride], max(reach_mm, NARROWEST_SEARCH_MM)
    offsets, step = np.linspace(-2.5 * spread, 2.5 * spread, 11, retstep=True)
    starts, normals = (
        each.take(ids, axis=0).T[:, None] for each in (spine.vertices, spine.normals)
    )
    ras = np.moveaxis(starts + (offsets[:, None] - OUTWARD_MM) * normals, 0, -1)
    shadow, strength = seen.evidence(ras)
    edge, echo = np.maximum(-np.gradient(shadow, axis=0), 0), strength**2 * step / 2
    belief = (edge + echo) * np.exp(-0.5 * (offsets[:, None] / spread) ** 2)
    # The field's rim is an edge too, but not of bone.
    found = belief.sum(axis=0) * seen.holds(ras[[0, -1]]).all(axis=0)
    inliers = stride * found**2 / (found**2 + HALF_BELIEVED**2)
    return Matches(ids, offsets @ belief / (found + 1e-9), inliers)
