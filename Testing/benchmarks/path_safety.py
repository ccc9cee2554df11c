"""Check targets and needle paths against all the true bone of simulated volumes.

    python Testing/benchmarks/path_safety.py DATA CACHE [--count 148] [--first 0]

Each volume of own_volumes.py is planned at its true level, and at a misstated one: L3-L4 for the
lumbosacral and the thoracolumbar scans, and else a neighbour. It is also planned with its own
bones, as a CT in the other posture would give them. A target's true place is where the same
definition puts it on the true bones.
"""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np
from own_volumes import OwnVolumes
from scipy.spatial import KDTree

from spineus.planning import plan_injection
from spineus.planning.paths import ANGLES, APPROACH_MM, ASIDE_MM, ON_BONE
from spineus.planning.surroundings import Surroundings
from spineus.planning.targets import FACET, MIDLINE, find_targets
from spineus.registration import Fit, patient_model, register, register_bones
from spineus.registration.levels import beside
from spineus.registration.own_bones import SCANNED_POSES
from spineus.registration.placement import Placement
from spineus.registration.refine import Problem
from spineus.simulation import Back, Canal, Patient
from spineus.simulation.canal import Sac
from spineus.steps import finish

MISSTATED, OWN_BONES = ", at a misstated level", ", with own bones"
ROOM_MM = 2.0  # a midline path exists if the true bones leave it this much
EXACT_WITHIN_MM = 1.5  # so near to bone, the nearest vertex may be on the wrong side of an edge


class Truth:
    def __init__(self, case, fit, model):
        """`model` holds the case's true bones."""
        self.case, meshes = case, case.truth.values()
        self.tree = KDTree(np.concatenate([mesh.vertices for mesh in meshes]), balanced_tree=False)
        self.normals = np.concatenate([mesh.normals() for mesh in meshes])
        poses = np.array(list(model.record[SCANNED_POSES].values()))
        spine = Placement(model, poses, np.zeros((len(poses), 0)))
        problem = Problem(fit.observations, model.gaps.index(case.level))
        self.around = Surroundings(Fit(problem, spine, spine))
        self.targets = find_targets(self.around)

    def covered(self, plan):
        """Without its targets on bones that are not known."""
        return replace(plan, targets={n: x for n, x in plan.targets.items() if n in self.targets})

    def to_bone(self, points):
        """Signed mm, up to 5. The true meshes have a vertex every mm or so."""
        distance, nearest = self.tree.query(points, distance_upper_bound=5)
        nearest = nearest.clip(max=self.tree.n - 1)
        inside = np.vecdot(points - self.tree.data[nearest], self.normals[nearest]) < 0
        return np.where(distance < 5, np.where(inside, -distance, distance), 5)

    def clearance(self, path, kind):
        share = np.linspace(0, 1 - APPROACH_MM * (kind in ON_BONE) / path.depth_mm, 120)
        line = path.entry_ras + np.outer(share, path.end_ras - path.entry_ras)
        if (rough := self.to_bone(line).min()) > EXACT_WITHIN_MM:
            return rough
        return min(mesh.distances(line).min() for mesh in self.case.truth.values())

    def canal_mm(self, path):
        """How far along a path's line the true canal begins."""
        depths = np.arange(0, path.depth_mm + 25, 0.5)
        line = path.entry_ras + np.outer(depths / path.depth_mm, path.end_ras - path.entry_ras)
        inside = np.any([self.around.to_canal(x, line) <= 0 for x in self.around.fit.model.gaps], 0)
        return depths[inside.argmax()] if inside.any() else np.inf

    def complex_mm(self, path):
        """Likewise the simulated dura."""
        depths = np.arange(0, path.depth_mm + 25, 0.25)
        line = path.entry_ras + np.outer(depths / path.depth_mm, path.end_ras - path.entry_ras)
        inside = Sac.at(self.patient, Canal(), line.T).distance_mm < 0
        return depths[inside.argmax()] if inside.any() else np.inf

    @cached_property
    def patient(self):
        return Patient(Back.from_meshes(self.case.truth))

    def has_midline_path(self, target, aside_mm=0):
        fit = self.around.fit
        right, front, up = fit.spine.axes(fit.model.gaps.index(target.level))
        aim = target.ras + aside_mm * right
        lines = [
            aim + mm * up - np.outer(range(45), np.cos(angle) * front + np.sin(angle) * up)
            for angle, mm in product(np.radians(np.arange(-10, 41, 2.5)), range(-6, 7))
        ]
        return self.to_bone(np.array(lines)).min(axis=1).max() >= ROOM_MM


def misstated(case):
    return beside(case.level)[case.number % 2] if case.level[:2] in "L1L2L3L4" else "L3-L4"


def tally_bone(counts, plan, truth, condition):
    is_true_level = condition != MISSTATED
    for name, target in plan.targets.items():
        row = counts[target.kind + condition]
        if is_true_level and target.imaged and (true := truth.targets.get(name)):
            row["imaged"].append(1)
            row["inside radius95"].append(
                np.linalg.norm(true.ras - target.ras) <= target.radius95_mm
            )
            if target.kind == MIDLINE and truth.has_midline_path(true):
                row["offered, where 2 mm of room exists"].append(name in plan.paths)
                if target.level == truth.case.level:
                    row["of those under the probe"].append(name in plan.paths)
                if truth.case.flexed:
                    row["of those flexed"].append(name in plan.paths)
            if target.kind == MIDLINE and any(
                truth.has_midline_path(true, mm) for mm in ASIDE_MM[MIDLINE]
            ):
                row["or exists as far aside as a path may lie"].append(name in plan.paths)
        if target.kind in ANGLES and (path := plan.paths.get(name)):
            room, canal_mm = truth.clearance(path, target.kind), truth.canal_mm(path)
            row["clear of bone"].append(room > 0)
            if room <= 0 or path.depth_mm >= canal_mm:
                print(
                    f"Volume {truth.case.number}, {name}{condition}:",
                    f"{room:.1f} mm from bone, {canal_mm - path.depth_mm:.1f} from the canal",
                    flush=True,
                )
            row["by the stated clearance"].append(room >= min(path.clearance_mm, 5))
            row["short of the canal"].append(path.depth_mm < canal_mm)
            if path.canal_mm and np.isfinite(canal_mm):
                row["canal as stated"].append(abs(path.canal_mm - canal_mm) <= path.canal_within_mm)
            if target.kind == FACET and is_true_level and name in truth.targets:
                apart = truth.around.fit.cleft(target.level, target.side) - path.end_ras
                aside_mm = abs(apart @ truth.around.fit.axes[0])
                row["within 2 mm beside the true cleft"].append(aside_mm <= 2)


def tally_dura(counts, plan, truth, condition):
    for name, path in plan.paths.items():
        if path.complex_mm:
            row = counts[plan.targets[name].kind + condition]
            error_mm = abs(path.complex_mm - truth.complex_mm(path))
            row["posterior complex as stated"].append(error_mm <= path.complex_within_mm)


def check(counts, volumes, case, fit):
    true_bones = volumes.cached(
        f"truth-{case.number}", lambda: finish(patient_model(case.truth, case.level))
    )
    model, truth = volumes.model_without(case.name), Truth(case, fit, true_bones)
    wrong = finish(register_bones(fit.bones, misstated(case), "S", model=model))
    counts["called good"]["true level"].append(fit.verdict == "good")
    kind = "a neighbour" if wrong.level in beside(case.level) else f"{case.level} as L3-L4"
    counts["called good"][kind].append(wrong.verdict == "good")
    bones = finish(patient_model(case.in_other_posture, case.level))
    own = finish(register_bones(fit.bones, case.level, "S", model=bones))
    for condition, each in {"": fit, MISSTATED: wrong, OWN_BONES: own}.items():
        if each.verdict == "good":
            plan = finish(plan_injection(each))
            tally_bone(counts, plan, truth, condition)
            tally_dura(counts, plan, truth, condition)


def report(counts):
    for kind, row in counts.items():
        print(f"{kind}:", "; ".join(f"{name} {sum(x)}/{len(x)}" for name, x in row.items()))


def main():
    volumes, options = OwnVolumes.from_command_line(__doc__)
    counts = defaultdict(lambda: defaultdict(list))
    for case in volumes.cases(options.count, options.first):
        model = volumes.model_without(case.name)
        check(counts, volumes, case, finish(register([case.scan], case.level, "S", model=model)))
    report(counts)


if __name__ == "__main__":
    main()
