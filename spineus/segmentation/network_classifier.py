"""The default classifier: a network that judges each pixel by the whole vertebra around it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import expit, logit

from spineus.arrays import Array
from spineus.classes import BONES, COMPLEXES, Anatomy, View
from spineus.errors import InputError
from spineus.features.complexes import FAINT
from spineus.network import SHIPPED, Maps, Network, Tip, chances_of
from spineus.scan import Kind, Picture, Scan
from spineus.segmentation.labels import CLASSES
from spineus.segmentation.parameters import SegmentationParameters
from spineus.segmentation.reading import read_frame, read_tip, spine_share, strongest_complex
from spineus.segmentation.result import Candidate
from spineus.segmentation.shadow import draw_shadow
from spineus.segmentation.surfaces import draw_surfaces
from spineus.segmentation.windows import Window, find_windows

TIP_REACH_MM = 3.0
TIP_BLUR_MM = 1.5  # neighbouring pixels share one tip's chance
PEAK_POWER = 0.1  # enough of a pixel's own chance to break the ties of that blur
SUREST = 0.99  # even its surest finds are sometimes wrong, so none reads as certain
HOPELESS, LIKELY = 0.005, 0.5
CLEAR_OUTLINE = 0.9  # a peak under this lowers the outline's threshold in proportion
PROCESS_REACH_MM = (5.0, 9.0)  # down and across, from the tip


class NetworkClassifier(Network):
    """A network that names at least the tip's outline, its place and the shadow."""

    METHOD: ClassVar[str] = "default"

    def spacing_for(self, scan: Scan) -> float:
        """A volume's echoes are too coarse to gain from the finer one."""
        return self.bone_spacing_mm if scan.kind is Kind.VOLUME else self.spacing_mm

    def evidence(self, picture: Picture) -> "NetworkEvidence":
        return NetworkEvidence(picture, *read_frame(self, picture))

    def process_in(
        self, picture: Picture, parameters: SegmentationParameters, near: Array | None
    ) -> Candidate | None:
        return NetworkEvidence(picture, *read_tip(self, picture, near)).process(parameters)

    @classmethod
    def load(cls, path: Path) -> Self:
        network = super().load(path)
        if not {Tip.OUTLINE, Tip.PLACE, Anatomy.SHADOW} <= set(network.outputs):
            raise InputError(f"{path.name} does not map the spinous process; choose a classifier.")
        return network


@cache
def shipped_classifier() -> NetworkClassifier:
    """For entry points only. An algorithm takes its classifier as an argument."""
    return NetworkClassifier.load(SHIPPED)


@dataclass(frozen=True, eq=False)
class NetworkEvidence:
    """What the network makes of one frame, before any threshold: its `FrameReading`."""

    picture: Picture
    logits: Maps
    place: Array
    views: Mapping[View, float]

    @cached_property
    def probabilities(self) -> Mapping[Anatomy, Array]:
        window = [2 * round(reach / self.picture.spacing) + 1 for reach in PROCESS_REACH_MM]
        nearby = ndimage.uniform_filter(self.place, window, mode="constant") * np.prod(window)
        process = expit(self.logits[Tip.OUTLINE][None]) * nearby.clip(0, 1)
        shadow = expit(self.logits[Anatomy.SHADOW]) * (1 - process) * self.picture.mask
        return {
            Anatomy.OTHER_TISSUE: 1 - process - shadow,
            Anatomy.SPINOUS_PROCESS: process,
            Anatomy.SHADOW: shadow,
        } | {name: each for name, each in self._surfaces.items() if name not in CLASSES}

    @property
    def view(self) -> View | None:
        if not spine_share(self.views):
            return View.OTHER
        return max(self.views, key=self.views.__getitem__, default=None)

    def windows(self, parameters: SegmentationParameters) -> list[Window]:
        believed = spine_share(self.views)
        if not (self.view and believed and set(COMPLEXES) <= set(self.logits)):
            return []
        if strongest_complex(self.logits) < FAINT:
            return []  # as in most frames of a sweep, which are then spared the other maps
        chances = self._surfaces | {each: believed * self._surfaces[each] for each in COMPLEXES}
        return find_windows(self.picture, chances, self.view, parameters.window_confidence)

    def process(self, parameters: SegmentationParameters) -> Candidate | None:
        if self.place.sum() <= HOPELESS:
            return None
        shape = self.picture.field.shape_of(self.picture.scan)[1:]
        return self._candidate(shape, parameters.process_threshold)

    def decide(self, parameters: SegmentationParameters) -> tuple[Array, Candidate | None]:
        shape = self.picture.field.shape_of(self.picture.scan)[1:]
        candidate, under = self.process(parameters), None
        if candidate and candidate.confidence > LIKELY:
            under = (candidate.centre[1] + 0.5) / shape[1]
        excess = self.logits[Anatomy.SHADOW] - np.float32(logit(parameters.shadow_threshold))
        surface = self.logits.get(Anatomy.BONE_SURFACE)
        labels = draw_shadow(self.picture, excess, surface, under, shape)
        if parameters.anatomy:
            surfaces = dict(self._surfaces)
            if self.view is View.TRANSVERSE:  # the process is then its cap, drawn once believed
                surfaces.pop(Anatomy.SPINOUS_PROCESS, None)
            draw_surfaces(labels, surfaces)
        return labels, candidate

    @cached_property
    def _surfaces(self) -> dict[Anatomy, Array]:
        """The chance of lying on each named bone, and on each complex."""
        names, inside = (*BONES, *COMPLEXES, Anatomy.BONE_SURFACE), self.picture.mask
        chances = chances_of({n: self.logits[n][None] for n in names if n in self.logits}, inside)
        on_bone = chances.get(Anatomy.BONE_SURFACE, 0) * inside
        bones = {each: chances[each] * on_bone for each in BONES if each in chances}
        return bones | {each: chances[each] * inside for each in COMPLEXES if each in chances}

    @cached_property
    def _tip(self) -> Array:
        width = 2 * round(TIP_BLUR_MM / self.picture.spacing) + 1
        score = ndimage.uniform_filter(self.place, width) * self.place**PEAK_POWER
        return np.array(np.unravel_index(score.argmax(), score.shape))

    def _candidate(self, shape: tuple[int, ...], threshold: float) -> Candidate:
        spacing, scale = self.picture.spacing, np.divide(shape, self.place.shape)
        tip = self._tip

        # The outline is drawn on the scan's own pixels, which may be much finer than ours.
        reach = np.divide(PROCESS_REACH_MM, spacing).round()
        start = np.rint((tip - reach) * scale).clip(0, np.subtract(shape, 1)).astype(int)
        stop = np.rint((tip + reach + 1) * scale).clip(start + 1, shape).astype(int)
        chance = expit(_enlarged(self.logits[Tip.OUTLINE], start, stop, shape))
        from_tip = _squared_distances(
            chance.shape, (tip + 0.5) * scale - 0.5 - start, spacing / scale
        )
        seed = np.unravel_index((chance * np.exp(-0.5 * from_tip)).argmax(), chance.shape)
        # A faint process is never likely pixel by pixel, so the threshold follows its peak.
        least = threshold * min(chance[seed] / CLEAR_OUTLINE, 1)
        pieces, _ = ndimage.label(chance >= least, np.ones((3, 3)))
        found = pieces == pieces[seed]
        pixels = np.argwhere(found) + start
        centre = np.average(pixels, axis=0, weights=chance[found] + 1e-12)

        here = (centre + 0.5) / scale - 0.5
        near = _squared_distances(self.place.shape, here, np.full(2, spacing)) <= TIP_REACH_MM**2
        return Candidate(
            (pixels[:, 0], pixels[:, 1]),
            centre,
            float(self.picture.grid.depth[0][tuple(tip)]),
            min(float(self.place[near].sum()), SUREST),
        )


def _enlarged(plane: Array, start: Array, stop: Array, shape: tuple[int, ...]) -> Array:
    """The window from `start` to `stop` of the plane resized to `shape`, bicubically."""
    (top, left), (bottom, right) = np.array([start, stop]) * plane.shape / shape
    height, width = (stop - start).tolist()
    image = Image.fromarray(plane)
    return np.asarray(
        image.resize((width, height), Image.Resampling.BICUBIC, (left, top, right, bottom))
    )


def _squared_distances(shape: tuple[int, ...], index: Array, pixel_mm: Array) -> Array:
    """In mm², from a position to every pixel of a plane."""
    down, across = (
        (((np.arange(count) - at) * mm) ** 2).astype(np.float32)
        for count, at, mm in zip(shape, index, pixel_mm, strict=True)
    )
    return np.asarray(down[:, None] + across)
