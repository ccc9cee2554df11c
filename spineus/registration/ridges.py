"""From bright ridges to a thin bone surface: the maps that `search_bone` combines."""

import numpy as np
from scipy import ndimage

from spineus.arrays import SLAB_PIXELS, Array, batches, box_filter
from spineus.features.crosswise import AXES, on_sparse_grid, planes_read
from spineus.features.enhance import BoneFilter, filter_planes
from spineus.features.shadow import brightness_below
from spineus.scan import Field, Picture, Scan, make_picture
from spineus.steps import Progress, Steps, portion

FINEST_MM = 0.15
RIDGE_FADE_MM, CHANCE_FADE_MM = 6.0, 3.0  # under the skin; a network is less misled by its layers
# Factors on the network's chance of bone, without a ridge and with one. A volume's are milder,
# since its two readings have outvoted most fascia, and its faint bone lies between their planes.
FRAME_FACTORS, VOLUME_FACTORS = (0.4, 1.2), (0.65, 1.3)
KNEE = 0.85  # above this, the strength is eased toward 1
TOP_QUANTILE = 0.997  # the strongest pixels, but for a few marks and glints
ECHO_BLUR_MM = (1.5, 1.0, 1.5)  # across planes, along the beam and across it
BEHIND_MM, ECHO_TAIL_MM = 10.0, 2.0  # how far a shadow is sought, past the echo's own tail
SURFACES_APART_MM = 5.0
SHORTEST_SURFACE_MM = 3.0


def detailed_picture(scan: Scan, field: Field, planes: slice) -> Picture:
    """Frames in all their detail."""
    return make_picture(scan, field, max(field.spacing[1:].min(), FINEST_MM), planes)


def bright_ridges(picture: Picture, bone_filter: BoneFilter, sparse: bool = False) -> Steps[Array]:
    """The filter's response, with its strongest pixels at 1, on the picture or on its `sparse` one.

    A volume is filtered in both sets of planes, so that its storage order does not matter.
    """
    axes, target = AXES if picture.planes is None else (0,), picture.sparse if sparse else picture
    response = np.zeros_like(target.pixels)
    for done, axis in enumerate(axes):
        chosen = planes_read(picture, axis) if sparse else np.s_[:]
        steps = filter_planes(picture, bone_filter, axis, chosen)
        planes = yield from portion(steps, done / len(axes), (done + 1) / len(axes))
        response += on_sparse_grid(planes, picture, axis) if sparse else planes.swapaxes(0, axis)
    yield Progress(1, "Enhancing bone")
    response /= _top_level(target, response)
    return np.asarray(response.clip(max=1, out=response))


def shadowing(picture: Picture, weight: float) -> Array:
    """High where an echo is bright and all that lies behind it is darker."""
    blur_mm = np.multiply(ECHO_BLUR_MM, (picture.planes is None, 1, 1))  # frames do not mix
    behind = brightness_below(picture, reach_mm=BEHIND_MM, gap_mm=ECHO_TAIL_MM)
    echo = ndimage.gaussian_filter(picture.pixels, blur_mm / picture.pixel_mm, truncate=2)
    echo -= behind
    echo.clip(min=0, out=echo)
    echo **= weight
    return np.asarray(echo)


def weigh(picture: Picture, ridges: Array, chance: Array | None, skin_mm: float) -> Steps[None]:
    """Turn the evidence of ridges, in place, into the strength of bone from 0 to 1."""
    slabs, weighing = batches(ridges, SLAB_PIXELS), Progress(0, "Weighing the evidence")
    least, most = VOLUME_FACTORS if picture.planes is None else FRAME_FACTORS

    def below_skin(some: slice, fade_mm: float) -> Array:
        return np.asarray(np.clip((picture.depth[some] - skin_mm) / fade_mm, 0, 1))

    for some in slabs:
        yield weighing
        ridges[some] *= below_skin(some, RIDGE_FADE_MM)
    ridges /= _top_level(picture, ridges)
    for some in slabs:
        yield weighing
        evidence = ridges[some]
        if chance is not None:
            factor = least + (most - least) * np.minimum(evidence, 1)
            evidence = chance[some] * factor * below_skin(some, CHANCE_FADE_MM)
        # Eased toward 1 and not clipped, so that the strongest ridges keep their peaks.
        excess = np.maximum(evidence - KNEE, 0)
        ridges[some] = evidence - excess + (1 - KNEE) * excess / (excess + 1 - KNEE)


def thin(picture: Picture, strength: Array, threshold: float) -> Array:
    """The peaks down each column, without specks."""
    window = 2 * round(SURFACES_APART_MM / picture.spacing) + 1
    peaks = strength > threshold
    for some in batches(strength, SLAB_PIXELS):
        peaks[some] &= strength[some] == box_filter(np.maximum, strength[some], (1, window, 1))
    touching, joined = np.ones((3, 3, 3), bool), peaks
    touching[[0, 2]] = picture.planes is None
    if picture.planes is None:  # a slope falls further between the lines of a sparse volume
        joined = box_filter(np.maximum, peaks, (1, 2, 1))
    pieces = ndimage.label(joined, touching)[0][peaks]
    least = np.prod(SHORTEST_SURFACE_MM / picture.pixel_mm[[0, 2] if picture.planes is None else 2])
    peaks[peaks] = np.bincount(pieces)[pieces] >= least
    return np.asarray(peaks)


def _top_level(picture: Picture, values: Array) -> Array:
    """That of the strongest pixels; its floor keeps rounding noise from being scaled up."""
    level = quantile(picture, values, TOP_QUANTILE, stride=2)
    return np.asarray(np.maximum(level, np.float32(1e-5)))


def quantile(picture: Picture, values: Array, share: float, stride: int = 1) -> Array:
    """Within the field: of a volume's pixels at this `stride`, or of each frame apart."""
    groups = [np.s_[::stride, ::stride, ::stride]] if picture.planes is None else range(len(values))
    inside = (values[group][picture.mask[group]] for group in groups)
    levels = [np.quantile(each, share) if each.size else 0 for each in inside]
    return np.array(levels, np.float32)[:, None, None]
