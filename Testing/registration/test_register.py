"""The whole fit, on simulated scans of a spine drawn from the model and on the real volume."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage

from spineus.arrays import transform_points
from spineus.cli.main import main
from spineus.errors import InputError
from spineus.findings.field import FieldDoubt
from spineus.findings.fit import FitDoubt, FitFailure
from spineus.io import Point, read_points, read_scan, write_points, write_scan
from spineus.io.itk import read_itk
from spineus.io.meshes import read_mesh
from spineus.network import shipped_predictor
from spineus.planning.bedside import entry_at
from spineus.planning.surroundings import Surroundings
from spineus.registration import (
    Landmark,
    follow,
    register,
    register_bones,
    restore_fit,
)
from spineus.registration.levels import gap_named
from spineus.registration.placement import Placement
from spineus.scan import Kind, find_field, make_scan
from spineus.shape import SIDES, SpineModel, similarity
from spineus.simulation import Back, Patient, Probe, Scanner, moved, simulate_frame, simulate_volume
from spineus.simulation.volume import SWEPT_PROBE
from spineus.steps import finish

MODEL = SpineModel.load()
LUMBAR = MODEL.levels
_RNG = np.random.default_rng(3)
TRUTH = Placement(
    MODEL, MODEL.poses(0.5 * _RNG.normal(size=29)), np.tile(0.8 * _RNG.normal(size=20), (5, 1))
)
GAP_CENTRES = TRUTH.facets().mean(axis=1)


@pytest.fixture(scope="module")
def patient():
    return Patient(Back.from_meshes(TRUTH.meshes))


def scan_over(patient, point, aside=7, turn=(0, 0, 0), **how):
    pose = moved(patient.skin_pose(point[2]), (aside, 0, 0), turn)
    up = TRUTH.axes(2)[2]
    for _ in range(3):
        line = pose[:3, 3] + pose[:3, 1] * ((point - pose[:3, 3]) @ pose[:3, 1])
        pose[:3, 3] += up * ((point - line) @ up)
    rng = np.random.default_rng(0)
    return finish(
        simulate_volume(patient, pose, Scanner(), rng, spacing_mm=0.9, frames=36, **how)
    ).scan


@pytest.fixture(scope="module")
def scan(patient):
    return scan_over(patient, GAP_CENTRES[2])


@pytest.fixture(scope="module")
def fit(scan):
    return finish(register([scan], "L3-L4", "S"))


def notes(fit):
    return [finding.note for finding in fit.findings]


def joint_errors(fit, gaps=slice(2, 3)):
    return np.linalg.norm(fit.spine.facets() - TRUTH.facets(), axis=2)[gaps]


def test_the_fit_finds_the_joints_within_the_radius_that_it_states(fit):
    assert fit.verdict == "good"
    for side, error in zip(SIDES, joint_errors(fit)[0], strict=True):
        assert error < fit.facet_joint("L3-L4", side).radius95_mm < 5
    assert fit.axes.diagonal().min() > 0.95


def test_seen_bone_is_the_back_of_the_imaged_vertebrae_and_is_known_best(fit):
    seen, doubt = fit.seen["L3"], fit.uncertainty_mm
    assert np.abs(TRUTH.meshes["L3"].distances(fit.meshes["L3"].vertices[seen])).mean() < 0.8
    assert seen[MODEL.regions["right lamina"]].mean() > 0.3  # the probe is on the right
    assert seen[MODEL.regions["body"]].mean() < 0.05
    assert not fit.seen["L1"].any()
    assert doubt["L3"][seen].mean() < doubt["L3"][~seen].mean() < doubt["L1"].mean()
    assert fit.imaged(GAP_CENTRES[2]) and not fit.imaged(GAP_CENTRES[0])


def test_fitted_vertebrae_do_not_pass_through_each_other(fit):
    for upper, lower in pairwise(fit.meshes.values()):
        assert lower.distances(upper.vertices).min() > -1


def test_storage_order_and_header_axes_do_not_change_the_answer(scan, fit):
    turn = np.array([[0, 0, 1, 40], [1, 0, 0, 0], [0, 1, 0, -70], [0, 0, 0, 1.0]])
    reorder = np.eye(4)[:, [1, 2, 0, 3]] * (-1, 1, 1, 1)
    reorder[1, 3] = scan.pixels.shape[1] - 1
    pixels = scan.pixels.transpose(2, 0, 1)[..., ::-1]
    stored = make_scan(pixels, turn @ scan.ijk_to_ras @ reorder, kind=Kind.VOLUME)
    other = finish(register([stored], "L3-L4", "R")).spine.moved(np.linalg.inv(turn))
    assert np.abs(other.facets()[2] - fit.spine.facets()[2]).max() < 0.7


def test_a_probe_far_aside_turned_and_off_centre_still_finds_the_level(patient):
    hard = scan_over(patient, GAP_CENTRES[2] + (0, 0, 9), -24, (0, 28, -8))
    assert joint_errors(finish(register([hard], "L3-L4", "S"))).max() < 3.5


def test_a_spine_under_six_centimetres_of_fat_is_found(patient):
    large = replace(patient, tissue=replace(patient.tissue, cover_mm=60))
    deep = scan_over(large, GAP_CENTRES[2], probe=replace(SWEPT_PROBE, depth_mm=120), sweep_deg=44)
    assert joint_errors(finish(register([deep], "L3-L4", "S"))).max() < 3.5


def test_a_mirrored_start_is_refused(fit):
    with pytest.raises(InputError, match="mirrored"):
        finish(register_bones(fit.bones, "L3-L4", "S", start=np.diag([-1.0, 1, 1, 1])))


def test_the_sacrum_does_not_pull_a_fit_down(shared):
    raster = read_itk(shared / "data/spines/s0327.nii.gz")
    lower = np.where(raster.pixels >= 21, raster.pixels, 0)
    l4, l5 = (
        transform_points(raster.ijk_to_ras, np.argwhere(lower == n)[:, ::-1]).mean(axis=0)
        for n in (23, 24)
    )
    person = Patient(Back.from_labels(lower, raster.ijk_to_ras))
    scan = scan_over(person, (l4 + l5) / 2 + (0, -12, -8))
    fit = finish(register([scan], "L4-L5", "S"))
    assert fit.spine.poses[3:5, 2, 3] == pytest.approx([l4[2], l5[2]], abs=5)


def test_a_start_one_level_off_still_names_the_gap_at_the_scans_centre(fit):
    start = similarity.exp(np.array([0, 0, 0, 0, 0, 30, 0.0]))
    assert joint_errors(finish(register_bones(fit.bones, "L3-L4", "S", start=start))).max() < 3


def test_a_voxel_size_far_too_small_is_doubted(scan):
    shrunk = finish(register([scan.with_spacing(0.75 * scan.spacing[0])], "L3-L4", "S"))
    assert "voxel size" in shrunk.reason


def test_a_scan_that_is_named_one_level_too_low_says_which_level_it_sees(shared):
    case = shared / "cases/volumes/subject2-L3.nrrd"
    cranial = json.loads(case.with_suffix(".json").read_text())["cranial"]
    misnamed = finish(register([read_scan(case)], "L4-L5", cranial))
    assert misnamed.verdict == "doubtful"
    assert misnamed.findings[0] == FitDoubt.OTHER_LEVEL(seen="L3-L4", level="L4-L5")


def test_the_wrong_head_direction_is_caught(fit):
    wrong = finish(register_bones(fit.bones, "L3-L4", "I"))
    assert wrong.verdict != "good"
    assert "upside down" in wrong.reason


@pytest.mark.parametrize("label", ["L3-L4 right", "right lamina", "L4 right"])
def test_a_landmark_named_as_that_user_sees_it_does_not_hide_a_wrong_head_direction(fit, label):
    wrong = finish(register_bones(fit.bones, "L3-L4", "I"))
    marks = [Landmark.named(fit.locate_region("L3", "left lamina").ras, label, MODEL)]
    guided = finish(register_bones(fit.bones, "L3-L4", "I", landmarks=marks))
    assert guided.verdict != "good"
    assert guided.measures["score_upside_down"] == wrong.measures["score_upside_down"]


def test_a_start_dragged_far_away_does_not_weaken_the_check_of_the_head_direction(fit):
    start = similarity.exp(np.array([0, 0, 0, 70, 0, 0, 0.0]))
    wrong = finish(register_bones(fit.bones, "L3-L4", "I", start=start))
    assert notes(wrong) == [FitFailure.UPSIDE_DOWN]


def test_the_reference_volume_with_a_sided_landmark_and_the_wrong_head_is_not_good(shared):
    scan = read_scan(shared / "cases/volumes/subject0-L3.nrrd")
    (point,) = read_points(shared / "cases/files/sided-landmark.csv")
    marks = [Landmark.named(point.ras, point.label, MODEL)]
    assert finish(register([scan], "L3-L4", "R", landmarks=marks)).verdict != "good"


def test_a_misplaced_landmark_is_named_as_the_cause_of_a_failure(fit):
    tip = fit.locate_region("L3", "spinous tip").ras
    marks = [Landmark(tip), Landmark(tip + np.array([90, -30, 0]))]
    (finding,) = finish(register_bones(fit.bones, "L3-L4", "S", landmarks=marks)).findings
    assert finding.note is FitFailure.MISLED_BY_LANDMARK
    assert finding.arguments["number"] == 2


def test_a_landmark_whose_level_contradicts_the_stated_one_is_a_doubt(fit):
    marks = [Landmark.named(fit.locate_region("L3", "spinous tip").ras, "L 4 spinous tip", MODEL)]
    named = finish(register_bones(fit.bones, "L3-L4", "S", landmarks=marks))
    assert FitDoubt.LEVELS_DISAGREE in notes(named)


def test_a_network_with_other_weights_gives_no_good_fit_until_it_is_calibrated(scan):
    shipped = shipped_predictor()
    other = replace(shipped, weights=shipped.weights | {"head": shipped.weights["head"] * 1.01})
    assert notes(finish(register([scan], "L3-L4", "S", predictor=other))) == [FitDoubt.UNCALIBRATED]


def test_a_stored_fit_comes_back_the_same(fit):
    again = restore_fit(json.loads(json.dumps(fit.stored())), fit.observations)
    np.testing.assert_array_equal(again.spine.vertices, fit.spine.vertices)
    assert (again.verdict, again.findings, again.level) == (fit.verdict, fit.findings, fit.level)
    radii = [each.facet_joint("L3-L4", "left").radius95_mm for each in (again, fit)]
    assert radii[0] == pytest.approx(radii[1])


def carried(scan, mm):
    """The same echoes elsewhere, as when a tracked patient moves with the probe on their back."""
    return replace(scan, ijk_to_ras=similarity.exp(np.r_[0, 0, 0, mm, 0.0]) @ scan.ijk_to_ras)


def test_a_live_volume_is_followed_in_the_same_field_until_the_fit_jumps(scan, fit):
    shown = []
    near = finish(follow(fit, carried(scan, (3, 0, 0))), lambda now: shown.append(now.preview))
    assert near.verdict == "good" and near.anchor is fit and not any(shown)
    assert near.bones[0].picture.field is fit.bones[0].picture.field
    assert near.centre - fit.centre == pytest.approx((3, 0, 0), abs=0.5)
    far = finish(follow(near, carried(scan, (6, 0, 0))), lambda now: shown.append(now.preview))
    assert far.verdict == "good" and far.anchor is None
    assert {each.verdict for each in shown if each} == {"doubtful"}


def test_a_live_probe_that_leaves_the_skin_is_not_good(scan, fit):
    assert finish(follow(fit, replace(scan, pixels=0 * scan.pixels))).verdict == "failed"


def test_a_live_probe_that_slides_to_another_gap_stays_doubtful(patient, fit):
    higher = scan_over(patient, GAP_CENTRES[1])
    for _ in range(2):
        fit = finish(follow(fit, higher))
        assert FitDoubt.LEFT_THE_LEVEL in notes(fit)


def test_a_scan_between_two_gaps_is_doubtful_until_a_landmark_names_a_level(patient):
    fit = finish(register([scan_over(patient, GAP_CENTRES[1:3].mean(axis=0))], "L3-L4", "S"))
    assert fit.verdict == "doubtful"
    assert "midway" in fit.reason
    tip = TRUTH.meshes["L3"].vertices[MODEL.regions["spinous tip"]].mean(axis=0)
    for label, level, shift in (("L3 spinous tip", "L3-L4", 0), ("l4_spinous_tip", "L4-L5", 1)):
        marks = [Landmark.named(tip, label, MODEL)]
        named = finish(register_bones(fit.bones, level, "S", landmarks=marks))
        assert "midway" not in named.reason
        assert np.linalg.norm(named.spine.facets()[2 + shift].mean(axis=0) - GAP_CENTRES[2]) < 4


def test_a_landmark_pulls_the_surface(fit):
    tip = fit.locate_region("L3", "spinous tip").ras - 4 * fit.axes[1]
    mark = Landmark(tip)
    pulled = finish(register_bones(fit.bones, "L3-L4", "S", landmarks=[mark]))
    assert mark.distance_mm(pulled.spine) < 1 < 2.5 < mark.distance_mm(fit.spine)


@pytest.mark.parametrize(
    "label", ["T12 spinous tip", "Th12 spinous tip", "S1", "L6", "L5-S1 left facet joint"]
)
def test_a_landmark_on_a_level_outside_the_model_is_refused(fit, label):
    marks = [Landmark.named(GAP_CENTRES[2], label, MODEL)]
    with pytest.raises(InputError, match="only L1 to L5"):
        finish(register_bones(fit.bones, "L3-L4", "S", landmarks=marks))


def test_a_landmark_that_names_the_other_side_stops_a_good_verdict(fit):
    on_the_left = fit.locate_region("L3", "left lamina").ras
    for side in SIDES:
        marks = [Landmark.named(on_the_left, f"L3-L4 {side} side", MODEL)]
        verdict = finish(register_bones(fit.bones, "L3-L4", "S", landmarks=marks)).verdict
        assert (verdict == "good") == (side == "left")


def test_volumes_in_one_frame_are_fitted_together(patient, scan, fit):
    both = finish(register([scan, scan_over(patient, GAP_CENTRES[0])], "L3-L4", "S"))
    assert both.verdict == "good"
    assert joint_errors(both, slice(0, 3)).max() < 3.5
    radii = [each.facet_joint("L1-L2", "left").radius95_mm for each in (both, fit)]
    assert radii[0] < radii[1] / 2
    assert entry_at(Surroundings(both), both.centre).above_probe_mm is None


@pytest.mark.parametrize("shift_mm", [(8, 0, 0), (0, 0, 8)])
def test_volumes_between_which_the_patient_moved_give_a_doubtful_fit(patient, scan, shift_mm):
    shifted = np.eye(4)
    shifted[:3, 3] = shift_mm
    above = scan_over(patient, GAP_CENTRES[1])
    later = replace(above, ijk_to_ras=shifted @ above.ijk_to_ras)
    assert notes(finish(register([scan, later], "L3-L4", "S"))) == [FitDoubt.SCANS_DISAGREE]


def test_one_long_volume_fits_every_level(patient):
    rng, probe = np.random.default_rng(0), Probe(width_mm=80, depth_mm=70)
    pose = np.eye(4)
    pose[:3, 3] = 3, min(tip[1] for tip in patient.tips.values()) - 8, GAP_CENTRES[1, 2] - 95
    frames = [
        simulate_frame(patient, moved(pose, (0, 0, z)), probe, Scanner(), 0.6, rng).scan
        for z in np.arange(0, 180, 1.5)
    ]
    to_ras = np.diag([0.6, 0.6, 1.5, 1])
    to_ras[:3, 3] = pose[:3, 3] - (40, 0, 0)
    long = make_scan(np.concatenate([frame.pixels for frame in frames]), to_ras, kind=Kind.VOLUME)
    assert joint_errors(finish(register([long], "L2-L3", "S")), slice(None)).max() < 3.5


@pytest.mark.parametrize("content", ["empty", "noise", "blobs", "no spine"])
def test_a_scan_with_no_spine_fails(patient, scan, content):
    noise = np.random.default_rng(0).random(scan.pixels.shape)
    blobs = (ndimage.gaussian_filter(noise, (3, 1, 3)) - 0.5) * 9 + 0.5
    if content == "no spine":
        scan = scan_over(patient, GAP_CENTRES[2], aside=115)
    else:
        grey = {"empty": 0, "noise": noise, "blobs": blobs}[content]
        scan = replace(scan, pixels=(scan.pixels > 0) * grey)
    assert finish(register([scan], "L3-L4", "S")).verdict == "failed"


@pytest.mark.parametrize("is_guess", [False, True])
def test_a_fit_that_finds_no_bone_says_if_the_beam_was_a_guess(scan, is_guess):
    doubts = (FieldDoubt.BEAM_GUESSED(),) * is_guess
    field = replace(find_field(scan, "-j"), doubts=doubts)
    expected = [FitFailure.NO_SPINE, FitFailure.BEAM_GUESSED][: 1 + is_guess]
    assert notes(finish(register([scan], "L3-L4", "S", fields=[field]))) == expected


@pytest.mark.parametrize(
    ("level", "cranial", "change", "cause"),
    [
        ("T4-T5", "S", {}, "must be one of"),
        ("L3-L4", "P", {}, "beam runs along"),
        ("L3-L4", "", {}, "direction of the head"),
        ("L3-L4", "S", {"calibrated": False}, "voxel size"),
        ("L3-L4", "S", {"kind": Kind.FRAME}, "needs a 3D volume"),
    ],
)
def test_bad_input_is_refused_with_its_cause(scan, level, cranial, change, cause):
    with pytest.raises(InputError, match=cause):
        finish(register([replace(scan, **change)], level, cranial))


@pytest.mark.parametrize("text", ["l3-l4", "L3/L4", "L3-4", "L3L4", " L3 L4", "L3\N{EN DASH}L4"])
def test_a_level_may_be_typed_in_any_usual_way(text):
    assert gap_named(MODEL, text) == "L3-L4"


def test_l5_s1_is_refused_by_a_model_with_no_sacrum(scan):
    with pytest.raises(InputError, match="no sacrum"):
        finish(register([scan], "l5/s1", "S", model=MODEL))


def test_the_command_writes_meshes_targets_and_a_picture(scan, tmp_path):
    write_scan(tmp_path / "scan.nrrd", scan)
    lamina = TRUTH.meshes["L3"].vertices[MODEL.regions["left lamina"][0]]
    write_points(tmp_path / "marks.mrk.json", [Point(tuple(lamina), "L3 left lamina")])
    out = tmp_path / "out"
    words = "--level", "l3-l4", "--cranial", "s", "--landmarks", tmp_path / "marks.mrk.json"
    assert main(["register", tmp_path / "scan.nrrd", *words, "--out", out]) == 0
    result = json.loads((out / "result.json").read_text())
    assert result["verdict"] == "good"
    assert result["landmarks"][0]["region"] == "left lamina"
    left = result["targets"]["L3-L4 left facet joint"]
    assert np.linalg.norm(left["ras"] - TRUTH.facets()[2, 0]) < left["radius95_mm"]
    assert abs(read_mesh(out / "L3.vtp").distances(lamina[None])) < 0.5
    assert all((out / name).exists() for name in ("overlay.png", *(f"{x}.vtp" for x in LUMBAR)))


def test_the_models_laminae_lie_on_the_real_volumes_laminae(shared):
    scan = read_scan(shared / "data/ultrasound/lumbar-volume.nrrd")
    fit = finish(register([scan], "L3-L4", "S"))
    to_index = np.linalg.inv(scan.ijk_to_ras)
    lamina = [fit.meshes[x].moved(to_index).vertices[MODEL.regions["right lamina"]] for x in LUMBAR]
    i, j, _ = np.concatenate(lamina[2:4]).mean(axis=0)
    assert fit.verdict != "failed"
    assert 100 < i < 115 and abs(j - 95) < 8  # where the data's notes place them
