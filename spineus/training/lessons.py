"""A lesson is an annotated frame as the network reads it, in bytes, and stored as one file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from spineus.arrays import Array, resize, resize_nearest
from spineus.classes import View
from spineus.features.network_inputs import network_inputs
from spineus.network import Output
from spineus.network.outputs import OUTPUTS
from spineus.scan import find_field, make_picture, make_scan
from spineus.training.annotated import AnnotatedFrame

INPUT_STEP = 1 / 50
FULL = 255
NAMES = {output: name for name, output in OUTPUTS.items()}


@dataclass(frozen=True, eq=False)
class Lesson:
    inputs: Array  # int8 (rows, columns, channels), in units of INPUT_STEP
    targets: dict[Output, Array]  # bytes, where FULL is a chance of 1
    certainty: dict[Output, Array]  # likewise
    bones: Array
    views: Array  # whether each `View` is fair
    needs_process: bool  # whether "none" would be wrong
    leniency: float = 0  # how far a tip that is not there is forgiven; not stored

    def save(self, path: Path) -> None:
        arrays = {f"target {NAMES[name]}": each for name, each in self.targets.items()}
        arrays |= {f"certainty {NAMES[name]}": each for name, each in self.certainty.items()}
        arrays |= {"inputs": self.inputs, "bones": self.bones}
        arrays |= {"answers": np.append(self.views, self.needs_process)}
        partial = path.with_suffix(".partial.npz")
        np.savez(partial, allow_pickle=False, **arrays)
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            targets, certainty = (
                {OUTPUTS[k.split()[1]]: _compact(file[k]) for k in file if k.startswith(kind)}
                for kind in ("target", "certainty")
            )
            *views, needed = file["answers"]
            return cls(file["inputs"], targets, certainty, file["bones"], np.array(views), needed)


def _compact(array: Array) -> Array:
    """Most maps of most frames are blank, and all the lessons must fit in memory."""
    return array if array.any() else np.broadcast_to(np.uint8(0), array.shape)


def lessons_of(frame: AnnotatedFrame, *spacings_mm: float) -> list[Lesson]:
    """The frame at each spacing, prepared as a user's frame would be."""
    pixels = (frame.pixels.clip(0, FULL) * frame.inside + 0.5).astype(np.uint8)
    scan = make_scan(pixels).with_spacing(frame.spacing_mm)
    field = find_field(scan, "+j")
    views = np.array([view in frame.views for view in View])
    lessons = []
    for spacing_mm in spacings_mm:
        inputs = network_inputs(make_picture(scan, field, spacing_mm))[0]
        inputs = np.rint(inputs / INPUT_STEP).clip(-127, 127).astype(np.int8)
        shape = inputs.shape[:2]
        targets, certainty = (
            {name: np.rint(FULL * resize(each, shape)).astype("u1") for name, each in maps.items()}
            for maps in (frame.targets, frame.certainty)
        )
        bones = resize_nearest(frame.bones, shape)
        lessons.append(Lesson(inputs, targets, certainty, bones, views, bool(frame.has_process)))
    return lessons
