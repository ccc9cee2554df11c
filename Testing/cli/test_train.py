"""`spineus train` and `spineus evaluate`, which read the same folders."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from spineus.cli.main import main
from spineus.errors import InputError
from spineus.io import Point, Segment, write_points, write_scan, write_segmentation
from spineus.io.examples import LABELS, find_cases, read_classes
from spineus.io.folders import RESULT_NAMES
from spineus.io.references import NoTruthError
from spineus.registration.evaluation import ARMS, ArmResult, paired_tests
from spineus.scan import find_field, make_scan
from spineus.segmentation import OTHER, PROCESS, SHADOW, UNKNOWN, Example, load_classifier
from spineus.segmentation.simulated import simulated_examples
from spineus.simulation import mean_back, sample_volume
from spineus.steps import finish

SCAN = make_scan(np.zeros((20, 20), np.uint8))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three people, each with a PNG and its label map."""
    root = tmp_path_factory.mktemp("labelled")
    for person, example in zip("ABC", simulated_examples(3, seed=2), strict=True):
        (root / person).mkdir()
        Image.fromarray(example.scan.pixels[0]).save(root / person / "scan.1.png")
        Image.fromarray(example.labels[0]).save(root / person / "scan.1-labels.png")
        (root / person / "scan.1.json").write_text('{"spacing_mm": 0.2}')
    return root


def run(out, *words):
    assert main([*words, "--out", out]) == 0
    for file in out.glob("[!.]*"):
        assert RESULT_NAMES.fullmatch(file.name)
        content = file.read_bytes()
        assert str(out.parent).encode() not in content
        assert file.name == "cases.csv" or b"scan.1" not in content
    return json.loads((out / "result.json").read_text())


def segments(path, *names):
    labels = (np.arange(400) % (len(names) + 1)).reshape(SCAN.pixels.shape)
    write_segmentation(path, labels, SCAN.ijk_to_ras, [Segment(name, (1, 1, 1)) for name in names])
    return path


def test_segments_are_matched_by_name_and_the_rest_is_unknown(tmp_path):
    path = segments(tmp_path / "a.seg.nrrd", "Shadow", "Needle", "other", "Spinous process")
    assert read_classes(path, SCAN).ravel()[:5].tolist() == [
        UNKNOWN,
        SHADOW,
        UNKNOWN,
        OTHER,
        PROCESS,
    ]


def test_labels_whose_meaning_is_not_known_are_refused(tmp_path):
    with pytest.raises(InputError, match="known name"):
        read_classes(segments(tmp_path / "a.seg.nrrd", "Segment_1"), SCAN)
    Image.new("L", (20, 20), 255).save(tmp_path / "a-labels.png")
    with pytest.raises(InputError, match="value 255"):
        read_classes(tmp_path / "a-labels.png", SCAN)


def test_subfolders_are_people_and_a_label_file_needs_its_scan(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    shutil.copy(copy / "A/scan.1.png", copy / "A/unlabelled.png")
    assert [(c.person, c.spacing_mm) for c in find_cases(copy, LABELS)] == [(p, 0.2) for p in "ABC"]
    (copy / "B/scan.1.png").unlink()
    with pytest.raises(InputError, match="exactly one scan"):
        find_cases(copy, LABELS)


def test_completing_labels_leaves_unpainted_slices_unknown():
    scan = make_scan(np.ones((20, 20, 20), np.uint8), np.diag([0.5, 0.5, 0.5, 1]))
    labels = np.full(scan.pixels.shape, UNKNOWN, np.uint8)
    labels[5:15, 5:15, [3, 9]] = SHADOW
    example = Example("", "", scan, find_field(scan, "+j"), labels).in_painted_planes().completed()
    assert np.flatnonzero((example.labels == OTHER).any(axis=(0, 1))).tolist() == [3, 9]


def test_lda_training_reports_its_choices_and_needs_other_tissue(folder, tmp_path, capsys):
    assert main(["train", folder, "--method", "lda", "--out", tmp_path / "none"]) == 2
    assert "--complete" in capsys.readouterr().err
    assert not (tmp_path / "none").exists()
    result = run(tmp_path, "train", folder, "--method", "lda", "--complete")
    assert (len(result["fisher_scores"]), len(result["selection"])) == (7, 8)
    assert list(load_classifier(tmp_path / "classifier.npz").features) == result["features"]
    assert {"fisher.svg", "sffs.svg", "sffs.csv"} <= {path.name for path in tmp_path.iterdir()}


def test_an_adapted_classifier_is_saved_and_evaluated(folder, tmp_path):
    run(tmp_path / "mine", "train", folder, "--complete")
    mine = ["--classifier", tmp_path / "mine/classifier.npz"]
    before, after = (
        run(tmp_path / str(len(words)), "evaluate", "segmentation", folder, *words)
        for words in ([], mine)
    )
    assert after["classifier"]["adapted_to_frames"] == 3
    assert (before["seen_in_training"], after["seen_in_training"]) == (0, 3)
    assert after["headline"] == {"frames": 0} and after["measures"]["shadow_dice"]["count"] == 0
    learned = after["apart"]["learned from"]["shadow_dice"]["value"]
    assert before["headline"]["shadow_dice"]["value"] != learned > 0.85
    assert np.sum(before["confusion"]["after"]) == pytest.approx(1)


def test_cross_validation_tests_each_person_once(folder, tmp_path):
    run(tmp_path, "evaluate", "segmentation", folder, "--cross-validate")
    rows = (tmp_path / "cases.csv").read_text().splitlines()[1:]
    assert sorted(row.split(",")[2] for row in rows) == ["A", "B", "C"]


def test_the_registration_experiment_runs_every_arm(tmp_path, capsys):
    volume, words = finish(sample_volume()), ["evaluate", "registration", tmp_path]
    write_scan(tmp_path / "one.nrrd", volume.scan)
    write_points(tmp_path / "one.mrk.json", [Point(mean_back().tips["L3"], "L3")])
    assert main([*words, "--out", tmp_path / "out"]) == 2
    assert "no level" in capsys.readouterr().err
    result = run(tmp_path / "out", *words, "--level", "L3-L4", "--cranial", "S")
    assert [row["arm"] for row in result["rms_mm"] if row["level"] == "L3-L4"] == list(ARMS)
    assert result["rms_mm"][-1]["mean"] < 2


def test_a_scan_whose_own_bones_do_not_fit_is_left_out_and_listed(tmp_path, monkeypatch, capsys):
    def references(path, *_):
        yield from ()
        if path.name.startswith("misfit"):
            raise NoTruthError("They do not fit.")
        return [("L3", mean_back().tips["L3"])]

    def arms(case, *_):
        yield from ()
        return [ArmResult(case, "L3-L4", arm, 1.0, "good") for arm in ARMS]

    monkeypatch.setattr("spineus.cli.evaluate.read_references", references)
    monkeypatch.setattr("spineus.cli.evaluate.run_arms", arms)
    words = ["evaluate", "registration", tmp_path, "--level", "L3-L4", "--cranial", "S"]
    scan = finish(sample_volume()).scan

    def add(name):
        write_scan(tmp_path / f"{name}.nrrd", scan)
        (tmp_path / f"{name}-bones.nii.gz").touch()

    add("misfit")
    assert main([*words, "--out", tmp_path / "out"]) == 2
    assert "They do not fit" in capsys.readouterr().err
    add("sound")
    result = run(out := tmp_path / "out", *words)
    assert (result["scans"], result["by_own_bones"], result["left_out"]) == (1, 1, 1)
    page = (out / "report.html").read_text("utf-8")
    assert "own bones as fitted" in page and "left out: 1" in page and "misfit" not in page
    assert "misfit" in (out / "left-out.csv").read_text("utf-8")


def test_the_t_test_pairs_the_arms_by_volume():
    errors = np.random.default_rng(0).random((5, len(ARMS))) + np.arange(5)[:, None]
    results = [
        ArmResult("", "", arm, e, "") for row in errors for arm, e in zip(ARMS, row, strict=True)
    ]
    expected = stats.ttest_1samp(errors[:, 0] - errors[:, -1], 0).pvalue
    assert paired_tests(results)["default"] == pytest.approx(expected)
