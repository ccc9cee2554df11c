"""The panel, from top to bottom."""

from typing import Any

from spineus.mrml.source import Source
from spineus.mrml.state import State
from spineus.scan import Field
from spineus.simulation.samples import sample_frame
from spineus.steps import Progress, Steps, in_background
from spineus.widgets.field_section import add_field_section
from spineus.widgets.live_section import add_live_tools
from spineus.widgets.panel import Panel
from spineus.widgets.scan_chooser import add_scan_chooser, take_scan
from SpineUSSegmentationLib.scene.layer import frame_field
from SpineUSSegmentationLib.scene.migration import migrate
from SpineUSSegmentationLib.sections.compare import add_comparison
from SpineUSSegmentationLib.sections.frames import add_frame_direction
from SpineUSSegmentationLib.sections.learn import add_learning
from SpineUSSegmentationLib.sections.live import add_live_frames, measure_after_recording
from SpineUSSegmentationLib.sections.rating import add_rating
from SpineUSSegmentationLib.sections.review import add_review
from SpineUSSegmentationLib.sections.scoliosis import add_scoliosis
from SpineUSSegmentationLib.sections.segment import add_segment, add_tuning
from SpineUSSegmentationLib.sections.study import add_study
from SpineUSSegmentationLib.sections.windows import add_windows


def make_panel(layout: Any, module: str) -> Panel:
    panel = Panel(layout, module, _migrated_field)

    def sample() -> Steps[None]:
        frame = yield from in_background(sample_frame, Progress(0, "Simulating a frame"))
        yield from take_scan(panel, frame.scan, "Simulated frame")

    desk = add_rating(panel)
    add_scan_chooser(panel, sample)
    add_live_frames(panel)
    add_segment(panel)
    add_windows(panel)
    measure_after_recording(panel, add_scoliosis(panel))
    add_live_tools(panel)
    add_frame_direction(add_field_section(panel))
    add_tuning(panel)
    add_review(panel)
    add_learning(panel)
    add_comparison(panel)
    add_study(panel, desk)
    return panel


def _migrated_field(source: Source) -> Field:
    """The panel asks for a scan's field before all else, so an older scene is migrated here."""
    migrate(source, State.of_settings())
    return frame_field(source)
