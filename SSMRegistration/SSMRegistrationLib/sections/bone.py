"""Preview the enhancement and the bone surface while tuning."""

from spineus.mrml import views
from spineus.mrml.nodes import set_visible
from spineus.steps import Steps, finish
from spineus.widgets.panel import Panel
from spineus.widgets.settings import add_parameters, add_presets
from spineus.widgets.words import tr as _
from SSMRegistrationLib.scene import bone
from SSMRegistrationLib.scene.fitting import GROUPS
from SSMRegistrationLib.scene.keys import FitRole


def add_bone_and_settings(panel: Panel) -> None:
    def update(enhanced: bool, surface: bool) -> Steps[None]:
        source = panel.source
        bone.put_bone(source, (yield from bone.find_bone(source, panel.state)))
        views.overlay(source.state.node(FitRole.ENHANCED) if enhanced else None)
        set_visible(source.state.node(FitRole.BONE), surface)

    def shown() -> tuple[bool, bool]:
        return bone.shows_enhanced(panel.source), bone.shows_surface(panel.source)

    def follow() -> None:
        if panel.is_live:
            panel.live.read_again()
        elif any(shown()) and panel.field.is_volume:
            panel.run(update(*shown()), quiet=True)
        elif any(shown()):
            finish(update(*shown()))

    def tune() -> None:
        if panel.is_live:
            panel.live.read_again()
            return
        set_visible(panel.source.state.node(FitRole.BONE), True)
        panel.run(update(shown()[0], True), quiet=True)

    def drop_frame_preview() -> None:
        """It follows the frames only while this module is open."""
        if not panel.field.is_volume and any(shown()):
            views.overlay(None)
            set_visible(panel.source.state.node(FitRole.BONE), False)

    form = panel.form(_("Bone enhancement"))
    form.check(
        _("Show the enhanced scan"),
        lambda: shown()[0],
        lambda on: update(on, shown()[1]),
        _("The filter's response, in colour over the scan."),
    )
    form.check(
        _("Show the bone surface"),
        lambda: shown()[1],
        lambda on: update(shown()[0], on),
        _("In cyan: what the model is fitted to. It should lie on bone, not on skin or fascia."),
    )
    add_parameters(form.when(panel.has_picture), GROUPS[0], tune)
    form = panel.form(_("Fit settings and presets"), panel.has_picture)
    for group in GROUPS[1:]:
        add_parameters(form, group, follow)
    add_presets(form, GROUPS, follow)
    panel.on_scan.append(follow)
    panel.on_enter.append(follow)
    panel.on_leave.append(drop_frame_preview)
    panel.on_frame.append(lambda: None if panel.field.is_volume else follow())
