import numpy as np

from spineus.live import Examination
from spineus.scan import make_scan


def picture(seed):
    return make_scan(np.random.default_rng(seed).integers(0, 200, (40, 40), np.uint8))


def test_a_frozen_scanner_that_goes_on_sending_does_not_keep_its_patient():
    frozen = moving = Examination()
    for second in range(0, 300, 30):
        frozen, moving = frozen.seeing(picture(0), second), moving.seeing(picture(second), second)
    assert frozen.is_over(300) and not moving.is_over(300)


def test_the_next_examination_waits_for_its_patient():
    waiting = Examination().seeing(picture(0), 0).next().seeing(picture(0), 10)
    assert not waiting.is_over(3600) and waiting.seeing(picture(1), 20).is_over(3600)
