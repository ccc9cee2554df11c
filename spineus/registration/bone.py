"""The bone surface that a scan shows, as the weighted points that the model is fitted to."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spineus.arrays import Array
from spineus.classes import COMPLEXES, Anatomy
from spineus.features.bone_network import BoneMaps, map_bone, readings_of
from spineus.features.complexes import FAINT, is_posterior
from spineus.features.enhance import FILTERS, BoneFilter
from spineus.network import Network, shipped_predictor
from spineus.parameters import DEFAULT_METHOD, Parameters, parameter
from spineus.registration.ridges import bright_ridges, shadowing, thin, weigh
from spineus.scan import Field, Picture, Scan, make_picture
from spineus.steps import Progress, Steps, finish, in_background, portion

CLEAR_COMPLEX = 0.35  # the chance of a plain one
COMPLEX_MM = 6.0  # from the first trace of a complex to the last


@dataclass(frozen=True, kw_only=True)
class BoneParameters(Parameters):
    filter: str = parameter("lpt", help="filter that enhances bone", choices=FILTERS)
    wavelength_mm: float = parameter(
        8.0,
        help="wavelength that the filter favours",
        unit="mm",
        limits=(2, 20),
        used_with=DEFAULT_METHOD,
    )
    smoothing_mm: float = parameter(
        0.8,
        help="smoothing of LPT, which joins broken surfaces",
        unit="mm",
        limits=(0, 3),
        used_with=DEFAULT_METHOD | {"filter": "lpt"},
    )
    network: bool = parameter(
        True,
        help="let a network tell bone from fascia; without it, the filter and shadow decide",
        used_with=DEFAULT_METHOD,
    )
    skin_mm: float = parameter(
        5.0,
        help="depth above which nothing is bone",
        unit="mm",
        limits=(0, 60),
        used_with=DEFAULT_METHOD,
    )
    shadow_weight: float = parameter(
        1.0,
        help="how far bone must cast a shadow; 0 ignores shadows",
        limits=(0, 3),
        used_with=DEFAULT_METHOD,
    )
    bone_threshold: float = parameter(
        0.33, help="least strength of a bone surface", limits=(0.02, 0.98), used_with=DEFAULT_METHOD
    )

    @property
    def bone_filter(self) -> BoneFilter:
        return BoneFilter(self.filter, self.wavelength_mm, self.smoothing_mm)


@dataclass(frozen=True, eq=False)
class Bone:
    """The maps are on the picture's grid. The points are the surface's pixels, in array order."""

    detailed: Picture  # which was searched
    picture: Picture  # the same or, where a volume is searched by default, its `sparse` one
    enhanced: Array  # the filter's response, with its strongest pixels at 1
    strength: Array  # the evidence for bone, from 0 to 1
    surface: Array  # bool
    predicted: BoneMaps | None = None  # None where no predictor was asked
    parameters: BoneParameters | None = None  # None under the paper's method
    shading: Array | None = None  # how far each echo casts a shadow, kept for the sliders

    @property
    def predictor(self) -> Network | None:
        return self.predicted.predictor if self.predicted else None

    @property
    def shadow(self) -> Array | None:
        """Each pixel's chance of lying behind bone."""
        return self.predicted.shadow if self.predicted else None

    @cached_property
    def limits(self) -> Mapping[str, float]:
        """Those that were calibrated against the predictor."""
        return self.predictor.limits if self.predictor else {}

    @cached_property
    def classes(self) -> Array:
        """Each point's `Anatomy`: one of BONES, or BONE_SURFACE where the predictor names none."""
        if not (self.predicted and (bones := self.predicted.bones)):
            return np.full(len(self.weights), Anatomy.BONE_SURFACE, np.uint8)
        likeliest = np.argmax([each[self._pixels] for each in bones.values()], axis=0)
        return np.asarray(np.array(list(bones), np.uint8)[likeliest])

    @cached_property
    def posterior_complex(self) -> Array:
        """Points (n, 3) in RAS: down each column, the first peak of either complex, if it is surely
        the posterior one. There are none where the predictor does not name the complexes."""
        if not self.predicted or len(self.predicted.complexes) < len(COMPLEXES):
            return np.zeros((0, 3))
        posterior, anterior = (self.predicted.complexes[each] for each in COMPLEXES)
        planes, columns = np.nonzero(posterior.max(axis=1) > CLEAR_COMPLEX)
        own, other = (each[planes, :, columns].T for each in (posterior, anterior))
        rows = np.arange(len(own))
        below_first_mm = self.picture.spacing * (rows[:, None] - (own + other > FAINT).argmax(0))
        crest = np.maximum(own * (below_first_mm < COMPLEX_MM) - CLEAR_COMPLEX / 2, 0)
        peaks = rows @ crest / (crest.sum(axis=0) + 1e-9)
        is_sure = is_posterior(
            own[..., None], other[..., None], peaks[:, None], self.picture.spacing
        )
        is_sure &= crest.max(axis=0) > CLEAR_COMPLEX / 2
        return self.picture.to_ras(np.c_[planes, peaks, columns][is_sure])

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


def bone_picture(
    scan: Scan, field: Field, planes: slice | None = None, *, predictor: Network
) -> Picture:
    """The scan at the resolution at which bone is sought."""
    return make_picture(scan, field, predictor.bone_spacing_mm, planes)


def find_bone(picture: Picture, parameters: BoneParameters | None = None) -> Bone:
    """`search_bone`, all at once and with the shipped predictor."""
    return finish(search_bone(picture, parameters, predictor=shipped_predictor()))


def search_bone(
    picture: Picture,
    parameters: BoneParameters | None = None,
    *,
    predictor: Network,
    earlier: Bone | None = None,
) -> Steps[Bone]:
    """Where the network sees bone, and the more so on a bright ridge that casts a shadow.

    An `earlier` result for the same picture spares the stages that the new parameters leave as
    they were.
    """
    chosen = parameters or BoneParameters()
    earlier = earlier if earlier and earlier.detailed is picture else None
    earlier = earlier if earlier and earlier.predictor in (None, predictor) else None
    grid = picture.sparse if picture.planes is None else picture

    def unchanged(*names: str) -> Bone | None:
        before = earlier.parameters if earlier else None
        is_same = before and all(getattr(before, x) == getattr(chosen, x) for x in names)
        return earlier if is_same else None

    # These are long single calls, so they run beside the filter, whose short ones use one core.
    looking, shaded = Progress(0.2, "Looking for shadows"), unchanged("shadow_weight")
    shading = shaded.shading if shaded else None
    shadows = in_background(
        lambda: shadowing(grid, chosen.shadow_weight) if shading is None else shading, looking
    )
    predicted = earlier.predicted if earlier and chosen.network else None
    is_unread = chosen.network and predicted is None
    inputs = in_background(lambda: readings_of(picture), looking) if is_unread else None
    if filtered := unchanged("bone_filter"):
        enhanced = filtered.enhanced
    else:
        filtering = bright_ridges(picture, chosen.bone_filter, sparse=grid is not picture)
        enhanced = yield from portion(filtering, 0, 0.2)
    casting = yield from shadows
    if inputs:
        predicted = yield from portion(map_bone(picture, (yield from inputs), predictor), 0.2, 0.9)
    if weighed := unchanged("bone_filter", "shadow_weight", "network", "skin_mm"):
        strength = weighed.strength
    else:
        strength, chance = casting * enhanced, predicted.surface if predicted else None
        yield from portion(weigh(grid, strength, chance, chosen.skin_mm), 0.9, 0.95)
    tracing = Progress(0.95, "Tracing the bone surface")
    surface = yield from in_background(lambda: thin(grid, strength, chosen.bone_threshold), tracing)
    return Bone(picture, grid, enhanced, strength, surface, predicted, chosen, casting)
