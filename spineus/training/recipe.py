"""How the anatomy network is made, from backs and real frames to weights."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from spineus.archive import save_arrays
from spineus.classes import BONES, Anatomy, View
from spineus.network import Architecture, Network, Output, Tip
from spineus.network.loss import OUTLINE_WEIGHT
from spineus.segmentation.adapt import REHEARSAL_KIND, REHEARSAL_MM
from spineus.simulation import Back
from spineus.steps import Progress, Steps, portion
from spineus.training.annotated import AnnotatedFrame
from spineus.training.batches import Reading, Shelf, crop
from spineus.training.curriculum import Curriculum, real_frame
from spineus.training.descent import descend
from spineus.training.lessons import INPUT_STEP, Lesson, lessons_of
from spineus.training.real import FrameSource
from spineus.training.simulated import simulated_frame
from spineus.training.torch_unet import TorchUnet
from spineus.training.untrained import random_weights

SEED, FRAMES = 0, 14_000
FIRST_KEPT = 0.28
REHEARSALS, REHEARSAL_CROP = 48, (128, 96)
ARCHITECTURE = Architecture((16, 32, 64, 80, 80), 32, shortcut=True)
# The weight of a pixel in the loss, at each spacing; of a whole crop for the place and the view.
WEIGHTS: dict[Output, tuple[float, float]] = {
    Tip.OUTLINE: (1.3 * OUTLINE_WEIGHT, 2.5 * OUTLINE_WEIGHT),
    Tip.PLACE: (0.7, 0.5),
    Anatomy.SHADOW: (3e-4, 6e-4),
    Anatomy.BONE_SURFACE: (9e-4, 4.5e-3),
    Anatomy.POSTERIOR_COMPLEX: (5e-3, 8e-3),
    Anatomy.ANTERIOR_COMPLEX: (2e-3, 3e-3),
    **dict.fromkeys(BONES, (4e-4, 1.2e-3)),
    **dict.fromkeys(View, (0.3, 0.3)),
}
FINE = Reading(0.4, (128, 160), (96, 128, 160), 7, {n: w[0] for n, w in WEIGHTS.items()})
COARSE = Reading(0.75, (64, 96, 128), (64, 96, 128), 10, {n: w[1] for n, w in WEIGHTS.items()})
READINGS = FINE, COARSE


@dataclass(frozen=True)
class Stage:
    rates: Mapping[int, float]  # shares of the full rate at some steps, and linear between them
    emphatic: bool  # as in `Reading`


FIRST = Stage({0: 0.0, 300: 1.0, 6_000: 0.7, 10_000: 0.1}, emphatic=False)
SECOND = Stage({0: 0.0, 100: 0.3, 6_000: 0.0}, emphatic=True)


@dataclass(frozen=True)
class Pool:
    """Frames of one kind."""

    numbers: range  # each is a frame's seed, and names its files
    make: Callable[[np.random.Generator], AnnotatedFrame]
    share: float = 1  # of the crops
    leniency: float = 0


def train_network(
    curriculum: Curriculum, folder: Path, cache: Path, effort: float = 1.0
) -> Steps[None]:
    """Write anatomy.npz and rehearsal.npz.

    The network first learns from simulation alone. It then labels the bone in the real frames
    that have no labels, and learns from those too. The `cache` keeps the prepared frames and the
    first stage's network, from which a stopped run goes on.
    """
    cache.mkdir(parents=True, exist_ok=True)
    simulated = Pool(range(FRAMES), curriculum.simulated, 0.8)
    if not (first := cache / "first-stage.npz").exists():
        weights = random_weights(ARCHITECTURE, tuple(WEIGHTS), np.random.default_rng(SEED))
        blank = Network(
            weights, ARCHITECTURE, tuple(WEIGHTS), FINE.spacing_mm, COARSE.spacing_mm, {}
        )
        learning = _taught(blank, [simulated], FIRST, cache, effort)
        (yield from portion(learning, 0, 0.5)).save(first)
    early = Network.load(first)
    pools = [simulated, *_later_pools(curriculum, early)]
    late = yield from portion(_taught(early, pools, SECOND, cache, effort), 0.5, 1)
    # No real frame shows a process, so the second stage comes to doubt every real one. Weights
    # between the two stages' keep most of the good of both (Wortsman 2022).
    weights = {n: a + FIRST_KEPT * (early.weights[n] - a) for n, a in late.weights.items()}
    record = {
        "trained_on": "simulated and real frames",
        "spines": len(curriculum.backs),
        "real_frames": len(curriculum.real),
        "frames": sum(_scaled(len(each.numbers), effort) for each in pools),
        "steps": sum(_scaled(max(each.rates), effort) for each in (FIRST, SECOND)),
    }
    seen = tuple(each for frame in curriculum.real for each in frame.fingerprints())
    replace(late, weights=weights, record=record, fingerprints=seen).save(folder / "anatomy.npz")
    _save_rehearsal(folder / "rehearsal.npz", curriculum.backs, _scaled(REHEARSALS, effort))


def _later_pools(curriculum: Curriculum, teacher: Network) -> list[Pool]:
    spines, legs, muscles = (
        [each.annotated(teacher) for each in curriculum.real if each.source is source]
        for source in FrameSource
    )
    # The real spines' views are not recorded, so a tip in one is forgiven.
    return [
        Pool(range(600_000, 601_200), curriculum.ligament, 0.07),
        Pool(range(100_000, 101_000), partial(real_frame, spines, 0), 0.085, leniency=1),
        Pool(range(200_000, 200_700), partial(real_frame, legs, 0.15), 0.035, leniency=0.3),
        Pool(range(300_000, 300_300), partial(real_frame, muscles, 0.5), 0.01, leniency=0.3),
    ]


def _taught(
    network: Network, pools: Sequence[Pool], stage: Stage, cache: Path, effort: float
) -> Steps[Network]:
    chances: list[dict[Lesson, float]] = [{} for _ in READINGS]
    for place, pool in enumerate(pools):
        numbers = pool.numbers[: _scaled(len(pool.numbers), effort)]
        for done, number in enumerate(numbers):
            yield Progress(0.3 * (place + done / len(numbers)) / len(pools), "Preparing frames")
            for shelved, lesson in zip(chances, _lessons(pool, number, cache), strict=True):
                shelved[replace(lesson, leniency=pool.leniency)] = pool.share / len(numbers)
    shelves = [
        Shelf(replace(r, emphatic=stage.emphatic), c)
        for r, c in zip(READINGS, chances, strict=True)
    ]
    unet, rates = TorchUnet(network), stage.rates
    rng = np.random.default_rng([SEED, max(rates)])
    steps = np.linspace(0, max(rates), _scaled(max(rates), effort) + 2)[1:-1]
    shares = np.interp(steps, [*rates], [*rates.values()]).tolist()
    yield from portion(descend(unet, lambda: [s.batch(rng) for s in shelves], shares), 0.3, 1)
    return unet.network()


def _scaled(count: int, effort: float) -> int:
    return max(round(effort * count), 3)


def _lessons(pool: Pool, number: int, cache: Path) -> list[Lesson]:
    """One frame at each spacing, from the cache if it is there."""
    files = [cache / f"{number:06}-{each.spacing_mm}mm.npz" for each in READINGS]
    if not all(file.exists() for file in files):
        frame = pool.make(np.random.default_rng([SEED, number]))
        lessons = lessons_of(frame, *(each.spacing_mm for each in READINGS))
        for lesson, file in zip(lessons, files, strict=True):
            lesson.save(file)
    return [Lesson.load(file) for file in files]


def _save_rehearsal(path: Path, backs: Sequence[Back], count: int) -> None:
    """Frames that keep an adapting classifier from forgetting. No real pixel may be shipped."""
    rng = np.random.default_rng(SEED)
    frames = (simulated_frame(backs, rng) for _ in range(count))
    lessons = (lessons_of(frame, REHEARSAL_MM)[0] for frame in frames)
    inputs = np.stack([crop(each, REHEARSAL_CROP, rng).inputs for each in lessons])
    arrays = {"inputs": inputs, "step": INPUT_STEP}
    save_arrays(path, REHEARSAL_KIND, 1, arrays, {"made_from": "simulated frames"})
