"""Set the verdict's limits for a predictor, and write them into its file.

    python Testing/benchmarks/calibrate_limits.py DATA CACHE PREDICTOR.npz [--count 40]

The fits are to the volumes of own_volumes.py, each also tried upside down, and to volumes that hold
no spine. Each limit keeps clear of the worst wrong case, and is never less than a share of the
median right one, since a few dozen volumes show too few wrong cases.
"""

from dataclasses import replace

import numpy as np
from own_volumes import OwnVolumes
from registration_accuracy import measure

from spineus.network import Network, write_limits
from spineus.registration import register
from spineus.steps import finish

NO_SPINE_SHARE, FAINT_SHARE, LEAD_SHARE = 0.47, 0.66, 0.08
MARGIN = 0.02
TRUSTS = (0.18, 0.15, 0.12, 0.08, 0.05)  # the needle paths' margins were set with the first
SPINELESS = 3


def joints_inside_radius(case, fit, trust):
    problem = replace(fit.problem)
    vars(problem)["limits"] = replace(fit.problem.limits, trust=trust)
    joints = replace(fit, problem=problem).joints
    errors = np.linalg.norm([joint.ras for joint in joints] - case.facets, axis=1)
    return errors <= [joint.radius95_mm for joint in joints]


def main():
    volumes, options = OwnVolumes.from_command_line(__doc__, "predictor", count=40)
    predictor, right, inside = Network.load(options.predictor), [], []
    for case in volumes.cases(options.count, options.first):
        model = volumes.model_without(case.name)
        fit = finish(register([case.scan], case.level, "S", model=model, predictor=predictor))
        if measure(case, fit)["right"]:
            right.append(fit.measures)
            inside.append([joints_inside_radius(case, fit, trust) for trust in TRUSTS])
    spineless = max(
        finish(register([scan], "L3-L4", "S", predictor=predictor)).measures["echo_agreement"]
        for scan in volumes.without_spine(SPINELESS)
    )
    echoes, scores, reversed_scores = (
        np.array([each[name] for each in right])
        for name in ("echo_agreement", "score", "score_upside_down")
    )
    coverage = np.mean(inside, axis=(0, 2))
    enough = min(0.95, coverage.max())  # no trust mends a gross miss
    no_spine = max(spineless + MARGIN, NO_SPINE_SHARE * np.median(echoes))
    limits = {
        "no_spine": no_spine,
        "faint": max(no_spine + MARGIN, FAINT_SHARE * np.median(echoes)),
        "lead": max((reversed_scores - scores).max() + MARGIN, LEAD_SHARE * np.median(scores)),
        "trust": TRUSTS[np.argmax(coverage >= enough)],
    }
    limits = {name: round(float(value), 2) for name, value in limits.items()}
    write_limits(options.predictor, dict(predictor.limits) | limits)
    print(f"{len(right)} right fits of {options.count}; echo agreement {np.sort(echoes)}")
    print(f"With no spine, at most {spineless}. Inside the radius, for {TRUSTS}: {coverage}")
    print(limits)


if __name__ == "__main__":
    main()
