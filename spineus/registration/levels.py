"""What a scan says about its own level: the gap under the probe is fitted under other names too.

Neighbouring lumbar vertebrae are so alike that a statistical model can at most speak against a
name. The sacrum and a patient's own bones can also bear one out.
"""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from spineus.errors import InputError
from spineus.findings import Finding
from spineus.findings.fit import FitDoubt, FitNote
from spineus.registration.placement import Placement
from spineus.registration.refine import Problem, try_starts
from spineus.registration.start import upright_at
from spineus.shape import Gap, Level, SpineModel
from spineus.steps import Progress, Steps, finish

GAPS = tuple(map(Gap.between, Level.usual("T10", "L5"), Level.usual("T11", "S1")))
LUMBOSACRAL = GAPS[-1]
UNLIKE_GAPS = (Gap("T12-L1"), Gap("L3-L4"), LUMBOSACRAL)  # one of each kind
CONTENDS_WITHIN = 0.08  # of the lead that a name needs, before any change of shape
SEEN_BY = 0.08  # the lead in score over every other name, with which a level is seen
SACRUM_BY, OTHER_BY = 0.03, 0.1  # the leads with which L5-S1, or another name, contradicts it
AVERAGE_BY = 0.03  # and with which an average spine contradicts a patient's own bones
BRIEF = ((15, 3), (30, 2), (60, 1.5), (60, 1.2), (60, 1))  # as refine.FINAL
CHECKING = "Checking the level"


class Naming(NamedTuple):
    """A brief fit with one name on the gap."""

    level: Gap
    spine: Placement
    score: float  # midway between that of the mean shapes, and that of the fitted ones

    @property
    def gap(self) -> int:
        return self.spine.model.gaps.index(self.level)

    @property
    def is_own(self) -> bool:
        return not self.spine.model.mode_count


def whole_spine(path: Path | None = None) -> SpineModel:
    """Every level of a model's file, or of the shipped one."""
    return SpineModel.load(path, first="T1", last="S1")


def gaps_of(model: SpineModel) -> list[Gap]:
    """Those that a fit can be centred on."""
    return [gap for gap in model.gaps if gap in GAPS]


def gap_named(model: SpineModel, text: str) -> Gap:
    """However it is typed: L3-L4, l3/l4, L3-4 or L3L4."""
    if (gap := Gap.named(text)) in gaps_of(model):
        return gap
    if Level.S1 in gap.levels and Level.S1 not in model.levels:
        raise InputError(
            f"{gap} cannot be fitted, since the model has no sacrum. "
            f"Centre the scan on {model.gaps[-1]}."
        )
    raise InputError(f"The level is {text!r}; it must be one of {', '.join(gaps_of(model))}.")


@lru_cache(maxsize=8)
def stretch_for(model: SpineModel, gap: Gap) -> SpineModel:
    """The lumbar vertebrae, and as many more as a scan of this gap may show."""
    near = _near(model, gap).levels
    ends = sorted([near[0], near[-1], Level.L1, Level.L5], key=lambda level: level.rank)
    return model.stretch(ends[0], ends[-1])


@lru_cache(maxsize=16)
def _near(model: SpineModel, gap: Gap, above: int = 1, below: int = 1) -> SpineModel:
    """A gap's two bones, and so many more."""
    place = model.gaps.index(gap)
    levels = model.levels[max(place - above, 0) : place + 2 + below]
    return model.stretch(levels[0], levels[-1])


def namings(problem: Problem, spine: Placement, model: SpineModel) -> Steps[tuple[Naming, ...]]:
    """For a fitted spine: its own name first, then those that the scan might bear out instead.

    The shipped model stands in where `model` lacks a gap. It also rivals a patient's own bones at
    the stated level, since they may be another patient's.
    """
    level, is_own = spine.model.gaps[problem.gap], not model.mode_count
    usual = whole_spine() if is_own else model
    near = [(model, gap) for gap in beside(level)]
    far = [(usual, gap) for gap in UNLIKE_GAPS if gap not in (level, *beside(level))]
    rivals = [*near, *[(usual, level)] * is_own, *far]
    # Scores compare only over as many bones, and a patient's own may end at the gap.
    more = [int(not is_own or level != end) for end in (model.gaps[0], model.gaps[-1])]
    posed = []
    for done, (chain, gap) in enumerate([(model, level), *rivals]):
        yield Progress(done / (len(rivals) + 2), CHECKING)
        posed.append(_posed(problem, spine, chain, gap, *more))
    stated, *others = posed
    # Where the level may be seen, its lead over the nearest names is always measured.
    close = (level, *beside(level)) if is_own or level == LUMBOSACRAL else ()
    least = stated.score - CONTENDS_WITHIN
    others = [x for x in others if x.level in close or x.score >= least + _lead_needed(stated, x)]
    if not others:
        return (stated,)
    found = []
    for each in (stated, *others):
        yield Progress(1, CHECKING)
        found.append(_shaped(problem, each))
    return tuple(found)


def fits_beside(problem: Problem, spine: Placement, model: SpineModel) -> list[Naming]:
    """Brief fits with the level one higher, and one lower."""
    gaps = beside(level) if (level := spine.model.gaps[problem.gap]) in GAPS else []
    return [_shaped(problem, _posed(problem, spine, model, gap)) for gap in gaps]


def _posed(problem: Problem, spine: Placement, model: SpineModel, gap: Gap, *more: int) -> Naming:
    """The mean shapes around another gap, refined from where the fitted one lies."""
    near = _near(model if gap in model.gaps else whole_spine(), gap, *more)
    plain = Problem(problem.observations, near.gaps.index(gap))
    start = upright_at(near, plain.gap).moved(spine.frame(problem.gap))
    (posed,) = finish(try_starts(plain, [start]))
    return Naming(gap, posed.spine, posed.score)


def _shaped(problem: Problem, posed: Naming) -> Naming:
    plain, spine = Problem(problem.observations, posed.gap), posed.spine
    for stage in BRIEF:
        spine = plain.step(spine, *stage)
    score = float(plain.agreements(spine).mean(axis=0).sum())
    return Naming(posed.level, spine, score if posed.is_own else (score + posed.score) / 2)


def beside(gap: Gap) -> list[Gap]:
    """The gaps one higher and one lower."""
    return [each for each in whole_spine().gaps if len({*each.levels, *gap.levels}) == 3]


def level_doubt(named: Sequence[Naming]) -> list[Finding]:
    """What the scan holds against the first name."""
    stated, *others = named
    against = [each for each in others if each.score > stated.score + _lead_needed(stated, each)]
    if not against:
        is_unclear = stated.level == LUMBOSACRAL and not (stated.is_own or _leads(named))
        return [FitDoubt.SACRUM_UNCLEAR()] * is_unclear
    best = max(against, key=lambda each: (each.is_own, each.score))
    if best.level == LUMBOSACRAL != stated.level:
        return [FitDoubt.SACRUM_IN_VIEW(level=stated.level)]
    if stated.is_own and not best.is_own:
        return [FitDoubt.NOT_THEIR_BONES(level=stated.level)]
    return [FitDoubt.OTHER_LEVEL(seen=best.level, level=stated.level)]


def _lead_needed(stated: Naming, other: Naming) -> float:
    if stated.is_own:
        return 0 if other.is_own else AVERAGE_BY
    if stated.level == LUMBOSACRAL:
        return 0
    return SACRUM_BY if other.level == LUMBOSACRAL else OTHER_BY


def _leads(named: Sequence[Naming]) -> bool:
    rivals = [each.score for each in named if each.level != named[0].level]
    return named[0].score > max(rivals) + SEEN_BY


def level_note(named: Sequence[Naming]) -> Finding:
    """Whether the first name is seen, or only stated."""
    stated = named[0]
    if stated.is_own and _leads(named):
        return FitNote.LEVEL_BY_OWN_BONES(level=stated.level)
    if stated.level == LUMBOSACRAL and _leads(named):
        return FitNote.LEVEL_BY_SACRUM(level=stated.level)
    return FitNote.LEVEL_STATED(level=stated.level)
