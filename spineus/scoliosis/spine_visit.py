"""What a later visit needs of a fitted spine, and which of its vertebrae are which."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from spineus.arrays import Array
from spineus.findings import Verdict
from spineus.findings.back import BackDoubt
from spineus.scoliosis.tilt import LEVEL_DOUBTS, SpineMeasurement, TiltCurve, doubts_among
from spineus.shape import Level, similarity

SHAPE_MODES = 30
FEWEST_SHARED_BONES = 3
NAMING_DOUBTS = {*LEVEL_DOUBTS, BackDoubt.UPSIDE_DOWN}
CLEARLY_CLOSER = 0.6  # the share of the leans' differences that another pairing must get under


@dataclass(frozen=True, eq=False)
class SpineVisit:
    """What a comparison needs of a measurement. Arrays have a row for each level."""

    verdict: Verdict
    levels: tuple[Level, ...]
    curves: list[TiltCurve]
    leans_deg: Array
    lean_covariance: Array  # of the fit alone, in square degrees
    shapes: Array  # the weights of the first shape modes
    sizes: Array
    heights_mm: Array
    may_sway: bool
    model: int = 0  # its checksum: the shapes of two models cannot be compared
    only_names_in_doubt: bool = False

    @classmethod
    def of(cls, measurement: SpineMeasurement) -> Self:
        spine, poses = measurement.fit.spine, measurement.vertebrae.values()
        doubts = doubts_among(measurement.findings)
        return cls(
            measurement.verdict,
            tuple(measurement.vertebrae),
            measurement.curves,
            np.array([pose.lean_deg for pose in poses]),
            measurement.lean_covariance,
            spine.weights[: len(poses), :SHAPE_MODES],
            similarity.scale_of(spine.poses)[: len(poses)],
            np.array([pose.centre @ measurement.axes[2] for pose in poses]),
            measurement.may_sway,
            spine.model.checksum,
            measurement.verdict is Verdict.DOUBTFUL and doubts <= NAMING_DOUBTS,
        )

    def stored(self) -> dict[str, Any]:
        """As plain values, for JSON."""
        values = asdict(self).items()
        return {key: x.round(4).tolist() if isinstance(x, np.ndarray) else x for key, x in values}

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Self:
        curves = [
            TiltCurve(
                float(each["angle_deg"]),
                (each["interval95_deg"][0], each["interval95_deg"][1]),
                each["convex_side"],
                Level(each["upper"]),
                Level(each["apex"]),
                Level(each["lower"]),
                each["chosen"],
                each["at_end"],
            )
            for each in stored["curves"]
        ]
        return cls(
            Verdict(stored["verdict"]),
            tuple(map(Level, stored["levels"])),
            curves,
            np.array(stored["leans_deg"], float),
            np.array(stored["lean_covariance"], float),
            np.array(stored["shapes"], float),
            np.array(stored["sizes"], float),
            np.array(stored["heights_mm"], float),
            stored["may_sway"],
            stored["model"],
            stored["only_names_in_doubt"],
        )

    @property
    def is_sound(self) -> bool:
        """Wrong levels do no harm to a change, since bones are paired by their leans. Nor do wrong
        sides if both visits share them, and if they do not, the bones are unlike."""
        return self.verdict is Verdict.GOOD or self.only_names_in_doubt

    def between(self, curve: TiltCurve) -> float:
        """The angle between a curve's ends in this visit."""
        return float(signs_of(curve, self.levels) @ self.leans_deg)

    def named_like(self, other: "SpineVisit") -> Self:
        """With the other visit's names for the same bones, since either may have counted one off.

        A curve grows in place, so the pairing is the one whose leans run most alike.
        """
        by_name = Counter(
            other.levels.index(x) - k for k, x in enumerate(self.levels) if x in other.levels
        )
        if by_name.total() < FEWEST_SHARED_BONES:
            return self

        def misfit(shift: int) -> float:
            own = np.arange(max(-shift, 0), min(len(self.levels), len(other.levels) - shift))
            if len(own) < FEWEST_SHARED_BONES:
                return np.inf
            before, after = self.leans_deg[own], other.leans_deg[own + shift]
            spread = np.std(after - before * after.std() / max(before.std(), 1e-6))
            return float(spread * (CLEARLY_CLOSER if shift == usual else 1))

        usual = by_name.most_common(1)[0][0]
        shift = min((usual, usual - 1, usual + 1), key=misfit)
        above, below = other.levels[0].rank, other.levels[-1].rank + 1
        chain = [*list(Level)[:above], *other.levels, *list(Level)[below:]]
        # The sacrum of one count can be the lowest vertebra of another, which has no name below it.
        names = dict(zip(self.levels, chain[above + shift :], strict=False))
        curves = [
            replace(x, upper=names[x.upper], apex=names[x.apex], lower=names[x.lower])
            for x in self.curves
            if x.lower in names
        ]
        kept = slice(len(names))
        return replace(
            self,
            levels=tuple(names.values()),
            curves=curves,
            leans_deg=self.leans_deg[kept],
            lean_covariance=self.lean_covariance[kept, kept],
            shapes=self.shapes[kept],
            sizes=self.sizes[kept],
            heights_mm=self.heights_mm[kept],
        )


def signs_of(curve: TiltCurve, levels: Sequence[Level]) -> Array:
    """The weights of the leans in a curve's angle."""
    signs = np.array([(level == curve.lower) - (level == curve.upper) for level in levels])
    return signs if curve.convex_side == "right" else -signs
