"""A network with random weights, from which training starts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from spineus.arrays import Array
from spineus.classes import BONES, View
from spineus.network import Architecture, Output, Tip
from spineus.network.stored import INPUTS

RARE_LOGIT = -4.0
PLACE_LOGIT = -9.0  # all the places of a frame are then about as likely as "none"


def random_weights(
    architecture: Architecture, outputs: Sequence[Output], rng: np.random.Generator
) -> dict[str, Array]:
    """Kernels that keep their input's size (He 2015), and a head that knows only what is rare."""
    layers = _RandomLayers(rng)
    architecture.hidden_features(layers, INPUTS)
    head = np.zeros((architecture.hidden + 1, len(outputs), 2, 2), np.float32)
    head[:-1] = rng.normal(0, 0.01, (architecture.hidden, len(outputs), 1, 1))
    for number, output in enumerate(outputs):
        if output not in (*BONES, *View):
            head[-1, number] = PLACE_LOGIT if output is Tip.PLACE else RARE_LOGIT
    return layers.weights | {"head": head}


@dataclass
class _RandomLayers:
    """Layers that act on numbers of channels, and draw a kernel for each convolution."""

    rng: np.random.Generator
    weights: dict[str, Array] = field(default_factory=dict)

    def conv(self, name: str, x: int, channels: int, size: int = 3) -> int:
        kernel = self.rng.normal(0, np.sqrt(1.5 / x) / size, (size, size, x, channels))
        self.weights[name] = kernel.astype(np.float32)
        self.weights[f"{name}.bias"] = np.zeros(channels, np.float32)
        return channels

    def fold(self, x: int) -> int:
        return 4 * x

    def halve(self, x: int) -> int:
        return x

    def double_and_add(self, coarse: int, fine: int) -> int:
        return fine
