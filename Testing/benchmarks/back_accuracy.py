"""Fit the simulated backs of backs.py, each with its person left out of the model.

    python Testing/benchmarks/back_accuracy.py SPINES VERTEBRAE CACHE [--count 40]

SPINES and VERTEBRAE are the folders that the shipped model is built from.
"""

import argparse
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from backs import EXTRAS, extra, pair
from registration_accuracy import summarise
from scipy.spatial import KDTree

from spineus.io.spines import read_body_centres, read_spines
from spineus.registration.back import fit_sweep
from spineus.scoliosis import measure_spine
from spineus.scoliosis.follow_up import compare_spines
from spineus.scoliosis.spine_visit import SpineVisit
from spineus.shape.build import fit_statistics
from spineus.shape.correspondence import match_spines
from spineus.shape.quality import without
from spineus.steps import finish


def lean_and_turn(rights):
    x, y, z = np.transpose(rights)
    return np.degrees([np.arctan2(-z, x), np.arctan2(y, x)])


def profile_errors(case, measurement):
    """Against the bends of the line through the true bodies."""
    names, centres = list(case["centres"]), np.array([*case["centres"].values()])
    _, forward, up = -np.gradient(centres, axis=0).T
    slopes = dict(zip(names, np.degrees(np.arctan2(forward, up)), strict=True))
    kyphosis = slopes["T4"] - slopes.get("T12", slopes["T11"])
    found = measurement.kyphosis_deg, measurement.lordosis_deg
    errors = np.abs(np.array(found, float) - (kyphosis, slopes["L5"] - slopes["L1"]))
    return dict(zip(("kyphosis_error_deg", "lordosis_error_deg"), errors, strict=True))


def score(case, measurement):
    """Each true vertebra that was swept is compared with the nearest fitted one."""
    if not measurement.vertebrae:
        return {"called_good": False, "failed": True}
    fit, turn, names = measurement.fit, case["patient_to_tracker"], list(case["rights"])
    first, last = sorted(map(names.index, case["swept"]))
    names = [name for name in names[first : last + 1] if name not in ("C7", "S1")]
    surfaces = [case["surfaces"][name] @ turn.T for name in names]
    nearest = KDTree(fit.spine.poses[:, :3, 3]).query([each.mean(axis=0) for each in surfaces])[1]
    found = [fit.model.levels[index] for index in nearest]
    fitted = lean_and_turn(fit.spine.poses[nearest, :3, 0] @ turn)
    true = lean_and_turn([case["rights"][name] for name in names])
    gaps = [fit.meshes[x].distances(each[:60]) for x, each in zip(found, surfaces, strict=True)]
    curve, angle = measurement.largest, np.ptp(true[0])
    low, high = curve.interval95_deg if curve else (0, 5)
    error, right = abs((curve.angle_deg if curve else 0) - angle), np.mean(np.equal(found, names))
    good = measurement.verdict == "good"
    return {
        "called_good": good,
        "angles_hold": measurement.angles_hold,
        "failed": False,
        "angle_error_deg": error,
        "inside_interval": low <= angle <= high,
        "interval_deg": high - low,
        "tilt_deg": np.abs(fitted - true)[0].mean(),
        "rotation_deg": np.abs(fitted - true)[1].mean(),
        "whole_rms_mm": np.sqrt(np.mean(np.concatenate(gaps) ** 2)),
        "levels_right": right,
        "good_with_wrong_angle": good and error > 7,
        "good_with_wrong_levels": good and right < 0.7,
    }


def run(pairs, extras, measure):
    """`measure` gives the `SpineMeasurement` of a case."""
    backs, changes = defaultdict(list), {"repeat": [], "progressed": []}

    def scored(name, case):
        measurement = measure(case)
        row = score(case, measurement) | profile_errors(case, measurement)
        notes = (each.note.name for each in measurement.findings)
        print(name, case["person"], *(f"{k}={v:.2f}" for k, v in row.items()), *notes, flush=True)
        return row, SpineVisit.of(measurement)

    for number, (first, second) in enumerate(pairs):
        (row, earlier), (again, later) = scored(number, first), scored(f"{number}b", second)
        thoracic = [name for name in first["rights"] if name.startswith("T")]
        group = f"twelve, from {thoracic[0]}" if thoracic[-1] == "T12" else "eleven or thirteen"
        backs[group] += row, again
        change, true = compare_spines(earlier, later), second["angle_deg"] - first["angle_deg"]
        measured = change.largest.angle_deg if change.largest else 0
        print(f"  {first['kind']}: {change.judgement}, {measured:.1f}°, likeness {change.likeness}")
        changes[first["kind"]].append(
            {word: change.judgement == word for word in type(change.judgement)}
            | {"any_curve_progressed": any(x.judgement == "progressed" for x in change.curves)}
            | {"error_deg": abs(measured - true)}
        )
    for name, case in extras:
        scored(name, case)
    for title, rows in (backs | changes).items():
        summarise(title, [row for row in rows if not row.get("failed")])
    print(sum(row["failed"] for rows in backs.values() for row in rows), "fits failed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("spines", "vertebrae", "cache"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--count", type=int, default=40)
    options = parser.parse_args()
    spines, singles = (finish(read_spines(x)) for x in (options.spines, options.vertebrae))
    del spines["s0009"]["S1"]
    matched = finish(match_spines(spines, singles))
    centres = read_body_centres(options.spines / "centroids.csv")
    model_without = cache(lambda names: fit_statistics(without(matched, names), centres))

    def measure(case):
        model = model_without(tuple(case["left_out"]))
        return measure_spine(finish(fit_sweep(case["scan"], case["start"], model=model)))

    options.cache.mkdir(exist_ok=True)
    pairs = (pair(number, options.spines, options.cache) for number in range(options.count))
    run(pairs, ((name, extra(name, options.spines, options.cache)) for name in EXTRAS), measure)


if __name__ == "__main__":
    main()
