"""The top of both panels: choose, open or simulate a scan, and read what it is."""

from collections.abc import Callable
from pathlib import Path

from spineus.mrml.imported import add_scan
from spineus.mrml.source import Source
from spineus.scan import Kind, Scan
from spineus.steps import Steps
from spineus.widgets import desktop
from spineus.widgets.form import SHADES, Button
from spineus.widgets.opening import open_scan
from spineus.widgets.panel import Panel
from spineus.widgets.words import tr as _
from spineus.widgets.words import worded


def add_scan_chooser(panel: Panel, sample: Callable[[], Steps[None]]) -> None:
    def open_path(path: Path | None) -> Steps[None] | None:
        return panel.choose_after(open_scan(path, volume=panel.volume)) if path else None

    form = panel.form(active=lambda: True)
    form.node(
        _("Scan"),
        "ScalarVolume",
        lambda: panel.scan,
        panel.take,
        _("A frame, a volume, or the volume that shows a sequence."),
    )
    form.buttons(
        Button(
            _("Open file..."),
            lambda: open_path(desktop.ask_file(_("Open an ultrasound scan"))),
            _("Read DICOM, a picture, NRRD, MetaImage, NIfTI or a PLUS sweep."),
        ),
        Button(
            _("Open folder..."),
            lambda: open_path(desktop.ask_folder(_("Open a folder of frames"))),
            _("Read a folder of DICOM files or pictures as one scan."),
        ),
        Button(
            _("Sample scan"),
            sample,
            _("Simulate a scan to try this module on. No download."),
            name="Sample scan",
        ),
    )
    form.note(
        lambda: describe(panel.source) if panel.has_picture() else "",
        lambda: "" if panel.source.sample().calibrated else SHADES["doubtful"],
    )
    form.when(panel.has_picture).note(
        lambda: worded(panel.field.doubts), lambda: SHADES["doubtful"]
    )


def take_scan(panel: Panel, scan: Scan, name: str) -> Steps[None]:
    return panel.choose_after(add_scan(scan, name))


def describe(source: Source) -> str:
    scan, field = source.sample(), source.field()
    kind = {
        Kind.FRAME: _("Frame"),
        Kind.STACK: _("Untracked clip of {count} frames"),
        Kind.SWEEP: _("Tracked sweep of {count} frames"),
        Kind.VOLUME: _("Volume"),
    }[scan.kind].format(count=len(source.clip or scan.pixels))
    if not scan.calibrated:
        text = _("{kind}, pixel size unknown. For mm, calibrate it under Field and calibration.")
        return text.format(kind=kind)
    depth = field.spacing[1] * scan.pixels.shape[field.axes[1]] * field.mask.any(axis=(0, 2)).mean()
    text = _("{kind}, imaged to {depth:.0f} mm, {pixel:.2f} mm per pixel.")
    return text.format(kind=kind, depth=depth, pixel=field.spacing[1])
