"""The targets of Hacihaliloglu 2013: the crests of a filter's response, wherever they lie."""

from scipy import ndimage

from spineus.features.enhance import BoneFilter
from spineus.registration.bone import Bone
from spineus.registration.ridges import bright_ridges, detailed_picture, quantile
from spineus.scan import Field, Picture, Scan, make_picture
from spineus.steps import Steps

VOXEL_MM = 1.0
# The paper names no threshold. A strict one keeps only skin and fascia, which outshine bone.
RIDGE_SHARE = 0.25
FAINTEST = 0.01  # of the strongest response, so that an empty field has no crests
# The scales are the best of Testing/benchmarks/filter_scales.py.
PAPER_FILTERS = {
    each.name: each
    for each in (
        BoneFilter("lpt", 20.0, 2.5),
        BoneFilter("monogenic", 3.0),
        BoneFilter("phase-symmetry", 3.0),
        BoneFilter("phase-symmetry-as-printed", 3.0),
    )
}


def paper_picture(scan: Scan, field: Field, planes: slice | None = None) -> Picture:
    """A whole volume, or the chosen planes as frames."""
    if planes is None:
        return make_picture(scan, field, VOXEL_MM)
    return detailed_picture(scan, field, planes)


def find_crests(picture: Picture, bone_filter: BoneFilter) -> Steps[Bone]:
    """The peaks down each column, among the strongest `RIDGE_SHARE` of the field."""
    response = yield from bright_ridges(picture, bone_filter)
    crests = response > quantile(picture, response, 1 - RIDGE_SHARE).clip(min=FAINTEST)
    crests &= response == ndimage.maximum_filter1d(response, 3, axis=1)
    return Bone(picture, picture, response, response, crests)
