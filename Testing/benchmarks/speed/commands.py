"""Rows that run the command, from the interpreter's start to the last file written."""

import tempfile

from inputs import CRANIAL, LATER, LEVEL, earlier_visit, own_bones, run, two_visits
from rows import at_once, row


@row("`spineus --help`", sizes=("usual",), stepped=False)
def help_text(_):
    return at_once(run, "--help")


@row("`spineus segment`, a frame", "frame", stepped=False)
def segment_frame(path):
    return _command("segment", path)


@row("`spineus segment`, a sweep", "sweep", stepped=False)
def segment_sweep(path):
    return _command("segment", path)


@row("`spineus segment`, a frame's windows", "paramedian", stepped=False)
def segment_paramedian(path):
    return _command("segment", path, "--anatomy")


row("`spineus segment`, a clip's windows", "paramedian clip", stepped=False)(segment_paramedian)


@row("`spineus segment`, a volume", "volume", stepped=False)
def segment_volume(path):
    return _command("segment", path)


@row("`spineus curve`, with report", "sweep", stepped=False)
def curve(path):
    return _command("curve", path, "--start", "sacrum")


row("`spineus curve`, a sagittal sweep", "sagittal sweep", stepped=False)(curve)


@row("`spineus curve --level`", "whole back", stepped=False)
def named_curve(path):
    return _command("curve", path, "--start", "sacrum", "--level", "L5")


@row("`spineus curve --earlier`", "whole back", stepped=False)
def follow_up(path):
    visits = "--date", LATER, "--earlier", earlier_visit(path)
    return _command("curve", path, "--start", "sacrum", *visits)


@row("`spineus cohort curve --table`, two visits", "whole back", stepped=False)
def cohort_curves(path):
    folder, table = two_visits(path)
    return _command("cohort", "curve", folder, "--table", table)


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


@row("`spineus evaluate angles`", "angles", stepped=False)
def evaluate_angles(path):
    return _command("evaluate", "angles", path, path / "cobb.csv")


@row("`spineus evaluate registration`", "landmarks", stepped=False)
def evaluate_registration(path):
    return _command("evaluate", "registration", path)


@row("`spineus build-model`", "spines", sizes=("usual", "tenfold"), stepped=False)
def build(path):
    return _command("build-model", path)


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
        run(*words, "--out", f"{folder}/out")
        yield
