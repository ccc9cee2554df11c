"""A short tracked sweep of a stated level, fitted with no volume in between."""

from dataclasses import replace

import numpy as np
import pytest

from spineus.cli.main import main
from spineus.errors import InputError
from spineus.findings.fit import FitDoubt
from spineus.findings.plan import NoPath
from spineus.io import read_scan
from spineus.planning import plan_injection
from spineus.registration import register, register_sweep
from spineus.registration.sweep_fit import fit_swept
from spineus.scan import make_scan
from spineus.scan.scan import ReferenceMarker
from spineus.simulation import Patient, Scanner, mean_back, over_gap, simulate_sweep
from spineus.steps import finish


@pytest.fixture(scope="module")
def patient():
    return Patient(mean_back())


@pytest.fixture(scope="module")
def near(patient):
    """The frames within 50 mm of L3-L4."""
    scan = finish(simulate_sweep(patient, Scanner(), np.random.default_rng(0), frames=240)).scan
    face = over_gap(patient, "L3-L4")[:3, 3]
    centres = scan.to_ras([(k, 0, scan.pixels.shape[2] / 2) for k in range(len(scan.pixels))])
    return scan.frames(np.flatnonzero(np.abs(centres[:, 2] - face[2] - 5) < 50))


def test_no_path_is_given_where_a_hasty_sweep_left_gaps(near):
    half = len(near.pixels) // 2
    hasty = near.frames(np.r_[0:half:4, half : len(near.pixels)])
    plan = finish(plan_injection(finish(register_sweep(hasty, "sacrum", "L3-L4"))))
    assert plan.no_path["L4-L5 right facet joint"] == NoPath.FRAMES_APART()
    assert "L2-L3 right facet joint" in plan.paths


def test_a_short_sweep_is_fitted_at_its_stated_level_and_gets_paths_from_the_skin(patient, near):
    face = over_gap(patient, "L3-L4")[:3, 3]
    fit = finish(register_sweep(near, "sacrum", "L3-L4"))
    assert fit.verdict == "good" and not fit.level_seen
    plan = finish(plan_injection(fit))
    assert np.linalg.norm(plan.targets["L3 spinous tip"].ras - patient.tips["L3"]) < 5
    path = plan.paths["L3-L4 right facet joint"]
    assert path.entry_ras[1] == pytest.approx(face[1], abs=5)
    assert path.entry.right_of_probe_mm is None

    (seen,) = fit.observations
    unmarked = replace(seen, axes=replace(seen.axes, marker=ReferenceMarker.UNSEEN))
    assert finish(fit_swept(unmarked, "L3-L4")).findings == (FitDoubt.MARKER_UNSEEN(),)


def test_a_real_sweep_of_one_side_is_fitted_to_its_bone_and_the_other_side_is_flagged(shared):
    scan = read_scan(shared / "data/ultrasound/plus/lumbar-sweep.igs.mha")
    fit = finish(register([scan], "L3-L4", "R"))
    assert FitDoubt.JOINT_NOT_IMAGED(level="L3-L4") in fit.findings
    imaged = [name for name, each in finish(plan_injection(fit)).targets.items() if each.imaged]
    assert "L3-L4 right facet joint" in imaged and not any("left" in name for name in imaged)


def test_only_a_sweep_has_a_start_and_only_a_start_spares_the_level(tmp_path, capsys):
    with pytest.raises(InputError, match="Only a tracked sweep"):
        finish(register_sweep(make_scan(np.ones((1, 64, 64), np.uint8), np.eye(4)), "neck"))
    assert main(["register", "scan.nrrd", "--cranial", "S", "--out", tmp_path / "out"]) == 2
    assert "Give --level" in capsys.readouterr().err
