"""The whole spine from one sweep, on a child's back drawn from the model and then bent."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from spineus.errors import InputError
from spineus.findings import Verdict
from spineus.findings.back import BackDoubt, BackFailure, FollowUp, LevelEvidence
from spineus.findings.curve import Doubt
from spineus.io import read_scan
from spineus.registration.back import Name, fit_back, fit_sweep, restore_back, stored_back
from spineus.registration.matching import to_scan
from spineus.registration.sweep import observe_sweep
from spineus.scan import ReferenceMarker, make_scan
from spineus.scan.axes import Axes
from spineus.scoliosis import Processes, measure, measure_spine
from spineus.scoliosis.follow_up import compare_spines
from spineus.scoliosis.naming import spinous_tips
from spineus.scoliosis.spine_visit import SpineVisit
from spineus.shape import Level, SpineModel
from spineus.shape.deformity import variants
from spineus.simulation import (
    Course,
    PosedPatient,
    Probe,
    Scanner,
    Scoliosis,
    Spine,
    simulate_sweep,
)
from spineus.steps import finish

WHOLE = SpineModel.load(first="T1", last="S1")
PROBE = Probe(width_mm=80, depth_mm=55, line_mm=0.7, sample_mm=0.5)


def back(angle_deg, person=0):
    weights = np.tile(0.8 * np.random.default_rng(person).normal(size=20), (18, 1))
    spine = Spine.of(WHOLE.instance(weights, WHOLE.poses(np.zeros(0)))).resized(0.85)
    return PosedPatient.of(Scoliosis(angle_deg=angle_deg).bend(spine))


def sweep_of(patient, levels=("S1", "T1"), seed=0, frames=240):
    options = {"probe": PROBE, "spacing_mm": 0.6, "frames": frames, "course": Course(levels=levels)}
    return finish(simulate_sweep(patient, Scanner(), np.random.default_rng(seed), **options)).scan


def notes(result):
    return [finding.note for finding in result.findings]


@pytest.fixture(scope="module")
def patient():
    return back(30)


@pytest.fixture(scope="module")
def scan(patient):
    return sweep_of(patient)


@pytest.fixture(scope="module")
def fit(scan):
    return finish(fit_sweep(scan, "sacrum"))


@pytest.fixture(scope="module")
def measurement(fit):
    return measure_spine(fit)


def test_every_vertebra_is_named_and_posed(patient, measurement):
    assert measurement.verdict == "good"
    assert {LevelEvidence.SACRUM, LevelEvidence.BOTH_ENDS} <= set(notes(measurement))
    assert set(measurement.vertebrae) >= set(Level.usual("T2", "S1"))
    for level in Level.usual("T2", "L5"):
        found, true = measurement.vertebrae[level], patient.spine.meshes[level].vertices
        assert np.abs(measurement.fit.meshes[level].distances(true[::40])).mean() < 2, level
        assert np.linalg.norm(found.centre - true[WHOLE[level].regions["body"]].mean(axis=0)) < 6
        assert np.degrees(np.arccos(found.right @ patient.spine.rights[level])) < 5, level


def test_the_curves_have_their_true_angle_side_and_turn(patient, measurement):
    low, high = measurement.largest.interval95_deg
    assert low < patient.spine.angle_deg < high < low + 12
    thoracic, lumbar = (curve for curve in measurement.curves if curve.angle_deg > 20)
    assert (thoracic.convex_side, lumbar.convex_side) == ("right", "left")
    assert thoracic.upper.rank < thoracic.apex.rank < thoracic.lower.rank <= lumbar.upper.rank
    # A curve's bodies turn toward its convex side.
    turns = [measurement.vertebrae[curve.apex].rotation_deg for curve in (thoracic, lumbar)]
    assert turns[0] > 6 and turns[1] < -6
    assert 10 < measurement.kyphosis_deg < 50 and 10 < measurement.lordosis_deg < 60


def test_the_trackers_axes_do_not_change_the_angle(scan, measurement):
    turn = np.eye(4)
    turn[:3] = np.c_[Rotation.from_rotvec([1, -2, 0.5]).as_matrix(), (300, -40, 900)]
    turned = measure_spine(finish(fit_sweep(replace(scan, poses=turn @ scan.poses), "sacrum")))
    assert turned.largest.angle_deg == pytest.approx(measurement.largest.angle_deg, abs=1)
    assert turned.largest.convex_side == measurement.largest.convex_side


def test_the_user_can_choose_the_end_vertebrae(fit, measurement):
    (curve,) = (each for each in measure_spine(fit, ends=[("T9", "T6")]).curves if each.chosen)
    leans = [measurement.vertebrae[level].lean_deg for level in ("T6", "T9")]
    assert (curve.upper, curve.lower) == ("T6", "T9")
    assert curve.angle_deg == pytest.approx(leans[1] - leans[0])
    with pytest.raises(InputError, match="two vertebrae"):
        measure_spine(fit, ends=[("T9", "S1")])


def seen_with(fit, **axes):
    (seen,) = fit.problem.observations
    return replace(seen, axes=replace(seen.axes, **axes))


@pytest.mark.parametrize(
    ("roll_deg", "verdict"), [(0, "good"), (15, "doubtful"), (-15, "doubtful")]
)
def test_a_rolled_probe_leaves_the_tilt_and_casts_doubt_on_the_process_angle(
    fit, measurement, roll_deg, verdict
):
    _, front, up = measurement.axes
    beam = tuple(Rotation.from_rotvec(np.radians(roll_deg) * up).apply(front))
    seen = seen_with(fit, beam=beam, course=tuple(up))
    rolled = measure_spine(restore_back(stored_back(fit), seen))
    assert rolled.verdict == "good"
    assert rolled.largest.angle_deg == pytest.approx(measurement.largest.angle_deg, abs=0.3)
    line = measure(Processes.at([*spinous_tips(fit).values()][:-1], seen.axes))
    assert line.with_axes_judged(rolled.findings).verdict == verdict


def test_the_shapes_catch_a_wrong_start(fit):
    wrong = finish(fit_back(seen_with(fit, start="neck")))
    assert notes(wrong) == [BackFailure.UPSIDE_DOWN]
    assert not measure_spine(wrong).curves


def test_one_name_renames_all_and_is_doubted_where_the_sacrum_contradicts_it(fit, measurement):
    name = Name("L3", tuple(measurement.vertebrae["L2"].centre))
    renamed = finish(fit_back(fit.problem.observations[0], name=name))
    assert np.linalg.norm(measure_spine(renamed).vertebrae["L3"].centre - name.ras) < 10
    assert BackDoubt.LEVELS_CONTRADICTED in notes(renamed)


def test_a_marker_that_was_never_seen_widens_the_interval_and_is_a_doubt(fit, measurement):
    unseen = restore_back(stored_back(fit), seen_with(fit, marker=ReferenceMarker.UNSEEN))
    swayed = measure_spine(unseen)
    assert swayed.verdict == "doubtful" and Doubt.MARKER_UNSEEN in notes(swayed)
    assert np.ptp(swayed.largest.interval95_deg) > np.ptp(measurement.largest.interval95_deg) + 5


def test_the_lack_of_a_marker_excuses_no_vague_fit(fit, monkeypatch):
    monkeypatch.setattr("spineus.scoliosis.tilt.ASYMMETRY_DEG", 8.0)
    absent = restore_back(stored_back(fit), seen_with(fit, marker=ReferenceMarker.ABSENT))
    assert BackDoubt.WIDE_INTERVAL in notes(measure_spine(absent))


def test_a_vertebra_whose_echoes_are_lost_has_a_vaguer_lean(fit, measurement):
    (seen,), centre = fit.observations, measurement.vertebrae["T9"].centre
    maps = seen.maps.copy()
    maps[1, np.abs((seen.faces[0] - centre) @ seen.axes.course) < 20] = 0
    faint = measure_spine(restore_back(stored_back(fit), replace(seen, maps=maps))).vertebrae
    assert faint["T9"].lean_sd_deg > 2 * measurement.vertebrae["T9"].lean_sd_deg
    assert faint["L2"].lean_sd_deg < 1.2 * measurement.vertebrae["L2"].lean_sd_deg


def test_a_lumbar_model_cannot_count_the_levels_without_a_name(fit, measurement):
    (seen,), lumbar = fit.problem.observations, SpineModel.load(first="L1", last="L5")
    counted = finish(fit_back(seen, lumbar))
    assert counted.verdict == "doubtful" and BackDoubt.PART_OF_A_MODEL in notes(counted)
    name = Name("L3", tuple(measurement.vertebrae["L3"].centre))
    named_fit = finish(fit_back(seen, lumbar, name=name))
    assert named_fit.verdict == "good"
    named = measure_spine(named_fit)
    assert named.verdict == "doubtful" and BackDoubt.CUT_CURVE in notes(named)
    assert np.linalg.norm(named.vertebrae["L4"].centre - measurement.vertebrae["L4"].centre) < 6


def test_thoracic_names_are_only_counted_short_of_t1_until_one_is_named(scan, measurement):
    short = finish(fit_sweep(scan.frames(slice(190)), "sacrum"))
    assert short.verdict == "good" and short.level_seen  # for a lumbar needle
    counted = measure_spine(short)
    assert counted.verdict == "doubtful" and BackDoubt.ONLY_COUNTED in notes(counted)
    name = Name("T9", tuple(measurement.vertebrae["T9"].centre))
    assert BackDoubt.ONLY_COUNTED not in notes(finish(fit_back(*short.observations, name=name)))


def test_thirteen_thoracic_vertebrae_are_each_fitted_and_their_names_doubted():
    model = variants(WHOLE)[1].model
    spine = Spine.of(model.instance(np.zeros((19, 0)), model.poses(np.zeros(0)))).resized(0.8)
    patient = PosedPatient.of(Scoliosis(angle_deg=20).bend(spine))
    measured = measure_spine(finish(fit_sweep(sweep_of(patient, frames=170), "sacrum")))
    assert LevelEvidence.UNUSUAL_COUNT(thoracic=13, lumbar=5) in measured.findings
    assert measured.verdict == "doubtful" and measured.angles_hold
    for level, mesh in patient.spine.meshes.items():
        assert np.abs(measured.fit.meshes[level].distances(mesh.vertices[::40])).mean() < 3, level


def test_a_long_break_in_the_tracking_is_a_doubt(scan):
    broken = finish(fit_sweep(scan.frames(np.r_[:130, 190:240]), "sacrum"))
    assert broken.verdict == "doubtful" and BackDoubt.GAP in notes(broken)


def test_a_name_that_leaves_the_others_none_is_refused(fit, measurement):
    name = Name("T1", tuple(measurement.vertebrae["S1"].centre))
    with pytest.raises(InputError, match="cannot be T1"):
        finish(fit_back(fit.problem.observations[0], name=name))


@pytest.mark.parametrize(
    ("frames", "length_mm", "reason"), [(33_000, 400, "different frames"), (900, 4000, "a back")]
)
def test_an_oversize_sweep_is_refused_before_any_frame_is_read(frames, length_mm, reason):
    poses = np.tile(np.eye(4), (frames, 1, 1))
    poses[:, 2, 3] = np.abs(np.arange(frames) * 5.0 % (2 * length_mm) - length_mm)
    sweep = make_scan(
        np.random.default_rng(0).integers(0, 255, (frames, 16, 16), "u1"), poses=poses
    )
    with pytest.raises(InputError, match=reason):
        next(observe_sweep(sweep, None, Axes(), None))


def test_bones_that_lie_outside_the_sweep_are_drawn_by_nothing(fit):
    assert to_scan(fit.observations, fit.spine.shifted((0, 0, 2000)), 2.0) == []


def test_a_stored_fit_comes_back_the_same(fit):
    again = restore_back(json.loads(json.dumps(stored_back(fit))), fit.problem.observations[0])
    np.testing.assert_array_equal(again.spine.vertices, fit.spine.vertices)
    assert again.findings == fit.findings


def test_frames_of_noise_give_no_spine(scan):
    some = scan.frames(slice(0, 80))
    noise = np.random.default_rng(0).integers(40, 120, some.pixels.shape, np.uint8)
    assert finish(fit_sweep(replace(some, pixels=noise), "sacrum")).verdict == "failed"


def test_a_sweep_along_a_real_leg_bone_gives_no_spine(shared):
    frame = read_scan(shared / "cases/real-ct/fibula15.png").pixels[0, ::2, ::2]
    poses = np.tile(np.diag([0.32, 0.32, 0.32, 1]), (60, 1, 1))
    poses[:, 2, 3] = 2.2 * np.arange(60)
    leg = finish(fit_sweep(make_scan(np.array([frame] * 60), poses=poses), "sacrum"))
    assert notes(leg) == [BackFailure.NO_SPINE]


def test_follow_up_tells_a_progression_from_a_repeat_and_from_another_person(measurement):
    earlier = SpineVisit.restored(json.loads(json.dumps(SpineVisit.of(measurement).stored())))
    scan = sweep_of(back(37), ("T1", "S1"), seed=1)
    later = SpineVisit.of(measure_spine(finish(fit_sweep(scan, "neck"))))
    change = compare_spines(earlier, later)
    assert change.judgement == "progressed"
    assert change.largest.angle_deg == pytest.approx(7, abs=2)
    assert compare_spines(later, earlier).judgement == "improved"
    assert compare_spines(later, later).judgement == "unchanged"
    assert notes(compare_spines(earlier, replace(later, model=1))) == [FollowUp.OTHER_MODEL]
    for doubt, judgement in (
        (BackDoubt.LEVELS_GUESSED(), "progressed"),
        (BackDoubt.WIDE_INTERVAL(), "unknown"),
    ):
        doubtful = replace(measurement, verdict=Verdict.DOUBTFUL, findings=(doubt,))
        assert compare_spines(SpineVisit.of(doubtful), later).judgement == judgement
    shapes = np.random.default_rng(0).permutation(later.shapes, axis=1)
    stranger = compare_spines(earlier, replace(later, shapes=shapes))
    assert stranger.judgement == "unknown" and notes(stranger) == [FollowUp.ANOTHER_PERSON]


def test_the_model_admits_one_vertebra_more_or_fewer():
    counts = [
        tuple(sum(level[0] == letter for level in each.model.levels) for letter in "TLS")
        for each in variants(WHOLE)
    ]
    assert counts == [(12, 5, 1), (13, 5, 1), (11, 5, 1), (12, 6, 1), (12, 4, 1)]
    assert {"T13-L1", "T11-L1", "L6-S1", "L4-S1"} <= {
        g for x in variants(WHOLE) for g in x.model.gaps
    }
