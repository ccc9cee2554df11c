"""Check and correct what was found of a scan: its field, its beam and its pixel size."""

from spineus.mrml import corrections, keys, views
from spineus.mrml.keys import ScanRole
from spineus.mrml.nodes import is_visible
from spineus.scan import find_field
from spineus.widgets.controller import Controller
from spineus.widgets.form import Button, Form
from spineus.widgets.panel import Panel
from spineus.widgets.words import tr as _


def add_field_section(panel: Panel) -> Form:
    form = panel.form(_("Field and calibration"), panel.has_picture)
    _add_field(panel, form)
    _add_calibration(panel, form)
    return form


def set_beam(panel: Controller, beam: str | None) -> None:
    find_field(panel.source.sample(), beam)  # refuses an impossible one before it is stored
    panel.source.state.set(keys.BEAM, beam)
    panel.show_scan()


def _add_field(panel: Panel, form: Form) -> None:
    def flip() -> None:
        sign, axis = panel.field.beam[0], panel.field.beam[1]
        set_beam(panel, ("-" if sign == "+" else "+") + axis)

    def edit_outline() -> None:
        views.show_upright(panel.source, panel.field)  # corners drag only in their own plane
        corrections.open_outline(panel.source, panel.field)

    def use_outline() -> None:
        corrections.use_outline(panel.source, panel.field)
        panel.show_scan()

    def reset() -> None:
        panel.source.state.clear(keys.OUTLINE, keys.RESCALED)
        panel.source.keep_field(None)
        set_beam(panel, None)

    def follow() -> None:
        """A volume's field differs from plane to plane."""
        source = panel.source
        shown = is_visible(source.state.node(ScanRole.OUTLINE)) and not corrections.is_outline_open(
            source
        )
        if shown and panel.field.is_volume:
            corrections.draw_guides(source, panel.field)

    panel.on_frame.append(follow)
    form.check(
        _("Show the field and the beam"),
        lambda: is_visible(panel.source.state.node(ScanRole.OUTLINE)),
        lambda shown: corrections.show_guides(panel.source, panel.field, shown),
        _("Only what lies inside the green outline is analysed. The probe must be on top."),
    )
    form.choice(
        _("Probe at"),
        _probe_sides(),
        lambda: panel.source.state.get(keys.BEAM),
        lambda beam: set_beam(panel, beam),
        _("The side of the stored picture from which the beam comes."),
    )
    form.buttons(
        Button(_("Flip beam"), flip, _("Use this if the skin is shown at the bottom.")),
        Button(_("Reset field"), reset, _("Find the field and the beam from the picture again.")),
    )
    form.buttons(
        Button(
            _("Edit outline"),
            edit_outline,
            _("Drag the outline's corners in the red view, then press Use outline."),
        ),
        Button(
            _("Use outline"),
            use_outline,
            _("Take the edited outline as the field."),
            lambda: corrections.is_outline_open(panel.source),
        ),
    )


def _probe_sides() -> dict[str, str | None]:
    return {
        _("Found from the picture"): None,
        _("Top as stored (+j)"): "+j",
        _("Bottom as stored (-j)"): "-j",
        _("Left as stored (+i)"): "+i",
        _("Right as stored (-i)"): "-i",
        _("First slice (+k)"): "+k",
        _("Last slice (-k)"): "-k",
    }


def _add_calibration(panel: Panel, form: Form) -> None:
    def length() -> float:
        return panel.state.get(keys.KNOWN_DISTANCE_MM)

    def calibrate() -> None:
        corrections.calibrate_by_ruler(panel.source, length())
        panel.show_scan()

    form.slider(
        _("Known distance"),
        (1, 200),
        1,
        "mm",
        length,
        lambda mm: panel.state.set(keys.KNOWN_DISTANCE_MM, mm),
        _("The true distance in mm between the two marks that you click."),
    )
    form.buttons(
        Button(
            _("Mark distance"),
            lambda: corrections.start_ruler(panel.source),
            _("Click two marks of the scanner's depth scale, far apart."),
        ),
        Button(
            _("Calibrate"),
            calibrate,
            _("Scale the scan so that the marked line has the known length."),
            lambda: panel.source.state.node(ScanRole.RULER),
        ),
    )
