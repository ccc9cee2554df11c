"""Ultrasound DICOM: pixels, and the calibration of the region that holds the picture."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from spineus.arrays import Array
from spineus.errors import InputError
from spineus.io.guards import check_size, reading
from spineus.io.itk import decode_dicom
from spineus.io.raster import LPS_TO_RAS, Raster, join_frames

if hasattr(pydicom, "pixels"):
    from pydicom.pixels.processing import apply_color_lut
else:  # pydicom 2, in Slicer 5.10
    from pydicom.pixel_data_handlers import apply_color_lut  # type: ignore[no-redef]

# Lossless JPEG and JPEG-LS. pydicom would need plug-ins for these, which Slicer does not bundle.
_FOR_ITK = [f"1.2.840.10008.1.2.4.{number}" for number in (57, 70, 80, 81)]
_PLANAR, _TISSUE, _COLOUR_FLOW, _CENTIMETRES = 1, 1, 2, 3  # codes of DICOM PS3.3 C.8.5.5
_OVERHANG = 1.03  # scanners overshoot by a pixel or two; far more means that the file was resized


def read_dicom(files: Sequence[Path]) -> Raster:
    """One file, or the files of one series, as a frame, a clip or a volume."""
    headers = [_header(file) for file in files]
    with reading(files[0], "DICOM"):
        if len({header.get("SeriesInstanceUID") for header in headers}) > 1:
            raise InputError(
                f"{files[0].parent.name} holds several DICOM series. Name one file or series."
            )
        order = np.argsort([int(h.get("InstanceNumber") or 0) for h in headers], kind="stable")
        files, headers = [files[k] for k in order], [headers[k] for k in order]
        first = headers[0]
        frames = sum(int(header.get("NumberOfFrames") or 1) for header in headers)
        depth = first.SamplesPerPixel * first.BitsAllocated // 8
        check_size(files[0], (frames, first.Rows, first.Columns), depth)
        return _placed(join_frames(files, _read_file), headers)


def is_one_clip(files: Sequence[Path]) -> bool:
    """Whether the files are single frames of one series, size and zoom."""
    kinds = set()
    for file in files:
        with reading(file, "DICOM"):
            header = _header(file)
            if int(header.get("NumberOfFrames") or 1) > 1:
                return False
            region = _picture_region(header)
            zoom = _region_spacing(region) if region else None
            kinds.add((header.get("SeriesInstanceUID"), header.Rows, header.Columns, zoom))
    return len(kinds) == 1


def _header(path: Path) -> Any:
    # Its warnings can quote a patient's details. Undoing the filter is unsafe in a thread.
    warnings.filterwarnings("ignore", module="pydicom")
    with reading(path, "DICOM"):
        header = pydicom.dcmread(path, stop_before_pixels=True)
        if "Rows" not in header:
            raise InputError(f"{path.name} is DICOM but holds no picture. Choose an image file.")
        return header


def _read_file(path: Path) -> Raster:
    with reading(path, "DICOM"):
        dataset = pydicom.dcmread(path)
        pixels = _pixels(path, dataset)
        spacing, region = _stated_spacing(dataset), _picture_region(dataset)
        inside = None
        if region is not None and _was_resized(dataset):
            spacing = (1.0, 1.0)
        elif region is not None:
            # What lies outside is text, traces, or a second view on another scale.
            rows = slice(region.RegionLocationMinY0, region.RegionLocationMaxY1 + 1)
            columns = slice(region.RegionLocationMinX0, region.RegionLocationMaxX1 + 1)
            inside = np.zeros(pixels.shape[1:3], bool)
            inside[rows, columns] = True
            pixels = pixels * (inside if pixels.ndim == 3 else inside[..., None])
            spacing = _region_spacing(region) or spacing
        ijk_to_ras = LPS_TO_RAS @ np.diag([*spacing, 1, 1])
        return Raster(pixels, ijk_to_ras, is_clip=len(pixels) > 1, region=inside)


def _pixels(path: Path, dataset: Any) -> Array:
    """(frames, rows, columns), grey or with a last axis of RGB."""
    if "PixelData" not in dataset:
        raise EOFError("it ends before its pixels")
    if dataset.file_meta.TransferSyntaxUID in _FOR_ITK:
        return decode_dicom(path)
    if hasattr(dataset, "pixel_array_options"):
        dataset.pixel_array_options(raw=True)  # as pydicom 2 gives them
    pixels: Array = dataset.pixel_array
    if dataset.SamplesPerPixel == 3:
        pixels = pixels.reshape(-1, dataset.Rows, dataset.Columns, 3)
        return pixels[..., 0] if _is_luminance_first(pixels[0]) else pixels
    pixels = pixels.reshape(-1, dataset.Rows, dataset.Columns)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return np.asarray(apply_color_lut(pixels, dataset))[..., :3]
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        return np.asarray(pixels.max() - pixels)
    return pixels


def _is_luminance_first(frame: Array) -> bool:
    """Scanners mislabel YBR and RGB, but a grey picture shows which it is."""
    channels = frame[::4, ::4].astype(np.float32)
    as_ybr = np.abs(channels[..., 1:] - 128).mean()
    return bool(as_ybr < np.abs(channels[..., 1:] - channels[..., :1]).mean())


def _picture_region(dataset: Any) -> Any:
    """The largest 2D tissue region; the first of equals."""
    regions = [
        region
        for region in dataset.get("SequenceOfUltrasoundRegions") or []
        if region.get("RegionSpatialFormat") == _PLANAR
        and region.get("RegionDataType") in (_TISSUE, _COLOUR_FLOW)
    ]

    def rank(region: Any) -> tuple[bool, int]:
        width = region.RegionLocationMaxX1 - region.RegionLocationMinX0
        height = region.RegionLocationMaxY1 - region.RegionLocationMinY0
        return region.RegionDataType == _TISSUE, width * height

    return max(regions, key=rank, default=None)


def _was_resized(dataset: Any) -> bool:
    return any(
        region.RegionLocationMaxX1 > _OVERHANG * dataset.Columns
        or region.RegionLocationMaxY1 > _OVERHANG * dataset.Rows
        for region in dataset.SequenceOfUltrasoundRegions
    )


def _region_spacing(region: Any) -> tuple[float, float] | None:
    units = region.get("PhysicalUnitsXDirection"), region.get("PhysicalUnitsYDirection")
    steps = region.get("PhysicalDeltaX"), region.get("PhysicalDeltaY")
    if units != (_CENTIMETRES, _CENTIMETRES) or not all(steps):
        return None
    return 10 * abs(steps[0]), 10 * abs(steps[1])


def _stated_spacing(dataset: Any) -> tuple[float, float]:
    """Millimetres between columns and between rows; 1 marks an uncalibrated picture."""
    between_rows, between_columns = _find(dataset, "PixelSpacing") or (1, 1)
    if not (between_rows > 0 and between_columns > 0):
        return 1.0, 1.0
    return float(between_columns), float(between_rows)


def _find(dataset: Any, keyword: str) -> Any:
    """The first value under `keyword`, which multi-frame files nest in functional groups."""
    groups = [
        *(dataset.get("SharedFunctionalGroupsSequence") or []),
        *(dataset.get("PerFrameFunctionalGroupsSequence") or [])[:1],
    ]
    nested = (item.value for group in groups for item in group.iterall() if item.keyword == keyword)
    return dataset.get(keyword) or next(nested, None)


def _placed(frames: Raster, headers: Sequence[Any]) -> Raster:
    """Frames that have positions in space make a volume."""
    positions = np.array([position for header in headers for position in _positions(header)])
    first = headers[0]
    axes = _find(first, "ImageOrientationPatient") or _find(first, "ImageOrientationVolume")
    if len(positions) != len(frames.pixels) or not axes or not np.ptp(positions, axis=0).any():
        return frames
    across, down = np.reshape(np.array(axes, float), (2, 3))
    order = np.argsort(positions @ np.cross(across, down))
    steps = np.diff(positions[order], axis=0)
    step = steps.mean(axis=0)
    if np.abs(steps - step).max() > 0.1 * np.linalg.norm(step):
        raise InputError("The DICOM slices are unevenly spaced, or some are missing. Export all.")
    spacing = np.abs(np.diag(frames.ijk_to_ras))
    to_lps = np.eye(4)
    to_lps[:3] = np.transpose([across * spacing[0], down * spacing[1], step, positions[order[0]]])
    return Raster(frames.pixels[order], LPS_TO_RAS @ to_lps)


def _positions(header: Any) -> list[list[float]]:
    found = []
    for frame in header.get("PerFrameFunctionalGroupsSequence") or [header]:
        values = {item.keyword: item.value for item in frame.iterall()}
        if position := values.get("ImagePositionPatient") or values.get("ImagePositionVolume"):
            found.append([float(value) for value in position])
    return found
