"""A patient's own vertebrae, from CT or MR, as a spine whose bones are rigid.

The model's vertebra is drawn onto each surface, which names the surface's parts. The joints keep
the scan's pose as their mean, and may bend as far as a change of posture bends them.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from spineus.arrays import Array, transform_points
from spineus.checks import checked
from spineus.errors import InputError
from spineus.shape import Gap, Level, Mesh, SpineModel, similarity
from spineus.shape.correspondence import NORMAL_MM, upright_frame
from spineus.shape.similarity import TWIST
from spineus.shape.vertebra import Joint, Variation, Vertebra
from spineus.steps import Progress, Steps, in_background

SCANNED_POSES = "scanned_poses"  # in the model's record: from each bone's frame to the CT's RAS
REACH = 3  # bones that are taken on each side of the gap
RIGID_SD = 1e-4  # of a log scale
# About the disc: radians of flexion, side bend and twist, then mm of slip, then the scale.
POSTURE_SD = np.array([0.09, 0.05, 0.035, 0.8, 1.0, 0.8, RIGID_SD])
SACRUM_WITHIN_MM = 6.0  # the model has only its top, so the rest must not pull
WORST_MM = {"T": 2.0, "L": 2.0, "S": 3.5}  # RMS, from a whole bone to the model's best copy of it
MODES_BY_STEP = (0,) * 8 + (10, 10, 30, 30, 60, 120)
SMOOTHNESS_BY_STEP = np.geomspace(10, 0.03, 8)


@checked
def patient_model(bones: Mapping[str, Mesh], level: str) -> Steps[SpineModel]:
    """A model of one patient, to pass to `register`.

    Parameters
    ----------
    bones : dict of Mesh
        Whole vertebrae by level, in mm in the RAS of one CT or MR, as
        `spineus.io.spines.read_bones` gives them.
    level : str
        The gap of interest, such as "L3-L4". Up to three bones on each side of it are taken.

    Returns
    -------
    Steps of SpineModel
        It has no shape modes. `Fit.transforms` then gives each bone's rigid motion.

    Examples
    --------
    >>> from spineus.steps import finish
    >>> bones = SpineModel.load(first="L3", last="L4").mean_meshes()
    >>> finish(patient_model(bones, "L3-L4")).mode_count
    0
    """
    usual, gap = SpineModel.load(first="T1", last="S1"), Gap.named(level)
    if gap not in usual.gaps or not bones.keys() >= set(gap.levels):
        held = ", ".join(sorted(bones, key=lambda x: Level(x).rank))
        raise InputError(
            f"The patient's bones must hold both vertebrae of {gap}, whole. "
            + (f"They hold {held}." if held else "Put each bone's level in its name, such as L3.")
        )
    drawn: dict[int, tuple[Vertebra, Array]] = {}
    place = usual.gaps.index(gap)
    for outward in (range(place, -1, -1), range(place + 1, len(usual.levels))):
        for index in takewhile(lambda index: usual.levels[index] in bones, outward[:REACH]):
            bone = usual.vertebrae[index]
            if bone.level is Level.S1:
                rough = drawn[index - 1][1] @ usual.joints[-1].mean
            else:
                rough = upright_frame(bones, bone.level)
            progress = Progress(len(drawn) / (2 * REACH), f"Naming the parts of {bone.level}")
            own = yield from in_background(partial(_own, bone, bones[bone.level], rough), progress)
            if own is None and bone.level in gap.levels:
                raise InputError(
                    f"The patient's {bone.level} is unlike a whole vertebra. "
                    "Check its label, and that it has its arch."
                )
            if own is None:  # as when the CT's border cuts it
                break
            drawn[index] = own
    usual = usual.stretch(usual.levels[min(drawn)], usual.levels[max(drawn)])
    vertebrae, poses = zip(*(drawn[index] for index in sorted(drawn)), strict=True)
    links = zip(usual.joints, pairwise(vertebrae), pairwise(poses), strict=True)
    return SpineModel(
        tuple(vertebrae),
        tuple(_joint(*link) for link in links),
        Variation(np.array([[RIGID_SD**2]]), np.zeros((1, 1))),
        {SCANNED_POSES: {x: pose.tolist() for x, pose in zip(usual.levels, poses, strict=True)}},
    )


def _own(usual: Vertebra, surface: Mesh, rough: Array) -> tuple[Vertebra, Array] | None:
    """The patient's bone in its own frame, and the rigid pose that puts it back in their scan.

    None if the surface is unlike a whole vertebra.
    """
    target = _Target(surface, usual)
    shape = target.drawn_by_modes(rough)
    if target.distance_mm(shape) > WORST_MM[usual.level[0]]:
        return None
    shape = target.drawn_freely(shape)
    pose = similarity.procrustes(usual.mean.vertices, shape)
    pose[:3, :3] /= similarity.scale_of(pose)
    mesh = Mesh(transform_points(np.linalg.inv(pose), shape).astype(np.float32), usual.mean.faces)
    return replace(usual, mean=mesh, modes=usual.modes[..., :0]), pose


def _joint(usual: Joint, bones: tuple[Vertebra, Vertebra], poses: tuple[Array, Array]) -> Joint:
    mean = np.linalg.inv(poses[0]) @ poses[1]
    upper, lower = (bone.mean.vertices[bone.regions["body"]].mean(axis=0) for bone in bones)
    disc = np.eye(4)
    disc[:3, 3] = (transform_points(np.linalg.inv(mean), upper) + lower) / 2
    spread = similarity.adjoint(disc) * POSTURE_SD
    return Joint(
        mean, Variation(spread @ spread.T, np.zeros((TWIST, 1))), np.zeros(0), usual.articular
    )


class _Target:
    """A surface, and the ways to draw the model's vertebra onto it."""

    def __init__(self, surface: Mesh, bone: Vertebra) -> None:
        is_sacrum = bone.level is Level.S1
        points, normals = surface.samples(30_000 if is_sacrum else 12_000)
        self.bone, self.samples = bone, np.c_[points, NORMAL_MM * normals]
        self.tree, self.within_mm = KDTree(self.samples), SACRUM_WITHIN_MM if is_sacrum else np.inf

    def drawn_by_modes(self, pose: Array) -> Array:
        shape = self.bone.mean.vertices
        for count in MODES_BY_STEP:
            ids, goals, _ = self._pairs(transform_points(pose, shape), 4)
            pose = similarity.procrustes(shape[ids], goals)
            modes = self.bone.modes[ids, :, :count].reshape(goals.size, -1)
            wanted = transform_points(np.linalg.inv(pose), goals) - self.bone.mean.vertices[ids]
            system = modes.T @ modes + np.eye(modes.shape[1])
            shape = self.bone.shape(np.linalg.solve(system, wanted.ravel() @ modes))
        return transform_points(pose, shape)

    def drawn_freely(self, start: Array) -> Array:
        """By a displacement that is smooth at first."""
        laplacian, shape = sparse.csgraph.laplacian(self.bone.mean.adjacency()), start
        for smoothness in SMOOTHNESS_BY_STEP:
            ids, goals, normals = self._pairs(shape, 1)
            offsets = goals - shape[ids]
            # A near match may slide along the surface; a far one is a process not yet reached.
            far = np.vecdot(offsets, offsets)[:, None] > NORMAL_MM
            pulls = np.where(far, offsets, np.vecdot(offsets, normals)[:, None] * normals)
            wanted = np.zeros_like(shape)
            np.add.at(wanted, ids, shape[ids] + pulls - start[ids])
            counts = np.bincount(ids, minlength=len(shape)) + 1e-3
            system = sparse.diags_array(counts) + smoothness * laplacian
            shape = start + splu(system.tocsc()).solve(wanted)
        return shape

    def distance_mm(self, shape: Array) -> float:
        ids, goals, normals = self._pairs(shape, 2)
        return float(np.sqrt(np.mean(np.vecdot(goals - shape[ids], normals) ** 2)))

    def _pairs(self, shape: Array, every: int) -> tuple[Array, Array, Array]:
        """Vertices, each with a point of the surface and its normal. Both seek the other."""
        own, probes = np.c_[shape, NORMAL_MM * self.bone.normals(shape)], self.samples[:: 4 * every]
        ids = np.arange(0, len(own), every)
        ahead, met = self.tree.query(own[ids], eps=0.3)
        back, meeting = KDTree(own).query(probes, eps=0.3)
        near = np.r_[ahead, back] < self.within_mm
        goals = np.r_[self.samples[met], probes][near]
        return np.r_[ids, meeting][near], goals[:, :3], goals[:, 3:] / NORMAL_MM
