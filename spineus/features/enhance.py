"""The three bone filters of Hacihaliloglu 2013, applied to a picture with sizes in mm."""

from itertools import repeat

import numpy as np

from spineus.arrays import SLAB_PIXELS, Array, batches
from spineus.features.lpt import local_phase_tensor
from spineus.features.monogenic import monogenic_symmetry
from spineus.features.phase_symmetry import phase_symmetry
from spineus.scan import Picture
from spineus.steps import Steps, in_parallel

FILTERS = ("lpt", "monogenic", "phase-symmetry")


def filter_planes(
    picture: Picture, name: str, wavelength_mm: float, smoothing_mm: float, axis: int = 0
) -> Steps[Array]:
    """Filter each plane across `axis`: 0, or 2 for a volume's other planes along the beam.

    The response is 0 outside the field. Only LPT takes derivatives, so only it is smoothed.
    """
    wavelength, smoothing = wavelength_mm / picture.spacing, smoothing_mm / picture.spacing
    response = np.empty_like(picture.pixels)
    planes, fields, out = (a.swapaxes(0, axis) for a in (picture.pixels, picture.mask, response))

    def filter_some(some: slice) -> None:
        if name == "lpt":
            filtered = local_phase_tensor(planes[some], wavelength, smoothing)
        else:
            symmetry = monogenic_symmetry if name == "monogenic" else phase_symmetry
            filtered = np.array(list(map(symmetry, planes[some], repeat(wavelength), fields[some])))
        np.multiply(filtered, fields[some], out=out[some])

    parts = batches(planes, SLAB_PIXELS)
    yield from in_parallel(filter_some, parts, "Enhancing bone")
    return response
