"""`spineus demo`: every pipeline, on scans that it simulates."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from spineus import NOTICE
from spineus.cli.options import add_output, output, with_progress
from spineus.io import write_result, write_scan
from spineus.parameters import used_values
from spineus.planning import PlanParameters, plan_injection
from spineus.registration import RegistrationParameters, register
from spineus.registration.back import fit_sweep
from spineus.registration.bone import BoneParameters
from spineus.report.curve import write_curve_report
from spineus.report.fit import write_fit
from spineus.report.segmentation import summary, write_segmentation_result
from spineus.report.spine import FittedSweep
from spineus.scan import Scan
from spineus.scoliosis import measure_or_fail, measure_spine, survey_sweep
from spineus.scoliosis.naming import named_by, spinous_tips
from spineus.segmentation import find_processes, segment
from spineus.simulation import (
    SAMPLE_CRANIAL,
    SAMPLE_LEVEL,
    sample_frame,
    sample_sweep,
    sample_volume,
)


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser)


def run(arguments: Namespace) -> None:
    with output(arguments) as out:
        frame, volume = sample_frame().scan, with_progress(sample_volume()).scan
        write_scan(out / "frame.nrrd", frame)
        write_scan(out / "volume.nrrd", volume)

        segmentation = with_progress(segment(frame))
        (out / "segmentation").mkdir()
        write_segmentation_result(out / "segmentation", segmentation)

        fit = with_progress(register([volume], SAMPLE_LEVEL, SAMPLE_CRANIAL))
        parameters = used_values(RegistrationParameters(), BoneParameters(), PlanParameters())
        record = {"stated_cranial": SAMPLE_CRANIAL, "landmarks": [], "parameters": parameters}
        (out / "registration").mkdir()
        plan = with_progress(plan_injection(fit))
        with_progress(write_fit(out / "registration", fit, plan, record))

        sweep = with_progress(sample_sweep()).scan
        write_scan(out / "sweep.igs.nrrd", sweep)
        (out / "scoliosis").mkdir()
        curves = _measure_curves(out / "scoliosis", sweep)

        outcome = {"segmentation": summary(segmentation), "registration": fit.verdict}
        write_result(out, {"notice": NOTICE, "simulated": True, **outcome, "scoliosis": curves})
    print(f"Simulated frame: {summary(segmentation)} See {arguments.out / 'segmentation'}.")
    print(f"Simulated volume: the fit is {fit.verdict}. See {arguments.out / 'registration'}.")
    print(f"Simulated sweep: {curves} See {arguments.out / 'scoliosis'}.")


def _measure_curves(folder: Path, sweep: Scan) -> str:
    found = with_progress(find_processes(sweep))
    survey = with_progress(survey_sweep(found, "sacrum"))
    spine = measure_spine(with_progress(fit_sweep(sweep, "sacrum", field=found.field)))
    measurement = measure_or_fail(named_by(survey.processes, spinous_tips(spine.fit)))
    fitted = FittedSweep(spine, sweep, found.field)
    return write_curve_report(folder, measurement, survey.projection, spine=fitted).lead[0]
