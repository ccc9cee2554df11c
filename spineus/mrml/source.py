"""The volume node that the user chose, read as a `Scan` with the corrections made to it."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar, cast

import numpy as np
import slicer.util

from spineus.arrays import Array
from spineus.errors import InputError, refuse_newer
from spineus.findings.field import FieldDoubt
from spineus.mrml import keys
from spineus.mrml.content import READING, Checksums, pose_revisions, poses_as_saved
from spineus.mrml.keys import ScanRole
from spineus.mrml.nodes import Node, ijk_to_ras, put_pixels, to_world
from spineus.mrml.polygon import within
from spineus.mrml.request import digest, rounded
from spineus.mrml.sequences import Clip
from spineus.mrml.state import FORMAT, VERSION, State
from spineus.scan import Field, Kind, Picture, Scan, find_field, make_scan
from spineus.scan.field import SURVEYED_FRAMES
from spineus.scan.pixels import Frames, grey, thumbnails
from spineus.steps import Progress, Steps, finish

T = TypeVar("T")

GEOMETRY = ("pixels", "ijk_to_ras", "poses")  # a scan's other fields describe it
SPARSE_FRAMES, SPARSE_STRIDE = 12, 4


@dataclass(frozen=True)
class ScanInput:
    """A scan as an analysis sees it, but for its place in the room."""

    content: str  # a digest of every pixel, and of what the file said of them
    beam: str
    outline: tuple[tuple[float, ...], ...] | None


class Source:
    """A frame, stack or volume in one node, or the clip or sweep behind a sequence's proxy."""

    def __init__(self, node: Node, *, volume: bool = False) -> None:
        """With `volume`, slices that could be a clip or a volume are a volume."""
        self.node, self.volume = node, volume
        self.state = State.of_scan(node)
        self._memory: dict[str, tuple[object, Any]] = {}
        self._fields: dict[int | None, tuple[object, Field]] = {}
        self._held: dict[str, Any] | None = None
        self._checksums = Checksums()
        self._companions: dict[Node, Source] = {}

    @contextmanager
    def held_still(self) -> Iterator[None]:
        """While nothing changes the scan, its nodes need to be asked only once."""
        before, self._held = self._held, {}
        try:
            yield
        finally:
            self._held = before

    def _ask_once(self, name: str, ask: Callable[[], T]) -> T:
        held = {} if self._held is None else self._held
        if name not in held:
            held[name] = ask()
        return cast(T, held[name])

    @property
    def clip(self) -> Clip | None:
        return self._ask_once("clip", lambda: Clip.behind(self.node))

    @property
    def name(self) -> str:
        clip = self.clip
        return str(clip.images.GetName().removesuffix(" frames") if clip else self.node.GetName())

    def remember(self, name: str, inputs: object, compute: Callable[[], T]) -> T:
        """The last result under this name, while the pixels, placement and `inputs` stand."""
        if self._memory.get(name, [None])[0] != (key := self._key(inputs)):
            self._memory[name] = key, compute()
        return cast(T, self._memory[name][1])

    def remember_steps(self, name: str, inputs: object, steps: Steps[T]) -> Steps[T]:
        """As `remember`: the steps are taken only if their result is not at hand."""
        if self._memory.get(name, [None])[0] != (key := self._key(inputs)):
            self._memory[name] = key, (yield from steps)
        return cast(T, self._memory[name][1])

    def last(self, name: str) -> Any:
        """The last result under this name, whether or not it still stands."""
        return self._memory.get(name, (None, None))[1]

    def _key(self, inputs: object) -> object:
        return inputs, self._ask_once("stamp", self._stamp)

    def _stamp(self) -> object:
        """A quick sign of new pixels or a new place. Of a clip it samples only a few frames."""
        clip = self.clip
        image = (clip.image(0) if clip else self.node).GetImageData()
        place = np.nan_to_num(clip.some_poses()) if clip else self.shown_to_ras()
        return image and image.GetMTime(), len(clip or ()), rounded(place).tolist()

    def as_input(self) -> ScanInput:
        content = self._content()
        return ScanInput(content, self.field().beam, self.state.get(keys.OUTLINE))

    def checksums(self) -> list[int]:
        """Of the pixels of each of a clip's frames, or else of the whole volume."""
        clip, before = self.clip, self._checksums.last
        now = self._checksums.of(self.node, clip)
        if clip and before and now != before:
            self._memory.clear()  # the stamp can miss a frame
        return now

    def digested(self) -> Steps[None]:
        """Before a job's request is made. A long clip's first would otherwise take a second."""
        if clip := self.clip:
            yield from self._checksums.ahead(clip)
            yield from self.remember_steps("poses", pose_revisions(clip), poses_as_saved(clip))
            for digesting in (self.checksums, self.placement):
                yield READING
                digesting()

    def _content(self) -> str:
        checksums, scan = self.checksums(), self.sample()

        def describe() -> str:
            names = [each.name for each in fields(scan) if each.name not in GEOMETRY]
            described = {name: _brief(getattr(scan, name)) for name in names}
            return digest([checksums, scan.pixels.shape[1:], described])

        return self.remember("content", checksums, describe)

    def placement(self) -> str:
        """A digest that changes when any frame is moved or scaled, but not when it is played."""
        if (clip := self.clip) is None:
            return digest(rounded(self.shown_to_ras()))
        return self.remember(
            "placement", pose_revisions(clip), lambda: digest(rounded(self._poses(clip)))
        )

    def frame_nearest(self, clip: Clip, ras: Array) -> int:
        """The tracked frame with the pixel that lies nearest to a position."""
        poses = self._poses(clip)
        frames = np.flatnonzero(np.linalg.det(np.nan_to_num(poses)))
        pixels = np.linalg.inv(poses[frames])[:, :3] @ (*ras, 1)
        outside = pixels - pixels.clip(0, np.subtract(self.node.GetImageData().GetDimensions(), 1))
        apart = np.linalg.norm(poses[frames, :3, :3] @ outside[..., None], axis=(1, 2))
        return int(frames[apart.argmin()])

    def _poses(self, clip: Clip) -> Array:
        return self.remember("poses", pose_revisions(clip), lambda: finish(poses_as_saved(clip)))

    def sparse_checksum(self) -> int:
        """Of a few of the pixels. Exports name their scan by it, so it must never change."""
        every = slice(None, None, SPARSE_STRIDE)
        clip = self.clip
        scan = self._frames(clip, _spread(clip, SPARSE_FRAMES)) if clip else self.sample()
        return zlib.crc32(scan.pixels[every, every, every].tobytes())

    def with_companions(self) -> list["Source"]:
        """This scan, and the volumes that were added to it."""
        self._companions = {
            node: self._companions.get(node) or Source(node, volume=True)
            for node in self.state.nodes(keys.COMPANIONS)
        }
        return [self, *self._companions.values()]

    def shown_to_ras(self) -> Array:
        """The shown pixels' (i, j, k) to RAS, through all parent transforms."""
        return to_world(self.node) @ ijk_to_ras(self.node)

    def sample(self) -> Scan:
        """Enough of the scan to describe it and find its field: all of it, unless it is a clip."""
        if (clip := self.clip) is None:
            return self.remember("sample", None, self._read_volume)
        if len(clip) == 0:
            raise InputError(f"{self.name} holds no frames. Choose another scan.")
        return self.remember(
            "sample",
            self._ask_once("tracked", lambda: clip.is_tracked),
            lambda: self._frames(clip, _spread(clip, SURVEYED_FRAMES)),
        )

    def read(self) -> Steps[Scan]:
        """The whole scan. Its pixels are the scene's own, not a copy."""
        sample, clip = self.sample(), self.clip
        if clip is None:
            return sample
        stored, small, poses = [], [], []
        for frame in range(len(clip)):
            yield Progress(frame / len(clip), "Reading the frames")
            stored.append(self._frame_pixels(clip, frame))
            small.append(thumbnails(grey(stored[-1])).copy())
            poses.append(clip.pose(frame))
        return self._clip_scan(clip, Frames(stored, np.concatenate(small)), np.array(poses))

    def holding(self, frame: int) -> tuple[Scan, int]:
        """A scan that holds this frame and is quick to read, and the frame's number in it."""
        return (self._frames(self.clip, [frame]), 0) if self.clip else (self.sample(), frame)

    def frame_count(self, field: Field) -> int:
        return len(self.clip or ()) or field.shape_of(self.sample())[0]

    def _frames(self, clip: Clip, which: Sequence[int]) -> Scan:
        pixels = np.concatenate([grey(self._frame_pixels(clip, frame)) for frame in which])
        return self._clip_scan(clip, pixels, np.array([clip.pose(frame) for frame in which]))

    def field(self, plane_axis: int | None = None) -> Field:
        """The field as found, with the beam and the outline that the user gave."""
        found, get = self.found_field(plane_axis), self.state.get
        inputs = found, get(keys.OUTLINE), get(keys.RESCALED)
        if self._fields.get(plane_axis, [None])[0] != inputs:
            self._fields[plane_axis] = inputs, self.corrected_field(found, self.sample())
        return self._fields[plane_axis][1]

    def corrected_field(self, found: Field, scan: Scan) -> Field:
        outline = self.state.get(keys.OUTLINE)
        field = found if outline is None else within(found, scan, outline)
        if self.state.get(keys.RESCALED):
            return replace(field, doubts=(*field.doubts, FieldDoubt.RESCALED()))
        return field

    def check_scale(self) -> None:
        """Before any work that rests on the pixel size."""
        if self.state.get(keys.RESCALED):
            raise InputError(
                "This scan cannot be measured, since the scanner's picture was zoomed while its "
                "pixel size stayed the same. Scan again at the calibrated depth. If the depth was "
                "not changed, press Reset field under Field and calibration."
            )

    def found_field(self, plane_axis: int | None = None) -> Field:
        refuse_newer("This scene", self.state.get(FORMAT), VERSION)
        beam = self.state.get(keys.BEAM)
        return self.remember(
            f"field {plane_axis}", beam, lambda: find_field(self.sample(), beam, plane_axis)
        )

    def keep_field(self, found: Field | None) -> None:
        """Take an earlier frame's field for that of the present pixels; with None, look again."""
        key = found and self._key(self.state.get(keys.BEAM))
        self._memory["field None"] = key, found

    def attach(self, node: Node) -> None:
        """Keep a node that lies on the scan's own grid under the same transform as the scan."""
        self.state.link_all(ScanRole.ATTACHED, [*self.state.nodes(ScanRole.ATTACHED), node])
        self.follow()

    def put_map(self, role: str, picture: Picture, values: Array) -> Node:
        """Values on a picture's grid, as a volume that lies over the shown scan."""
        origin, *ends = picture.to_stored([[0, 0, 0], *np.eye(3)[::-1]])[:, ::-1]
        to_stored = np.eye(4)
        to_stored[:3] = np.column_stack([*np.subtract(ends, origin), origin])
        volume = self.state.ensure(role, "ScalarVolume", f"{self.name} {role}")
        put_pixels(volume, values, ijk_to_ras(self.node) @ to_stored)
        self.attach(volume)
        return volume

    def follow(self) -> None:
        for node in self.state.nodes(ScanRole.ATTACHED):
            node.SetAndObserveTransformNodeID(self.node.GetTransformNodeID())

    def _read_volume(self) -> Scan:
        pixels, kind = pixels_of(self.node), self.state.get(keys.KIND)
        assumed = Kind.VOLUME if self.volume else None
        stored = make_scan(pixels, ijk_to_ras(self.node), kind=kind or assumed)
        return self.as_scan(stored.pixels, self.shown_to_ras(), stored.kind)

    def as_scan(self, pixels: Array, to_ras: Array, kind: Kind) -> Scan:
        """Pixels as this node would give them, with what the scene knows of its picture."""
        return self._corrected(make_scan(pixels, to_ras, kind=kind))

    def _frame_pixels(self, clip: Clip, frame: int) -> Array:
        pixels = pixels_of(clip.image(frame))
        if len(pixels) > 1:
            raise InputError(
                f"{self.name} is a sequence of volumes. In the Data module, clone the one that "
                "you want, and choose the clone."
            )
        if pixels.shape[:3] != pixels_of(clip.image(0)).shape[:3]:
            raise InputError(f"Frame {frame + 1} has another size than the first. Split the clip.")
        return pixels

    def _clip_scan(self, clip: Clip, pixels: Array | Frames, poses: Array) -> Scan:
        if not clip.is_tracked:
            return self._corrected(make_scan(pixels, poses[0], kind=Kind.STACK))
        scan = make_scan(pixels, ijk_to_ras(clip.image(0)), poses=poses, marker=clip.marker)
        # A tracker's transform alone, without the probe's calibration, leaves 1 mm pixels.
        return self._corrected(replace(scan, calibrated=not np.allclose(scan.spacing[1:], 1)))

    def _corrected(self, scan: Scan) -> Scan:
        region = self.state.get(keys.REGION)
        return replace(
            scan,
            calibrated=scan.calibrated or self.state.get(keys.CALIBRATED),
            region=None if region is None else np.outer(region[0], region[1]) > 0,
            beam=self.state.get(keys.FILE_BEAM),
            marker=self.state.get(keys.MARKER) if self.state.has(keys.MARKER) else scan.marker,
        )


def _spread(clip: Clip, count: int) -> range:
    return range(0, len(clip), -(-len(clip) // count))


def _brief(value: object) -> object:
    return zlib.crc32(value.tobytes()) if isinstance(value, np.ndarray) else value


def pixels_of(volume: Node) -> Array:
    if volume.GetImageData() is None or not volume.GetImageData().GetNumberOfPoints():
        raise InputError(f"{volume.GetName()} holds no picture. Choose another scan.")
    return np.asarray(slicer.util.arrayFromVolume(volume))
