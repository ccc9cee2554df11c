import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from scipy.special import logit
from spoiling import CHANGES, is_right
from strokes import ODD_SCANNER, frames_with_a_process, mean_scores, stroked

from spineus.classes import View
from spineus.errors import InputError
from spineus.io import read_scan
from spineus.network import Tip
from spineus.scan import find_field, make_picture, make_scan
from spineus.segmentation import (
    PROCESS,
    SHADOW,
    UNKNOWN,
    SegmentationParameters,
    adapt,
    classify,
    load_classifier,
    segment,
)
from spineus.segmentation.labels import CLASSES
from spineus.segmentation.neighbours import bodies, distances_travelled, solid, vote
from spineus.segmentation.reading import FrameReading, _pooled, bone_beneath
from spineus.segmentation.result import Candidate, Drawing
from spineus.segmentation.shadow import draw_shadow
from spineus.simulation import mean_back, sample_frame, sample_volume
from spineus.simulation.volume import MOTOR_MM, SWEPT_PROBE
from spineus.steps import finish


@pytest.fixture(scope="module")
def frame():
    return sample_frame()


def test_the_process_and_shadow_of_a_clear_frame_are_found(frame):
    process_dice, shadow_dice, within_2mm = mean_scores([frame], None)
    assert process_dice > 0.6
    assert shadow_dice > 0.9
    assert within_2mm


def test_the_reported_position_is_the_labels_centroid_however_the_frame_is_stored(frame):
    turned = replace(frame.scan, pixels=frame.scan.pixels[:, ::-1].swapaxes(1, 2))
    result = finish(segment(turned, field=find_field(turned, "-i")))
    centroid = ndimage.center_of_mass(result.labels == PROCESS)
    process = result.frames[0].process
    np.testing.assert_allclose(process.pixel, centroid[:0:-1], atol=1)
    np.testing.assert_allclose(process.ras, turned.to_ras(centroid), atol=0.2)
    upright = finish(segment(frame.scan)).labels
    assert np.mean(result.labels.swapaxes(1, 2)[:, ::-1] == upright) > 0.995


def test_an_uncalibrated_frame_is_segmented_but_nothing_is_given_in_mm(frame):
    process = finish(segment(make_scan(frame.scan.pixels))).frames[0].process
    truth = ndimage.center_of_mass(frame.labels[0] == PROCESS)[::-1]
    assert np.linalg.norm(process.pixel - truth) * 0.15 < 2
    assert (process.ras, process.depth_mm) == (None, None)


@pytest.mark.parametrize("kind", ["black", "grey", "noise", "tiny"])
def test_a_frame_of_nothing_has_no_process(kind):
    noise = np.random.default_rng(0).integers(0, 255, (300, 300), np.uint8)
    pixels = {"black": 0 * noise, "grey": 0 * noise + 90, "noise": noise, "tiny": noise[:16, :16]}
    result = finish(segment(make_scan(pixels[kind]).with_spacing(0.2)))
    assert result.frames[0].process is None
    assert not (result.labels == PROCESS).any()


@pytest.mark.parametrize("gain", [1.0, 0.6, 1.5])
def test_a_real_probe_in_the_air_casts_no_shadow(shared, gain):
    path = shared / "cases/real-frames/probe-in-air.png"
    scan = read_scan(path, json.loads(path.with_suffix(".json").read_text())["spacing_mm"])
    scan = replace(scan, pixels=(gain * scan.pixels).clip(0, 255).astype(np.uint8))
    assert not finish(segment(scan)).labels.any()


def test_scan_lines_that_lost_contact_are_no_shadow_whatever_the_network_says(frame):
    pixels, lifted = frame.scan.pixels.copy(), frame.scan.pixels.shape[2] // 4
    pixels[:, round(8 / frame.scan.spacing[1]) :, :lifted] = 12
    scan = replace(frame.scan, pixels=pixels)
    picture = make_picture(scan, find_field(frame.scan), 0.4)
    dark_below = np.where(picture.depth[0] > 8, 5, -5).astype(np.float32)
    shadow = draw_shadow(picture, dark_below, None, None, pixels.shape[1:])[-20]
    assert not shadow[: lifted - 8].any()
    assert shadow[2 * lifted - 20 : 3 * lifted].all()


def test_readings_that_agree_pool_to_the_same_tip_and_chance():
    def reading(side, transverse):
        from_tip = np.hypot(*((np.indices((side, side)) + 0.5) / side - 0.3))
        place = np.exp(-((from_tip / 0.08) ** 2)).astype(np.float32)
        views = {View.TRANSVERSE: transverse}
        return FrameReading({Tip.OUTLINE: 0 * place}, 0.8 * place / place.sum(), views)

    pooled = _pooled(reading(100, 1.0), [reading(50, 0.5)])
    assert pooled.place.sum() == pytest.approx(0.8, abs=0.005)
    assert ndimage.center_of_mass(pooled.place) == pytest.approx((29.5, 29.5), abs=0.1)
    assert pooled.views[View.TRANSVERSE] == pytest.approx(0.9)


def test_only_plain_bone_well_beneath_a_place_speaks_against_a_tip_there(frame):
    picture = make_picture(frame.scan, find_field(frame.scan), 0.4)
    chances = np.full(picture.mask.shape[1:], 0.1, np.float32)
    chances[70, 40:60] = 0.8
    expected = np.zeros_like(chances)
    expected[:51, 40:60] = 0.8  # down to 8 mm above it
    assert bone_beneath(picture, logit(chances)) == pytest.approx(expected, abs=1e-4)


def test_lower_thresholds_draw_larger_regions_from_the_same_evidence(frame):
    evidence = classify(frame.scan, find_field(frame.scan), 0, load_classifier())
    (wide, large), (narrow, small) = (
        evidence.decide(SegmentationParameters(process_threshold=t, shadow_threshold=t))
        for t in (0.1, 0.9)
    )
    assert (wide == SHADOW).sum() > (narrow == SHADOW).sum()
    assert len(large.pixels[0]) > len(small.pixels[0])
    np.testing.assert_allclose(sum(evidence.probabilities[each] for each in CLASSES), 1, atol=1e-5)


@pytest.mark.parametrize("change", CHANGES)
def test_real_frames_hold_under_each_change(shared, change):
    wrong = []
    for case in sorted((shared / "cases/real-frames").glob("*.json")):
        truth, pixels = json.loads(case.read_text()), read_scan(case.with_suffix(".png")).pixels[0]
        if not is_right(change, pixels, truth["spacing_mm"], truth["tip"]):
            wrong.append(case.stem)
    assert len(wrong) <= (2 if change.startswith("spacing") else change == "cropped"), wrong


def test_a_volumes_transverse_planes_are_found_and_each_process_is_one_body():
    scan = finish(sample_volume()).scan
    matrix = scan.ijk_to_ras[:, [2, 1, 0, 3]] * (2, 1, 2, 1)
    stored = replace(scan, pixels=scan.pixels[::2, :, ::2].transpose(2, 1, 0), ijk_to_ras=matrix)
    result = finish(segment(stored))
    assert result.frame_axis == 2
    found = [frame.process for frame in result.frames if frame.process]
    assert ndimage.label(result.labels == PROCESS, np.ones((3, 3, 3)))[1] == found[-1].body <= 2
    assert min(np.linalg.norm(each.ras - mean_back().tips["L3"]) for each in found) < 3


@pytest.mark.parametrize("down", [1, -1], ids=["probe on top", "probe below"])
def test_depths_in_a_volume_run_from_the_probes_face_in_every_plane(down):
    scan = finish(sample_volume()).scan
    low, _ = SWEPT_PROBE.bounds()
    half_length = (scan.pixels.shape[0] - 1) / 2

    def true_depth_and_tilt(kji):
        k, j, i = kji
        j = j if down > 0 else scan.pixels.shape[1] - 1 - j
        z, y, x = 0.5 * np.array([k - half_length, j, i]) + (0, low[1] + MOTOR_MM, low[0])
        sample, _ = SWEPT_PROBE.locate(x, np.hypot(z, y) - MOTOR_MM)
        return sample * SWEPT_PROBE.sample_mm, abs(np.degrees(np.arctan2(z, y)))

    result = finish(segment(replace(scan, pixels=scan.pixels[:, ::down])))
    processes = [frame.process for frame in result.frames if frame.process]
    windows = [each for frame in result.frames for each in frame.windows if each.depth_mm]
    assert max(true_depth_and_tilt(each.kji)[1] for each in processes) > 20
    assert 0 < max(true_depth_and_tilt(each.kji)[1] for each in windows) < 22
    for each in processes + windows:
        assert each.depth_mm == pytest.approx(true_depth_and_tilt(each.kji)[0], abs=3)
    assert not any(w.midline_mm for f in result.frames if f.process for w in f.windows)


def candidates(*pairs):
    return [
        Candidate(np.array([[20], [column]]), np.array([20.0, column]), 10, c)
        for column, c in pairs
    ]


def test_neighbours_drop_a_lone_find_and_bridge_a_weak_frame():
    travel, pixel = np.arange(7.0), np.ones(2)
    lone = vote(candidates(*[(9, 0.0)] * 3, (40, 0.99), *[(9, 0.0)] * 3), travel, pixel, 1.5)
    weak = vote(candidates(*[(40, 0.95)] * 3, (41, 0.2), *[(40, 0.95)] * 3), travel, pixel, 1.5)
    assert lone[3].confidence < 0.5 < weak[3].confidence


def test_a_body_is_filled_where_it_fades_and_a_sliver_is_dropped():
    (here,), (aside,) = candidates((40, 0.9)), candidates((9, 0.9))
    finds = [here, here, None, here, here, *[None] * 5, here, here, here, aside]
    travel, pixel = np.arange(14.0), np.ones(2)
    joined = bodies(solid(finds, travel, pixel, (64, 64)), travel, pixel)
    assert [each.tolist() for each in joined] == [[0, 1, 2, 3, 4], [10, 11, 12]]


def test_a_few_frames_saved_as_a_volume_keep_their_finds(frame):
    thin = make_scan(frame.scan.pixels.repeat(4, axis=0), np.diag([0.15, 0.15, 0.15, 1]))
    assert all(each.process for each in finish(segment(thin)).frames)


def test_unrelated_frames_in_one_stack_do_not_vote_on_each_other():
    clip = [sample_frame("L2", 0), sample_frame("L2", 0), sample_frame("T5", 3)]
    pixels = [each.scan.pixels[0] for each in clip]
    scan = make_scan(np.stack([*pixels[:2], np.roll(pixels[2], 80, axis=1)])).with_spacing(0.15)
    assert np.diff(distances_travelled(scan, find_field(scan), range(3))).tolist() == [1, 100]


def test_strokes_on_three_frames_teach_a_strange_scanner_and_spare_the_rest():
    strange = frames_with_a_process(mean_back(), 19, 0, ODD_SCANNER)
    usual = frames_with_a_process(mean_back(), 16, 1)
    learned = finish(adapt(map(stroked, strange[:3])))
    assert mean_scores(strange[3:], learned)[0] > mean_scores(strange[3:], None)[0] + 0.03
    assert (mean_scores(usual, learned) > mean_scores(usual, None) - 0.15).all()


def test_outlines_do_not_swell_when_nothing_is_painted_around_a_process():
    frames = frames_with_a_process(mean_back(), 11, 3)
    examples = [stroked(each) for each in frames[:3]]
    for each in examples:
        each.labels[each.labels != PROCESS] = UNKNOWN
    before, after = (
        sum((finish(segment(f.scan, None, each)).labels == PROCESS).sum() for f in frames[3:])
        for each in (None, finish(adapt(examples)))
    )
    assert after < 1.4 * before


def test_unlabelled_pixels_and_frames_teach_nothing(frame):
    example = stroked(frame)
    blank = replace(example, labels=np.full_like(example.labels, UNKNOWN))
    alone, with_blank = (finish(adapt(each)) for each in ([example], [example, blank]))
    np.testing.assert_array_equal(alone.weights["head"], with_blank.weights["head"])
    with pytest.raises(InputError, match="labelled"):
        finish(adapt([blank]))


@pytest.mark.parametrize("share", [0, 0.02, 0.6, 1])
def test_a_drawing_gives_back_its_labels(share):
    rng = np.random.default_rng(0)
    labels = rng.integers(1, 3, (30, 41), np.uint8) * (rng.random((30, 41)) < share)
    np.testing.assert_array_equal(Drawing.of(labels.T).labels((41, 30)), labels.T, strict=True)
