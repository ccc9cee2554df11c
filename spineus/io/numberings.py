"""Which vertebra each number of a label map stands for. Files do not say, but positions do."""

from itertools import pairwise

import numpy as np
from scipy import ndimage

from spineus.arrays import Array, transform_points
from spineus.shape import Level

LEAST_DROP_MM = 8.0  # from one bone's middle to the next one's
FURTHEST_MM, FURTHEST_SACRUM_MM = 80.0, 130.0

VERSE = {level.verse_number: level for level in Level if level.rank >= Level.T1.rank}
_UPWARD = Level.usual("T1", "L5")[::-1]
TOTAL_SEGMENTATOR_1 = dict(enumerate(_UPWARD, 18)) | {92: Level.S1}
TOTAL_SEGMENTATOR_2 = dict(enumerate(_UPWARD, 27)) | {25: Level.S1, 26: Level.S1}


def levels_of_labels(labels: Array, ijk_to_ras: Array) -> dict[int, Level]:
    """By the numbering under which most labels are stacked from the head down, if there is one."""
    boxes = dict(enumerate(ndimage.find_objects(labels), 1))
    middles = {n: [(s.start + s.stop) / 2 for s in box] for n, box in boxes.items() if box}
    centres = {n: transform_points(ijk_to_ras, ijk) for n, ijk in middles.items()}

    def merit(numbering: dict[int, Level]) -> int:
        return _stacked({level: centres[n] for n, level in numbering.items() if n in centres})

    # TotalSegmentator's two numberings overlap, and the newer is likelier.
    best = max((VERSE, TOTAL_SEGMENTATOR_2, TOTAL_SEGMENTATOR_1), key=merit)
    return {n: level for n, level in best.items() if n in centres} if merit(best) else {}


def _stacked(centres: dict[Level, Array]) -> int:
    """How many bones lie just under the one before: 0 unless most do, and all the lumbar ones."""
    is_under = {}
    for upper, lower in pairwise(sorted(centres, key=lambda level: level.rank)):
        step = centres[upper] - centres[lower]
        furthest_mm = FURTHEST_SACRUM_MM if lower is Level.S1 else FURTHEST_MM
        is_under[upper, lower] = step[2] > LEAST_DROP_MM and np.linalg.norm(step) < furthest_mm
    lumbar = [under for pair, under in is_under.items() if all(x.is_lumbar for x in pair)]
    count = int(sum(is_under.values()))
    return count if all(lumbar) and 2 * count >= len(is_under) else 0
