import itertools
from dataclasses import replace

import numpy as np
import pytest

from spineus.arrays import resize_nearest, unit
from spineus.errors import InputError
from spineus.features.shadow import brightness_below
from spineus.io import read_scan
from spineus.scan import Kind, find_field, make_picture, make_scan
from spineus.scan.pixels import Frames, thumbnails
from spineus.simulation import Patient, Probe, Scanner, mean_back, sample_volume, simulate_frame
from spineus.steps import finish

PROBES = {
    "linear": Probe(),
    "trapezoid": Probe(radius_mm=90, trapezoid=True),
    "curved": Probe(radius_mm=40, depth_mm=70),
}


def frame_of(probe):
    patient, rng = Patient(mean_back()), np.random.default_rng(0)
    pose = patient.skin_pose(patient.tips["L2"][2])
    pixels = simulate_frame(patient, pose, probe, Scanner(), 0.3, rng).scan.pixels
    return make_scan(np.pad(pixels[0], 30)).with_spacing(0.3)


def restored(scan, order, flips):
    """The same scan in RAS, with its stored axes flipped and permuted."""
    matrix = scan.ijk_to_ras.copy()
    for axis in flips:
        matrix[:, 3] += matrix[:, 2 - axis] * (scan.pixels.shape[axis] - 1)
        matrix[:, 2 - axis] *= -1
    matrix[:, :3] = matrix[:, [2 - axis for axis in order[::-1]]]
    return replace(scan, pixels=np.flip(scan.pixels, flips).transpose(order), ijk_to_ras=matrix)


@pytest.fixture(scope="module")
def volume():
    return finish(sample_volume()).scan


@pytest.mark.parametrize("name", PROBES)
def test_the_fan_and_field_of_each_probe_are_found(name):
    probe = PROBES[name]
    scan = frame_of(probe)
    field = find_field(scan)
    assert field.fan.opening_deg == pytest.approx(np.degrees(np.ptp(probe.angles)), abs=2)
    assert np.mean(field.mask_on(scan) == (scan.pixels > 0)) > 0.98


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 0, 2)])
@pytest.mark.parametrize("flips", [(), (1,), (1, 2)])
def test_a_curved_frame_is_turned_upright_however_it_is_stored(order, flips):
    scan = frame_of(PROBES["curved"])
    other = restored(scan, order, flips)
    np.testing.assert_allclose(find_field(other).beam_ras(other), find_field(scan).beam_ras(scan))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_volumes_beam_is_found_in_any_storage_order(volume, order):
    other = restored(volume, order, order[:2])
    field = find_field(other)
    np.testing.assert_allclose(field.beam_ras(other), unit(volume.ijk_to_ras[:3, 1]), atol=1e-9)
    openings = sorted([field.fan.opening_deg, field.plane_fan.opening_deg])
    # Seen from the side, the 72 degrees of a plane tilted by 30 open to 80.
    assert openings == pytest.approx([60, 80], abs=2)


def test_a_pictures_positions_lead_back_to_the_same_voxels(volume):
    other = restored(volume, (2, 0, 1), (1, 2))
    picture = make_picture(other, find_field(other), 1.0)
    index = np.argwhere(picture.mask & (picture.depth > 5))[::997]
    ras = picture.to_ras(index)
    np.testing.assert_allclose(picture.from_ras(ras), index, atol=1e-6)
    ijk = np.rint((ras - volume.ijk_to_ras[:3, 3]) @ np.linalg.inv(volume.ijk_to_ras[:3, :3]).T)
    stored = volume.pixels[tuple(ijk.astype(int).T[::-1])]
    assert np.corrcoef(stored, picture.pixels[tuple(index.T)])[0, 1] > 0.9


def test_work_along_lines_is_the_same_in_slabs_as_all_at_once(volume, monkeypatch):
    def work(lines, inside):
        return np.cumsum(lines * inside, axis=1)

    monkeypatch.setattr("spineus.scan.grid.SLAB_PIXELS", 20_000)
    picture = make_picture(volume, find_field(volume), 1.5)
    assert picture.field.plane_fan.apex and picture.pixels.size > 100_000
    whole = picture.from_lines(work(picture.to_lines(picture.pixels), picture.grid.line_mask))
    np.testing.assert_array_equal(picture.grid.along_lines(work, picture.pixels), whole)


def test_depth_is_the_distance_from_a_curved_face():
    scan = frame_of(PROBES["curved"])
    picture = make_picture(scan, find_field(scan), 0.5)
    y, x = (np.argwhere(picture.mask[0]).T + 0.5) * 0.5
    truth = picture.field.fan.range(x, y) - 40
    assert np.percentile(np.abs(picture.depth[picture.mask] - truth), 95) < 2


@pytest.mark.parametrize("length_mm", [120, 400])
def test_depths_in_a_sweep_compounded_over_a_curved_back_run_straight_down(length_mm):
    z, y, _ = np.indices((length_mm, 100, 60))
    under_skin = y - 2 - (0.55 * abs(z - length_mm / 2) - length_mm / 4 + 30).clip(0)
    speckle = np.random.default_rng(0).integers(40, 200, z.shape, np.uint8)
    pixels = speckle * ((under_skin >= 0) & (under_skin < 60))
    scan = make_scan(pixels, np.diag([0.99, 0.99, 0.99, 1]), kind=Kind.VOLUME)
    picture = make_picture(scan, find_field(scan, "+j"), 0.99, slice(None))
    assert np.abs(picture.depth - under_skin)[pixels > 0].max() < 5


def test_below_follows_the_beam_and_the_fields_edge_gives_no_response():
    scan = frame_of(PROBES["curved"])
    field = find_field(scan)
    y, x = (np.indices(scan.pixels.shape[1:]) + 0.5) * 0.3
    share, distance = field.fan.share(x, y), field.fan.range(x, y)
    shadow = (abs(share - 0.85) < 0.06) & (distance > 60)
    flat = replace(scan, pixels=np.where(shadow, 20, 200) * (scan.pixels > 0))
    picture = make_picture(flat, find_field(flat), 0.5)
    below = brightness_below(picture, 30)[0]
    share, distance = (resize_nearest(each, below.shape) for each in (share, distance))
    above = picture.mask[0] & (abs(distance - 56) < 2)
    assert below[above & (abs(share - 0.85) < 0.03)].max() < 0.4
    assert below[above & (abs(share - 0.85) > 0.1)].min() > 0.9
    assert np.percentile(picture.pixels[0][share < 0.5], 0.1) > 0.9


def test_text_beside_the_fan_is_not_in_the_field():
    scan = frame_of(PROBES["curved"])
    scan.pixels[0, 8:20, 5:90] = 255 * (np.random.default_rng(0).random((12, 85)) < 0.5)
    assert not find_field(scan).mask_on(scan)[0, :24].any()


def test_one_millimetre_pixels_are_uncalibrated_until_a_spacing_is_given():
    pixels = np.ones((3, 32, 32), np.uint8)
    assert (make_scan(pixels).kind, make_scan(pixels).calibrated) == (Kind.STACK, False)
    assert make_scan(pixels[0]).with_spacing(1.0).calibrated
    assert make_scan(pixels, np.diag([0.5, 0.5, 0.5, 1])).kind is Kind.VOLUME


@pytest.mark.parametrize("spacing", [0, -1, np.nan, 50])
def test_an_impossible_spacing_is_refused(spacing):
    with pytest.raises(InputError, match="spacing"):
        make_scan(np.ones((32, 32))).with_spacing(spacing)


@pytest.mark.parametrize(
    ("name", "beam"),
    [
        ("lumbar-volume.nrrd", "+j"),
        ("lumbar-sagittal.mha", "+j"),
        ("plus/SpinePhantomFreehandReconstructed.mha", "+k"),
    ],
)
def test_the_beam_of_real_scans_is_found_either_way_up(shared, name, beam):
    scan = read_scan(shared / "data/ultrasound" / name)
    assert find_field(scan).beam == beam
    turned = restored(scan, (0, 1, 2), ("kji".index(beam[1]),))
    assert find_field(turned).beam == "-" + beam[1]


@pytest.mark.parametrize("dark", [1, 6, 11])
def test_dark_frames_in_a_clip_leave_the_picture_of_a_lit_one_as_it_is(dark):
    alone = frame_of(PROBES["linear"])
    pixels = np.concatenate([alone.pixels // 10] * dark + [alone.pixels] * (12 - dark))
    clip = replace(alone, pixels=pixels, kind=Kind.STACK)
    pictures = [make_picture(s, find_field(s), 0.4, slice(-1, None)) for s in (alone, clip)]
    np.testing.assert_allclose(pictures[0].pixels, pictures[1].pixels, atol=0.02)


@pytest.mark.parametrize("fill", [-1000, 128])
def test_a_volumes_field_and_levels_are_the_same_whatever_fills_its_corners(volume, fill):
    filled = replace(volume, pixels=np.where(volume.pixels > 0, volume.pixels, np.int16(fill)))
    found, expected = find_field(filled), find_field(volume)
    assert found.beam == expected.beam
    assert np.mean(found.mask == expected.mask) > 0.99
    assert found.levels == pytest.approx(expected.levels, abs=8)


def test_a_tinted_picture_keeps_its_echoes_and_a_grey_one_loses_its_coloured_areas():
    grey = frame_of(PROBES["linear"]).pixels
    amber = make_scan((grey[..., None] * np.array([1, 0.7, 0])).astype(np.uint8))
    np.testing.assert_allclose(amber.pixels, 0.71 * grey, atol=2)
    marked = np.stack([grey] * 3, axis=-1)
    marked[:, 100:140] = (0, 255, 0)
    assert not make_scan(marked).pixels[:, 100:140].any()
    np.testing.assert_array_equal(make_scan(marked).pixels[:, 140:], grey[:, 140:])


def test_a_cropped_fan_is_found_alike_with_and_without_black_around_it():
    scan = frame_of(PROBES["curved"])
    cropped = scan.pixels[..., 130:-130]
    fans = [
        find_field(replace(scan, pixels=pixels)).fan.opening_deg
        for pixels in (cropped, np.pad(cropped, ((0, 0), (0, 0), (40, 40))))
    ]
    assert fans == pytest.approx([find_field(scan).fan.opening_deg] * 2, abs=4)


@pytest.mark.parametrize("which", [3, -1, slice(None), slice(5, 1, -2), slice(0), np.array([4, 0])])
def test_frames_kept_apart_are_indexed_like_their_array(which):
    colour = np.random.default_rng(0).integers(0, 256, (6, 40, 70, 1), np.uint8).repeat(3, axis=3)
    whole = make_scan(colour).pixels
    frames = Frames(list(colour[:, None]), thumbnails(whole))
    assert frames.shape == whole.shape
    np.testing.assert_array_equal(frames[which], whole[which])
