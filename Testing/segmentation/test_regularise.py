import numpy as np

from spineus.segmentation.labels import OTHER, PROCESS, SHADOW
from spineus.segmentation.regularise import (
    drop_small_shadows,
    fill_shadow,
    keep_best_process,
    open_regions,
    shadow_top,
)


def vertebra():
    labels = np.zeros((100, 100), np.uint8)
    labels[70:], labels[30:, 44:56], labels[24:28, 44:56] = SHADOW, SHADOW, PROCESS
    return labels


def test_opening_removes_specks_and_cracks_and_nothing_else():
    noisy = vertebra()
    noisy[5, 5], noisy[10, 10:40], noisy[80, 20:60] = PROCESS, SHADOW, OTHER
    assert np.array_equal(open_regions(noisy, 3), vertebra())


def test_only_shadows_under_the_least_area_are_dropped():
    noisy = vertebra()
    noisy[5:12, 5:12] = SHADOW
    assert np.array_equal(drop_small_shadows(noisy, 50), vertebra())
    assert np.array_equal(drop_small_shadows(noisy, 49), noisy)


def test_the_boniest_process_above_the_shadows_top_is_kept():
    noisy, bone = vertebra(), np.ones((100, 100))
    noisy[16:19, 40:60], bone[16:19] = PROCESS, 0.5  # fascia: near, but less like bone
    noisy[66:69, 10:40], bone[66:69] = PROCESS, 9  # a lamina: more like bone, but far
    noisy[38:41, 57:63], bone[38:41] = PROCESS, 9  # near, but beside the shadow
    assert np.array_equal(keep_best_process(noisy, shadow_top(noisy), bone, 15), vertebra())


def test_without_a_shadow_there_is_no_process():
    labels = np.where(vertebra() == SHADOW, OTHER, vertebra())
    assert not keep_best_process(labels, shadow_top(labels), np.ones(labels.shape), 15).any()
    assert np.array_equal(fill_shadow(labels, shadow_top(labels), 15, 3), labels)


def test_the_shadow_is_made_convex_only_around_its_top():
    notched = vertebra()
    notched[36:40, 44:50] = notched[55:60, 44:50] = OTHER
    filled = fill_shadow(notched, shadow_top(notched), 15, 3)
    assert (filled[36:40, 44:50] == SHADOW).all()
    assert np.array_equal(filled[46:], notched[46:])
    assert np.array_equal(filled == PROCESS, notched == PROCESS)
    assert filled[30, 44] == OTHER  # the median filter rounds the corner


def test_a_shadow_one_line_wide_has_a_hull():
    labels = np.zeros((20, 20), np.uint8)
    labels[5:, 9] = SHADOW
    assert np.array_equal(fill_shadow(labels, shadow_top(labels), 8, 0), labels)
