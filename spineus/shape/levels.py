"""The names of the vertebrae and of the gaps between them, however people type them."""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import Self, TypeVar

from spineus.errors import InputError

K = TypeVar("K", bound=str)
T = TypeVar("T")

SIDES = {"left": -1, "right": 1}  # the sign of x in the patient's RAS

_LETTERS = r"(?:TH|[CTLS])"
# A hyphen counts only before more words, since Slicer numbers its points "L-1", "L-2" and so on.
_BEFORE_NUMBER = r"(?:[ _.]|-(?=\d\d?[ _]+[A-Z]))?"
# "Th12", "L 3", "T_07" and, with what follows the first number, "L3-4", "L3/L4" and "L5S1".
_MENTION = re.compile(
    rf"(?<![A-Z0-9])(?P<letter>{_LETTERS}){_BEFORE_NUMBER}(?P<number>\d\d?)"
    rf"(?:[\W_]*(?P<next_letter>{_LETTERS})[ _.]?(?P<next>\d\d?)|\s*[-/\u2013_]\s*(?P<bare>\d\d?))?"
    r"(?![A-Z0-9])"
)


class Level(StrEnum):
    """A vertebra's name. The members run from the head down, and S1 stands for the sacrum."""

    C1, C2, C3, C4, C5, C6, C7 = "C1", "C2", "C3", "C4", "C5", "C6", "C7"
    T1, T2, T3, T4, T5, T6, T7 = "T1", "T2", "T3", "T4", "T5", "T6", "T7"
    T8, T9, T10, T11, T12, T13 = "T8", "T9", "T10", "T11", "T12", "T13"
    L1, L2, L3, L4, L5, L6, S1 = "L1", "L2", "L3", "L4", "L5", "L6", "S1"

    def __repr__(self) -> str:
        return repr(self.value)

    @property
    def rank(self) -> int:
        """Its place from the head, by which levels sort."""
        return list(Level).index(self)

    @property
    def is_lumbar(self) -> bool:
        return self.startswith("L")

    @property
    def verse_number(self) -> int:
        """Its value in the label maps of VerSe (Sekuboyina 2021)."""
        return 28 if self is Level.T13 else self.rank + (self.rank < Level.T13.rank)

    @classmethod
    def usual(cls, first: str, last: str) -> tuple["Level", ...]:
        """From one level down to another, in a spine with no T13 and no L6."""
        stretch = list(cls)[cls(first).rank : cls(last).rank + 1]
        return tuple(level for level in stretch if level not in (cls.T13, cls.L6))

    @classmethod
    def in_text(cls, text: str, *, strict: bool = True) -> tuple["Level", ...]:
        """The levels that a label or a file's name mentions, from the head down.

        With `strict`, a mention of no real level, such as "T14", is refused.

        >>> Level.in_text("Th12 spinous tip"), Level.in_text("l3/4 left facet")
        (('T12',), ('L3', 'L4'))
        """
        names = []
        for mention in _MENTION.finditer(text.upper()):
            letter, number = mention["letter"][0], int(mention["number"])
            names.append(f"{letter}{number}")
            if mention["next"]:
                names.append(f"{mention['next_letter'][0]}{int(mention['next'])}")
            elif mention["bare"] and int(mention["bare"]) == number + 1:  # else a point's count
                names.append(f"{letter}{number + 1}")
        if strict and (unknown := [name for name in names if name not in cls.__members__]):
            raise InputError(f"There is no vertebra {unknown[0]}. Correct that name.")
        return tuple(level for level in cls if level in names)

    @classmethod
    def of_bone(cls, name: str) -> "Level | None":
        """The one bone below the neck that a segment or a file is named after.

        >>> Level.of_bone("L3 vertebra"), Level.of_bone("Sacrum"), Level.of_bone("L3-L4 disc")
        ('L3', 'S1', None)
        """
        levels = (cls.S1,) if "sacrum" in name.lower() else cls.in_text(name, strict=False)
        return levels[0] if len(levels) == 1 and levels[0].rank >= cls.T1.rank else None


def in_usual_chain(bones: Mapping[K, T]) -> dict[K, T]:
    """Without a T13 or an L6, and without the bone that it parts from the lumbar vertebrae."""
    extras = {Level.T13: Level.T12, Level.L6: Level.S1}
    dropped = {level for pair in extras.items() if pair[0] in bones for level in pair}
    return {level: bone for level, bone in bones.items() if level not in dropped}


class Gap(str):
    """The name of the joint between two vertebrae, such as "L3-L4"."""

    @classmethod
    def between(cls, above: str, below: str) -> Self:
        return cls(f"{above}-{below}")

    @classmethod
    def named(cls, text: str) -> Self:
        """From "L3-L4", "l3/l4", "L3-4" or "L3L4"."""
        if len(levels := Level.in_text(text)) != 2:
            raise InputError(f"The level is {text!r}; name a gap, such as L3-L4.")
        return cls.between(*levels)

    @property
    def levels(self) -> tuple[Level, Level]:
        above, below = self.split("-")
        return Level(above), Level(below)
