"""Long work as an iterator of short steps: to cancel is to stop iterating."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

from spineus.checks import checked

T = TypeVar("T")
Item = TypeVar("Item")

THREADS = min(os.cpu_count() or 1, 4)  # more would only queue for the interpreter's lock
STEP_SECONDS = 0.06


@dataclass(frozen=True)
class Progress:
    fraction: float
    message: str
    preview: Any = None  # the result so far, where the work has one to show


Steps: TypeAlias = Generator[Progress, None, T]


@checked
def finish(steps: Steps[T], watch: Callable[[Progress], object] = lambda _: None) -> T:
    """Run long work to its end.

    Parameters
    ----------
    steps : Steps
        What a call such as `segment` or `register` returned.
    watch : callable, optional
        Called with each step's `Progress`: its `fraction`, from 0 to 1, and its `message`.

    Returns
    -------
    object
        The result of the work.

    Examples
    --------
    >>> def work():
    ...     yield Progress(0.5, "Halfway")
    ...     return 42
    >>> finish(work(), lambda progress: print(progress.message))
    Halfway
    42
    """
    while True:
        try:
            progress = next(steps)
        except StopIteration as done:
            result: T = done.value
            return result
        watch(progress)


def reported(steps: Steps[T], report: Callable[[Progress], Progress]) -> Steps[T]:
    """The same steps, each with what `report` makes of its progress."""
    while True:
        try:
            progress = next(steps)
        except StopIteration as done:
            result: T = done.value
            return result
        yield report(progress)


def portion(steps: Steps[T], start: float, end: float) -> Steps[T]:
    """The same steps, reported as the part of a larger job from `start` to `end`."""
    return reported(steps, lambda now: replace(now, fraction=start + (end - start) * now.fraction))


def in_parallel(work: Callable[[Item], T], items: Sequence[Item], message: str) -> Steps[list[T]]:
    """The result of `work` for every item. A step hands items to threads until its time is up.

    It does not wait for those to end, so `work` must change nothing that others see.
    """
    waiting, begun, running = deque(items), list[Future[T]](), set[Future[T]]()
    threads = ThreadPoolExecutor(THREADS)
    try:
        while waiting or running:
            yield Progress((len(begun) - len(running)) / len(items), message)
            deadline = time.monotonic() + STEP_SECONDS
            while waiting or running:
                while waiting and len(running) <= THREADS:  # one more, for the first that is free
                    begun.append(threads.submit(work, waiting.popleft()))
                    running.add(begun[-1])
                ended, running = wait(running, deadline - time.monotonic(), FIRST_COMPLETED)
                for each in ended:
                    each.result()  # an error need not wait for the other items
                if time.monotonic() > deadline:
                    break
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    return [each.result() for each in begun]


def in_background(work: Callable[[], T], progress: Progress, *, writes: bool = False) -> Steps[T]:
    """Start a call that cannot be divided. The steps each wait a little for its thread.

    It must change nothing that others see, since it runs to its end even when cancelled. If it
    `writes` files, cancelling waits for that end, so that they can then be removed.
    """
    thread = ThreadPoolExecutor(1)
    result = thread.submit(work)
    thread.shutdown(wait=False)

    def waiting() -> Steps[T]:
        try:
            yield progress  # however quick the call, so that many never make one long step
            while not wait([result], timeout=STEP_SECONDS / 2).done:
                yield progress
        finally:
            wait([result], timeout=None if writes else 0)
        return result.result()

    return waiting()


def next_of(items: Iterator[T], progress: Progress) -> Steps[T | None]:
    """The next item, if any, of an iterator that is slow, as one that reads files is."""
    return in_background(lambda: next(items, None), progress)


def on_a_thread(steps: Steps[T]) -> Steps[T]:
    """The same work, with each step run `in_background`, for work whose steps may be long.

    So it must change nothing that others see.
    """
    ended: list[T] = []

    def to_the_end() -> Iterator[Progress]:
        ended.append((yield from steps))

    work, progress = to_the_end(), Progress(0, "Starting")
    while following := (yield from next_of(work, progress)):
        progress = following
    return ended[0]
