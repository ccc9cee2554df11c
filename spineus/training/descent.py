"""The training loop."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from spineus.network.loss import loss
from spineus.steps import Progress, Steps
from spineus.training.batches import Batch
from spineus.training.torch_unet import TorchUnet

KERNEL_RATE = 0.008  # the largest step, as a share of a layer's usual weight
ADAM_RATE = 2e-3  # for the biases and the last layer
KERNEL_DECAY = 0.05
MOMENTUM = 0.95
LEAST_WEIGHT = 0.03  # layers that start faint must still be free to grow
LONGEST_GRADIENT = 10.0


def descend(
    unet: TorchUnet, draw: Callable[[], Iterable[Batch]], rates: Sequence[float]
) -> Steps[None]:
    """One step for each of `rates`, a share of the full rate, on the batches that `draw` gives.

    Each step's preview is the loss.
    """
    kernels = [each for name, each in unet.weights.items() if each.ndim == 4 and name != "head"]
    others = [each for name, each in unet.weights.items() if each.ndim == 1 or name == "head"]
    muon, adam = Muon(kernels), torch.optim.Adam(others, betas=(0.9, 0.99))
    outputs = unet.network().outputs
    for step, share in enumerate(rates):
        total = 0.0
        for batch in draw():
            with _quick_products():
                logits = unet.logits(torch.from_numpy(batch.inputs)).float()
            given = logits.detach().numpy()
            value, slope = loss(outputs, given, batch.inside, batch.targets, batch.weights)
            # Subnormal numbers would slow the processor a hundredfold.
            logits.backward(torch.from_numpy(slope).hardshrink(1e-12).div_(len(batch.inputs)))
            total += value / len(batch.inputs)
        torch.nn.utils.clip_grad_norm_(unet.weights.values(), LONGEST_GRADIENT)
        adam.param_groups[0]["lr"] = ADAM_RATE * share
        adam.step()
        adam.zero_grad()
        with _quick_products():
            muon.step(KERNEL_RATE * share)
        yield Progress(step / len(rates), "Training", total)


def _quick_products() -> Any:
    """In bfloat16 where the processor has it, which doubles the speed. Weights stay float32."""
    return torch.autocast("cpu", enabled=torch.cpu.get_capabilities().get("avx512_bf16", False))


class Muon:
    """Descent along the orthogonalised momentum (Jordan 2024).

    PyTorch's own takes only matrices, and needs bfloat16, which many processors lack.
    """

    def __init__(self, kernels: Sequence[Any]) -> None:
        self.kernels = kernels
        self.momenta = [torch.zeros_like(each) for each in kernels]
        self.sizes = [max(float(each.detach().std()), LEAST_WEIGHT) for each in kernels]

    def step(self, rate: float) -> None:
        for kernel, momentum, size in zip(self.kernels, self.momenta, self.sizes, strict=True):
            momentum.lerp_(kernel.grad, 1 - MOMENTUM)
            ahead = kernel.grad.lerp(momentum, MOMENTUM).flatten(0, 2)
            direction = _orthogonal(ahead.T).T * len(ahead) ** 0.5
            kernel.data.mul_(1 - rate * KERNEL_DECAY)
            kernel.data.sub_(direction.reshape(kernel.shape), alpha=rate * size)
            kernel.grad = None


def _orthogonal(wide: Any) -> Any:
    """The matrix with its singular values brought near 1, by Newton and Schulz's iteration."""
    wide = wide / (wide.norm() + 1e-12)
    for _ in range(5):
        gram = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * gram @ gram - 4.775 * gram) @ wide
    return wide
