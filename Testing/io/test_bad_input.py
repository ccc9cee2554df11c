"""Damaged files give a message, and never a traceback. Set SPINEUS_FUZZ for more rounds."""

import json
import os
import re
from contextlib import suppress

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from spineus.cli.main import main
from spineus.errors import InputError
from spineus.io import (
    Segment,
    read_labels,
    read_preset,
    read_scan,
    write_preset,
    write_segmentation,
)
from spineus.io.guards import silence_parsers
from spineus.io.plus import read_calibration
from spineus.io.processes import read_processes, read_visit
from spineus.scoliosis import CurveParameters, measure
from spineus.scoliosis.visits import compare

ROUNDS = int(os.environ.get("SPINEUS_FUZZ", 40))
ODD_WORDS = b'0 -1 1e308 NaN Infinity null true "" "x" [] {} [1] 99999999999 1e-30'.split()


def mutations(content):
    """The content with a word, a line or some bytes changed."""
    random = np.random.default_rng(0)
    words = list(re.finditer(rb'"\w*"|[\w.+-]+', content[:4000]))
    for _ in range(ROUNDS):
        start, end = words[random.integers(len(words))].span()
        match random.integers(5):
            case 0:
                yield content[:start] + random.bytes(3) + content[start + 3 :]
            case 1:
                yield content[:start] + content[content.find(b"\n", end) + 1 :]
            case _:
                yield content[:start] + ODD_WORDS[random.integers(len(ODD_WORDS))] + content[end:]


def survives(path, read):
    read(path)
    refused = 0
    for content in mutations(path.read_bytes()):
        path.write_bytes(content)
        refused += 1
        with suppress(InputError):
            read(path)
            refused -= 1
    return refused > 0


@pytest.mark.parametrize(
    "suffix", ["png", "jpg", "tif", "bmp", "dcm", "nrrd", "mha", "nii", "nii.gz"]
)
def test_a_cut_empty_or_foreign_file_is_refused_in_one_line(tmp_path, frames, suffix, capfd):
    silence_parsers()
    path = tmp_path / f"a.{suffix}"
    sitk.WriteImage(sitk.GetImageFromArray(frames[0]), path)
    whole = path.read_bytes()
    for content in (whole[: len(whole) * 2 // 3], b"", b"a letter\n" * 99):
        path.write_bytes(content)
        with pytest.raises(InputError, match=rf"^a\.{suffix} (is empty|cannot be read)[^\n]*$"):
            read_scan(path)
    assert not capfd.readouterr().err


def test_damaged_compressed_pixels_are_not_taken_for_echoes(tmp_path, frames):
    sitk.WriteImage(sitk.GetImageFromArray(frames), tmp_path / "a.mha", True)
    whole = (tmp_path / "a.mha").read_bytes()
    (tmp_path / "a.mha").write_bytes(whole[:-900] + bytes(50) + whole[-850:])
    with pytest.raises(InputError, match="damaged"):
        read_scan(tmp_path / "a.mha")


def test_an_oversize_scan_is_refused_from_its_header(tmp_path, frames, write_dicom):
    header = "NRRD0004\ntype: double\ndimension: 3\nsizes: 4000 4000 4000\nendian: little\n"
    (tmp_path / "a.nrrd").write_text(header + "encoding: raw\n\n0")
    write_dicom(tmp_path / "a.dcm", frames, Rows=60000, Columns=60000)
    Image.new("1", (9000, 9000)).save(tmp_path / "a.png")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="too large"):
            read_scan(path)


def test_fuzzed_scans_and_labels(tmp_path, frames, write_plus, write_dicom):
    poses = [np.diag([0.2, 0.2, 0.2, 1]) + np.eye(4, k=3) * k for k in range(3)]
    fields = {"ImageToProbeTransform": poses, "TrackerToProbeTransform": [np.eye(4)] * 3}
    assert survives(write_plus(tmp_path / "a.igs.mha", frames, fields), read_scan)
    assert survives(
        write_dicom(tmp_path / "a.dcm", frames, regions=[(0, 0, 40, 30, 0.1)]), read_scan
    )
    write_segmentation(tmp_path / "a.seg.nrrd", frames > 99, np.eye(4), [Segment("a", (1, 0, 0))])
    assert survives(tmp_path / "a.seg.nrrd", read_labels)


def test_fuzzed_settings(tmp_path):
    write_preset(tmp_path / "a.json", [CurveParameters()], 0.2, "+j")
    assert survives(tmp_path / "a.json", lambda path: read_preset(path).parameters(CurveParameters))
    transform = f'<Transform From="Image" To="Probe" Matrix="{"1 " * 16}"/>'
    (tmp_path / "a.xml").write_text(
        f"<a><CoordinateDefinitions>{transform}</CoordinateDefinitions></a>"
    )
    assert survives(tmp_path / "a.xml", read_calibration)


def test_fuzzed_points_and_results(tmp_path):
    rows = [f"L{k + 1},{6 * np.sin(k * 0.8):.2f},0,{-30 * k}" for k in range(6)]
    (tmp_path / "a.csv").write_text("\n".join(["label,r,a,s", *rows]))
    assert main(["curve", tmp_path / "a.csv", "--out", tmp_path / "out"]) == 0
    for path in (tmp_path / "a.csv", tmp_path / "out/points.mrk.json"):
        assert survives(path, lambda path: measure(read_processes(path)))
    result = tmp_path / "out/result.json"
    visit = read_visit(result)
    assert survives(result, lambda path: compare(read_visit(path), visit))
    result.write_text(json.dumps({"analysis": "spinous process angle", "format_version": 2}))
    with pytest.raises(InputError, match="newer"):
        read_visit(result)
