import threading
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from spineus.archive import load_arrays, save_arrays
from spineus.arrays import box_filter, resize, resize_nearest
from spineus.errors import InputError
from spineus.parameters import Parameters, parameter
from spineus.steps import (
    THREADS,
    Progress,
    finish,
    in_background,
    in_parallel,
    next_of,
    on_a_thread,
    portion,
)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
@pytest.mark.parametrize("shape", [(8, 12, 48), (24, 6, 24), (24, 24, 24)])
def test_a_resized_ramp_is_the_same_ramp_over_the_same_extent(order, shape):
    def ramp(sides):
        shares = (np.indices(sides).T + 0.5) / sides
        return (shares @ (1, 2, 4)).T

    stored = np.ascontiguousarray(ramp((24, 24, 24)).transpose(order)).transpose(np.argsort(order))
    inner = (slice(1, -1),) * 3
    np.testing.assert_allclose(resize(stored, shape)[inner], ramp(shape)[inner], atol=1e-5)


@pytest.mark.parametrize("shape", [(13, 91), (71, 21), (41, 3), (1, 1), (400, 57)])
def test_resizing_a_frame_agrees_with_pillow(shape):
    frame = np.random.default_rng(0).integers(0, 256, (57, 41), np.uint8).T
    expected = Image.fromarray(frame.astype("f4")).resize(shape[::-1], Image.Resampling.BILINEAR)
    np.testing.assert_allclose(resize(frame, shape), expected, atol=1e-3)


def test_shrinking_averages_stripes_away():
    stripes = np.indices((2, 30, 30))[2] % 2 == 0
    np.testing.assert_allclose(resize(stripes, (5, 5))[..., 1:-1], 0.5, atol=1e-6)


@pytest.mark.parametrize("shape", [(13, 91), (71, 21), (41, 57)])
def test_resizing_labels_agrees_with_scipy(shape):
    labels = np.random.default_rng(0).integers(0, 9, (41, 57))
    factors = np.divide(shape, labels.shape)
    expected = ndimage.zoom(labels, factors, order=0, mode="nearest", grid_mode=True)
    np.testing.assert_array_equal(resize_nearest(labels, shape), expected)


@pytest.mark.parametrize("size", [1, 3, 4, 13, (1, 9, 1), (5, 1, 7)])
@pytest.mark.parametrize("shape", [(6, 20, 31), (1, 2, 40)])
def test_the_box_filter_agrees_with_scipy(size, shape):
    values = np.random.default_rng(0).random(shape)
    lowest = ndimage.minimum_filter(values, size, mode="nearest")
    np.testing.assert_array_equal(box_filter(np.minimum, values, size), lowest)
    np.testing.assert_array_equal(box_filter(np.maximum, values < 0.02, size), lowest < 0.02)


def test_parallel_work_keeps_its_order_and_raises_its_error():
    assert finish(in_parallel(str, range(41), "")) == [str(number) for number in range(41)]
    with pytest.raises(ZeroDivisionError):
        finish(in_parallel(lambda number: 1 / number, range(-3, 3), ""))


def test_parallel_steps_do_not_wait_for_slow_items_and_none_begins_once_they_are_closed():
    release, begun, threads = threading.Event(), [], set()

    def slow(number):
        threads.add(threading.current_thread())
        begun.append(number)
        release.wait(60)

    steps = in_parallel(slow, range(1000), "")
    while len(begun) < THREADS:
        assert next(steps).fraction == 0
    steps.close()
    release.set()
    for thread in threads:
        thread.join()
    assert sorted(begun) == list(range(THREADS))


def test_background_work_gives_steps_until_it_ends_and_then_its_result_or_error():
    release, waiting = threading.Event(), Progress(0, "waiting")
    steps = in_background(lambda: release.wait(60), waiting)
    assert next(steps) is next(steps) is waiting
    release.set()
    assert finish(steps) is True
    with pytest.raises(ZeroDivisionError):
        finish(in_background(lambda: 1 / 0, waiting))


def test_a_slow_iterator_is_read_in_steps_and_no_further_than_asked():
    items, waiting = iter("ab"), Progress(0, "waiting")
    seen = []
    assert finish(next_of(items, waiting), seen.append) == "a" and seen[0] is waiting
    assert list(items) == ["b"] and finish(next_of(items, waiting)) is None


def test_cancelled_work_has_written_its_files_before_they_are_removed(tmp_path):
    def write():
        threading.Event().wait(0.1)
        (tmp_path / "report").touch()

    next(steps := in_background(write, Progress(0, "writing"), writes=True))
    steps.close()
    assert (tmp_path / "report").exists()


def test_a_long_step_on_a_thread_is_waited_for_in_short_ones():
    half, release = Progress(0.5, "half"), threading.Event()

    def work():
        yield half
        return release.wait(60)

    steps = on_a_thread(work())
    while next(steps) is not half:
        pass
    assert next(steps) is half and next(steps) is half
    release.set()
    assert finish(steps) is True


def test_a_portion_rescales_progress_and_keeps_the_result():
    def work():
        yield Progress(0.5, "half")
        return "done"

    seen = []
    assert finish(portion(work(), 0.2, 0.4), seen.append) == "done"
    assert [each.fraction for each in seen] == [pytest.approx(0.3)]


@dataclass(frozen=True, kw_only=True)
class Group(Parameters):
    size_mm: float = parameter(1.0, help="", unit="mm", limits=(0, 5))
    count: int = parameter(2, help="", limits=(1, 9))
    kind: str = parameter("a", help="", choices=("a", "b"))


@pytest.mark.parametrize(
    "wrong", [{"size_mm": 6}, {"size_mm": np.nan}, {"size_mm": "1"}, {"count": 1.5}, {"kind": "c"}]
)
def test_a_wrong_parameter_is_refused_by_name(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Group.from_values(wrong)


def test_an_archive_of_another_kind_or_a_newer_version_is_refused(tmp_path):
    path = tmp_path / "model.npz"
    save_arrays(path, "thing", 2, {"a": np.arange(3)}, {"by": "test"})
    assert load_arrays(path, "thing", 2).arrays["a"].tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="newer"):
        load_arrays(path, "thing", 1)
    with pytest.raises(InputError, match="holds a thing"):
        load_arrays(path, "other", 2)


def test_an_archive_never_unpickles(tmp_path):
    save_arrays(tmp_path / "model.npz", "thing", 1, {"a": np.array([{}], object)}, {})
    with pytest.raises(InputError, match="damaged"):
        load_arrays(tmp_path / "model.npz", "thing", 1)


def test_a_cut_archive_is_called_damaged(tmp_path):
    path = tmp_path / "model.npz"
    save_arrays(path, "thing", 1, {"a": np.arange(300)}, {})
    whole = path.read_bytes()
    for length in range(0, len(whole), 37):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged"):
            load_arrays(path, "thing", 1)
