"""The kept field, steady findings, and the growing sweep."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from spoiling import zoomed

from spineus.arrays import transform_points
from spineus.classes import View
from spineus.io import read_scan
from spineus.live import FieldKeeper, GrowingSweep, Steadier
from spineus.scan import find_field, make_picture, make_scan
from spineus.segmentation import Process, SegmentationParameters, Window, load_classifier
from spineus.segmentation.result import Candidate
from spineus.simulation.samples import sample_frame, sample_paramedian

PIXEL_MM = 0.5
GRID = np.diag([PIXEL_MM, PIXEL_MM, 1, 1])


@cache
def framed(sample):
    """With the black margins of a grabbed screen."""
    scan = sample().scan
    return replace(scan, pixels=np.pad(scan.pixels, ((0, 0), (0, 0), (50, 50))))


def keeper_of(scan):
    return FieldKeeper(scan, find_field(scan))


def dimmed(scan, gain):
    return replace(scan, pixels=(scan.pixels * gain).astype(np.uint8))


@pytest.mark.parametrize("sample", [sample_frame, sample_paramedian])
def test_the_field_outlasts_other_echoes_and_a_lifted_probe(sample):
    keeper = keeper_of(scan := framed(sample))
    field, mirrored = keeper.field, replace(scan, pixels=scan.pixels[..., ::-1])
    for frame, has_contact in ((mirrored, True), (dimmed(scan, 0.1), False), (scan, True)):
        keeper.see(frame)
        assert keeper.field is field and keeper.has_contact == has_contact


@pytest.mark.parametrize("factor", [0.88, 1.12])
@pytest.mark.parametrize("sample", [sample_frame, sample_paramedian])
def test_a_picture_that_is_zoomed_under_the_same_pixel_size_is_flagged_until_undone(sample, factor):
    keeper = keeper_of(scan := framed(sample))
    keeper.see(zoomed(scan, factor))
    assert keeper.is_rescaled
    keeper.see(scan)
    assert not keeper.is_rescaled


def test_a_new_depth_with_its_pixel_size_gives_a_new_field_even_if_that_size_comes_early():
    keeper = keeper_of(scan := framed(sample_frame))
    deeper = scan.with_spacing(scan.pixel_width / 0.8)
    for frame in (deeper, zoomed(deeper, 0.8)):
        keeper.see(frame)
    assert not keeper.is_rescaled
    assert np.array_equal(keeper.field.mask, find_field(frame).mask)
    assert keeper.field.spacing[1] == pytest.approx(deeper.pixel_width)


@pytest.mark.parametrize("gain", [0.08, 0.5])
def test_a_field_that_was_found_in_the_air_or_at_another_gain_is_found_again(gain):
    keeper = keeper_of(dimmed(scan := framed(sample_frame), gain))
    keeper.see(scan)
    assert keeper.field.levels == find_field(scan).levels and not keeper.is_rescaled


def test_a_real_sweep_keeps_its_field_until_it_is_zoomed(shared):
    sweep = read_scan(shared / "data/ultrasound/plus/lumbar-sweep.igs.mha")
    first, *others = map(make_scan, sweep.pixels, sweep.poses)
    field = (keeper := keeper_of(first)).field
    for frame in others:
        keeper.see(frame)
        assert keeper.field is field and keeper.has_contact
    keeper.see(zoomed(frame, 1.25))
    assert keeper.is_rescaled


@cache
def speckle():
    scan = make_scan(np.random.default_rng(0).integers(60, 200, (120, 100), "u1"), GRID)
    return scan, replace(find_field(scan, "+j"), doubts=())


def picture_at(x=0.0, z=0.0):
    """The beam runs along y."""
    (scan, field), matrix = speckle(), GRID.copy()
    matrix[[0, 2], 3] = x, z
    return make_picture(replace(scan, ijk_to_ras=matrix), field, PIXEL_MM, slice(1))


class Told:
    """Evidence of a process with this confidence and column, or of these windows."""

    def __init__(self, confidence=0.0, column=50, windows=(), z=0.0):
        self.picture, self.view = picture_at(z=z), View.SAGITTAL if windows else View.TRANSVERSE
        pixels = np.array([30]), np.array([column])
        self.process, self.own = Candidate(pixels, np.ravel(pixels), 15, confidence), windows

    def decide(self, parameters):
        return np.zeros((120, 100), np.uint8), self.process

    def windows(self, parameters):
        return [each for each in self.own if each.confidence >= parameters.window_confidence]


def window(confidence=0.9, depth_mm=40.0, column=50, is_clear=True):
    kji = np.array([0, depth_mm / PIXEL_MM, column])
    depth = depth_mm if is_clear else None
    places = kji, kji * (1, 0, 1), np.array([kji, kji]), kji[:0:-1], None
    return Window(*places, confidence, is_clear, 5.0, depth, depth and 2.0)


def steadied(frames, **parameters):
    steadier, chosen = Steadier(), SegmentationParameters(**parameters)
    return [steadier.segment(frame, load_classifier(), chosen) for frame in frames]


def shown(frames, **parameters):
    return "".join(".P"[bool(each.frames[0].process)] for each in steadied(frames, **parameters))


def test_a_process_near_the_threshold_does_not_flicker_and_a_single_false_one_does_not_show():
    wavering, glint = [*map(Told, [0.5, 0.3] * 4)], [*map(Told, [0, 0, 0, 0, 0.9, 0, 0])]
    assert shown(wavering) == "PPPPPPPP" and shown(wavering, agreement_mm=0) == "P.P.P.P."
    assert shown(glint) == "......."


def test_no_process_is_carried_over_to_a_frame_that_does_not_show_it():
    assert shown(map(Told, [0.99] * 5 + [0.02])) == "PPPPP."
    *_, last = steadied([Told(0.99, column) for column in (50, 51, 52, 54)])
    assert np.argwhere(last.labels).tolist() == [[0, 30, 54]]


def test_a_probe_that_moves_fast_is_not_kept_waiting():
    confidences = [0, 0, 0, 0.9, 0.9, 0.9]
    assert shown(Told(each) for each in confidences) == "....PP"
    assert shown(Told(each, z=4 * n) for n, each in enumerate(confidences)) == "...PPP"


def test_a_window_keeps_its_number_and_its_depth_through_jitter_and_a_faint_frame():
    depths = 40 + 0.4 * (-1) ** np.arange(8)
    frames = [Told(windows=[window(0.3 if n == 5 else 0.9, mm)]) for n, mm in enumerate(depths)]
    frames += [Told(windows=[window(column=5), window()])] * 3
    found = [each.frames[0].windows for each in steadied(frames)]
    assert [[w.number for w in each] for each in found] == [[1]] * 9 + [[2, 1]] * 2
    assert np.ptp([each[0].depth_mm for each in found[2:8]]) < 0.3
    assert all(w.depth_mm == pytest.approx(w.kji[1] * PIXEL_MM) for each in found for w in each)


def test_a_depth_needs_this_frame_and_most_others_to_be_sure_of_the_complex():
    frames = [Told(windows=[window(is_clear=bool(clear))]) for clear in (1, 1, 1, 0, 0, 0, 1)]
    depths = [each.frames[0].windows[0].depth_mm for each in steadied(frames)]
    assert [depth is not None for depth in depths] == [True] * 3 + [False] * 4


def sweep_over(sweep, heights, slant=0.0):
    """A back with a process every 30 mm, under a probe that drifts sideways by `slant`."""
    for z in heights:
        picture, kji = picture_at(slant * z, z), np.array([0, 30.0, 50])
        process = Process(kji, kji[:0:-1], picture.scan.to_ras(kji), 15, 0.9, 1)
        sweep.add(picture, process if abs(z % 30 - 15) < 6 else None)
    return sweep


def brightness_at(sweep, z, slant=0.0):
    projection = sweep.projection
    i, j, _ = transform_points(np.linalg.inv(projection.ijk_to_ras), (25 + slant * z, 30, z))
    return projection.pixels[0, round(j), round(i)]


def test_a_missed_stretch_shows_at_once_and_goes_when_it_is_swept():
    sweep = sweep_over(GrowingSweep("sacrum"), [*range(0, 62, 2), 80])
    assert sweep.missed[..., 2].tolist() == [[60, 80]] and not brightness_at(sweep, 70)
    sweep_over(sweep, [*range(80, 58, -2), *range(60, 130, 2)])
    assert not len(sweep.missed) and all(brightness_at(sweep, z) > 80 for z in range(1, 128))
    assert sweep.points[:, 2] == pytest.approx([15, 45, 75, 105], abs=2)


@pytest.mark.parametrize(("start", "head"), [("sacrum", 1), ("neck", -1)])
def test_the_back_is_laid_out_again_along_its_true_course_with_the_head_up(start, head):
    sweep = sweep_over(GrowingSweep(start), range(0, -20, -2))  # a false start
    sweep_over(sweep, range(-20, 150, 3), slant=0.2)
    assert head * sweep.axes.matrix[2] @ (0.2, 0, 1) > 1
    assert np.allclose(sweep.projection.ijk_to_ras[:3, 1] @ sweep.axes.matrix.T, (0, 0, -0.7))
    assert all(brightness_at(sweep, z, 0.2) > 80 for z in range(0, 140, 5))


def test_a_trackers_leap_and_a_pause_add_nothing():
    sweep = sweep_over(GrowingSweep(), range(0, 40, 2))
    before = sweep.projection.pixels.copy()
    sweep_over(sweep, [38] * 20 + [300, 302, 304])
    assert np.array_equal(sweep.projection.pixels, before) and sweep.length_mm == pytest.approx(38)
