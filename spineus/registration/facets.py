"""Where two fitted vertebrae meet in a facet joint, and where that joint opens."""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from spineus.arrays import Array
from spineus.registration.placement import Placement
from spineus.shape import SIDES, Gap
from spineus.shape.anatomy import JOINT_MM, MIDLINE_MM

# The width in mm of the soft limit on surfaces that meet: vertices are far apart, and the room
# between a transverse process and the sacrum's wing is hardly seen.
MEETING_MM, UNSEEN_MEETING_MM = 0.33, 2.2
CLEFT_DEPTH_MM, CLEFT_HEIGHT_MM = 1.0, 3.0  # of the part of a joint that a needle aims at


def meeting(spine: Placement, gap: Gap, side: str, *, with_process: bool) -> tuple[Array, Array]:
    """For each vertex of the upper bone: half its mm² that meet the lower, and where."""
    bone = spine.model[gap.levels[0]]
    upper, lower = (spine.meshes[level] for level in gap.levels)
    process = bone.regions[f"{side} transverse process"]
    arch = SIDES[side] * bone.mean.vertices[:, 0] > MIDLINE_MM
    arch[bone.regions["body"]], arch[process] = False, with_process
    softness, facing = np.full(len(arch), MEETING_MM), np.zeros(len(arch), int)
    softness[process] = UNSEEN_MEETING_MM if bone.mode_count else MEETING_MM
    apart, facing[arch] = KDTree(lower.vertices, balanced_tree=False).query(upper.vertices[arch])
    areas = np.linalg.norm(upper.area_vectors(), axis=1) * arch / 2
    areas[arch] *= expit((JOINT_MM - apart) / softness[arch])
    return areas, facing


def cleft(spine: Placement, gap: Gap, side: str) -> Array:
    """Where a facet joint opens toward the back, at about half its height.

    The joint is curved, so a line to its centre would meet the upper vertebra beside this.
    """
    areas, facing = meeting(spine, gap, side, with_process=False)
    upper, lower = (spine.meshes[level].vertices for level in gap.levels)
    middles, areas = (upper + lower[facing])[areas > 0] / 2, areas[areas > 0]
    _, forward, up = spine.axes(spine.model.gaps.index(gap)) @ middles.T
    near = areas * np.exp(-0.5 * ((up - np.average(up, weights=areas)) / CLEFT_HEIGHT_MM) ** 2)
    rear = np.exp((np.average(forward, weights=near) - forward) / CLEFT_DEPTH_MM)
    return np.asarray(np.average(middles, 0, near * rear * (near > 0.2 * near.max())))
