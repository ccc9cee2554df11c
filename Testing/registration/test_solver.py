import numpy as np
import pytest
from scipy.linalg import block_diag

from spineus.registration import Estimate
from spineus.registration.placement import Placement
from spineus.registration.prior import prior
from spineus.registration.solver import OVERLAP_MM, contacts, normal_equations, residuals, solve
from spineus.shape import SpineModel, similarity

MODEL = SpineModel.load()


def stranger(seed, modes=10):
    rng = np.random.default_rng(seed)
    away = similarity.exp(np.array([0.2, -0.1, 0.3, 9, -5, 7, 0]))
    return Placement(MODEL, away @ MODEL.poses(rng.normal(size=29)), rng.normal(size=(5, modes)))


def test_the_jacobian_matches_finite_differences():
    spine, rng = stranger(0), np.random.default_rng(0)
    ids, directions = rng.integers(len(spine.vertices), size=50), rng.normal(size=(50, 3))
    step = rng.normal(size=(5, spine.width)) * 1e-3
    moved = np.sum((spine.stepped(step).vertices - spine.vertices)[ids] * directions, axis=1)
    for term in residuals(spine, ids, directions, moved, np.ones(50)):
        np.testing.assert_allclose(term.jacobian @ step[term.bone], term.values, atol=1e-3)


def dense(precision):
    bones, width, _ = precision.diagonal.shape
    matrix = block_diag(*precision.diagonal)
    above = block_diag(*precision.beside)
    matrix[:-width, width:] += above
    matrix[width:, :-width] += above.T
    factors = precision.factors.reshape(bones * width, -1)
    return matrix + factors @ precision.coupling @ factors.T


def test_solving_along_the_chain_equals_inverting_the_whole_matrix():
    spine, rng = stranger(3), np.random.default_rng(0)
    ids = rng.integers(len(spine.vertices), size=200)
    terms = residuals(spine, ids, spine.normals[ids], rng.normal(size=200), np.ones(200))
    precision, force = normal_equations(spine, terms + contacts(spine, 1), 2.0)
    inverse = np.linalg.inv(dense(precision))
    step = precision.solve(force[..., None])
    np.testing.assert_allclose(step.ravel(), inverse @ force.ravel(), atol=1e-5)
    blocks = np.einsum("aiaj->aij", inverse.reshape(5, spine.width, 5, spine.width))
    np.testing.assert_allclose(precision.covariances(), blocks, atol=1e-5)


def test_the_prior_is_the_gaussian_of_the_models_geodesics_and_correlations():
    spine = Placement.mean(MODEL).with_modes(3)
    step = np.random.default_rng(0).normal(size=(5, 10)) * 1e-3
    moved, apart = spine.stepped(step), np.abs(np.subtract.outer(range(5), range(5)))
    surprise = np.sum(MODEL.pose_weights(moved.poses) ** 2) + sum(
        weights @ np.linalg.solve(correlation**apart, weights)
        for weights, correlation in zip(
            step[:, 7:].T, MODEL.joints[0].shape_correlation[:3], strict=True
        )
    )
    precision = dense(prior(spine, 1)[0])
    assert step.ravel() @ precision @ step.ravel() == pytest.approx(surprise, rel=0.01)
    np.testing.assert_allclose(
        prior(moved, 1)[1].ravel(), -precision @ step.ravel(), rtol=0.05, atol=0.02
    )


def test_known_vertices_give_back_the_spine():
    truth, spine = stranger(1), Placement.mean(MODEL).with_modes(10)
    ids = np.arange(0, len(truth.vertices), 40)
    for _ in range(5):
        gaps = (truth.vertices - spine.vertices)[ids].ravel()
        axes = np.tile(np.eye(3), (len(ids), 1))
        spine = solve(
            spine, residuals(spine, ids.repeat(3), axes, gaps, np.full(gaps.size, 100)), 1
        )
    assert np.abs(spine.vertices - truth.vertices).max() < 0.1


def test_with_no_data_the_spine_relaxes_to_the_mean():
    spine = stranger(2)
    for _ in range(4):
        spine = solve(spine, [], 1)
    assert np.abs(spine.weights).max() < 1e-6
    assert np.abs(MODEL.pose_deviation(spine.poses)).max() < 0.01


def test_vertebrae_that_overlap_are_pushed_apart():
    def deepest(spine):
        meshes = spine.meshes
        return -meshes["L3"].distances(meshes["L4"].vertices).min()

    spine = Placement.mean(MODEL)
    spine.poses[3:, 1, 3] -= 4.5
    assert deepest(spine) > 2
    for _ in range(3):
        spine = solve(spine, contacts(spine, 1), 0.01)
    assert deepest(spine) < OVERLAP_MM + 0.7


def test_the_clefts_are_the_walls_of_the_facet_joints_and_not_the_laminae():
    spine = Placement.mean(MODEL)
    walls = MODEL.region("left inferior articular surface", "L3")
    assert np.isin(walls, spine.clefts()).mean() > 0.5
    assert np.isin(MODEL.laminae("L3"), spine.clefts()).mean() < 0.2
    spine = Placement.mean(MODEL)
    spine.poses[3:, 2, 3] -= 40
    assert not np.isin(walls, spine.clefts()).any()


@pytest.mark.parametrize("deviations", [(1, 1, 1), (3, 1, 0.5), (4, 0.1, 0.1)])
def test_the_95_percent_radius_holds_95_percent(deviations):
    errors = np.random.default_rng(0).normal(0, deviations, (40_000, 3))
    radius = Estimate(np.zeros(3), np.diag(np.square(deviations))).radius95_mm
    assert np.mean(np.linalg.norm(errors, axis=1) < radius) == pytest.approx(0.95, abs=0.006)
