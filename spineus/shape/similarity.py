"""Similarity transforms as the Lie group Sim(3).

A transform is a 4 x 4 matrix. A tangent vector, or twist, holds seven numbers: a rotation vector
in radians, a translation in mm and the logarithm of a scale.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from spineus.arrays import Array

TWIST = 7
ROTATION, TRANSLATION, SCALE = slice(0, 3), slice(3, 6), 6
MIRROR = np.array([1.0, -1, -1, -1, 1, 1, 1])  # what swapping left and right does to a twist
_GENERATORS = np.cross(np.eye(3), np.eye(3)[:, None])


def _cross_matrix(vectors: Array) -> Array:
    return np.asarray(np.einsum("...i,ijk->...jk", vectors, _GENERATORS))


def _expm(matrices: Array) -> Array:
    """By scaling and squaring. scipy's wakes its own BLAS, whose threads then starve numpy's."""
    halvings = max(int(np.frexp(np.abs(matrices).sum(axis=-1).max(initial=0))[1]) + 1, 0)
    small, identity = matrices / 2.0**halvings, np.eye(matrices.shape[-1])
    result = identity
    for term in range(14, 0, -1):
        result = identity + small @ result / term
    return np.asarray(np.linalg.matrix_power(result, 2**halvings))


def exp(twists: Array) -> Array:
    """The transforms (..., 4, 4) reached by following twists (..., 7) for unit time."""
    generator = np.zeros((*twists.shape[:-1], 4, 4))
    generator[..., :3, :3] = _cross_matrix(twists[..., ROTATION])
    generator[..., :3, :3] += np.multiply.outer(twists[..., SCALE], np.eye(3))
    generator[..., :3, 3] = twists[..., TRANSLATION]
    return np.asarray(_expm(generator))


def log(transforms: Array) -> Array:
    """The twist whose `exp` is the transform, for one transform or a row of them."""
    scale = scale_of(transforms)[..., None, None]
    turn = Rotation.from_matrix(transforms[..., :3, :3] / scale).as_rotvec()
    # The translation is linear in the twist's; one block exponential gives that matrix.
    block = np.zeros((*transforms.shape[:-2], 6, 6))
    block[..., :3, :3] = _cross_matrix(turn) + np.log(scale) * np.eye(3)
    block[..., :3, 3:] = np.eye(3)
    shift = np.linalg.solve(_expm(block)[..., :3, 3:], transforms[..., :3, 3:])
    return np.concatenate([turn, shift[..., 0], np.log(scale[..., 0])], axis=-1)


def scale_of(transforms: Array) -> Array:
    return np.asarray(np.cbrt(np.linalg.det(transforms[..., :3, :3])))


def adjoint(transforms: Array) -> Array:
    """For each transform T, the 7 x 7 matrix A for which `T @ exp(v) == exp(A @ v) @ T`."""
    linear, shift = transforms[..., :3, :3], transforms[..., :3, 3]
    turn = linear / scale_of(transforms)[..., None, None]
    matrix = np.zeros((*transforms.shape[:-2], 7, 7))
    matrix[..., ROTATION, ROTATION], matrix[..., SCALE, SCALE] = turn, 1
    parts = _cross_matrix(shift) @ turn, linear, -shift[..., None]
    matrix[..., TRANSLATION, :] = np.concatenate(parts, axis=-1)
    return matrix


def mean(transforms: Array) -> Array:
    """The intrinsic mean: seen from it, the transforms' twists sum to zero."""
    centre: Array = transforms[0]
    for _ in range(6):
        centre = centre @ exp(log(np.linalg.inv(centre) @ transforms).mean(axis=0))
    return centre


def procrustes(source: Array, target: Array) -> Array:
    """The similarity that takes paired points onto their targets.

    The scale is the ratio of the two spreads, so that the answer for the swapped pair is the
    inverse, and poor matches cannot shrink a shape (Horn 1987).
    """
    here, there = source.mean(axis=0), target.mean(axis=0)
    turn = Rotation.align_vectors(target - there, source - here)[0].as_matrix()
    transform = np.eye(4)
    transform[:3, :3] = turn * np.linalg.norm(target - there) / np.linalg.norm(source - here)
    transform[:3, 3] = there - transform[:3, :3] @ here
    return transform
