"""Which vertebra each number of a label map stands for. Files do not say, but positions do."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from spineus.arrays import Array, transform_points
from spineus.shape import Level

LEAST_DROP_MM = 8.0  # from one bone's middle to the next one's
FURTHEST_MM, FURTHEST_SACRUM_MM = 80.0, 130.0
USUAL_CM3 = {"C5": 13, "T1": 22, "T4": 23, "T8": 31, "T12": 46, "L3": 63, "L6": 63, "S1": 220}

VERSE = {level.verse_number: level for level in Level}
_UPWARD = Level.usual("C1", "L5")[::-1]
TOTAL_SEGMENTATOR_1 = dict(enumerate(_UPWARD, 18)) | {92: Level.S1}
TOTAL_SEGMENTATOR_2 = dict(enumerate(_UPWARD, 27)) | {25: Level.S1, 26: Level.S1}


class _Label(NamedTuple):
    centre: Array
    cm3: float


def levels_of_labels(labels: Array, ijk_to_ras: Array) -> dict[int, Level]:
    """Below the neck, by the numbering that explains the labels best, if any does."""
    voxel_cm3, found = abs(np.linalg.det(ijk_to_ras)) / 1000, {}
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if box:
            centre = transform_points(ijk_to_ras, [(side.start + side.stop) / 2 for side in box])
            found[number] = _Label(centre, voxel_cm3 * np.count_nonzero(labels[box] == number))
    readings = [
        {n: level for n, level in numbering.items() if n in found}
        for numbering in (VERSE, TOTAL_SEGMENTATOR_1, TOTAL_SEGMENTATOR_2)
    ]
    merits = [_merit(each, found) for each in readings]
    best = readings[merits.index(max(merits))] if max(merits)[0] else {}
    return {n: level for n, level in best.items() if level.rank >= Level.T1.rank}


def _merit(levels: dict[int, Level], found: dict[int, _Label]) -> tuple[int, float]:
    """How many labels are stacked from the head down, and how well their sizes suit their names.

    None count unless most are, and all the lumbar ones. The sizes tell TotalSegmentator's two
    numberings apart, since one's loin has the numbers of the other's chest.
    """
    bones = {level: found[n] for n, level in levels.items()}
    pairs, stacked = list(pairwise(sorted(bones, key=lambda level: level.rank))), 0
    for upper, lower in pairs:
        step = bones[upper].centre - bones[lower].centre
        furthest_mm = FURTHEST_SACRUM_MM if lower is Level.S1 else FURTHEST_MM
        if step[2] > LEAST_DROP_MM and np.linalg.norm(step) < furthest_mm:
            stacked += 1
        elif upper.is_lumbar and lower.is_lumbar:
            return 0, 0.0
    if not stacked or 2 * stacked < len(pairs):
        return 0, 0.0
    ranks, cm3 = [Level(name).rank for name in USUAL_CM3], [*USUAL_CM3.values()]
    sizes = [bone.cm3 / np.interp(level.rank, ranks, cm3) for level, bone in bones.items()]
    parts_of_sacrum = len(levels) - len(bones)
    return stacked + parts_of_sacrum, -float(np.median(abs(np.log(sizes))))
