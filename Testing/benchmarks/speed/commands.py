"""Rows that run the command, from the interpreter's start to the last file written."""

import shutil
import subprocess
import tempfile

from inputs import CRANIAL, LEVEL, own_bones
from rows import at_once, row


@row("`spineus --help`", sizes=("usual",), stepped=False)
def help_text(_):
    return at_once(_run, "--help")


@row("`spineus segment`, a frame", "frame", stepped=False)
def segment_frame(path):
    return _command("segment", path)


@row("`spineus segment`, a sweep", "sweep", stepped=False)
def segment_sweep(path):
    return _command("segment", path)


@row("`spineus segment`, a frame's windows", "paramedian", stepped=False)
def segment_paramedian(path):
    return _command("segment", path, "--anatomy")


@row("`spineus segment`, a volume", "volume", stepped=False)
def segment_volume(path):
    return _command("segment", path)


@row("`spineus curve`, with report", "sweep", stepped=False)
def curve(path):
    return _command("curve", path, "--start", "sacrum")


@row("`spineus curve --no-fit`", "sweep", stepped=False)
def curve_without_fit(path):
    return _command("curve", path, "--start", "sacrum", "--no-fit")


@row("`spineus reconstruct`", "sweep", stepped=False)
def reconstruct(path):
    return _command("reconstruct", path)


@row("`spineus enhance`, a volume", "volume", stepped=False)
def enhance(path):
    return _command("enhance", path)


@row("`spineus register`, with report", "volume", stepped=False)
def register(path):
    return _command("register", path, "--level", LEVEL, "--cranial", CRANIAL)


@row("`spineus register --bones`", "volume", stepped=False)
def register_own_bones(path):
    bones = own_bones(path)
    return _command("register", path, "--level", LEVEL, "--cranial", CRANIAL, "--bones", bones)


@row("`spineus register`, a sweep", "whole back", stepped=False)
def register_sweep(path):
    return _command("register", path, "--start", "sacrum")


@row("`spineus evaluate segmentation`", "labelled", stepped=False)
def evaluate(path):
    return _command("evaluate", "segmentation", path)


@row("`spineus cohort segment`", "labelled", stepped=False)
def cohort(path):
    return _command("cohort", "segment", path / "person0")


@row("`spineus train`", "labelled", stepped=False)
def train(path):
    return _command("train", path, "--complete")


@row("`spineus train --method lda`", "labelled", sizes=("usual", "tenfold"), stepped=False)
def train_lda(path):
    return _command("train", path, "--complete", "--method", "lda")


def _command(*words):
    with tempfile.TemporaryDirectory() as folder:
        _run(*words, "--out", f"{folder}/out")
        yield


def _run(*words):
    subprocess.run([shutil.which("spineus"), *words], check=True, stdout=subprocess.DEVNULL)
