"""PLUS's real sweep of a lumbar phantom, whose laminae are under a tenth as bright as its skin."""

import numpy as np
import pytest
from scipy import ndimage

from spineus.findings.back import BackDoubt
from spineus.io import read_sweep
from spineus.registration.back import fit_sweep
from spineus.steps import finish

# Model-labelled: the frames in which the arches echo, and (frame, row, column) on the spinous tips.
ARCH_FRAMES = (0, 1, *range(7, 21))
TIPS = [(0, 177, 386), (12, 113, 421), (14, 101, 421), (16, 101, 421), (18, 126, 433)]
DEEP_ROWS, HALVES = slice(412, 600), (slice(187, 409), slice(409, 632))
CLEAR_ECHO = 2.6  # times the tissue at its depth


@pytest.fixture(scope="module")
def scan(shared):
    folder = shared / "data/ultrasound/plus"
    return read_sweep(folder / "SpinePhantomFreehand.igs.mha", next(folder.glob("*.xml")))


def deep_echoes(scan):
    """The brightest spot on each side of each frame, found with no help from the network."""
    pixels = ndimage.gaussian_filter(scan.pixels[:, DEEP_ROWS].astype(float), (0, 4, 5))
    pixels /= 1 + np.median(pixels[..., np.r_[187:247, 572:632]], axis=(0, 2))[:, None]
    for frame in ARCH_FRAMES:
        for half in HALVES:
            side = pixels[frame, :, half]
            row, column = np.unravel_index(side.argmax(), side.shape)
            if side.max() > CLEAR_ECHO and row > 0:
                yield frame, DEEP_ROWS.start + row, half.start + column


@pytest.mark.parametrize("start", ["sacrum", "neck"])
def test_the_outlines_lie_on_the_processes_and_the_arches(scan, start):
    fit = finish(fit_sweep(scan, start))
    assert fit.verdict == "doubtful" and BackDoubt.FEW_BONES() in fit.findings
    assert len(fit.model.levels) <= 4  # and none that lies beyond its 31 mm
    arches = list(deep_echoes(scan))
    assert len(arches) > 15
    for pixels in (arches, TIPS):
        ras = scan.to_ras(pixels)
        misses = np.abs([mesh.distances(ras) for mesh in fit.meshes.values()]).min(axis=0)
        print(f"{len(misses)} echoes: median {np.median(misses):.1f}, most {misses.max():.1f} mm")
        assert np.median(misses) < 1.2
