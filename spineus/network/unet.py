"""The U-Net's wiring (Ronneberger 2015), written once for both training and use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

T = TypeVar("T")


class Layers(Protocol[T]):
    def conv(self, name: str, x: T, channels: int, size: int = 3) -> T:
        """Convolve with zero padding, add a bias and drop what is negative."""

    def fold(self, x: T) -> T:
        """Move each 2 x 2 block of pixels into the channels."""

    def halve(self, x: T) -> T:
        """Keep the largest of each 2 x 2 block."""

    def double_and_add(self, coarse: T, fine: T) -> T: ...


@dataclass(frozen=True)
class Architecture:
    widths: tuple[int, ...]  # channels at 1/2, 1/4 and so on of the picture's size
    hidden: int  # channels that the last, linear layer reads
    shortcut: bool = False  # whether they also draw on the level at 1/4, past the narrow finest one

    @property
    def stride(self) -> int:
        """Both sides of the inputs must be multiples of this."""
        return 1 << len(self.widths)

    def hidden_features(
        self, layers: Layers[T], inputs: T, trimmed: Callable[[T, int], T] = lambda x, _: x
    ) -> T:
        """What the last layer reads, at half the inputs' size.

        On the way up, each level's features can be `trimmed` of padding that nothing will read.
        """
        x = layers.fold(inputs)
        skips = []
        for level, width in enumerate(self.widths):
            x = layers.conv(f"down{level}a", layers.halve(x) if level else x, width)
            x = layers.conv(f"down{level}b", x, width)
            skips.append(x)
        x = coarser = layers.conv("bottom", skips.pop(), self.widths[-1])
        for level in reversed(range(len(skips))):
            coarser, width = x, self.widths[level]
            x = layers.conv(f"narrow{level}", x, width, size=1)
            x = layers.conv(
                f"up{level}", layers.double_and_add(x, trimmed(skips[level], level)), width
            )
        x = layers.conv("last", x, self.hidden)
        if self.shortcut:
            x = layers.double_and_add(layers.conv("shortcut", coarser, self.hidden, size=1), x)
        return x
