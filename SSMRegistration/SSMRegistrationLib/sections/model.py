"""Explore the model's modes, and load or build another model."""

from functools import partial
from pathlib import Path

from spineus.findings.origin import Origin
from spineus.io import output_file
from spineus.io.examples import find_cases
from spineus.io.references import REFERENCES
from spineus.io.spines import read_spines
from spineus.mrml import kept
from spineus.shape import SpineModel, build_model
from spineus.steps import Steps, portion
from spineus.widgets import desktop
from spineus.widgets.export import export_folder
from spineus.widgets.form import Button
from spineus.widgets.panel import Panel
from spineus.widgets.words import tr as _
from spineus.widgets.words import worded
from SSMRegistrationLib.scene import explorer, keys, vertebrae
from SSMRegistrationLib.scene.experiment import run_experiment
from SSMRegistrationLib.scene.fitting import load_model
from SSMRegistrationLib.scene.keys import FitRole
from SSMRegistrationLib.sections.fit import has_fit


def add_model(panel: Panel) -> None:
    def weight(kind: str, mode: int) -> float:
        return explorer.weights(panel.state, kind)[mode]

    def set_weight(kind: str, mode: int, value: float) -> None:
        explorer.set_weight(panel.state, kind, mode, value)

    def explore(on: bool) -> None:
        (explorer.show if on else explorer.close)(panel.state)
        if not on and has_fit(panel):
            vertebrae.look_at_fit(panel.source)

    def use(path: Path | None) -> None:
        if path is None:
            kept.forget(panel.state, keys.MODEL)
        else:
            people = str(SpineModel.load(path).record.get("people"))
            origin = Origin.BUILT(name=path.name, people=people)
            kept.keep(panel.state, keys.MODEL, origin, path.read_bytes())
        explore(False)

    def load() -> None:
        if path := desktop.ask_file(_("Load a spine model"), "Spine models (*.npz)"):
            use(path)

    def build() -> Steps[None]:
        desktop.require_training_packages()
        folder = desktop.ask_folder(_("Choose a folder of vertebra label maps or meshes"))
        if folder and (path := desktop.ask_new_file(_("Save the model"), "spine-model.npz")):
            spines = yield from portion(read_spines(folder), 0, 0.3)
            model = yield from portion(build_model(spines), 0.3, 1)
            with output_file(path) as scratch:
                model.save(scratch)
            use(path)
            if rejected := model.record["rejected"]:
                text = _("Left out, as unlike a whole vertebra: {names}.")
                panel.notice = text.format(names=", ".join(rejected))

    def in_use() -> str:
        origin = kept.origin_of(panel.state, keys.MODEL) or Origin.SHIPPED_MODEL()
        return _("In use: {origin}.").format(origin=worded([origin]))

    def evaluate() -> Steps[None]:
        if folder := desktop.ask_folder(_("Choose a folder of volumes with their landmarks")):
            cases = find_cases(folder, REFERENCES)
            write = partial(run_experiment, cases, load_model(panel.state))
            yield from export_folder(panel, "evaluation", write)

    form = panel.form(_("Spine model"), lambda: True)
    form.note(in_use)
    form.buttons(
        Button(_("Load model..."), load, _("Use a model that was built earlier.")),
        Button(_("Build model..."), build, _("Build one from your own segmented CT scans.")),
        Button(_("Shipped"), lambda: use(None), _("Use the shipped model again.")),
    )
    tip = _(
        "Landmark errors of each method, on volumes with NAME.mrk.json and NAME.json beside them."
    )
    form.buttons(Button(_("Evaluate on a folder..."), evaluate, tip))
    form.check(
        _("Explore the modes in the 3D view"),
        lambda: panel.state.node(FitRole.EXPLORER),
        explore,
        _("Shows how spines vary. It changes no fit."),
    )
    tip = _("How far to go along this mode, in standard deviations.")
    for kind, label in (("shape", _("Shape {number}")), ("pose", _("Pose {number}"))):
        for mode in range(keys.MODES):
            access = partial(weight, kind, mode), partial(set_weight, kind, mode)
            form.slider(label.format(number=mode + 1), (-3, 3), 1, _("SD"), *access, tip)
