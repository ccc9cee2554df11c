"""A needle path that the user draws or drags, measured against the fit as it moves."""

from spineus.mrml import markups
from spineus.mrml.nodes import set_visible
from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.planning import NeedlePath
from spineus.planning.drawn import DrawnPath, measure_drawn
from spineus.planning.surroundings import Surroundings
from spineus.steps import Steps
from SSMRegistrationLib.scene import keys
from SSMRegistrationLib.scene.fitting import shown_fit
from SSMRegistrationLib.scene.keys import FitRole
from SSMRegistrationLib.scene.vertebrae import saved_fit

COLOUR = (1.0, 0.3, 0.9)


def begin(source: Source, settings: State, like: NeedlePath | None) -> Steps[None]:
    """From a copy of a planned path, or else from the user's next two clicks."""
    yield from prepare(source, settings)
    line = source.state.ensure(FitRole.OWN_PATH, "MarkupsLine", "Your path")
    markups.style(line, COLOUR, locked=False)
    set_visible(line, True)
    line.RemoveAllControlPoints()
    if like:
        markups.put_points(line, [like.entry_ras, like.end_ras])
    else:
        markups.start_placing(line)


def prepare(source: Source, settings: State) -> Steps[object]:
    def restore() -> Steps[tuple[str, Surroundings]]:
        return request, Surroundings((yield from shown_fit(source, settings)))

    request = saved_fit(source).request
    return source.remember_steps("surroundings", request, restore())


def is_unprepared(source: Source) -> bool:
    """Whether there is a line, as in a reopened scene, but nothing yet to measure it against."""
    request, _ = source.last("surroundings") or (None, None)
    return source.state.node(FitRole.OWN_PATH) is not None and request != saved_fit(source).request


def measured(source: Source) -> DrawnPath | None:
    if (line := source.state.node(FitRole.OWN_PATH)) is None or is_unprepared(source):
        return None
    targets = source.state.get(keys.PLAN).targets.values()
    return measure_drawn(source.last("surroundings")[1], targets, markups.positions(line))
