"""`spineus curve`: the angles of scoliosis from a tracked sweep, or from points."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from spineus.cli import options
from spineus.cli.reconstruct import add_start
from spineus.errors import InputError
from spineus.findings import Verdict
from spineus.findings.curve import Failure
from spineus.io import points
from spineus.io.processes import read_processes, read_visit
from spineus.network import shipped_predictor
from spineus.parameters import used_values
from spineus.registration import Fit
from spineus.registration.back import fit_back
from spineus.registration.sweep import SweepObservation, observe_sweep
from spineus.report.curve import write_curve_report
from spineus.report.curve_summary import Summary
from spineus.report.spine import FittedSweep
from spineus.scan import find_field
from spineus.scan.axes import is_sagittal, sweep_axes
from spineus.scoliosis import (
    CurveParameters,
    Measurement,
    Processes,
    measure,
    measure_or_fail,
    measure_spine,
    placed_on,
    survey_sweep,
    transverse_axes,
)
from spineus.scoliosis.history import in_order
from spineus.scoliosis.naming import NAMEABLE, can_name_points, name_at_tip, named_by, spinous_tips
from spineus.scoliosis.survey import ProjectionParameters, survey_sagittal
from spineus.scoliosis.visits import VisitLabel
from spineus.segmentation import SegmentationParameters, find_processes, load_classifier
from spineus.shape import Level
from spineus.steps import Steps, portion


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "scan", type=Path, help="a PLUS sequence, or points: .mrk.json, .fcsv, .csv"
    )
    options.add_output(parser)
    add_start(parser)
    parser.add_argument(
        "--no-fit",
        dest="fit",
        action="store_false",
        help="measure only the spinous process angle, which is quicker",
    )
    parser.add_argument("--level", help="the level of one point, from which the others are counted")
    parser.add_argument(
        "--point",
        type=int,
        default=1,
        metavar="N",
        help="the point that --level names (default: 1)",
    )
    parser.add_argument(
        "--coordinates", type=str.upper, choices=("LPS", "RAS"), help="of a table with x, y and z"
    )
    parser.add_argument(
        "--sweep", type=Path, metavar="FILE", help="the sweep that the points were placed on"
    )
    parser.add_argument("--visit", default="", metavar="TEXT", help="this visit's name")
    parser.add_argument("--subject", default="", metavar="CODE", help="a study code, not a name")
    parser.add_argument("--date", default="", metavar="YYYY-MM-DD", help="when the scan was made")
    parser.add_argument(
        "--earlier",
        type=Path,
        action="append",
        metavar="DIR",
        help="a result to compare with; give it once for each earlier visit",
    )
    parser.add_argument("--classifier", type=Path, metavar="NPZ", help="as for 'spineus segment'")
    options.add_sweep_options(parser)
    options.add_parameters(parser, CurveParameters, ProjectionParameters, SegmentationParameters)


def run(arguments: Namespace) -> None:
    parameters = CurveParameters.from_values(vars(arguments))
    label = VisitLabel.typed(arguments.visit, arguments.subject, arguments.date)
    earlier = in_order([read_visit(path) for path in arguments.earlier or ()], label)
    with options.output(arguments) as out:
        write = partial(write_curve_report, out, visit=label, earlier=earlier)
        if arguments.scan.suffix.lower() in points.SUFFIXES:
            summary = write(measure(_named(_from_points(arguments), arguments), parameters))
        elif arguments.sweep:
            raise InputError(
                "--sweep goes with a file of points. Give the points, or leave it out."
            )
        else:
            summary = _from_sweep(arguments, parameters, write)
    print(summary)
    print(f"See {arguments.out / 'report.html'}.")


def _from_sweep(
    arguments: Namespace, parameters: CurveParameters, write: Callable[..., Summary]
) -> Summary:
    segmenting = SegmentationParameters.from_values(vars(arguments))
    depth = ProjectionParameters.from_values(vars(arguments))
    classifier = load_classifier(arguments.classifier, segmenting.method)
    scan = options.load_sweep(arguments.scan, arguments)
    field = find_field(scan, arguments.beam)
    axes = (sweep_axes if arguments.start else transverse_axes)(scan, field, arguments.start)
    processes, used = _named(Processes((), axes), arguments), {}  # a wrong level is refused early
    if sagittal := is_sagittal(scan, field, axes):
        projection = options.with_progress(survey_sagittal(scan, field, axes, depth)).projection
    else:
        found = options.with_progress(find_processes(scan, segmenting, classifier, field))
        survey = options.with_progress(survey_sweep(found, arguments.start, depth))
        processes, projection = _named(survey.processes, arguments), survey.projection
        values, model = used_values(found.parameters), found.classifier_record
        used = {"parameters": values, "record": {"classifier": model}}
    spine = None
    if arguments.start and arguments.fit:
        seen = options.with_progress(observe_sweep(scan, field, axes, shipped_predictor()))
        spine = measure_spine(options.with_progress(_fit(seen, processes, arguments)), parameters)
        if can_name_points(spine.findings):
            processes = named_by(processes, spinous_tips(spine.fit))
    measurement = measure_or_fail(processes, parameters)
    if sagittal:
        measurement = Measurement.failed(processes, parameters, Failure.SAGITTAL())
    return write(measurement, projection, spine=spine and FittedSweep(spine, scan, field), **used)


def _fit(seen: SweepObservation, processes: Processes, arguments: Namespace) -> Steps[Fit]:
    """Only a first fit can tell which vertebra the named point belongs to."""
    fit = yield from portion(fit_back(seen), 0, 0.5 if arguments.level else 1)
    if not arguments.level or fit.verdict is Verdict.FAILED:
        return fit
    # A sweep without points has its vertebrae counted from its start instead.
    mobile = (tip for level, tip in spinous_tips(fit).items() if level is not Level.S1)
    tips = sorted(mobile, key=lambda tip: tip @ seen.axes.course)
    marked = (processes if processes.points else Processes.at(tips)).named(
        arguments.point - 1, arguments.level
    )
    # From a point on the neck, the count is carried down to the first vertebra of the model.
    counted = measure_or_fail(marked).levels
    counted[arguments.point - 1] = marked.points[arguments.point - 1].level
    usable = [k for k, level in enumerate(counted) if level in NAMEABLE]
    if not usable:
        return fit
    nearest = min(usable, key=lambda k: abs(k + 1 - arguments.point))
    name = name_at_tip(fit, marked.ras[nearest], str(counted[nearest]))
    return (yield from portion(fit_back(seen, name=name), 0.5, 1))


def _from_points(arguments: Namespace) -> Processes:
    processes = read_processes(arguments.scan, arguments.coordinates)
    if arguments.sweep and not processes.axes.of_sweep:
        scan = options.load_sweep(arguments.sweep, arguments)
        axes = sweep_axes(scan, find_field(scan, arguments.beam), arguments.start)
        return placed_on(processes, scan, axes)
    if arguments.start and not processes.axes.of_sweep:
        print("--start is not used. If the points were placed on a sweep, add --sweep FILE.")
        return processes
    return processes.started_at(arguments.start or processes.axes.start)


def _named(processes: Processes, arguments: Namespace) -> Processes:
    if arguments.level is None:
        return processes
    if processes.axes.start is None:
        raise InputError("Levels cannot be counted without knowing which way is up. Add --start.")
    return processes.named(arguments.point - 1, arguments.level) if processes.points else processes
