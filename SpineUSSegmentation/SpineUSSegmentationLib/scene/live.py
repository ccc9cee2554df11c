"""What is drawn on a live view: the shown frame's labels, and the sweep so far."""

from collections.abc import Sequence

import numpy as np

from spineus.arrays import Array
from spineus.live import GrowingSweep
from spineus.mrml import markups, models, segments, views
from spineus.mrml.nodes import Colour, ijk_to_ras, put_pixels
from spineus.mrml.source import Source
from spineus.segmentation import Segmentation
from SpineUSSegmentationLib.scene import curve_view, windows
from SpineUSSegmentationLib.scene.keys import Role

LABELS, MISSED, PROBE = "live labels", "missed stretches", "probe"
PROBE_COLOUR = (0.35, 0.75, 1.0)
MARK_MM, MISSED_WIDTH_MM = 3.0, 70.0


def draw_frame(source: Source, found: Segmentation) -> None:
    if (node := source.state.node(LABELS)) is None:
        node = source.state.ensure(LABELS, "Segmentation", f"{source.name} labels")
        node.SetHideFromEditors(True)  # the next frame replaces it; a frozen one can be painted
        node.GetDisplayNode().SetOpacity2DFill(0.2)
        markups.show_only_in(node, views.slice_view("Red"))
        source.attach(node)
    names = [each.label for each in found.classes]
    labels = found.field.stored(found.labels_of(0)[None])
    box = [range(side) for side in labels.shape]
    segments.write_part(node, names, labels, ijk_to_ras(source.node), box, box)
    windows.draw(source, found.frames[0].windows)


def clear_frame(source: Source) -> None:
    for role in (LABELS, Role.WINDOWS, Role.MAP):
        source.state.remove(role)


class SweepView:
    """The back from behind in the yellow view. Only what has changed is drawn again."""

    def __init__(self, source: Source, sweep: GrowingSweep) -> None:
        self.source, self.sweep = source, sweep
        self._axes: object = None
        self._lines: dict[str, Sequence[Array]] = {}

    def draw(self) -> None:
        source, sweep = self.source, self.sweep
        if sweep.axes is None or (projection := sweep.projection) is None:
            return
        is_new = sweep.axes is not self._axes or source.state.node(Role.PROJECTION) is None
        node = source.state.ensure(Role.PROJECTION, "ScalarVolume", f"{source.name} projection")
        views.set_window(node, np.array([0, projection.pixels.max()]))
        put_pixels(node, projection.pixels, projection.ijk_to_ras)
        if is_new:
            self._axes = sweep.axes
            curve_view.show_from_behind(source, sweep.axes)
        aside = np.outer((-0.5, 0.5), sweep.axes.matrix[0])
        marks = [point + 2 * MARK_MM * aside for point in sweep.points]
        self._put(Role.LINE, [sweep.points, *marks] if marks else [], curve_view.LINE)
        sides = (gap[:, None] + MISSED_WIDTH_MM * aside for gap in sweep.missed)
        boxes = [corners.reshape(4, 3)[[0, 1, 3, 2, 0]] for corners in sides]
        self._put(MISSED, boxes, curve_view.LEFT_OUT)
        self._put(PROBE, [sweep.probe], PROBE_COLOUR)

    def clear(self) -> None:
        for role in (Role.PROJECTION, Role.LINE, MISSED, PROBE):
            self.source.state.remove(role)
        if self._axes is not None:
            views.arrange("OneUpRedSlice")

    def _put(self, role: str, lines: Sequence[Array], colour: Colour) -> None:
        before, self._lines[role] = self._lines.get(role, []), lines
        if len(before) == len(lines) and all(map(np.array_equal, before, lines)):
            return
        if (model := self.source.state.node(role)) is None:
            model = self.source.state.ensure(role, "Model", f"{self.source.name} {role}")
            models.style(model, colour)
            model.GetDisplayNode().SetSliceDisplayModeToProjection()
            markups.show_only_in(model, views.slice_view(curve_view.VIEW))
        models.put_lines(model, lines)
