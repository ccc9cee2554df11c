import numpy as np
import pytest
from scipy.linalg import expm, logm

from spineus.arrays import transform_points
from spineus.shape import similarity

TWISTS = np.random.default_rng(0).normal(size=(6, 7)) * (0.7, 0.7, 0.7, 30, 30, 30, 0.3)
FLIP = np.diag([-1.0, 1, 1, 1])


@pytest.mark.parametrize("twists", [TWISTS, TWISTS[0], np.zeros(7), TWISTS * 1e-9])
def test_log_undoes_exp(twists):
    np.testing.assert_allclose(similarity.log(similarity.exp(twists)), twists, atol=1e-9)


def test_log_is_the_matrix_logarithm():
    transform = similarity.exp(TWISTS[0]) @ similarity.exp(TWISTS[1])
    m = logm(transform)
    expected = [m[2, 1], m[0, 2], m[1, 0], *m[:3, 3], m[0, 0]]
    np.testing.assert_allclose(similarity.log(transform), expected, atol=1e-8)


def test_the_adjoint_moves_a_twist_across_a_transform():
    transform = similarity.exp(TWISTS[0])
    moved = similarity.exp(similarity.adjoint(transform) @ TWISTS[1])
    np.testing.assert_allclose(moved @ transform, transform @ similarity.exp(TWISTS[1]), atol=1e-8)


def test_a_mirrored_twist_gives_the_mirrored_transform():
    mirrored = similarity.exp(TWISTS * similarity.MIRROR)
    np.testing.assert_allclose(mirrored, FLIP @ similarity.exp(TWISTS) @ FLIP, atol=1e-9)


def test_the_mean_of_opposite_departures_is_where_they_left_from():
    centre = similarity.exp(TWISTS[0])
    around = centre @ similarity.exp(np.r_[TWISTS, -TWISTS] / 5)
    np.testing.assert_allclose(similarity.mean(around), centre, atol=1e-4)


def test_procrustes_recovers_a_similarity():
    points, transform = TWISTS[:, 3:6], similarity.exp(TWISTS[2])
    found = similarity.procrustes(points, transform_points(transform, points))
    np.testing.assert_allclose(found, transform, atol=1e-8)


def test_the_matrix_exponential_is_scipys():
    matrices = np.random.default_rng(0).normal(size=(5, 4, 4))
    matrices[:, 3], matrices[:, :3, 3] = 0, 300 * matrices[:, :3, 3]
    np.testing.assert_allclose(similarity._expm(matrices), expm(matrices), rtol=1e-9, atol=1e-9)
