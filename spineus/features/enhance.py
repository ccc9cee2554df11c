"""The bone filters of Hacihaliloglu 2013, applied to a picture with sizes in mm."""

from collections.abc import Callable
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from spineus.arrays import SLAB_PIXELS, Array, batches
from spineus.features.lpt import local_phase_tensor
from spineus.features.monogenic import monogenic_symmetry
from spineus.features.phase_symmetry import phase_symmetry
from spineus.scan import Picture
from spineus.steps import Steps, in_parallel

SYMMETRIES: dict[str, Callable[[Array, float, Array], Array]] = {
    "monogenic": monogenic_symmetry,
    "phase-symmetry": phase_symmetry,
    "phase-symmetry-as-printed": partial(phase_symmetry, dark_lines=True),
}
FILTERS = ("lpt", *SYMMETRIES)


class BoneFilter(NamedTuple):
    name: str  # one of FILTERS
    wavelength_mm: float
    smoothing_mm: float = 0.0  # of the derivatives, which only LPT takes


def filter_planes(
    picture: Picture, bone_filter: BoneFilter, axis: int = 0, chosen: slice = np.s_[:]
) -> Steps[Array]:
    """Filter planes across `axis`: 0, or 2 for a volume's other planes along the beam.

    The response has those planes along its first axis, and is 0 outside the field.
    """
    name, wavelength_mm, smoothing_mm = bone_filter
    wavelength, smoothing = wavelength_mm / picture.spacing, smoothing_mm / picture.spacing
    planes, fields = (each.swapaxes(0, axis)[chosen] for each in (picture.pixels, picture.mask))
    response = np.empty(planes.shape, np.float32)

    def filter_some(some: slice) -> None:
        if symmetry := SYMMETRIES.get(name):
            filtered = np.array(list(map(symmetry, planes[some], repeat(wavelength), fields[some])))
        else:
            filtered = local_phase_tensor(planes[some], wavelength, smoothing)
        np.multiply(filtered, fields[some], out=response[some])

    parts = batches(planes, SLAB_PIXELS)
    yield from in_parallel(filter_some, parts, "Enhancing bone")
    return response
