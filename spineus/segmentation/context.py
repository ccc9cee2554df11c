"""The default classifier: a network that judges each pixel by the whole vertebra around it."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import expit, logit

from spineus.archive import DATA
from spineus.arrays import Array, resize
from spineus.features.network_inputs import network_inputs
from spineus.network import Network
from spineus.scan import Picture
from spineus.segmentation.labels import SHADOW
from spineus.segmentation.parameters import SegmentationParameters
from spineus.segmentation.result import Candidate

TIP_REACH_MM = 3.0
SUREST = 0.99  # even its surest finds are sometimes wrong, so none reads as certain
SHADOW_JUDGED_MM = 85.0  # deeper than this, clutter hides the shadow of a vertebra
BRIGHTEST_SHADOW = 2.0  # times the rest of the field; hazy real shadows reach 0.8
# Of the outline (summed near the tip), the shadow (averaged) and the place, in learning.
OUTLINE_WEIGHT, SHADOW_WEIGHT, PLACE_WEIGHT = 1 / 50, 4, 0.5
SECOND_LOOK = (0.1, 0.95)  # with a chance between these, the mirror image is read too
PROCESS_REACH_MM = (5.0, 9.0)  # down and across, from the tip


class ContextClassifier(Network):
    """Its outputs are logits: of the process's outline if it is near, of the shadow, and of the
    tip's place. The places compete with each other and with "no process", whose logit is 0.
    """

    KIND = "spinous process classifier"
    OUTPUTS = ("outline", "shadow", "place")

    @staticmethod
    @cache
    def shipped() -> "ContextClassifier":
        return ContextClassifier.load(DATA / "process.npz")


def place_chances(place: Array, inside: Array) -> Array:
    odds = np.exp(place.clip(-40, 40)) * inside
    return np.asarray(odds / (1 + odds.sum()))


@dataclass(frozen=True, eq=False)
class ContextEvidence:
    """What the network makes of one frame, before any threshold."""

    picture: Picture
    outline: Array
    shadow: Array
    place: Array  # the chance that the tip is in each pixel; what is left of 1 is "no process"

    @classmethod
    def of(cls, picture: Picture, classifier: ContextClassifier) -> "ContextEvidence":
        inputs, inside = network_inputs(picture), picture.mask[0]
        logits = classifier.logits(inputs)[:, 0]
        place = place_chances(logits[2], inside)
        if SECOND_LOOK[0] < place.sum() < SECOND_LOOK[1]:
            mirrored = classifier.logits(inputs[:, :, ::-1])[:, 0, :, ::-1]
            logits = (logits + mirrored) / 2
            place = (place + place_chances(mirrored[2], inside)) / 2
        return cls(picture, logits[0], logits[1], place)

    @cached_property
    def probabilities(self) -> Array:
        """(3, 1, rows, columns), for other tissue, process and shadow."""
        window = [2 * round(reach / self.picture.spacing) + 1 for reach in PROCESS_REACH_MM]
        nearby = ndimage.uniform_filter(self.place, window, mode="constant") * np.prod(window)
        process = expit(self.outline) * nearby.clip(0, 1)
        shadow = expit(self.shadow) * (1 - process) * self.picture.mask[0]
        return np.stack([1 - process - shadow, process, shadow])[:, None]

    def decide(self, parameters: SegmentationParameters) -> tuple[Array, Candidate | None]:
        """The shadow's labels and the likeliest process, upright at the scan's own resolution."""
        shape = self.picture.field.shape_of(self.picture.scan)[1:]
        candidate = self._candidate(shape, parameters.process_threshold)
        shadow = self._shadow(parameters.shadow_threshold)
        if candidate.confidence <= 0.5 and self._outshines_the_rest(shadow):
            return np.zeros(shape, np.uint8), candidate
        column = int((candidate.centre[1] + 0.5) * shadow.shape[1] / shape[1])
        pieces, _ = ndimage.label(shadow)
        areas = np.bincount(pieces[shadow], minlength=1)
        kept = areas > 0.1 * areas.max()
        under = pieces[:, column][kept[pieces[:, column]]]
        if candidate.confidence > 0.5 and len(under):  # a process casts one shadow
            kept = np.arange(len(areas)) == under[0]
        return (resize(kept[pieces], shape) > 0.5) * np.uint8(SHADOW), candidate

    def _shadow(self, threshold: float) -> Array:
        """A shadow starts once on each scan line and runs to its end."""
        picture = self.picture
        weight = picture.mask * (SHADOW_JUDGED_MM - picture.depth).clip(0, 20)
        votes = picture.to_lines((self.shadow - np.float32(logit(threshold))).clip(-3, 3) * weight)
        gain = np.cumsum(votes[0, ::-1], axis=0)[::-1]
        rows = np.arange(len(gain))[:, None]
        onsets = np.where(gain.max(axis=0) > 0, gain.argmax(axis=0), len(gain))
        onsets = ndimage.median_filter(onsets, 3)
        return np.asarray(picture.from_lines((rows >= onsets)[None])[0] & picture.mask[0])

    def _outshines_the_rest(self, shadow: Array) -> bool:
        """With the probe off the skin, the depth gain lifts mere noise above all that is nearer."""
        pixels, rest = self.picture.pixels[0], self.picture.mask[0] & ~shadow
        if not (shadow.any() and rest.any()):
            return False
        inside, outside = (np.median(pixels[part][::7]) for part in (shadow, rest))
        return bool(inside > BRIGHTEST_SHADOW * (outside + 0.01))

    @cached_property
    def _tip(self) -> Array:
        blurred = ndimage.uniform_filter(self.place, 2 * round(1.5 / self.picture.spacing) + 1)
        return np.array(np.unravel_index((blurred * self.place**0.1).argmax(), self.place.shape))

    def _candidate(self, shape: tuple[int, ...], threshold: float) -> Candidate:
        spacing, scale = self.picture.spacing, np.divide(shape, self.place.shape)
        tip = self._tip

        # The outline is drawn on the scan's own pixels, which may be much finer than ours.
        reach = np.divide(PROCESS_REACH_MM, spacing).round()
        start = np.rint((tip - reach) * scale).clip(0, np.subtract(shape, 1)).astype(int)
        stop = np.rint((tip + reach + 1) * scale).clip(start + 1, shape).astype(int)
        chance = expit(_enlarged(self.outline, start, stop, shape))
        from_tip = _squared_distances(
            chance.shape, (tip + 0.5) * scale - 0.5 - start, spacing / scale
        )
        seed = np.unravel_index((chance * np.exp(-0.5 * from_tip)).argmax(), chance.shape)
        # A faint process is never likely pixel by pixel, so the threshold follows its peak.
        pieces, _ = ndimage.label(chance >= threshold * min(chance[seed] / 0.9, 1), np.ones((3, 3)))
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
