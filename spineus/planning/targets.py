"""The named targets of a fitted spine, each with its uncertainty and its flags."""

from dataclasses import dataclass

import numpy as np

from spineus.arrays import Array
from spineus.findings import Finding, Verdict
from spineus.findings.plan import Flag
from spineus.planning.surroundings import Surroundings
from spineus.registration import Estimate, Fit
from spineus.shape import SIDES, Gap, Level
from spineus.shape.vertebra import Vertebra

FACET, MIDLINE = "facet joint", "midline interlaminar space"
PARAMEDIAN, TIP = "paramedian window", "spinous tip"
MEDIAL_BRANCH = "medial branch target"  # named by its bone; the nerve is that of the level above
LIMIT_MM = 3.5  # the clinically acceptable error (Hacihaliloglu 2013)
PARAMEDIAN_MM = 4.0  # from the midline
BEHIND_CANAL_MM = 2.0  # the least that an interlaminar target lies behind the canal
WIDEST_POINT_MM = 0.7  # standard deviation: a window is about as wide over some way
ALONG_GROOVE_MM = 1.7  # likewise: a groove has no one deepest point
LEAST_SEEN_VERTICES = 20
HIGHEST = Level.T10  # no needle path has been tested higher up
BESIDE_PELVIS = ("L5", "L5-S1", "L6", "L6-S1", "L4-S1")
BELOW_CORD = Level.L2  # the cord seldom reaches the gap under this vertebra
ROOT_VERTICES, GROOVE_MM = 20, 3.0  # one ring around a transverse process; from it to the groove


@dataclass(frozen=True, eq=False)
class Target:
    level: str  # a gap, or a vertebra for a spinous tip or a medial branch
    side: str  # the patient's "left" or "right", or empty in the midline
    kind: str
    ras: Array
    radius95_mm: float
    imaged: bool
    flags: tuple[Finding, ...]  # reasons for doubt

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.level, self.side, self.kind)))

    @property
    def shown_radius_mm(self) -> float:
        """One just over the limit must not read as the limit, once it is rounded to a tenth."""
        return max(self.radius95_mm, (LIMIT_MM + 0.1) * (self.radius95_mm > LIMIT_MM))


def find_targets(around: Surroundings) -> dict[str, Target]:
    """Every target of the model from T10 down, imaged or not."""
    fit, targets = around.fit, []
    for level, gap in zip(fit.model.levels, (*fit.model.gaps, None), strict=True):
        if level.rank < HIGHEST.rank:
            continue
        for side in SIDES if level.is_lumbar else ():
            groove = fit.locate({level: _groove(fit.model[level], side)}).widened(ALONG_GROOVE_MM)
            targets.append(_judged(fit, level, side, MEDIAL_BRANCH, groove))
        targets.append(_judged(fit, level, "", TIP, fit.locate_region(level, "spinous tip")))
        if gap:
            targets += [_judged(fit, gap, s, FACET, fit.facet_joint(gap, s)) for s in SIDES]
            windows = [
                _judged(fit, gap, side, PARAMEDIAN, _window(around, gap, sign * PARAMEDIAN_MM))
                for side, sign in SIDES.items()
            ]
            # The process above shades the midline, so little bone is ever seen right beside it.
            between = all(window.imaged for window in windows)
            targets += [_judged(fit, gap, "", MIDLINE, _window(around, gap, 0), between), *windows]
    return {target.name: target for target in targets}


def _judged(
    fit: Fit, level: str, side: str, kind: str, estimate: Estimate, is_flanked: bool = False
) -> Target:
    seen = all(fit.seen[vertebra].sum() >= LEAST_SEEN_VERTICES for vertebra in Level.in_text(level))
    # A window lies so near the midline that a scan of the other side may just reach it.
    beside = estimate.ras + (kind == PARAMEDIAN) * SIDES.get(side, 0) * PARAMEDIAN_MM * fit.axes[0]
    imaged = seen and (is_flanked or fit.imaged(beside))
    doubts = {
        Flag.DOUBTFUL_FIT(): fit.verdict != Verdict.GOOD,
        Flag.NOT_IMAGED(): not imaged,
        Flag.CORD(): kind in (MIDLINE, PARAMEDIAN) and Gap(level).levels[0].rank < BELOW_CORD.rank,
        Flag.PELVIS(): kind in (FACET, MEDIAL_BRANCH) and level in BESIDE_PELVIS,
        Flag.UNCERTAIN(mm=LIMIT_MM): estimate.radius95_mm > LIMIT_MM,
    }
    flags = tuple(flag for flag, applies in doubts.items() if applies)
    return Target(level, side, kind, estimate.ras, estimate.radius95_mm, imaged, flags)


def _groove(bone: Vertebra, side: str) -> Array:
    """Weights of the vertices where the transverse and the superior articular process meet.

    That is just medial to the upper rear edge of the transverse process's root.
    """
    vertices, process = bone.mean.vertices, bone.regions[f"{side} transverse process"]
    root = process[np.abs(vertices[process, 0]).argsort()[:ROOT_VERTICES]]
    edge = root[np.argsort(bone.mean_normals[root] @ (0, 1, -1))[:3]]
    groove = vertices[edge].mean(axis=0) - (SIDES[side] * GROOVE_MM, 0, 0)
    nearest = np.linalg.norm(vertices - groove, axis=1).argsort()[:3]
    return np.bincount(nearest, minlength=len(vertices))


def _window(around: Surroundings, gap: Gap, rightward_mm: float) -> Estimate:
    """The point between two laminae, level with their backs, that is furthest from bone."""
    fit, levels = around.fit, gap.levels
    right, anterior, _ = fit.spine.axes(fit.model.gaps.index(gap))
    upper, lower = (
        fit.spine.vertices[
            np.concatenate([fit.model.region(f"{s} lamina", x) for s in SIDES])
        ].mean(0)
        for x in levels
    )
    line = np.linspace(upper, lower, 61) + rightward_mm * right
    distance, _ = around.to_bone(line)
    ras = line[distance.argmax()]
    while around.to_canal(gap, ras) < BEHIND_CANAL_MM:
        ras = ras - 0.25 * anterior
    rims: dict[str, Array] = {}
    for level in levels:
        apart = np.linalg.norm(fit.meshes[level].vertices - ras, axis=1)
        near = apart < apart.min() + 1.5
        rims[level] = near / near.sum()
    return Estimate(ras, fit.locate(rims).widened(WIDEST_POINT_MM).covariance)
