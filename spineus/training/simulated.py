"""Simulated frames in every view, annotated exactly."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from spineus.arrays import Array
from spineus.classes import BONES, Anatomy, View
from spineus.network import Output, Tip
from spineus.simulation import Back, Canal, Patient, Probe, Scanner, SimulatedFrame, moved
from spineus.simulation.frame import BELOW_MM, process_cap, simulate_frame
from spineus.simulation.random_frames import random_patient, random_pose
from spineus.simulation.scan_lines import NO_BONE_MM, trace
from spineus.simulation.soft_tissue import bell
from spineus.simulation.windows import open_mm, paramedian, to_canal
from spineus.training.annotated import COMPLEX_WIDTH_MM, SURFACE_WIDTH_MM, AnnotatedFrame, bone_bits

Subject = Literal["process", "between", "ligament", "interspinous", "oblique", "paramedian", "any"]
SUBJECTS: dict[Subject, float] = {
    "process": 0.37,
    "between": 0.2,
    "interspinous": 0.07,  # transverse, and tilted until the canal shows
    "oblique": 0.2,  # paramedian sagittal, and tilted toward the canal
    "paramedian": 0.09,  # sagittal, out to the ribs
    "any": 0.07,
}
ATTEMPTS = 6
DEEP_COVER_MM = (22, 52)
DARK_LIGAMENT_DB, DARK_LIGAMENT_MM = (-24, -10), (1.5, 4)  # it then looks much like a shadow
LUMBAR_SHARE = 0.75  # of the frames that seek a window, as in epidurals
OPEN_MM = 4
SQUARE_ON_DEG, ASKEW_DEG = 22, 38  # from a view's own plane; either name is fair between them


def simulated_frame(
    backs: Sequence[Back], rng: np.random.Generator, subjects: Mapping[Subject, float] = SUBJECTS
) -> AnnotatedFrame:
    """A random person on a random scanner."""
    subject = list(subjects)[rng.choice(len(subjects), p=list(subjects.values()))]
    sizes = np.sqrt([len(back.tips) for back in backs])
    seeks_window = subject in ("interspinous", "oblique")
    is_deep = rng.random() < (0.25 if seeks_window else 0.08)
    is_dark, subject = subject == "ligament", "between" if subject == "ligament" else subject
    is_transverse = subject in ("process", "between")
    for _ in range(ATTEMPTS):
        patient = random_patient(backs[rng.choice(len(backs), p=sizes / sizes.sum())], rng)
        patient = replace(patient, canal=Canal.random(rng))
        if is_deep:
            tissue = replace(patient.tissue, cover_mm=rng.uniform(*DEEP_COVER_MM))
            patient = replace(patient, tissue=tissue)
        if is_dark:
            decibels, mm = rng.uniform(*DARK_LIGAMENT_DB), rng.uniform(*DARK_LIGAMENT_MM)
            tissue = replace(patient.tissue, ligament_db=decibels, ligament_mm=mm)
            patient = replace(patient, tissue=tissue)
        probe = Probe.random(rng, 0.45 if is_transverse and not is_deep else 0.85)
        if subject == "interspinous" or subject == "oblique":
            probe, pose = _toward_canal(patient, probe, subject, rng)
            if open_mm(patient, probe, pose) > OPEN_MM or rng.random() < 0.12:
                break
            continue
        probe = replace(probe, depth_mm=max(probe.depth_mm, patient.tissue.cover_mm + 35))
        pose = random_pose(patient, probe, subject, rng)
        # In many backs the processes overlap, so a frame between them takes some finding.
        if subject != "between" or not _meets_process(patient, probe, pose):
            break

    scanner = Scanner.random(rng)
    # Probes that reach deep use lower frequencies, which blur more.
    scanner = replace(scanner, axial_mm=scanner.axial_mm * (probe.depth_mm / 60) ** 0.7)
    spacing_mm = rng.triangular(0.2, 0.27, 0.7)
    if not is_transverse:  # only the process's outline needs the finest lines
        probe, spacing_mm = replace(probe, line_mm=0.45, sample_mm=0.35), spacing_mm + 0.12
    frame = simulate_frame(patient, pose, probe, scanner, spacing_mm, rng)
    return annotate(frame, 1 / probe.radius_mm)


def annotate(frame: SimulatedFrame, spread_per_mm: float = 0) -> AnnotatedFrame:
    behind = frame.behind_bone_mm[0]
    reached = ((frame.facing[0] - 0.2) / 0.25).clip(0, 1)
    surface = bell(behind, SURFACE_WIDTH_MM) * reached
    targets: dict[Output, Array] = {
        Anatomy.BONE_SURFACE: surface,
        Anatomy.SHADOW: behind > BELOW_MM,
        **{kind: bell(mm[0], COMPLEX_WIDTH_MM) for kind, mm in frame.behind_complex_mm.items()},
    }
    across = frame.image_to_patient[:3, 0]
    spin = np.degrees(np.arctan2(abs(across[2]), abs(across[0])))
    is_fair = {
        View.TRANSVERSE: spin < ASKEW_DEG,
        View.SAGITTAL: 90 - spin < ASKEW_DEG,
        View.OTHER: min(spin, 90 - spin) > SQUARE_ON_DEG or surface.max() < 0.5,
    }
    has_cap = not is_fair[View.SAGITTAL]
    targets[Tip.OUTLINE] = (frame.labels[0] == Anatomy.SPINOUS_PROCESS) & has_cap
    bits = np.zeros(len(Anatomy), np.uint8)
    bits[list(BONES)] = [bone_bits(each) for each in BONES]
    return AnnotatedFrame(
        pixels=frame.scan.pixels[0].astype(np.float32),
        inside=behind != -NO_BONE_MM,
        spacing_mm=frame.scan.spacing[1],
        targets=targets,
        bones=bits[frame.find_bones()[0]],
        views=[view for view in View if is_fair[view]],
        has_process=frame.has_process if spin < SQUARE_ON_DEG else (None if has_cap else False),
        spread_per_mm=spread_per_mm,
    )


def _meets_process(patient: Patient, probe: Probe, pose: Array) -> bool:
    middle = replace(probe, line_mm=0.8, depth_mm=patient.tissue.cover_mm + 25)
    return bool(process_cap(patient, trace(patient, middle, pose)[0], pose)[0].any())


def _toward_canal(
    patient: Patient, probe: Probe, subject: Subject, rng: np.random.Generator
) -> tuple[Probe, Array]:
    """A pose that may show a window, and the probe set about deep enough for it."""
    heights = np.array([tip[2] for tip in patient.tips.values()])
    lumbar = np.array([each.level.is_lumbar for each in patient.back.vertebrae])
    z = rng.choice(heights[lumbar] if lumbar.any() and rng.random() < LUMBAR_SHARE else heights)
    z += rng.uniform(-18, 18)
    depth = to_canal(patient, patient.skin_pose(z))[1] + rng.triangular(-2, 18, 50)
    probe = replace(probe, depth_mm=float(np.clip(depth, 40, 135)))
    if subject == "oblique":
        aside = rng.choice([-1, 1]) * rng.triangular(4, 13, 26)
        pose = paramedian(patient, z, aside, rng.normal(0, 2.5) + 0.18 * aside)
        return probe, moved(pose, 0, rng.normal(0, (0, 4, 6)))
    middle, turn = replace(probe, width_mm=8), rng.normal(0, (0, 4, 4))
    trials = [
        moved(patient.skin_pose(z + rng.uniform(-15, 15)), 0, (rng.normal(0, 10), 0, 0))
        for _ in range(4)
    ]
    best = max(trials, key=lambda pose: open_mm(patient, middle, pose))
    return probe, moved(best, (rng.normal(0, 3), 0, 0), turn)
