"""Labels written into a segmentation node are the labels that Slicer itself reads back."""

import numpy as np
import pytest
import slicer.util
from harness.edits import paint

from spineus.mrml import segments
from spineus.mrml.nodes import add_node

NAMES, IDS = ("Spinous process", "Acoustic shadow"), ("Spinous_process", "Acoustic_shadow")
SHAPE, GRID = (6, 20, 30), np.diag([-0.3, -0.2, 0.5, 1])
WHOLE = [range(side) for side in SHAPE]


@pytest.fixture
def volume(app):
    return slicer.util.addVolumeFromArray(np.zeros(SHAPE, np.uint8), GRID)


def random_box(rng):
    return [range(*sorted(rng.choice(side + 1, 2, replace=False))) for side in SHAPE]


def as_slicer_reads(node, volume, ids=IDS):
    masks = (slicer.util.arrayFromSegmentBinaryLabelmap(node, key, volume) > 0 for key in ids)
    return sum(value * mask for value, mask in enumerate(masks, 1))


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_writes_and_strokes_leaves_what_an_array_would_hold(volume, seed):
    rng, node = np.random.default_rng(seed), add_node("Segmentation", "labels")
    expected = np.zeros(SHAPE, np.uint8)
    segments.write_labels(node, NAMES, expected, GRID)
    for action in rng.choice(["part", "part", "cropped", "stroke"], 12):
        inside = np.ix_(*(box := random_box(rng)))
        if action == "part":
            expected[inside] = rng.integers(3, size=expected[inside].shape)
            segments.write_part(node, NAMES, expected[inside], GRID, box, WHOLE)
        elif action == "cropped":
            expected[:], expected[inside] = 0, rng.integers(3, size=expected[inside].shape)
            segments.write_labels(node, NAMES, expected, GRID, crop=True)
        else:
            stroke = np.zeros(SHAPE, bool)
            stroke[inside], expected[inside] = True, 1
            paint(node, IDS[0], stroke, volume)
        np.testing.assert_array_equal(as_slicer_reads(node, volume), expected)
        read = segments.read_labels(node, IDS, GRID, box := random_box(rng))
        np.testing.assert_array_equal(read, expected[np.ix_(*box)])


def test_a_write_leaves_a_segment_of_the_users_that_shares_the_layer(volume):
    node, labels = add_node("Segmentation", "labels"), np.zeros(SHAPE, np.uint8)
    labels[0], labels[1] = 1, 2
    segments.write_labels(node, NAMES, labels, GRID)
    own = np.zeros(SHAPE, bool)
    own[4, 5:9, 5:9] = True
    paint(node, node.GetSegmentation().AddEmptySegment("own"), own, volume)
    node.GetSegmentation().CollapseBinaryLabelmaps(False)
    assert node.GetSegmentation().GetNumberOfLayers() == 1
    segments.write_part(node, NAMES, labels[:1], GRID, [range(4, 5), *WHOLE[1:]], WHOLE)
    np.testing.assert_array_equal(as_slicer_reads(node, volume, ["own"]), own)
    assert (as_slicer_reads(node, volume)[4] == 1).all()
