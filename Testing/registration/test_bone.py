from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from spineus.classes import COMPLEXES
from spineus.network import shipped_predictor
from spineus.registration.bone import BoneParameters, bone_picture, find_bone, search_bone
from spineus.registration.enhancement import enhance
from spineus.registration.paper_bone import PAPER_FILTERS, find_crests, paper_picture
from spineus.scan import Kind, find_field, make_scan
from spineus.simulation import sample_frame, sample_volume
from spineus.steps import finish


@pytest.fixture(scope="module")
def frame():
    return sample_frame()


@pytest.fixture(scope="module")
def picture(frame):
    return bone_picture(frame.scan, find_field(frame.scan), predictor=shipped_predictor())


def papers_targets(picture):
    return finish(find_crests(picture, PAPER_FILTERS["lpt"]))


def share_on_bone(frame, bone):
    behind = bone.picture.from_scan_grid(frame.behind_bone_mm)
    return np.mean(np.abs(behind[bone.surface]) < 2)


def test_the_default_lies_on_bone_where_the_papers_targets_do_not(frame, picture):
    assert share_on_bone(frame, find_bone(picture)) > 0.8
    assert share_on_bone(frame, papers_targets(picture)) < 0.6


def test_the_papers_targets_are_the_crests_of_bright_lines_however_faint():
    lines = np.exp(-0.5 * (np.arange(120)[:, None] - (30, 85)) ** 2 / 9) @ (200, 40)
    scan = make_scan(np.tile(20 + lines[:, None], 100).astype(np.uint8)).with_spacing(0.5)
    bone = papers_targets(paper_picture(scan, find_field(scan, "+j"), slice(1)))
    rows = np.rint(bone.index[:, 1])
    assert set(rows) == {30, 85}
    assert bone.weights[rows == 85].mean() == pytest.approx(0.2, abs=0.05)


def test_weighting_by_the_shadow_favours_bone_even_without_the_network(frame, picture):
    plain, weighted = (
        find_bone(picture, BoneParameters(network=False, shadow_weight=weight)) for weight in (0, 2)
    )
    assert share_on_bone(frame, weighted) > share_on_bone(frame, plain)


def test_the_posterior_complex_is_the_first_of_the_two_on_its_line(picture):
    bone, rows = find_bone(picture), np.arange(picture.pixels.shape[1])[:, None]
    first, second = np.zeros((2, *picture.pixels.shape))
    first[..., :10], second[..., :20] = (np.exp(-0.5 * (rows - row) ** 2) for row in (30, 48))

    def rows_found(posterior, anterior):
        complexes = dict(zip(COMPLEXES, (posterior, anterior), strict=True))
        named = replace(bone, predicted=replace(bone.predicted, complexes=complexes))
        return picture.from_ras(named.posterior_complex)[:, 1]

    assert rows_found(first, second) == pytest.approx([30] * 10)
    assert rows_found(second, first) == pytest.approx([48] * 10)  # only where nothing lies above


def test_nothing_in_the_skin_is_bone(picture):
    bone = find_bone(picture, BoneParameters(skin_mm=20))
    assert picture.depth[bone.surface].min() > 20


@pytest.mark.parametrize(
    "change",
    [{"bone_threshold": 0.6}, {"skin_mm": 20.0}, {"wavelength_mm": 4.0}, {"network": False}],
)
def test_reusing_an_earlier_result_changes_nothing(picture, change):
    parameters = BoneParameters(**change)
    again = finish(
        search_bone(picture, parameters, predictor=shipped_predictor(), earlier=find_bone(picture))
    )
    afresh = find_bone(picture, parameters)
    assert np.array_equal(again.strength, afresh.strength)
    assert np.array_equal(again.points, afresh.points)


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("grey", [0, 128])
def test_a_blank_frame_has_no_bone(grey, paper):
    scan = make_scan(np.full((120, 100), grey, np.uint8)).with_spacing(0.4)
    result = finish(enhance(scan, find_field(scan), paper=paper))
    assert not result.surface.any()
    assert not result.enhanced.any()


def test_each_frame_of_a_clip_gives_what_it_gives_alone(frame):
    pixels = frame.scan.pixels[:, ::3, ::3]
    alone = make_scan(pixels).with_spacing(0.45)
    clip = make_scan(np.concatenate([pixels[..., ::-1]] * 9 + [pixels]), kind=Kind.STACK)
    field = find_field(alone)
    single, many = (finish(enhance(s, field)) for s in (alone, clip.with_spacing(0.45)))
    assert single.surface.any()
    assert np.array_equal(many.surface[9], single.surface[0])


def test_a_volumes_bone_is_found_in_any_storage_order():
    volume = finish(sample_volume())
    scan = volume.scan
    swapped = replace(scan, pixels=scan.pixels.T, ijk_to_ras=scan.ijk_to_ras[:, [2, 1, 0, 3]])
    first, second = (
        find_bone(bone_picture(s, find_field(s), predictor=shipped_predictor())).points
        for s in (scan, swapped)
    )
    assert np.mean(KDTree(volume.seen).query(first)[0] < 2) > 0.8
    assert np.mean(KDTree(first).query(second)[0] < 0.8) > 0.9
