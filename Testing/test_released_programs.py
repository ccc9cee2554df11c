"""The programs and command lines in the manual of release 0.1.0, word for word."""

import runpy
import shlex
from pathlib import Path

import pytest

from spineus.cli.main import parse
from spineus.scoliosis import Processes, measure

PROGRAMS = Path(__file__).parent / "released/0.1.0/programs"
COMMANDS = (PROGRAMS / "commands.txt").read_text("utf-8").splitlines()
# What the changelog asks users to add to a command.
UPGRADES = {"train-networks": "--real frames"}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(PROGRAMS / f"{name}.txt"))


def test_the_librarys_examples_give_what_they_gave(run, capsys):
    names = run("library.py")
    assert "verdict: good" in capsys.readouterr().out
    tips = names["finish"](names["sample_sweep"](frames=10)).tips
    found, true = names["measurement"].largest, measure(Processes.at(list(tips.values()))).largest
    assert found.convex_side == true.convex_side == "right"
    assert found.angle_deg == pytest.approx(true.angle_deg, abs=3)
    assert names["again"].frames[0].process.ras == pytest.approx(names["process"].ras, abs=1)
    assert all(Path(name, "result.json").exists() for name in ("segmented", "curve", "fit"))


def test_the_spine_models_example_finds_a_spinous_tip(run):
    names = run("shape_model.py")
    assert names["tip"][1] < names["meshes"]["L3"].vertices[:, 1].mean() - 20


def test_the_simulators_example_shows_a_process(run):
    assert run("simulator.py")["frame"].has_process


@pytest.mark.parametrize("line", COMMANDS)
def test_each_command_line_is_understood(line):
    words = shlex.split(line)[1:]
    assert callable(parse(words + UPGRADES.get(words[0], "").split()).run)
