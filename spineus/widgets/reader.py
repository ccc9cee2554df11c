"""What a module makes of live frames and volumes."""

from collections.abc import Callable
from typing import TypeAlias

from spineus.findings import Verdict
from spineus.live import Tracking
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.scan import Field, Scan
from spineus.steps import Steps

Show: TypeAlias = Callable[[Field | None], None]  # given the field, unless that is to be found


class Reader:
    """This one only shows them. All that another draws must belong to its source's state."""

    def __init__(self, source: Source) -> None:
        self.source, self.settings = source, State.of_settings()

    def frame(self, scan: Scan, has_contact: bool, tracking: Tracking) -> None:
        """Draw on the frame that has just been put in the views."""

    def volume(self, scan: Scan, show: Show) -> Steps[None] | None:
        """Call `show` in the step that draws on it. Until then the views hold the last one."""
        show(None)
        return None

    def forget(self) -> None:
        """Take back what was drawn on the shown frame."""

    def keep(self, frozen: Source) -> Steps[None] | None:
        """Give the frozen copy of the shown frame its result. Any steps run once it is chosen."""
        return None

    def words(self) -> tuple[str, Verdict | None]:
        """What the shown frame holds, and the shade to say it in."""
        return "", None

    def begin_sweep(self) -> None:
        """The frames from now on are recorded."""

    def end_sweep(self) -> None:
        pass
