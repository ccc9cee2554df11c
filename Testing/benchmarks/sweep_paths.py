"""Check targets and needle paths against the true bone of simulated tracked sweeps.

    python Testing/benchmarks/sweep_paths.py DATA CACHE [--count 42] [--first 0]

The backs are those of backs.py, swept between T11 and the sacrum. Every second one is scoliotic,
and every third sweep is sagittal.
"""

from collections import defaultdict
from functools import partial
from types import SimpleNamespace

import numpy as np
from backs import back, visit
from own_volumes import OwnVolumes
from path_safety import Truth, report, tally_bone

from spineus.planning import plan_injection
from spineus.registration import patient_model, register_sweep
from spineus.simulation import Course
from spineus.steps import finish

ENDS = ("S1", "T11")
TRANSVERSE = Course(levels=ENDS, below_mm=40), 200
SAGITTAL = Course(levels=ENDS, below_mm=40, passes_mm=(-18, 0, 18), sagittal=True), 240


def simulated(number, spines):
    patient, people = back(number, spines, scoliotic=bool(number % 2))
    kind, course = ("sagittal", SAGITTAL) if number % 3 == 2 else ("transverse", TRANSVERSE)
    case = visit(patient, people, np.random.default_rng([3, number]), *course)
    turn = np.eye(4)
    turn[:3, :3] = case["patient_to_tracker"]
    truth = {x: mesh.moved(turn) for x, mesh in list(patient.spine.meshes.items())[-10:]}
    model = finish(patient_model(truth, "L3-L4"))
    return SimpleNamespace(
        **case, number=number, kind=kind, truth=truth, model=model, level="L3-L4", flexed=False
    )


def main():
    volumes, options = OwnVolumes.from_command_line(__doc__, count=42)
    counts = defaultdict(lambda: defaultdict(list))
    for number in range(options.first, options.first + options.count):
        case = volumes.cached(
            f"sweep-{number}", partial(simulated, number, options.data / "spines")
        )
        model = volumes.model_without(*case.left_out, highest="T1")
        fit = finish(register_sweep(case.scan, case.start, model=model))
        counts["called good"][case.kind].append(fit.verdict == "good")
        if fit.verdict == "good":
            truth = Truth(case, fit, case.model)
            tally_bone(counts, truth.covered(finish(plan_injection(fit))), truth, f", {case.kind}")
    report(counts)


if __name__ == "__main__":
    main()
