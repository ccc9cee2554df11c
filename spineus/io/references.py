"""What a fit is judged against: landmarks that a person placed, or the patient's own bones."""

import re
from pathlib import Path

from spineus.errors import InputError
from spineus.findings import Verdict
from spineus.io.examples import LANDMARKS
from spineus.io.points import read_points
from spineus.io.spines import read_bones
from spineus.registration import patient_model, register
from spineus.registration.evaluation import Reference
from spineus.scan import Field, Scan
from spineus.shape import SIDES
from spineus.steps import Steps, portion

BONES = r"[-_ ]bones\.(nii(\.gz)?|(seg\.)?nrrd|mha)"
REFERENCES = f"{LANDMARKS}|{BONES}"  # the endings of their files' names
PARTS = ("spinous tip", "left lamina", "right lamina")


class NoTruthError(InputError):
    """The files are sound, but the patient's bones do not fit this scan well enough."""


def holds_bones(path: Path) -> bool:
    return bool(re.search(f"({BONES})$", path.name, re.I))


def read_references(
    path: Path, scan: Scan, field: Field, level: str, cranial: str
) -> Steps[list[Reference]]:
    """Bones are fitted rigidly to the scan, and then give the level's joints, tips and laminae."""
    if not holds_bones(path):
        return [(point.label, point.ras) for point in read_points(path)]
    bones = yield from portion(read_bones(path), 0, 0.2)
    model = yield from portion(patient_model(bones, level), 0.2, 0.5)
    fit = yield from portion(register([scan], level, cranial, fields=[field], model=model), 0.5, 1)
    if fit.verdict != Verdict.GOOD:
        raise NoTruthError(f"Its own bones cannot serve as the truth. {fit.reason}")
    joints = {f"{fit.level} {side} facet joint": fit.facet_joint(fit.level, side) for side in SIDES}
    parts = {f"{x} {part}": fit.locate_region(x, part) for x in fit.level.levels for part in PARTS}
    return [(label, estimate.ras) for label, estimate in (joints | parts).items()]
