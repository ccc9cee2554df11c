"""Frames that show no spine at all, from which the network learns to find nothing."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from spineus.arrays import Array
from spineus.classes import Anatomy, View
from spineus.simulation.noise import grain, waves
from spineus.simulation.soft_tissue import bell, step
from spineus.training.annotated import AnnotatedFrame


def without_a_spine(frame: AnnotatedFrame, rng: np.random.Generator) -> AnnotatedFrame:
    """The frame's field, filled with something else."""
    depth, _ = frame.positions()
    noise = ndimage.gaussian_filter(rng.normal(size=depth.shape), rng.uniform(0.3, (1.2, 2.5)))
    noise /= noise.std()
    is_body = rng.random() < 0.65
    grey = _organs(depth, noise, frame.spacing_mm, rng) if is_body else _air(depth, noise, rng)
    frame = replace(
        frame,
        pixels=grey.astype(np.float32),
        targets=dict.fromkeys(frame.targets, np.zeros_like(depth)),
        views=[View.OTHER],
        has_process=False,
    )
    return with_a_lump(frame, rng) if is_body and rng.random() < 0.5 else frame


def with_a_lump(frame: AnnotatedFrame, rng: np.random.Generator) -> AnnotatedFrame:
    """Blotchy tissue around a dark mass that absorbs, and so casts a shadow with no bone on top."""
    depth, aside = frame.positions()
    points = np.stack([aside, depth, 0 * depth])
    down, across = depth - rng.uniform(7, 24), aside - rng.uniform(-12, 12)
    radius = np.hypot(down / rng.uniform(3, 9), across / rng.uniform(3, 15))
    lump = step(1 - radius + rng.uniform(0.05, 0.35) * waves(rng, points, (2.5, 2.5, 1)), 0.2)
    crossed = ndimage.gaussian_filter1d(np.cumsum(lump, axis=0), 1.2 / frame.spacing_mm, axis=1)
    gain = np.exp(-crossed * frame.spacing_mm * rng.uniform(-0.02, 0.2))
    gain *= 1 - rng.uniform(0.5, 0.9) * lump
    gain *= np.exp(rng.uniform(0, 0.3) * grain(rng, points, (rng.uniform(2, 6), 2, 1)))
    unknown = frame.certainty | {Anatomy.SHADOW: np.zeros_like(depth)}
    return replace(frame, pixels=frame.pixels * gain, certainty=unknown)


def _air(depth: Array, noise: Array, rng: np.random.Generator) -> Array:
    """The rings of a probe in air, wires in water, noise, or some of each."""
    rings = np.exp(-depth / rng.uniform(1, 8)) * (1 + np.cos(depth * rng.uniform(2, 7)))
    wires = ndimage.gaussian_filter(1.0 * (rng.random(depth.shape) < 2e-4), rng.uniform(1, (2, 5)))
    parts = np.array([rings, 1 + noise / 3, wires / (wires.max() + 1e-9)])
    return np.tensordot(rng.random(3) ** 2 * (rng.random(3) < 0.7) * (200, 100, 600), parts, 1)


def _organs(depth: Array, noise: Array, spacing: float, rng: np.random.Generator) -> Array:
    """Chambers and vessels: dark, with bright walls, but with tissue to be seen behind them."""
    points = np.indices((1, *depth.shape), np.float32)[:, 0] * np.float32(spacing)
    size = rng.uniform(5, 16)
    level = waves(rng, points, (size, size, size)) - rng.uniform(0, 1)
    level -= 2 * step(rng.uniform(3, 12) - depth, 3)
    grey = 1 - rng.uniform(0.5, 1) * step(level, 0.15) + rng.random() * bell(level + 0.2, 0.2)
    grey *= 1 + rng.uniform(0.05, 0.35) * grain(rng, points, (5, rng.uniform(1, 4), 6))
    grey *= np.exp(-depth * rng.uniform(0, 0.015)) * (1 + rng.uniform(0.05, 0.3) * noise)
    return np.asarray(rng.uniform(40, 140) * grey + rng.uniform(1, 20))
