import numpy as np
import pytest

from spineus.scan import find_field, make_picture, make_scan
from spineus.scan.gain import DARKEST_TISSUE, DepthGain

FRAMES = np.arange(8)
NOISE = 3


def gained(fading_mm, shadow=slice(40, 60)):
    """Speckle 50 mm deep, with a shadow from 15 mm down: before, and after."""
    depths = 0.5 * np.arange(100)[:, None]
    tissue = np.random.default_rng(0).uniform(130, 250, (len(FRAMES), 100, 100))
    tissue[:, 30:, shadow] = 0
    pixels = np.rint(NOISE + tissue * np.exp(-depths / fading_mm)).astype(np.uint8)
    scan = make_scan(pixels, np.diag([0.5, 0.5, 1, 1]))
    field = find_field(scan, "+j")
    picture = make_picture(scan, field, 1.0, slice(None))
    return picture.pixels, DepthGain.of(scan, field, FRAMES).applied(picture).pixels


def test_a_sweep_that_is_bright_throughout_is_left_as_it_is():
    np.testing.assert_array_equal(*gained(200))


def test_deep_tissue_is_brightened_and_its_shadows_are_not():
    before, after = gained(14)
    tissue, shadow = np.s_[:, 30:36, 5:15], np.s_[:, 30:36, 23:27]
    assert before[tissue].mean() < DARKEST_TISSUE / 2
    assert after[tissue].mean() == pytest.approx(DARKEST_TISSUE, rel=0.25)
    assert after[shadow].mean() < before[shadow].mean() + 0.01
    np.testing.assert_array_equal(before[:, :8], after[:, :8])


def test_echoes_between_wide_shadows_are_not_turned_white():
    np.testing.assert_array_equal(*gained(200, slice(5, 95)))
