"""Files kept inside the scene, so that a saved scene works the same on another computer."""

import base64
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias, TypeVar, cast

from spineus.findings import Finding
from spineus.mrml.state import Key, State

T = TypeVar("T")


@dataclass(frozen=True)
class KeptFile:
    origin: Finding
    checksum: int


Slot: TypeAlias = Key[KeptFile | None]

_opened: dict[Slot, tuple[int, Any]] = {}


def content_of(save: Callable[[Path], object]) -> bytes:
    """Of the file that `save` writes."""
    with TemporaryDirectory() as folder:
        save(path := Path(folder, "kept"))
        return path.read_bytes()


def keep(state: State, slot: Slot, origin: Finding, content: bytes) -> None:
    state.set(_content(slot), base64.b64encode(content).decode())
    state.set(slot, KeptFile(origin, zlib.crc32(content)))


def forget(state: State, slot: Slot) -> None:
    state.clear(slot, _content(slot))


def origin_of(state: State, slot: Slot) -> Finding | None:
    return file.origin if (file := state.get(slot)) else None


def checksum_of(state: State, slot: Slot) -> int | None:
    return file.checksum if (file := state.get(slot)) else None


def opened(state: State, slot: Slot, read: Callable[[Path], T]) -> T | None:
    """What `read` makes of the kept file, if there is one."""
    if (checksum := checksum_of(state, slot)) is None:
        return None
    if _opened.get(slot, [None])[0] != checksum:
        with TemporaryDirectory() as folder:
            path = Path(folder, f"The scene's {slot.name}")  # as a message would name it
            path.write_bytes(base64.b64decode(state.get(_content(slot))))
            _opened[slot] = checksum, read(path)
    return cast(T, _opened[slot][1])


def _content(slot: Slot) -> Key[str]:
    return Key[str](f"{slot.name} file", "")
