"""The angle from simulated sweeps of real backs, against the angle from their true tips.

    python Testing/benchmarks/sweeps.py ../shared/data/spines [--count 20] [--cache DIR]

Sweeps come in pairs over one patient, in opposite directions and in arbitrary tracker axes, so
that the pair also shows how well the angle repeats.
"""

import argparse
import csv
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from spineus.io import read_labels, read_sweep, write_scan
from spineus.scoliosis import VERTEBRAE, Processes, measure, measure_or_fail, survey_sweep
from spineus.scoliosis.visits import Visit, compare
from spineus.segmentation import find_processes
from spineus.simulation import Back, Patient, Scanner, Tissue, simulate_sweep
from spineus.steps import finish


@cache
def backs(folder):
    with (folder / "index.csv").open() as stream:
        rows = [row for row in csv.DictReader(stream) if len(row["levels_whole"].split()) >= 16]
    maps = [read_labels(next(folder.glob(f"{row['subject']}*"))) for row in rows]
    return [Back.from_labels(each.labels, each.ijk_to_ras) for each in maps]


def case(number, spines, folder):
    """A sweep, where it started, its true tips, and the turn from patient to tracker."""
    path, start = folder / f"{number}.igs.nrrd", ("sacrum", "neck")[number % 2]
    if not path.exists():
        person, random = np.random.default_rng(number // 2), np.random.default_rng([1, number])
        patient = Patient(
            backs(spines)[number // 2 % len(backs(spines))],
            Tissue.random(person),
            number // 2,
            bend_mm=person.uniform(0, 18),
            bend_period_mm=person.uniform(280, 450),
            bend_phase=person.uniform(0, 2 * np.pi),
        )
        sweep = finish(simulate_sweep(patient, Scanner.random(random), random, frames=360))
        turn = np.eye(4)
        turn[:3, :3] = Rotation.from_quat(random.normal(size=4)).as_matrix()
        order = np.arange(360)[:: 1 if start == "sacrum" else -1]
        np.savez(path.with_suffix(".npz"), tips=list(sweep.tips.values()), turn=turn[:3, :3])
        write_scan(path, replace(sweep.scan, poses=turn @ sweep.scan.poses).frames(order))
    truth = np.load(path.with_suffix(".npz"))
    return read_sweep(path), start, truth["tips"], truth["turn"]


def largest_angle(measurement):
    return measurement.largest.angle_deg if measurement.largest else 0.0


def naming(processes, tips, turn):
    """Shares of the counted levels, when the user names the lowest point rightly."""
    heights = (processes.ras @ turn)[:, 2]
    nearest = np.abs(heights[:, None] - tips[:, 2]).argmin(axis=1)
    true = [VERTEBRAE[VERTEBRAE.index("L5") + 1 - len(tips) + k] for k in nearest]
    counted = measure(processes.named(heights.argmin(), true[heights.argmin()])).levels
    pairs = [(level, truth) for level, truth in zip(counted, true, strict=True) if level]
    right = np.array([level.rstrip("?") == truth for level, truth in pairs])
    plain = np.array(["?" not in level for level, _ in pairs])
    return {
        "rightly_named": right.mean(),
        "named_without_mark": plain.mean(),
        "misnamed_without_mark": np.mean(~right & plain),
    }


def score(processes, tips, turn):
    measured, true = measure_or_fail(processes), measure(Processes.at(tips))
    row = {"true_deg": largest_angle(true), "called_good": measured.verdict == "good"}
    if measured.verdict == "failed":
        return measured, row | {"angle_error_deg": 20, "sideways_mm": 20, "wrongly_good": False}
    line = (measured.line_ras @ turn)[::-1]
    row["angle_error_deg"] = abs(largest_angle(measured) - largest_angle(true))
    row["sideways_mm"] = np.abs(np.interp(tips[:, 2], line[:, 2], line[:, 0]) - tips[:, 0]).mean()
    row |= naming(processes, tips, turn)
    row["wrongly_good"] = row["called_good"] and row["angle_error_deg"] > 5
    if true.largest:
        # The measured curve on the same side that lies nearest to the true one.
        alike = [c for c in measured.curves if c.convex_side == true.largest.convex_side]
        apart = [abs((c.apex.ras @ turn)[2] - true.largest.apex.ras[2]) for c in alike]
        low, high = alike[np.argmin(apart)].interval95_deg if alike else (0, 5)
        row |= {"covered": low <= row["true_deg"] <= high, "interval_deg": high - low}
    return measured, row


def summarise(cases):
    rows, visits = [], []
    for number, (processes, tips, turn) in enumerate(cases):
        measured, row = score(processes, tips, turn)
        visits.append(measured)
        if number % 2 and all(each.stretches for each in visits[-2:]):
            row["repeat_deg"] = np.ptp([largest_angle(each) for each in visits[-2:]])
            changes = compare(*(Visit.of(each, "") for each in visits[-2:]))
            row["false_change"] = any(change.exceeds_uncertainty for change in changes)
        print(number, *(f"{key}={value:.2f}" for key, value in row.items()))
        rows.append(row)
    for key in dict.fromkeys(key for row in rows for key in row):
        values = np.array([row[key] for row in rows if key in row], float)
        print(f"{key}: mean {values.mean():.2f}, largest {values.max():.2f}, of {len(values)}")


def surveyed(number, spines, folder):
    scan, start, tips, turn = case(number, spines, folder)
    return finish(survey_sweep(finish(find_processes(scan)), start)).processes, tips, turn


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spines", type=Path, help="label maps, with an index.csv")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--cache", type=Path, help="keep the simulated sweeps in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.cache or Path(scratch)
        folder.mkdir(exist_ok=True)
        summarise(surveyed(number, options.spines, folder) for number in range(options.count))
