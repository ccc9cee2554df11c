"""One patient's turn at the probe. A stream names nobody, so only a long break tells the next."""

import zlib
from dataclasses import dataclass, replace

from spineus.scan import Scan
from spineus.scan.pixels import thumbnails
from spineus.scan.tracking import CONTACT_BRIGHTNESS

BREAK_MINUTES = 2  # less than it takes to change patients


@dataclass(frozen=True)
class Examination:
    number: int = 0
    last_seen: float | None = None  # by the wall clock, which also runs while a scene is on disk
    brightness: float = 0.0  # of the brightest picture
    picture: int = 0  # the last one's checksum, since a frozen scanner may go on sending it

    def is_over(self, now: float) -> bool:
        return self.last_seen is not None and abs(now - self.last_seen) > 60 * BREAK_MINUTES

    def next(self) -> "Examination":
        """It cannot end before its patient is seen, so that it can be prepared at leisure."""
        return Examination(self.number + 1, picture=self.picture)

    def seeing(self, scan: Scan, now: float) -> "Examination":
        """The patient is there while new pictures arrive from the skin."""
        small = thumbnails(scan.pixels)
        brightness, picture = float(small.mean()) - float(small.min()), zlib.crc32(small.tobytes())
        if picture == self.picture or brightness <= CONTACT_BRIGHTNESS * self.brightness:
            return self
        brightest = max(brightness, self.brightness)
        return replace(self, last_seen=now, brightness=brightest, picture=picture)
