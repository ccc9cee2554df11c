from dataclasses import replace

import numpy as np
import pytest

from spineus.errors import InputError
from spineus.scan import make_scan
from spineus.scoliosis import survey_sweep
from spineus.segmentation import SegmentationParameters, find_processes, segment
from spineus.simulation import sample_frame
from spineus.steps import finish

FRAME = sample_frame().scan
PIXEL_MM = FRAME.pixel_width
MARGIN = round(30 / PIXEL_MM)


def sweep(heights, slips_mm=None):
    """One long process, under a probe that may slip aside."""
    slips = np.rint(np.divide(slips_mm or [0] * len(heights), PIXEL_MM)).astype(int)
    wide = np.pad(FRAME.pixels[0], ((0, 0), (MARGIN, MARGIN)), "edge")
    pixels = [wide[:, MARGIN + slip :][:, : FRAME.pixels.shape[2]] for slip in slips]
    poses = np.tile(np.diag([PIXEL_MM, PIXEL_MM, 1, 1]), (len(heights), 1, 1))
    poses[:, 0, 3], poses[:, 2, 3] = slips * PIXEL_MM, heights
    return make_scan(np.array(pixels), poses=poses)


def tips(found):
    return np.array([frame.process.ras[:2] for frame in found.frames])


def test_the_processes_are_those_of_whole_frames_and_a_pause_is_read_once():
    scan = sweep([0, 2, 4, 4, 4.5, 4, 6, 8, 10, 12])
    found = finish(find_processes(scan))
    assert [frame.plane for frame in found.frames] == [0, 1, 2, 6, 7, 8, 9]
    assert np.abs(tips(found) - tips(finish(segment(scan, planes=[0])))).max() < 0.5
    assert set(np.unique(found.labels_of(1))) == {0, 1}


def test_the_box_follows_the_spine_when_the_hand_slips_or_the_probe_is_below():
    scan = sweep(range(0, 28, 2), [0, 0, 0, 5, 10, 15, 20, 20, 20, 10, 0, -10, -20, -20])
    alone = SegmentationParameters(agreement_mm=0)
    upright = tips(finish(find_processes(scan, alone)))
    assert np.ptp(upright, axis=0).max() < 1

    flip = np.diag([1.0, -1, 1, 1])
    flip[1, 3] = scan.pixels.shape[1] - 1
    turned = replace(scan, pixels=scan.pixels[:, ::-1], poses=scan.poses @ flip, beam="-j")
    assert tips(finish(find_processes(turned, alone))) == pytest.approx(upright, abs=0.3)


def test_the_papers_method_finds_them_too():
    scan, lda = sweep([0, 2, 4]), SegmentationParameters(method="lda")
    assert tips(finish(find_processes(scan, lda))) == pytest.approx(
        tips(finish(segment(scan, lda)))
    )


def test_an_untracked_scan_is_refused():
    with pytest.raises(InputError, match="no tracking"):
        finish(find_processes(FRAME))


def test_the_kept_pictures_give_the_projection_that_the_frames_would():
    found = finish(find_processes(sweep(range(0, 24, 2))))
    kept, anew = (finish(survey_sweep(each)) for each in (found, replace(found, pictures=None)))
    assert np.abs(kept.projection.pixels.astype(int) - anew.projection.pixels).mean() < 1
    assert kept.projection.pixels.any()
