"""Points, lines and curves in the views."""

from collections.abc import Mapping, Sequence

import numpy as np
import slicer.util
from numpy.typing import ArrayLike

from spineus.arrays import Array
from spineus.io import Point
from spineus.mrml.nodes import Colour, Node, singleton


def positions(markups: Node | None, *, world: bool = True) -> Array:
    """The points that have been placed, (n, 3)."""
    if markups is None:
        return np.empty((0, 3))
    get = markups.GetNthControlPointPositionWorld if world else markups.GetNthControlPointPosition
    return np.reshape([tuple(get(n)) for n in placed(markups)], (-1, 3))


def points_of(markups: Node | None) -> list[Point]:
    """The placed points, as a file would give them."""
    if markups is None:
        return []
    return [
        Point(
            tuple(ras.tolist()),
            markups.GetNthControlPointLabel(n),
            bool(markups.GetNthControlPointSelected(n)),
            markups.GetNthControlPointDescription(n),
        )
        for n, ras in zip(placed(markups), positions(markups), strict=True)
    ]


def placed(markups: Node) -> list[int]:
    """The indices of the points, without the one that still follows the mouse."""
    indices = range(markups.GetNumberOfControlPoints())
    status = markups.GetNthControlPointPositionStatus
    return [n for n in indices if status(n) == markups.PositionDefined]


def put_points(markups: Node, points: ArrayLike, labels: Sequence[str] = ()) -> None:
    with slicer.util.NodeModify(markups):
        slicer.util.updateMarkupsControlPointsFromArray(markups, np.reshape(points, (-1, 3)))
        for n in range(markups.GetNumberOfControlPoints()):
            markups.SetNthControlPointLabel(n, labels[n] if labels else "")


def style(
    markups: Node, colour: Colour, *, size: float = 2.0, text: float = 2.6, locked: bool = True
) -> None:
    """Sizes are in percent of the view. Results are locked against slips."""
    markups.SetLocked(locked)
    display = markups.GetDisplayNode()
    display.SetSelectedColor(colour)
    display.SetGlyphScale(size)
    display.SetTextScale(text)
    display.SetPointLabelsVisibility(True)
    display.SetPropertiesLabelVisibility(False)
    display.SetFillVisibility(False)
    display.SetLineThickness(0.35)


def put_words(markups: Node, words: Mapping[str, ArrayLike], colour: Colour) -> None:
    """Text alone, which shows in a slice view wherever its plane lies."""
    put_points(markups, np.array([*words.values()]), [*words])
    style(markups, colour, size=0.01, text=3.2)
    display = markups.GetDisplayNode()
    display.SetColor(colour)
    display.SetSliceProjection(True)
    display.SetSliceProjectionOpacity(1)


def show_only_in(node: Node, *views: Node) -> None:
    display = node.GetDisplayNode()
    display.RemoveAllViewNodeIDs()
    for view in views:
        display.AddViewNodeID(view.GetID())


def start_placing(markups: Node) -> None:
    """The user's next clicks in a view add a point, or a line's two ends, to this node."""
    if markups.IsA("vtkMRMLMarkupsLineNode"):  # or each end bears the node's name, and the scan's
        markups.SetControlPointLabelFormat("")
    selection, interaction = singleton("Selection"), singleton("Interaction")
    selection.SetReferenceActivePlaceNodeClassName(markups.GetClassName())
    selection.SetActivePlaceNodeID(markups.GetID())
    interaction.SetPlaceModePersistence(False)
    interaction.SetCurrentInteractionMode(interaction.Place)
