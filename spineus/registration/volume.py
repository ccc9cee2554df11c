"""A volume as an `Observation`: its echoes, its shadows, and what its scan lines can reach."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.special import expit

from spineus.arrays import Array, resize
from spineus.network import Network
from spineus.registration import beams
from spineus.registration.bone import Bone
from spineus.registration.observation import BonePoints, Skin, line_starts
from spineus.registration.placement import Placement
from spineus.scan import Picture
from spineus.scan.fan import Fan, pixel_centres

CELL_MM, BLURRED_MM = 1.5, 2.4  # of the coarse maps, and of those for the search


@dataclass(frozen=True, eq=False)
class VolumeObservation:
    bone: Bone

    @property
    def picture(self) -> Picture:
        return self.bone.picture

    @cached_property
    def points(self) -> BonePoints:
        bone, directions = self.bone, self.picture.beam_at(self.bone.index)
        area_mm2 = float(self.picture.pixel_mm[::2].prod())
        return BonePoints(bone.points, bone.weights, directions, bone.classes, area_mm2)

    @cached_property
    def posterior_complex(self) -> Array:
        return self.bone.posterior_complex

    @property
    def predictor(self) -> Network | None:
        return self.bone.predictor

    @property
    def limits(self) -> Mapping[str, float] | None:
        return self.bone.limits if self.bone.predictor else None

    @property
    def beam_is_sure(self) -> bool:
        return self.picture.field.beam_is_sure

    @property
    def depth_mm(self) -> float:
        return float(self.picture.grid.depth[self.picture.grid.mask].max(initial=0))

    @property
    def field_mm3(self) -> float:
        return float(self.picture.mask.sum() * self.picture.pixel_mm.prod())

    @property
    def probe_centre(self) -> Array:
        return self.centre_line[0]

    @cached_property
    def skin(self) -> Skin:
        face = self.picture.to_ras(line_starts(self.picture))
        return Skin(face, not self.picture.field.starts_at_skin, may_be_cropped=True)

    @cached_property
    def field_points(self) -> Array:
        return self.picture.to_ras((2, 4, 2) * np.argwhere(self.picture.mask[::2, ::4, ::2]))

    def brightness(self, ras: Array) -> Array:
        return np.asarray(self.sample([self.bone.detailed.pixels], ras)[0])

    def visible(self, spine: Placement) -> Array:
        return self._visibility(spine).vertices

    def evidence(self, ras: Array) -> Array:
        """Of the nearest pixels: a fit pools so many that it gains nothing by interpolating."""
        cell = np.moveaxis(np.rint(self.picture.from_ras(ras)).astype(int), -1, 0)
        flat = np.ravel_multi_index(tuple(cell), self.shadow.shape, mode="clip")
        return np.array([self.shadow.take(flat), self.bone.strength.take(flat)])

    def blurred_evidence(self, ras: Array) -> Array:
        return self.sample(self.blurred, ras)

    def prepared(self) -> "VolumeObservation":
        """With its coarse maps made, which takes a while for a long volume."""
        _ = self.blurred, self._lines
        return self

    def holds(self, ras: Array) -> Array:
        """Whether positions lie in the imaged field."""
        return self._in_field(self.picture.from_ras(ras))

    def sample(self, maps: Sequence[Array], ras: Array) -> Array:
        """Maps that cover the picture, all at any one resolution, at positions (..., 3)."""
        zoom = np.divide(maps[0].shape, self.picture.pixels.shape)
        index = np.moveaxis((self.picture.from_ras(ras) + 0.5) * zoom - 0.5, -1, 0)
        flat = index.reshape(3, -1)
        values = [ndimage.map_coordinates(each, flat, np.float32, order=1) for each in maps]
        return np.reshape(values, (len(maps), *index.shape[1:]))

    @cached_property
    def centre_line(self) -> tuple[Array, Array]:
        """Where the central scan line leaves the probe, and its direction."""
        (across, within), picture = self._fans, self.picture
        y = picture.grid.extent[1] / 2
        middle = np.array([across.x(0.5, y), y, within.x(0.5, y)])
        index = middle / picture.grid.extent * picture.pixels.shape - 0.5
        beam, ras = picture.beam_at(index), picture.to_ras(index)
        return ras - beam * self.sample([picture.depth], ras), beam

    @cached_property
    def inside(self) -> Array:
        return resize(self.picture.mask.astype(np.float32), self._shape())

    @cached_property
    def echoes(self) -> Array:
        """The coarse strength of bone."""
        return resize(self.bone.strength * self.picture.mask, self._shape())

    @cached_property
    def shadow(self) -> Array:
        """Each pixel's chance of lying behind bone: the network's, or from darkness alone."""
        if self.bone.shadow is not None:
            return self.bone.shadow
        level = np.sqrt(resize(self.picture.pixels, self._shape()))
        reach = np.array([20, 1.5, 20]) / CELL_MM
        around = ndimage.gaussian_filter(level * self.inside, reach, truncate=2)
        around /= ndimage.gaussian_filter(self.inside, reach, truncate=2) + 1e-6
        darker = (around - level) * self.inside
        spread = np.sqrt(np.average(darker**2, weights=self.inside))
        return resize(expit(darker / (spread + 1e-6)) * self.inside, self.picture.pixels.shape)

    @cached_property
    def darkness(self) -> Array:
        """The coarse `shadow`."""
        return resize(self.shadow, self._shape())

    @cached_property
    def blurred(self) -> list[Array]:
        """The field, the echoes and the darkness, smooth enough to be sampled sparsely."""
        return [
            resize(m, self._shape(BLURRED_MM)) for m in (self.inside, self.echoes, self.darkness)
        ]

    def _visibility(self, spine: Placement) -> beams.Visibility:
        """A depth buffer along the scan lines."""
        picture, shape = self.picture, self._line_counts
        ids = spine.model.rear
        index = picture.from_ras(spine.vertices.take(ids, axis=0))
        shares = picture.line_shares(index)
        crossed = np.flatnonzero(((shares >= 0) & (shares < 1)).all(axis=1))
        across, within = (shares * shape).T.take(crossed, axis=1).astype(int)
        line, depths = (
            across * shape[1] + within,
            (index[:, 1].take(crossed) + 0.5) * picture.spacing,
        )
        first, near = beams.first_bone(line, depths, shape)
        index = index.T.take(crossed[near], axis=1).T
        near = near[in_field := self._in_field(index)]
        ids, line = ids[crossed[near]], line[near]
        facing = -np.vecdot(spine.normals.take(ids, axis=0), picture.beam_at(index)[in_field])
        return beams.visibility(first, ids, line, facing)

    def agreement(self, spine: Placement) -> tuple[float, float]:
        seen, (ras, inside, *observed) = self._visibility(spine), self._lines
        depths = (np.arange(inside.shape[1], dtype=np.float32)[:, None] + 0.5) * CELL_MM
        inside = inside * beams.within_ends(spine.poses, ras)
        parts = beams.contrasts(
            depths - seen.first_mm[:, None], seen.echo[:, None], inside, *observed
        )
        echoes, shadows = parts.sum(axis=(1, 2, 3))
        return float(echoes), float(shadows)

    def _shape(self, cell_mm: float = CELL_MM) -> tuple[int, ...]:
        return tuple(max(round(side / cell_mm), 2) for side in self.picture.grid.extent)

    @property
    def _fans(self) -> tuple[Fan, Fan]:
        """Across the planes, and within them."""
        return self.picture.field.plane_fan or self.picture.field.fan, self.picture.field.fan

    @cached_property
    def _line_counts(self) -> tuple[int, ...]:
        widths = (float(fan.width(0.6 * self.picture.grid.extent[1])) for fan in self._fans)
        return tuple(max(round(width / beams.LINE_MM), 2) for width in widths)

    @cached_property
    def _lines(self) -> tuple[Array, ...]:
        """Positions, the field, the echoes and the darkness, as (line, coarse row, line)."""
        fans, lines, extent = self._fans, self._line_counts, self.picture.grid.extent
        counts = lines[0], self._shape()[1], lines[1]
        first, y, second = np.ix_(*map(pixel_centres, counts, (1, extent[1], 1)))
        mm = np.stack(np.broadcast_arrays(fans[0].x(first, y), y, fans[1].x(second, y)), axis=-1)
        ras = self.picture.to_ras(mm / extent * self.picture.pixels.shape - 0.5).astype(np.float32)
        inside, *maps = self.sample((self.inside, self.echoes, self.darkness), ras)
        return ras, (inside > 0.9).astype(np.float32), *maps

    def _in_field(self, index: Array) -> Array:
        cell, mask = np.rint(index).astype(int), self.picture.grid.mask
        within = np.ravel_multi_index((*np.moveaxis(cell, -1, 0),), mask.shape, mode="clip")
        return np.asarray(((cell >= 0) & (cell < mask.shape)).all(axis=-1) & mask.take(within))
