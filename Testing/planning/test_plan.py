import csv
import json
import re
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.linalg import null_space

from spineus import NOTICE
from spineus.arrays import resize_nearest
from spineus.findings.fit import FitDoubt
from spineus.findings.paths import Reach
from spineus.findings.plan import Flag, NoPath
from spineus.io import read_points, read_scan, write_result
from spineus.network import shipped_predictor
from spineus.planning import LIMIT_MM, PlanParameters, plan_injection
from spineus.planning.drawn import measure_drawn
from spineus.planning.interspinous import room_between
from spineus.planning.paths import ON_BONE, best_path, measure_path
from spineus.planning.surroundings import Surroundings
from spineus.planning.targets import FACET
from spineus.planning.words import canal_depth
from spineus.registration import register
from spineus.registration.bone import bone_picture, find_bone
from spineus.registration.evaluation import landmark_error
from spineus.registration.observation import BonePoints
from spineus.registration.rib_in_view import rib_doubt
from spineus.registration.volume import VolumeObservation
from spineus.report.injection import write_plan
from spineus.scan import find_field
from spineus.shape import SIDES
from spineus.simulation import SAMPLE_CRANIAL, SAMPLE_LEVEL, sample_volume
from spineus.steps import finish

OVERLAY = Image.new("RGB", (8, 8))


@pytest.fixture(scope="module")
def fit():
    return finish(register([finish(sample_volume()).scan], SAMPLE_LEVEL, SAMPLE_CRANIAL))


def with_top_cut(fit, depth_mm):
    """The same fit, in a volume that begins this far down the central scan line."""
    picture, (face, beam) = fit.bones[0].picture, fit.observations[0].centre_line
    scan = picture.scan
    first = round(picture.to_stored(picture.from_ras(face + depth_mm * beam))[1])
    placed = scan.ijk_to_ras.copy()
    placed[:, 3] += first * placed[:, 1]
    cut = replace(scan, pixels=scan.pixels[:, first:], ijk_to_ras=placed)
    seen = VolumeObservation(
        find_bone(bone_picture(cut, find_field(cut, "+j"), predictor=shipped_predictor()))
    )
    return replace(fit, problem=replace(fit.problem, observations=(seen,)))


@pytest.fixture(scope="module")
def plan(fit):
    return finish(plan_injection(fit))


def along(path, short_by=0.0):
    share = np.linspace(0, 1 - short_by / path.depth_mm, 80)[:, None]
    return path.entry_ras + share * (path.end_ras - path.entry_ras)


def test_every_target_is_named_and_lies_on_its_own_side(fit, plan):
    assert len(plan.targets) == 3 * 5 + 4 * 5
    for gap in fit.model.gaps:
        midline = plan.targets[f"{gap} midline interlaminar space"].ras
        for side, sign in SIDES.items():
            # The sample's header is the patient's RAS.
            window, joint = (
                sign * (plan.targets[f"{gap} {side} {kind}"].ras - midline)[0]
                for kind in ("paramedian window", "facet joint")
            )
            assert 2 < window < 8 < joint


def test_targets_are_flagged_when_unseen_or_uncertain(plan):
    assert Flag.NOT_IMAGED() in plan.targets["L1-L2 left facet joint"].flags
    assert plan.targets["L3-L4 right facet joint"].imaged
    for target in plan.targets.values():
        assert (Flag.UNCERTAIN(mm=LIMIT_MM) in target.flags) == (target.radius95_mm > LIMIT_MM)


def test_only_imaged_targets_have_paths_and_the_others_say_why(plan):
    assert {"L3-L4 right facet joint", "L3-L4 right paramedian window"} <= plan.paths.keys()
    assert all(plan.targets[name].imaged for name in plan.paths)
    assert sorted([*plan.paths, *plan.no_path]) == sorted(n for n in plan.targets if "tip" not in n)


def test_paths_keep_their_stated_clearance_by_exact_distances(fit, plan):
    for name, path in plan.paths.items():
        points = along(path, 6 * (plan.targets[name].kind in ON_BONE))
        exact = min(mesh.distances(points).min() for mesh in fit.meshes.values())
        assert 0.5 < path.clearance_mm < exact - 0.5, name
        assert min(m.distances(along(path)).min() for m in fit.meshes.values()) > -0.5, name


def test_no_path_enters_the_canal_and_interlaminar_ones_stop_at_the_laminae(fit, plan):
    around = Surroundings(fit)
    for name, path in plan.paths.items():
        assert min(around.to_canal(each, along(path)).min() for each in fit.model.gaps) > 0
        if (gap := plan.targets[name].level) not in fit.model.gaps:
            continue
        assert around.to_canal(gap, path.end_ras) >= plan.targets[name].radius95_mm
        centre = np.mean([fit.locate_region(x, "canal").ras for x in gap.split("-")], axis=0)
        assert around.to_canal(gap, centre) < -4
        if "facet" not in name:
            assert 8 < (centre - path.end_ras) @ fit.axes[1] < 20
            assert 2 < path.canal_mm - path.depth_mm < 15


def test_a_paths_depth_and_angles_describe_its_line(fit, plan):
    for name, path in plan.paths.items():
        target = plan.targets[name]
        gap = max(fit.model.levels.index(target.level[-2:]) - 1, 0)
        x, y, z = fit.spine.axes(gap) @ (path.end_ras - path.entry_ras)
        medial, cephalad = np.degrees(
            np.arctan2([-SIDES.get(target.side, 1) * x, z], [y, np.hypot(x, y)])
        )
        assert (path.medial_deg, path.cephalad_deg) == pytest.approx((medial, cephalad), abs=0.01)
        assert path.depth_mm == pytest.approx(np.linalg.norm([x, y, z]))


def test_the_skin_is_the_probes_face_and_is_extrapolated_beside_it(fit):
    face, beam = fit.observations[0].centre_line
    points = np.array([face, face + 20 * beam, face + 60 * fit.axes[0]])
    depth, extrapolated = Surroundings(fit).under_skin(points)
    assert depth[:2] == pytest.approx([0, 20], abs=2)
    assert extrapolated.tolist() == [False, False, True]


@pytest.mark.parametrize(("depth_mm", "reason"), [(4, "top is flat"), (22, "below the spinous")])
def test_a_volume_cropped_below_the_skin_gives_no_depths(fit, depth_mm, reason):
    cropped = with_top_cut(fit, depth_mm)
    plan = finish(plan_injection(cropped))
    assert not plan.paths
    assert reason in str(plan.no_path["L3-L4 right facet joint"])
    stated = finish(plan_injection(cropped, PlanParameters(flat_probe=True)))
    assert bool(stated.paths) == (reason == "top is flat")


def test_a_volume_that_is_blank_under_a_curved_probe_gives_no_depths(fit):
    picture = fit.bones[0].picture
    kept = resize_nearest(picture.depth, picture.scan.pixels.shape) > 5
    blanked = replace(picture.scan, pixels=picture.scan.pixels * kept)
    seen = VolumeObservation(
        find_bone(bone_picture(blanked, find_field(blanked, "+j"), predictor=shipped_predictor()))
    )
    blank = replace(fit, problem=replace(fit.problem, observations=(seen,)))
    plan = finish(plan_injection(blank, PlanParameters(flat_probe=True)))
    assert not plan.paths
    assert plan.no_path["L3-L4 right facet joint"] == NoPath.NEAR_FIELD_MISSING()


def test_a_path_keeps_clear_of_bone_that_the_scan_shows_and_the_model_lacks(fit, plan):
    name, seen = "L3-L4 right paramedian window", fit.observations[0]
    plate = along(plan.paths[name])[60] + np.mgrid[-15:15:0.7, :1, -25:25:0.7].reshape(3, -1).T
    beams = np.tile([0.0, 1, 0], (len(plate), 1))
    points = replace(
        seen.points,
        ras=np.r_[seen.points.ras, plate],
        weights=np.r_[seen.points.weights, np.ones(len(plate))],
        beams=np.r_[seen.points.beams, beams],
        classes=np.resize(seen.points.classes, len(seen.points.ras) + len(plate)),
    )
    covered = showing(fit, points=points)
    assert finish(plan_injection(covered, level_confirmed=True)).no_path[name] == NoPath.BLOCKED()


def widest_midline_path(fit, plan, beside):
    """However little room it has, with these as the other fits."""
    fit = replace(fit)
    vars(fit)["beside"] = beside
    return best_path(Surroundings(fit), plan.targets["L3-L4 midline interlaminar space"], -20)


def test_a_midline_path_runs_beside_the_midline_by_two_millimetres_at_most(fit, plan):
    path = widest_midline_path(fit, plan, fit.beside)
    aside = (along(path) - plan.targets["L3-L4 midline interlaminar space"].ras) @ fit.axes[0]
    assert np.abs(aside).max() <= 2.01


def test_a_shadow_between_two_processes_takes_away_the_room_there(fit, plan):
    lit, dark = (showing(fit, shadow=np.full_like(fit.observations[0].shadow, x)) for x in (0, 1))
    in_light, in_dark = (widest_midline_path(each, plan, fit.beside) for each in (lit, dark))
    assert in_light.clearance_mm > in_dark.clearance_mm + 3


def test_the_room_between_two_processes_falls_if_other_fits_of_them_leave_less(fit, plan):
    higher, lower = (replace(fit, spine=fit.spine.shifted(x * fit.axes[2])) for x in (3, -3))
    poses = np.r_[lower.spine.poses[:3], higher.spine.poses[3:]]
    closed = replace(fit, spine=replace(fit.spine, poses=poses))
    agreed, narrowed = (widest_midline_path(fit, plan, [x, x]) for x in (fit, closed))
    assert narrowed.clearance_mm < agreed.clearance_mm - 1


def test_the_same_room_counts_for_less_under_a_thoracic_process(fit, plan, monkeypatch):
    monkeypatch.setattr(type(fit), "beside_at", lambda *_: [])
    monkeypatch.setattr("spineus.planning.interspinous._share_outside", lambda *_: 0)
    line = plan.targets["L3-L4 midline interlaminar space"].ras - np.outer(range(30), fit.axes[1])
    lumbar, thoracic = (
        room_between(Surroundings(fit), gap, line, np.ones(30))[1] for gap in ("L1-L2", "T12-L1")
    )
    assert lumbar - thoracic == pytest.approx(1)


def test_a_process_that_leaves_the_scan_takes_away_room_and_asks_for_another_scan(fit, plan):
    target = plan.targets["L3-L4 midline interlaminar space"]
    unshaded = np.zeros_like(fit.observations[0].shadow)
    whole = showing(fit, shadow=unshaded, holds=lambda ras: np.ones(ras.shape[:-1], bool))
    lower = showing(fit, shadow=unshaded, holds=lambda ras: (ras - target.ras) @ fit.axes[2] < -6)
    centred, at_edge = (widest_midline_path(each, plan, fit.beside) for each in (whole, lower))
    assert centred.clearance_mm - at_edge.clearance_mm == pytest.approx(0.6)
    assert best_path(Surroundings(whole), target, 20) == NoPath.BLOCKED()
    assert best_path(Surroundings(lower), target, 20) == NoPath.PROCESS_OUTSIDE()


def test_no_path_leads_to_a_joint_that_lies_deep_in_a_shadow(fit, plan):
    dark = showing(fit, shadow=np.full_like(fit.observations[0].shadow, 0.6))
    target = plan.targets["L3-L4 right facet joint"]
    assert best_path(Surroundings(dark), target, -20) == NoPath.APPROACH_UNSEEN()


def test_a_gap_far_from_the_stated_level_has_other_fits_of_its_own(fit):
    assert fit.beside_at("L2-L3") == fit.beside
    assert [each.level for each in fit.beside_at("L1-L2")] == ["T12-L1", "L2-L3"]
    assert np.linalg.norm(fit.beside_at("L1-L2")[1].centre - fit.spine.facets()[0].mean(0)) < 10


def showing(fit, **values):
    """The same fit, as if its scan showed something else."""
    seen = copy(fit.observations[0])
    vars(seen).update(values)
    return replace(fit, problem=replace(fit.problem, observations=(seen,)))


@pytest.mark.parametrize(("beyond_mm", "is_posterior"), [(2, True), (-2.9, True), (17, False)])
def test_a_complex_on_a_paths_line_gives_the_depth_unless_it_may_be_the_anterior_one(
    fit, plan, beyond_mm, is_posterior
):
    target = plan.targets["L3-L4 right paramedian window"]
    path = plan.paths[target.name]
    forward = (path.end_ras - path.entry_ras) / path.depth_mm
    patch = np.mgrid[-4:5, -4:5].reshape(2, -1).T @ null_space([forward]).T
    dura = path.entry_ras + (path.canal_mm + beyond_mm) * forward + patch
    found = best_path(Surroundings(showing(fit, posterior_complex=dura)), target, 0.5)
    assert [each.note for each in canal_depth(found)] == [
        Reach.COMPLEX if is_posterior else Reach.CANAL
    ]
    if is_posterior:
        assert found.complex_mm == pytest.approx(path.canal_mm + beyond_mm, abs=0.01)
        assert found.depth_mm <= found.complex_mm - found.complex_within_mm


def test_a_facet_path_ends_in_the_cleft_between_its_two_vertebrae(fit, plan):
    """A line to the joint's centre would meet the upper vertebra 3 mm medial to it."""
    for side in SIDES:
        end = plan.paths[f"L3-L4 {side} facet joint"].end_ras
        assert max(fit.meshes[level].distances(end[None])[0] for level in ("L3", "L4")) < 2


def test_no_path_leads_to_a_joint_whose_approach_is_outside_the_scan(fit, plan):
    target = plan.targets["L3-L4 right facet joint"]
    deep_only = showing(fit, holds=lambda ras: (ras - target.ras) @ fit.axes[1] > -4)
    assert best_path(Surroundings(deep_only), target, 0.5) == NoPath.APPROACH_UNSEEN()


def test_a_radius_over_the_limit_is_never_shown_as_the_limit(plan):
    target = plan.targets["L3-L4 right facet joint"]
    assert [replace(target, radius95_mm=mm).shown_radius_mm for mm in (3.5, 3.51)] == [3.5, 3.6]


def test_a_rib_beside_a_lumbar_vertebra_says_that_the_level_is_higher(fit):
    outward = np.mgrid[0:30, -5:5].reshape(2, -1).T
    root = fit.locate_region("L3", "right transverse process").ras - 8 * fit.axes[1]
    rib = root + outward @ [[1, 0, -0.4], [0, 0, 1]]
    more = BonePoints(rib, np.ones(len(rib)), rib * 0, np.zeros(len(rib)), 1.0)
    assert not rib_doubt(fit.observations, fit.spine, fit.level)
    (doubt,) = rib_doubt(showing(fit, points=more).observations, fit.spine, fit.level)
    assert doubt == FitDoubt.RIB_IN_VIEW(vertebra="L3", seen="T12-L1", level="L3-L4")


def test_unless_the_level_is_confirmed_a_path_clears_the_fits_one_level_off(fit, plan):
    higher, lower = fit.beside
    assert (higher.level, lower.level) == ("L2-L3", "L4-L5")
    assert max(np.linalg.norm(each.centre - fit.centre) for each in (higher, lower)) < 3
    for name, path in ((x, path) for x, path in plan.paths.items() if "midline" not in x):
        points = along(path, 6 * (plan.targets[name].kind in ON_BONE))
        meshes = [*lower.meshes.values(), *higher.meshes.values()]
        assert min(mesh.distances(points).min() for mesh in meshes) > 0.3, name
    target = plan.targets["L3-L4 right paramedian window"]
    in_the_way = Surroundings(replace(fit, spine=fit.spine.shifted(np.array([4, -8, -12]))))
    assert (
        best_path(Surroundings(fit), target, 0.5, [in_the_way]) == NoPath.BLOCKED_AT_ANOTHER_LEVEL()
    )
    assert finish(plan_injection(fit, level_confirmed=True)).paths.keys() >= plan.paths.keys()


def test_a_medial_branch_target_lies_on_bone_between_its_two_processes(fit, plan):
    for side, sign in SIDES.items():
        target = plan.targets[f"L4 {side} medial branch target"].ras
        joint, process = (
            fit.locate_region("L4", f"{side} {part}").ras
            for part in ("superior articular surface", "transverse process")
        )
        assert abs(fit.meshes["L4"].distances(target[None])[0]) < 1
        assert sign * joint[0] + 3 < sign * target[0] < sign * process[0] - 3
        assert process[2] - 2 < target[2] < joint[2] + 2 and target[1] > joint[1]


def test_only_interlaminar_targets_above_l2_l3_warn_of_the_cord(plan):
    warned = [name for name, target in plan.targets.items() if Flag.CORD() in target.flags]
    assert len(warned) == 3 and all(re.match("L1-L2 .*(space|window)", x) for x in warned)


def test_an_entry_is_given_from_the_midline_the_nearest_tip_and_the_probe(fit, plan):
    path = plan.paths["L3-L4 right facet joint"]
    entry, probe = path.entry, fit.observations[0].centre_line[0]
    tips = {x: plan.targets[f"{x} spinous tip"].ras for x in fit.meshes}
    nearest = min(tips, key=lambda x: abs(tips[x][2] - path.entry_ras[2]))
    assert entry.nearest_tip == nearest
    # The sample's header is the patient's RAS.
    from_tip, from_probe = path.entry_ras - tips[nearest], path.entry_ras - probe
    assert entry.right_of_midline_mm == pytest.approx(path.entry_ras[0], abs=1.5)
    assert (entry.right_of_tip_mm, entry.above_tip_mm) == pytest.approx(from_tip[::2], abs=2)
    assert (entry.right_of_probe_mm, entry.above_probe_mm) == pytest.approx(from_probe[::2], abs=2)


def test_a_drawn_path_is_measured_as_a_planned_one_and_may_meet_bone_or_the_canal(fit, plan):
    around, name = Surroundings(fit), "L3-L4 right paramedian window"
    path, target = plan.paths[name], plan.targets[name]
    same = measure_path(around, path.entry_ras, path.end_ras, target)
    for field in ("depth_mm", "medial_deg", "cephalad_deg", "canal_mm"):
        assert getattr(same, field) == pytest.approx(getattr(path, field), abs=0.01)
    # A planned path's clearance holds beyond its end, as far as the window's middle.
    forward = (path.end_ras - path.entry_ras) / path.depth_mm
    middle = path.end_ras + forward * ((target.ras - path.end_ras) @ forward + 1)
    longer = measure_path(around, path.entry_ras, middle, target)
    assert 0 < longer.clearance_mm <= path.clearance_mm + 0.5
    lamina = fit.locate_region("L3", "right lamina").ras + 2 * fit.axes[1]
    assert measure_path(around, path.entry_ras, lamina, target).clearance_mm < 0
    beyond = path.entry_ras + 1.4 * (path.end_ras - path.entry_ras)
    deep = measure_path(around, path.entry_ras, beyond, target)
    assert deep.canal_mm == pytest.approx(path.canal_mm) and deep.canal_mm < deep.depth_mm


@pytest.mark.parametrize("outward_mm", [-15, 15])
def test_a_drawn_path_is_measured_from_the_skin_wherever_its_outer_end_is(fit, plan, outward_mm):
    path = plan.paths["L3-L4 right paramedian window"]
    outer = path.entry_ras + outward_mm * (path.entry_ras - path.end_ras) / path.depth_mm
    drawn = measure_drawn(Surroundings(fit), plan.targets.values(), np.array([outer, path.end_ras]))
    assert drawn.path.entry_ras == pytest.approx(path.entry_ras, abs=0.5)
    assert drawn.path.canal_mm == pytest.approx(path.canal_mm, abs=0.5)


def test_a_drawn_line_between_the_processes_is_a_midline_path_wherever_it_ends(fit, plan):
    """It may end nearer to a paramedian window, whose rule knows nothing of the unseen edges."""
    around, name = Surroundings(fit), "L3-L4 midline interlaminar space"
    end = plan.targets["L3-L4 right paramedian window"].ras - 1.5 * fit.axes[0]
    drawn = measure_drawn(around, plan.targets.values(), np.array([end - 40 * fit.axes[1], end]))
    assert drawn.target.name == name


def test_a_copy_of_a_planned_path_keeps_its_target_even_if_a_joints_centre_lies_far_in(fit, plan):
    around = Surroundings(fit)
    deep = [
        replace(x, ras=x.ras + 9 * fit.axes[1] * (x.kind == FACET)) for x in plan.targets.values()
    ]
    for name, path in plan.paths.items():
        drawn = measure_drawn(around, deep, np.array([path.entry_ras, path.end_ras]))
        assert drawn.target.name == name and not drawn.hazards()


def test_with_too_little_room_no_path_is_clear(fit):
    plan = finish(plan_injection(fit, PlanParameters(least_clearance_mm=5)))
    assert all(path.clearance_mm > 5 for path in plan.paths.values())
    assert plan.no_path["L3-L4 right paramedian window"] == NoPath.BLOCKED()


@pytest.mark.parametrize(("verdict", "targets"), [("doubtful", 35), ("failed", 0)])
def test_a_fit_that_is_not_good_gives_no_path(fit, verdict, targets, tmp_path):
    fit = replace(fit, verdict=verdict)
    plan = finish(plan_injection(fit))
    assert [target.flags[0] for target in plan.targets.values()] == [Flag.DOUBTFUL_FIT()] * targets
    finish(write_plan(tmp_path, fit, plan, OVERLAY, {}))
    assert not (tmp_path / "paths.mrk.json").exists()
    assert "No path is given, since the fit" in (tmp_path / "report.html").read_text()


def test_every_file_gives_the_same_positions(fit, plan, tmp_path):
    write_result(tmp_path, finish(write_plan(tmp_path, fit, plan, OVERLAY, {})))
    result = json.loads((tmp_path / "result.json").read_text())["targets"]
    for name in ("targets.mrk.json", "targets.csv"):
        for point, target in zip(read_points(tmp_path / name), plan.targets.values(), strict=True):
            assert point.label == target.name
            assert point.ras == pytest.approx(result[target.name]["ras"], abs=1e-4)
    rows = csv.DictReader((tmp_path / "targets.csv").read_text("utf-8-sig").splitlines())
    depths = {row["label"]: float(row["depth_mm"]) for row in rows if row["depth_mm"]}
    assert depths == {name: path.depth_mm for name, path in plan.paths.items()}
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count(NOTICE) == 1
    drawn = [name for name in plan.paths if re.search("L[34]", name)]
    assert page.count(" src=") == page.count(' src="data:') == 2 + len(drawn)
    assert all(words in page for words in ("Only bone", "cord may reach", "not verified"))
    assert "epidural space lies deeper" in page and not re.search(r"-\d+°", page)
    for name, path in plan.paths.items():
        ends = {"joint": "back of the facet joint", "target": "root of the transverse process"}
        end = ends.get(name.split()[-1], "back of the laminae")
        assert f"{path.depth_mm:.0f} mm from the skin to the {end}" in page


def test_a_landmarks_label_says_what_it_is_compared_with(fit, plan):
    for name in ("L3-L4 left facet joint", "L4 spinous tip"):
        moved = plan.targets[name].ras + 3 * fit.axes[0]
        assert landmark_error(fit, name, moved) == pytest.approx(3)
    on_surface = fit.meshes["L3"].vertices[fit.model.regions["left lamina"][0]]
    assert landmark_error(fit, "L3", on_surface) == pytest.approx(0, abs=1e-3)


def test_a_real_volume_cropped_into_its_dark_near_field_gives_no_depths(shared):
    whole = read_scan(shared / "data/ultrasound/lumbar-volume.nrrd")
    fit = replace(finish(register([whole], "L3-L4", "S")), verdict="good")
    plan = finish(plan_injection(fit))
    assert plan.paths and plan.targets["L3-L4 midline interlaminar space"].imaged
    assert not finish(plan_injection(with_top_cut(fit, 8))).paths


def test_a_spur_at_the_edge_of_a_reference_volume_gets_no_midline_path(shared):
    """The line that the fit leaves open there runs 1.5 mm into the true bone."""
    case = shared / "cases/volumes/subject0-L3.json"
    stated = json.loads(case.read_text())
    scan = read_scan(case.with_suffix(".nrrd"))
    plan = finish(plan_injection(finish(register([scan], stated["level"], stated["cranial"]))))
    assert plan.no_path["L2-L3 midline interlaminar space"] == NoPath.PROCESS_OUTSIDE()
