"""What a fit sees of a scan, whatever its kind: bone points, and what the beams could reach."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from spineus.arrays import Array
from spineus.network import Network
from spineus.registration.placement import Placement
from spineus.scan import Picture

OUTER_LINES = 0.12  # this share of the lines at each side may enter the field far below the probe


@dataclass(frozen=True, eq=False)
class BonePoints:
    ras: Array  # (n, 3)
    weights: Array  # the evidence for bone, from 0 to 1
    beams: Array  # (n, 3): the unit direction of the scan line through each
    classes: Array  # each one's `Anatomy`
    area_mm2: float  # of the surface that one point stands for


class Skin(NamedTuple):
    """Where the scan lines begin, which is taken to be the probe's face."""

    ras: Array  # (n, 3)
    is_blank: bool  # the echoes seem to begin some way below it
    may_be_cropped: bool  # as a volume may, to a box


def line_starts(picture: Picture) -> Array:
    """The pixels (n, 3) at which a picture's scan lines leave the probe."""
    index = np.argwhere(picture.mask & (picture.depth < picture.spacing / 2))
    shares = picture.line_shares(index)[:, 0 if picture.field.is_volume else 1 :]
    return index[(np.abs(shares - 0.5) < 0.5 - OUTER_LINES).all(axis=1)]


class Observation(Protocol):
    """Positions are shaped (..., 3), in RAS."""

    @property
    def points(self) -> BonePoints: ...

    @property
    def posterior_complex(self) -> Array:
        """Points (n, 3) on the echo of the ligamentum flavum and the dura, where it is plain."""

    @property
    def predictor(self) -> Network | None: ...

    @property
    def limits(self) -> Mapping[str, float] | None:
        """Those calibrated against the predictor that found the points; None if there was none."""

    @property
    def centre_line(self) -> tuple[Array, Array]:
        """Where the central scan line leaves the probe, and its direction."""

    @property
    def beam_is_sure(self) -> bool:
        """Whether the beam's direction was stated or is plain, and not a guess."""

    @property
    def depth_mm(self) -> float:
        """How far the beams reach."""

    @property
    def field_mm3(self) -> float: ...

    @property
    def probe_centre(self) -> Array | None:
        """The middle of its face, unless it moved."""

    @property
    def skin(self) -> Skin: ...

    @property
    def field_points(self) -> Array:
        """Positions (n, 3) a few mm apart, all over the imaged field."""

    def brightness(self, ras: Array) -> Array:
        """The scan's grey levels, from 0 to 1."""

    def holds(self, ras: Array) -> Array:
        """Whether positions lie in the imaged field."""

    def visible(self, spine: Placement) -> Array:
        """The vertices in the field that face the beam and lie in no other's shadow."""

    def evidence(self, ras: Array) -> Array:
        """The chance of a shadow and the strength of bone, (2, ...)."""

    def blurred_evidence(self, ras: Array) -> Array:
        """The field, the echoes and the darkness (3, ...), smooth enough to sample sparsely."""

    def agreement(self, spine: Placement) -> tuple[float, float]:
        """How the echoes and the shadows that a placement predicts correlate with the scan's."""
