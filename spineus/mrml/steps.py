"""What scene code adds to the library's steps."""

from collections.abc import Callable
from typing import Any, TypeVar

from spineus.steps import Progress, Steps, reported

T = TypeVar("T")


class Writing(Progress):
    """A step that writes results. To cancel here would leave half of them, or have to wait."""


def without_cancel(steps: Steps[T]) -> Steps[T]:
    return reported(steps, lambda now: Writing(now.fraction, now.message))


def previewed(steps: Steps[T], show: Callable[[Any], object]) -> Steps[T]:
    """The same steps, showing each preview."""

    def report(progress: Progress) -> Progress:
        if progress.preview is not None:
            show(progress.preview)
        return progress

    return reported(steps, report)
