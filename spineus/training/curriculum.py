"""The kinds of frame that the network learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from spineus.errors import InputError
from spineus.simulation import Back
from spineus.training.annotated import AnnotatedFrame
from spineus.training.decoys import with_a_lump, without_a_spine
from spineus.training.real import FrameSource, RealFrame
from spineus.training.simulated import simulated_frame
from spineus.training.spoiling import WHITE, spoilt
from spineus.training.texture import with_real_texture

DECOY_SHARE, TEXTURED_SHARE = 0.04, 0.3  # of the simulated frames
SHALLOWEST_MM = 40
FEWER_FAULTS = 0.5  # of their usual chances, for frames that are hard enough already


@dataclass(frozen=True, eq=False)
class Curriculum:
    backs: Sequence[Back]
    real: Sequence[RealFrame]

    def __post_init__(self) -> None:
        if missing := set(FrameSource) - {each.source for each in self.real}:
            raise InputError(f"There are no real frames in a folder named {min(missing)}.")

    def simulated(self, rng: np.random.Generator) -> AnnotatedFrame:
        frame = simulated_frame(self.backs, rng)
        if rng.random() < DECOY_SHARE:
            frame = without_a_spine(frame, rng)
        if rng.random() < TEXTURED_SHARE:
            frame = with_real_texture(frame, self.real, rng)
        return spoilt(frame, rng)

    def ligament(self, rng: np.random.Generator) -> AnnotatedFrame:
        """A frame between two processes, of the kind that is most often taken for one."""
        return spoilt(simulated_frame(self.backs, rng, {"ligament": 1}), rng, FEWER_FAULTS)


def real_frame(
    frames: Sequence[AnnotatedFrame], lump_share: float, rng: np.random.Generator
) -> AnnotatedFrame:
    frame = _varied(frames, rng)
    return spoilt(
        with_a_lump(frame, rng) if rng.random() < lump_share else frame, rng, FEWER_FAULTS
    )


def _varied(frames: Sequence[AnnotatedFrame], rng: np.random.Generator) -> AnnotatedFrame:
    """Real frames are few, so each use stretches, bends and tones one anew."""
    frame = frames[int(rng.integers(len(frames)))]
    rows, columns = frame.pixels.shape
    across = np.rint(np.linspace(0, columns - 1, round(columns * rng.uniform(0.8, 1.25))))
    across = across.astype(int)
    bend = ndimage.gaussian_filter1d(rng.normal(0, 25, len(across)), len(across) / 4)
    down = np.arange(rows)[:, None]
    down = np.rint(down + bend * np.minimum(down / 30, 1)).clip(0, rows - 1).astype(int)
    frame = frame.moved(lambda each: each[down, across])
    toned = (frame.pixels / WHITE) ** np.exp(rng.normal(0, 0.25)) * rng.uniform(0.7, 1.3)
    # No spacing is known, and the deeper a field is taken to be, the more that may overstate it.
    least = min(SHALLOWEST_MM / (rows * frame.spacing_mm), 0.75)
    spacing_mm = frame.spacing_mm * rng.triangular(least, 1, 1.3)
    return replace(frame, pixels=(WHITE * toned).clip(0, WHITE), spacing_mm=spacing_mm)
