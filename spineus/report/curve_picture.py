"""The back seen from behind, with the points, the line and each curve's angle."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy import ndimage

from spineus.arrays import Array, transform_points
from spineus.report.pictures import BLUE, GREEN, ORANGE, RED, WHITE, YELLOW, Canvas, stretched
from spineus.scan import Scan
from spineus.scoliosis import Curve, Measurement

PIXEL_MM = 0.5
MARGIN_MM = (92.0, 24.0)  # beside and above the points
HEIGHT_PX = 900
TEXT_PX = 20  # legible where a page prints the picture small
CROSS_LINE_MM, CAPTION_ASIDE_MM = 45.0, 38.0
LEGEND = (
    "Green: points as found. Blue: moved or added. Red: rejected, or stray and left out. "
    "Yellow: the line. Orange: at each end of a curve, the line square to its tangent. The angle "
    "between two of these is the curve's, and is printed on its convex side, with a question "
    "mark if it is in doubt."
)


def draw_curves(measurement: Measurement, projection: Scan | None = None) -> Image.Image:
    """With a start, the head is at the top and the patient's left on the left."""
    processes, axes = measurement.processes, measurement.processes.axes
    shown = [*measurement.line_ras, *processes.ras[~np.array(measurement.stray, bool)]]
    if projection:
        _, rows, columns = projection.pixels.shape
        shown += [*projection.to_ras([(0, 0, columns / 2), (0, rows, columns / 2)])]
    coronal = axes.local(np.array(shown or [(0, 0, 0)]))[:, ::2]
    left, bottom = coronal.min(axis=0) - MARGIN_MM
    right, top = coronal.max(axis=0) + MARGIN_MM

    def place(ras: ArrayLike) -> Array:
        return np.asarray(
            ((top, -left) + axes.local(np.array(ras))[..., ::-2] * (-1, 1)) / PIXEL_MM
        )

    heights, offsets = np.arange(top, bottom, -PIXEL_MM), np.arange(left, right, PIXEL_MM)
    plane = axes.ras(np.stack(np.broadcast_arrays(offsets, 0, heights[:, None]), axis=-1))
    backdrop = _sample(projection, plane) if projection else np.zeros(plane.shape[:2])
    imaged = backdrop > 0  # the frames are seen edge on
    canvas = Canvas(0.75 * stretched(backdrop, imaged), imaged, HEIGHT_PX, TEXT_PX, sharp=True)

    for curve in measurement.curves:
        for end in curve.ends:
            canvas.line(place(end.cross_line(axes, CROSS_LINE_MM)), ORANGE)
        beside = place(curve.beside(axes, CAPTION_ASIDE_MM))
        canvas.label(beside, _caption(curve, bool(measurement.doubts)), ORANGE, "mm")
    for stretch in measurement.stretches:
        canvas.line(place(stretch), YELLOW, 1)
    marks = zip(processes.points, measurement.levels, measurement.stray, strict=True)
    for number, (point, level, stray) in enumerate(marks, 1):
        colour = RED if stray or point.rejected else BLUE if point.edit else GREEN
        canvas.circle(place(point.ras), 2.5 / PIXEL_MM, colour)
        if not measurement.repeated[number - 1]:
            canvas.label((place(point.ras)[0], 6), f"{number}  {level or ''}", colour)
    if axes.start:
        canvas.label((14, 6), "L").label((14, len(offsets) - 8), "R", WHITE, "rm")
    else:
        canvas.title("Sweep's end at the top", WHITE)
    return canvas.scale_bar(PIXEL_MM, 50).image


def _sample(projection: Scan, ras: Array) -> Array:
    i, j, _ = np.moveaxis(transform_points(np.linalg.inv(projection.ijk_to_ras), ras), -1, 0)
    return np.asarray(ndimage.map_coordinates(projection.pixels[0], [j, i], np.float32, order=1))


def _caption(curve: Curve, doubtful: bool) -> str:
    return f"{curve.angle_deg:.0f}° {curve.convex_side or ''}{' ?' * (doubtful or curve.at_gap)}"
