"""Naming vertebrae by counting from those that the user has named."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from spineus.arrays import Array
from spineus.errors import InputError
from spineus.shape import Level

VERTEBRAE = Level.usual("C5", "S1")  # those that a sweep of the back reaches
# Tips crowd toward the sacrum: the spacing under each of these, relative to those higher up.
_CROWDING = {"L3": 0.9, "L4": 0.75, "L5": 0.6}
_NEIGHBOURS = 3  # spacings on each side that tell what is usual there
_OVERRUN = 2  # points that a sweep may find on the neck or the sacrum, beyond the named vertebrae
_CLEAR_ONE, _CLEAR_TWO = (0.62, 1.45), 0.2
_MISSED, _SAME = 1.65, 0.4  # spacings, relative to the usual one
_PASSES = 2  # no more points than this share a level, so a commoner name is their list's


def level_named(label: str) -> Level | None:
    """The level in a label such as "l3" or "Th 12 spinous tip"."""
    levels = Level.in_text(label)
    if len(levels) > 1:
        raise InputError(
            f"A point is named both {levels[0]} and {levels[1]}, but a spinous process belongs to "
            "one vertebra. Rename it."
        )
    return levels[0] if levels else None


def levels_labelled(labels: Sequence[str]) -> list[Level | None]:
    """Slicer labels new points with their list's name and a number: "S1-1" is then no level."""
    lists = [match and match[1] for match in map(re.compile(r"(.*)-\d+").fullmatch, labels)]
    sizes = Counter(filter(None, lists))
    return [
        None if name and sizes[name] > _PASSES else level_named(label)
        for label, name in zip(labels, lists, strict=True)
    ]


def spacing_ratios(spacings: Array) -> Array:
    """Each spacing relative to those around it, since spacings grow from neck to loin."""
    usual = [
        np.median(spacings[max(k - _NEIGHBOURS, 0) : k + _NEIGHBOURS + 1])
        for k in range(len(spacings))
    ]
    return np.asarray(spacings / np.maximum(usual, 1))


def count_levels(
    heights: Array, named: Sequence[Level | None], indistinct: Array, longest_gap_mm: float
) -> tuple[list[str | None], bool]:
    """A level or None for each point, by its height in mm, and whether a spine can have them.

    A spacing of about twice the usual one counts as a missed process. Past a spacing that could
    be read either way, or an `indistinct` point, names end in a question mark. Counting stops at
    long gaps.
    """
    # What is usual depends on the level, so a rough count comes first.
    rough, _ = _counted(heights, named, indistinct, longest_gap_mm, np.ones(len(heights)))
    crowding = {} if Level.L6 in named else _CROWDING
    usual = np.array([crowding.get(str(level).rstrip("?"), 1) for level in rough])
    return _counted(heights, named, indistinct, longest_gap_mm, usual)


def _counted(
    heights: Array,
    named: Sequence[Level | None],
    indistinct: Array,
    longest_gap_mm: float,
    usual_below: Array,
) -> tuple[list[str | None], bool]:
    order = np.argsort(-heights)
    spacings = -np.diff(heights[order])
    ratios = spacing_ratios(spacings / usual_below[order[:-1]])
    steps = np.where(ratios > _MISSED, np.rint(ratios), ratios > _SAME).astype(int)
    count, stretch, unclear = np.zeros((3, len(heights)), int)
    clear = (ratios > _CLEAR_ONE[0]) & (ratios < _CLEAR_ONE[1]) | (np.abs(ratios - 2) < _CLEAR_TWO)
    unclear[order[1:]] = (~clear | indistinct[order[1:]] | indistinct[order[:-1]]).cumsum()
    count[order[1:]], stretch[order[1:]] = steps.cumsum(), (spacings > longest_gap_mm).cumsum()

    levels: list[str | None] = list(named)
    chain = _chain([name for name in named if name])
    anchors = {k: chain.index(name) for k, name in enumerate(named) if name}
    downward = [anchors[k] for k in order if k in anchors]
    possible = all(upper < lower for upper, lower in pairwise(downward))
    for point in set(range(len(heights))) - anchors.keys():
        if reachable := [k for k in anchors if stretch[k] == stretch[point]]:
            nearest = reachable[np.abs(heights[reachable] - heights[point]).argmin()]
            place = anchors[nearest] + count[point] - count[nearest]
            mark = "" if unclear[point] == unclear[nearest] else "?"
            levels[point] = chain[place] + mark if 0 <= place < len(chain) else None
            possible &= bool(-_OVERRUN <= place < len(chain) + _OVERRUN)
    return levels, possible


def _chain(named: list[Level]) -> list[Level]:
    """The vertebrae to count along. A spine has a T13 or an L6 only where the user names one."""
    top = min([VERTEBRAE[0], *named], key=lambda level: level.rank)
    usual = Level.usual(top, VERTEBRAE[-1])
    return [level for level in Level if level in usual or level in named]
