"""Bone enhancement of a whole scan, brought back to the scan's own grid."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spineus.arrays import Array, resize
from spineus.network import Network, shipped_predictor
from spineus.registration.bone import BoneParameters, bone_picture, search_bone
from spineus.registration.paper_bone import PAPER_FILTERS, find_crests, paper_picture
from spineus.registration.ridges import bright_ridges, detailed_picture
from spineus.scan import Field, Scan
from spineus.steps import Progress, Steps, portion

NEAR_SURFACE = 0.2  # of an enlarged surface pixel: a band wide enough to hold the finer peak
PEAK_PIXELS = 5
FRAMES_AT_ONCE = 8  # bounds the memory that a long sweep takes


@dataclass(frozen=True, eq=False)
class Enhancement:
    """Both maps are uint8, indexed as the scan's pixels."""

    scan: Scan
    field: Field
    enhanced: Array  # the filter's response, with its strongest pixels at 255
    surface: Array  # 1 on the bone surface that registration would use
    predictor: Network | None  # None where none was asked


def enhance(
    scan: Scan,
    field: Field,
    parameters: BoneParameters | None = None,
    *,
    paper: bool = False,
    predictor: Network | None = None,
) -> Steps[Enhancement]:
    chosen = parameters or BoneParameters()
    predictor = None if paper else predictor or shipped_predictor()
    enhanced, surface = np.zeros((2, *scan.pixels.shape), np.uint8)
    count = field.shape_of(scan)[0]
    at_once = count if field.is_volume else FRAMES_AT_ONCE
    for first in range(0, count, at_once):
        planes = slice(first, min(first + at_once, count))
        if predictor:
            steps = _by_default(scan, field, planes, chosen, predictor)
        else:
            steps = _by_paper(scan, field, planes, chosen.filter)
        maps = yield from portion(steps, first / count, planes.stop / count)
        field.upright(enhanced)[planes], field.upright(surface)[planes] = maps
    return Enhancement(scan, field, enhanced, surface, predictor if chosen.network else None)


def _by_default(
    scan: Scan, field: Field, planes: slice, parameters: BoneParameters, predictor: Network
) -> Steps[tuple[Array, Array]]:
    """Both maps, upright at the scan's resolution."""
    picture = bone_picture(scan, field, None if field.is_volume else planes, predictor=predictor)
    bone = yield from portion(search_bone(picture, parameters, predictor=predictor), 0, 0.8)
    detailed = picture if field.is_volume else detailed_picture(scan, field, planes)
    enhanced = yield from portion(bright_ridges(detailed, parameters.bone_filter), 0.8, 1)
    shape = yield from _scan_shape(scan, field, planes)
    # The surface is traced again, so that it is one of the scan's own pixels thick.
    surface = resize(bone.surface, shape) > NEAR_SURFACE
    strength = np.where(surface, resize(bone.strength, shape), 0)
    surface &= strength >= ndimage.maximum_filter1d(strength, PEAK_PIXELS, axis=1)
    return resize(enhanced * 255, shape), surface


def _by_paper(scan: Scan, field: Field, planes: slice, name: str) -> Steps[tuple[Array, Array]]:
    picture = paper_picture(scan, field, None if field.is_volume else planes)
    bone = yield from find_crests(picture, PAPER_FILTERS[name])
    shape = yield from _scan_shape(scan, field, planes)
    return resize(bone.enhanced * 255, shape), resize(bone.surface, shape) > 0.5


def _scan_shape(scan: Scan, field: Field, planes: slice) -> Steps[tuple[int, ...]]:
    yield Progress(1, "Returning to the scan's grid")
    return planes.stop - planes.start, *field.shape_of(scan)[1:]
