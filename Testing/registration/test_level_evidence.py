"""L5-S1, the thoracolumbar gaps, a patient's own bones, and what a scan says of its level."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from spineus.arrays import transform_points
from spineus.cli.main import main
from spineus.errors import InputError
from spineus.findings.fit import FitDoubt, FitNote
from spineus.findings.plan import Flag
from spineus.io import read_scan, write_scan
from spineus.io.meshes import write_mesh
from spineus.io.references import read_references
from spineus.io.spines import read_bones
from spineus.planning import plan_injection
from spineus.planning.paths import APPROACH_MM, ON_BONE
from spineus.registration import patient_model, register, register_bones
from spineus.registration.evaluation import landmark_error
from spineus.shape import Mesh, SpineModel
from spineus.simulation import Back, Patient, Scanner, moved, over_gap, simulate_volume
from spineus.steps import finish

MODEL = SpineModel.load(first="T10", last="S1")


def person(seed):
    weights = 0.8 * np.random.default_rng(seed).normal(size=(len(MODEL.levels), 30))
    return MODEL.instance(weights, MODEL.poses(np.zeros(0)))


def scanned(bones, level):
    patient = Patient(Back.from_meshes(bones))
    pose = moved(over_gap(patient, level), (6, 0, 0))
    rng = np.random.default_rng(0)
    return finish(simulate_volume(patient, pose, Scanner(), rng, spacing_mm=0.7, frames=50)).scan


def in_another_posture(bones):
    """Bent by 4° at each joint, and lying elsewhere."""
    motions, motion = {}, np.eye(4)
    motion[:3] = np.c_[Rotation.from_euler("z", 20, degrees=True).as_matrix(), (30, -200, 50)]
    for level, mesh in bones.items():
        turn, pivot = np.eye(4), mesh.vertices.mean(axis=0) + np.array([0, 15, 18])
        turn[:3, :3] = Rotation.from_euler("x", 4, degrees=True).as_matrix()
        turn[:3, 3] = pivot - turn[:3, :3] @ pivot
        motions[level] = motion = motion @ turn
    return {level: mesh.moved(motions[level]) for level, mesh in bones.items()}


def notes(fit):
    return [finding.note for finding in fit.findings]


@pytest.fixture(scope="module")
def lumbosacral():
    bones = MODEL.mean_meshes()
    return bones, finish(register([scanned(bones, "L5-S1")], "L5-S1", "S"))


@pytest.fixture(scope="module")
def own():
    bones = {level: mesh for level, mesh in person(1).items() if level in ("L2", "L3", "L4", "L5")}
    ct = in_another_posture(bones)
    scan, model = scanned(bones, "L3-L4"), finish(patient_model(ct, "L3-L4"))
    return bones, ct, scan, finish(register([scan], "L3-L4", "S", model=model))


def test_l5_s1_is_fitted_with_the_sacrum_and_its_level_is_seen(lumbosacral):
    bones, fit = lumbosacral
    assert [*fit.meshes] == ["L1", "L2", "L3", "L4", "L5", "S1"]
    assert fit.verdict == "good" and fit.level_seen and FitNote.LEVEL_BY_SACRUM in notes(fit)
    for level in ("L5", "S1"):
        seen = fit.meshes[level].vertices[fit.seen[level]]
        assert np.sqrt(np.mean(bones[level].distances(seen) ** 2)) < 1
    plan = finish(plan_injection(fit))
    assert "L5-S1 right facet joint" in plan.paths
    for name, path in plan.paths.items():
        spared = APPROACH_MM * (plan.targets[name].kind in ON_BONE) / path.depth_mm
        line = np.linspace(path.entry_ras, path.end_ras, 100)[: int(100 * (1 - spared))]
        assert min(bones[level].distances(line).min() for level in ("L4", "L5", "S1")) > 0, name


def test_the_l5_s1_joints_lie_neither_behind_the_true_ones_nor_before_them(shared):
    ahead_mm = []
    for file in (shared / "cases/lumbosacral").glob("*.json"):
        truth = json.loads(file.read_text())
        fit = finish(register([read_scan(file.with_suffix(".nrrd"))], "L5-S1", truth["cranial"]))
        errors = np.subtract([joint.ras for joint in fit.joints], [*truth["facets"].values()])
        ahead_mm += [*errors @ fit.axes[1]]
    assert len(ahead_mm) == 4 and abs(np.mean(ahead_mm)) < 0.8


def test_another_patients_bones_at_l5_s1_are_doubted_as_such(lumbosacral):
    model = finish(patient_model({x: person(4)[x] for x in ("L5", "S1")}, "L5-S1"))
    fit = finish(register_bones(lumbosacral[1].bones, "L5-S1", "S", model=model))
    assert FitDoubt.NOT_THEIR_BONES in notes(fit) and FitDoubt.OTHER_LEVEL not in notes(fit)


@pytest.mark.parametrize("level", ["L3-L4", "L4-L5"])
def test_a_lumbosacral_scan_under_another_name_is_doubted_and_gets_no_path(lumbosacral, level):
    """Release 0.1.0 called it good as L3-L4, and led needles through the bone."""
    fit = finish(register_bones(lumbosacral[1].bones, level, "S"))
    assert fit.verdict == "doubtful" and FitDoubt.SACRUM_IN_VIEW in notes(fit)
    assert not finish(plan_injection(fit)).paths


def test_t12_l1_is_fitted_with_a_warning_of_the_cord_and_is_not_taken_for_l3_l4():
    fit = finish(register([scanned(MODEL.mean_meshes(), "T12-L1")], "T12-L1", "S"))
    assert fit.verdict == "good" and not fit.level_seen
    plan = finish(plan_injection(fit))
    assert Flag.CORD() in plan.targets["T12-L1 right paramedian window"].flags
    misnamed = finish(register_bones(fit.bones, "L3-L4", "S"))
    assert FitDoubt.OTHER_LEVEL(seen="T12-L1", level="L3-L4") in misnamed.findings


def test_own_bones_are_fitted_rigidly_and_their_transforms_undo_the_posture(own):
    bones, ct, _, fit = own
    assert fit.verdict == "good" and FitNote.LEVEL_BY_OWN_BONES in notes(fit)
    for level in ("L3", "L4"):
        matrix = fit.transforms[level]
        assert matrix[:3, :3] @ matrix[:3, :3].T == pytest.approx(np.eye(3), abs=2e-3)
        errors = transform_points(matrix, ct[level].vertices) - bones[level].vertices
        assert np.linalg.norm(errors, axis=1).mean() < 0.6


def test_own_bones_contradict_a_level_that_is_one_off_and_another_patients_are_doubted(own):
    fit = own[-1]
    misnamed = finish(register_bones(fit.bones, "L2-L3", "S", model=fit.model))
    assert FitDoubt.OTHER_LEVEL(seen="L3-L4", level="L2-L3") in misnamed.findings
    others = {level: mesh for level, mesh in person(2).items() if level in ("L3", "L4")}
    model = finish(patient_model(others, "L3-L4"))
    assert finish(register_bones(fit.bones, "L3-L4", "S", model=model)).verdict != "good"


def test_bones_that_lack_the_level_or_are_no_vertebrae_are_refused(own):
    ct = own[1]
    with pytest.raises(InputError, match="both vertebrae of L1-L2"):
        finish(patient_model(ct, "L1-L2"))
    flattened = Mesh(ct["L3"].vertices * (3, 1, 0.3), ct["L3"].faces)
    with pytest.raises(InputError, match="L3 is unlike"):
        finish(patient_model(ct | {"L3": flattened}, "L3-L4"))


def test_the_command_takes_a_folder_of_bones(own, tmp_path):
    _, ct, scan, _ = own
    write_scan(tmp_path / "scan.nrrd", scan)
    (tmp_path / "ct").mkdir()
    for level in ("L3", "L4"):
        write_mesh(tmp_path / "ct" / f"{level}.vtp", ct[level])
    words = f"register {tmp_path}/scan.nrrd --level L3-L4 --cranial S --bones {tmp_path}/ct"
    assert main([*words.split(), "--out", str(tmp_path / "out")]) == 0
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert result["verdict"] == "good" and [*result["bones_to_scan_ras"]] == ["L3", "L4"]
    assert sorted(path.stem for path in tmp_path.glob("out/*.vtp")) == ["L3", "L4"]
    for folder in (tmp_path / "out", tmp_path):
        with pytest.raises(InputError, match="would only confirm it"):
            finish(read_bones(folder))


def test_own_bones_serve_as_the_truth_of_an_evaluation(own, tmp_path, monkeypatch):
    bones, ct, scan, fit = own
    two = {level: ct[level] for level in ("L3", "L4")}

    def read(path):
        yield from ()
        return two

    monkeypatch.setattr("spineus.io.references.read_bones", read)
    field = fit.bones[0].picture.field
    marks = dict(finish(read_references(tmp_path / "a-bones.nii.gz", scan, field, "L3-L4", "S")))
    tip = bones["L3"].vertices[MODEL["L3"].regions["spinous tip"]].mean(axis=0)
    assert len(marks) == 8 and np.linalg.norm(marks["L3 spinous tip"] - tip) < 2
    assert max(landmark_error(fit, *mark) for mark in marks.items()) < 1.5
