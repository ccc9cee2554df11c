"""Ultrasound planes with overlays, drawn with Pillow.

Scanners burn patients' names into their frames. So only the imaged field is ever shown, and its
echoes are made too smooth to hold a word.
"""

import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from spineus.arrays import Array, resize
from spineus.scan.retouch import illegible

Colour = tuple[int, int, int]
WHITE, YELLOW, RED, GREEN = (255, 255, 255), (255, 214, 10), (255, 80, 60), (60, 220, 130)
BLUE, ORANGE = (70, 160, 255), (255, 150, 30)
TEXT_PX = 14
GAP = 6  # pixels between the pictures of a sheet


class Canvas:
    """One plane, scaled to `size` pixels on its longer side. Each method returns the canvas.

    `values` run from 0 to 1, and are black outside `field`. Positions are (row, column) of
    `values`, and masks have its shape. Only a plane that cannot hold writing may be `sharp`.
    """

    def __init__(
        self,
        values: Array,
        field: Array,
        size: int = 560,
        text_px: int = TEXT_PX,
        *,
        sharp: bool = False,
    ) -> None:
        self._font = _font(text_px)
        self.zoom = size / max(values.shape)
        self._size = tuple(max(1, round(n * self.zoom)) for n in values.shape[::-1])
        grey = resize(np.clip(values, 0, 1) * field * 255, self._size[::-1])
        if not sharp:
            grey = illegible(grey) * (resize(np.broadcast_to(field, values.shape), grey.shape) > 0)
        self.image = Image.fromarray(grey.round().astype(np.uint8)).convert("RGB")
        self._draw = ImageDraw.Draw(self.image)

    def tint(self, weight: Array, colour: Colour, opacity: float = 0.4) -> Self:
        """Colour a mask, or a map that runs from 0 to 1."""
        cover = (np.clip(weight, 0, 1) * (255 * opacity)).astype(np.uint8)
        self.image.paste(colour, mask=self._scaled(cover))
        return self

    def outline(self, mask: Array, colour: Colour) -> Self:
        large = np.asarray(self._scaled(mask.astype(np.uint8) * 255)) > 127
        self.image.paste(colour, mask=Image.fromarray(large & ~ndimage.binary_erosion(large)))
        return self

    def line(self, positions: ArrayLike, colour: Colour, width: int = 2) -> Self:
        self._draw.line(self._places(positions), colour, width, joint="curve")
        return self

    def polygons(self, corners: Array, colours: Array) -> Self:
        """Fill (n, corners, 2) polygons in order, each with its (red, green, blue)."""
        places, count = self._places(corners.reshape(-1, 2)), corners.shape[1]
        for number, colour in enumerate(colours.tolist()):
            self._draw.polygon(places[number * count : (number + 1) * count], tuple(colour))
        return self

    def circle(self, position: ArrayLike, radius: float, colour: Colour) -> Self:
        """`radius` is in pixels of `values`."""
        self._draw.circle(self._places(position)[0], radius * self.zoom, outline=colour)
        return self

    def cross(self, position: ArrayLike, colour: Colour) -> Self:
        """A cross with an open centre, which hides nothing of what it marks."""
        x, y = self._places(position)[0]
        for across, down in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            self._draw.line([(x + far * across, y + far * down) for far in (4, 11)], colour, 2)
        return self

    def label(
        self, position: ArrayLike, text: str, colour: Colour = WHITE, anchor: str = "lm"
    ) -> Self:
        """`anchor` is Pillow's: "lm" puts the text's left middle at `position`."""
        return self._write(self._places(position)[0], text, colour, anchor)

    def title(self, text: str, colour: Colour = WHITE) -> Self:
        return self._write((6, 4), text, colour, "la")

    def sides(self, left: str, right: str) -> Self:
        """Name the directions at the picture's two sides."""
        width, height = self.image.size
        self._write((6, height / 2), left, WHITE, "lm")
        return self._write((width - 6, height / 2), right, WHITE, "rm")

    def scale_bar(self, spacing_mm: float, length_mm: int = 10) -> Self:
        """Only for a calibrated scan."""
        y, end = self.image.height - 10, 8 + length_mm / spacing_mm * self.zoom
        self._draw.line([(8, y), (end, y)], WHITE, 3)
        return self._write((end + 6, y), f"{length_mm} mm", WHITE, "lm")

    def _scaled(self, grey: Array) -> Image.Image:
        width, height = self._size
        return Image.fromarray(grey).resize((width, height), Image.Resampling.BILINEAR)

    def _places(self, positions: ArrayLike) -> list[tuple[float, float]]:
        scaled = (np.atleast_2d(positions) + 0.5) * self.zoom - 0.5
        return [(column, row) for row, column in scaled.tolist()]

    def _write(self, place: tuple[float, float], text: str, colour: Colour, anchor: str) -> Self:
        self._draw.text(
            place, text, colour, self._font, anchor, stroke_width=2, stroke_fill="black"
        )
        return self


@cache
def _font(size: int = TEXT_PX) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def stretched(values: Array, field: Array) -> Array:
    """A filter's response scaled for display, so that the field's top 0.5% saturates."""
    top = np.percentile(values[field], 99.5) if field.any() else 0
    return values / float(top or 1)


def sheet(images: Sequence[Image.Image], columns: int = 3) -> Image.Image:
    """Pictures in rows of `columns`, on black."""
    rows = [images[first : first + columns] for first in range(0, len(images), columns)]
    heights = [max(image.height for image in row) + GAP for row in rows]
    width = max(sum(image.width + GAP for image in row) for row in rows)
    whole = Image.new("RGB", (width - GAP, sum(heights) - GAP))
    for number, row in enumerate(rows):
        left = 0
        for image in row:
            whole.paste(image, (left, sum(heights[:number])))
            left += image.width + GAP
    return whole


def with_footnote(image: Image.Image, text: str) -> Image.Image:
    """The picture with a note under it, in lines that fit its width."""
    letters = max(int(len(text) * 0.9 * image.width / _font().getlength(text)), 1)
    lines = textwrap.fill(text, letters)
    height = ImageDraw.Draw(image).multiline_textbbox((0, GAP), lines, _font())[3]
    note = Image.new("RGB", (image.width, int(height) + GAP))
    ImageDraw.Draw(note).multiline_text((GAP, 0), lines, WHITE, _font())
    return sheet([image, note], 1)


def spread_over(count: int, most: int) -> list[int]:
    """Up to `most` of `count` planes, evenly spaced and clear of both ends."""
    shown = min(count, most)
    return [int((place + 0.5) * count / shown) for place in range(shown)]
