"""Windows and their depths, on simulated frames of two people left out of training.

PYTHONPATH=Testing python Testing/benchmarks/windows.py ../shared
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage
from strokes import left_out_backs

from spineus.classes import Anatomy, View
from spineus.scan import Scan
from spineus.segmentation import segment
from spineus.simulation import Canal, Probe, Scanner, moved, random_patient, simulate_frame
from spineus.simulation.windows import open_mm, paramedian, to_canal
from spineus.steps import finish

PIXEL_MM = 0.35
OPEN_MM, FOUND_MM, FALSE_MM = 3, 8, 12


@dataclass(frozen=True)
class Case:
    scan: Scan
    view: View
    windows: list  # (pixel, depth in mm, width in mm) of every gap; 0 wide if the frame cuts it


def case(back, view, rng):
    """The first of a few tries that opens a window, as a user would search."""
    for _ in range(25):
        patient = replace(random_patient(back, rng), canal=Canal.random(rng))
        z = patient.tips[rng.choice(["L2", "L3", "L4"])][2] + rng.uniform(-18, 18)
        depth = to_canal(patient, patient.skin_pose(z))[1] + rng.uniform(15, 35)
        probe = replace(Probe.random(rng, 0.9), depth_mm=depth, line_mm=0.45)
        pose = moved(patient.skin_pose(z), (rng.normal(0, 4), 0, 0), (rng.normal(0, 10), 0, 0))
        if view is View.SAGITTAL:
            pose = paramedian(patient, z, rng.uniform(8, 18), rng.normal(2, 2))
        if open_mm(patient, probe, pose) > 2 * OPEN_MM:
            break
    frame = simulate_frame(patient, pose, probe, Scanner.random(rng), PIXEL_MM, rng)
    behind = frame.behind_complex_mm[Anatomy.POSTERIOR_COMPLEX][0]
    pieces, count = ndimage.label(abs(behind) < 1, np.ones((3, 3)))
    windows = []
    for number in range(1, count + 1):
        pixels = np.argwhere(pieces == number)[:, ::-1]
        middle = pixels.mean(axis=0)
        sample, _ = probe.locate(*(probe.bounds()[0] + (middle + 0.5) * PIXEL_MM))
        lines = probe.locate(*(probe.bounds()[0] + (pixels + 0.5) * PIXEL_MM).T)[1]
        is_cut = min(lines.min(), len(probe.angles) - 1 - lines.max()) * probe.line_mm < 1
        width_mm = 0 if is_cut else np.ptp(pixels[:, 0]) * PIXEL_MM
        windows.append((middle, float(sample) * probe.sample_mm, width_mm))
    return Case(frame.scan, view, windows)


def figures(cases, results):
    found, errors, inside, aside, false = [], [], [], [], 0
    for each, result in zip(cases, results, strict=True):
        given = [window for window in result.windows if window.depth_mm]
        apart = PIXEL_MM * np.array(
            [[np.linalg.norm(w.pixel - true[0]) for w in given] for true in each.windows]
        ).reshape(len(each.windows), len(given))
        false += np.sum((apart > FALSE_MM).all(axis=0))
        for (pixel, depth, width), row in zip(each.windows, apart, strict=True):
            if width >= OPEN_MM:
                found.append((row <= FOUND_MM).any())
            if (row <= FALSE_MM).any():
                window = given[row.argmin()]
                errors.append(window.depth_mm - depth)
                inside.append(abs(errors[-1]) <= window.depth95_mm)
                aside.append(abs(window.pixel[0] - pixel[0]) * PIXEL_MM)
    return {
        "right view": np.mean([r.view is c.view for c, r in zip(cases, results, strict=True)]),
        "windows": len(found),
        "found with a depth": np.mean(found),
        "false a frame": false / len(cases),
        "withheld a frame": np.mean([sum(not w.is_clear for w in r.windows) for r in results]),
        "depth error": np.abs(errors).mean(),
        "over 3 mm too deep": np.mean(np.greater(errors, 3)),
        "within the stated error": np.mean(inside),
        "sideways error": np.mean(aside),
    }


if __name__ == "__main__":
    backs, rng = left_out_backs(Path(sys.argv[1])), np.random.default_rng(1)
    for view, count in ((View.SAGITTAL, 100), (View.TRANSVERSE, 60)):
        cases = [case(backs[n % 2], view, rng) for n in range(count)]
        results = [finish(segment(each.scan)).frames[0] for each in cases]
        print(view, {name: round(float(v), 2) for name, v in figures(cases, results).items()})
