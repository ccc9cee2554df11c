"""A segmentation's result folder: the labels, a picture to judge them by, and result.json."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from spineus import NOTICE
from spineus.arrays import resize_nearest
from spineus.checks import checked
from spineus.classes import Anatomy, View
from spineus.findings import sentences
from spineus.findings.windows import WindowNote
from spineus.io import write_result, write_segmentation
from spineus.io.terminology import term
from spineus.parameters import used_values
from spineus.report.pictures import GREEN, WHITE, YELLOW, Canvas, sheet, spread_over, with_footnote
from spineus.scan import Picture, make_picture
from spineus.segmentation import (
    PROCESS,
    FrameResult,
    Segmentation,
    Window,
    best_frames,
)

MOST_SHOWN = 12
WINDOW_COLOUR = Anatomy.POSTERIOR_COMPLEX.colour


@checked
def write_segmentation_result(out: Path, result: Segmentation) -> None:
    """Write what `spineus segment` writes: the labels, overlay.png and result.json.

    Parameters
    ----------
    out : Path
        A folder from `spineus.io.output_folder`.
    result : Segmentation

    Examples
    --------
    >>> from spineus.io import output_folder
    >>> from spineus.segmentation import segment
    >>> from spineus.simulation import sample_frame
    >>> from spineus.steps import finish
    >>> with output_folder("segmented") as out:
    ...     write_segmentation_result(out, finish(segment(sample_frame().scan)))
    >>> Path("segmented/segmentation.seg.nrrd").exists()
    True
    """
    scan = result.scan
    segments = [term(each.label) for each in result.classes]
    write_segmentation(out / "segmentation.seg.nrrd", result.labels, scan.ijk_to_ras, segments)
    draw_segmentation(result).save(out / "overlay.png", compress_level=1)
    write_result(
        out,
        {
            "notice": NOTICE,
            "parameters": used_values(result.parameters),
            "classifier": result.classifier_record,
            "kind": str(scan.kind),
            "calibrated": scan.calibrated,
            "beam": result.field.beam,
            "field_doubts": [str(doubt) for doubt in result.field.doubts],
            "frame_axis": "kji"[result.frame_axis],
            "frames": [_frame_record(frame) for frame in result.frames],
            "best_frames": [
                {"index": frame.plane, **_window_record(window)}
                for frame, window in best_frames(result.frames)
            ],
            "depth_note": str(WindowNote.PRESSED()),
        },
    )


def summary(result: Segmentation) -> str:
    """The result in one sentence, then a line for each window."""
    frames, best = result.frames, best_frames(result.frames)
    found, doubtful = sum(bool(f.process) for f in frames), sum(f.doubtful for f in frames)
    lines = [f"{found} of {len(frames)} frames show a process; {doubtful} are doubtful."]
    if len(frames) == 1:
        lines = [_caption(frames[0]) + "."]
    for frame, window in best:
        where = f", best in frame {frame.plane}" * (len(frames) > 1)
        lines.append(f"Window {window.number}{where}: {sentences(window.findings())}")
    if any(window.depth_mm or window.lamina_depth_mm for _, window in best):
        lines.append(str(WindowNote.PRESSED()))
    return "\n".join([*lines, *map(str, result.field.doubts)])


def draw_segmentation(result: Segmentation) -> Image.Image:
    """The frame with its labels, or each window's best frame among a spread of the others."""
    best = list({frame.plane: frame for frame, _ in best_frames(result.frames)}.values())
    others = [frame for frame in result.frames if frame not in best]
    rest = [f for f in others if f.process or result.drawings[f.plane].values.any()] or others
    chosen = [best[n] for n in spread_over(len(best), MOST_SHOWN // 2 if rest else MOST_SHOWN)]
    chosen += [rest[n] for n in spread_over(len(rest), MOST_SHOWN - len(chosen))]
    size = 720 if len(result.frames) == 1 else 360
    image = sheet([_draw_frame(result, frame, size) for frame in chosen], 4)
    if any(
        window.depth_mm or window.lamina_depth_mm for frame in chosen for window in frame.windows
    ):
        return with_footnote(image, str(WindowNote.PRESSED()))
    return image


def _draw_frame(result: Segmentation, frame: FrameResult, size: int) -> Image.Image:
    field, labels = result.field, result.labels_of(frame.plane)
    spacing = float((field.spacing[1:] * labels.shape).max()) / size
    picture = make_picture(result.scan, field, spacing, slice(frame.plane, frame.plane + 1))
    labels = resize_nearest(labels, picture.pixels.shape[1:])
    canvas = Canvas(picture.pixels[0], picture.mask[0], size)
    for each in result.classes:
        if (mask := labels == each.value).any():
            opacity = 0.15 if each is Anatomy.SHADOW else 0.35
            canvas.tint(mask, each.colour, opacity).outline(mask, each.colour)
    if frame.process and (labels == PROCESS).any():
        canvas.cross(np.argwhere(labels == PROCESS).mean(axis=0), YELLOW)
    for order, window in enumerate(frame.windows):
        _draw_window(canvas, picture, window, order)
    if result.scan.calibrated:
        canvas.scale_bar(spacing)
    number = f"{frame.plane}: " * (len(result.frames) > 1)
    colour = YELLOW if frame.doubtful else GREEN if frame.process or frame.windows else WHITE
    return canvas.title(number + _caption(frame), colour).image


def _draw_window(canvas: Canvas, picture: Picture, window: Window, order: int) -> None:
    """A calliper from the probe to the posterior complex. An unclear window gets only its span."""
    skin, place, *edges = picture.from_stored([window.skin_kji, window.kji, *window.edges_kji])[
        :, 1:
    ]
    colour = YELLOW if window.doubtful else WINDOW_COLOUR
    tick = np.array([5, 0])
    for edge in edges:
        canvas.line([edge - tick, edge + tick], colour)
    if window.is_clear:
        canvas.line([skin, place], colour, 1).cross(place, colour)
    depth = "no depth"
    if window.depth_mm and window.depth95_mm:
        depth = str(WindowNote.LENGTH(mm=window.depth_mm, error_mm=window.whole_error_mm))
    # Neighbours' labels would run into each other, so every second one is a line lower.
    canvas.label(place + (3 + 5 * (order % 2)) * tick, f"{window.number}: {depth}", colour, "ma")


def _caption(frame: FrameResult) -> str:
    count = len(frame.windows)
    found = [f"spinous process, {frame.confidence:.0%}"] * bool(frame.process)
    found += [f"{count} window{'s' * (count > 1)}"] * bool(count)
    nothing = {View.SAGITTAL: "no window", View.OTHER: "no known view of the spine"}
    text = "; ".join(found) or nothing.get(frame.view or View.TRANSVERSE, "no spinous process")
    text = "sagittal: " * (frame.view is View.SAGITTAL) + text + " (doubtful)" * frame.doubtful
    return text.capitalize()


def _frame_record(frame: FrameResult) -> dict[str, Any]:
    """Each of "windows" lies on its posterior complex, so those that may not are listed apart."""
    names = ("pixel", "ras", "depth_mm", "confidence", "body")
    return {
        "index": frame.plane,
        "view": frame.view,
        "process": {n: getattr(frame.process, n) for n in names} if frame.process else None,
        "windows": [_window_record(each) for each in frame.windows if each.is_clear],
        "unclear_windows": [_window_record(each) for each in frame.windows if not each.is_clear],
        "doubtful": frame.doubtful,
    }


def _window_record(window: Window) -> dict[str, Any]:
    lengths = ("depth_mm", "depth95_mm", "lamina_depth_mm", "width_mm", "midline_mm")
    return {n: getattr(window, n) for n in ("number", "pixel", "ras", *lengths, "confidence")}
