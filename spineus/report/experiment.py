"""The registration experiment over a folder of scans, as CSV, an SVG plot and one page."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from spineus.errors import InputError
from spineus.io import write_csv
from spineus.io.examples import Case
from spineus.io.references import NoTruthError, holds_bones
from spineus.registration.evaluation import ARMS, ArmResult, errors_of, paired_tests
from spineus.report import page as html
from spineus.report.evaluation import saved_plot, saved_table, write_page
from spineus.report.plots import box_plot
from spineus.segmentation.evaluation import described
from spineus.steps import Steps, portion

BY_OWN_BONES = (
    "In {} of the scans, the landmarks lie on the patient's own bones as fitted to that same scan. "
    "An error that both fits share does not show."
)
LEFT_OUT = (
    "Scans whose own bones gave no good fit are left out: {}, listed in left-out.csv. "
    "They may be the hardest, so the errors below may be too small."
)


def write_experiment(
    folder: Path, cases: Sequence[Case], arms_of: Callable[[Case], Steps[list[ArmResult]]]
) -> Steps[dict[str, Any]]:
    """Run it and write its landmark errors. The counts and tables are for result.json."""
    results, used, left_out = [], [], []
    for done, case in enumerate(cases):
        try:
            results += yield from portion(arms_of(case), done / len(cases), (done + 1) / len(cases))
            used.append(case)
        except NoTruthError as error:
            left_out.append({"case": case.name, "why": str(error)})
        except InputError as error:
            raise InputError(f"{case.name}: {error}") from error
    if not used:
        raise InputError("{case}: {why}".format_map(left_out[0]))
    if left_out:
        write_csv(folder / "left-out.csv", left_out)
    by_own_bones = sum(holds_bones(case.reference) for case in used)
    notes = {BY_OWN_BONES: by_own_bones, LEFT_OUT: len(left_out)}
    return {
        "scans": len(used),
        "people": len({case.person for case in used}),
        "by_own_bones": by_own_bones,
        "left_out": len(left_out),
        **_write_errors(folder, results, [note.format(n) for note, n in notes.items() if n]),
    }


def _write_errors(folder: Path, results: Sequence[ArmResult], notes: list[str]) -> dict[str, Any]:
    summary = [
        {"level": level, "arm": arm, **described(errors)}
        for level in (*sorted({each.level for each in results}), "all")
        for arm in ARMS
        if (errors := errors_of(results, arm, level))
    ]
    tests = [{"arm": arm, "p": p} for arm, p in paired_tests(results).items()]
    boxes = box_plot({arm: errors_of(results, arm) for arm in ARMS}, "RMS landmark error, mm")
    write_csv(folder / "cases.csv", map(asdict, results))
    write_page(
        folder,
        "Registration against the reference landmarks",
        *map(html.paragraph, notes),
        saved_plot(folder, "errors", boxes, "Every fit counts, whatever its verdict."),
        html.section("RMS landmark error, mm", saved_table(folder, "summary", summary)),
        html.section(
            f"Paired t-test against {next(iter(ARMS))}", saved_table(folder, "t-tests", tests)
        ),
    )
    return {"rms_mm": summary, "paired_t_tests": tests}
