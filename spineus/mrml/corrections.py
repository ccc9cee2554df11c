"""The user's corrections to a scan: its field's outline, its beam and its pixel size."""

import numpy as np

from spineus.arrays import Array, transform_points
from spineus.errors import InputError
from spineus.mrml import keys, markups
from spineus.mrml.keys import ScanRole
from spineus.mrml.nodes import Node, add_node, ijk_to_ras, set_visible, to_parent, to_vtk
from spineus.mrml.polygon import beam_line, corners, within
from spineus.mrml.source import Source
from spineus.mrml.views import shown_frame, slice_view
from spineus.scan import Field

GUIDE_COLOUR = (0.55, 0.95, 0.55)
GUIDES = (ScanRole.OUTLINE, ScanRole.BEAM)


def draw_guides(source: Source, field: Field) -> None:
    """Outline the field in the red view, with a line from the probe along the beam."""
    plane = 0 if source.clip else shown_frame(source, field)
    if len(outline := corners(field, source.sample(), plane)):
        _guide(source, ScanRole.OUTLINE, "MarkupsClosedCurve", outline, ()).SetCurveTypeToLinear()
        _guide(
            source,
            ScanRole.BEAM,
            "MarkupsLine",
            beam_line(field, source.sample(), plane),
            ("", "beam"),
        )


def _guide(source: Source, role: str, kind: str, kji: Array, labels: tuple[str, ...]) -> Node:
    node = source.state.ensure(role, kind, f"{source.name} {role}")
    markups.put_points(node, transform_points(ijk_to_ras(source.node), kji[:, ::-1]), labels)
    markups.style(node, GUIDE_COLOUR, size=1.0)
    markups.show_only_in(node, slice_view("Red"))
    source.attach(node)
    return node


def show_guides(source: Source, field: Field, visible: bool) -> None:
    draw_guides(source, field)
    for role in GUIDES:
        set_visible(source.state.node(role), visible)


def is_outline_open(source: Source) -> bool:
    outline = source.state.node(ScanRole.OUTLINE)
    return outline is not None and not outline.GetLocked()


def open_outline(source: Source, field: Field) -> None:
    """Let the user drag the outline's corners."""
    show_guides(source, field, True)
    if outline := source.state.node(ScanRole.OUTLINE):
        markups.style(outline, GUIDE_COLOUR, size=3.0, locked=False)


def use_outline(source: Source, field: Field) -> None:
    local = markups.positions(source.state.node(ScanRole.OUTLINE), world=False)
    if len(local) < 3:
        raise InputError("The outline needs three corners or more. Reset it.")
    kji = transform_points(np.linalg.inv(ijk_to_ras(source.node)), local)[:, ::-1]
    within(field, source.sample(), kji)  # refuses a useless outline before it is stored
    source.state.set(keys.OUTLINE, tuple(map(tuple, kji.tolist())))


def start_ruler(source: Source) -> None:
    ruler = source.state.ensure(ScanRole.RULER, "MarkupsLine", "Known distance")
    ruler.RemoveAllControlPoints()
    markups.style(ruler, GUIDE_COLOUR, locked=False)
    source.attach(ruler)
    markups.start_placing(ruler)


def calibrate_by_ruler(source: Source, length_mm: float) -> None:
    ends = markups.positions(source.state.node(ScanRole.RULER))
    if len(ends) != 2:
        raise InputError("Press Mark distance, then click two marks of the scanner's depth scale.")
    scan = source.sample()
    pixel = float(scan.spacing[source.field().axes[1]])
    measured = float(np.linalg.norm(ends[1] - ends[0]))
    if measured < 10 * pixel:
        raise InputError("The two marks are under 10 pixels apart. Mark a longer distance.")
    calibrate(source, (pixel if scan.calibrated else 1) * length_mm / measured)
    source.state.remove(ScanRole.RULER)


def calibrate(source: Source, spacing_mm: float) -> None:
    """Scale the scan by a transform: its pixels stay as they are, and its results follow."""
    scan, state = source.sample(), source.state
    factors = scan.with_spacing(spacing_mm).spacing / scan.spacing
    if scan.calibrated:  # its proportions are known
        factors[:] = factors[source.field().axes[1]]
    grid = ijk_to_ras(source.node)
    if (clip := source.clip) and scan.poses is not None:
        ends = ijk_to_ras(clip.image(0)), ijk_to_ras(clip.image(len(clip) - 1))
        if not np.allclose(*ends):  # one transform would scale the sweep's length too
            raise InputError("This sweep cannot be calibrated here. Read it with Open file.")
    scaling = (grid * [*factors[::-1], 1]) @ np.linalg.inv(grid)
    transform = state.node(ScanRole.CALIBRATION)
    if transform is None or transform is not source.node.GetParentTransformNode():
        transform = add_node("LinearTransform", f"{source.name} calibration")
        transform.SetAndObserveTransformNodeID(source.node.GetTransformNodeID())
        source.node.SetAndObserveTransformNodeID(transform.GetID())
        state.link(ScanRole.CALIBRATION, transform)
    transform.SetMatrixTransformToParent(to_vtk(to_parent(transform) @ scaling))
    state.clear(keys.RESCALED)
    source.follow()
