"""Check targets and needle paths on the reference volumes, which another simulator made.

    python Testing/benchmarks/reference_paths.py SHARED

A case holds points of only two true vertebrae. But each person has four volumes in one posture, and
a label map in another. So the map's bones are placed on those points, and each volume gets the rest
of L1 to L5 by way of a vertebra that it shares with the next.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from path_safety import OWN_BONES, Truth, report, tally_bone
from scipy.spatial import KDTree

from spineus.arrays import transform_points
from spineus.io import read_scan
from spineus.io.spines import read_bones
from spineus.planning import plan_injection
from spineus.registration import patient_model, register, register_bones
from spineus.shape import Level, similarity
from spineus.steps import finish


def placed_on(points, mesh, start):
    """The rigid motion that lays a mesh's surface on its points (Chen and Medioni 1992)."""
    tree, normals, back = KDTree(mesh.vertices), mesh.normals(), np.linalg.inv(start)
    for _ in range(30):
        moved = transform_points(back, points)
        nearest = tree.query(moved)[1]
        slopes = np.c_[np.cross(moved, normals[nearest]), normals[nearest]]
        misses = np.vecdot(mesh.vertices[nearest] - moved, normals[nearest])
        back = similarity.exp(np.r_[np.linalg.lstsq(slopes, misses)[0], 0]) @ back
    return np.linalg.inv(back)


def fitted(file, bones):
    case = json.loads(file.read_text())
    stated = case["level"], case["cranial"]
    fit = finish(register([read_scan(file.with_suffix(".nrrd"))], *stated))
    model = finish(patient_model(bones, case["level"]))
    own = finish(register_bones(fit.bones, *stated, model=model))
    motions = {
        x: placed_on(np.array(p), bones[x], own.transforms[x]) for x, p in case["whole"].items()
    }
    return SimpleNamespace(number=file.stem, level=case["level"], fit=fit, own=own, motions=motions)


def cases_of(shared, person):
    """Each volume's two fits, and its true lumbar vertebrae."""
    bones = finish(read_bones(shared / f"cases/own-bones/{person}.nii.gz"))
    cases = [fitted(x, bones) for x in sorted(shared.glob(f"cases/volumes/{person}-*.json"))]
    posture = dict(cases[0].motions)
    for case in cases[1:]:
        (shared_level, known), (new_level, new) = case.motions.items()
        posture[new_level] = posture[shared_level] @ np.linalg.inv(known) @ new
    for case in cases:
        level, motion = next(iter(case.motions.items()))
        frame = motion @ np.linalg.inv(posture[level])
        case.truth = {Level(x): bones[x].moved(frame @ pose) for x, pose in posture.items()}
        case.flexed = False
    return cases


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    shared, counts = parser.parse_args().shared, defaultdict(lambda: defaultdict(list))
    for labels in sorted(shared.glob("cases/own-bones/*.nii.gz")):
        for case in cases_of(shared, labels.name.removesuffix(".nii.gz")):
            truth = Truth(case, case.fit, finish(patient_model(case.truth, case.level)))
            for condition, fit in {"": case.fit, OWN_BONES: case.own}.items():
                tally_bone(counts, truth.covered(finish(plan_injection(fit))), truth, condition)
    report(counts)


if __name__ == "__main__":
    main()
