"""A fitted spine as two radiographs would show it, and its outlines on the sweep's frames."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from spineus.arrays import Array, unit
from spineus.registration.sweep import SweepObservation
from spineus.report.curve_picture import HEIGHT_PX, TEXT_PX
from spineus.report.fit_picture import section
from spineus.report.pictures import BLUE, ORANGE, WHITE, YELLOW, Canvas
from spineus.scan import Field, Scan
from spineus.scan.picture import make_picture
from spineus.scoliosis import SpineMeasurement
from spineus.scoliosis.frames import frames_of
from spineus.scoliosis.radiograph import PIXEL_MM, end_lines, radiograph
from spineus.shape import Level

CAPTION_ASIDE_MM = 50.0
FRAME_MM, FRAME_PX = 0.25, 300
FEWEST_FRAMES = 12


def draw_front(spine: SpineMeasurement) -> Image.Image:
    """With the patient's left on the left, as radiographs of scoliosis are hung."""
    right, _, up = spine.axes
    canvas, place = _canvas(spine, right, up)
    for curve in spine.curves:
        for line in end_lines(spine.vertebrae, curve):
            canvas.line(place(line), ORANGE, 3)
        side = CAPTION_ASIDE_MM * (1 if curve.convex_side == "right" else -1) * right
        caption = f"{curve.angle_deg:.0f}°{'' if spine.angles_hold else '?'}"
        canvas.label(place(spine.vertebrae[curve.apex].centre + side), caption, ORANGE, "mm")
    for level, pose in spine.vertebrae.items():
        canvas.label((place(pose.centre)[0], 6), level)
    return _headed(canvas, "L", "R")


def draw_side(spine: SpineMeasurement) -> Image.Image:
    canvas, place = _canvas(spine, spine.axes[1], spine.axes[2])
    for level, pose in spine.vertebrae.items():
        canvas.label((place(pose.centre)[0], 6), level)
    return _headed(canvas, "back", "front")


def _canvas(
    spine: SpineMeasurement, across: Array, up: Array
) -> tuple[Canvas, Callable[[Array], Array]]:
    film = radiograph(spine.fit.meshes.values(), across, up)
    to_pixels, values = np.linalg.inv(film.ijk_to_ras), film.pixels[0] / 255

    def place(ras: Array) -> Array:
        return np.asarray(ras @ to_pixels[1::-1, :3].T + to_pixels[1::-1, 3])

    return Canvas(values, np.array(True), HEIGHT_PX, TEXT_PX, sharp=True), place


def _headed(canvas: Canvas, left: str, right: str) -> Image.Image:
    width = canvas.image.width / canvas.zoom
    canvas.label((10, 6), left).label((10, width - 8), right, WHITE, "rm")
    return canvas.scale_bar(PIXEL_MM, 50).image


def draw_frames(spine: SpineMeasurement, scan: Scan, field: Field) -> dict[Level, Image.Image]:
    """One for each vertebra."""
    return {
        level: _outlined(spine, scan, field, frame).title(f"{level}, frame {frame + 1}").image
        for level, frame in frames_of(spine.fit).items()
    }


def draw_more_frames(spine: SpineMeasurement, scan: Scan, field: Field) -> list[Image.Image]:
    """From all along a sweep that has too few vertebrae to fill a sheet."""
    others = np.setdiff1d(_seen(spine).frames, [*frames_of(spine.fit).values()])
    wanted = np.clip(FEWEST_FRAMES - len(spine.vertebrae), 0, len(others))
    frames = others[np.linspace(0, len(others) - 1, wanted).round().astype(int)].tolist()
    return [_outlined(spine, scan, field, x).title(f"Frame {x + 1}").image for x in frames]


def _seen(spine: SpineMeasurement) -> SweepObservation:
    (seen,) = spine.fit.observations
    assert isinstance(seen, SweepObservation)
    return seen


def _outlined(spine: SpineMeasurement, scan: Scan, field: Field, frame: int) -> Canvas:
    picture = make_picture(scan, field, FRAME_MM, slice(frame, frame + 1))
    picture = _seen(spine).gain.applied(picture)
    origin, *ends = picture.to_ras([(0, 0, 0), (0, 1, 0), (0, 0, 1)])
    steps = np.subtract(ends, origin)
    normal, to_pixels = unit(np.cross(*steps)), np.linalg.pinv(steps)
    canvas = Canvas(picture.pixels[0] ** 0.75, picture.mask[0], FRAME_PX, TEXT_PX)
    for level, mesh in spine.fit.meshes.items():
        lines, faces = section(mesh, (mesh.vertices - origin) @ normal)
        are_seen = spine.fit.seen[level][faces].sum(axis=1) > 1
        for line, is_seen in zip((lines - origin) @ to_pixels, are_seen.tolist(), strict=True):
            canvas.line(line, YELLOW if is_seen else BLUE, 1 + is_seen)
    right, _, up = spine.axes @ steps[1]
    sides, along = (("L", "R"), right) if abs(right) > abs(up) else (("feet", "head"), up)
    return canvas.sides(*sides[:: 1 if along > 0 else -1])
