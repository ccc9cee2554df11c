"""The experiment of Hacihaliloglu 2013 on the user's own volumes and landmarks."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from spineus.errors import InputError
from spineus.io import read_scan, write_result
from spineus.io.examples import Case
from spineus.io.references import read_references
from spineus.registration.evaluation import ArmResult, run_arms
from spineus.report.experiment import write_experiment
from spineus.scan import find_field
from spineus.shape import SpineModel
from spineus.steps import Progress, Steps, in_background, portion


def run_experiment(cases: Sequence[Case], model: SpineModel, folder: Path) -> Steps[None]:
    arms_of = partial(_arm_results, model=model)
    write_result(folder, (yield from write_experiment(folder, cases, arms_of)))


def _arm_results(case: Case, model: SpineModel) -> Steps[list[ArmResult]]:
    if case.level is None or case.cranial is None:
        example = '{"level": "L3-L4", "cranial": "S"}'
        raise InputError(f"Save {case.name}.json beside it, with text like {example}.")
    read = partial(read_scan, case.scan, case.spacing_mm, volume=True)
    scan = yield from in_background(read, Progress(0, "Reading the volume"))
    field = find_field(scan)
    reading = read_references(case.reference, scan, field, case.level, case.cranial)
    marks = yield from portion(reading, 0, 0)
    return (yield from run_arms(case.name, scan, field, case.level, case.cranial, marks, model))
