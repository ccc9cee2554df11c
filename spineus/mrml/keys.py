"""What both modules keep in the scene. Each module's own is in its `scene/keys.py`."""

from enum import StrEnum

from spineus.live import Examination
from spineus.mrml.state import Key
from spineus.scan import Kind
from spineus.scan.scan import ReferenceMarker

# In the settings.
VIEWS_OF = Key[str | None]("views of", None)  # the module that last arranged the views
KNOWN_DISTANCE_MM = Key[float]("known distance", 10.0)

# Of a scan: what its file said and a node cannot hold.
KIND = Key[Kind | None]("kind", None)
CALIBRATED = Key[bool]("calibrated", False)
FILE_BEAM = Key[str | None]("beam of the file", None)
REGION = Key[tuple[tuple[int, ...], ...] | None]("region", None)  # 0 or 1 by row, then by column
MARKER = Key[ReferenceMarker]("reference marker", ReferenceMarker.ABSENT)

# Of a scan: the user's corrections.
BEAM = Key[str | None]("beam", None)
OUTLINE = Key[tuple[tuple[float, ...], ...] | None]("outline", None)  # corners as [k, j, i]
RESCALED = Key[bool]("rescaled", False)  # a live picture was zoomed, and not calibrated since

# Of a scan: the module whose results are in the views.
SHOWN_BY = Key[str | None]("shown by", None)

# Of a feed.
EXAMINATION = Key[Examination]("examination", Examination())

# What a live view has in common with its feed, and with what is frozen or recorded from it.
OF_THE_PICTURE = (CALIBRATED, FILE_BEAM, REGION, BEAM, OUTLINE, RESCALED)


class ScanRole(StrEnum):
    """The nodes that a scan's state links to."""

    OUTLINE = "outline"
    BEAM = "beam"
    RULER = "ruler"
    CALIBRATION = "calibration"
    ATTACHED = "attached"  # those that follow the scan's transform
    FEED = "feed"  # of a live view: the node into which the frames arrive
    POSE = "live pose"  # of a live view
    TAKEN = "taken"  # of a live view: what was frozen or recorded from it
    REPLAYED = "replayed"  # of a feed that we fill ourselves: the clip that it plays


COMPANIONS = "more volumes"  # the role of other scans of the same patient, in the same frame
