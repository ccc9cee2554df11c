"""Slicer records the root logger at DEBUG, and every warning."""

import logging
import threading
import warnings

import pydicom
import pytest
from PIL import Image

from spineus.io import read_scan
from spineus.io.formats import scans_in
from spineus.io.privacy import unlogged


@pytest.fixture(params=["a.dcm", "a.tif"])
def telling(request, tmp_path, frames, write_dicom):
    """A file whose library, left to itself, quotes a name from it."""
    (path := tmp_path / "scans" / request.param).parent.mkdir()
    if path.suffix == ".tif":
        Image.fromarray(frames[0]).save(path, description="Secret^Name")
    else:
        write_dicom(path, frames, SeriesInstanceUID="1.2.777777")
        path.write_bytes(path.read_bytes().replace(b"777777", b"Secret"))
    return path


def test_reading_quotes_nothing_and_leaves_no_filter(telling, tmp_path, caplog, recwarn):
    caplog.set_level(logging.DEBUG)
    warnings.simplefilter("always")
    filters = list(warnings.filters)
    read_scan(telling), scans_in(tmp_path)
    assert not caplog.text and not recwarn
    assert warnings.filters == filters and not caplog.handler.filters
    if telling.suffix == ".dcm":
        assert pydicom.dcmread(telling).SeriesInstanceUID
        assert "Secret" in caplog.text + "".join(str(warning.message) for warning in recwarn)
    else:
        Image.open(telling).close()
        assert "Tiff" in caplog.text  # every Pillow logs the opening, and some each tag's value


def test_other_threads_are_heard_while_one_reads(caplog, recwarn):
    def speak(words):
        logging.warning(words)
        warnings.warn(words, stacklevel=1)

    with unlogged():
        speak("reader")
        (other := threading.Thread(target=speak, args=["other"])).start()
        other.join()
    assert caplog.messages == [str(warning.message) for warning in recwarn] == ["other"]
