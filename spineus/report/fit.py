"""A fit and its injection plan as a folder of results, for the command and the panel alike."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spineus.checks import checked
from spineus.io import write_result
from spineus.io.meshes import write_mesh
from spineus.planning import Plan
from spineus.planning.drawn import DrawnPath
from spineus.registration import Fit
from spineus.report.fit_picture import draw_fit
from spineus.report.injection import write_plan
from spineus.scan.axes import STARTS
from spineus.steps import Progress, Steps, portion


@checked
def write_fit(
    folder: Path, fit: Fit, plan: Plan, record: Mapping[str, Any], drawn: DrawnPath | None = None
) -> Steps[None]:
    """Write the meshes, the overlay, the plan, its report and result.json.

    Parameters
    ----------
    folder : Path
        As given by `spineus.io.output_folder`.
    fit : Fit
        From `spineus.registration.register` or `register_sweep`.
    plan : Plan
        From `spineus.planning.plan_injection`, for that fit.
    record : mapping
        What the fit was asked for: "stated_cranial", "landmarks" and "parameters". For a sweep the
        first may be the end of the back at which it began. All of it goes into result.json.
    drawn : DrawnPath, optional
        A path of the user's own, from `spineus.planning.drawn.measure_drawn`.

    Returns
    -------
    Steps of None
        Nothing is written until they are run, as by `spineus.steps.finish`.

    Examples
    --------
    >>> from spineus.io import output_folder
    >>> from spineus.planning import plan_injection
    >>> from spineus.registration import register
    >>> from spineus.simulation import sample_volume
    >>> from spineus.steps import finish
    >>> fit = finish(register([finish(sample_volume()).scan], "L3-L4", "S"))
    >>> record = {"stated_cranial": "S", "landmarks": [], "parameters": {}}
    >>> with output_folder(Path("fit")) as out:
    ...     finish(write_fit(out, fit, finish(plan_injection(fit)), record))
    >>> Path("fit/L3.vtp").exists()
    True
    """
    yield Progress(0, "Writing the meshes")
    for level, mesh in fit.meshes.items():
        values = {"Seen": fit.seen[level], "Uncertainty (mm)": fit.uncertainty_mm[level]}
        write_mesh(folder / f"{level}.vtp", mesh, values)
    overlay = yield from portion(draw_fit(fit), 0.2, 0.7)
    overlay.save(folder / "overlay.png", compress_level=1)
    yield Progress(0.7, "Writing the report")
    stated = record["stated_cranial"]
    settings = {"sweep's start" if stated in STARTS else "head direction": stated}
    settings |= record["parameters"]
    planned = yield from portion(write_plan(folder, fit, plan, overlay, settings, drawn), 0.7, 1)
    predictor = fit.observations[0].predictor
    result = {
        "verdict": fit.verdict,
        "reason": fit.reason,
        "findings": [finding.stored() for finding in fit.findings],
        "stated_level": fit.level,
        "level_seen": fit.level_seen,
        **({"bones_to_scan_ras": fit.transforms} if fit.transforms else {}),
        "measures": fit.measures,
        "patient_axes": dict(zip(("right", "anterior", "superior"), fit.axes, strict=True)),
        **planned,
        **record,
        "model": {key: fit.model.record.get(key) for key in ("spineus", "people", "quality")},
        "bone_network": predictor.record if predictor else None,
    }
    write_result(folder, result)
