"""Tracked sweeps of real spines that are bent as in scoliosis, with each vertebra's true pose.

    python Testing/benchmarks/backs.py ../shared/data/spines CACHE [--count 40]

Each back has two visits, NN-a.pkl and NN-b.pkl, with their own tissue, scanner, probe and tracker
axes. At the second, an even back's bones are as they were, and an odd back's angle has grown by 6°.
The files extra-*.pkl hold sagittal sweeps, sweeps of part of a back, and sweeps that reach C7.
"""

import argparse
import pickle
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from spineus.arrays import transform_points
from spineus.io import read_labels
from spineus.shape import Level, similarity
from spineus.shape.mesh import surface_of
from spineus.simulation import (
    Canal,
    Course,
    PosedPatient,
    Probe,
    Scanner,
    Scoliosis,
    Spine,
    Tissue,
    simulate_sweep,
)
from spineus.steps import finish

# Those whose labels are whole from T1 or T2 down, and the highest such level.
PEOPLE = {
    "s0004": "T1",
    "verse823": "T1",
    "verse581": "T1",  # eleven thoracic vertebrae
    "s0327": "T2",
    "verse631": "T1",  # thirteen
    "verse009": "T2",
    "verse561": "T1",
}
DONOR = "s0001"  # lends a sacrum, and an L5, to those who lack them
SAME_PERSON = {"s0327": ["s0328"]}
PROGRESSION_DEG = 6
ON_SACRUM_MM = (10, 45, 25, 55, 35)  # past its crest's top, for each eight backs in turn
SIZES = (0.78, 1.02)
FRAMES, PIXEL_MM, SURFACE_POINTS = 320, 0.5, 300
COARSE = {"line_mm": 0.7, "sample_mm": 0.5}
PROBES = (
    Probe(width_mm=50, depth_mm=60, **COARSE),
    Probe(width_mm=80, depth_mm=60, **COARSE),
    Probe(width_mm=56, depth_mm=70, radius_mm=55, **COARSE),
)
EXTRAS = {  # the back, the course and the frames
    "sagittal-three": (1, Course(levels=("S1", "T1"), passes_mm=(-16, 0, 16), sagittal=True), 420),
    "sagittal-four": (
        0,
        Course(levels=("T1", "S1"), passes_mm=(-26, -10, 10, 26), sagittal=True),
        480,
    ),
    "lumbosacral": (3, Course(levels=("S1", "L1"), below_mm=40), 140),
    "thoracic": (7, Course(levels=("T10", "T4")), 120),
    "thoracolumbar": (8, Course(levels=("T8", "L3")), 160),
    # One person's labels hold C7, where many sweeps begin.
    "from-the-neck": (0, Course(levels=("C7", "S1")), FRAMES),
    "to-the-neck": (14, Course(levels=("S1", "C7")), FRAMES),
}


def read_bones(folder, person, highest):
    scan = read_labels(next(folder.glob(f"{person}*")))
    labels, bones = scan.labels.T.astype(np.uint8), {}
    boxes = dict(enumerate(ndimage.find_objects(labels), 1))
    for level in list(Level)[Level(highest).rank :]:
        if box := boxes.get(level.verse_number):
            to_ras = scan.ijk_to_ras.copy()
            to_ras[:3, 3] = transform_points(to_ras, [side.start for side in box])
            bones[level] = surface_of(labels[box] == level.verse_number, to_ras)
    return bones


def completed(bones, donor):
    """With the donor's lower bones, placed by laying its vertebra on the lowest one here."""
    lowest = list(bones)[-1]
    here, there = (
        Spine.of({level: each[level] for level in list(bones)[-3:]}) for each in (bones, donor)
    )
    motion = here.poses[-1] @ np.linalg.inv(there.poses[-1])
    source, target = (each[lowest].samples(2000)[0] for each in (donor, bones))
    for _ in range(30):
        moved = transform_points(motion, source)
        onto, back = KDTree(target).query(moved)[1], KDTree(moved).query(target)[1]
        motion = similarity.procrustes(np.r_[source, source[back]], np.r_[target[onto], target])
    return bones | {x: mesh.moved(motion) for x, mesh in donor.items() if x.rank > lowest.rank}


@cache
def spine_of(folder, person, highest):
    """The spine, facing forward, and everyone whom a fair model must not have seen."""
    bones, seen = read_bones(folder, person, highest), [person, *SAME_PERSON.get(person, [])]
    if Level.S1 not in bones:
        bones, seen = completed(bones, read_bones(folder, DONOR, "L1")), [*seen, DONOR]
    spine = Spine.of(bones)
    facing = similarity.exp(np.array([0, 0, -np.radians(spine.turn_deg.mean()), 0, 0, 0, 0]))
    return replace(spine, poses=facing @ spine.poses), seen


def back(number, folder, *, progressed=False, highest=None, scoliotic=True):
    """A patient, whose tissue is yet to be drawn, and the people that went into it."""
    rng = np.random.default_rng([0, number])
    person = list(PEOPLE)[number % len(PEOPLE)]
    spine, seen = spine_of(folder, person, highest or PEOPLE[person])
    spine, curves = spine.resized(rng.uniform(*SIZES)), Scoliosis.random(rng)
    if scoliotic:
        # A spine's own curve may exceed the one that was drawn.
        curves = replace(curves, angle_deg=curves.bend(spine).angle_deg)
        spine = curves.progressed(PROGRESSION_DEG * progressed).bend(spine)
    spine = spine.mirrored() if rng.random() < 0.4 else spine
    return PosedPatient.of(spine, skin_share=rng.uniform(0.3, 0.7)), seen


def visit(patient, seen, rng, course, frames=FRAMES):
    spine = patient.spine
    if not course.levels:
        course = replace(course, levels=(spine.levels[-1], spine.levels[0])[:: rng.choice([1, -1])])
    tissue = Tissue.random(rng, cover_mm=rng.triangular(4, 8, 20))  # most patients are slim
    patient = replace(patient, tissue=tissue, canal=Canal.random(rng), seed=rng.integers(2**30))
    options = {"spacing_mm": PIXEL_MM, "frames": frames, "course": course}
    probe = PROBES[rng.integers(len(PROBES))]
    scanner = Scanner.random(rng, contact_loss_db=rng.uniform(-30, 15))  # else it is scanned anew
    scan = finish(simulate_sweep(patient, scanner, rng, probe=probe, **options)).scan
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    return {
        "person": seen[0],
        "left_out": seen,
        "start": "sacrum" if np.less(*course.ends(patient)) else "neck",
        "swept": tuple(map(str, course.levels)),
        "scan": replace(scan, poses=turn @ scan.poses),
        "patient_to_tracker": turn[:3, :3],
        "rights": {str(level): right for level, right in spine.rights.items()},
        "centres": dict(zip(map(str, spine.levels), spine.poses[:, :3, 3], strict=True)),
        "surfaces": {str(x): mesh.samples(SURFACE_POINTS)[0] for x, mesh in spine.meshes.items()},
        "angle_deg": spine.angle_deg,
    }


def keep(path, case):
    path.with_suffix(".part").write_bytes(pickle.dumps(case))
    path.with_suffix(".part").replace(path)
    print(path.stem, case["person"], case["start"], f"{case['angle_deg']:.1f}°", flush=True)


def pair(number, folder, cached):
    """Both visits of a back."""
    paths = [cached / f"{number:02}-{letter}.pkl" for letter in "ab"]
    if not all(path.exists() for path in paths):
        kind, first = ("repeat", "progressed")[number % 2], back(number, folder)
        second = first if kind == "repeat" else back(number, folder, progressed=True)
        for index, (path, each) in enumerate(zip(paths, (first, second), strict=True)):
            rng = np.random.default_rng([1, number, index])
            keep(
                path,
                visit(*each, rng, Course(below_mm=ON_SACRUM_MM[number // 8 % 5])) | {"kind": kind},
            )
    return [pickle.loads(path.read_bytes()) for path in paths]


def extra(name, folder, cached):
    path, (number, course, frames) = cached / f"extra-{name}.pkl", EXTRAS[name]
    if not path.exists():
        person = back(number, folder, highest="C7" if "C7" in course.levels else None)
        keep(path, visit(*person, np.random.default_rng([2, number]), course, frames))
    return pickle.loads(path.read_bytes())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spines", type=Path, help="label maps with VerSe's numbers")
    parser.add_argument("cache", type=Path, help="the folder that keeps the simulated sweeps")
    parser.add_argument("--count", type=int, default=40)
    options = parser.parse_args()
    options.cache.mkdir(exist_ok=True)
    for number in range(options.count):
        pair(number, options.spines, options.cache)
    for name in EXTRAS:
        extra(name, options.spines, options.cache)
