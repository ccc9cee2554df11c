"""`spineus evaluate`: results against anyone's own references."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from spineus.cli.options import (
    add_output,
    add_parameters,
    add_scan_options,
    load_scan,
    output,
    with_progress,
)
from spineus.cli.train import FOLDER_HELP, open_study, require_scikit_learn
from spineus.errors import InputError
from spineus.io import write_result
from spineus.io.examples import Case, files_of, find_cases
from spineus.io.references import REFERENCES, read_references
from spineus.registration import DIRECTIONS
from spineus.registration.evaluation import ArmResult, run_arms
from spineus.registration.levels import whole_spine
from spineus.report.angle_agreement import write_angle_report
from spineus.report.experiment import write_experiment
from spineus.report.study import write_study_report
from spineus.report.study_words import cautions
from spineus.scan import find_field
from spineus.segmentation import METHODS, SegmentationParameters, load_classifier
from spineus.steps import Steps, portion
from spineus.study.angles import read_angle_pairs
from spineus.study.scoring import Standing, score_study


def add_arguments(parser: ArgumentParser) -> None:
    tasks = parser.add_subparsers(dest="task", metavar="TASK", required=True)
    labels = tasks.add_parser(
        "segmentation", help="a classifier against raters or labels, person by person"
    )
    labels.add_argument("folder", type=Path, metavar="STUDY", help=FOLDER_HELP)
    labels.add_argument("--classifier", type=Path, metavar="NPZ", help="one from 'spineus train'")
    labels.add_argument(
        "--cross-validate",
        action="store_true",
        help="train on two thirds of the people and test on the rest, three times over",
    )
    labels.add_argument(
        "--against",
        type=Path,
        metavar="NPZ",
        help="a second classifier, used as it is, for a paired comparison; or default, or lda",
    )
    labels.add_argument(
        "--rater", metavar="NAME", help="whose ratings are the reference (default: the consensus)"
    )
    angles = tasks.add_parser("angles", help="measured angles against your own, such as Cobb's")
    angles.add_argument(
        "results", type=Path, metavar="RESULTS", help="a folder of results of 'spineus curve'"
    )
    angles.add_argument(
        "table", type=Path, metavar="CSV", help="each scan's name, and its angle in degrees"
    )
    add_output(angles)
    landmarks = tasks.add_parser(
        "registration", help="landmark errors of each filter, with t-tests (Hacihaliloglu 2013)"
    )
    landmarks.add_argument(
        "folder",
        type=Path,
        metavar="FOLDER",
        help="volumes, each beside NAME.mrk.json, or CT labels in NAME-bones.nii.gz",
    )
    landmarks.add_argument(
        "--level", type=str.upper, help='for volumes with no "level" in NAME.json'
    )
    landmarks.add_argument(
        "--cranial", type=str.upper, choices=DIRECTIONS, help='likewise, for "cranial"'
    )
    landmarks.add_argument("--model", type=Path, metavar="NPZ", help="a model from build-model")
    for task in (labels, landmarks):
        add_output(task)
        add_scan_options(task)
    add_parameters(labels, SegmentationParameters)


def run(arguments: Namespace) -> None:
    tasks = {"segmentation": _segmentation, "angles": _angles, "registration": _registration}
    print(f"{tasks[arguments.task](arguments)} See {arguments.out / 'report.html'}.")


def _segmentation(arguments: Namespace) -> str:
    parameters = SegmentationParameters.from_values(vars(arguments))
    given, study = load_classifier(arguments.classifier, parameters.method), open_study(arguments)
    other = arguments.against
    if other is not None:
        other = (
            load_classifier(method=str(other)) if str(other) in METHODS else load_classifier(other)
        )
    if arguments.cross_validate:
        require_scikit_learn()
    with output(arguments, study.inputs()) as out:
        score = partial(score_study, study, parameters=parameters, rater=arguments.rater)
        scores = with_progress(score(given, cross_validate=arguments.cross_validate))
        write_study_report(out, scores, with_progress(score(other)) if other else None)
    fair = len(scores.having(Standing.FAIR))
    count = f"Evaluated {len(scores.frames)} frames, of which {fair} count in the headline."
    return "\n".join([*cautions(scores), count])


def _angles(arguments: Namespace) -> str:
    with output(arguments) as out:
        write_angle_report(out, pairs := read_angle_pairs(arguments.results, arguments.table))
    return f"Compared {len(pairs)} angles."


def _registration(arguments: Namespace) -> str:
    cases = find_cases(arguments.folder, REFERENCES)
    with output(arguments, files_of(cases)) as out:
        write_result(out, result := _experiment(cases, arguments, out))
    left_out = f", and left out {result['left_out']}" if result["left_out"] else ""
    return f"Evaluated {result['scans']} scans{left_out}."


def _experiment(cases: list[Case], arguments: Namespace, out: Path) -> dict[str, Any]:
    model = whole_spine(arguments.model)
    stated = {x.name: (x.level or arguments.level, x.cranial or arguments.cranial) for x in cases}
    for name, both in stated.items():
        if not all(both):
            raise InputError(
                f"{name} has no level or no head direction. Give --level and --cranial, "
                'or write NAME.json like {"level": "L3-L4", "cranial": "S"}.'
            )

    def arms_of(case: Case) -> Steps[list[ArmResult]]:
        scan = load_scan(case.scan, arguments)
        scan = scan if case.spacing_mm is None else scan.with_spacing(case.spacing_mm)
        given = scan, find_field(scan, arguments.beam), *stated[case.name]
        marks = yield from portion(read_references(case.reference, *given), 0, 0)
        return (yield from run_arms(case.name, *given, marks, model))

    record = {key: model.record.get(key) for key in ("spineus", "people")}
    return {**with_progress(write_experiment(out, cases, arms_of)), "model": record}
