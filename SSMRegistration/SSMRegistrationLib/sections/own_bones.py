"""Fit the patient's own vertebrae in place of the model, and show their CT over the scan."""

from spineus.mrml.nodes import Node
from spineus.widgets.panel import Panel
from spineus.widgets.words import tr as _
from SSMRegistrationLib.scene import own_bones, vertebrae
from SSMRegistrationLib.scene.keys import FitRole
from SSMRegistrationLib.sections.fit import has_current_fit


def add_own_bones(panel: Panel) -> None:
    def levels() -> list[str]:
        fitted = vertebrae.saved_fit(panel.source).vertebrae if has_current_fit(panel) else ()
        return [level for level in fitted if own_bones.transform_of(panel.source, level)]

    def show(level: str | None) -> None:
        own_bones.show_ct(panel.source, level) if level else own_bones.hide_ct(panel.source)

    def choose_ct(node: Node | None) -> None:
        own_bones.hide_ct(panel.source)
        panel.source.state.link(FitRole.CT, node)

    form = panel.form(_("The patient's own bones"))
    form.node(
        _("Vertebrae"),
        "Segmentation",
        lambda: panel.source.state.node(FitRole.OWN_BONES),
        lambda node: panel.source.state.link(FitRole.OWN_BONES, node),
        _(
            "A segmentation of this patient's CT or MR, with the levels in its segments' names. "
            "Each vertebra is fitted rigidly, and gets a transform."
        ),
    )
    form.node(
        _("CT or MR"),
        "ScalarVolume",
        lambda: panel.source.state.node(FitRole.CT),
        choose_ct,
        _("The scan on which they were segmented. It is needed only for showing."),
    )
    form.when(levels).choice(
        _("Show it, placed by"),
        lambda: {_("Not shown"): None} | {level: level for level in levels()},
        lambda: own_bones.ct_level(panel.source, levels()),
        show,
        _("The posture differs, so the CT lies right only around this vertebra."),
    )
    panel.watch(FitRole.OWN_BONES, *own_bones.EDIT_EVENTS)
