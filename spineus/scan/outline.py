"""The imaged field's outline, from the pixels that are brighter than the background."""

import numpy as np
from scipy import ndimage

from spineus.arrays import Array, box_filter
from spineus.scan.fan import Fan, pixel_centres

OUTWARD_SLOPES = np.tan(np.radians(np.arange(-25, 60.5, 0.5)))
SMALLEST_OPENING_DEG = 6  # edges that spread by less are a linear probe's, badly seen
SPREADING_SLOPE = 0.12  # 7 degrees: clearly not upright
SPECK = 3  # pixels of the survey; what is thinner is noise or a drawn line
FEWEST_ROWS = 0.1  # of the picture; a shallower silhouette has no edges to fit
DARK_SIDE = 0.5  # an edge with less of the other's support is lost in shadow
CHANCE_SUPPORT = 0.08  # of the rows: a line touches so many of any ragged silhouette
EDGE_ROUGHNESS = 2.5  # pixels by which a straight edge of speckle departs from its line
ALL_LIT = 0.95  # of a volume's field, on a grey map that shows no tissue as black
CURVED_FACE = 0.12  # of a volume's depth: the face's middle may lie so far under its rim
LONGEST_FACE_MM, WIDEST_SLOPE = 140.0, 1.2  # of a probe that gives volumes; 50 degrees
COUNTED_LINES, SHARP_END_LINES = 30, 12  # tissue never fades out at one depth on so many
SHARP_END_ROWS = 2


def largest_part(mask: Array) -> Array:
    parts, count = ndimage.label(mask)
    return np.asarray(parts == np.bincount(parts[mask]).argmax()) if count else mask


def without_specks(lit: Array) -> Array:
    return box_filter(np.maximum, box_filter(np.minimum, lit, SPECK), SPECK)


def spreading(lit: Array, extent: Array) -> float:
    """The share of an upright silhouette's rows in which two straight edges spread like a fan."""
    _, support = _edges(lit, extent)
    return float(support[:, OUTWARD_SLOPES > SPREADING_SLOPE].max(axis=1).min())


def fit_fan(lit: Array, extent: Array) -> Fan:
    """The outermost scan lines of an upright silhouette that spans `extent` (y, x) mm."""
    if lit.any(axis=1).mean() < FEWEST_ROWS:
        return _straight_down(extent)
    offsets, support = _edges(lit, extent)
    best = support.argmax(axis=1)
    if support.max(axis=1).min() < DARK_SIDE * support.max():  # mirror the other
        best[:] = best[support.max(axis=1).argmax()]
    opening = np.degrees(np.arctan(OUTWARD_SLOPES[best]).sum())
    if support.max() < CHANCE_SUPPORT or opening < -SMALLEST_OPENING_DEG:
        best[:] = np.abs(OUTWARD_SLOPES).argmin()
    elif opening < SMALLEST_OPENING_DEG:
        tilt = (OUTWARD_SLOPES[best[0]] - OUTWARD_SLOPES[best[1]]) / 2
        best[:] = [np.abs(OUTWARD_SLOPES - side * tilt).argmin() for side in (1, -1)]
    left, right = OUTWARD_SLOPES[best]
    return Fan(
        (float(offsets[0, best[0]]), float(-left)),
        (float(extent[1] - offsets[1, best[1]]), float(right)),
    )


def frame_outline(body: Array, lit: Array, drawn: Array, extent: Array) -> tuple[Array, Fan]:
    """The field around a frame's `body` of echoes, with its black shadows but without any text."""
    fan = fit_fan(body, extent)
    y, x = np.meshgrid(*map(pixel_centres, lit.shape, extent), indexing="ij")
    share, distance = fan.share(x, y), fan.range(x, y)
    below_probe = (share >= 0) & (share <= 1) & (distance >= distance[body].min())
    below_probe &= y >= y[body].min()

    if _ends_sharply(body, share, distance, y):
        return below_probe & (distance <= distance[body].max()) & (y <= y[body].max()), fan
    # The echoes fade out, so the field goes on in black, but not over anything written there.
    echoes = without_specks(lit) & below_probe
    return below_probe & ((distance <= distance[echoes].max()) | ~(lit | drawn)), fan


def open_outline(drawn: Array, extent: Array) -> tuple[Array, Fan]:
    """For a frame with nothing but specks, which outline no field."""
    return ~drawn, fit_fan(np.ones_like(drawn), extent)


def volume_outline(lit: Array, extent: Array) -> tuple[Array, Fan, Fan]:
    """A volume's field, with its scan lines within a plane and from plane to plane."""
    lit = lit if lit.any() else ~lit
    between = [_from_first(lit, axis) & _from_first(lit, axis, -1) for axis in range(3)]
    mask = _from_first(lit, 1) & (between[0] | between[1] | between[2])
    fan = _probes_fan(mask.max(axis=0), extent[1:])
    plane_fan = _probes_fan(mask.max(axis=2).T, extent[1::-1])
    if fan.apex and plane_fan.apex and lit[mask].mean() < ALL_LIT:
        # Tissue is shown black here, so the echoes alone leave bites out of a swept field.
        z, y, x = np.ix_(*map(pixel_centres, lit.shape, extent))
        swept = (abs(fan.share(x, y) - 0.5) < 0.5) & (abs(plane_fan.share(z, y) - 0.5) < 0.5)
        under_probe = y > y.ravel()[lit.any(axis=(0, 2)).argmax()] + CURVED_FACE * extent[1]
        mask |= swept & under_probe & _from_first(lit, 1, -1)
    return mask, fan, plane_fan


def _probes_fan(lit: Array, extent: Array) -> Fan:
    """One that no probe could make is a compounded sweep's, whose slopes are those of the back."""
    fan = fit_fan(lit, extent)
    top = pixel_centres(len(lit), extent[0])[lit.any(axis=1).argmax()]
    is_probes = fan.width(top) < LONGEST_FACE_MM and max(-fan.left[1], fan.right[1]) < WIDEST_SLOPE
    return fan if is_probes else _straight_down(extent)


def _straight_down(extent: Array) -> Fan:
    return Fan((0.0, 0.0), (float(extent[1]), 0.0))


def _edges(lit: Array, extent: Array) -> tuple[Array, Array]:
    """For each side and slope, a line slid inward until it touches the silhouette.

    Returns its distance from that side at y = 0, and the share of the rows that it touches.
    """
    rows = np.flatnonzero(lit.any(axis=1))
    pixel = extent[1] / lit.shape[1]
    y = pixel_centres(len(lit), extent[0])[rows]
    margins = np.array([lit[rows].argmax(axis=1), lit[rows, ::-1].argmax(axis=1)])[:, None]
    gaps = margins.astype("f4") + np.outer(OUTWARD_SLOPES, y / pixel).astype("f4")
    offsets = gaps.min(axis=2)
    touching = np.maximum(1 - (gaps - offsets[..., None]) / EDGE_ROUGHNESS, 0)
    # Where the field was cropped, padded or not, its outermost column says nothing about the beam.
    uncropped = margins > margins.min(axis=2, keepdims=True) + 1
    return offsets * pixel, (touching * uncropped).mean(axis=2)


def _from_first(mask: Array, axis: int, step: int = 1) -> Array:
    order = (slice(None),) * axis + (slice(None, None, step),)
    return np.logical_or.accumulate(mask[order], axis=axis)[order]


def _ends_sharply(body: Array, share: Array, distance: Array, y: Array) -> bool:
    """Whether a good part of the scan lines stops on one arc or one row."""
    slack = SHARP_END_ROWS * (y[1, 0] - y[0, 0])
    last = body & ((distance > distance[body].max() - slack) | (y > y[body].max() - slack))
    return len(np.unique((share[last] * COUNTED_LINES).astype(int))) >= SHARP_END_LINES
