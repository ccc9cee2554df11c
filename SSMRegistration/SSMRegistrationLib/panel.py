"""The panel, from top to bottom."""

from typing import Any

from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.scan import Field
from spineus.simulation.samples import SAMPLE_CRANIAL, SAMPLE_LEVEL, sample_volume
from spineus.steps import Steps
from spineus.widgets.field_section import add_field_section
from spineus.widgets.live_section import add_live_tools
from spineus.widgets.panel import Panel
from spineus.widgets.scan_chooser import add_scan_chooser, take_scan
from SSMRegistrationLib.scene import keys
from SSMRegistrationLib.scene.migration import migrate
from SSMRegistrationLib.sections.bone import add_bone_and_settings
from SSMRegistrationLib.sections.display import add_display
from SSMRegistrationLib.sections.export import add_check, add_export
from SSMRegistrationLib.sections.fit import add_fit
from SSMRegistrationLib.sections.live import add_live_volumes
from SSMRegistrationLib.sections.model import add_model
from SSMRegistrationLib.sections.own_bones import add_own_bones
from SSMRegistrationLib.sections.start import add_start
from SSMRegistrationLib.sections.targets import add_targets


def make_panel(layout: Any, module: str) -> Panel:
    panel = Panel(layout, module, _migrated_field, volume=True)

    def sample() -> Steps[None]:
        yield from take_scan(panel, (yield from sample_volume()).scan, "Simulated volume")
        panel.source.state.set(keys.LEVEL, SAMPLE_LEVEL)
        panel.source.state.set(keys.CRANIAL, SAMPLE_CRANIAL)

    add_scan_chooser(panel, sample)
    add_fit(panel)
    add_live_volumes(panel)
    add_display(panel)
    add_targets(panel)
    add_export(panel)
    add_live_tools(panel)
    add_field_section(panel)
    add_bone_and_settings(panel)
    add_own_bones(panel)
    add_start(panel)
    add_check(panel)
    add_model(panel)
    return panel


def _migrated_field(source: Source) -> Field:
    """The panel asks for a scan's field before all else, so an older scene is migrated here."""
    migrate(source, State.of_settings())
    return source.field()
