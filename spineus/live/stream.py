"""Pixels and transforms arrive as separate messages. This pairs them, and notices a lost tracker.

PLUS goes on sending pictures when the tracker loses the probe. It then sends no transform, or the
identity, or a status that says so.
"""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

import numpy as np

from spineus.arrays import Array
from spineus.live.keeping import SPACING_TOLERANCE
from spineus.scan import Scan
from spineus.scan.pixels import thumbnails

LONGEST_WAIT_S = 0.02  # for a transform; Slicer polls every 5 ms, and a frame lasts 33 or more
SHORTEST_WAIT_S = 0.001
OWN_POSE_S = 0.05  # a later pose is not that of pixels that still wait, as a volume's may for long
LOST_AFTER = 3  # frames in a row; a tracker that is slower than the scanner skips fewer
LIVELY_S = 2.0  # between two new pictures of a stream
NEW_PICTURE = 0.1  # the share of the pixels that change: far more than in a retouching


class Link(NamedTuple):
    """One of the matrices between the pixels and the room."""

    matrix: Array
    stamp: int = 0  # differs after each message, even one that repeats the matrix
    is_valid: bool = True

    def repeats(self, other: "Link") -> bool:
        return self.stamp == other.stamp and np.array_equal(self.matrix, other.matrix)

    def has_scale_of(self, other: "Link") -> bool:
        """A tracker's link keeps it, and a change of the scanner's depth does not."""
        mine, theirs = (np.linalg.norm(each.matrix[:3, :2], axis=0) for each in (self, other))
        return np.allclose(mine, theirs, rtol=SPACING_TOLERANCE)


class Tracking(Enum):
    ABSENT = auto()  # no link has kept moving
    GOOD = auto()
    SKIPPED = auto()  # this frame has no pose of its own
    LOST = auto()  # and neither had the last few


class Stream:
    """Holds only the newest frame's arrival, so a late one is dropped and none is queued."""

    def __init__(self, tracked: Iterable[int] = ()) -> None:
        """`tracked` numbers the links that are known to be a tracker's. Others are found out."""
        self._tracked, self._moved = set(tracked), set[int]()
        self._latest: Sequence[Link] = ()
        self._links: Sequence[Link] = ()  # of the newest pixels
        self._taken: Sequence[Link] = ()
        self._matrices: list[Array] = []  # each link's last valid one
        self._stamp: object = None
        self._pixels_at: float | None = None  # of the oldest since one was taken
        self._links_at, self._newest_at, self._skipped = -np.inf, -np.inf, 0

    def notice(self, stamp: object, links: Sequence[Link], now: float) -> None:
        """After any message. `stamp` differs for new pixels, and the nearest link comes first."""
        if _changed(links, self._latest):
            self._links_at = now
        if stamp != self._stamp:
            self._newest_at = now
            self._pixels_at = now if self._pixels_at is None else self._pixels_at
        self._stamp, self._latest = stamp, links
        if now - self._newest_at <= OWN_POSE_S:
            if self._links and len(links) != len(self._links):  # put under another transform
                self._tracked, self._moved, self._taken, self._matrices = set(), set(), (), []
            self._links = links

    def wait_s(self, now: float) -> float | None:
        """How long the newest frame should still wait for its pose; None if it was taken.

        Its pose is the nearest in time, so after an early one it waits only as long again.
        """
        if self._pixels_at is None:
            return None
        is_fresh = self._tracked <= _changed(self._links, self._taken)
        early_s = self._pixels_at - self._links_at if is_fresh else np.inf
        left_s = self._pixels_at + min(early_s, LONGEST_WAIT_S) - now
        return left_s if self._tracked and left_s > SHORTEST_WAIT_S else 0.0

    def take(self) -> tuple[Array, Tracking]:
        """The newest frame's pixels to RAS. A link that is lost stays where it was last seen."""
        links, moved = self._links, _changed(self._links, self._taken)
        pairs = enumerate(zip(links, self._taken, strict=False))
        carried = moved & {n for n, (link, before) in pairs if link.has_scale_of(before)}
        self._tracked |= carried & self._moved
        self._moved = carried
        invalid = {
            n
            for n, link in enumerate(links)
            if not (link.is_valid and np.isfinite(link.matrix).all())
            or (n in self._tracked and np.array_equal(link.matrix, np.eye(4)))
        }
        self._matrices = [
            self._matrices[n] if n in invalid and self._matrices else link.matrix
            for n, link in enumerate(links)
        ]
        self._taken, self._pixels_at = links, None
        self._skipped = self._skipped + 1 if invalid or self._tracked - moved else 0
        if self._skipped:
            tracking = Tracking.LOST if self._skipped >= LOST_AFTER else Tracking.SKIPPED
        else:
            tracking = Tracking.GOOD if self._tracked else Tracking.ABSENT
        return reduce(lambda below, above: above @ below, self._matrices), tracking


def _changed(links: Sequence[Link], before: Sequence[Link]) -> set[int]:
    return {n for n, link in enumerate(links) if n >= len(before) or not link.repeats(before[n])}


class Liveliness:
    """Tells a stream from a scan that was edited, or was replaced once."""

    def __init__(self) -> None:
        self._small: Array | None = None
        self._renewed_at = -np.inf

    def see(self, scan: Scan, now: float, *, is_received: bool = False) -> bool:
        """Whether it is live. One that `is_received` from a device needs only one new picture."""
        before, self._small = self._small, thumbnails(scan.pixels).copy()
        if before is None:
            return False
        if before.shape == self._small.shape and np.mean(before != self._small) < NEW_PICTURE:
            return False
        earlier, self._renewed_at = self._renewed_at, now
        return is_received or now - earlier < LIVELY_S
