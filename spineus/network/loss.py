"""The one loss, for training, learning from strokes and rehearsing: a weighted cross entropy.

Its slope against any logit is the weight times the chance given less the chance wanted.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spineus.arrays import Array
from spineus.classes import BONES, View
from spineus.network.outputs import Maps, Output, Tip, chances_of, field_shares

# Of the outline (summed near the tip), the shadow (averaged) and the tip's place.
OUTLINE_WEIGHT, SHADOW_WEIGHT, PLACE_WEIGHT = 1 / 50, 4, 0.5
RIVALS: tuple[tuple[Output, ...], ...] = BONES, tuple(View), (Tip.PLACE, Tip.NONE)
TINY = np.float32(1e-37)


def loss(
    outputs: Sequence[Output],
    logits: Array,
    inside: Array,
    targets: Maps,
    weights: Mapping[Output, Array | float],
    *,
    exact: bool = False,
) -> tuple[float, Array]:
    """The loss, summed over pixels and pictures, and its slope against the logits.

    Parameters
    ----------
    outputs
        What each of `logits` is.
    logits : (outputs, pictures, rows, columns) array
    inside : (pictures, rows, columns) array
        The imaged field.
    targets
        Shaped as `chances_of` gives them. Among rivals, a target says how far that answer is
        allowed, from 0 to 1, so a partial label allows several. Any other target is a chance.
    weights
        For each pixel, or (pictures,) for the views and the tip's place. Rivals share the weight
        of the first of them that has one. An output without a weight teaches nothing.
    exact
        The rivals' targets are chances too, as when a network must keep an earlier answer.
    """
    groups = [group for group in RIVALS if any(each in weights for each in group)]
    groups += [(each,) for each in weights if not any(each in group for group in groups)]
    value, slope = 0.0, np.zeros_like(logits)
    for group in groups:
        if not any(each in outputs for each in group):
            continue
        weight = np.asarray(next(weights[each] for each in group if each in weights), np.float32)
        at: Any = ...
        if group is BONES and weight.ndim:  # few pixels lie on a bone, so the rest are skipped
            weight = np.broadcast_to(weight, inside.shape)
            weight = weight[at := np.nonzero(weight > 0)]
        named = {each: logits[outputs.index(each)][at] for each in group if each in outputs}
        given = chances_of(named, inside)
        wanted: Maps = {each: np.asarray(targets[each])[at].astype("f4") for each in given}
        if len(group) == 1:
            (logit,), (target,) = named.values(), wanted.values()
            surprise = np.maximum(logit, 0) - logit * target + np.log1p(np.exp(-abs(logit)))
        elif exact:
            surprise = -_total({each: wanted[each] * np.log(given[each] + TINY) for each in given})
        else:
            fair = {each: given[each] * wanted[each] for each in given}
            total = _total(fair) + TINY
            surprise = -np.log(total)
            wanted = {each: fair[each] / _spread(total, fair[each]) for each in fair}
        value += float((weight * surprise).sum())
        for each in named:
            excess = given[each] - wanted[each]
            excess = _spread(np.broadcast_to(weight, np.shape(surprise)), excess) * excess
            if isinstance(each, View):
                excess = excess[:, None, None] * field_shares(inside)
            slope[outputs.index(each)][at] = excess
    return value, slope


def _total(rivals: Maps) -> Array:
    """Their sum, in which every pixel counts as one of the tip's places."""
    parts = (a.sum(axis=(-2, -1)) if each is Tip.PLACE else a for each, a in rivals.items())
    return np.asarray(sum(parts))


def _spread(values: Array, over: Array) -> Array:
    """One value for each picture, given axes to match a map's."""
    return values.reshape(values.shape + (1,) * (over.ndim - values.ndim))
