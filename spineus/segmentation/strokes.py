"""What one labelled frame teaches each of a network's outputs."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spineus.arrays import Array, resize
from spineus.classes import BONES, COMPLEXES, Anatomy, View
from spineus.features.network_inputs import field_of, network_inputs
from spineus.network import Maps, Output, Tip
from spineus.network.loss import OUTLINE_WEIGHT, PLACE_WEIGHT, SHADOW_WEIGHT
from spineus.scan import make_picture
from spineus.segmentation.labels import Example

OUTLINE_REACH_MM = 6.0
TIP_WIDTH_MM = 1.0
CLEAR_OF_CAP_MM = 1.0
WIDEST_CAP_MM = 22.0  # a longer stroke of process runs along it, in a sagittal frame
CLEAR_OF_BAND_MM = (2.5, 8.0)  # this far above and below a band's stroke, it is absent
BAND_WEIGHT, NAME_WEIGHT, VIEW_WEIGHT = 12.0, 1.0, 0.3  # each over a whole frame
SPARSE = 0.5  # with less of the field labelled, the labels are strokes
LEAST_PIXELS = 100  # that share a frame's weight, so that one dab does not outweigh all else


@dataclass(frozen=True, eq=False)
class StrokedFrame:
    """Targets and weights are as `loss` takes them, for one picture."""

    inputs: Array  # (rows, columns, channels)
    spacing_mm: float
    targets: Maps
    weights: Maps
    places: list[Array]  # the pixels, (n, 2), of each thing worth showing the network


def stroked_frame(example: Example, plane: int, spacing_mm: float) -> StrokedFrame | None:
    """None where nothing in the field is labelled."""
    picture = make_picture(example.scan, example.field, spacing_mm, slice(plane, plane + 1))
    inputs, labels = network_inputs(picture)[0], example.field.upright(example.labels)[plane]
    inside, present = field_of(inputs), np.bincount(labels.ravel().astype(np.uint8), minlength=256)
    nothing = np.zeros(inside.shape, np.float32)
    # Shares of each pixel, so that a stroke thinner than our pixels still counts.
    shares = {
        each: resize(labels == each.value, inside.shape) * inside if present[each] else nothing
        for each in Anatomy
    }
    known = sum(shares.values(), nothing)
    has_none = plane in example.without_process
    if not (known.any() or (has_none and inside.any())):
        return None
    process = shares[Anatomy.SPINOUS_PROCESS]
    spans_mm = np.ptp(np.flatnonzero(process.any(axis=0))) * spacing_mm if process.any() else 0
    cap = process if spans_mm < WIDEST_CAP_MM else nothing

    targets, weights = _of_tip(cap, np.maximum(known, has_none), inside, spacing_mm)
    targets[Anatomy.SHADOW] = shares[Anatomy.SHADOW] / np.maximum(known, 1e-6)
    weights[Anatomy.SHADOW] = SHADOW_WEIGHT * _evenly(known)

    named = sum((shares[each] for each in BONES), nothing)
    bands = {each: shares[each] for each in COMPLEXES}
    bands[Anatomy.BONE_SURFACE] = named + shares[Anatomy.BONE_SURFACE]
    further = sum(bands.values(), nothing) - cap > 1e-3
    # Beside a process and its shadow alone, "other tissue" takes in the laminae and the complexes.
    tells_absence = 0 < known.sum() < SPARSE * inside.sum() and (further.any() or not cap.any())
    for name, band in bands.items():
        if tells_absence or (further & (band > 0)).any():
            targets[name], weights[name] = _of_band(band, known, spacing_mm)
    if further.any():
        targets |= {each: (shares[each] > 0) | (named == 0) for each in BONES}
        weights[BONES[0]] = NAME_WEIGHT * _evenly(named)

    shows_spine = (sum(bands[each] for each in COMPLEXES) + named - shares[Anatomy.OTHER_BONE]) > 0
    allowed = {View.TRANSVERSE: True, View.SAGITTAL: not cap.any(), View.OTHER: False}
    targets |= {view: np.array(is_fair) for view, is_fair in allowed.items()}
    weights[View.TRANSVERSE] = np.array(VIEW_WEIGHT * np.any(shows_spine))
    shown = [each for each in (cap, further) if each.any()] or [inside if has_none else known]
    return StrokedFrame(inputs, spacing_mm, targets, weights, [np.argwhere(each) for each in shown])


def _of_tip(
    cap: Array, known: Array, inside: Array, spacing_mm: float
) -> tuple[dict[Output, Array], dict[Output, Array]]:
    """Without a cap, the tip may be anywhere that is unlabelled, or nowhere."""
    targets: dict[Output, Array] = {Tip.NONE: np.array(not cap.any())}
    weights: dict[Output, Array] = {Tip.PLACE: np.array(PLACE_WEIGHT)}
    if not cap.any():
        return targets | {Tip.PLACE: inside & (known < 0.5)}, weights
    from_cap_mm = ndimage.distance_transform_edt(cap < 0.5 * cap.max()) * spacing_mm
    targets[Tip.PLACE] = from_cap_mm < TIP_WIDTH_MM / 2
    # Few paint around a process, and with only its inside to learn from, outlines would swell.
    known = np.maximum(known, inside & (from_cap_mm > CLEAR_OF_CAP_MM))
    targets[Tip.OUTLINE] = cap / np.maximum(known, 1e-6)
    weights[Tip.OUTLINE] = OUTLINE_WEIGHT * known * (from_cap_mm < OUTLINE_REACH_MM)
    return targets, weights


def _of_band(band: Array, known: Array, spacing_mm: float) -> tuple[Array, Array]:
    """A surface or a complex is thin, so its stroke also says where it is not."""
    near, far = (
        ndimage.maximum_filter1d(band > 0, 2 * round(mm / spacing_mm) + 1, axis=0)
        for mm in CLEAR_OF_BAND_MM
    )
    beside = np.maximum(known * far, far & ~near)
    target = band / np.maximum(known, 1e-6)
    return target, BAND_WEIGHT * (_evenly(beside) + _evenly(known * ~far))


def _evenly(mask: Array) -> Array:
    return np.asarray(mask / max(mask.sum(), LEAST_PIXELS), np.float32)
