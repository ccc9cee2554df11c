"""Fit simulated volumes of real spines, each with its person left out of the model.

    python Testing/benchmarks/registration_accuracy.py DATA CACHE [--count 148] [--first 0]

The volumes are those of own_volumes.py. Each is also fitted with its own bones, as a CT in the
other posture would give them.
"""

import json

import numpy as np
from own_volumes import OwnVolumes

from spineus.registration import patient_model, register, register_bones
from spineus.steps import finish


def measure(case, fit):
    row = {}
    for part in ("seen", "whole"):
        gaps = [fit.meshes[x].distances(p[:500]) for x, p in getattr(case, part).items() if len(p)]
        row[f"{part}_rms_mm"] = np.sqrt(np.mean(np.concatenate(gaps) ** 2))
    errors = np.linalg.norm([joint.ras for joint in fit.joints] - case.facets, axis=1)
    radii = np.array([joint.radius95_mm for joint in fit.joints])
    right, good = row["seen_rms_mm"] <= 3.5 and errors.max() <= 8, fit.verdict == "good"
    return row | {
        "facet_mm": errors.mean(),
        "radius95_mm": radii.mean(),
        "inside_radius95": np.mean(errors <= radii),
        "right": right,
        "called_good": good,
        "level_seen": fit.level_seen,
        "wrongly_called_good": good and not right,
    }


def summarise(title, rows):
    if rows:
        means = {key: round(float(np.mean([row[key] for row in rows])), 3) for key in rows[0]}
        print(title, json.dumps({"cases": len(rows), **means}))


def with_own_bones(case, fit):
    model = finish(patient_model(case.in_other_posture, case.level))
    return measure(case, finish(register_bones(fit.bones, case.level, "S", model=model)))


def report(rows, own):
    for letter, title in (("L5", "L5-S1"), ("T1", "T11-T12 and T12-L1")):
        summarise(title, [row for level, row in rows if level.startswith(letter)])
    summarise("L1-L2 to L4-L5", [row for level, row in rows if level[:2] not in ("L5", "T1")])
    summarise("own bones", own)


def main():
    volumes, options = OwnVolumes.from_command_line(__doc__)
    rows, own = [], []
    for case in volumes.cases(options.count, options.first):
        fit = finish(register([case.scan], case.level, "S", model=volumes.model_without(case.name)))
        rows.append((case.level, measure(case, fit)))
        own.append(with_own_bones(case, fit))
    report(rows, own)


if __name__ == "__main__":
    main()
