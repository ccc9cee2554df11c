"""Real frames: partial labels of bone, negatives, and texture for the simulated frames."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.special import expit

from spineus.arrays import Array, resize
from spineus.classes import BONES, COMPLEXES, Anatomy, View
from spineus.features.network_inputs import network_inputs
from spineus.network import Network, Output, Tip
from spineus.registration.ridges import shadowing
from spineus.scan import Picture, find_field, make_picture, make_scan
from spineus.scan.fingerprint import fingerprints
from spineus.simulation.soft_tissue import bell
from spineus.training.annotated import SURFACE_WIDTH_MM, AnnotatedFrame, bone_bits


class FrameSource(StrEnum):
    """What a frame shows. The values are the names of the folders."""

    SPINE = "spine"  # nearly all sagittal, with some of its bone surfaces labelled
    OTHER_BONE = "leg-bones"
    MUSCLE = "muscle"


# The files state no spacing, so each field is given its source's usual depth.
DEPTH_MM = {FrameSource.SPINE: 92, FrameSource.OTHER_BONE: 44, FrameSource.MUSCLE: 50}
WORKING_MM = 0.35
UNMARKED_CERTAINTY = 0.35  # that a scan line with no label meets no bone: authors mark only some
MUSCLE_FREE_OF_BONE_MM = 30  # the deepest line of a muscle's frame may be a bone
FAN_RADIUS_MM = 55
DETAIL_MM = 3.0
ECHO_FACTORS = (0.4, 2.5)  # on a teacher's chance of bone, without an echo and with a strong one
DECIDED_SURFACE = (0.15, 0.8)  # a teacher's chances that count as none, and as certain


@dataclass(frozen=True, eq=False)
class RealFrame:
    source: FrameSource
    pixels: Array  # (rows, columns), with the probe on top
    surface: Array | None = None  # where its authors marked bone

    @cached_property
    def _field_box(self) -> tuple[slice, ...]:
        scan = make_scan(self.pixels)
        box: tuple[slice, ...] = ndimage.find_objects(1 * find_field(scan, "+j").mask_on(scan)[0])[
            0
        ]
        return box

    def fingerprints(self) -> tuple[str, ...]:
        """By which an evaluation knows that the network has seen this frame."""
        scan = make_scan(self.pixels)
        return fingerprints(scan, find_field(scan, "+j"), 0)

    def picture(self, spacing_mm: float = WORKING_MM) -> Picture:
        pixels = self.pixels[self._field_box]
        scan = make_scan(pixels).with_spacing(DEPTH_MM[self.source] / len(pixels))
        return make_picture(scan, find_field(scan, "+j"), spacing_mm)

    @cached_property
    def detail(self) -> Array:
        """Each pixel over the mean around it: the streaks and speckle, without the shadows."""
        pixels = self.picture().pixels[0] + 0.06
        return np.asarray(pixels / ndimage.gaussian_filter(pixels, DETAIL_MM / WORKING_MM))

    def annotated(self, teacher: Network) -> AnnotatedFrame:
        """Bone that is not of the spine is labelled by the `teacher`."""
        picture = self.picture()
        inside, is_spine = picture.mask[0], self.source is FrameSource.SPINE
        nothing = np.zeros(inside.shape, np.float32)
        targets: dict[Output, Array] = {Tip.OUTLINE: nothing}
        certainty: dict[Output, Array] = {}
        if not is_spine:
            targets |= dict.fromkeys(COMPLEXES, nothing)
        if self.source is FrameSource.MUSCLE:
            for kind in (Anatomy.BONE_SURFACE, Anatomy.SHADOW):
                targets[kind], certainty[kind] = nothing, picture.depth[0] < MUSCLE_FREE_OF_BONE_MM
        elif self.source is FrameSource.OTHER_BONE:
            targets |= self._taught(teacher, inside.shape)
        elif self.surface is not None:
            marked = resize(self.surface[self._field_box] > 0, inside.shape)
            on_lines, certainty = _from_marks(picture, marked)
            targets |= on_lines
        bits = bone_bits(*BONES[:-1]) if is_spine else bone_bits(Anatomy.OTHER_BONE)
        return AnnotatedFrame(
            pixels=255 * picture.pixels[0] * inside,
            inside=inside,
            spacing_mm=WORKING_MM,
            targets=targets,
            certainty=certainty,
            bones=np.full(inside.shape, bits, np.uint8),
            views=[View.SAGITTAL, View.TRANSVERSE] if is_spine else [View.OTHER],
            has_process=False,
            spread_per_mm=0 if inside.mean() > 0.95 else 1 / FAN_RADIUS_MM,
        )

    def _taught(self, teacher: Network, shape: tuple[int, ...]) -> dict[Output, Array]:
        """The mean of its readings at both spacings, straight and mirrored, made more decided."""
        kinds, readings = (Anatomy.BONE_SURFACE, Anatomy.SHADOW), []
        for spacing_mm in (teacher.spacing_mm, teacher.bone_spacing_mm):
            inputs = network_inputs(self.picture(spacing_mm))
            for side in (1, -1):
                logits = teacher.logits(inputs[:, :, ::side], kinds)[:, 0, :, ::side]
                readings.append(expit(resize(logits, shape)))
        surface, shadow = np.mean(readings, axis=0)
        echoes = shadowing(self.picture(), 1)[0]  # the mere end of a fading picture has none
        surface *= np.interp(echoes / (echoes.max() + 1e-6), (0, 0.5), ECHO_FACTORS)
        decided = np.interp(surface, DECIDED_SURFACE, (0, 1)).astype(np.float32)
        return dict(zip(kinds, (decided, shadow), strict=True))


def _from_marks(picture: Picture, marked: Array) -> tuple[dict[Output, Array], dict[Output, Array]]:
    """Targets and their certainty. A mark tells its whole scan line: tissue, surface, shadow."""
    lines = picture.to_lines(marked[None])[0]
    rows = np.arange(len(lines), dtype=np.float32)[:, None]
    has_mark, top = lines.max(axis=0) > 0.5, (lines > 0.5).argmax(axis=0)
    first = lines * (np.abs(rows - top) * picture.spacing < 4)
    middle = (first * rows).sum(axis=0) / (first.sum(axis=0) + 1e-6)
    behind = np.where(has_mark, (rows - middle) * picture.spacing, -np.inf).astype(np.float32)
    behind = picture.from_lines(behind[None])[0]
    known = np.isfinite(behind)
    surface, shadow = Anatomy.BONE_SURFACE, Anatomy.SHADOW
    targets: dict[Output, Array] = {surface: bell(behind, SURFACE_WIDTH_MM), shadow: behind > 1}
    return targets, {surface: np.where(known, 1, UNMARKED_CERTAINTY), shadow: known}
