"""Disabling and hiding controls without a jump of the panel.

Qt would pass their focus on to the next control, and Slicer's panel would scroll to that.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any


def enable(widget: Any, enabled: bool) -> None:
    if not enabled:
        _release(widget)
    widget.enabled = enabled


def shower(widget: Any) -> Callable[[bool], None]:
    """What shows or hides it, and asks Qt only for a change."""

    @lru_cache(1)
    def show(visible: bool) -> None:
        if not visible:
            _release(widget)
        widget.visible = visible

    return show


def _release(widget: Any) -> None:
    if (focused := widget.focusWidget()) is not None:
        focused.clearFocus()
