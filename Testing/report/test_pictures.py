import numpy as np

from spineus.report.pictures import RED, Canvas, spread_over


def test_nothing_outside_the_field_is_shown():
    field = np.zeros((20, 40), bool)
    field[10:] = True
    shown = np.asarray(Canvas(np.ones(field.shape), field, 160).image)
    assert shown[:36].max() == 0
    assert shown[44:].min() == 255


def test_smoothing_moves_neither_a_layer_nor_the_side_of_a_shadow():
    values = np.full((200, 300), 0.4)
    values[50], values[80:, 100:140] = 1, 0
    shown = np.asarray(Canvas(values, np.array(True), 300).image)[..., 0]
    np.testing.assert_array_equal(shown[:80], (255 * values[:80]).round())
    np.testing.assert_array_equal(shown > 51, values > 0.2)


def test_a_mark_and_a_tint_fall_on_the_same_place():
    mask = np.zeros((20, 40), bool)
    mask[7, 31] = True
    blank = np.zeros(mask.shape), np.array(True), 400
    drawn = Canvas(*blank).tint(mask, RED, 1), Canvas(*blank).cross((7, 31), RED)
    for canvas in drawn:
        centre = np.argwhere(np.asarray(canvas.image).any(axis=2)).mean(axis=0)
        assert np.abs(centre - (74.5, 314.5)).max() < 1


def test_planes_are_spread_evenly():
    assert (spread_over(90, 3), spread_over(2, 3)) == ([15, 45, 75], [0, 1])
