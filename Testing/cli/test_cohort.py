import csv
import json
import os
import shutil
from itertools import pairwise

import distributed
import numpy as np
import pytest
from PIL import Image

from spineus.cli import cohort_workers
from spineus.cli.main import main
from spineus.io import Point, output_folder, read_labels, write_image, write_points, write_result
from spineus.io.formats import scans_in


@pytest.fixture
def folder(tmp_path):
    """Two spines' points, one in a subfolder, and a damaged file between them."""
    heights = np.linspace(-220, 220, 17)
    (tmp_path / "in/site").mkdir(parents=True)
    for name, size in (("=1.mrk.json", 10), ("site/c.mrk.json", 20)):
        points = [Point((size * np.cos(z / 55), 0, z)) for z in heights]
        write_points(tmp_path / "in" / name, points)
    (tmp_path / "in/b.csv").write_text("nothing")
    return tmp_path / "in"


def summary(folder, *words):
    out = folder / "results"
    assert main(["cohort", "curve", folder, "--out", out, *words]) == 0
    with (out / "summary.csv").open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def test_a_cohort_carries_on_past_a_bad_file_and_passes_options_on(folder):
    rows = summary(folder, "--jobs", 1, "--scatter-mm", 0.5)
    assert [row["scan"] for row in rows] == ["'=1.mrk.json", "b.csv", "site/c.mrk.json"]
    assert [row["status"] for row in rows] == ["ran", "refused", "ran"]
    assert "no header" in rows[1]["message"]
    assert float(rows[2]["angle_deg"]) == pytest.approx(2 * np.degrees(np.arctan(20 / 55)), abs=0.5)
    result = json.loads((folder / "results/site - c.mrk.json/result.json").read_text())
    assert result["parameters"]["scatter_mm"] == 0.5


def test_a_rerun_in_parallel_leaves_nothing_of_scans_that_are_gone(folder):
    first = summary(folder, "--jobs", 1)
    (folder / "=1.mrk.json").unlink()
    renumbered = [row | {"row": above["row"]} for above, row in pairwise(first)]
    assert summary(folder, "--jobs", 2, "--overwrite") == renumbered
    assert not (folder / "results/=1.mrk.json").exists()


def stop_at_the_last_scan(folder, monkeypatch, *words):
    """Ctrl-C. Returns the first scan's result."""
    run_one = cohort_workers._run_one

    def interrupted(job):
        if job.scan.name == "c.mrk.json":
            raise KeyboardInterrupt
        return run_one(job)

    with monkeypatch.context() as patch:
        patch.setattr(cohort_workers, "_run_one", interrupted)
        out = folder / "results"
        assert main(["cohort", "curve", folder, "--out", out, "--jobs", 1, *words]) == 130
    assert not (out / "result.json").exists()
    return out / "=1.mrk.json/result.json"


@pytest.mark.parametrize("words", [(), ("--overwrite",)])
def test_a_rerun_goes_on_from_the_scans_finished_before_ctrl_c(folder, monkeypatch, words):
    finished = stop_at_the_last_scan(folder, monkeypatch)
    os.utime(finished, (0, 0))
    rows = summary(folder, "--jobs", 1, *words)
    assert finished.stat().st_mtime == 0
    shutil.rmtree(folder / "results")
    assert rows == summary(folder, "--jobs", 1)


@pytest.mark.parametrize("change", ["option", "scan"])
def test_a_result_of_another_request_is_neither_reused_nor_replaced_unasked(
    folder, monkeypatch, change
):
    finished = stop_at_the_last_scan(folder, monkeypatch)
    before = finished.read_text()
    words = ("--jobs", 1, "--scatter-mm", 0.5) if change == "option" else ("--jobs", 1)
    if change == "scan":
        shutil.copyfile(folder / "site/c.mrk.json", folder / "=1.mrk.json")
    assert main(["cohort", "curve", folder, "--out", folder / "results", *words]) == 2
    assert finished.read_text() == before
    summary(folder, *words, "--overwrite")
    assert finished.read_text() != before


def test_overwriting_withdraws_the_table_only_once_a_scan_has_run(folder, monkeypatch):
    rows, out = summary(folder, "--jobs", 1), folder / "results"
    words = ["cohort", "curve", folder, "--out", out, "--jobs", 1, "--overwrite"]
    assert main([*words, "--level", "nonsense"]) == 2
    assert len(list(out.rglob("result.json"))) == 3
    stop_at_the_last_scan(folder, monkeypatch, "--overwrite", "--scatter-mm", 0.5)
    assert not (out / "summary.csv").exists()
    assert summary(folder, "--jobs", 1, "--overwrite") == rows


def test_overwriting_sets_aside_the_points_that_the_user_corrected(folder, capsys):
    summary(folder, "--jobs", 1)
    results = folder / "results/=1.mrk.json"
    (results / "points.mrk.json").write_text("mine")
    summary(folder, "--jobs", 1, "--overwrite")
    assert (results / "your-edits-1/points.mrk.json").read_text() == "mine"
    assert "your-edits-1" in capsys.readouterr().out


@pytest.mark.parametrize("has_lists", [True, False])
def test_a_cohort_of_the_first_release_is_overwritten_safely(folder, has_lists):
    out = folder / "results"
    with output_folder(out) as whole:  # that release listed each scan's files at the top too
        for name in ("=1.mrk.json", "b.csv"):
            with output_folder(whole / name) as one:
                (one / "points.mrk.json").write_text("old")
                write_result(one, {})
        write_result(whole, {})
    (out / "=1.mrk.json/points.mrk.json").write_text("mine")
    for hidden in [] if has_lists else list(out.rglob(".*")):
        hidden.unlink()
    assert [row["status"] for row in summary(folder, "--jobs", 1, "--overwrite")].count("ran") == 2
    assert "mine" in [file.read_text() for file in out.glob("**/your-edits-1/**/points.mrk.json")]
    assert {file.parent.name for file in out.glob("*.*/result.json")} == {
        "=1.mrk.json",
        "site - c.mrk.json",
    }


def test_a_killed_worker_costs_only_the_scan_that_kills_it(folder, monkeypatch):
    def deadly(job):
        from spineus.cli.cohort_workers import _run_one

        return os._exit(9) if job.scan.name == "b.csv" else _run_one(job)

    monkeypatch.setattr(cohort_workers, "_run_one", deadly)
    assert [row["status"] for row in summary(folder, "--jobs", 2)] == ["ran", "crashed", "ran"]
    assert len(list((folder / "results").iterdir())) == 6  # two scans, three files and their list


def test_scans_whose_folders_would_share_a_name_each_get_their_own(folder):
    shutil.copyfile(folder / "=1.mrk.json", folder / "site - c.mrk.json")
    rows = summary(folder, "--jobs", 1)
    assert rows[3]["angle_deg"] == rows[0]["angle_deg"] != rows[2]["angle_deg"]
    assert len(list(folder.glob("results/*/result.json"))) == 3


def test_a_dask_cluster_gives_the_same_table(folder):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        rows = summary(folder, "--dask", cluster.scheduler_address)
    shutil.rmtree(folder / "results")
    assert rows == summary(folder, "--jobs", 1)


def test_one_spacing_serves_only_the_files_that_state_none(tmp_path, capsys):
    pixels = np.random.default_rng(0).integers(1, 99, (1, 60, 60), np.uint8)
    for name, sizes in {"none": [1, 1], "own": [0.5, 0.4]}.items():
        write_image(tmp_path / f"{name}.nrrd", pixels, np.diag([*sizes, 1, 1]))
    out, words = tmp_path / "out", ("--spacing", 0.3, "--beam", "-j")
    assert main(["cohort", "segment", tmp_path, "--out", out, "--jobs", 1, *words]) == 0
    found = [read_labels(path).ijk_to_ras[0, 0] for path in sorted(out.glob("*/*.seg.nrrd"))]
    assert found == pytest.approx([0.3, 0.5])
    assert main(["segment", tmp_path / "own.nrrd", "--out", out / "one", *words]) == 2
    assert "0.5 x 0.4 mm" in capsys.readouterr().err


def test_a_mistyped_option_is_refused_once(folder, capsys):
    assert main(["cohort", "curve", folder, "--out", folder / "results", "--scater", 1]) == 2
    assert "--scater" in capsys.readouterr().err
    assert not (folder / "results").exists()


def test_a_subfolder_of_frames_is_one_scan_and_one_of_stills_is_not(tmp_path):
    for name in ("a10.png", "a9.png", "clip/1.png", "clip/2.png", "p/high.png", "p/low.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (20, 20)).save(tmp_path / name)
    (tmp_path / "a9.seg.nrrd").touch()
    assert [path.name for path in scans_in(tmp_path)] == [
        "a9.png",
        "a10.png",
        "clip",
        "high.png",
        "low.png",
    ]


def test_a_table_gives_each_scan_its_subject_and_date_and_every_curve_is_listed(folder, capsys):
    (folder / "b.csv").unlink()
    heights = np.linspace(-220, 220, 17)
    write_points(folder / "z.mrk.json", [Point((10 * np.cos(z / 55), 0, z)) for z in heights])
    table = folder / "visits.csv"
    rows = "Scan;Subject;Date\nc.mrk.json;-A;2026-05-01\n=1.mrk.json;B;\nz.mrk.json;-a;2025-05-01\n"
    table.write_text(rows, encoding="utf-8-sig")
    found = summary(folder, "--jobs", 1, "--table", table)
    assert [(row["subject"], row["progressed"]) for row in found] == [
        ("B", ""),
        ("'-A", "True"),
        ("'-a", ""),
    ]
    assert "site/c.mrk.json: PROGRESSED since 2025-05-01" in capsys.readouterr().out
    with (folder / "results/curves.csv").open(encoding="utf-8-sig") as stream:
        assert len(list(csv.DictReader(stream))) == sum(int(row["curves"]) for row in found) > 3

    table.write_text(rows.replace("B;", "C;"))
    assert summary(folder, "--jobs", 1, "--table", table, "--overwrite")[0]["subject"] == "C"
    for wrong, reason in (
        (rows.replace("2026-05-01", "5/1/2026"), "year-month-day"),
        (rows.replace("z.mrk", "y.mrk"), "names 0 of the scans"),
        (rows.replace("=1.mrk.json;B;\n", ""), "no row for =1"),
        (rows.replace("Subject", "Start"), "neck or sacrum"),
        (rows + "site/c.mrk.json", "twice"),
    ):
        table.write_text(wrong)
        assert main(["cohort", "curve", folder, "--out", folder / "results", "--table", table]) == 2
        assert reason in capsys.readouterr().err
