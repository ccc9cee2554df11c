"""A finished fit: the vertebrae, what was seen of them, and how far to trust them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from spineus.arrays import Array
from spineus.findings import Finding, Verdict, sentences
from spineus.findings.back import LevelEvidence
from spineus.findings.fit import FitDoubt, FitNote
from spineus.registration import facets
from spineus.registration.bone import Bone
from spineus.registration.landmarks import Landmark
from spineus.registration.levels import Naming, fits_beside, whole_spine
from spineus.registration.observation import Observation
from spineus.registration.own_bones import SCANNED_POSES
from spineus.registration.parameters import RegistrationParameters
from spineus.registration.placement import Placement
from spineus.registration.precision import Precision
from spineus.registration.refine import Problem
from spineus.registration.volume import VolumeObservation
from spineus.shape import SIDES, Gap, Level, Mesh, SpineModel

UNMODELLED_MM = 0.6  # standard deviation along each axis, of detail that no mode describes
UNMODELLED_SACRUM_MM = 2.2  # the model knows few sacra
JOINT_OUTLINE_MM = 0.95  # likewise, from not seeing how far the two surfaces overlap
SACRAL_OUTLINE_MM = 1.5  # likewise at L5-S1
SACRAL_FRONT_MM = 1.5  # by which that joint's unseen front moves its centre beyond the fitted one
# The weight of a joint's usual place beside that of the fitted surfaces. It counts for little on a
# patient's own bones, and on the sacrum, whose usual joint rests on few people.
USUAL_JOINT_MM2, LITTLE_MM2 = 120.0, 10.0
LEVEL_SEEN = (
    FitNote.LEVEL_BY_SACRUM,
    FitNote.LEVEL_BY_OWN_BONES,
    LevelEvidence.SACRUM,
)
IMAGED_WITHIN_MM, IMAGED_VERTICES = 12.0, 5
ECHO_WITHIN_MM = 2.5


@dataclass(frozen=True, eq=False)
class Estimate:
    ras: Array
    covariance: Array  # 3 x 3, mm²

    def widened(self, mm: float) -> "Estimate":
        """With a further standard deviation along each axis."""
        return Estimate(self.ras, self.covariance + mm**2 * np.eye(3))

    @property
    def radius95_mm(self) -> float:
        """The radius of the ball about `ras` that holds the true position 19 times in 20."""
        # The squared error is a weighted sum of χ², matched here by one (Wilson and Hilferty).
        total = np.trace(self.covariance)
        spread = 2 / 9 * np.sum(self.covariance**2) / total**2
        return float(np.sqrt(total * (1 - spread + 1.645 * np.sqrt(spread)) ** 3))


@dataclass(frozen=True, eq=False)
class Fit:
    """A model fitted to scans, with its verdict.

    Positions are in mm, in the RAS of the scans' headers. "Left" and "right" are the patient's.

    Attributes
    ----------
    meshes : dict of Mesh
        The closed surface of each vertebra, by level.
    verdict : Verdict
        "good", "doubtful" or "failed".
    findings : tuple of Finding
        Why. `reason` gives them as sentences.
    level : Gap
        As the user stated it, or as it was counted along a sweep.
    level_seen : bool
        Whether the scan itself bears the level out. If not, it is only the user's statement.
    transforms : dict of (4, 4) array
        For a patient's own bones: by level, the rigid motion from their CT's RAS to the scan's.
    measures : dict of float
        What the verdict rests on.
    """

    problem: Problem
    spine: Placement
    stated: Placement  # where the stated level and direction put the mean spine
    measures: dict[str, float] = field(default_factory=dict)
    verdict: Verdict = Verdict.DOUBTFUL
    findings: tuple[Finding, ...] = (FitDoubt.UNCHECKED(),)
    namings: tuple[Naming, ...] = ()  # the level's rivals, where they have been fitted
    whole: SpineModel | None = None  # the model that was given, of which `model` is a stretch
    anchor: "Fit | None" = None  # for a live volume: the earlier fit whose full checks stand

    @property
    def level(self) -> Gap:
        return self.model.gaps[self.problem.gap]

    @property
    def level_seen(self) -> bool:
        return any(finding.note in LEVEL_SEEN for finding in self.findings)

    @property
    def transforms(self) -> dict[str, Array]:
        scanned = self.model.record.get(SCANNED_POSES, {})
        poses = zip(self.model.levels, self.spine.poses, strict=True)
        return {x: pose @ np.linalg.inv(scanned[x]) for x, pose in poses if x in scanned}

    @property
    def reason(self) -> str:
        return sentences(self.findings)

    @property
    def start(self) -> dict[str, Mesh]:
        return self.stated.meshes

    @cached_property
    def beside(self) -> list["Fit"]:
        """Brief fits with the level one higher and one lower. A live volume's move with its gap."""
        if self.anchor is None:
            named = fits_beside(self.problem, self.spine, self.whole or whole_spine())
            placed = [(each.gap, each.spine) for each in named]
        else:
            before, now = (each.spine.frame(self.problem.gap) for each in (self.anchor, self))
            motion = now @ np.linalg.inv(before)
            placed = [(each.problem.gap, each.spine.moved(motion)) for each in self.anchor.beside]
        return [Fit(Problem(self.observations, gap), spine, spine) for gap, spine in placed]

    def beside_at(self, gap: str) -> list["Fit"]:
        """Such fits that hold both bones of a gap. One far from the stated level gets its own."""
        index = self.model.gaps.index(Gap(gap))
        if abs(step := index - self.problem.gap) > 1:
            return self._centred[index].beside
        return [x for x in self.beside if 0 <= x.problem.gap + step < len(x.model.gaps)]

    @cached_property
    def _centred(self) -> list["Fit"]:
        problems = (replace(self.problem, gap=gap) for gap in range(len(self.model.gaps)))
        return [replace(self, problem=each, anchor=None) for each in problems]

    @cached_property
    def precision(self) -> Precision:
        return self.problem.posterior(self.spine)

    @property
    def model(self) -> SpineModel:
        return self.spine.model

    @cached_property
    def meshes(self) -> dict[str, Mesh]:
        return self.spine.meshes

    @property
    def observations(self) -> tuple[Observation, ...]:
        return self.problem.observations

    @property
    def bones(self) -> list[Bone]:
        """What was found in each volume, for `register_bones`."""
        return [each.bone for each in self.observations if isinstance(each, VolumeObservation)]

    @property
    def axes(self) -> Array:
        """Rows: the patient's right, anterior and superior, at the stated level."""
        return self.spine.axes(self.problem.gap)

    @property
    def centre(self) -> Array:
        """Midway between the stated level's facet joints."""
        return np.asarray(self.spine.facets()[self.problem.gap].mean(axis=0))

    @cached_property
    def seen(self) -> dict[str, Array]:
        """For each vertex, whether the beam reaches it and finds bone. The rest is inferred."""
        seen = np.zeros(len(self.spine.vertices), bool)
        for each in self.problem.observations:
            ids = each.visible(self.spine)
            echo = KDTree(each.points.ras).query(self.spine.vertices[ids])[0] < ECHO_WITHIN_MM
            seen[ids[echo]] = True
        return self.spine.by_level(seen)

    @cached_property
    def uncertainty_mm(self) -> dict[str, Array]:
        """For each vertex, the root mean square distance to be expected from its true position."""
        ids = np.arange(len(self.spine.vertices))
        along_axes = self.deviation_mm(ids.repeat(3), np.tile(np.eye(3), (len(ids), 1)))
        return self.spine.by_level(np.linalg.norm(along_axes.reshape(-1, 3), axis=1))

    def deviation_mm(self, vertices: Array, directions: Array) -> Array:
        """The standard deviation of each vertex along its unit direction."""
        variance, bones = np.empty(len(vertices)), self.spine.bones_of(vertices)
        for bone in np.unique(bones):
            rows = self.spine.jacobian(bone, vertices[bones == bone], directions[bones == bone])
            variance[bones == bone] = np.vecdot(rows @ self._covariances[bone], rows)
        return np.asarray(np.sqrt(variance + self._unmodelled_mm2[vertices]))

    @cached_property
    def _unmodelled_mm2(self) -> Array:
        """At each vertex."""
        is_guess = [v.level is Level.S1 and v.mode_count > 0 for v in self.model.vertebrae]
        by_bone = np.where(is_guess, UNMODELLED_SACRUM_MM, UNMODELLED_MM)
        return np.repeat(by_bone**2, np.diff(self.model.first_vertices))

    @cached_property
    def _covariances(self) -> Array:
        return self.precision.covariances().astype(np.float32)

    def locate(self, weights: Mapping[str, Array]) -> Estimate:
        """The weighted mean of some levels' vertices, given a weight (V,) for each."""
        shares = np.zeros(len(self.spine.vertices))
        for level, own in weights.items():
            self.spine.by_level(shares)[level][:] = own
        shares /= shares.sum()
        slope = self.spine.mean_jacobian(shares)
        covariance = (slope.mT @ self.precision.solve(slope)).sum(axis=0)
        covariance += shares @ self._unmodelled_mm2 * np.eye(3)
        return Estimate(shares @ self.spine.vertices, covariance)

    def locate_region(self, level: str, region: str) -> Estimate:
        bone = self.model[level]
        return self.locate({level: np.bincount(bone.regions[region], None, len(bone.modes))})

    def facet_joint(self, gap: str, side: str) -> Estimate:
        """The centre of where two vertebrae meet on one side, behind their bodies.

        At L5-S1 that includes any part of the transverse process that nears the sacrum's wing.
        """
        index, (upper, lower) = self.model.gaps.index(Gap(gap)), Gap(gap).levels
        row, is_own = list(SIDES).index(side), not self.model[lower].mode_count
        is_sacral = lower is Level.S1 and not is_own
        weight = LITTLE_MM2 if is_own or is_sacral else USUAL_JOINT_MM2
        met, facing = facets.meeting(self.spine, Gap(gap), side, with_process=lower is Level.S1)
        areas = met, np.bincount(facing, met, len(self.meshes[lower].vertices))
        parts = zip((upper, lower), areas, self.model.joints[index].articular, strict=True)
        centre = self.locate({x: own + weight * usual[row] for x, own, usual in parts})
        if not is_sacral:
            return centre.widened(JOINT_OUTLINE_MM)
        ras = centre.ras + SACRAL_FRONT_MM * self.spine.axes(index)[1]
        return Estimate(ras, centre.covariance).widened(SACRAL_OUTLINE_MM)

    @cached_property
    def joints(self) -> list[Estimate]:
        """The stated level's facet joints, left and right."""
        return [self.facet_joint(self.level, side) for side in SIDES]

    def cleft(self, gap: str, side: str) -> Array:
        return facets.cleft(self.spine, Gap(gap), side)

    def imaged(self, ras: Array) -> bool:
        """Whether a position lies in a scan's field, with seen bone near it."""
        seen = self.spine.vertices[np.concatenate(list(self.seen.values()))]
        near = np.sum(np.linalg.norm(seen - ras, axis=1) < IMAGED_WITHIN_MM) >= IMAGED_VERTICES
        return bool(near and any(each.holds(ras) for each in self.problem.observations))

    def doubted(self, doubt: Finding) -> Self:
        """With one more reason, and doubtful at best."""
        if self.verdict is Verdict.FAILED:
            return replace(self, findings=(*self.findings, doubt))
        others = self.findings if self.verdict is Verdict.DOUBTFUL else ()
        return replace(self, verdict=Verdict.DOUBTFUL, findings=(doubt, *others))

    def stored(self) -> dict[str, Any]:
        """Plain values for JSON, from which `restore_fit` gives the fit back."""
        return {
            "level": self.level,
            "poses": self.spine.poses.tolist(),
            "weights": self.spine.weights.tolist(),
            "stated_poses": self.stated.poses.tolist(),
            "landmarks": [mark.stored() for mark in self.problem.landmarks],
            "parameters": self.problem.parameters.values(),
            "measures": self.measures,
            "verdict": self.verdict.value,
            "findings": [finding.stored() for finding in self.findings],
        }

    @classmethod
    def restored(
        cls, stored: Mapping[str, Any], observations: Sequence[Observation], stretch: SpineModel
    ) -> Self:
        """From `stored`, with the very stretch of the model that was fitted."""
        problem = Problem(
            tuple(observations),
            stretch.gaps.index(stored["level"]),
            [Landmark(**mark) for mark in stored["landmarks"]],
            RegistrationParameters.from_values(stored["parameters"]),
        )
        spine = Placement(stretch, np.array(stored["poses"]), np.array(stored["weights"]))
        stated = Placement(stretch, np.array(stored["stated_poses"]), spine.weights[:, :0])
        findings = tuple(map(Finding.restored, stored["findings"]))
        return cls(problem, spine, stated, stored["measures"], Verdict(stored["verdict"]), findings)
