"""Long work on the main thread, a few short steps for each timer tick.

Python threads stall while Slicer idles, so a timer is what keeps both the work and the views going.
"""

import inspect
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import qt

from spineus.mrml.nodes import Node
from spineus.steps import Progress, Steps

TICK_SECONDS = 0.03


@dataclass
class Job:
    steps: Steps[object]
    progress: Progress
    needs: Sequence[Node]  # without which it must stop
    quiet: bool  # a preview, which any other job replaces

    @property
    def in_step(self) -> bool:
        return inspect.getgeneratorstate(self.steps) == inspect.GEN_RUNNING


class Runner:
    def __init__(self, guard: Callable[[Callable[[], None]], None]) -> None:
        """`guard` runs each tick, and deals with its errors."""
        self.job: Job | None = None
        self._timer = timer(lambda: guard(self._tick))

    def start(self, steps: Steps[object], needs: Sequence[Node], *, quiet: bool = False) -> None:
        self.stop()
        self.job = Job(steps, Progress(0, "Starting"), needs, quiet)
        self._timer.start(0)

    def stop(self) -> None:
        """Drop the job, which runs its `finally` blocks."""
        self._timer.stop()
        job, self.job = self.job, None
        if job is not None and not job.in_step:
            job.steps.close()

    def _tick(self) -> None:
        job, deadline = self.job, time.monotonic() + TICK_SECONDS
        if job is None or job.in_step:
            return  # a step opened a dialog, whose event loop goes on firing the timer
        try:
            job.progress = next(job.steps)
            while self.job is job and time.monotonic() < deadline:
                job.progress = next(job.steps)
        except StopIteration:
            self.stop()
        except Exception:
            self.stop()
            raise


def timer(action: Callable[[], object], *, once: bool = False) -> Any:
    made = qt.QTimer()
    made.setSingleShot(once)
    made.connect("timeout()", action)
    return made
