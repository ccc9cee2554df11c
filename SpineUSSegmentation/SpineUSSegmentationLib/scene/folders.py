"""Evaluating on a study's folder, with the settings and the classifier that the scene holds."""

from functools import partial
from pathlib import Path

from spineus.mrml.state import State
from spineus.mrml.steps import Writing
from spineus.report.study import write_study_report
from spineus.segmentation import SegmentationParameters, load_classifier
from spineus.steps import Steps, in_background, on_a_thread, portion
from spineus.study import Study
from spineus.study.scoring import score_study
from SpineUSSegmentationLib.scene import classifiers


def evaluate(
    study: Study, settings: State, folder: Path, *, cross_validate: bool = False
) -> Steps[None]:
    """Whatever is not the shipped classifier is compared with it.

    Cross-validation starts from the shipped one, since the scene's may know the study's people.
    """
    parameters = settings.parameters(SegmentationParameters)
    shipped = load_classifier(method=parameters.method)
    own = shipped if cross_validate else classifiers.in_use(settings)
    is_compared = cross_validate or classifiers.checksum(settings) is not None
    steps = on_a_thread(score_study(study, own, parameters, cross_validate=cross_validate))
    scores, against = (yield from portion(steps, 0, 0.7 if is_compared else 1)), None
    if is_compared:
        against = yield from portion(on_a_thread(score_study(study, shipped, parameters)), 0.7, 1)
    write = partial(write_study_report, folder, scores, against)
    yield from in_background(write, Writing(1, "Writing the report"), writes=True)
