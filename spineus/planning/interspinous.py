"""The room on a line between two spinous processes.

Their facing edges lie along the beam and give no echo, and where they once touched they grow spurs
that no shape mode describes. So one fit's own uncertainty says little of that room. Four things
say more: other fits of the same bones, how far the edges lie from seen bone, the shadow on the
line, and how much of either process lies outside the scan. The weights were set against the true
bone of simulated volumes.
"""

import numpy as np

from spineus.arrays import Array
from spineus.planning.surroundings import FAR_MM, Surroundings
from spineus.shape import Gap

DETAIL_MM = 1.05  # that even a seen edge may stand out
THORACIC_MM = 1.0  # and so much more below a thoracic process, where paths met bone most often
PER_UNSEEN_MM = 0.12  # and so much more for each mm from the nearest seen bone
IN_SHADOW_MM = 4.5  # and so much more where the line surely lies in a shadow
OUTSIDE_MM = 0.6  # and so much more beside a process that leaves the field,
OUTSIDE_SHARES = (0.25, 0.5)  # from nothing at the first share of it, to all at the second
NARROWS_MM = 1.5  # a stretch that is this much wider counts 1/e as much
MOST_WIDER_MM = 3.0  # than the fit itself, that another fit is believed to be


def room_between(
    around: Surroundings, gap: str, lines: Array, lengths: Array
) -> tuple[Array, Array]:
    """As `Surroundings.room`, for lines (..., points, 3). Each point stands for its `lengths`."""
    distance, vertices = around.to_bone(lines)
    others = [each.to_bone(lines)[0] for each in around.of_others(around.fit.beside_at(gap))]
    agreed = np.minimum([distance, *others], distance + MOST_WIDER_MM).mean(axis=0)
    doubt = PER_UNSEEN_MM * around.unseen_mm[vertices]
    doubt += IN_SHADOW_MM * np.nan_to_num(around.shadow(lines))
    # Over the narrows as a whole, since one pixel's shadow is noisy.
    weights = np.exp(-distance / NARROWS_MM) * lengths * (distance < FAR_MM)
    doubt = np.vecdot(weights, doubt) / (weights.sum(axis=-1) + 1e-9)
    detail_mm = DETAIL_MM + THORACIC_MM * (not Gap(gap).levels[0].is_lumbar)
    detail_mm += np.interp(_share_outside(around, gap), OUTSIDE_SHARES, (0, OUTSIDE_MM))
    return distance, np.minimum(agreed - doubt[..., None], distance) - detail_mm


def is_at_edge(around: Surroundings, gap: str) -> bool:
    """Whether a scan centred on it would show much more of its processes."""
    return _share_outside(around, gap) > OUTSIDE_SHARES[1]


def _share_outside(around: Surroundings, gap: str) -> float:
    """Of the process that the scans hold less of."""
    fit = around.fit
    processes = (fit.model.region("spinous process", level) for level in Gap(gap).levels)
    return max(float(np.isnan(around.shadow(fit.spine.vertices[x])).mean()) for x in processes)
