"""Any number of one subject's visits, in order, and what has changed by the last of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from spineus.errors import InputError
from spineus.findings.back import FollowUp
from spineus.scoliosis.follow_up import Judgement, SpineChange, compare_spines
from spineus.scoliosis.visits import Change, Visit, VisitLabel, compare


@dataclass(frozen=True, eq=False)
class Comparison:
    """The last visit against an earlier one."""

    earlier: Visit
    later: Visit

    @cached_property
    def spine(self) -> SpineChange | None:
        old, new = self.earlier.spine, self.later.spine
        smallest_deg = max(self.earlier.smallest_curve_deg, self.later.smallest_curve_deg)
        return compare_spines(old, new, smallest_deg) if old and new else None

    @property
    def is_of_two_people(self) -> bool:
        findings = self.spine.findings if self.spine else ()
        return FollowUp.ANOTHER_PERSON() in findings and FollowUp.NOT_GOOD() not in findings

    @cached_property
    def processes(self) -> list[Change] | None:
        has_lines = self.earlier.stretches and self.later.stretches
        return (
            compare(self.earlier, self.later) if has_lines and not self.is_of_two_people else None
        )

    @property
    def has_progressed(self) -> bool:
        """Whether any curve has, by either angle."""
        tilts = self.spine.curves if self.spine else []
        return any(each.judgement is Judgement.PROGRESSED for each in tilts) or any(
            each.exceeds_uncertainty and each.change_deg > 0 for each in self.processes or []
        )


@dataclass(frozen=True, eq=False)
class History:
    this: Visit
    comparisons: list[Comparison]  # with each earlier visit, the oldest first

    @classmethod
    def of(cls, earlier: Sequence[Visit], this: Visit) -> "History":
        return cls(this, [Comparison(visit, this) for visit in in_order(earlier, this.label)])

    @property
    def visits(self) -> list[Visit]:
        return [*(each.earlier for each in self.comparisons), self.this]

    @property
    def has_progressed(self) -> bool:
        return any(each.has_progressed for each in self.comparisons)

    @property
    def latest(self) -> Comparison | None:
        """With the last visit whose angles were good or, failing that, the last of all."""
        good = [
            each for each in self.comparisons if each.earlier.spine and each.earlier.spine.is_sound
        ]
        return next(reversed(good or self.comparisons), None)

    @property
    def telling(self) -> list[Comparison]:
        """The latest, and any that a reader must not miss, which a progression leads.

        A curve can grow too slowly to show from one visit to the next.
        """
        progressed = [each for each in self.comparisons if each.has_progressed]
        strangers = [each for each in self.comparisons if each.is_of_two_people]
        if self.latest in progressed:
            progressed.insert(0, self.latest)
        return list(dict.fromkeys(filter(None, [*progressed[:1], self.latest, *strangers[-1:]])))


def in_order(earlier: Sequence[Visit], this: VisitLabel) -> list[Visit]:
    """By date if all have one, and otherwise as given. Those that cannot precede are refused."""
    subjects = {label.subject.casefold() for label in (this, *(v.label for v in earlier))} - {""}
    if len(subjects) > 1:
        raise InputError("The visits have different subject codes. Compare one subject's visits.")
    if all(visit.label.date for visit in earlier):
        earlier = sorted(earlier, key=lambda visit: str(visit.label.date))
    dates = filter(None, (label.date for label in (*(v.label for v in earlier), this)))
    for before, after in pairwise(dates):
        if before > after:
            raise InputError(
                f"The visit of {before} is given as earlier than that of {after}, which would turn "
                "progression into improvement. Check the dates."
            )
    return list(earlier)
