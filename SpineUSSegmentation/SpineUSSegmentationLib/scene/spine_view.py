"""The fitted spine: in 3D, as outlines on the frames, and in the green view like radiographs."""

import numpy as np

from spineus.arrays import Array, transform_points
from spineus.mrml import markups, models, views
from spineus.mrml.nodes import Node, ijk_to_ras, put_pixels, singleton
from spineus.mrml.outputs import output, withdraw
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.scan import Scan
from spineus.scoliosis import SpineMeasurement
from spineus.scoliosis.radiograph import PIXEL_MM, end_lines, radiograph
from spineus.shape import Level
from spineus.steps import Progress, Steps
from SpineUSSegmentationLib.scene import keys
from SpineUSSegmentationLib.scene.keys import Role, SavedSpine

VIEW = "Green"
BONE, END, CHOSEN, WHITE = (0.95, 0.88, 0.7), (1.0, 0.59, 0.12), (0.24, 0.9, 0.5), (1.0, 1.0, 1.0)
CAPTION_ASIDE_MM = {"left": -66.0, "right": 34.0}  # to where the text begins
LEVELS_ASIDE_MM, SPACE_MARGIN_MM = 14.0, 90.0
STALE = "spine out of date"
ROLES = (Role.END_LINES, Role.TILT_ANGLES, Role.FILM_LEVELS, Role.MARKS)


def films(measured: SpineMeasurement) -> Steps[list[Scan]]:
    """From behind and from the right, unless the fit failed."""
    made: list[Scan] = []
    for across in measured.axes[:2] if measured.vertebrae else ():
        yield Progress(len(made) / 2, "Drawing the spine")
        made.append(radiograph(measured.fit.meshes.values(), across, measured.axes[2]))
    return made


def draw(source: Source, measured: SpineMeasurement, films: list[Scan]) -> None:
    """A failed fit shows nothing, since any bones would look like an answer."""
    state = source.state
    state.unhide(STALE)
    for level in set(Level) - set(measured.vertebrae):
        withdraw(state, _role(level))
    if not measured.vertebrae:
        for role in (*ROLES, Role.FILMS):
            state.remove(role)
        return
    red = views.slice_view("Red")
    for level in measured.vertebrae:
        with output(state, _role(level), "Model", level) as model:
            models.put_mesh(model, measured.fit.meshes[level])
        markups.show_only_in(model, red, views.space_view())
    marks = state.ensure(Role.MARKS, "MarkupsFiducial", "Vertebra corrections")
    landmarks = measured.fit.problem.landmarks
    markups.put_points(
        marks, np.array([x.ras for x in landmarks]), [str(x.level) for x in landmarks]
    )
    markups.style(marks, CHOSEN)
    markups.show_only_in(marks, red, views.space_view())
    _draw_films(source, measured, *films)
    highlight(state)


def _draw_films(source: Source, measured: SpineMeasurement, front: Scan, side: Scan) -> None:
    """One picture holds both. The front one lies on the spine, and the side one next to it."""
    state, (right, forward, _) = source.state, measured.axes
    rows = min(front.pixels.shape[1], side.pixels.shape[1])
    node = state.ensure(Role.FILMS, "ScalarVolume", f"{source.name} front and side views")
    put_pixels(node, np.dstack([front.pixels[:, :rows], side.pixels[:, :rows]]), front.ijk_to_ras)
    views.set_window(node, np.array([0, 255]))
    corner, seam = front.ijk_to_ras[:3, 3], front.pixels.shape[2] * PIXEL_MM

    def flat(ras: Array) -> Array:
        return np.asarray(ras - ((ras - corner) @ forward)[..., None] * forward)

    def at(across_mm: float, ras: Array) -> Array:
        return np.asarray(flat(ras) + (across_mm - (ras - corner) @ right) * right)

    lines = state.ensure(Role.END_LINES, "Model", "End vertebra lines")
    poses, doubt = measured.vertebrae, " ?" * (not measured.angles_hold)
    models.put_lines(lines, [flat(x) for curve in measured.curves for x in end_lines(poses, curve)])
    models.style(lines, END)
    lines.GetDisplayNode().SetSliceDisplayModeToProjection()
    captions = {
        f"{curve.angle_deg:.0f}°{doubt}{' ' * n}": flat(poses[curve.apex].centre)
        + CAPTION_ASIDE_MM[curve.convex_side] * right
        for n, curve in enumerate(measured.curves)
    }
    names = {str(x): at(-LEVELS_ASIDE_MM, pose.centre) for x, pose in poses.items()}
    far = seam + side.pixels.shape[2] * PIXEL_MM
    for text, mm in {"L": 10, "R": seam - 35, "back": seam + 5, "front": far - 25}.items():
        names[text] = at(mm, corner)
    markups.show_only_in(lines, views.slice_view(VIEW))
    for role, name, words, colour in (
        (Role.TILT_ANGLES, "Vertebral tilt angles", captions, END),
        (Role.FILM_LEVELS, "Levels", names, WHITE),
    ):
        markups.put_words(text_node := state.ensure(role, "MarkupsFiducial", name), words, colour)
        markups.show_only_in(text_node, views.slice_view(VIEW))
    text_node.GetDisplayNode().SetTextScale(2.2)


def highlight(state: State) -> None:
    """End vertebrae are orange, and the chosen one is green."""
    saved = state.get(keys.SPINE)
    ends = {x for curve in saved.curves for x in (curve.upper, curve.lower)} if saved else set()
    for level in Level:
        if (model := state.node(_role(level))) is not None:
            is_chosen = level == state.get(keys.CHOSEN_VERTEBRA)
            models.style(model, CHOSEN if is_chosen else END if level in ends else BONE)


def look(source: Source, saved: SavedSpine) -> None:
    if saved.vertebrae:
        views.arrange("FourUp")
        aim_at_films(source, saved)
        origins = np.array([each.origin for each in saved.vertebrae.values()])
        height = float(np.ptp(origins @ saved.axes[2])) + SPACE_MARGIN_MM
        views.look_at(origins.mean(axis=0), saved.axes[1], saved.axes[2], height)


def aim_at_films(source: Source, saved: SavedSpine) -> None:
    """Each fit has them in a plane of its own."""
    if (node := source.state.node(Role.FILMS)) is not None:
        shape = np.array(node.GetImageData().GetDimensions())
        centre = transform_points(ijk_to_ras(node), (shape - 1) / 2)
        size = shape[:2] * PIXEL_MM + 2 * LEVELS_ASIDE_MM
        views.aim(VIEW, centre, saved.axes[0], saved.axes[2], size)


def withhold(source: Source, is_current: bool) -> None:
    """Bones and angles that no longer hold must not be read off the views."""
    state, composite = source.state, singleton("SliceComposite", VIEW)
    film: Node | None = state.node(Role.FILMS)
    if is_current:
        state.unhide(STALE)
    else:
        state.hide(STALE, map(state.node, (*ROLES, *map(_role, Level))))
    if film is not None:
        composite.SetBackgroundVolumeID(film.GetID() if is_current else None)


def _role(level: Level) -> str:
    return f"back {level}"
