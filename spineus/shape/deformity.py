"""The spines that a scoliosis clinic sees: bent, turned, of any size, not always of 17 bones."""

from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spineus.arrays import Array, transform_points
from spineus.shape import similarity
from spineus.shape.levels import Level
from spineus.shape.model import SpineModel
from spineus.shape.similarity import TWIST
from spineus.shape.vertebra import Variation

# How much a joint changes the flexion, the lean and the turn: standard deviations in degrees, of
# the part that neighbouring joints share and of each one's own.
SHARED_DEG, OWN_DEG = np.array([2.5, 11.0, 6.0]), np.array([1.0, 2.5, 2.5])
SHARED_OVER_JOINTS = 2.0
SIZE_SD = 0.15  # of the log scale, which reaches children of about ten


@lru_cache(maxsize=4)
def with_deformity(model: SpineModel) -> SpineModel:
    """The same bones, under a prior that admits scoliosis. Each joint bends about its disc."""
    count = len(model.joints)
    apart = np.subtract.outer(range(count), range(count)) / SHARED_OVER_JOINTS
    variance, vectors = np.linalg.eigh(np.exp(-0.5 * apart**2))
    waves = (vectors * np.sqrt(variance.clip(0)))[:, variance > 0.02 * variance.max()]
    joints = []
    for joint, wave, pair in zip(model.joints, waves, pairwise(model.vertebrae), strict=True):
        upper, lower = (each.mean.vertices[each.regions["body"]].mean(axis=0) for each in pair)
        disc = (transform_points(np.linalg.inv(joint.mean), upper) + lower) / 2
        turns = _turns_about(disc)
        shared, own = turns * np.radians(SHARED_DEG), turns * np.radians(OWN_DEG)
        loadings = np.hstack([joint.variation.loadings, np.kron(shared, wave)])
        variation = Variation(joint.variation.covariance + own @ own.T, loadings)
        joints.append(replace(joint, variation=variation))
    loadings = np.pad(model.size.loadings, ((0, 0), (0, 3 * waves.shape[1])))
    size = Variation(np.array([[SIZE_SD**2]]), loadings)
    return replace(model, joints=tuple(joints), size=size)


class Variant(NamedTuple):
    model: SpineModel
    like: tuple[int, ...]  # for each of its bones, the one in the usual spine that it resembles
    odd_region: str = ""  # "T" or "L" where it has a vertebra more or fewer


@lru_cache(maxsize=4)
def variants(model: SpineModel) -> list[Variant]:
    """The model itself, and then with one thoracic or lumbar vertebra more, or one fewer.

    The bone that is doubled or dropped lies in the middle of its region, whose ends keep their
    telling shapes.
    """
    usual = tuple(range(len(model.levels)))
    found = [Variant(model, usual)]
    for first, middle, last in (("T1", Level.T8, "T12"), ("L1", Level.L3, "L5")):
        if set(Level.usual(first, last)) <= set(model.levels):
            at = model.levels.index(middle)
            for like in (usual[: at + 1] + usual[at:], usual[:at] + usual[at + 1 :]):
                numbered = replace(
                    _rebuilt(model, like), record=model.record | {"variant": len(found)}
                )
                found.append(Variant(numbered, like, first[0]))
    return found


def _rebuilt(model: SpineModel, like: tuple[int, ...]) -> SpineModel:
    letters = [model.levels[index][0] for index in like]
    vertebrae = []
    for place, (index, letter) in enumerate(zip(like, letters, strict=True)):
        first = model.levels[like[letters.index(letter)]]
        level = list(Level)[first.rank + letters[:place].count(letter)]
        vertebrae.append(replace(model.vertebrae[index], level=level))
    joints = tuple(model.joints[min(upper, lower - 1)] for upper, lower in pairwise(like))
    return replace(model, vertebrae=tuple(vertebrae), joints=joints)


def _turns_about(point: Array) -> Array:
    """The twists (7, 3) that turn by a radian about each axis through a point."""
    shift = np.eye(4)
    shift[:3, 3] = point
    return np.asarray(similarity.adjoint(shift)[:TWIST, similarity.ROTATION])
