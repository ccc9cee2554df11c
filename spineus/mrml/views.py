"""What the slice and 3D views show, set through their nodes alone."""

from typing import NamedTuple

import numpy as np
import slicer
import slicer.util
from numpy.typing import ArrayLike

from spineus.arrays import Array, transform_points, unit
from spineus.mrml.nodes import Node, singleton, to_array, to_vtk
from spineus.mrml.source import Source
from spineus.scan import Field

VIEWS = ("Red", "Yellow", "Green")


class _Zoom(NamedTuple):
    """What a view was zoomed to hold, and how that left it."""

    size_mm: ArrayLike
    pixels: tuple[int, ...]
    window: tuple[float, ...]


_zooms: dict[str, _Zoom] = {}


def slice_view(name: str) -> Node:
    return singleton("Slice", name)


def space_view() -> Node:
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLViewNode")


def arrange(layout: str) -> None:
    """Choose one of Slicer's layouts, such as "FourUp"."""
    node = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    node.SetViewArrangement(getattr(node, f"SlicerLayout{layout}View"))


def aim(name: str, centre: Array, right: Array, up: Array, size_mm: ArrayLike | None) -> None:
    """Turn a slice view to a plane, and zoom it to hold `size_mm` (width, height) if given."""
    view = slice_view(name)
    normal = unit(np.cross(right, up))
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([np.cross(unit(up), normal), unit(up), normal, centre])
    with slicer.util.NodeModify(view):
        view.GetSliceToRAS().DeepCopy(to_vtk(matrix))
        if size_mm is not None:
            _zoom(view, size_mm)
            _zooms[name] = _Zoom(size_mm, view.GetDimensions(), _window(view))
        view.UpdateMatrices()


def keep_zoom() -> None:
    """A new layout resizes the views only later, which would crop what `aim` fitted in."""
    for name, zoom in list(_zooms.items()):
        view = slice_view(name)
        if view.GetDimensions() != zoom.pixels:
            del _zooms[name]
            _zoom(view, zoom.size_mm)
        elif _window(view) != zoom.window:  # the user has zoomed or panned, and that stays
            del _zooms[name]


def awaiting_resize() -> list[str]:
    """The views whose every change `keep_zoom` must see."""
    return list(_zooms)


def _window(view: Node) -> tuple[float, ...]:
    return (*view.GetFieldOfView()[:2], *view.GetXYZOrigin()[:2])


def _zoom(view: Node, size_mm: ArrayLike) -> None:
    pixels = np.array(view.GetDimensions()[:2])
    view.SetXYZOrigin(0, 0, 0)
    view.SetFieldOfView(*(pixels * np.max(1.06 * np.divide(size_mm, pixels))), 1)


def show_upright(source: Source, field: Field, *, zoom: bool = True) -> None:
    """Show the scan with the probe on top, and its frames in the red view."""
    matrix, shape = source.shown_to_ras(), np.array(source.node.GetImageData().GetDimensions())
    plane, down, across = (matrix[:3, 2 - axis] * shape[2 - axis] for axis in field.axes)
    up = down if "-" in field.beam else -down
    middle = (shape - 1) / 2
    middle[2 - field.axes[0]] //= 1
    centre = transform_points(matrix, middle)
    for name, sides in zip(VIEWS, ((across, up), (plane, up), (across, plane)), strict=True):
        if name == "Red" or field.is_volume:
            aim(name, centre, *sides, np.linalg.norm(sides, axis=1) if zoom else None)
    if zoom:
        look_at(centre, -up, plane, float(np.linalg.norm(across + plane)))


def show_scan(source: Source, field: Field) -> None:
    show_alone(source.node)
    arrange("FourUp" if field.is_volume else "OneUpRedSlice")
    show_upright(source, field)
    display = source.node.GetScalarVolumeDisplayNode()
    if source.clip and display and display.GetAutoWindowLevel():  # or it flickers as it plays
        set_window(source.node, source.sample().pixels[:, ::4])


def set_window(volume: Node, pixels: Array) -> None:
    volume.GetDisplayNode().SetAutoWindowLevel(False)
    volume.GetDisplayNode().SetWindowLevelMinMax(*np.percentile(pixels, [0, 99.9]))


def show_no_scan() -> None:
    show_alone(None)


def show_alone(volume: Node | None) -> None:
    slicer.util.setSliceViewerLayers(background=volume, foreground=None)
    make_active(volume)


def make_active(volume: Node | None) -> None:
    """Slicer puts its active volume into the views whenever it loads a label map."""
    singleton("Selection").SetActiveVolumeID(volume and volume.GetID())


def shown_scan() -> Node | None:
    composite = singleton("SliceComposite", "Red")
    return slicer.mrmlScene.GetNodeByID(composite.GetBackgroundVolumeID() or "")


def shown_frame(source: Source, field: Field) -> int:
    """The clip's current frame, or the volume's plane at the centre of the red view."""
    if clip := source.clip:
        return clip.frame
    centre = to_array(slice_view("Red").GetSliceToRAS())[:3, 3]
    index = transform_points(np.linalg.inv(source.shown_to_ras()), centre)[2 - field.axes[0]]
    return int(np.clip(round(index), 0, source.sample().pixels.shape[field.axes[0]] - 1))


def misses_the_frame(source: Source) -> bool:
    """Whether the red view has left the plane of a node that holds a single frame."""
    to_pixels = np.linalg.inv(source.shown_to_ras()) @ to_array(slice_view("Red").GetSliceToRAS())
    return bool(source.node.GetImageData().GetDimensions()[2] == 1 and abs(to_pixels[2, 3]) > 0.4)


def show_frame(source: Source, field: Field, frame: int) -> None:
    if clip := source.clip:
        clip.go_to(frame)
        return
    index = (np.array(source.node.GetImageData().GetDimensions()) - 1) / 2
    index[2 - field.axes[0]] = frame
    slice_view("Red").JumpSliceByOffsetting(*transform_points(source.shown_to_ras(), index))


def show_frame_through(source: Source, ras: Array) -> None:
    """A sweep has a picture only in its frames, so the red view takes the nearest of them."""
    if clip := source.clip:
        clip.go_to(source.frame_nearest(clip, ras))
        show_upright(source, source.field(), zoom=False)


def arrange_around_frame() -> None:
    """All four views, but a frame only in the red one. Seen edge on, it looks like a needle."""
    arrange("FourUp")
    for name in VIEWS[1:]:
        singleton("SliceComposite", name).SetBackgroundVolumeID(None)


def jump_to(ras: ArrayLike) -> None:
    for name in VIEWS:
        slice_view(name).JumpSliceByOffsetting(*np.asarray(ras))


def look_at(centre: Array, towards: Array, up: Array, size_mm: float) -> None:
    """Point the 3D view along `towards`, from far enough to see `size_mm`."""
    space_view().SetBoxVisible(False)
    space_view().SetAxisLabelsVisible(False)  # a scanner's axes are seldom the patient's
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        camera.SetFocalPoint(*centre)
        camera.SetPosition(*(centre - 2.1 * size_mm * unit(towards)))
        camera.SetViewUp(*up)
        camera.ResetClippingRange()


def overlay(volume: Node | None) -> None:
    """Blend a map from 0 to 1 over the scan, in colour where it is strong."""
    if volume is not None:
        display = volume.GetDisplayNode()
        display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeIron")
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(0, 1)
        display.SetThreshold(0.08, 2)
        display.SetApplyThreshold(True)
    slicer.util.setSliceViewerLayers(foreground=volume, foregroundOpacity=0.6)


def side_of(direction: Array) -> tuple[str, str] | None:
    """The view and the side, such as ("Yellow", "left"), that a direction in RAS points to."""
    along = {
        name: float(to_array(slice_view(name).GetSliceToRAS())[:3, 0] @ direction)
        for name in VIEWS[:2]
    }
    name = max(along, key=lambda view: abs(along[view]))
    if abs(along[name]) < 0.5:
        return None
    return name, "right" if along[name] > 0 else "left"


def is_overlaid(volume: Node | None) -> bool:
    shown = singleton("SliceComposite", "Red").GetForegroundVolumeID()
    return volume is not None and shown == volume.GetID()
