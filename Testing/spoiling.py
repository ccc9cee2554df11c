"""Changes to a frame that should not change where its process is."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image
from scipy import ndimage

from spineus.arrays import resize
from spineus.scan import make_scan
from spineus.segmentation import segment
from spineus.steps import finish


def _jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=50)
    return np.asarray(Image.open(file))


def _rescaled(pixels, spacing, factor):
    shape = np.rint(np.multiply(pixels.shape, factor)).astype(int)
    back = np.divide(pixels.shape, shape)[::-1]
    return resize(pixels, tuple(shape)), spacing / factor, lambda at: (at + 0.5) * back - 0.5


def _cropped(pixels, spacing):
    rows, columns = pixels.shape
    left = columns // 10
    return (
        pixels[: rows * 85 // 100, left : -columns // 12],
        spacing,
        lambda at: np.add(at, (left, 0)),
    )


# Each gives the new pixels, the spacing to state, and the way back for a [column, row].
CHANGES = {
    "none": lambda p, mm: (p, mm, np.asarray),
    "mirrored": lambda p, mm: (p[:, ::-1], mm, lambda at: (p.shape[1] - 1 - at[0], at[1])),
    "gain x 0.6": lambda p, mm: (p * 0.6, mm, np.asarray),
    "gain x 1.3": lambda p, mm: (p * 1.3, mm, np.asarray),
    "gamma 0.7": lambda p, mm: (255 * (p / 255) ** 0.7, mm, np.asarray),
    "gamma 1.5": lambda p, mm: (255 * (p / 255) ** 1.5, mm, np.asarray),
    "blur 0.4 mm": lambda p, mm: (ndimage.gaussian_filter(p, 0.4 / mm), mm, np.asarray),
    "JPEG 50": lambda p, mm: (_jpeg(p), mm, np.asarray),
    "rescaled x 0.7": lambda p, mm: _rescaled(p, mm, 0.7),
    "rescaled x 1.6": lambda p, mm: _rescaled(p, mm, 1.6),
    "cropped": _cropped,
    "spacing - 30%": lambda p, mm: (p, 0.7 * mm, np.asarray),
    "spacing + 30%": lambda p, mm: (p, 1.3 * mm, np.asarray),
}


def is_right(change, pixels, spacing, tip, parameters=None):
    """Whether the changed frame's process is within 3 mm of `tip`, or absent if that is None."""
    changed, stated, back = CHANGES[change](pixels, spacing)
    scan = make_scan(changed.clip(0, 255).astype(np.uint8)).with_spacing(stated)
    process = finish(segment(scan, parameters)).frames[0].process
    if tip is None or process is None:
        return tip is None and process is None
    return np.linalg.norm(np.subtract(back(process.pixel), tip)) * spacing <= 3


def zoomed(scan, factor):
    """A frame as after a change of the scanner's depth, under the same stated pixel size."""
    frame = scan.pixels[0]
    probe = np.array([frame.any(axis=1).argmax(), frame.shape[1] / 2])
    pixels = ndimage.affine_transform(frame, [1 / factor] * 2, probe - probe / factor, order=1)
    return replace(scan, pixels=pixels[None])
