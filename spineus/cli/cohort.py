"""`spineus cohort`: one command over a folder of scans, with one table of the results."""

import json
import shutil
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from spineus.archive import DATA
from spineus.cli import options
from spineus.cli.cohort_folder import CURVES, SUMMARY, CohortFolder, digest, folder_names
from spineus.cli.cohort_scans import own_options
from spineus.cli.cohort_table import Row, changes, summary_row
from spineus.cli.cohort_workers import Outcome, ScanJob, outcomes_of, workers
from spineus.cli.main import parse
from spineus.errors import InputError
from spineus.findings import Verdict
from spineus.io import points, write_csv, write_result
from spineus.io.formats import scans_in
from spineus.io.output import RESULT
from spineus.io.processes import read_visit
from spineus.report.curve_table import CURVE_COLUMNS, curve_rows
from spineus.scoliosis.visits import Visit
from spineus.steps import Progress, Steps


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", choices=("segment", "enhance", "register", "curve", "reconstruct"))
    parser.add_argument("folder", type=Path, help="scans, or folders of frames")
    options.add_output(parser)
    parser.add_argument(
        "--jobs", type=int, default=2, metavar="N", help="scans at once (default: 2)"
    )
    parser.add_argument(
        "--dask", metavar="ADDRESS", help="a Dask scheduler whose workers see the same folders"
    )
    parser.add_argument(
        "--table",
        type=Path,
        metavar="CSV",
        help="a row for each scan, with the columns scan, start, subject and date",
    )
    parser.epilog = "Other options, given after the folder, go to the command."
    parser.set_defaults(passed_on=[])


def run(arguments: Namespace) -> None:
    folder, results = arguments.folder.resolve(), arguments.out.resolve()
    scans = _scans(arguments, folder, results)
    # A mistyped option is refused once, and not for every scan.
    task = parse([arguments.task, str(folder), "--out", str(results), *arguments.passed_on])
    shared = [path for path in task.inputs if path != folder]
    words = [_without_path(word, shared) for word in arguments.passed_on]
    library = [*sorted(DATA.parent.rglob("*.py")), DATA]
    settings = digest([arguments.task, *words], [*shared, *library])
    relative = [scan.relative_to(folder) for scan in scans]
    names, table = folder_names(relative), arguments.table
    own = own_options(table, arguments.task, relative) if table else [()] * len(scans)
    with (
        options.output(arguments, [*scans, *shared]) as out,
        workers(arguments.jobs, arguments.dask),
    ):
        work = out / "work"
        work.mkdir()
        jobs = [
            ScanJob(
                arguments.task,
                tuple(arguments.passed_on),
                own[n],
                settings,
                scan,
                name,
                work / str(n),
            )
            for n, (scan, name) in enumerate(zip(scans, names, strict=True))
        ]
        try:
            kept = CohortFolder(results, arguments.overwrite, shared)
            rows = options.with_progress(_run_all(jobs, kept))
        except KeyboardInterrupt:
            print("Stopped. Finished scans are kept: run the same command again to go on.")
            raise
        shutil.rmtree(work)
        named = [
            {"row": number, "scan": job.scan.relative_to(folder).as_posix(), **row}
            for number, (job, row) in enumerate(zip(jobs, rows, strict=True), 1)
        ]
        if arguments.task == "curve":
            visits = _visits(jobs, rows, results)
            for number, change in changes(visits).items():
                named[number] |= change
            curves = [
                {"row": named[number]["row"], **row}
                for number, visit in visits.items()
                for row in curve_rows(visit)
            ]
            write_csv(out / CURVES, curves, ("row", *CURVE_COLUMNS))
        write_csv(out / SUMMARY, named, ("scan", "status", "message", "row"))
        # A message may name its file, and only the table may do that.
        unnamed = [{key: row[key] for key in row if key != "message"} for row in rows]
        write_result(out, {"command": arguments.task, "options": words, "scans": unnamed})
    for row in (row for row in named if row.get("progressed")):
        print(f"{row['scan']}: {row['change']}")
    ran = sum(row["status"] == "ran" for row in rows)
    print(f"Analysed {ran} of {len(rows)}. See {arguments.out / SUMMARY}.")


def _visits(jobs: list[ScanJob], rows: list[Row], results: Path) -> dict[int, Visit]:
    """Those with either angle, by the number of their row."""
    return {
        number: read_visit(results / job.name)
        for number, (job, row) in enumerate(zip(jobs, rows, strict=True))
        if {row.get("verdict"), row.get("spine_verdict")} - {None, Verdict.FAILED}
    }


def _scans(arguments: Namespace, folder: Path, results: Path) -> list[Path]:
    if arguments.jobs < 1:
        raise InputError(f"--jobs is {arguments.jobs}; give 1 or more.")
    if arguments.passed_on and not folder.is_dir():
        raise InputError(f"{arguments.folder} is no folder. Name the folder before any option.")
    if results == folder:
        raise InputError("The results would take the names of the scans. Choose another folder.")
    scans = scans_in(folder, points.SUFFIXES if arguments.task == "curve" else (), skip=results)
    scans = [scan for scan in scans if not arguments.table or scan != arguments.table.resolve()]
    if not scans:
        raise InputError(f"{arguments.folder} holds no scans. Name the folder that does.")
    return scans


def _without_path(word: str, paths: list[Path]) -> str:
    option, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
    return f"{option}{equals}FILE" if Path(value) in paths else word


def _run_all(jobs: list[ScanJob], kept: CohortFolder) -> Steps[list[Row]]:
    earlier, outcomes = kept.earlier(), dict[str, Outcome]()
    for job in (job for job in jobs if job.name in earlier):
        yield Progress(len(outcomes) / len(jobs), "Checking earlier results")
        if earlier[job.name] == job.request() and kept.can_stay(job.name):
            outcomes[job.name] = Outcome(job, "ran")
    names = {*earlier, *(job.name for job in jobs)}
    kept.refuse_others(sorted(names - outcomes.keys()))
    if outcomes:
        print(f"{len(outcomes)} of {len(jobs)} scans were already analysed in this way.")
    with closing(outcomes_of([job for job in jobs if job.name not in outcomes])) as coming:
        for outcome in coming:
            job = outcome.job
            if outcome.status == "ran":
                kept.keep(job.name, job.scratch, outcome.request, job.scan)
            outcomes[job.name] = outcome
            yield Progress(len(outcomes) / len(jobs), f"{len(outcomes)} of {len(jobs)} scans")
    ran = {name for name, outcome in outcomes.items() if outcome.status == "ran"}
    if not ran:
        raise InputError(f"No scan could be analysed. The first: {outcomes[jobs[0].name].message}")
    kept.drop(names - ran)
    return [_row(outcomes[job.name], kept.path / job.name) for job in jobs]


def _row(outcome: Outcome, results: Path) -> Row:
    if outcome.status != "ran":
        return {"status": outcome.status, "message": outcome.message}
    return {"status": "ran"} | summary_row(json.loads((results / RESULT).read_bytes()))
