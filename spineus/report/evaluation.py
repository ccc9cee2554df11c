"""The evaluation of Berton 2016, and LDA's training, as CSV, SVG plots and one page each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from spineus.io import write_csv
from spineus.report import page as html
from spineus.report.pictures import BLUE, RED, Canvas, sheet
from spineus.report.plots import Series, box_plot, plot
from spineus.segmentation.evaluation import Evaluation
from spineus.segmentation.labels import CLASS_NAMES, PROCESS, SHADOW
from spineus.segmentation.lda_training import LdaTraining
from spineus.segmentation.metrics import SHORT_NAMES

Rows = Sequence[dict[str, Any]]


def paper_figures(folder: Path, evaluation: Evaluation) -> list[html.Html]:
    """Write the figures of Berton 2016, and return them for a page."""
    summary, confusion = evaluation.summary(), evaluation.confusion()
    cells = [
        {"regularisation": stage, "true class": name, **dict(zip(CLASS_NAMES, row, strict=True))}
        for stage, matrix in confusion.items()
        for name, row in zip(CLASS_NAMES, matrix, strict=True)
    ]
    rates = {
        f"{name} {stage}": evaluation.values(f"{name}_rate{suffix}")
        for name in SHORT_NAMES
        for stage, suffix in (("before", "_before"), ("after", ""))
    }
    overlaps = {name: evaluation.values(f"{name}_dice") for name in SHORT_NAMES[1:]}
    distances = {
        "Process's centre": evaluation.values("centroid_mm"),
        "Shadow's edge": evaluation.values("shadow_hausdorff_mm"),
    }
    write_csv(folder / "summary.csv", [{"measure": name, **s} for name, s in summary.items()])
    plots = (
        ("dice", overlaps, "Dice", "Overlap, frame by frame."),
        ("distances", distances, "mm", "Where both were found."),
        ("rates", rates, "classification rate", "Before and after regularisation."),
    )
    parts = [
        saved_plot(folder, name, box_plot(groups, unit), caption)
        for name, groups, unit, caption in plots
        if any(groups.values())
    ]
    if cells:
        parts.append(html.paragraph("Confusion, as shares of a frame's pixels:"))
        parts.append(saved_table(folder, "confusion", cells))
    return parts


def draw_comparisons(evaluation: Evaluation) -> Image.Image:
    images = []
    for each in evaluation.worst:
        for labels, title in ((each.truth, f"{each.title}: labels"), (each.found, "found")):
            canvas = Canvas(each.picture.pixels[0], each.picture.mask[0], 300)
            canvas.tint(labels == SHADOW, BLUE, 0.3).tint(labels == PROCESS, RED, 0.7)
            images.append(canvas.title(title).image)
    return sheet(images, 4)


def write_training(folder: Path, training: LdaTraining) -> dict[str, Any]:
    """Write the Fisher scores and the SFFS curve, and return them for result.json."""
    classifier, scores, steps = training.classifier, training.fisher_scores, training.selection
    fisher = [
        {"radius_mm": radius, **{name: scores[name][radius] for name in scores}}
        for radius in next(iter(scores.values()))
    ]
    lines = [
        Series(name, list(s), list(s.values()), "line and points") for name, s in scores.items()
    ]
    parts = [
        html.facts({"features kept": ", ".join(classifier.features)}),
        saved_plot(
            folder, "fisher", plot(lines, "LBP radius, mm", "Fisher score"), "The LBP scale."
        ),
        saved_table(folder, "fisher", fisher),
    ]
    selection: Rows = [
        {"features": ", ".join(step.features), **dict(zip(CLASS_NAMES, step.rates, strict=True))}
        for step in steps
    ]
    if steps:
        sizes = np.arange(len(steps)) + 1
        lines = [
            Series(n, sizes, [row[n] for row in selection], "line and points") for n in CLASS_NAMES
        ]
        curve = plot(lines, "features", "classification rate")
        parts += [saved_plot(folder, "sffs", curve, "SFFS, cross-validated by person.")]
        parts += [saved_table(folder, "sffs", selection)]
    write_page(folder, "Training of the LDA classifier", *parts)
    chosen = {"features": classifier.features, "lbp_radius_mm": classifier.lbp_radius_mm}
    return {**chosen, "fisher_scores": fisher, "selection": selection}


def saved_table(folder: Path, name: str, rows: Rows) -> html.Html:
    """Save the rows as CSV, and return them for the page."""
    write_csv(folder / f"{name}.csv", rows)
    return html.table(list(rows[0]), [[_shown(value) for value in row.values()] for row in rows])


def _shown(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.3g}" if np.isfinite(value) else None
    return value


def saved_plot(folder: Path, name: str, svg: html.Html, caption: str) -> html.Html:
    (folder / f"{name}.svg").write_text(svg, encoding="utf-8")
    return html.figure(svg, caption)


def write_page(folder: Path, title: str, *parts: html.Html) -> None:
    (folder / "report.html").write_text(html.page(title, *parts), encoding="utf-8")
