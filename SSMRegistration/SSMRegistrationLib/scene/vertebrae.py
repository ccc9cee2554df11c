"""The fitted vertebrae as models, their start, and the ways to colour them."""

from collections.abc import Collection, Iterable, Mapping

from spineus.arrays import Array
from spineus.errors import InputError
from spineus.findings import Verdict
from spineus.io.terminology import term
from spineus.mrml import corrections, markups, models, views
from spineus.mrml.nodes import Node, set_visible
from spineus.mrml.outputs import output, withdraw
from spineus.mrml.source import Source
from spineus.planning import LIMIT_MM
from spineus.registration import Fit
from spineus.shape import Mesh
from SSMRegistrationLib.scene import keys
from SSMRegistrationLib.scene.keys import FitRole

SEEN, UNCERTAINTY = "Seen", "Uncertainty (mm)"
YELLOW, BLUE = (1.0, 0.84, 0.04), (0.27, 0.63, 1.0)
SCALES = {
    SEEN: {0: BLUE, 0.49: BLUE, 0.51: YELLOW, 1: YELLOW},
    UNCERTAINTY: {1: (0.1, 0.75, 0.65), LIMIT_MM / 1.5: YELLOW, LIMIT_MM: (0.85, 0.15, 0.2)},
}
VIEW_MM = (120, 100)
NAMES = (FitRole.SIDES, FitRole.HEAD, FitRole.LEVELS)  # the roles of the words in the views


def preview(source: Source, meshes: Mapping[str, Mesh]) -> None:
    model = source.state.ensure(FitRole.CONVERGING, "Model", "Fitting")
    models.put_mesh(model, Mesh.joined(meshes.values()))
    models.style(model, (1, 1, 1), opacity=0.6, outline_px=1)
    model.SetSaveWithScene(False)


def saved_fit(source: Source) -> keys.SavedFit:
    if (saved := source.state.get(keys.FIT)) is None:
        raise InputError("There is no fit yet. Press Fit.")
    return saved


def put_fit(source: Source, fit: Fit, earlier: Iterable[str]) -> None:
    """`earlier` are the levels of the last fit, whose model may have had others."""
    put_vertebrae(source, fit, earlier, SCALES)
    hide_segmentations(source)
    is_new = source.state.node(FitRole.START) is None
    start = source.state.ensure(FitRole.START, "Model", "Start of the fit")
    models.put_mesh(start, Mesh.joined(fit.start.values()))
    if is_new:
        models.style(start, (0.85, 0.85, 0.85), opacity=0.25, outline_px=1)
        set_visible(start, False)


def put_vertebrae(
    source: Source, fit: Fit, earlier: Iterable[str], colourings: Collection[str | None]
) -> None:
    """With the values for these `colourings`, which take a while to work out."""
    state = source.state
    for level in {*earlier} - {*fit.meshes}:
        withdraw(state, level)
    for level, mesh in fit.meshes.items():
        with output(state, level, "Model", level) as model:
            values = {SEEN: fit.seen[level]} if SEEN in colourings else {}
            if UNCERTAINTY in colourings:
                values[UNCERTAINTY] = fit.uncertainty_mm[level]
            models.put_mesh(model, mesh, values)
        # Solid, coloured bones would look like an answer.
        failed = fit.verdict is Verdict.FAILED
        models.style(model, (0.6,) * 3 if failed else term(level).colour, opacity=1 - 0.7 * failed)
    _put_names(source, fit)
    _colour(source, fit.meshes)


def _put_names(source: Source, fit: Fit) -> None:
    """The levels and sides as the user's statements imply them, there to be checked."""
    right, anterior, superior = fit.axes
    top = fit.centre - 40 * anterior + 46 * superior
    levels = {
        level: mesh.vertices[fit.model[level].regions["body"]].mean(axis=0) - 56 * right
        for level, mesh in fit.meshes.items()
    }
    red, yellow, green = map(views.slice_view, views.VIEWS)
    names = (
        ({"Left": top - 56 * right, "Right": top + 42 * right}, (red, green)),
        ({"Head": top + 10 * superior}, (yellow,)),
        (levels, (yellow, views.space_view())),
    )
    for role, (words, shown_in) in zip(NAMES, names, strict=True):
        node = source.state.ensure(role, "MarkupsFiducial", f"Names of the {role}")
        markups.put_words(node, words, (1, 1, 1))
        markups.show_only_in(node, *shown_in)


def colour_by(source: Source, values: str | None) -> None:
    source.state.set(keys.COLOURING, values)
    _colour(source, saved_fit(source).vertebrae)
    hide_segmentations(source)


def hide_segmentations(source: Source) -> None:
    """They cover the models, so their levels and colours would pass for those of the fit."""
    for node in source.state.nodes(FitRole.SEGMENTATIONS):
        set_visible(node, False)


def _colour(source: Source, levels: Iterable[str]) -> None:
    values = source.state.get(keys.COLOURING)
    scale = None if values is None else _scale(source, values)
    for model in filter(None, map(source.state.node, levels)):
        models.colour_by(model, values, scale)


def _scale(source: Source, values: str) -> Node:
    node = source.state.ensure(f"colours {values.split()[0]}", "ProceduralColor", values)
    node.SetTypeToUser()
    node.SetHideFromEditors(False)  # so that it is saved with the scene
    for value, colour in SCALES[values].items():
        node.GetColorTransferFunction().AddRGBPoint(value, *colour)
    return node


def look_at_fit(source: Source) -> None:
    look_at(source, saved_fit(source).centre, saved_fit(source).axes)


def look_at(source: Source, centre: Array, axes: Array) -> None:
    """Transverse, sagittal and coronal cuts at the facet joints, and the spine from behind."""
    right, anterior, superior = axes
    corrections.show_guides(source, source.field(), False)
    if source.clip:
        views.arrange_around_frame()
    views.aim("Red", centre, right, -anterior, VIEW_MM)
    views.show_frame_through(source, centre)
    views.aim("Yellow", centre + 10 * right + 8 * anterior, -superior, -anterior, VIEW_MM)
    views.aim("Green", centre, right, superior, VIEW_MM)
    views.look_at(centre + 15 * superior, anterior + 0.35 * right, superior, 200)


def start_dragging(source: Source) -> None:
    """Give the starting model handles in every view."""
    (start,) = source.state.nodes(FitRole.START)
    transform = source.state.ensure(FitRole.DRAG, "LinearTransform", "Dragged start")
    start.SetAndObserveTransformNodeID(transform.GetID())
    set_visible(start, True)
    transform.SetCenterOfTransformation(start.GetPolyData().GetCenter())
    transform.CreateDefaultDisplayNodes()
    transform.GetDisplayNode().SetEditorVisibility(True)
