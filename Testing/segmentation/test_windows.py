"""Windows from maps that are known exactly, so that only the geometry and the rules are tested."""

import json
from dataclasses import replace

import numpy as np
import pytest
from oracle import Oracle
from scipy import ndimage

from spineus.classes import COMPLEXES, Anatomy, View
from spineus.io import output_folder, read_labels
from spineus.report.segmentation import summary, write_segmentation_result
from spineus.scan import Kind, find_field, make_scan
from spineus.segmentation import SegmentationParameters, best_frames, segment
from spineus.simulation import sample_frame, sample_paramedian
from spineus.steps import finish

POSTERIOR, ANTERIOR = COMPLEXES
PIXEL_MM = 0.25


@pytest.fixture(scope="module")
def scan():
    """A linear probe's frame, 50 mm wide and 55 mm deep."""
    return make_scan(ndimage.zoom(sample_frame().scan.pixels, (1, 0.6, 0.6))).with_spacing(PIXEL_MM)


def band(scan, depth_mm, left_mm, right_mm, chance=0.95):
    _, y, x = (np.indices(scan.pixels[:1].shape) + 0.5) * PIXEL_MM
    return chance * np.exp(-0.5 * (y - depth_mm) ** 2) * (x > left_mm) * (x < right_mm)


def windows_of(scan, chances, view=View.SAGITTAL, beam="+j"):
    steps = segment(scan, None, Oracle(chances, view), find_field(scan, beam))
    return finish(steps).frames[0].windows


@pytest.mark.parametrize("beam", ["+j", "-i"])
def test_a_window_has_its_place_width_and_depths_however_the_frame_is_stored(scan, beam):
    lamina = band(scan, 24, 2, 10)
    chances = {POSTERIOR: band(scan, 33, 10, 18), ANTERIOR: band(scan, 46, 9, 19)}
    chances |= {Anatomy.BONE_SURFACE: lamina, Anatomy.LAMINA: lamina}
    pixel = np.array([14, 33]) / PIXEL_MM - 0.5
    if beam == "-i":
        pixel = np.array([scan.pixels.shape[1] - 1 - pixel[1], pixel[0]])
        scan = replace(scan, pixels=scan.pixels[:, ::-1].swapaxes(1, 2))
    (window,) = windows_of(scan, chances, beam=beam)
    assert window.pixel == pytest.approx(pixel, abs=1)
    lengths = window.depth_mm, window.lamina_depth_mm, window.width_mm
    assert lengths == pytest.approx((33, 24, 8), abs=0.6)
    skin = scan.to_ras(window.skin_kji)
    assert np.linalg.norm(window.ras - skin) == pytest.approx(window.depth_mm, abs=0.05)
    assert window.midline_mm is None and not window.doubtful


def test_a_transverse_frame_has_one_window_with_its_midline(scan):
    both = band(scan, 33, 28, 36) + band(scan, 30, 5, 9, 0.6)
    (window,) = windows_of(scan, {POSTERIOR: both}, View.TRANSVERSE)
    assert window.midline_mm == pytest.approx(32 - 25, abs=0.4)
    assert not windows_of(scan, {POSTERIOR: both}, View.OTHER)


@pytest.mark.parametrize(
    ("posterior", "anterior", "trace_above"), [(0, 0.9, 0), (0.5, 0.4, 0), (0.9, 0, 0.25)]
)
def test_a_band_that_may_be_the_anterior_complex_gets_no_depth(
    scan, posterior, anterior, trace_above
):
    deep, shallow = band(scan, 46, 10, 18, 1), band(scan, 33, 10, 18, trace_above)
    (window,) = windows_of(scan, {POSTERIOR: posterior * deep + shallow, ANTERIOR: anterior * deep})
    assert window.depth_mm is None and window.doubtful


@pytest.mark.parametrize("ends_mm", [(0, 8), (43, 50)])
def test_a_band_that_the_frames_side_cuts_is_no_window(scan, ends_mm):
    assert not windows_of(scan, {POSTERIOR: band(scan, 33, *ends_mm)})


@pytest.mark.parametrize(("left_mm", "depths"), [(20, [33]), (28, [33, 40])])
def test_bands_with_no_room_for_an_arch_between_them_are_one_window(scan, left_mm, depths):
    both = band(scan, 33, 10, 16) + band(scan, 40, left_mm, left_mm + 6)
    found = [each.depth_mm for each in windows_of(scan, {POSTERIOR: both})]
    assert found == pytest.approx(depths, abs=0.5)


def test_a_gap_keeps_its_number_when_its_band_changes_depth(scan):
    clip = make_scan(scan.pixels.repeat(2, axis=0), kind=Kind.STACK).with_spacing(PIXEL_MM)
    posterior = np.concatenate([band(scan, depth, 10, 18) for depth in (30, 43)])
    frames = finish(segment(clip, None, Oracle({POSTERIOR: posterior}))).frames
    assert [each.windows[0].number for each in frames] == [1, 1]


def test_a_band_at_the_fields_very_end_gets_no_depth(scan):
    (window,) = windows_of(scan, {POSTERIOR: band(scan, 53, 10, 18)})
    assert window.depth_mm is None


def test_a_band_of_unsure_depth_counts_as_much_as_its_whole_chance(scan):
    spread = sum(band(scan, depth, 10, 18, 0.3) for depth in (31.8, 33, 34.2))
    (window,) = windows_of(scan, {POSTERIOR: spread})
    assert spread.max() < 0.6 and window.confidence == pytest.approx(0.85, abs=0.05)


def test_an_uncalibrated_frame_has_windows_but_no_lengths(scan):
    (window,) = windows_of(make_scan(scan.pixels), {POSTERIOR: band(scan, 33, 10, 18)})
    assert {window.depth_mm, window.width_mm, window.lamina_depth_mm, window.ras} == {None}


def test_depths_under_a_curved_probe_run_along_its_scan_lines():
    frame = sample_paramedian()
    chances = {kind: np.exp(-0.5 * mm**2) for kind, mm in frame.behind_complex_mm.items()}
    windows = [each for each in windows_of(frame.scan, chances) if each.is_clear]
    assert len(windows) >= 2
    for window in windows:
        at_complex, under_skin = (
            frame.behind_complex_mm[POSTERIOR][tuple(np.rint(kji).astype(int))]
            for kji in (window.kji, 0.9 * window.skin_kji + 0.1 * window.kji)
        )
        assert at_complex == pytest.approx(0, abs=0.5)
        assert window.depth_mm == pytest.approx(-under_skin / 0.9, abs=1)


def test_each_window_of_a_clip_is_best_where_it_is_clear_and_widest(scan, tmp_path):
    clip = make_scan(scan.pixels.repeat(4, axis=0), kind=Kind.STACK).with_spacing(PIXEL_MM)
    left = [band(scan, 33, 6 + n, 6 + n + width) for n, width in enumerate((4, 9, 0, 12))]
    right = [band(scan, 35, 36, 36 + width) for width in (0, 4, 8, 5)]
    posterior = np.concatenate([*left[:3], 0 * left[3]]) + np.concatenate(right)
    anterior = np.concatenate([0 * left[3]] * 3 + [left[3]])
    oracle = Oracle({POSTERIOR: posterior, ANTERIOR: anterior})
    result = finish(segment(clip, SegmentationParameters(anatomy=True), oracle))
    assert [(f.plane, w.number) for f, w in best_frames(result.frames)] == [(1, 1), (2, 2)]
    assert "further to go" in summary(result)

    with output_folder(tmp_path / "out") as out:
        write_segmentation_result(out, result)
    written = json.loads((tmp_path / "out/result.json").read_text())
    assert [each["index"] for each in written["best_frames"]] == [1, 2]
    last = written["frames"][3]
    assert last["view"] == "sagittal" and last["unclear_windows"][0]["depth_mm"] is None
    assert [each["depth_mm"] for each in last["windows"]] == pytest.approx([35], abs=0.5)
    segments = read_labels(tmp_path / "out/segmentation.seg.nrrd")
    column, row = np.rint(last["windows"][0]["pixel"]).astype(int)
    assert segments.names[segments.labels[3, row, column]] == "Posterior complex"
