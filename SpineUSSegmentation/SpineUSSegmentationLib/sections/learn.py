"""Paint strokes, learn from them, and keep the classifier."""

from spineus.findings.origin import Origin
from spineus.io import output_file
from spineus.mrml import kept
from spineus.mrml.nodes import set_visible
from spineus.mrml.segments import segment_id
from spineus.segmentation import METHODS, load_classifier
from spineus.steps import Steps
from spineus.widgets import desktop
from spineus.widgets.form import Button
from spineus.widgets.panel import Panel
from spineus.widgets.words import tr as _
from spineus.widgets.words import worded
from SpineUSSegmentationLib.scene import classifiers, keys, learning
from SpineUSSegmentationLib.scene.layer import PROCESS_NAME
from SpineUSSegmentationLib.sections.segment import update_frame


def add_learning(panel: Panel) -> None:
    def paint() -> None:
        node = learning.strokes(panel.source).shown()
        node.GetDisplayNode().SetOpacity2DFill(1)
        set_visible(node, True)
        desktop.paint(node, panel.source.node, segment_id(PROCESS_NAME))

    def ready_strokes() -> None:
        """Each frame of a clip gets its segments as it is shown, in Segment Editor too."""
        layer = learning.strokes(panel.source)
        layer.follow_grid()
        if panel.source.clip and layer.exists:
            layer.shown()

    def learn(steps: Steps[None]) -> Steps[None]:
        base = classifiers.in_use(panel.state, (keys.LOADED_CLASSIFIER,))
        if METHODS[base.METHOD].learning_needs_scikit_learn:
            desktop.require_training_packages()
        yield from steps
        update_frame(panel, tuned=True)

    def learn_from_folder() -> Steps[None]:
        if folder := desktop.ask_folder(_("Choose a folder of scans with their labels")):
            yield from learn(learning.learn_from_folder(panel.state, folder))

    def load() -> None:
        if path := desktop.ask_file(_("Load a classifier"), "Classifiers (*.npz)"):
            classifier = load_classifier(path)
            classifiers.forget(panel.state)
            kept.keep(
                panel.state,
                keys.LOADED_CLASSIFIER,
                Origin.NAMED(name=path.name),
                kept.content_of(classifier.save),
            )
            update_frame(panel)

    def save() -> None:
        if path := desktop.ask_new_file(_("Save the classifier"), "classifier.npz"):
            with output_file(path) as scratch:
                classifiers.in_use(panel.state).save(scratch)
            panel.notice = _("Saved as {name}.").format(name=path.name)

    def forget() -> None:
        classifiers.forget(panel.state)
        update_frame(panel)

    form = panel.form(_("Annotate and learn"))
    form.buttons(
        Button(
            _("Paint strokes"),
            paint,
            _("Mark process, shadow, other tissue or any further class on a few frames."),
        ),
        Button(
            _("Learn"),
            lambda: learn(learning.learn(panel.state)),
            _("Learn from all strokes, and from corrected or rejected frames."),
        ),
        Button(
            _("From folder..."), learn_from_folder, _("Learn from labelled or exported frames.")
        ),
    )
    form.note(
        lambda: _("Classifier: {origin}.").format(origin=worded([classifiers.origin(panel.state)]))
    )
    form.buttons(
        Button(_("Load..."), load, _("Use a classifier that a panel or the command saved.")),
        Button(
            _("Save..."), save, _("Save this classifier, for other scenes and for the command.")
        ),
        Button(_("Use shipped"), forget, _("Return to the shipped classifier. Strokes are kept.")),
    )
    panel.on_change.append(ready_strokes)
