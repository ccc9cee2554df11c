"""What the shipped classifier knows beyond the process and its shadow."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from spineus.classes import Anatomy, View
from spineus.io import read_scan
from spineus.scan import find_field
from spineus.segmentation import (
    UNKNOWN,
    Example,
    SegmentationParameters,
    adapt,
    load_classifier,
    segment,
)
from spineus.simulation import sample_frame, sample_paramedian
from spineus.steps import finish

ANATOMY = SegmentationParameters(anatomy=True)
RELEASED = Path(__file__).parents[1] / "released/0.1.0/network-classifier.npz"


@pytest.fixture(scope="module")
def frame():
    return sample_paramedian()


def stroked(frame, labels):
    return Example("strokes", "someone", frame.scan, find_field(frame.scan), labels)


def test_the_samples_windows_lie_on_the_posterior_complex(frame):
    found = finish(segment(frame.scan)).frames[0]
    assert found.view is View.SAGITTAL and found.process is None
    clear = [window for window in found.windows if window.depth_mm]
    behind = frame.behind_complex_mm[Anatomy.POSTERIOR_COMPLEX]
    assert len(clear) >= 2
    for window in clear:
        assert abs(behind[tuple(np.rint(window.kji).astype(int))]) < 1.5
        assert 3 < window.depth_mm - window.lamina_depth_mm < 25


def test_a_frame_through_a_process_is_transverse_and_has_no_window():
    found = finish(segment(sample_frame().scan)).frames[0]
    assert found.view is View.TRANSVERSE and found.process and not found.windows


def test_real_legs_and_breasts_seldom_get_a_process_or_a_window(shared):
    claims = []
    for case in sorted((shared / "cases/not-spine").glob("*.json")):
        scan = read_scan(case.with_suffix(".png"), json.loads(case.read_text())["spacing_mm"])
        found = finish(segment(scan)).frames[0]
        claims.append(bool(found.process or found.windows))
    assert np.mean(claims) < 0.1


def test_strokes_teach_a_bones_name_and_the_saved_classifier_keeps_it(frame, tmp_path):
    bone = np.isin(frame.anatomy, [Anatomy.LAMINA, Anatomy.SPINOUS_PROCESS])
    finish(adapt(stroked(frame, np.where(bone, Anatomy.RIB, UNKNOWN)))).save(tmp_path / "mine.npz")
    before, after = (
        np.mean(finish(segment(frame.scan, ANATOMY, each)).labels[bone] == Anatomy.RIB)
        for each in (None, load_classifier(tmp_path / "mine.npz"))
    )
    assert before < 0.1 and after > 0.5


def test_a_stroke_of_other_tissue_removes_windows(frame):
    complexes = np.isin(frame.anatomy, [Anatomy.POSTERIOR_COMPLEX, Anatomy.ANTERIOR_COMPLEX])
    complexes = ndimage.maximum_filter(complexes, (1, 17, 9))  # a brush about 5 mm wide
    learned = finish(adapt(stroked(frame, np.where(complexes, Anatomy.OTHER_TISSUE, UNKNOWN))))
    left = finish(segment(frame.scan, classifier=learned)).frames[0].windows
    assert len(left) <= 1 and all(window.doubtful for window in left)


def test_a_classifier_without_the_classes_has_no_view_windows_or_further_segments(frame):
    result = finish(segment(frame.scan, ANATOMY, load_classifier(RELEASED)))
    assert result.frames[0].view is None and not result.frames[0].windows
    assert result.classes == (Anatomy.SPINOUS_PROCESS, Anatomy.SHADOW)


def test_a_plainly_sagittal_frame_is_read_at_one_spacing(monkeypatch):
    monkeypatch.delattr("spineus.scan.Picture.resampled")
    (frame,) = finish(segment(sample_paramedian().scan)).frames
    assert frame.view is View.SAGITTAL and frame.windows and not frame.process
