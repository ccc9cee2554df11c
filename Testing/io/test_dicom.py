import warnings

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from spineus.errors import InputError
from spineus.io import read_scan
from spineus.scan import Kind

WHOLE = (0, 0, 47, 39, 0.02)


@pytest.mark.parametrize("label", ["RGB", "YBR_FULL"])
@pytest.mark.parametrize("is_ybr", [True, False])
def test_grey_in_colour_is_read_rightly_whatever_its_label(
    tmp_path, frames, write_dicom, label, is_ybr
):
    chroma = np.full_like(frames, 128) if is_ybr else frames
    path = write_dicom(tmp_path / "IM0001", np.stack([frames, chroma, chroma], -1), label, [WHOLE])
    scan = read_scan(path)
    assert (scan.pixels == frames).all()
    assert (scan.kind, scan.calibrated) == (Kind.STACK, True)
    assert scan.spacing[1:] == pytest.approx([0.2, 0.2])


def test_the_largest_tissue_region_gives_spacing_and_field(tmp_path, frames, write_dicom):
    trace, inset, main = (0, 0, 47, 39, 0.5, 4), (0, 0, 7, 7, 0.05), (10, 4, 44, 35, 0.01)
    scan = read_scan(write_dicom(tmp_path / "a.DCM", frames, regions=[trace, inset, main]))
    assert scan.spacing[1:] == pytest.approx([0.1, 0.1])
    assert scan.region.sum() == 35 * 32
    assert (scan.pixels == frames * scan.region).all()


def test_no_warning_quotes_a_faulty_value(tmp_path, frames, write_dicom, recwarn):
    warnings.simplefilter("always")
    path = write_dicom(tmp_path / "a.dcm", frames, SeriesInstanceUID="1.2.777777")
    path.write_bytes(path.read_bytes().replace(b"777777", b"Secret"))
    assert pydicom.dcmread(path).SeriesInstanceUID and "Secret" in str(recwarn.pop().message)
    recwarn.clear()
    assert (read_scan(path).pixels == frames).all() and not recwarn


def test_a_resized_file_is_uncalibrated(tmp_path, frames, write_dicom):
    path = write_dicom(
        tmp_path / "a.dcm", frames, regions=[(8, 8, 90, 70, 0.02)], PixelSpacing=[0.2, 0.2]
    )
    assert not read_scan(path).calibrated


def test_a_folder_is_a_clip_in_the_order_of_acquisition(tmp_path, frames, write_dicom):
    for number, name in enumerate("cab"):
        write_dicom(tmp_path / name, frames[[number]], regions=[WHOLE], InstanceNumber=number + 1)
    assert (read_scan(tmp_path).pixels == frames).all()
    write_dicom(tmp_path / "d", frames[:1], regions=[(*WHOLE[:4], 0.03)], InstanceNumber=4)
    with pytest.raises(InputError, match="zoom"):
        read_scan(tmp_path)
    write_dicom(tmp_path / "d", frames[:1], SeriesInstanceUID="1.9")
    with pytest.raises(InputError, match="several DICOM series"):
        read_scan(tmp_path)


def test_slices_with_positions_are_a_volume(tmp_path, frames, write_dicom):
    place = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "PixelSpacing": [0.3, 0.4]}
    for k, name in enumerate("cab"):
        write_dicom(tmp_path / name, frames[[k]], ImagePositionPatient=[1, 2, k / 2], **place)
    scan = read_scan(tmp_path)
    assert scan.kind is Kind.VOLUME
    assert (scan.pixels == frames).all()
    assert scan.to_ras([2, 10, 10]) == pytest.approx([-5, -5, 1])


@pytest.mark.parametrize("compressor", ["JPEG", "JPEG2000"])
def test_lossless_compression_loses_nothing(tmp_path, frames, compressor):
    sitk.WriteImage(
        sitk.GetImageFromArray(frames[0]), tmp_path / "a.dcm", True, compressor=compressor
    )
    assert (read_scan(tmp_path / "a.dcm").pixels == frames[:1]).all()


def test_scanners_samples_open(shared):
    palette = read_scan(shared / "data/ultrasound/dicom/OBXXXX1A_rle_2frame.dcm")
    assert palette.spacing[1:] == pytest.approx([0.2623, 0.2623], abs=1e-4)
    assert not palette.pixels[:, :60].any()  # the banner with the patient's name
    resized = read_scan(shared / "data/ultrasound/dicom/examples_ybr_color.dcm")
    assert (resized.pixels.shape, resized.calibrated) == ((30, 240, 320), False)
    assert np.median(resized.pixels) < 10
