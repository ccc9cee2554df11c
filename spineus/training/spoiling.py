"""What befalls a frame between the patient and us. Each fault keeps the labels true."""

import io
from collections.abc import Callable
from dataclasses import replace
from string import ascii_uppercase, digits

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from spineus.network import Tip
from spineus.simulation.soft_tissue import step
from spineus.training.annotated import AnnotatedFrame

Fault = Callable[[AnnotatedFrame, np.random.Generator], AnnotatedFrame]
WHITE = 255


def spoilt(frame: AnnotatedFrame, rng: np.random.Generator, share: float = 1) -> AnnotatedFrame:
    """With each of `FAULTS` by this share of its chance."""
    cap = frame.targets[Tip.OUTLINE].sum()
    for fault, chance in FAULTS.items():
        if rng.random() < share * chance:
            frame = fault(frame, rng)
            frame = replace(frame, pixels=frame.pixels.clip(0, WHITE))
    is_cut = frame.targets[Tip.OUTLINE].sum() < 0.9 * cap
    return replace(frame, has_process=None) if is_cut else frame


def hazy(frame: AnnotatedFrame, rng: np.random.Generator) -> AnnotatedFrame:
    """As through thick skin or fat, which blurs the picture and lays a veil over it."""
    near, far = (frame.blurred(mm) for mm in (rng.uniform(0.3, 0.9), rng.uniform(2, 5)))
    return replace(frame, pixels=near + rng.uniform(0.2, 0.65) * (far - near))


def fading(frame: AnnotatedFrame, rng: np.random.Generator) -> AnnotatedFrame:
    """Dim at the sides and at the bottom, though no bone shades them."""
    depth, aside = frame.positions()
    dim = sum(step(side * aside - rng.uniform(13, 30), rng.uniform(2, 7)) for side in (1, -1))
    gain = 1 - rng.uniform(0.5, 0.9) * dim * step(depth - rng.uniform(0, 18), 5)
    gain *= 1 - rng.uniform(0, 0.85) * step(depth - rng.uniform(40, 70), 12)
    return replace(frame, pixels=frame.pixels * gain)


def lifted(frame: AnnotatedFrame, rng: np.random.Generator) -> AnnotatedFrame:
    """An end of the probe is off the skin: its lines ring, and show neither bone nor shadow."""
    depth, aside = frame.positions()
    edges = np.abs(aside[frame.inside]).max() * rng.uniform((0.3, 0.5), (0.85, 1.6))
    sides = rng.permutation([1, -1])
    lost = np.maximum(
        *(step(s * aside - e, rng.uniform(0.5, 3)) for s, e in zip(sides, edges, strict=True))
    )
    rings = np.exp(-depth / rng.uniform(1.5, 9)) * (1 + 0.4 * np.cos(depth * rng.uniform(2, 6)))
    in_air = rings * frame.pixels[frame.inside & (depth < 4)].mean() + rng.uniform(1, 14)
    in_air += rng.uniform(0, 0.06) * frame.blurred(3)
    targets = {name: each * (lost < 0.75) for name, each in frame.targets.items()}
    return replace(frame, pixels=frame.pixels + lost * (in_air - frame.pixels), targets=targets)


def compounded(frame: AnnotatedFrame, rng: np.random.Generator) -> AnnotatedFrame:
    """A slice of a volume made of many frames: seams between them, and voxels that none filled."""
    rows, columns = np.indices(frame.pixels.shape)
    across = (columns + rng.normal(0, 0.12) * rows) * frame.spacing_mm
    strips = (across / rng.choice([rng.uniform(0.6, 2.5), rng.uniform(6, 25)])).astype(int)
    strips -= strips.min()
    count = strips.max() + 1
    shifts = np.rint(rng.normal(0, rng.uniform(0, 0.4) / frame.spacing_mm, count)).astype(int)
    source = (rows + shifts[strips]).clip(0, rows.max())
    frame = replace(frame.moved(lambda each: each[source, columns]), inside=frame.inside)
    gain = np.exp(rng.normal(0, rng.uniform(0.02, 0.15), count))[strips]
    pixels = frame.blurred(rng.uniform((0.1, 0.3), (0.6, 1.2))) * gain
    if rng.random() < 0.6:
        voxels = (across / rng.uniform(0.4, 1)).astype(int) % 512
        gaps = rng.random(512)[voxels] + rng.random(pixels.shape) * rng.choice([0, 0.3, 1])
        pixels *= gaps > np.quantile(gaps[::4], rng.uniform(0.01, 0.12))
    return replace(frame, pixels=pixels.astype(np.float32))


def cropped(frame: AnnotatedFrame, rng: np.random.Generator) -> AnnotatedFrame:
    rows, columns = frame.pixels.shape
    left, right = (rng.uniform(0, 0.2, 2) * columns).astype(int)
    top = int(rng.uniform(0, 2.5) / frame.spacing_mm) * (rng.random() < 0.4)
    window = np.s_[top : int(rows * rng.uniform(0.75, 1)), left : columns - right]
    return frame.moved(lambda each: each[window])


def blurred(frame: AnnotatedFrame, rng: np.random.Generator) -> AnnotatedFrame:
    return replace(frame, pixels=frame.blurred(rng.uniform(0.2, 0.7)))


def written_on(frame: AnnotatedFrame, rng: np.random.Generator) -> AnnotatedFrame:
    """Burnt-in text, callipers and dotted guides."""
    image = Image.fromarray(frame.pixels.astype(np.uint8))
    draw, size = ImageDraw.Draw(image), max(rng.uniform(2, 5) / frame.spacing_mm, 6)
    for _ in range(rng.integers(1, 5)):
        start, end = rng.uniform(0, image.size, (2, 2))
        ink, kind = int(rng.choice([WHITE, WHITE, 180, 80])), rng.random()
        if kind < 0.5:
            text = "".join(rng.choice([*ascii_uppercase, *digits, *" ."], rng.integers(2, 10)))
            draw.text(tuple(start), text, ink, ImageFont.load_default(size))
            continue
        if kind < 0.7:  # a needle guide, or a line down the middle
            start[1], end[0] = 0, start[0]
        for x, y in np.linspace(start, end, round(np.hypot(*(end - start)) / size * 2) + 2):
            draw.rectangle((x, y, x + size / 8, y + size / 8), ink)
        for x, y in (start, end):
            draw.line((x - size / 2, y, x + size / 2, y), ink)
            draw.line((x, y - size / 2, x, y + size / 2), ink)
    return replace(frame, pixels=np.asarray(image, np.float32))


def compressed(frame: AnnotatedFrame, rng: np.random.Generator) -> AnnotatedFrame:
    file = io.BytesIO()
    image = Image.fromarray((frame.pixels * frame.inside).astype(np.uint8))
    image.save(file, "JPEG", quality=int(rng.integers(35, 90)))
    return replace(frame, pixels=np.asarray(Image.open(file), np.float32))


def miscalibrated(frame: AnnotatedFrame, rng: np.random.Generator) -> AnnotatedFrame:
    return replace(frame, spacing_mm=frame.spacing_mm * rng.uniform(0.68, 1.35))


FAULTS: dict[Fault, float] = {
    hazy: 0.25,
    fading: 0.17,
    lifted: 0.1,
    compounded: 0.1,
    cropped: 0.3,
    blurred: 0.12,
    written_on: 0.12,
    compressed: 0.15,
    miscalibrated: 0.15,
}
