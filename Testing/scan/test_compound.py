import tracemalloc

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from spineus.errors import InputError
from spineus.io import read_sweep
from spineus.scan import find_field, make_scan
from spineus.scan.axes import sweep_axes
from spineus.scan.compound import ReconstructionParameters, project, reconstruct
from spineus.steps import finish

TRACKER = np.eye(4)
TRACKER[:3] = np.c_[Rotation.from_rotvec([1, 2, 0.5]).as_matrix(), [100, -50, 30]]
BALL = np.array([14.0, 18, 25])


def sweep(heights):
    """Frames of 0.5 mm pixels across a bright ball, in a tracker's axes."""
    poses = np.array([np.diag([0.5, 0.5, 1, 1]) + np.eye(4, k=1) * [0, 0, 0, z] for z in heights])
    y, x = np.mgrid[:64, :80] / 2
    inside = [np.linalg.norm(np.stack([x, y, 0 * x + z], -1) - BALL, axis=-1) < 4 for z in heights]
    scan = make_scan(np.where(inside, 250, 100 - y).astype(np.uint8), poses=TRACKER @ poses)
    return scan, find_field(scan, "+j")


@pytest.mark.parametrize("grid", ["sweep", "tracker"])
def test_a_ball_keeps_its_place_and_size_between_sparse_frames(grid):
    scan, field = sweep([*np.arange(0, 26, 1.5), *[25] * 20, *np.arange(22, 50, 1.5)])
    parameters = ReconstructionParameters(grid=grid)
    volume = finish(reconstruct(scan, field, sweep_axes(scan, field), parameters))
    ball = volume.pixels > 130
    centre = volume.to_ras(ndimage.center_of_mass(ball))
    assert centre == pytest.approx((TRACKER @ [*BALL, 1])[:3], abs=0.3)
    assert ball.sum() * 0.5**3 == pytest.approx(4 / 3 * np.pi * 4**3, rel=0.15)
    assert (volume.pixels > 0).sum() * 0.5**3 == pytest.approx(40 * 32 * 49, rel=0.08)


def test_filling_a_long_gap_with_fine_voxels_takes_little_more_memory_than_the_volume():
    scan, field = sweep([0, 18])
    parameters = ReconstructionParameters(voxel_mm=0.25, longest_fill_mm=20)
    tracemalloc.start()
    volume = finish(reconstruct(scan, field, sweep_axes(scan, field), parameters))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (volume.pixels > 0).mean() > 0.9 and peak < 50 * volume.pixels.size


def test_lost_frames_leave_a_gap_and_no_invented_echoes():
    scan, field = sweep(range(50))
    scan.poses[8:16] = np.nan
    scan.pixels[36:44] = 0
    volume = finish(reconstruct(scan, field, sweep_axes(scan, field)))
    assert ndimage.label(volume.pixels[:, 20, 20])[1] == 3


@pytest.mark.parametrize(("heights", "start"), [(range(50), "sacrum"), (range(50, 0, -1), "neck")])
def test_either_direction_shows_the_patients_left_on_the_left(heights, start):
    scan, field = sweep(heights)
    axes = sweep_axes(scan, field, start)
    np.testing.assert_allclose(axes.matrix, TRACKER[:3, :3].T, atol=1e-6)
    picture = finish(project(scan, field, axes)).pixels[0]
    column = np.argmax(picture.max(axis=0))
    assert column / picture.shape[1] == pytest.approx(BALL[0] / 40, abs=0.05)


def test_a_leap_of_the_tracker_neither_tilts_nor_swells_the_volume():
    scan, field = sweep(range(50))
    before = finish(reconstruct(scan, field, sweep_axes(scan, field)))
    scan.poses[20:22, :3, 3] += 400
    after = finish(reconstruct(scan, field, sweep_axes(scan, field)))
    assert after.pixels.shape == pytest.approx(before.pixels.shape, abs=1)
    np.testing.assert_allclose(after.ijk_to_ras, before.ijk_to_ras, atol=1e-6)


def test_a_sweep_that_began_half_way_cannot_tell_head_from_foot():
    scan, field = sweep([*range(25, 50), *range(50, 0, -1)])
    with pytest.raises(InputError, match="half way"):
        sweep_axes(scan, field, "neck")


def test_the_phantom_agrees_with_the_reconstruction_by_plus(shared):
    folder = shared / "data/ultrasound/plus"
    scan = read_sweep(folder / "SpinePhantomFreehand.igs.mha", next(folder.glob("*.xml")))
    field = find_field(scan)
    volume = finish(reconstruct(scan, field, sweep_axes(scan, field)))
    reference = sitk.ReadImage(folder / "SpinePhantomFreehandReconstructed.mha")
    theirs = sitk.GetArrayFromImage(reference)
    # That file's header holds the tracker's own coordinates, with no flip to LPS.
    ras = np.argwhere(theirs)[:, ::-1] * 0.5 + reference.GetOrigin()
    ijk = np.linalg.solve(volume.ijk_to_ras[:3, :3], (ras - volume.ijk_to_ras[:3, 3]).T)
    ours = ndimage.map_coordinates(volume.pixels, ijk[::-1], order=0)
    assert (ours > 0).mean() > 0.9
    assert np.corrcoef(ours[ours > 0], theirs[theirs > 0][ours > 0])[0, 1] > 0.95
