"""The common path: state the level and the head's direction, fit, and read the verdict."""

from collections.abc import Iterable

import numpy as np

from spineus.arrays import Array
from spineus.findings import Finding, Verdict
from spineus.mrml import views
from spineus.mrml.state import Key
from spineus.registration import DIRECTIONS
from spineus.registration.levels import gaps_of
from spineus.scan import Kind
from spineus.scan.axes import sweep_axes
from spineus.scan.compound import reconstruct
from spineus.steps import Steps
from spineus.widgets.form import SHADES, Button
from spineus.widgets.panel import Panel
from spineus.widgets.progress import add_progress
from spineus.widgets.scan_chooser import take_scan
from spineus.widgets.words import tr as _
from spineus.widgets.words import worded
from SSMRegistrationLib.scene import keys, vertebrae
from SSMRegistrationLib.scene.fitting import (
    fit_spine,
    is_current,
    load_model,
    withhold_unless,
)
from SSMRegistrationLib.scene.keys import FitRole
from SSMRegistrationLib.scene.requests import confirm_level, is_level_confirmed


def add_fit(panel: Panel) -> None:
    def state(key: Key[str | None], value: str | None) -> None:
        if value == panel.source.state.get(key):
            return
        panel.source.state.set(key, value)
        confirm_level(panel.source, False)
        panel.source.state.remove(FitRole.DRAG)  # it moved the start of another statement
        panel.live.read_again()

    def fit() -> Steps[None]:
        yield from fit_spine(panel.source, panel.state)
        vertebrae.look_at_fit(panel.source)

    def look() -> None:
        if has_current_fit(panel):
            vertebrae.look_at_fit(panel.source)

    def withhold() -> None:
        if panel.entered and has_fit(panel):
            withhold_unless(panel.source, has_current_fit(panel))

    def compound() -> Steps[None]:
        panel.source.check_scale()
        scan, field = (yield from panel.source.read()), panel.field
        volume = yield from reconstruct(scan, field, sweep_axes(scan, field))
        yield from take_scan(panel, volume, f"{panel.source.name} volume")

    form, unstated = panel.form(active=panel.has_picture), {_("Choose..."): None}
    form.choice(
        _("Level"),
        lambda: (
            ({_("Count along the sweep"): None} if _is_sweep(panel) else unstated)
            | {gap: gap for gap in gaps_of(load_model(panel.state))}
        ),
        lambda: panel.source.state.get(keys.LEVEL),
        lambda level: state(keys.LEVEL, level),
        _("The gap that the scan is centred on. The verdict says whether the scan bears it out."),
    )
    form.when(lambda: panel.has_scan() and panel.source.state.has(keys.LEVEL)).check(
        _("The level is confirmed"),
        lambda: is_level_confirmed(panel.source),
        lambda confirmed: confirm_level(panel.source, confirmed),
        _(
            "Tick this only if you counted up from the sacrum, or checked on other imaging. "
            "Without it, a needle path must also be clear if the level is one higher or lower."
        ),
    )
    form.choice(
        _("Head towards"),
        lambda: unstated | _directions(panel),
        lambda: panel.source.state.get(keys.CRANIAL),
        lambda cranial: state(keys.CRANIAL, cranial),
        _(
            "The scan's direction that points to the patient's head. "
            "A wrong one swaps left and right."
        ),
    )
    form.only_when(lambda: not panel.is_live).when(panel.has_scan).buttons(
        Button(_("Fit"), fit, _("Find the bone and fit the vertebrae to it."), name="Fit"),
        main=True,
    )
    add_progress(panel.form(active=lambda: True))
    panel.on_scan.append(look)
    panel.on_refresh.append(withhold)
    tip = _("Make a volume from the sweep's frames, which you can fit in its place.")
    panel.form(active=lambda: _is_sweep(panel), hide=True).buttons(
        Button(_("Reconstruct the sweep"), compound, tip)
    )
    panel.form().note(lambda: _verdict(panel), lambda: _shade(panel))


def has_fit(panel: Panel) -> bool:
    return panel.has_scan() and panel.source.state.has(keys.FIT)


def has_current_fit(panel: Panel) -> bool:
    return has_fit(panel) and panel.once(is_current, panel.source, panel.state)


def _is_sweep(panel: Panel) -> bool:
    return panel.has_scan() and panel.source.sample().kind is Kind.SWEEP


def _directions(panel: Panel) -> dict[str, str]:
    """The header's directions across the beam, each with where it points on the screen."""
    beam = panel.field.beam_ras(panel.source.sample())
    vectors = zip(DIRECTIONS, np.r_[np.eye(3), -np.eye(3)], strict=True)
    ends = {_("Where the sweep ended"): "sacrum", _("Where the sweep began"): "neck"}
    return (ends if _is_sweep(panel) else {}) | {
        f"{letter}   {_on_screen(vector)}".strip(): letter
        for letter, vector in vectors
        if abs(vector @ beam) < np.abs(beam).max()
    }


def _on_screen(direction: Array) -> str:
    return {
        ("Red", "left"): _("left in the red view"),
        ("Red", "right"): _("right in the red view"),
        ("Yellow", "left"): _("left in the yellow view"),
        ("Yellow", "right"): _("right in the yellow view"),
        None: "",
    }[views.side_of(direction)]


def _verdict(panel: Panel) -> str:
    if not has_fit(panel):
        return ""
    fit = vertebrae.saved_fit(panel.source)
    if not has_current_fit(panel):
        text = _("OUT OF DATE. The outlines are of an earlier fit at {level}. Press Fit.")
        return text.format(level=fit.level)
    return verdict_words(fit.level, fit.verdict, fit.findings)


def verdict_words(level: str, verdict: Verdict, findings: Iterable[Finding]) -> str:
    title = {
        Verdict.GOOD: _("GOOD FIT at {level}"),
        Verdict.DOUBTFUL: _("DOUBTFUL FIT at {level}"),
        Verdict.FAILED: _("FAILED FIT at {level}"),
    }[verdict]
    return f"{title.format(level=level)}\n{worded(findings)}"


def _shade(panel: Panel) -> str:
    verdict = vertebrae.saved_fit(panel.source).verdict
    return SHADES[verdict if has_current_fit(panel) else Verdict.DOUBTFUL]
