"""The bone surface that a scan shows, as the weighted points that the model is fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from spineus.arrays import SLAB_PIXELS, Array, batches, box_filter
from spineus.features.bone_network import BoneNetwork, bone_chances
from spineus.features.enhance import FILTERS, filter_planes
from spineus.features.network_inputs import input_maps
from spineus.features.shadow import brightness_below
from spineus.parameters import Parameters, parameter
from spineus.scan import Field, Picture, Scan, make_picture
from spineus.steps import Progress, Steps, finish, in_background, portion

PAPER_WAVELENGTH_MM = 5.0  # 25 pixels of a scan 70 mm deep
PAPER_SHARE = 0.02  # the paper names no threshold, so its targets are the strongest pixels
SKIN_FADE_MM = 6.0
WITHOUT_RIDGE, WITH_RIDGE = 0.65, 1.3  # factors on the network's chance of bone
KNEE = 0.85
SURFACES_APART_MM = 5.0
SHORTEST_SURFACE_MM = 3.0


@dataclass(frozen=True, kw_only=True)
class BoneParameters(Parameters):
    filter: str = parameter("lpt", help="filter that enhances bone", choices=FILTERS)
    wavelength_mm: float = parameter(
        8.0, help="wavelength that the filter favours", unit="mm", limits=(2, 20)
    )
    smoothing_mm: float = parameter(
        0.8, help="smoothing of LPT, which joins broken surfaces", unit="mm", limits=(0, 3)
    )
    network: bool = parameter(
        True, help="let a network tell bone from fascia; without it, the filter and shadow decide"
    )
    skin_mm: float = parameter(
        5.0, help="depth above which nothing is bone", unit="mm", limits=(0, 60)
    )
    shadow_weight: float = parameter(
        1.0, help="how far bone must cast a shadow; 0 ignores shadows", limits=(0, 3)
    )
    bone_threshold: float = parameter(
        0.33, help="least strength of a bone surface", limits=(0.02, 0.98)
    )


@dataclass(frozen=True, eq=False)
class Bone:
    """The maps are on the picture's grid. The points are the surface's pixels, in array order."""

    picture: Picture
    enhanced: Array  # the filter's response, with its strongest pixels at 1
    strength: Array  # the evidence for bone, from 0 to 1
    surface: Array  # bool
    chances: Array | None = None  # the network's, of being on a bone surface and behind one
    parameters: BoneParameters | None = None  # None under the paper's method

    @cached_property
    def _pixels(self) -> tuple[Array, ...]:
        return np.unravel_index(np.flatnonzero(self.surface), self.surface.shape)

    @cached_property
    def index(self) -> Array:
        """(n, 3) positions in the picture, each moved down its column to its true peak."""
        planes, rows, columns = self._pixels
        last = self.surface.shape[1] - 1
        above, at, below = (
            self.strength[planes, (rows + step).clip(0, last), columns] for step in (-1, 0, 1)
        )
        shift = 0.5 * (below - above) / np.maximum(2 * at - above - below, 1e-6)
        return np.column_stack([planes, rows + shift.clip(-0.5, 0.5), columns])

    @cached_property
    def points(self) -> Array:
        """(n, 3) in RAS."""
        return self.picture.to_ras(self.index)

    @cached_property
    def weights(self) -> Array:
        return np.asarray(self.strength[self._pixels])


def bone_picture(scan: Scan, field: Field, planes: slice | None = None) -> Picture:
    """The scan at the resolution at which bone is sought."""
    return make_picture(scan, field, BoneNetwork.shipped().spacing_mm, planes)


def find_bone(
    picture: Picture, parameters: BoneParameters | None = None, *, paper: bool = False
) -> Bone:
    """`search_bone`, all at once."""
    return finish(search_bone(picture, parameters, paper=paper))


def search_bone(
    picture: Picture,
    parameters: BoneParameters | None = None,
    *,
    paper: bool = False,
    earlier: Bone | None = None,
) -> Steps[Bone]:
    """Where the network sees bone, and the more so on a bright ridge that casts a shadow.

    With `paper`, the filter's strongest pixels wherever they lie, as in Hacihaliloglu 2013; of the
    parameters, only the choice of filter then counts. An `earlier` result for the same picture
    spares the stages that the new parameters leave as they were.
    """
    chosen = parameters or BoneParameters()
    if paper:
        response = yield from filter_planes(picture, chosen.filter, PAPER_WAVELENGTH_MM, 0.0)
        enhanced = _scaled(picture, response)
        strongest = response > _quantile(picture, response, 1 - PAPER_SHARE)
        return Bone(picture, enhanced, enhanced, strongest)

    earlier = earlier if earlier and earlier.picture is picture else None
    before = earlier.parameters if earlier else None
    if earlier and before and replace(before, bone_threshold=chosen.bone_threshold) == chosen:
        surface = _thin(picture, earlier.strength, chosen.bone_threshold)
        return replace(earlier, surface=surface, parameters=chosen)
    # These are long single calls, so they run beside the filter, whose short ones use one core.
    weighing = Progress(0.2, "Looking for shadows")
    shadows = in_background(lambda: _shadowing(picture, chosen.shadow_weight), weighing)
    chances = earlier.chances if earlier and chosen.network else None
    is_unread = chosen.network and chances is None
    maps = in_background(lambda: input_maps(picture), weighing) if is_unread else None
    if earlier and before and _filter_of(before) == _filter_of(chosen):
        enhanced = earlier.enhanced
    else:
        enhanced = yield from portion(enhance_picture(picture, chosen), 0, 0.2)
    strength = yield from shadows
    if maps:
        reading = bone_chances(picture, (yield from maps), BoneNetwork.shipped())
        chances = yield from portion(reading, 0.2, 0.9)

    yield Progress(0.9, "Weighing the evidence")
    depth = picture.depth
    slabs = batches(strength, SLAB_PIXELS)
    for some in slabs:
        strength[some] *= enhanced[some] * _below_skin(depth[some], chosen)
    strength /= _top(picture, strength)
    for some in slabs:
        evidence = strength[some]
        if chances is not None:
            ridge = WITHOUT_RIDGE + (WITH_RIDGE - WITHOUT_RIDGE) * np.minimum(evidence, 1)
            evidence = chances[0, some] * ridge * _below_skin(depth[some], chosen)
        # Eased toward 1 and not clipped, so that the strongest ridges keep their peaks.
        excess = np.maximum(evidence - KNEE, 0)
        strength[some] = evidence - excess + (1 - KNEE) * excess / (excess + 1 - KNEE)
    yield Progress(0.95, "Tracing the bone surface")
    surface = _thin(picture, strength, chosen.bone_threshold)
    return Bone(picture, enhanced, strength, surface, chances, chosen)


def _filter_of(parameters: BoneParameters) -> tuple[str, float, float]:
    return parameters.filter, parameters.wavelength_mm, parameters.smoothing_mm


def enhance_picture(picture: Picture, parameters: BoneParameters) -> Steps[Array]:
    """The filter's response, with its strongest pixels at 1.

    A volume is filtered in both sets of planes, so that its storage order does not matter.
    """
    axes = (0, 2) if picture.planes is None else (0,)
    response = np.zeros_like(picture.pixels)
    for done, axis in enumerate(axes):
        steps = filter_planes(picture, *_filter_of(parameters), axis)
        response += yield from portion(steps, done / len(axes), (done + 1) / len(axes))
    return _scaled(picture, response)


def _shadowing(picture: Picture, weight: float) -> Array:
    """High where an echo is bright and all that lies behind it is darker."""
    blur_mm = np.array([1.5 if picture.planes is None else 0, 1.0, 1.5])  # frames do not mix
    echo = ndimage.gaussian_filter(picture.pixels, blur_mm / picture.spacing, truncate=2)
    echo -= brightness_below(picture, reach_mm=10.0, gap_mm=2.0)
    echo.clip(min=0, out=echo)
    echo **= weight
    return np.asarray(echo)


def _below_skin(depth: Array, parameters: BoneParameters) -> Array:
    return np.asarray(np.clip((depth - parameters.skin_mm) / SKIN_FADE_MM, 0, 1))


def _thin(picture: Picture, strength: Array, threshold: float) -> Array:
    """The peaks down each column, without specks."""
    window = 2 * round(SURFACES_APART_MM / picture.spacing) + 1
    peaks = strength > threshold
    for some in batches(strength, SLAB_PIXELS):
        peaks[some] &= strength[some] == box_filter(np.maximum, strength[some], (1, window, 1))
    touching = np.ones((3, 3, 3), bool)
    touching[[0, 2]] = picture.planes is None
    pieces, _ = ndimage.label(peaks, touching)
    least = (SHORTEST_SURFACE_MM / picture.spacing) ** (2 if picture.planes is None else 1)
    peaks[peaks] = np.bincount(pieces[peaks])[pieces[peaks]] >= least
    return np.asarray(peaks)


def _scaled(picture: Picture, values: Array) -> Array:
    scaled = values / _top(picture, values)
    return np.asarray(scaled.clip(max=1, out=scaled))


def _top(picture: Picture, values: Array) -> Array:
    """The level of the strongest pixels; its floor keeps rounding noise from being scaled up."""
    return np.asarray(np.maximum(_quantile(picture, values, 0.997), np.float32(1e-5)))


def _quantile(picture: Picture, values: Array, share: float) -> Array:
    """Within the field: of a whole volume, or of each frame apart."""
    # A volume has so many pixels that an eighth of them tells as much.
    groups = [np.s_[::2, ::2, ::2]] if picture.planes is None else range(len(values))
    inside = (values[group][picture.mask[group]] for group in groups)
    levels = [np.quantile(each, share) if each.size else 0 for each in inside]
    return np.array(levels, np.float32)[:, None, None]
