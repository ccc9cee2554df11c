"""The running job's progress with its Cancel button, and what the last action had to say."""

import qt

from spineus.mrml.steps import Writing
from spineus.widgets import focus
from spineus.widgets.form import SHADES, Form
from spineus.widgets.words import tr as _
from spineus.widgets.words import translated


def add_progress(form: Form) -> None:
    """For the rows that lie in no section. It also says what is wrong with the chosen scan."""
    panel = form.panel
    add_status(form)
    form.note(
        lambda: "" if panel.problem == panel.message else panel.problem, lambda: SHADES["failed"]
    )


def add_status(form: Form) -> None:
    """Each section answers for its own controls, since the panel's top may be out of sight."""
    panel = form.panel
    bar, cancel, row = qt.QProgressBar(), qt.QPushButton(_("Cancel")), qt.QHBoxLayout()
    cancel.toolTip = _("Stop, and keep the last result.")
    cancel.connect("clicked()", lambda: panel.act(panel.runner.stop))
    row.addWidget(bar)
    row.addWidget(cancel)
    form.layout.addLayout(row)
    shows = focus.shower(bar), focus.shower(cancel)

    def is_asked() -> bool:
        return panel.section == form.section

    def show_progress() -> None:
        if (job := panel.runner.job) and is_asked():
            bar.value = round(100 * job.progress.fraction)
            bar.format = f"{translated(job.progress.message)} %p%"
            focus.enable(cancel, not isinstance(job.progress, Writing))

    def update() -> None:
        for show in shows:
            show(panel.busy and is_asked())
        show_progress()

    panel.on_progress.append(show_progress)
    panel.on_refresh.append(update)
    form.when(is_asked).note(
        lambda: panel.message or panel.notice, lambda: SHADES["failed"] if panel.message else ""
    )
