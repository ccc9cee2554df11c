"""A visit in a few sentences, the same on the page, in the panel and in the command's output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from spineus.findings import Finding, Verdict, sentences
from spineus.findings.back import BackNote
from spineus.findings.curve import Headline
from spineus.findings.visit import TiltHeadline, Trend
from spineus.scoliosis import Curve, Measurement, TiltCurve
from spineus.scoliosis.follow_up import CurveChange, Judgement
from spineus.scoliosis.history import Comparison, History
from spineus.scoliosis.spine_visit import SpineVisit
from spineus.scoliosis.tilt import LEVEL_DOUBTS, doubts_among
from spineus.scoliosis.visits import limits_of

Translate = Callable[[str], str]


@dataclass(frozen=True)
class Summary:
    shade: Verdict  # the banner's colour, which is a failure's for a progression
    lead: list[str]  # the result and its change, a line each
    doubts: str
    beside: str  # the spinous process angle, where the vertebrae lead
    remarks: str

    def __str__(self) -> str:
        return "\n".join(filter(None, [*self.lead, self.doubts, self.beside, self.remarks]))


def summarise(
    measurement: Measurement,
    history: History,
    spine_findings: Sequence[Finding] = (),
    translate: Translate = str,
) -> Summary:
    spine, shade = history.this.spine, measurement.verdict
    processes = TiltHeadline.PROCESSES(result=headline(measurement, translate)).worded(translate)
    lead, beside = [processes], ""
    doubts, remarks = measurement.doubts, measurement.remarks
    if spine:
        doubted = doubts_among(spine_findings)
        own = [finding for finding in spine_findings if finding.note in doubted]
        notes = [finding for finding in spine_findings if finding not in own]
        if spine.verdict is Verdict.FAILED:
            lead, doubts = [TiltHeadline.NOT_FITTED().worded(translate), processes], own + doubts
            shade = Verdict.DOUBTFUL if shade is Verdict.GOOD else shade
        else:
            beside = f"{processes} {sentences(doubts, translate)}".strip()
            result = _tilt_result(spine, measurement.parameters.smallest_curve_deg, translate)
            lead = [_doubted(result, spine.verdict, translate)]
            if doubted and doubted <= LEVEL_DOUBTS:  # the angle is the same under any names
                lead = [sentences([result, TiltHeadline.CHECK_LEVELS()], translate)]
            shade, doubts, remarks = spine.verdict, own, [*notes, BackNote.ESTIMATES_COBB()]
    elif measurement.processes.axes.start is None:
        remarks = [*remarks, TiltHeadline.NO_START()]
    for comparison in history.telling:
        course, limits = trend_of(comparison, translate)
        lead += [finding.worded(translate) for finding in course]
        doubts = [*doubts, *limits]
        if comparison.has_progressed:
            shade = Verdict.FAILED
        elif shade is Verdict.GOOD and course[0].note in (Trend.UNKNOWN, Trend.NOT_JUDGED):
            shade = Verdict.DOUBTFUL
    said = (sentences(dict.fromkeys(findings), translate) for findings in (doubts, remarks))
    return Summary(shade, lead, next(said), beside, next(said))


def headline(measurement: Measurement, translate: Translate = str) -> str:
    """The spinous process angle in one sentence."""
    if measurement.verdict is Verdict.FAILED:
        return Headline.FAILED().worded(translate)
    if (curve := measurement.largest) is None:
        length = float(np.ptp(measurement.line_ras @ measurement.processes.axes.course))
        result = Headline.NO_CURVE(least=measurement.parameters.smallest_curve_deg, mm=length)
    else:
        result = (Headline.SIDED_CURVE if curve.convex_side else Headline.CURVE)(
            angle=angle_of(curve).worded(translate),
            interval=interval_of(curve).worded(translate),
            side=translate(curve.convex_side or ""),
        )
    return _doubted(result, measurement.verdict, translate)


def angle_of(curve: Curve | TiltCurve) -> Finding:
    return (Headline.LEAST_ANGLE if curve.at_end else Headline.ANGLE)(degrees=curve.angle_deg)


def interval_of(curve: Curve | TiltCurve) -> Finding:
    low, high = curve.interval95_deg
    return Headline.INTERVAL(low=np.floor(low), high=np.ceil(high))


def profile_of(kyphosis_deg: float | None, lordosis_deg: float | None, translate: Translate) -> str:
    kyphosis, lordosis = (
        (TiltHeadline.NOT_SWEPT() if x is None else Headline.ANGLE(degrees=x)).worded(translate)
        for x in (kyphosis_deg, lordosis_deg)
    )
    return TiltHeadline.SAGITTAL(kyphosis=kyphosis, lordosis=lordosis).worded(translate)


def _doubted(result: Finding, verdict: Verdict, translate: Translate) -> str:
    text = result.worded(translate)
    return text if verdict is Verdict.GOOD else Headline.DOUBTFUL(result=text).worded(translate)


def _tilt_result(spine: SpineVisit, least_deg: float, translate: Translate) -> Finding:
    result = TiltHeadline.NO_CURVE(least=least_deg, first=spine.levels[0], last=spine.levels[-1])
    if curve := max(spine.curves, key=lambda each: each.angle_deg, default=None):
        result = TiltHeadline.CURVE(
            angle=angle_of(curve).worded(translate),
            interval=interval_of(curve).worded(translate),
            side=translate(curve.convex_side),
            upper=curve.upper,
            lower=curve.lower,
            apex=curve.apex,
        )
    return result


def trend_of(comparison: Comparison, translate: Translate) -> tuple[list[Finding], list[Finding]]:
    """What has changed, the main statement first, and what limits that."""
    visit, spine, changes = comparison.earlier.name, comparison.spine, comparison.processes

    def of_tilt(each: CurveChange) -> Finding:
        change = Trend.TILT(
            side=translate(each.curve.convex_side),
            apex=each.curve.apex,
            before=each.earlier_deg,
            after=each.later_deg,
            change=each.angle_deg,
            uncertainty=each.uncertainty_deg,
        )
        return Trend[each.judgement.name](visit=visit, change=change.worded(translate))

    by_processes = []
    for each in sorted(changes or [], key=lambda x: (not x.exceeds_uncertainty, -x.change_deg)):
        change = Trend.PROCESSES(change=each.change_deg, uncertainty=each.uncertainty_deg)
        note = Trend.PROGRESSED if each.change_deg > 0 else Trend.IMPROVED
        # Its uncertainty is too wide to rule a progression out.
        note = note if each.exceeds_uncertainty else Trend.UNKNOWN
        by_processes.append(note(visit=visit, change=change.worded(translate)))

    if spine and not spine.findings:
        if spine.largest is None:
            return [Trend.STRAIGHT(visit=visit)], []
        grown = [each for each in spine.curves if each.judgement is Judgement.PROGRESSED]
        grown.sort(key=lambda each: -each.later_deg)
        course = list(map(of_tilt, dict.fromkeys([*grown, spine.largest])))
        unseen = [] if grown else [x for x in by_processes[:1] if x.note is Trend.PROGRESSED]
        return unseen + course, []
    limits = list(spine.findings) if spine else []
    if bool(comparison.earlier.spine) != bool(comparison.later.spine):
        limits.append(Trend.ONE_FIT())
    if changes is None:
        return [Trend.NOT_JUDGED(visit=visit)], limits
    limits += limits_of(comparison.earlier, comparison.later)
    straight = (Trend.NOT_JUDGED if limits else Trend.STRAIGHT)(visit=visit)
    return by_processes[:1] or [straight], limits
