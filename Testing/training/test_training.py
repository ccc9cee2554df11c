"""The network in PyTorch, its descent, and the command that makes the shipped one."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from spineus.cli.main import main
from spineus.io.nrrd import write_image
from spineus.network import Network
from spineus.network.gradients import gradients
from spineus.simulation import mean_back, sample_frame
from spineus.training.batches import batch_of, crop
from spineus.training.descent import Muon, descend
from spineus.training.lessons import lessons_of
from spineus.training.real import FrameSource
from spineus.training.recipe import ARCHITECTURE, FINE, WEIGHTS
from spineus.training.simulated import annotate
from spineus.training.torch_unet import TorchUnet
from spineus.training.untrained import random_weights


@pytest.fixture(scope="module")
def lesson():
    return lessons_of(annotate(sample_frame()), FINE.spacing_mm)[0]


@pytest.fixture(scope="module")
def network():
    weights = random_weights(ARCHITECTURE, tuple(WEIGHTS), np.random.default_rng(0))
    return Network(weights, ARCHITECTURE, tuple(WEIGHTS), 0.4, 0.75, {})


def test_numpy_and_torch_give_the_same_logits_and_gradients(network):
    rng, unet = np.random.default_rng(0), TorchUnet(network)
    with torch.no_grad():  # the head starts faint
        unet.weights["head"] += 0.1 * torch.from_numpy(rng.normal(size=unet.weights["head"].shape))
    network, inputs = unet.network(), rng.standard_normal((2, 32, 64, 4), np.float32)
    logits = unet.logits(torch.from_numpy(inputs))
    np.testing.assert_allclose(network.logits(inputs), logits.detach().numpy(), atol=1e-3)
    slope = rng.standard_normal(logits.shape, np.float32)
    logits.backward(torch.from_numpy(slope))
    for name, found in gradients(network, inputs, lambda _: slope).items():
        wanted = unet.weights[name].grad.numpy()
        assert np.linalg.norm(found - wanted) < 0.01 * np.linalg.norm(wanted), name


def test_muon_steps_along_the_gradients_singular_vectors_alike():
    gradient = np.random.default_rng(0).standard_normal((72, 6), np.float32) * np.geomspace(
        1, 20, 6
    )
    kernel = torch.zeros(3, 3, 8, 6, requires_grad=True)
    kernel.grad = torch.tensor(gradient, dtype=torch.float32).reshape(kernel.shape)
    Muon([kernel]).step(0.01)
    left, _, right = np.linalg.svd(gradient, full_matrices=False)
    step = kernel.detach().numpy().ravel()
    assert np.corrcoef(-step, (left @ right).ravel())[0, 1] > 0.97


def test_descent_learns_one_batch(network, lesson):
    rng = np.random.default_rng(0)
    batch = batch_of([crop(lesson, (64, 64), rng)], FINE, rng)
    losses = [each.preview for each in descend(TorchUnet(network), lambda: [batch], [0.5] * 40)]
    assert losses[-1] < 0.6 * losses[0]


def test_the_command_goes_on_from_its_cache(tmp_path):
    vertebrae = [each for each in mean_back().vertebrae if each.level in ("L2", "L3", "L4")]
    corner = np.min([each.points.min(axis=0) for each in vertebrae], axis=0)
    labels = np.zeros((160, 120, 120), np.uint8)
    for each in vertebrae:
        labels[*np.rint(each.points - corner).astype(int).T[::-1]] = each.level.verse_number
    write_image(tmp_path / "spine.nrrd", labels, np.eye(4))
    for source in FrameSource:
        (tmp_path / "real" / source).mkdir(parents=True)
        Image.fromarray(sample_frame().scan.pixels[0]).save(tmp_path / "real" / source / "a.png")
    command = ["train-networks", tmp_path / "spine.nrrd", "--real", tmp_path / "real"]
    command += ["--cache", tmp_path / "cache"]

    def trained(out):
        assert main([*map(str, command), "--effort", "1e-4", "--out", str(tmp_path / out)]) == 0
        return Network.load(tmp_path / out / "anatomy.npz")

    first = trained("first")
    assert (first.outputs, first.record["real_frames"]) == (tuple(WEIGHTS), 3)
    assert first.fingerprints

    stage = Network.load(tmp_path / "cache/first-stage.npz")
    moved = replace(stage, weights=stage.weights | {"head": stage.weights["head"] + 1})
    moved.save(tmp_path / "cache/first-stage.npz")
    change = np.abs(trained("second").weights["head"] - moved.weights["head"]).max()
    assert 0 < change < 0.01
