"""What a surgeon reads from a fitted spine: each vertebra's lean and turn, and the curves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spineus.arrays import Array, unit
from spineus.checks import checked
from spineus.errors import InputError
from spineus.findings import Finding, Verdict
from spineus.findings.back import BackDoubt, BackNote, LevelEvidence
from spineus.findings.curve import Doubt, Remark
from spineus.findings.finding import Note
from spineus.registration import Fit
from spineus.registration.back.verdict import bone_agreements
from spineus.registration.sweep import SweepObservation
from spineus.scan import ReferenceMarker
from spineus.scoliosis.angles import angle_interval, apex_of, curve_ends, widened_for_sway
from spineus.scoliosis.doubts import WIDEST_INTERVAL_DEG
from spineus.scoliosis.measurement import CurveParameters
from spineus.shape import Level, similarity

ASYMMETRY_DEG = 0.7  # SD between a vertebra's plane of symmetry and what its arch suggests
# A lean compares the two sides of an arch, so what errs alike on both, as depth does, cancels.
LEAN_TRUST = 10.0
# A bone whose echoes agree less than this errs more, by an SD of so many degrees to each unit.
CLEAR_AGREEMENT, POOR_DEG = 0.5, 18.0
END_DEG = 1.6  # SD of an end bone's error from echoes that no model has: the neck's or the pelvis's
VAGUE_LEAN_DEG = 4.0  # SD: such a vertebra at the end of a sweep was hardly seen, and ends no curve
ROLLED_DEG = 9.0  # a probe that lies flat on a scoliotic back leans by less
DRAWS = 2000
LEVEL_DOUBTS = {BackDoubt.LEVELS_GUESSED, BackDoubt.ONLY_COUNTED}
KYPHOSIS, LORDOSIS = (Level.T4, Level.T12), (Level.L1, Level.L5)


@dataclass(frozen=True, eq=False)
class VertebraPose:
    centre: Array  # of its body, in the sweep's RAS
    right: Array  # the unit normal of its plane of symmetry, likewise
    lean_deg: float  # positive where its right side is the lower
    lean_sd_deg: float
    rotation_deg: float  # about the spine's axis; positive where its body turns to the right


@dataclass(frozen=True)
class TiltCurve:
    angle_deg: float
    interval95_deg: tuple[float, float]
    convex_side: str  # the patient's "left" or "right"
    upper: Level
    apex: Level
    lower: Level
    chosen: bool  # its ends are the user's choice
    at_end: bool  # it reaches the last vertebra swept, short of the spine's end, and may go on


@dataclass(frozen=True, eq=False)
class SpineMeasurement:
    fit: Fit
    axes: Array  # rows: the patient's right, anterior and superior, in the sweep's RAS
    vertebrae: dict[Level, VertebraPose]  # from the head down, the sacrum too
    curves: list[TiltCurve]  # from the head down
    kyphosis_deg: float | None  # None where the sweep does not cover it
    lordosis_deg: float | None
    lean_covariance: Array  # of the fit alone, between the vertebrae, in square degrees
    may_sway: bool  # no reference marker took the patient's sway out
    verdict: Verdict
    findings: tuple[Finding, ...]

    @property
    def largest(self) -> TiltCurve | None:
        return max(self.curves, key=lambda curve: curve.angle_deg, default=None)

    @property
    def angles_hold(self) -> bool:
        """Whether nothing is in doubt but, perhaps, the names of the levels."""
        return doubts_among(self.findings) <= LEVEL_DOUBTS


def doubts_among(findings: Iterable[Finding]) -> set[Note]:
    return {x.note for x in findings if not isinstance(x.note, BackNote | LevelEvidence | Remark)}


@checked
def measure_spine(
    fit: Fit, parameters: CurveParameters | None = None, *, ends: Sequence[tuple[str, str]] = ()
) -> SpineMeasurement:
    """Measure the vertebral tilt angle of each curve. It estimates the Cobb angle.

    Parameters
    ----------
    fit : Fit
        From `spineus.registration.back.fit_sweep`. A failed one gives no vertebrae and no curves.
    parameters : CurveParameters, optional
        Its `smallest_curve_deg` is the least angle that counts as a curve.
    ends : sequence of (str, str), optional
        End vertebrae of the user's choice. Each pair replaces the curve that it overlaps most.

    Returns
    -------
    SpineMeasurement
        Angles are in degrees, and positions in mm. Read its `verdict` first.

    Examples
    --------
    >>> from spineus.registration.back import fit_sweep
    >>> from spineus.simulation import sample_sweep
    >>> from spineus.steps import finish
    >>> fit = finish(fit_sweep(finish(sample_sweep(frames=160)).scan, "sacrum"))
    >>> measure_spine(fit).largest.angle_deg > 5
    True
    """
    (seen,) = fit.problem.observations
    assert isinstance(seen, SweepObservation)
    sways = seen.axes.marker in (ReferenceMarker.ABSENT, ReferenceMarker.UNSEEN)
    if fit.verdict is Verdict.FAILED:
        nothing = np.zeros((0, 0))
        return SpineMeasurement(
            fit, seen.axes.matrix, {}, [], None, None, nothing, sways, fit.verdict, fit.findings
        )
    levels, rights = fit.model.levels, unit(fit.spine.poses[:, :3, 0])
    centres = np.array(
        [fit.spine.vertices[fit.model.region("body", x)].mean(axis=0) for x in levels]
    )
    axes = _patient_axes(fit, rights, seen.axes.matrix)
    x, y, z = axes @ rights.T
    leans, rotations = np.degrees(np.arctan2([-z, -y], x))
    of_fit = _lean_covariance(fit, seen, axes)
    covariance = of_fit + ASYMMETRY_DEG**2 * np.eye(len(levels))
    poses = zip(centres, rights, leans, np.sqrt(covariance.diagonal()), rotations, strict=True)
    vertebrae = {level: VertebraPose(*pose) for level, pose in zip(levels, poses, strict=True)}

    # The sacrum is no end vertebra.
    mobile, local = len(levels) - (levels[-1] is Level.S1), centres @ axes.T
    smallest = (parameters or CurveParameters()).smallest_curve_deg
    known = np.flatnonzero(covariance.diagonal()[:mobile] < VAGUE_LEAN_DEG**2)
    first, last = known[[0, -1]].tolist() if len(known) > 1 else (0, mobile - 1)
    found = curve_ends(leans[first : last + 1], smallest)
    spans = {(first + upper, first + lower): False for upper, lower in found}
    for pair in ends:
        spans = _with_ends(spans, levels[:mobile], pair)
    draws = np.random.default_rng(0).multivariate_normal(leans, covariance, DRAWS).T
    curves = [
        _curve(levels, local, leans, draws, span, (first, last), chosen=spans[span])
        for span in sorted(spans)
    ]
    doubts = [Doubt.MARKER_UNSEEN()] * (seen.axes.marker is ReferenceMarker.UNSEEN)
    if any(np.ptp(curve.interval95_deg) > WIDEST_INTERVAL_DEG for curve in curves):
        doubts.append(BackDoubt.WIDE_INTERVAL())
    if sways:
        curves = [_with_sway(curve, vertebrae, axes[2]) for curve in curves]
    if not _is_whole(levels) and any(curve.at_end for curve in curves):
        doubts.append(BackDoubt.CUT_CURVE())
    remarks = [Remark.NO_MARKER()] * (seen.axes.marker is ReferenceMarker.ABSENT)
    roll_deg = float(np.degrees(np.arcsin(abs(axes[0] @ seen.axes.beam))))
    remarks += [BackNote.PROBE_ROLLED(roll_deg=roll_deg)] * (roll_deg > ROLLED_DEG)
    kyphosis, lordosis = (_bend_deg(levels, local, *span) for span in (KYPHOSIS, LORDOSIS))
    return SpineMeasurement(
        fit,
        axes,
        vertebrae,
        curves,
        kyphosis,
        None if lordosis is None else -lordosis,
        of_fit,
        sways,
        Verdict.DOUBTFUL if doubts or BackDoubt.ONLY_COUNTED() in fit.findings else fit.verdict,
        (*doubts, *fit.findings, *remarks),
    )


def _is_whole(levels: Sequence[Level]) -> bool:
    return levels[0].rank <= Level.T3.rank and levels[-1].rank >= Level.L4.rank


def _patient_axes(fit: Fit, rights: Array, swept: Array) -> Array:
    """The ribs or the hand may roll the probe, so right is taken from the vertebrae's median turn.

    Part of a back keeps the sweep's own right, since all of it may lie within a curve.
    """
    is_whole, up = _is_whole(fit.model.levels), swept[2]
    right = np.median(rights @ swept.T, axis=0) @ swept if is_whole else swept[0]
    if is_whole:
        up = unit(fit.spine.poses[0, :3, 3] - fit.spine.poses[-1, :3, 3])
    front = unit(np.cross(up, right))
    return np.array([np.cross(front, up), front, up])


def _lean_covariance(fit: Fit, seen: SweepObservation, axes: Array) -> Array:
    bones = len(fit.spine.poses)
    slopes = np.zeros((bones, fit.spine.width, bones))
    # A lean is a turn about the patient's forward axis, which each bone sees in its own frame.
    slopes[range(bones), similarity.ROTATION, range(bones)] = unit(
        axes[1] @ fit.spine.poses[:, :3, :3]
    )
    precision = fit.problem.posterior(fit.spine, LEAN_TRUST)
    covariance = np.degrees(np.degrees((slopes.mT @ precision.solve(slopes)).sum(axis=0)))
    is_end = np.isin(range(bones), (0, bones - 1, bones - 1 - (fit.model.levels[-1] is Level.S1)))
    poor = POOR_DEG * np.fmax(CLEAR_AGREEMENT - bone_agreements(seen, fit.spine), 0)
    # An end bone's agreement tells nothing, since it answers for what lies beyond it.
    return np.asarray(
        (covariance + covariance.T) / 2 + np.diag(np.where(is_end, END_DEG, poor)) ** 2
    )


def _with_ends(
    spans: dict[tuple[int, int], bool], levels: Sequence[Level], pair: tuple[str, str]
) -> dict[tuple[int, int], bool]:
    if len(set(pair)) < 2 or not set(pair) <= set(levels):
        raise InputError(f"A curve's ends must be two vertebrae from {levels[0]} to {levels[-1]}.")
    upper, lower = sorted(levels.index(Level(level)) for level in pair)
    overlaps = {
        span: min(span[1], lower) - max(span[0], upper) for span in spans if not spans[span]
    }
    replaced = max(
        (span for span in overlaps if overlaps[span] > 0), key=lambda s: overlaps[s], default=None
    )
    return {span: chosen for span, chosen in spans.items() if span != replaced} | {
        (upper, lower): True
    }


def _curve(
    levels: Sequence[Level],
    local: Array,
    leans: Array,
    draws: Array,
    span: tuple[int, int],
    known: tuple[int, int],
    *,
    chosen: bool,
) -> TiltCurve:
    upper, lower = span
    turn, within = float(leans[lower] - leans[upper]), local[upper : lower + 1][::-1]
    # The most tilted vertebra could be a neighbour of the one found, unless the user chose it.
    rivals = (
        draws[[upper, lower]]
        if chosen
        else draws[max(upper - 1, known[0]) : min(lower + 1, known[1]) + 1]
    )
    # The fit's errors make the largest turn too large, and unseen asymmetry too small.
    half = float(np.ptp(angle_interval(rivals, turn))) / 2
    interval = max(abs(turn) - half, 0.0), abs(turn) + half
    apex = levels[lower - apex_of(within[:, 2], within[:, 0])]
    is_cut = (upper <= known[0] and levels[upper].rank > Level.T2.rank) or (
        lower >= known[1] and levels[-1] is not Level.S1
    )
    side = "right" if turn > 0 else "left"
    return TiltCurve(abs(turn), interval, side, levels[upper], apex, levels[lower], chosen, is_cut)


def _with_sway(curve: TiltCurve, vertebrae: dict[Level, VertebraPose], up: Array) -> TiltCurve:
    length_mm = float((vertebrae[curve.upper].centre - vertebrae[curve.lower].centre) @ up)
    interval = widened_for_sway(curve.angle_deg, curve.interval95_deg, length_mm)
    return replace(curve, interval95_deg=interval)


def _bend_deg(levels: Sequence[Level], local: Array, upper: Level, lower: Level) -> float | None:
    """How far the line of the bodies bends forward from one vertebra up to another."""
    within = [index for index, level in enumerate(levels) if upper.rank <= level.rank <= lower.rank]
    if levels[0].rank > upper.rank or levels[-1].rank < lower.rank or not within:
        return None
    _, forward, up = -np.gradient(local, axis=0)[[within[0], within[-1]]].T
    above, below = np.degrees(np.arctan2(forward, up))
    return float(above - below)
