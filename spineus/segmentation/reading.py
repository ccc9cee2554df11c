"""A network reads a frame as often as its doubt needs: once, in mirror image, and less finely."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from spineus.arrays import Array, resize
from spineus.classes import COMPLEXES, Anatomy, View
from spineus.features.network_inputs import field_of, is_one_of_many, network_inputs
from spineus.network import Maps, Network, Tip, chances_of
from spineus.scan import Picture

UNSURE, SURE_VIEW, LIKELY_WINDOW = (0.1, 0.95), 0.99, 0.25
PLAINLY_SAGITTAL = 0.95  # with no tip; coarser readings then change neither answer
NO_SPINE = (0.03, 0.33)  # between these chances of that, a find's confidence falls to 0
SAGITTAL_LOSS = 0.2  # keeps a tip doubtful; no more, as real transverse frames can look sagittal
OWN_ECHO_MM, FAINT_BONE = 8.0, 0.15  # how deep a tip's own flanks reach; the least that counts
TIP_BOX_MM = 38.4  # in a smaller box, faint real tips are lost
TIP_IN_BOX = np.array([1 / 3, 1 / 2])  # down and across: its shadow tells more than the skin


class FrameReading(NamedTuple):
    logits: Maps
    place: Array  # the chance that the tip is in each pixel; what is left of 1 is "no process"
    views: Mapping[View, float]  # their chances; none where the network does not tell them


def read_frame(network: Network, picture: Picture) -> FrameReading:
    """A fine picture shows the detail, and a coarse one more of what lies around it."""
    knows_both = network.spacing_mm < network.bone_spacing_mm
    once = knows_both and is_one_of_many(picture)
    logits, place, views = _read(network, picture, once=once)
    is_sagittal = views.get(View.SAGITTAL, 0) > PLAINLY_SAGITTAL and place.sum() < UNSURE[0]
    if knows_both and not (once or is_sagittal) and place.sum() <= UNSURE[1]:
        coarser = (picture.resampled(mm) for mm in network.spacings_mm[1:])
        others = [_read(network, each, once=False) for each in coarser]
        logits, place, views = _pooled(FrameReading(logits, place, views), others)
        if Anatomy.BONE_SURFACE in logits:
            place = place * (1 - bone_beneath(picture, logits[Anatomy.BONE_SURFACE]))
    return FrameReading(logits, _believed(place, views), views)


def _pooled(fine: FrameReading, others: Sequence[FrameReading]) -> FrameReading:
    """The mean answer about the tip and the view, in which a reading weighs as its pixels do."""
    shape, every = fine.place.shape, [fine, *others]
    sizes = [each.place.size for each in every]

    def mean(maps: Iterable[Array]) -> Array:
        return np.asarray(np.average([resize(each, shape) for each in maps], 0, sizes), np.float32)

    outline = mean(each.logits[Tip.OUTLINE] for each in every)
    place = mean(each.place * (each.place.size / fine.place.size) for each in every)
    views = {view: fmean([each.views[view] for each in every], sizes) for view in fine.views}
    return FrameReading({**fine.logits, Tip.OUTLINE: outline}, place, views)


def bone_beneath(picture: Picture, surface: Array) -> Array:
    """The chance of bone deeper on each pixel's scan line, which a process there would hide.

    A dark ligament looks like a process's shadow, but lets the arch or the canal's floor show.
    """
    lines = picture.to_lines(expit(surface) * picture.mask)[0]
    deeper = np.maximum.accumulate((lines * (lines > FAINT_BONE))[::-1])[::-1]
    below = np.arange(len(lines)) + round(OWN_ECHO_MM / picture.spacing)
    return picture.from_lines(deeper.take(below, axis=0, mode="clip"))


def read_tip(network: Network, picture: Picture, near: Array | None) -> FrameReading:
    """One reading of the tip alone: in a box around this row and column, or else everywhere."""
    inputs, box = network_inputs(picture), np.s_[:, :]
    if near is not None:
        side = round(TIP_BOX_MM / picture.spacing)
        corner = (near - side * TIP_IN_BOX).round()
        top, left = corner.clip(0, np.subtract(inputs.shape[1:3], side).clip(0)).astype(int)
        box = np.s_[top : top + side, left : left + side]
    maps = network.maps(inputs[:, *box], [Tip.OUTLINE, Tip.PLACE, *View])
    logits, inside = {name: each[0] for name, each in maps.items()}, field_of(inputs[0, *box])
    views = _view_chances(logits, inside)
    place = np.zeros(inputs.shape[1:3], np.float32)
    outline = np.full_like(place, logits[Tip.OUTLINE].min())
    place[box], outline[box] = _believed(_place(logits, inside), views), logits[Tip.OUTLINE]
    return FrameReading({Tip.OUTLINE: outline}, place, views)


def _believed(place: Array, views: Mapping[View, float]) -> Array:
    left = spine_share(views) * (1 - SAGITTAL_LOSS * views.get(View.SAGITTAL, 0))
    return place * np.float32(left)


def spine_share(views: Mapping[View, float]) -> float:
    """How much of a find is believed, given the chance that the frame shows no spine."""
    return float(np.interp(views.get(View.OTHER, 0), NO_SPINE, (1, 0)))


def _view_chances(logits: Maps, inside: Array) -> dict[View, float]:
    chances = chances_of({each: logits[each] for each in View if each in logits}, inside)
    return {each: chances[each].item() for each in View if each in chances}


def strongest_complex(logits: Maps) -> float:
    return float(sum(expit(logits[each].max()) for each in COMPLEXES if each in logits))


def _read(network: Network, picture: Picture, *, once: bool) -> FrameReading:
    inputs = network_inputs(picture)
    inside = field_of(inputs[0])
    logits = {name: each[0] for name, each in network.maps(inputs).items()}
    place, views = _place(logits, inside), _view_chances(logits, inside)
    is_unsure = UNSURE[0] < place.sum() < UNSURE[1] or max(views.values(), default=1) < SURE_VIEW
    if not once and (is_unsure or strongest_complex(logits) > LIKELY_WINDOW):
        turned = network.maps(inputs[:, :, ::-1])
        mirrored = {name: each[0, :, ::-1] for name, each in turned.items()}
        logits = {name: (logits[name] + mirrored[name]) / 2 for name in logits}
        place, views = (place + _place(mirrored, inside)) / 2, _view_chances(logits, inside)
    return FrameReading(logits, place, views)


def _place(logits: Maps, inside: Array) -> Array:
    return chances_of({Tip.PLACE: logits[Tip.PLACE]}, inside)[Tip.PLACE]
