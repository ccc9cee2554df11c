"""Where a scan holds echoes, which way its beam runs, and how sure both are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from spineus.arrays import Array, resize_nearest, unit
from spineus.findings import Finding
from spineus.findings.field import FieldDoubt
from spineus.scan.beam import turned_upright
from spineus.scan.fan import Fan
from spineus.scan.ink import inside_the_rim, without_ink
from spineus.scan.scan import Scan

SURVEYED_FRAMES = 12  # of a clip, from which the field that they share is found


@dataclass(frozen=True, eq=False)
class Field:
    """A scan's field in upright order: (plane, row, column), with the beam down the rows."""

    beam: str  # the stored axis that the beam follows, one of BEAM_DIRECTIONS
    axes: tuple[int, int, int]  # the axes of `Scan.pixels` that become plane, row and column
    spacing: Array  # mm per stored pixel, upright; assumed where the scan is uncalibrated
    mask: Array  # coarse, over the scan's whole extent; frames share a single plane
    fan: Fan  # scan lines within a plane
    plane_fan: Fan | None  # scan lines from plane to plane, in a volume
    levels: tuple[float, float]  # the pixel values shown as black and white
    doubts: tuple[Finding, ...] = ()  # why it may be wrong; each note is a `FieldDoubt`
    retouched: Array | None = None  # the pixels of a volume that was written on, without the ink

    @property
    def beam_is_sure(self) -> bool:
        """Whether the beam's direction was stated, or is plain from the picture."""
        return all(doubt.note is not FieldDoubt.BEAM_GUESSED for doubt in self.doubts)

    @property
    def starts_at_skin(self) -> bool:
        """Whether depths may be measured from the top of the field, given its beam."""
        return all(doubt.note is FieldDoubt.BEAM_GUESSED for doubt in self.doubts)

    @property
    def is_volume(self) -> bool:
        return self.plane_fan is not None

    def upright(self, stored: Array) -> Array:
        """An upright view of an array on the scan's grid. Writing to it writes to the array."""
        return turned_upright(stored, self.beam, self.axes)

    def stored(self, upright: Array) -> Array:
        """The inverse of `upright`."""
        return upright[:, :: -1 if self.beam[0] == "-" else 1].transpose(np.argsort(self.axes))

    def stored_index(self, scan: Scan, upright: ArrayLike) -> Array:
        """The index [k, j, i] into the scan's pixels of a (plane, row, column)."""
        kji: Array = np.empty(3)
        kji[[*self.axes]] = upright
        if self.beam[0] == "-":
            kji[self.axes[1]] = scan.pixels.shape[self.axes[1]] - 1 - kji[self.axes[1]]
        return kji

    def shape_of(self, scan: Scan) -> tuple[int, ...]:
        """The scan's numbers of planes, rows and columns."""
        return tuple(scan.pixels.shape[axis] for axis in self.axes)

    def planes_of(self, scan: Scan, planes: slice) -> Array:
        """Some of the scan's planes, upright, with text and marks on the echoes painted over."""
        if self.retouched is not None:
            return self.upright(self.retouched)[planes]
        upright = self.upright(scan.along(self.axes[0], planes))
        return upright if self.is_volume else without_ink(upright, self._inner, self.levels)

    @cached_property
    def _inner(self) -> Array:
        return inside_the_rim(self.mask[0])

    def mask_on(self, scan: Scan) -> Array:
        """The field on the scan's own grid, as a read-only view."""
        shape = self.shape_of(scan)
        mask = resize_nearest(self.mask, shape if self.is_volume else shape[1:])
        return self.stored(np.broadcast_to(mask, shape))

    def obliquity_deg(self, scan: Scan, kji: Array) -> float:
        """The angle at which the beam crosses its plane, at an index into the scan's pixels."""
        if self.plane_fan is None:
            return 0.0
        z, y, _ = (kji[[*self.axes]] + 0.5) * self.spacing
        if self.beam[0] == "-":
            y = self.shape_of(scan)[1] * self.spacing[1] - y
        return float(abs(np.degrees(np.arctan(self.plane_fan.slope(self.plane_fan.share(z, y))))))

    def beam_ras(self, scan: Scan) -> Array:
        """The beam's main direction in the frame of the scan's header."""
        return unit(scan.ijk_to_ras[:3, 2 - self.axes[1]]) * (-1 if self.beam[0] == "-" else 1)
