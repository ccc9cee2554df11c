from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from spineus.errors import InputError
from spineus.network import Network, shipped_predictor, write_limits
from spineus.network.gradients import gradients
from spineus.network.layers import NumpyLayers


@pytest.mark.parametrize("largest_product", [10**6, 250])
def test_a_layer_agrees_with_scipys_correlation(monkeypatch, largest_product):
    monkeypatch.setattr("spineus.network.layers.ONE_THREAD_PRODUCT", largest_product)
    rng = np.random.default_rng(0)
    x, kernel, bias = (rng.standard_normal(s, np.float32) for s in ((2, 6, 9, 3), (3, 3, 3, 4), 4))
    found = NumpyLayers({"a": kernel, "a.bias": bias}).conv("a", x, 4)
    for n, out in np.ndindex(2, 4):
        total = sum(signal.correlate2d(x[n, ..., c], kernel[..., c, out], "same") for c in range(3))
        np.testing.assert_allclose(found[n, ..., out], np.maximum(total + bias[out], 0), atol=1e-5)


def test_shifting_the_input_by_the_stride_shifts_the_output():
    inputs = np.zeros((1, 33, 720, 4), np.float32)
    inputs[:, 5:25, 340:360] = np.random.default_rng(0).standard_normal((20, 20, 4))
    here, there = (shipped_predictor().logits(np.roll(inputs, n, 2)) for n in (0, 32))
    assert here.shape[1:] == (1, 33, 720)
    np.testing.assert_allclose(here[..., 320:380], there[..., 352:412], atol=1e-3)


@pytest.mark.parametrize("shape", np.random.default_rng(0).integers(1, 110, (8, 2)).tolist())
def test_the_padding_that_is_left_uncomputed_changes_no_logit(shape):
    network = shipped_predictor()
    inputs = np.random.default_rng(0).standard_normal((2, *shape, 4), np.float32)
    whole = network.logits(network.padded(inputs))[..., : shape[0], : shape[1]]
    np.testing.assert_allclose(network.logits(inputs), whole, atol=1e-4)


def test_gradients_agree_with_finite_differences():
    network, rng = shipped_predictor(), np.random.default_rng(0)
    inputs = rng.standard_normal((2, 21, 37, 4), np.float32)
    mixture = rng.standard_normal((len(network.outputs), 2, 21, 37), np.float32)
    for name, gradient in gradients(network, inputs, lambda _: mixture).items():
        nudge = 1e-3 * gradient / np.linalg.norm(gradient)
        up, down = (
            replace(network, weights=network.weights | {name: network.weights[name] + each})
            for each in (nudge, -nudge)
        )
        change = np.sum((up.logits(inputs) - down.logits(inputs)) * mixture) / 2e-3
        assert change == pytest.approx(np.linalg.norm(gradient), rel=0.1), name


def test_a_saved_network_loads_whole_and_one_with_a_layer_missing_is_refused(tmp_path):
    network = shipped_predictor()
    network.save(tmp_path / "whole.npz")
    loaded = Network.load(tmp_path / "whole.npz")
    assert all(np.array_equal(loaded.weights[name], each) for name, each in network.weights.items())
    weights = {name: each for name, each in network.weights.items() if name != "bottom"}
    replace(network, weights=weights).save(tmp_path / "part.npz")
    with pytest.raises(InputError, match="damaged"):
        Network.load(tmp_path / "part.npz")


def test_outputs_are_found_by_name_in_any_order(tmp_path):
    network = shipped_predictor()
    weights = network.weights | {"head": network.weights["head"][:, ::-1]}
    replace(network, weights=weights, outputs=network.outputs[::-1]).save(tmp_path / "turned.npz")
    inputs = np.random.default_rng(0).standard_normal((1, 21, 37, 4), np.float32)
    for name, found in Network.load(tmp_path / "turned.npz").maps(inputs).items():
        np.testing.assert_allclose(found, network.maps(inputs, [name])[name], atol=1e-4)


def test_limits_stay_with_the_weights_that_they_were_measured_with(tmp_path):
    shipped_predictor().save(path := tmp_path / "mine.npz")
    write_limits(path, {"least_share": 0.25})
    network = Network.load(path)
    assert network.limits["least_share"] == 0.25
    replace(network, weights=network.weights | {"head": 1.01 * network.weights["head"]}).save(path)
    assert not Network.load(path).limits
