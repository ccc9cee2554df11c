"""Rows that call the library on a scan that is already in memory."""

import tempfile
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path

import numpy as np
from inputs import (
    CRANIAL,
    FRAMES,
    LEVEL,
    PIXEL_MM,
    QUICK_FRAMES,
    earlier_visit,
    own_bones,
    scale_of,
    scan_at,
)
from peers import BERTON, CPD, LPT, POINTS, UNET, WAVELENGTH_PX
from rows import Target, at_once, row

from spineus.arrays import resize
from spineus.features.enhance import BoneFilter, filter_planes
from spineus.features.lpt import local_phase_tensor
from spineus.io.processes import read_visit
from spineus.io.spines import read_bones, read_spines
from spineus.live import FieldKeeper, GrowingSweep, Steadier
from spineus.network import shipped_predictor
from spineus.planning import plan_injection
from spineus.planning.drawn import measure_drawn
from spineus.planning.surroundings import Surroundings
from spineus.registration import follow, patient_model, register, register_sweep
from spineus.registration.back import fit_back, fit_sweep
from spineus.registration.bone import Bone, bone_picture, find_bone
from spineus.registration.enhancement import enhance
from spineus.registration.pipeline import register_bones
from spineus.registration.ridges import thin
from spineus.report.curve import write_curve_report
from spineus.report.fit import write_fit
from spineus.report.spine import FittedSweep
from spineus.scan import find_field, make_picture, make_scan
from spineus.scan.axes import sweep_axes
from spineus.scan.compound import reconstruct
from spineus.scan.tracking import usable_frames
from spineus.scoliosis import measure, measure_or_fail, measure_spine, survey_sweep
from spineus.scoliosis.naming import name_at_tip, spinous_tips
from spineus.segmentation import (
    SegmentationParameters,
    adapt,
    best_frames,
    classify,
    find_processes,
    load_classifier,
    segment,
)
from spineus.shape import Level, build_model
from spineus.steps import finish
from spineus.study import Study, references
from spineus.study.scoring import score_study

LPT_FRAMES = 80


@row("Segment a frame", "frame", target=Target(BERTON, 15, 25))
def segment_frame(path):
    return segment(scan_at(path))


@row("Segment a frame by LDA", "frame")
def segment_by_lda(path):
    return segment(scan_at(path), SegmentationParameters(method="lda"))


@row("Segment a sweep", "sweep", target=Target(BERTON, 30, 80, FRAMES))
def segment_sweep(path):
    def with_labels(steps):
        result = yield from steps
        yield from (result.labels_of(frame.plane) for frame in result.frames)

    return with_labels(segment(scan_at(path)))


@row("A sweep, from its frames to its curves", "sweep", target=Target(UNET, 2, 4, FRAMES))
def sweep_to_curves(path):
    def steps(scan):
        measure((yield from survey_sweep((yield from find_processes(scan)), "sacrum")).processes)

    return steps(scan_at(path))


# Its frames lie so far apart that hardly any is left out.
QUICK = Target(UNET, 2, 4, QUICK_FRAMES)
row("A quick sweep, from its frames to its curves", "quick sweep", target=QUICK)(sweep_to_curves)


@row("A 400-frame sweep to the judged spine", "whole back", target=Target(CPD, 1 / 10, 1 / 4))
def sweep_to_spine(path):
    def steps(scan):
        measure_spine((yield from fit_sweep(scan, start="sacrum")))

    return steps(scan_at(path))


row("A sagittal sweep to the judged spine", "sagittal sweep")(sweep_to_spine)


@row("Half of that back to the judged spine", "whole back")
def half_to_spine(path):
    """Beside the whole, it shows how the time grows with the bones."""
    scan = scan_at(path)
    return fit_sweep(scan.frames(slice(len(scan.pixels) // 2)), start="sacrum")


@row("Fit that back again, with a vertebra named", "whole back")
def rename(path):
    fit = _back_of(path)
    name = name_at_tip(fit, spinous_tips(fit)[Level.L3], "L3")
    return fit_back(fit.problem.observations[0], name=name)


@row("Compare two visits and write the report", "whole back", stepped=False)
def follow_up(path):
    def write(scan, survey, fit, earlier):
        with tempfile.TemporaryDirectory() as folder:
            spine = FittedSweep(measure_spine(fit), scan, find_field(scan))
            measured, visits = measure_or_fail(survey.processes), [read_visit(earlier)]
            write_curve_report(folder, measured, survey.projection, spine=spine, earlier=visits)

    return at_once(write, scan_at(path), _survey_of(path), _back_of(path), earlier_visit(path))


@row("A sweep to its injection targets", "whole back")
def sweep_to_targets(path):
    def steps(scan):
        yield from plan_injection((yield from register_sweep(scan, "sacrum")))

    return steps(scan_at(path))


@row("Find the windows in a frame", "paramedian")
def find_windows(path):
    return segment(scan_at(path), SegmentationParameters(anatomy=True))


@row("Find a clip's windows and their best frames", "paramedian clip")
def find_best_frames(path):
    def steps(scan):
        best_frames((yield from segment(scan)).frames)

    return steps(scan_at(path))


@row("Learn from labelled frames", "labelled")
def learn(path):
    study = Study(path)
    return adapt(references.examples(study, references.labelled_scans(study)))


@row("Evaluate on a study", "labelled")
def evaluate(path):
    return score_study(Study(path))


@row("A live frame, steadied", "frame", stepped=False)
def live_frame(path):
    return at_once(_follower(path), scan_at(path))


@row("A live sweep that grows", "sweep")
def live_sweep(path):
    def steps(scan, follow_frame):
        sweep = GrowingSweep("sacrum")
        for frame in usable_frames(scan):
            yield sweep.add(*follow_frame(make_scan(scan.pixels[frame], scan.poses[frame])))

    return steps(scan_at(path), _follower(path))


@row("Segment a volume", "volume", target=Target(CPD, 1 / 2, 1))
def segment_volume(path):
    return segment(scan_at(path))


@row("LPT of a frame", "frame", target=Target(LPT, 6, 10), stepped=False)
def lpt_frame(path):
    return at_once(local_phase_tensor, scan_at(path).pixels[0] / np.float32(255), WAVELENGTH_PX)


@row("LPT of 80 frames", "sweep", target=Target(LPT, 12, 20, LPT_FRAMES), stepped=False)
def lpt_frames(path):
    scan = scan_at(path)
    frames = slice(len(scan.pixels) * LPT_FRAMES // FRAMES)
    picture = make_picture(scan, find_field(scan), PIXEL_MM, frames)
    return filter_planes(picture, BoneFilter("lpt", WAVELENGTH_PX * PIXEL_MM))


@row("Fit to 5,000 points, with verdict", "volume", target=Target(CPD, 1, 1 / 0.4))
def fit_points(path):
    scale = scale_of(path)
    bone = _strongest_bone(path, round(POINTS * min(scale, 1)))
    return register_bones([replace(bone) for _ in range(max(scale, 1))], LEVEL, CRANIAL)


@row("Volume to overlay", "volume", target=Target(CPD, 1 / 2, 1 / 0.8))
def to_overlay(path):
    steps = register([scan_at(path)], LEVEL, CRANIAL)
    return takewhile(lambda progress: progress.message != "Checking the head direction", steps)


@row("Volume to verdict", "volume", target=Target(CPD, 1, 2))
def to_verdict(path):
    return register([scan_at(path)], LEVEL, CRANIAL)


@row("A live volume, fitted from the last", "volume", target=Target(CPD, 2, 5))
def live_volume(path):
    """The probe has slid by about a millimetre."""
    scan = scan_at(path)
    slid = np.roll(scan.pixels, max(round(1 / scan.spacing[0]), 1), axis=0)
    return follow(_fit_of(path), replace(scan, pixels=slid))


@row("The patient's own bones to verdict", "volume")
def own_bones_to_verdict(path):
    def steps(scan, bones):
        model = yield from patient_model((yield from read_bones(bones)), LEVEL)
        yield from register([scan], LEVEL, CRANIAL, model=model)

    return steps(scan_at(path), own_bones(path))


@row("Volume to verdict, as long as a back", "back", sizes=("tenfold",))
def back_to_verdict(path):
    return to_verdict(path)


@row("Plan and write the injection report", "volume", stepped=False)
def injection_report(path):
    def write(fit):
        record = {"stated_cranial": CRANIAL, "landmarks": [], "parameters": {}}
        with tempfile.TemporaryDirectory() as folder:
            finish(write_fit(Path(folder), fit, finish(plan_injection(fit)), record))

    return at_once(write, _fit_of(path))


@row("Measure a drawn needle path", "volume", stepped=False)
def drawn_path(path):
    around, plan = _plan_of(path)
    target = plan.targets[f"{LEVEL} left facet joint"].ras
    ends = np.array([target - (0, 60, 0), target])
    return at_once(measure_drawn, around, plan.targets.values(), ends)


@row("Find a volume's bone surface", "volume")
def bone_surface(path):
    return enhance(scan_at(path), find_field(scan_at(path)))


@row("Reconstruct a sweep", "sweep")
def reconstruct_sweep(path):
    scan = scan_at(path)
    field = find_field(scan)
    return reconstruct(scan, field, sweep_axes(scan, field))


@row("Build a model", "spines", sizes=("usual", "tenfold"))
def build(path):
    return build_model(finish(read_spines(path)))


@cache
def _fit_of(path):
    return finish(to_verdict(path))


@cache
def _plan_of(path):
    return Surroundings(_fit_of(path)), finish(plan_injection(_fit_of(path)))


@cache
def _back_of(path):
    return finish(fit_sweep(scan_at(path), start="sacrum"))


@cache
def _survey_of(path):
    return finish(survey_sweep(finish(find_processes(scan_at(path))), "sacrum"))


@cache
def _follower(path):
    """From each new frame to its picture and its process."""
    scan, classifier, steadier = scan_at(path), load_classifier(), Steadier()
    first = make_scan(scan.pixels[0], np.diag([*scan.spacing[::-1], 1]))
    keeper = FieldKeeper(first, find_field(first))

    def follow_frame(frame):
        keeper.see(frame)
        evidence = classify(frame, keeper.field, 0, classifier)
        found = steadier.segment(evidence, classifier, SegmentationParameters())
        return evidence.picture, found.frames[0].process

    return follow_frame


@cache
def _strongest_bone(path, count):
    """On the detailed grid, since the sparse one holds too few points."""
    scan = scan_at(path)
    picture = bone_picture(scan, find_field(scan), predictor=shipped_predictor())
    found = find_bone(picture)
    strength, shadow = (resize(x, picture.grid.shape) for x in (found.strength, found.shadow))
    predicted = replace(found.predicted, shadow=shadow, bones={})
    bone = Bone(picture, picture, strength, strength, thin(picture, strength, 0.05), predicted)
    return replace(bone, surface=bone.surface & (bone.strength >= np.sort(bone.weights)[-count]))
