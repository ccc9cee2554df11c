"""What the banner says of a change, on spines that are stated and not fitted."""

from dataclasses import replace

import numpy as np
import pytest

from spineus.errors import InputError
from spineus.findings import Verdict
from spineus.findings.back import BackDoubt, BackFailure, FollowUp
from spineus.report.curve_summary import summarise
from spineus.report.history_page import history_section
from spineus.scoliosis import Processes, TiltCurve, measure
from spineus.scoliosis.follow_up import compare_spines
from spineus.scoliosis.history import History
from spineus.scoliosis.spine_visit import SpineVisit
from spineus.scoliosis.visits import Visit, VisitLabel
from spineus.shape import Level

LEVELS = Level.usual("T1", "L5")
HEIGHTS = np.linspace(400, 0, 17)
LINE = measure(Processes.at(np.c_[25 * np.sin(np.pi * HEIGHTS / 400), 0 * HEIGHTS, HEIGHTS]))


def visit(date, main_deg, lumbar_deg=15.0, person=0, subject="A", name=""):
    leans = np.interp(range(17), [4, 10, 15], [-main_deg, 0, -lumbar_deg])
    curves = [
        TiltCurve(angle, (angle - 3, angle + 3), side, *(LEVELS[k] for k in at), False, False)
        for angle, side, at in ((main_deg, "right", (4, 7, 10)), (lumbar_deg, "left", (10, 13, 15)))
    ]
    shapes = np.random.default_rng(person).normal(size=(17, 30))
    spine = SpineVisit(
        Verdict.GOOD, LEVELS, curves, leans, 2 * np.eye(17), shapes, np.ones(17), HEIGHTS, False
    )
    return Visit.of(LINE, VisitLabel.typed(name, subject, date), spine)


def said(*visits, findings=()):
    return summarise(LINE, History.of(visits[:-1], visits[-1]), findings)


def test_the_tilt_angle_leads_and_an_unchanged_back_stays_green():
    summary = said(visit("2025-01-01", 30), visit("2026-01-01", 31))
    assert summary.shade is Verdict.GOOD
    assert summary.lead[0].startswith("Vertebral tilt angle: 31° (95% interval 28 to 34°)")
    assert summary.lead[1].startswith("Unchanged since 2025-01-01")
    assert "Largest curve: 22°" in summary.beside and "radiographs" in summary.remarks


def test_a_doubt_of_the_levels_is_amber_but_leaves_the_angle_undoubted():
    now = visit("2026-01-01", 30)
    now = replace(now, spine=replace(now.spine, verdict=Verdict.DOUBTFUL))
    summary = said(now, findings=[BackDoubt.ONLY_COUNTED()])
    assert summary.shade is Verdict.DOUBTFUL and "only counted" in summary.doubts
    assert summary.lead[0].startswith("Vertebral") and summary.lead[0].endswith("Check the levels.")
    both = said(now, findings=[BackDoubt.ONLY_COUNTED(), BackDoubt.WIDE_INTERVAL()])
    assert both.lead[0].startswith("Doubtful")


def bent(angle_deg, levels=LEVELS):
    leans = -angle_deg / 2 * np.cos(np.pi * (np.arange(17) - 4) / 6)
    curve = TiltCurve(angle_deg, (0, 90), "right", *(levels[k] for k in (4, 7, 10)), False, False)
    shapes = np.random.default_rng(0).normal(size=(17, 30))
    return SpineVisit(
        Verdict.GOOD, levels, [curve], leans, np.eye(17), shapes, np.ones(17), HEIGHTS, False
    )


@pytest.mark.parametrize("growth", [0, 6, 25])
@pytest.mark.parametrize("first", ["T1", "T2"])
def test_a_change_is_the_same_whatever_each_visit_calls_the_bones(growth, first):
    levels = LEVELS if first == "T1" else tuple(Level)[Level.T2.rank :][:17]
    for pair in ((bent(30, levels), bent(30 + growth)), (bent(30), bent(30 + growth, levels))):
        change = compare_spines(*pair)
        assert change.judgement == ("progressed" if growth else "unchanged")
        assert change.largest.angle_deg == pytest.approx(growth, abs=0.1 * growth + 0.01)


def test_one_vertebra_that_a_fit_got_wrong_is_no_progression():
    later = bent(30)
    later.leans_deg[10] += 12
    assert compare_spines(bent(30), later).judgement == "unchanged"


def test_a_lesser_curve_that_grows_is_a_progression_too():
    summary = said(visit("2025-01-01", 30), visit("2026-01-01", 30, lumbar_deg=24))
    assert summary.shade is Verdict.FAILED
    assert "PROGRESSED since 2025-01-01: the left curve at L2 went from 15° to 24°" in str(summary)


def test_growth_too_slow_to_show_between_visits_shows_since_the_first():
    visits = [visit(f"{2022 + k}-01-01", 30 + 2 * k) for k in (2, 0, 1, 3, 4)]
    summary = said(*visits)
    assert summary.shade is Verdict.FAILED
    assert [line.split(":")[0] for line in summary.lead[1:]] == [
        "PROGRESSED since 2022-01-01",
        "Unchanged since 2025-01-01",
    ]


def test_another_persons_bones_allow_no_judgement_and_are_not_plotted():
    visits = visit("2025-01-01", 20, person=1, name="<b>"), visit("2026-01-01", 40)
    summary = said(*visits)
    assert summary.shade is Verdict.DOUBTFUL and "PROGRESSED" not in str(summary)
    assert "one person's" in summary.doubts
    section = history_section(History.of(visits[:1], visits[1]))
    assert "&lt;b&gt;" in section and "20°" not in section and "Jan 2025" not in section


def test_where_the_fit_fails_the_process_angle_stands_under_amber():
    this = visit("2026-01-01", 30)
    failed = replace(this, spine=replace(this.spine, verdict=Verdict.FAILED, curves=[], levels=()))
    summary = said(failed, findings=[BackFailure.NO_SPINE()])
    assert summary.shade is Verdict.DOUBTFUL and "Largest curve: 22°" in summary.lead[1]


def part_of(whole, first, curves):
    rows, spine = slice(LEVELS.index(first), None), whole.spine
    arrays = {x: getattr(spine, x)[rows] for x in ("leans_deg", "shapes", "sizes", "heights_mm")}
    covariance = spine.lean_covariance[rows, rows]
    cut = replace(spine, levels=LEVELS[rows], curves=curves, lean_covariance=covariance, **arrays)
    return replace(whole, spine=cut)


def limits(earlier, later):
    (comparison,) = History.of([earlier], later).comparisons
    return [finding.note for finding in comparison.spine.findings]


def test_a_sweep_that_shows_only_part_of_the_earlier_curve_is_not_judged():
    whole = visit("", 30)
    main, lumbar = whole.spine.curves
    part = part_of(whole, "T7", [replace(main, angle_deg=20, upper=Level.T7, at_end=True), lumbar])
    assert limits(whole, part) == limits(part, whole) == [FollowUp.COVERAGE]
    assert not limits(whole, part_of(whole, "T3", [main, lumbar]))


def test_no_curve_is_no_change_only_over_the_same_stretch_and_at_the_usual_setting():
    straight = part_of(visit("", 0, 0), "T1", [])
    assert not limits(straight, part_of(straight, "T2", []))
    assert limits(straight, part_of(straight, "L2", [])) == [FollowUp.COVERAGE]
    grown = replace(part_of(visit("", 19, 0), "T1", []), smallest_curve_deg=20)
    assert limits(straight, grown) == [FollowUp.SMALL_CURVES]


def test_sides_that_a_wrong_start_swapped_are_no_progression():
    mirrored = measure(Processes.at(LINE.processes.ras * (-1, 1, 1)))

    def progressed(*of_fit):
        later = Visit.of(mirrored.with_axes_judged(of_fit), "")
        return History.of([Visit.of(LINE, "")], later).has_progressed

    assert progressed(BackFailure.NO_SPINE())
    assert not progressed(BackFailure.UPSIDE_DOWN(start="neck"))


@pytest.mark.parametrize(
    ("earlier", "reason"),
    [(visit("2027-01-01", 30), "Check the dates"), (visit("", 30, subject="B"), "subject codes")],
)
def test_a_visit_that_cannot_have_come_before_is_refused(earlier, reason):
    with pytest.raises(InputError, match=reason):
        said(earlier, visit("2026-01-01", 30))
