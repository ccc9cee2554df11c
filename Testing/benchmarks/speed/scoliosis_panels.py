"""Rows that work the Scoliosis section of the panel."""

from functools import cache
from itertools import cycle

from driving import SEGMENTATION, after, click, export, move, panel, wait_for
from inputs import LATER, earlier_visit
from rows import row

from spineus.steps import finish

_values = cycle([0.3, 0.6])


@row("Panel: Measure the angle", "sweep")
def angle(path):
    return click(panel(SEGMENTATION, path), "Measure the angle")


@row("Panel: Measure the angle, with the spine's fit", "sweep")
def spine_fit(path):
    user = panel(SEGMENTATION, path)
    user.choose("Sweep began at", "the sacrum")
    return click(user, "Measure the angle")


@row("Panel: scatter slider", "sweep")
def scatter(path):
    return move(after(path, "Measure the angle"), "Scatter", 1 + next(_values))


@row("Panel: Export the scoliosis report", "sweep")
def export_curve(path):
    return export(after(path, "Measure the angle"), "Export report...")


row("Panel: Measure a sagittal sweep", "sagittal sweep")(spine_fit)


@row("Panel: projection depth slider", "sweep")
def projection_depth(path):
    return move(after(path, "Measure the angle"), "Projection depth", 50 * next(_values))


@row("Panel: next frame, with the vertebrae's outlines", "whole back")
def next_outlines(path):
    user = _fitted(path)
    return wait_for(user, user.panel.source.clip.browser.SelectNextItem)


@row("Panel: rename a vertebra", "whole back")
def rename(path):
    user = _at_l3(path)
    return wait_for(user, lambda: user.choose("It is really", "L2", wait=False))


@row("Panel: correct a vertebra", "whole back")
def correct(path):
    user = _at_l3(path)
    from slicer.util import arrayFromModelPoints

    vertices = arrayFromModelPoints(user.state.node("back L3"))
    behind = vertices[vertices[:, 1].argmin()] - (0, 3, 0)
    user.click("Correct the vertebra")
    return wait_for(user, lambda: user.click_in_view(behind, wait=False))


@row("Panel: choose an end vertebra", "whole back")
def choose_end(path):
    user = _uncorrected(path)
    return wait_for(user, lambda: user.choose("Lower end", "L5", wait=False))


@row("Panel: compare with an earlier visit", "whole back")
def follow_up(path):
    user = _fitted(path)
    if user.button("Drop earlier visits").isEnabled():
        user.click("Drop earlier visits")
    return click(user, "Earlier visit...", earlier_visit(path))


@row("Panel: Export the report with the spine", "whole back")
def export_spine(path):
    return export(_fitted(path), "Export report...")


@cache
def _fitted(path):
    user = finish(spine_fit(path))
    user.type("Date", LATER)
    return user


def _uncorrected(path):
    user = _fitted(path)
    if user.button("Undo correction").isEnabled():
        user.click("Undo correction")
    return user


def _at_l3(path):
    user = _uncorrected(path)
    user.click_row("Vertebra", [cells[0] for cells in user.rows("Vertebra")].index("L3"))
    return user
