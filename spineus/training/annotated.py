"""A frame with all that is known of it, which may be little."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import ndimage

from spineus.arrays import Array
from spineus.classes import BONES, Anatomy, View
from spineus.network import Output

SURFACE_WIDTH_MM = 0.8
COMPLEX_WIDTH_MM = 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class AnnotatedFrame:
    """Every array is shaped (rows, columns), with the probe on top."""

    pixels: Array  # grey levels from 0 to 255, as floats
    inside: Array  # the imaged field
    spacing_mm: float
    targets: dict[Output, Array]  # chances; an output that is not here is unlabelled
    certainty: dict[Output, Array] = field(default_factory=dict)  # where a target is partial
    bones: Array  # which bones a surface there may be, as `bone_bits`
    views: Collection[View]  # those that are fair
    has_process: bool | None  # None where the frame's outline, if any, and "none" are both fair
    spread_per_mm: float = 0  # how fast the scan lines part: 1 over the probe's radius

    def moved(self, move: Callable[[Array], Array]) -> Self:
        """With the pixels and their labels cut or shifted alike."""
        return replace(
            self,
            pixels=move(self.pixels),
            inside=move(self.inside),
            targets={name: move(each) for name, each in self.targets.items()},
            certainty={name: move(each) for name, each in self.certainty.items()},
            bones=move(self.bones),
        )

    def blurred(self, mm: Array | float) -> Array:
        """The pixels, blurred within the field so that its rim does not darken."""
        sigma, inside = mm / self.spacing_mm, self.inside.astype(np.float32)
        total, share = (
            ndimage.gaussian_filter(each, sigma, truncate=2.5)
            for each in (self.pixels * inside, inside)
        )
        return np.asarray(total / (share + 1e-6))

    def positions(self) -> tuple[Array, Array]:
        """Each pixel's depth, and how far from the probe's middle its scan line starts, in mm."""
        rows, columns = (np.arange(n, dtype="f4") * self.spacing_mm for n in self.pixels.shape)
        depth = np.cumsum(self.inside, axis=0, dtype="f4") * self.spacing_mm
        return depth, (columns - columns.mean()) / (1 + rows[:, None] * self.spread_per_mm)


def bone_bits(*bones: Anatomy) -> int:
    """A set of `BONES` in one byte."""
    return sum(1 << BONES.index(each) for each in bones)
