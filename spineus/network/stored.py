"""A trained U-Net as a value: run it, save it and load it."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from spineus.archive import DATA, load_arrays, save_arrays, stored_kind
from spineus.arrays import Array
from spineus.checks import checked
from spineus.errors import InputError
from spineus.network.layers import NumpyLayers
from spineus.network.outputs import OUTPUTS, Output
from spineus.network.unet import Architecture

INPUTS = 4
SPACINGS_MM = (0.1, 2.0)  # beyond these, a picture would be huge or show nothing
MOST_LEVELS = 8
VERSION = 2
# Version 1 had a kind of its own, and stored only the weights and the spacing.
FIRST_KIND = "spinous process classifier"
FIRST_DESCRIPTION = {
    "architecture": {"widths": [16, 32, 48, 64], "hidden": 24},
    "outputs": ["Tip.OUTLINE", "Anatomy.SHADOW", "Tip.PLACE"],
    "bone_spacing_mm": 0.4,  # it learned no other
    "calibration": {},
}


@dataclass(frozen=True)
class Calibration:
    """Limits that were measured with one set of weights, and hold for no other."""

    digest: str = ""
    limits: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Network:
    """A predictor, which turns pictures into maps with the names in `outputs`."""

    KIND: ClassVar[str] = "network"

    weights: dict[str, Array]  # "head" is (hidden + 1, outputs, 2, 2): the bias comes last
    architecture: Architecture
    outputs: tuple[Output, ...]
    spacing_mm: float  # at which it segments frames
    bone_spacing_mm: float  # at which it seeks bone, and segments volumes
    record: dict[str, Any]
    calibration: Calibration = Calibration()
    fingerprints: tuple[str, ...] = ()  # of the real frames that it learned from

    @property
    def spacings_mm(self) -> list[float]:
        """From fine to coarse: the two that it learned at, and the one between."""
        between = round((self.spacing_mm * self.bone_spacing_mm) ** 0.5, 6)
        return sorted({self.spacing_mm, between, self.bone_spacing_mm})

    def maps(self, inputs: Array, wanted: Sequence[Output] | None = None) -> dict[Output, Array]:
        """The logits by name, of all outputs or only of those `wanted` that it has."""
        names = [each for each in wanted or self.outputs if each in self.outputs]
        return dict(zip(names, self.logits(inputs, names), strict=True))

    def logits(self, inputs: Array, wanted: Sequence[Output] | None = None) -> Array:
        """From (pictures, rows, columns, INPUTS) to (outputs, pictures, rows, columns)."""
        shape, layers = inputs.shape[1:3], NumpyLayers(self.weights)

        def trimmed(features: Array, level: int) -> Array:
            """One block of 2 x 2 past the picture is as far as the remaining layers reach."""
            rows, columns = (2 * math.ceil(side / (4 << level)) + 2 for side in shape)
            return features[:, :rows, :columns]

        hidden = self.architecture.hidden_features(layers, self.padded(inputs), trimmed)
        return self.read_out(hidden, shape, wanted)

    def padded(self, inputs: Array) -> Array:
        """Zeros below and to the right, up to a size that can be halved often enough."""
        rows, columns = (-side % self.architecture.stride for side in inputs.shape[1:3])
        return np.pad(inputs, ((0, 0), (0, rows), (0, columns), (0, 0)))

    def read_out(
        self, hidden: Array, shape: tuple[int, ...], wanted: Sequence[Output] | None = None
    ) -> Array:
        """The last layer, which gives each hidden pixel's four outputs a weight of their own."""
        head = self.weights["head"][:, [self.outputs.index(n) for n in wanted or self.outputs]]
        # Row by row, as the other layers: products that small do not wake BLAS's threads.
        flat = head[:-1].reshape(len(head) - 1, -1).T @ hidden.swapaxes(2, 3)
        flat += head[-1].reshape(-1, 1)
        blocks = np.moveaxis(flat, 2, 0).reshape(-1, 2, 2, *hidden.shape[:3])
        logits = np.empty((len(blocks), len(hidden), *shape), np.float32)
        for row, column in np.ndindex(2, 2):
            part = logits[..., row::2, column::2]
            part[:] = blocks[:, row, column, :, : part.shape[2], : part.shape[3]]
        return logits

    def digest(self) -> str:
        """Changes with any weight, and with the spacing at which bone is sought."""
        digest = hashlib.sha256(repr(self.bone_spacing_mm).encode())
        for name in sorted(self.weights):
            digest.update(self.weights[name].astype("<f4").tobytes())
        return digest.hexdigest()

    @property
    def limits(self) -> Mapping[str, float]:
        """Those calibrated against these very weights. There are none once a weight has changed."""
        return self.calibration.limits if self.calibration.digest == self.digest() else {}

    def calibrated(self, limits: Mapping[str, float]) -> Self:
        """With these limits added, and bound to the present weights."""
        numbers = {name: float(value) for name, value in {**self.limits, **limits}.items()}
        return replace(self, calibration=Calibration(self.digest(), numbers))

    @checked
    def save(self, path: Path) -> None:
        details = {"spacing_mm": self.spacing_mm, "description": json.dumps(self._description())}
        save_arrays(path, self.KIND, VERSION, self.weights | details, self.record)

    def _description(self) -> dict[str, Any]:
        names = {output: name for name, output in OUTPUTS.items()}
        return {
            "architecture": asdict(self.architecture),
            "outputs": [names[each] for each in self.outputs],
            "bone_spacing_mm": self.bone_spacing_mm,
            "calibration": asdict(self.calibration),
            "fingerprints": self.fingerprints,
        }

    @classmethod
    def load(cls, path: Path) -> Self:
        kind = FIRST_KIND if stored_kind(path) == FIRST_KIND else cls.KIND
        archive = load_arrays(path, kind, VERSION, needed=("head", "spacing_mm"))
        arrays = dict(archive.arrays)
        try:
            is_first = archive.version == 1
            stated = FIRST_DESCRIPTION if is_first else json.loads(str(arrays.pop("description")))
            spacing_mm = round(arrays.pop("spacing_mm").item(), 6)
            return cls._described(arrays, stated, spacing_mm, archive.record)
        except (KeyError, ValueError, IndexError, TypeError, AttributeError) as error:
            raise InputError(f"{path.name} is a damaged {kind}; choose another.") from error

    @classmethod
    def _described(
        cls, arrays: dict[str, Array], stated: Any, spacing_mm: float, record: dict[str, Any]
    ) -> Self:
        wiring = stated["architecture"]
        network = cls(
            {name: array.astype(np.float32) for name, array in arrays.items()},
            Architecture(**wiring | {"widths": tuple(wiring["widths"])}),
            tuple(OUTPUTS[name] for name in stated["outputs"]),
            spacing_mm,
            stated["bone_spacing_mm"],
            record,
            Calibration(**stated["calibration"]),
            tuple(bytes.fromhex(each).hex() for each in stated.get("fingerprints", ())),
        )
        network._check()
        return network

    def _check(self) -> None:
        least, most = SPACINGS_MM
        if not (
            all(least <= each <= most for each in (self.spacing_mm, self.bone_spacing_mm))
            and len(self.architecture.widths) <= MOST_LEVELS
            and self.weights["head"].shape[1] == len(self.outputs)
        ):
            raise ValueError("wrong spacing, depth or outputs")
        self.logits(np.zeros((1, 1, 1, INPUTS), np.float32))


SHIPPED = DATA / "anatomy.npz"


@cache
def shipped_predictor() -> Network:
    """For entry points only. An algorithm takes its predictor as an argument."""
    return Network.load(SHIPPED)


def write_limits(path: Path, limits: Mapping[str, float]) -> None:
    """Store limits in the file of the predictor that they were measured with."""
    Network.load(path).calibrated(limits).save(path)
