"""Rows that work the panels, on Slicer's real scene and real Qt widgets, but with no rendering."""

import shutil
import tempfile
from functools import cache
from itertools import cycle

import numpy as np
from driving import (
    REGISTRATION,
    SEGMENTATION,
    after,
    application,
    click,
    export,
    move,
    panel,
    slide,
    wait_for,
)
from inputs import CRANIAL, LEVEL
from peers import BERTON
from rows import Target, row

from spineus.steps import finish

SLIDER = Target(BERTON, 40, 80)
DRAGGING = Target(BERTON, 8, 20)
LARGER = ("usual", "tenfold")
_values = cycle([0.3, 0.6])


@row("Slicer's start: load both modules", sizes=("usual",), stepped=False)
def load(_):
    return map(application().load, (SEGMENTATION, REGISTRATION))


@row("Panel: Sample scan", sizes=("usual",))
def sample(_):
    return click(panel(SEGMENTATION), "Sample scan")


@row("Panel: Open a sweep", "sweep")
def open_sweep(path):
    return click(panel(SEGMENTATION), "Open file...", path)


@row("Panel: Segment this frame", "frame")
def segment_frame(path):
    return click(panel(SEGMENTATION, path), "Segment this frame")


row("Panel: windows of a paramedian frame", "paramedian")(segment_frame)


@row("Panel: rate a study's frame, and show the next", "labelled", sizes=LARGER)
def rate(path):
    user = panel(SEGMENTATION)
    study = tempfile.mkdtemp(dir=path.parent)  # which goes with the other inputs
    shutil.copytree(path, study, ignore=shutil.ignore_patterns("*.seg.*"), dirs_exist_ok=True)
    user.click("Open study...", study)
    user.control("Rater").clear()
    user.type("Rater", "reader")
    user.click("Rate")
    return click(user, "No process (X)")


@row("Panel: threshold slider", "frame", target=SLIDER)
def threshold(path):
    return slide(after(path, "Segment this frame"), "Shadow threshold", next(_values))


@row("Panel: regularisation slider", "frame", target=SLIDER)
def regularisation(path):
    return slide(after(path, "Segment this frame", "lda"), "Opening", 2 * next(_values))


@row("Panel: All frames of a sweep", "sweep")
def all_frames(path):
    return click(panel(SEGMENTATION, path), "All frames")


@row("Panel: threshold slider, in that sweep", "sweep")
def threshold_after_all_frames(path):
    return move(after(path, "All frames"), "Shadow threshold", next(_values))


@row("Panel: next frame, in that sweep", "sweep")
def next_frame(path):
    user = after(path, "All frames")
    return wait_for(user, user.panel.source.clip.browser.SelectNextItem)


row("Panel: All frames of a paramedian clip", "paramedian clip")(all_frames)
row("Panel: All frames of a volume", "volume")(all_frames)
row("Panel: threshold slider, in that volume", "volume")(threshold_after_all_frames)


@row("Panel: Learn from strokes in a volume", "volume")
def learn_from_strokes(path):
    from harness.edits import paint

    user = panel(SEGMENTATION, path)
    user.click("Paint strokes")
    stroke = np.zeros(user.panel.source.sample().pixels.shape, bool)
    stroke[len(stroke) // 2, stroke.shape[1] // 2] = True
    paint(user.state.node("strokes"), "Acoustic_shadow", stroke, user.panel.source.node)
    user = application().select(SEGMENTATION)
    return click(user, "Learn")


@row("Panel: Learn from a folder", "labelled")
def learn(path):
    return click(panel(SEGMENTATION, path / "person0/0.nrrd"), "From folder...", path)


@row("Panel: Learn from a folder, by LDA", "all labelled", sizes=LARGER)
def learn_by_lda(path):
    user = panel(SEGMENTATION, path / "person0/0.nrrd")
    user.choose("Method", "lda")
    return click(user, "From folder...", path)


@row("Panel: Evaluate on a folder", "labelled")
def evaluate(path):
    return export(panel(SEGMENTATION), "Evaluate on a folder...", path)


@row("Panel: Reconstruct the sweep", "sweep")
def reconstruct(path):
    return click(panel(REGISTRATION, path), "Reconstruct the sweep")


@row("Panel: Open a volume", "volume")
def open_volume(path):
    return click(panel(REGISTRATION), "Open file...", path)


@row("Panel: bone threshold slider", "volume")
def bone_threshold(path):
    return move(
        after(path, "Show the bone surface", module=REGISTRATION), "Bone threshold", next(_values)
    )


@row("Panel: bone smoothing slider", "volume", target=DRAGGING)
def bone_smoothing(path):
    return move(
        after(path, "Show the bone surface", module=REGISTRATION), "Smoothing", next(_values)
    )


@row("Panel: Fit", "volume")
def fit(path):
    user = panel(REGISTRATION, path)
    user.choose("Level", LEVEL)
    user.choose("Head towards", CRANIAL)
    return click(user, "Fit")


@row("Panel: Fit a sweep and plan its paths", "whole back")
def fit_sweep(path):
    user = panel(REGISTRATION, path)
    user.choose("Head towards", "Where the sweep ended")
    return click(user, "Fit")


@row("Panel: Evaluate the fit on a folder", "landmarks")
def evaluate_fit(path):
    return export(panel(REGISTRATION), "Evaluate on a folder...", path)


@row("Panel: drag a needle path", "volume", target=DRAGGING)
def drag_path(path):
    user = _with_own_path(path)
    line = user.state.node("own path")
    end = np.add(line.GetNthControlPointPosition(1), next(_values) - 0.45)
    return wait_for(user, lambda: line.SetNthControlPointPosition(1, *end))


@cache
def _with_own_path(path):
    user = finish(fit(path))
    lengths = [cells[2] for cells in user.rows("Target")]
    user.click_row("Target", next(n for n, text in enumerate(lengths) if text.endswith("mm")))
    user.click("Adjust path")
    return user


@row("Panel: Fit the patient's own bones", "volume")
def fit_own_bones(path):
    steps = fit(path)  # which presses Fit only when it is timed
    from harness.edits import vertebrae_node

    user = application().select(REGISTRATION)
    user.choose("Vertebrae", vertebrae_node(("L2", "L3", "L4", "L5"), np.eye(4)))
    return steps


@row("Panel: Fit, as long as a back", "back", sizes=("tenfold",))
def fit_back(path):
    return fit(path)


@row("Panel: Export the injection report", "volume")
def export_plan(path):
    return export(finish(fit(path)), "Export report...")


@row("Panel: Build a model", "spines", sizes=LARGER)
def build(path):
    return click(panel(REGISTRATION), "Build model...", path, path.with_suffix(".npz"))
