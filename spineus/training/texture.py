"""Real grain over simulated anatomy, so that looking real tells the network little."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from spineus.arrays import resize_nearest
from spineus.classes import Anatomy
from spineus.training.annotated import AnnotatedFrame
from spineus.training.real import WORKING_MM, RealFrame


def with_real_texture(
    frame: AnnotatedFrame, donors: Sequence[RealFrame], rng: np.random.Generator
) -> AnnotatedFrame:
    """With a real frame's streaks and speckle."""
    detail = donors[int(rng.integers(len(donors)))].detail[:, :: rng.choice([-1, 1])]
    zoom = WORKING_MM / frame.spacing_mm * rng.uniform(0.8, 1.3)
    detail = resize_nearest(detail, tuple(max(round(side * zoom), 2) for side in detail.shape))
    rows, columns = frame.pixels.shape
    missing = [(0, max(n, 0)) for n in np.subtract((rows, columns), detail.shape)]
    detail = np.pad(detail, missing, "symmetric")
    left = rng.integers(detail.shape[1] - columns + 1)
    detail = detail[:rows, left : left + columns].clip(0.3, 2.2)
    in_shadow = ndimage.uniform_filter(frame.targets[Anatomy.SHADOW].astype("f4"), 7)
    strength = rng.uniform(0.5, 1.1) * (1 - rng.uniform(0.3, 0.9) * in_shadow)
    smooth = ndimage.gaussian_filter(frame.pixels, rng.uniform(0, 0.45) / frame.spacing_mm)
    return replace(frame, pixels=smooth * detail**strength)
