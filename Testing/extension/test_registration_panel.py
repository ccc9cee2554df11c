"""SSMRegistration, walked through its panel."""

import json
from subprocess import CalledProcessError

import numpy as np
import pytest
import slicer.util
from harness.edits import load_volume
from harness.views import slice_picture, space_picture

from spineus.io import Point, read_scan, write_points, write_scan
from spineus.io.meshes import write_mesh
from spineus.io.terminology import term
from spineus.mrml import markups, segments, views
from spineus.mrml.nodes import add_node, ijk_to_ras, is_visible, to_array, to_vtk, to_world
from spineus.network import shipped_predictor
from spineus.registration import register
from spineus.registration.bone import BoneParameters, bone_picture, find_bone
from spineus.registration.evaluation import ARMS
from spineus.registration.paper_bone import VOXEL_MM
from spineus.shape import SpineModel
from spineus.steps import finish

MODULE = "SSMRegistration"
LUMBAR = ("L1", "L2", "L3", "L4", "L5")


def vertices(user, level):
    return np.array(slicer.util.arrayFromModelPoints(user.state.node(level)))


def fit(user):
    user.choose("Level", "L3-L4")
    user.choose("Head towards", "S")
    user.click("Fit")
    return user


def count_of(colour, picture):
    """Pixels of this hue, however they are lit."""
    pixels = np.asarray(picture, float).reshape(-1, 3) + 1e-6
    cosine = pixels @ colour / np.linalg.norm(pixels, axis=1) / np.linalg.norm(colour)
    return int((cosine > 0.995).sum())


def test_the_self_test_passes(app):
    app.load(MODULE).SSMRegistrationTest().runTest()
    assert all(slicer.util.getNode(level).GetPolyData().GetNumberOfPoints() for level in LUMBAR)


def test_nothing_is_fitted_until_level_and_head_are_stated(show, volume, frame):
    user = show(MODULE, volume.scan)
    box = user.control("Head towards")
    assert sorted(box.itemText(n)[0] for n in range(1, box.count())) == ["I", "L", "R", "S"]
    user.click("Fit")
    assert "Choose the level" in user.reads() and user.state.node("L3") is None
    assert "needs a 3D volume" in fit(show(MODULE, frame.scan)).reads()


def test_the_real_volume_from_file_to_report(app, shared, tmp_path):
    path, user = shared / "data/ultrasound/lumbar-volume.nrrd", app.select(MODULE)
    user.choose("Scan", load_volume(path))
    fit(user)
    expected = finish(register([read_scan(path)], "L3-L4", "S"))
    for level in LUMBAR:
        np.testing.assert_allclose(
            vertices(user, level), expected.meshes[level].vertices, atol=0.01
        )
    assert f"{expected.verdict.upper()} FIT" in user.reads()
    assert count_of(term("L3").colour, slice_picture(app.core, "Yellow", (300, 300))) > 100
    assert count_of(term("L3").colour, space_picture(app.core, (300, 300))) > 500
    user.choose("Colour by", "Seen")
    rows = user.rows("Target")

    user = app.save_and_reopen(tmp_path / "plan.mrb")
    assert f"{expected.verdict.upper()} FIT" in user.reads() and user.rows("Target") == rows
    space = space_picture(app.core, (300, 300))
    assert count_of((0.27, 0.63, 1), space) > count_of((1, 0.84, 0.04), space) > 100
    user.click_row("Target", 0)
    joint = expected.facet_joint("L3-L4", "left").ras
    assert rows[0][0] == "L3-L4 left facet joint"
    for name in views.VIEWS:
        plane = to_array(views.slice_view(name).GetSliceToRAS())
        assert (joint - plane[:3, 3]) @ plane[:3, 2] == pytest.approx(0, abs=0.02)
    models = app.scene.GetNumberOfNodesByClass("vtkMRMLModelNode")
    user.click("Export report...", tmp_path)
    (folder,) = tmp_path.glob("injection plan*")
    targets = json.loads((folder / "result.json").read_text())["targets"]
    assert targets[rows[0][0]]["ras"] == pytest.approx(joint, abs=0.02)
    assert (folder / "L3.vtp").exists() and (folder / "report.html").exists()
    assert dict(app.desktop.calls)["open"].toLocalFile() == str(folder / "report.html")
    assert app.scene.GetNumberOfNodesByClass("vtkMRMLModelNode") == models


def test_a_fit_is_watched_cancelled_guided_and_checked(show, app, volume):
    user = fit(show(MODULE, volume.scan))
    first, node = vertices(user, "L3"), user.state.node("L3")
    with_path = next(n for n, row in enumerate(user.rows("Target")) if row[2].endswith("mm"))
    user.click_row("Target", with_path)
    lines = slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")
    (path,) = filter(is_visible, lines)
    shown_mm = float(user.rows("Target")[with_path][2].split()[0])
    assert path.GetLineLengthWorld() == pytest.approx(shown_mm, abs=0.501)

    user.choose("Level", "L2-L3")
    assert "OUT OF DATE" in user.reads() and user.rows("Target") == []
    plan = [path, *map(user.state.node, ("targets", "sides", "levels"))]
    assert not any(map(is_visible, plan))
    user.click("Fit", wait=False)
    while user.state.node("converging") is None:
        user.tick()
    user.click("Cancel")
    assert user.state.node("converging") is None
    np.testing.assert_array_equal(vertices(user, "L3"), first)
    user.choose("Level", "L3-L4")
    assert "OUT OF DATE" not in user.reads() and all(map(is_visible, plan))

    path.SetNthControlPointPosition(0, 1, 2, 3)
    tip = first[SpineModel.load().regions["spinous tip"]].mean(axis=0) - (0, 4, 0)
    points = add_node("MarkupsFiducial", "Mine")
    markups.put_points(points, [tip], ["L3 spinous tip"])
    user.choose("Your points", points)
    user.click("Measure error")
    error = float(user.rows("Point")[0][1].split()[0])
    assert 2 < error < 5 and is_visible(path)
    points.SetNthControlPointLabel(0, "L2 spinous tip")
    user.wait()
    assert user.rows("Point") == []
    points.SetNthControlPointLabel(0, "L3 spinous tip")
    user.choose("Landmark on", "L3 spinous tip")
    user.click("Place landmark")
    user.click_in_view(tip)
    assert user.state.node("landmarks").GetNthControlPointLabel(0) == "L3 spinous tip"
    assert "OUT OF DATE" in user.reads()
    user.click("Fit")
    user.click("Measure error")
    assert float(user.rows("Point")[0][1].split()[0]) < error - 0.3
    assert user.state.node("L3") is node
    assert path.GetName().endswith("(edited)") and tuple(markups.positions(path)[0]) == (1, 2, 3)

    user.click("Make segmentation")
    made = slicer.util.getNode("scan vertebrae").GetSegmentation()
    assert made.GetSegmentIDs() == LUMBAR and "36470004" in made.GetSegment("L3").GetTerminology()


def test_a_dragged_start_is_where_the_fit_begins_and_other_scans_hide_it(
    show, volume, frame, monkeypatch
):
    monkeypatch.setattr("spineus.widgets.runner.TICK_SECONDS", 0)
    user = fit(show(MODULE, volume.scan))
    node, scan = user.state.node("L3"), user.panel.source.node
    user.click("Drag start")
    shift = np.eye(4)
    shift[2, 3] = 20
    user.state.node("drag").SetMatrixTransformToParent(to_vtk(shift))
    user.wait()
    assert "OUT OF DATE" in user.reads() and is_visible(user.state.node("start"))
    user.click("Fit", wait=False)
    while user.state.node("converging") is None:
        user.tick()
    assert vertices(user, "converging") - vertices(user, "start") == pytest.approx(
        np.broadcast_to(shift[:3, 3], vertices(user, "start").shape), abs=1e-3
    )
    user.click("Cancel")
    user.click("Reset start")

    user = show(MODULE, frame.scan, "another patient")
    assert not is_visible(node) and " FIT" not in user.reads()
    user.choose("Scan", scan)
    assert is_visible(node) and " FIT" in user.reads()


@pytest.mark.parametrize("kind", ["volume", "sweep"])
def test_the_bone_preview_follows_the_sliders_and_the_frames(show, request, kind):
    scan = request.getfixturevalue(kind).scan
    user = show(MODULE, scan := scan.frames(slice(10, 16)) if kind == "sweep" else scan)
    user.click("Show the enhanced scan")
    user.slide("Bone threshold", 0.6)
    if kind == "sweep":
        views.show_frame(user.panel.source, user.panel.field, 1)
        user.wait()
    picture = bone_picture(
        scan,
        user.panel.field,
        slice(1, 2) if kind == "sweep" else None,
        predictor=shipped_predictor(),
    )
    expected = find_bone(picture, BoneParameters(bone_threshold=0.6))
    enhanced, box = user.state.node("enhanced"), [*map(range, expected.surface.shape)]
    assert views.is_overlaid(enhanced) and is_visible(user.state.node("bone"))
    surface = segments.read_labels(
        user.state.node("bone"), ["Bone_surface"], ijk_to_ras(enhanced), box
    )
    assert expected.surface.any() and (surface == expected.surface).all()
    corner = to_world(enhanced) @ ijk_to_ras(enhanced) @ (7, 5, 0, 1)
    assert corner[:3] == pytest.approx(expected.picture.to_ras((0, 5, 7)), abs=1e-3)


def test_the_papers_method_has_its_own_grid_and_exports_only_what_it_used(show, volume, tmp_path):
    user = show(MODULE, volume.scan)
    user.click("Show the enhanced scan")
    user.choose("Method", "paper")
    fit(user).click("Export report...", tmp_path)
    assert user.state.node("enhanced").GetSpacing() == pytest.approx([VOXEL_MM] * 3, abs=0.02)
    used = json.loads(next(tmp_path.glob("*/result.json")).read_text())["parameters"]
    assert used["method"] == "paper" and "outlier_share" in used
    assert set(BoneParameters.definitions()) & set(used) == {"filter"}


def test_a_reopened_scene_exports_the_fit_that_it_shows_without_fitting_again(
    show, app, volume, tmp_path, monkeypatch
):
    user = fit(show(MODULE, volume.scan))
    user.click("Export report...", tmp_path / "before")
    user = app.save_and_reopen(tmp_path / "plan.mrb")
    for name in ("fit_observations", "plan_injection"):
        monkeypatch.setattr(f"SSMRegistrationLib.scene.fitting.{name}", None)
    user.click("Export report...", tmp_path / "after")
    for name in ("result.json", "targets.csv", "L3.vtp"):
        before, after = (next(tmp_path.glob(f"{when}/*/{name}")) for when in ("before", "after"))
        assert before.read_bytes() == after.read_bytes(), name

    (other := tmp_path / "next-release.npz").write_bytes(b"another shipped model")
    monkeypatch.setattr("SSMRegistrationLib.scene.fitting.SHIPPED_MODEL", other)
    user.click("Export report...", tmp_path / "later")
    assert "Press Fit" in user.panel.message and not list(tmp_path.glob("later/*"))


def test_a_confirmation_belongs_to_one_scan_and_its_level(show, app, volume, tmp_path, monkeypatch):
    box, user = "The level is confirmed", fit(show(MODULE, volume.scan))
    scan = user.panel.scan
    user.click(box)
    assert "OUT OF DATE" in user.reads()
    monkeypatch.setattr("SSMRegistrationLib.scene.fitting.fit_observations", None)  # it only plans
    user.click("Fit")
    user.click("Export report...", tmp_path)
    assert json.loads(next(tmp_path.glob("*/result.json")).read_text())["level_confirmed"]
    user.click("Save preset...", preset := tmp_path / "scanner.json")
    assert "confirm" not in preset.read_text()

    user = show(MODULE, volume.scan, "another patient")
    user.choose("Level", "L3-L4")
    assert not user.button(box).isChecked()
    user.choose("Scan", scan)
    assert user.button(box).isChecked()
    for level in ("L2-L3", "L3-L4"):
        user.choose("Level", level)
        assert not user.button(box).isChecked()
    user.click(box)
    slicer.util.updateVolumeFromArray(scan, slicer.util.arrayFromVolume(scan)[::-1].copy())
    user.wait()
    assert not user.button(box).isChecked()


def test_modes_are_explored_and_another_model_is_loaded(app, tmp_path):
    user = app.select(MODULE)
    user.slide("Shape 1", 2)
    model, node = SpineModel.load(), user.panel.state.node("explorer")
    expected = model.instance(np.full((5, 1), 2.0), model.poses(np.zeros(1)))["L1"].vertices
    shown = slicer.util.arrayFromModelPoints(node)[: len(expected)]
    np.testing.assert_allclose(shown - shown[0], expected - expected[0], atol=1e-3)
    (path := tmp_path / "few.npz").write_bytes(b"no model")
    user.click("Load model...", path)
    assert "the shipped model" in user.reads() and "few.npz" in user.panel.message
    model.truncate(10).save(path)
    user.click("Load model...", path)
    assert "In use: few.npz" in user.reads() and user.panel.state.node("explorer") is None
    path.unlink()
    user = app.save_and_reopen(tmp_path / "scene.mrb")
    from SSMRegistrationLib.scene.fitting import load_model

    assert load_model(user.panel.state).mode_count == 10


def test_building_a_model_asks_before_it_installs_anything(app, monkeypatch, tmp_path):
    user = app.select(MODULE)
    monkeypatch.setattr("spineus.widgets.desktop.find_spec", lambda name: None)
    user.click("Build model...", False)
    assert "not installed" in user.reads() and not app.desktop.calls
    user.click("Build model...", True, tmp_path, tmp_path / "model.npz")
    assert f"numpy=={np.__version__}" in dict(app.desktop.calls)["pip"]
    assert user.panel.message and not (tmp_path / "model.npz").exists()

    def offline(packages):
        raise CalledProcessError(1, "pip")

    monkeypatch.setattr("slicer.util.pip_install", offline)
    user.click("Build model...", True)
    assert "could not be installed" in user.reads()


def test_a_model_is_built_from_meshes_and_keeps_no_names(app, tmp_path):
    pytest.importorskip("sklearn")
    model, rng = SpineModel.load(), np.random.default_rng(0)
    for name in ("Jane Doe", "John Doe", "Joan Doe"):
        (folder := tmp_path / "spines" / name).mkdir(parents=True)
        spine = model.instance(rng.normal(size=(5, 4)), model.poses(rng.normal(size=2)))
        for level in LUMBAR:
            write_mesh(folder / f"{level}.vtp", spine[level])
    user = app.select(MODULE)
    user.click("Build model...", tmp_path / "spines", path := tmp_path / "mine.npz")
    assert "In use: mine.npz, built from 3 people" in user.reads()
    assert "Doe" not in json.dumps(SpineModel.load(path).record)


def test_the_experiment_runs_on_a_folder(app, volume, tmp_path, monkeypatch):
    two_arms = {name: ARMS[name] for name in ("paper, lpt", "default")}  # to keep it quick
    for module in ("registration.evaluation", "report.experiment"):
        monkeypatch.setattr(f"spineus.{module}.ARMS", two_arms)
    top = volume.seen[volume.seen[:, 1].argsort()[:400]]
    top = top[np.abs(top[:, 2] - np.median(volume.seen[:, 2])).argmin()]
    write_scan(tmp_path / "a.nrrd", volume.scan)
    write_points(tmp_path / "a.mrk.json", [Point(tuple(top), "L3")])
    user = app.select(MODULE)
    user.click("Evaluate on a folder...", tmp_path, tmp_path / "out")
    assert "Save a.json" in user.reads() and not (tmp_path / "out").exists()
    (tmp_path / "a.json").write_text('{"level": "L3-L4", "cranial": "S"}')
    user.click("Evaluate on a folder...", tmp_path, tmp_path / "out")
    result = json.loads(next(tmp_path.glob("out/*/result.json")).read_text())
    assert (result["scans"], len(result["rms_mm"])) == (1, 4) and result["rms_mm"][-1]["mean"] < 5


def test_an_added_volume_is_fitted_together_with_the_first(show, volume):
    other = show(MODULE, volume.scan.frames(slice(0, 70)), "lower part").panel.source.node
    user = show(MODULE, volume.scan)
    user.choose("Add volume", other)
    assert "With lower part" in fit(user).reads()
    assert len(user.panel.source.last("fit").observations) == 2
    for is_old in (True, False):
        slicer.util.arrayFromVolume(other)[33, 77, 101] ^= 1
        slicer.util.arrayFromVolumeModified(other)
        user.wait()
        assert ("OUT OF DATE" in user.reads()) == is_old == (user.rows("Target") == [])
    voxels = other.GetImageData()
    other.SetAndObserveImageData(None)
    user.wait()
    assert "OUT OF DATE" in user.reads()
    other.SetAndObserveImageData(voxels)
    user.click("Fit one volume only")
    assert "OUT OF DATE" in user.reads()


def test_a_failed_fit_shows_no_targets_and_withdraws_earlier_paths(show, volume):
    user = fit(show(MODULE, volume.scan))
    pixels = slicer.util.arrayFromVolume(user.panel.source.node)
    pixels[:] = np.random.default_rng(0).integers(1, 255, pixels.shape) * (pixels > 0)
    slicer.util.arrayFromVolumeModified(user.panel.source.node)
    user.wait()
    assert "OUT OF DATE" in user.reads()
    user.click("Fit")
    assert "FAILED FIT" in user.reads() and user.rows("Target") == []
    assert not slicer.util.getNodes("Path to*")
    assert user.state.node("targets").GetNumberOfControlPoints() == 0
