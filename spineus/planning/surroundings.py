"""What a needle must reckon with: the fitted bone, the bone in the scan, the canal and the skin."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from spineus.arrays import Array, unit
from spineus.registration import Fit
from spineus.shape import Gap
from spineus.shape.anatomy import gap_axes

FAR_MM = 8.0  # bone further off than this counts as being this far
UNSEEN_MM = 30.0  # and likewise seen bone, from a vertex
UNDER_PROBE_MM, DENT_MM = 3.0, 10.0
LEVEL_SKIN_MM = 40.0  # along the back: so much skin is taken to lie at one depth
DEVIATIONS = 1.65  # of a surface along its normal: it stands out further one time in 20
# What a deviation is multiplied by at two chances of a shadow, and outside the field, where the
# model's own is ample.
SHADOWS, IN_SHADOWS, UNIMAGED = (0.1, 0.9), (0.66, 1.05), 0.7
SURE_ECHO = 0.5  # weaker bone points are often fascia
UNDER_ECHO_MM = (0.0, 1.0, 2.0, 3.0)  # along the beam, as far as even a lamina is thick


class Surroundings:
    """Points are shaped (..., 3), in RAS."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        spine, model = fit.spine, fit.model
        rear_faces = model.faces[np.isin(model.faces, model.rear).any(axis=1)]
        # Vertices and the centres of triangles, each as the three vertices that it is the mean of.
        self._corners = np.concatenate([rear_faces, np.repeat(model.rear[:, None], 3, axis=1)])
        self._bone = KDTree(spine.vertices[self._corners].mean(axis=1), balanced_tree=False)
        self._normals = unit(spine.normals[self._corners].mean(axis=1))
        self._canals: dict[str, Array] = {}
        self._others: dict[Fit, Surroundings] = {}

    def to_bone(self, points: Array) -> tuple[Array, Array]:
        """Millimetres to the nearest bone, negative inside it, and a vertex of the spine there."""
        distance, nearest = self._bone.query(points, distance_upper_bound=FAR_MM)
        nearest = nearest.clip(max=self._bone.n - 1)
        # The height over the tangent plane is exact between samples, and never too large.
        height = np.sum((points - self._bone.data[nearest]) * self._normals[nearest], axis=-1)
        return np.where(np.isfinite(distance), height, FAR_MM), self._corners[nearest, 0]

    def to_echoes(self, points: Array) -> Array:
        """Millimetres to the nearest bone that the scans show, whether or not the model has it."""
        distance, _ = self._echoes.query(points, distance_upper_bound=FAR_MM)
        return np.asarray(np.minimum(distance, FAR_MM))

    def room(self, points: Array) -> tuple[Array, Array]:
        """The mm to the fitted bone, and the same less how far the true bone may stand out.

        Where the beam has passed, little bone can be hiding. In a shadow, much can.
        """
        distance, vertices = self.to_bone(points)
        near, margins = distance < FAR_MM, distance.copy()
        shadow = self.shadow(points[near])
        scale = np.nan_to_num(np.interp(shadow, SHADOWS, IN_SHADOWS), nan=UNIMAGED)
        margins[near] -= DEVIATIONS * scale * self._deviations[vertices[near]]
        return distance, margins

    def shadow(self, points: Array) -> Array:
        """The least chance of a shadow in any scan, or NaN outside them all."""
        scans = self.fit.observations
        chances = [np.where(x.holds(points), x.evidence(points)[0], np.nan) for x in scans]
        return np.asarray(np.fmin.reduce(chances))

    @cached_property
    def unseen_mm(self) -> Array:
        """From each vertex to the nearest that was seen."""
        vertices, seen = self.fit.spine.vertices, np.concatenate(list(self.fit.seen.values()))
        distance, _ = KDTree(vertices[seen]).query(vertices, distance_upper_bound=UNSEEN_MM)
        return np.asarray(np.minimum(distance, UNSEEN_MM))

    def of_others(self, fits: Sequence[Fit]) -> list["Surroundings"]:
        """Of other fits of the same scans, each made once."""
        self._others |= {fit: Surroundings(fit) for fit in fits if fit not in self._others}
        return [self._others[fit] for fit in fits]

    def to_canal(self, gap: str, points: Array) -> Array:
        """At least this many mm outside the hull of two vertebrae's canals; negative inside."""
        if gap not in self._canals:
            walls = self.fit.spine.vertices[self.fit.model.region("canal", *Gap(gap).levels)]
            self._canals[gap] = ConvexHull(walls).equations
        planes = self._canals[gap]
        return np.asarray((points @ planes[:, :3].T + planes[:, 3]).max(axis=-1))

    def under_skin(self, points: Array) -> tuple[Array, Array]:
        """Each point's depth below the skin, and whether the skin there is extrapolated.

        The skin is the probe's face. Beside the probe it is taken to be flat, at the face's median
        depth nearby, since a tilted probe's rim tells nothing of the skin's slope.
        """
        face, usual, footprint = self._skin
        local = points @ self.skin_axes.T
        aside, nearest = footprint.query(local[..., ::2])
        skin = face[nearest] + (usual - face)[nearest] * np.minimum(aside / DENT_MM, 1)
        return local[..., 1] - skin, aside > UNDER_PROBE_MM

    @cached_property
    def skin_axes(self) -> Array:
        """Rows: right, inward and up. One joint's own axes may lean far from the back's."""
        poses, gap = self.fit.spine.poses, self.fit.problem.gap
        return gap_axes(poses[[max(gap - 2, 0), min(gap + 2, len(poses) - 1)]])

    def top_relief(self, degree: int) -> Array:
        """For each volume, the mm by which its top departs from a polynomial surface."""
        reliefs = []
        for skin in (each.skin for each in self.fit.observations if each.skin.may_be_cropped):
            x, y, z = self.skin_axes @ (skin.ras - skin.ras.mean(axis=0)).T
            terms = np.polynomial.polynomial.polyvander2d(x, z, [degree, degree])
            misses = y - terms @ np.linalg.lstsq(terms, y)[0]
            reliefs.append(np.percentile(np.abs(misses), 80))
        return np.array(reliefs)

    @cached_property
    def _echoes(self) -> KDTree:
        solid = [
            (points.ras + mm * points.beams)[points.weights > SURE_ECHO]
            for points in (each.points for each in self.fit.observations)
            for mm in UNDER_ECHO_MM
        ]
        return KDTree(np.concatenate(solid), balanced_tree=False)

    @cached_property
    def _deviations(self) -> Array:
        spine, rear = self.fit.spine, np.unique(self._corners)
        deviations = np.zeros(len(spine.vertices))
        deviations[rear] = self.fit.deviation_mm(rear, spine.normals[rear])
        return deviations

    @cached_property
    def _skin(self) -> tuple[Array, Array, KDTree]:
        """The depth of each point of the face, the usual depth there, and where each lies."""
        face = np.concatenate([each.skin.ras for each in self.fit.observations]) @ self.skin_axes.T
        depths, heights = face[:, 1], face[:, 2]
        parts = np.array_split(heights.argsort(), max(round(np.ptp(heights) / LEVEL_SKIN_MM), 1))
        middles = np.array([np.median(face[part], axis=0) for part in parts])
        return depths, np.interp(heights, middles[:, 2], middles[:, 1]), KDTree(face[:, ::2])
