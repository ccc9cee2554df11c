"""What the network is told of simulated and of real frames."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from spineus.classes import BONES, Anatomy, View
from spineus.io.real_frames import read_real_frames
from spineus.network import Tip, shipped_predictor
from spineus.simulation import mean_back, sample_frame
from spineus.training.batches import batch_of, crop
from spineus.training.lessons import Lesson, lessons_of
from spineus.training.real import FrameSource, RealFrame
from spineus.training.recipe import FINE
from spineus.training.simulated import annotate, simulated_frame
from spineus.training.spoiling import FAULTS, lifted

SPECKLE = np.random.default_rng(0).integers(60, 160, (184, 120), np.uint8)


@pytest.fixture(scope="module")
def frame():
    return annotate(sample_frame())


def test_only_transverse_frames_with_an_outline_must_show_a_process():
    rng = np.random.default_rng(0)
    frames = [simulated_frame([mean_back()], rng) for _ in range(16)]
    sure = [each for each in frames if each.has_process is not None]
    marked = {(each.has_process, bool(each.targets[Tip.OUTLINE].any())) for each in sure}
    assert marked == {(True, True), (False, False)}
    sagittal = [each for each in frames if View.SAGITTAL in each.views]
    assert {each.has_process for each in sagittal} == {False}
    assert any(each.targets[Anatomy.POSTERIOR_COMPLEX].max() > 0.9 for each in sagittal)


@pytest.mark.parametrize("fault", FAULTS, ids=lambda each: each.__name__)
def test_a_fault_leaves_the_labels_on_the_bone(frame, fault):
    spoilt = fault(frame, np.random.default_rng(1))
    assert spoilt.spacing_mm != frame.spacing_mm or not np.array_equal(spoilt.pixels, frame.pixels)
    surface, shadow = (
        spoilt.targets[each] > 0.7 for each in (Anatomy.BONE_SURFACE, Anatomy.SHADOW)
    )
    assert spoilt.pixels[surface].mean() > 2 * spoilt.pixels[shadow].mean()


def test_lines_that_lost_contact_are_dark_but_no_shadow(frame):
    shadow = {Anatomy.SHADOW: frame.inside}
    even = replace(frame, pixels=np.full_like(frame.pixels, 200), targets=shadow)
    spoilt = lifted(even, np.random.default_rng(0))
    deep, labelled = spoilt.pixels[-20], spoilt.targets[Anatomy.SHADOW][-20]
    assert (deep < 40).any()
    assert not labelled[deep < 40].any()
    assert labelled[(deep > 150) & frame.inside[-20]].all()


def test_a_mark_on_a_real_frame_labels_its_own_scan_lines_and_leaves_the_rest_open():
    marks = np.zeros_like(SPECKLE)
    marks[58:62, 40:60] = 255  # 30 mm deep, in a field taken to be 92 mm
    real = RealFrame(FrameSource.SPINE, SPECKLE, marks).annotated(shipped_predictor())
    marked, bare = (round(mm / real.spacing_mm) for mm in (25, 45))
    surface = real.targets[Anatomy.BONE_SURFACE]
    assert (surface[:, marked].argmax() + 0.5) * real.spacing_mm == pytest.approx(30, abs=0.5)
    assert real.targets[Anatomy.SHADOW][-5, marked]
    assert real.certainty[Anatomy.SHADOW][-5, [marked, bare]].tolist() == [True, False]
    assert real.certainty[Anatomy.BONE_SURFACE][50, bare] < 0.5
    assert Anatomy.POSTERIOR_COMPLEX not in real.targets


def test_a_stored_lesson_gives_a_batch_whose_tip_lies_on_the_spinous_process(frame, tmp_path):
    lessons_of(frame, FINE.spacing_mm)[0].save(tmp_path / "lesson.npz")
    rng = np.random.default_rng(0)
    crops = [crop(Lesson.load(tmp_path / "lesson.npz"), (64, 64), rng) for _ in range(6)]
    batch = batch_of(crops, FINE, rng)
    tips = batch.targets[Tip.PLACE] > 0.9
    assert tips.any(axis=(1, 2)).all()
    assert batch.targets[Anatomy.BONE_SURFACE][tips].min() > 0.3
    assert [each for each in BONES if batch.targets[each][tips].any()] == [Anatomy.SPINOUS_PROCESS]
    assert not batch.targets[Tip.NONE].any()
    assert not batch.weights.get(Anatomy.POSTERIOR_COMPLEX).any()  # this patient has no canal


def test_a_lenient_lesson_allows_a_tip_anywhere_and_a_cleft_weighs_more(frame):
    shadow = frame.inside & (np.abs(np.arange(frame.inside.shape[1]) - 150) > 6)
    nothing = {Tip.OUTLINE: 0.0 * shadow, Anatomy.SHADOW: shadow}
    (lesson,) = lessons_of(replace(frame, targets=nothing, has_process=False), FINE.spacing_mm)
    rng, emphatic = np.random.default_rng(0), replace(FINE, emphatic=True)
    batch = batch_of([lesson, replace(lesson, leniency=0.3)], emphatic, rng)
    assert batch.targets[Tip.NONE].all()
    assert batch.targets[Tip.PLACE].min(axis=(1, 2)) == pytest.approx((0, 0.3))
    weights, lit = (each[Anatomy.SHADOW][0, 60] for each in (batch.weights, batch.targets))
    assert weights[(lit < 0.1) & (weights > 0)].min() > 5 * weights[lit > 0.9].max()


def test_all_the_frames_of_one_leg_are_set_aside_together(tmp_path):
    (legs := tmp_path / FrameSource.OTHER_BONE).mkdir()
    for leg, number in np.ndindex(6, 2):
        Image.fromarray(SPECKLE // 2 + leg).save(legs / f"leg{leg}-{number}.png")
    learned, aside = (
        [int(each.pixels.min()) for each in read_real_frames(tmp_path, set_aside=choice)]
        for choice in (False, True)
    )
    assert (len(learned), len(aside)) == (10, 2)
    assert not set(learned) & set(aside)
