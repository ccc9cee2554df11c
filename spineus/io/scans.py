"""Scans from files, and back."""

from dataclasses import replace
from pathlib import Path

from spineus.errors import InputError
from spineus.io.formats import read_raster
from spineus.io.nrrd import write_image
from spineus.io.plus import UntrackedError, frame_poses, image_orientation, sequence_header
from spineus.io.raster import Raster
from spineus.scan import Kind, Scan, make_scan

_BEAM = "SpineUS_beam"


def read_scan(
    path: Path,
    spacing_mm: float | None = None,
    calibration: Path | None = None,
    *,
    volume: bool = False,
) -> Scan:
    """A frame, clip, sweep or volume, from a file or a folder of frames.

    `calibration` is a PLUS configuration file. Without one, a sequence whose frames cannot be
    placed is read as a clip. Slices 1 mm apart at the origin could be a clip or a volume, and are
    read as a clip unless the caller needs a `volume`.
    """
    scan, untracked = read_as_far_as_possible(Path(path), calibration, volume=volume)
    if untracked and calibration is not None:
        raise untracked
    return scan if spacing_mm is None else scan.with_spacing(spacing_mm)


def read_as_far_as_possible(
    path: Path, calibration: Path | None = None, *, volume: bool = False
) -> tuple[Scan, UntrackedError | None]:
    """The scan, and if it is no sweep, what keeps it from being one."""
    raster = _scan_raster(path)
    try:
        return _tracked(path, raster, calibration), None
    except UntrackedError as error:
        kind = Kind.STACK if raster.is_clip else Kind.VOLUME if volume else None
        scan = make_scan(raster.pixels, raster.ijk_to_ras, kind=kind, region=raster.region)
        # The traceback would keep the raster in memory.
        return replace(scan, beam=_stated_beam(raster)), error.with_traceback(None)


def read_sweep(path: Path, calibration: Path | None = None) -> Scan:
    """A tracked sweep, or an error that says why the file is not one."""
    path = Path(path)
    return _tracked(path, _scan_raster(path), calibration)


def write_scan(path: Path, scan: Scan) -> None:
    """Write a NRRD file from which `read_scan` gives the same scan; name a sweep *.igs.nrrd."""
    header = {_BEAM: scan.beam} if scan.beam else {}
    if scan.poses is not None:
        header |= sequence_header(scan.poses)
    elif scan.kind is Kind.STACK:
        header |= {"axis 2 index type": "numeric"}
    write_image(path, scan.pixels, scan.ijk_to_ras, header)


def _scan_raster(path: Path) -> Raster:
    raster = read_raster(path)
    if "Segment0_ID" in raster.header:
        raise InputError(f"{path.name} is a segmentation. Choose the scan that it was made from.")
    return raster


def _tracked(path: Path, raster: Raster, calibration: Path | None) -> Scan:
    scan = make_scan(raster.pixels, raster.ijk_to_ras, poses=frame_poses(path, raster, calibration))
    return replace(scan, beam=_stated_beam(raster))


def _stated_beam(raster: Raster) -> str | None:
    """PLUS writes F, for rows that run to the far field, even where nobody has checked."""
    return raster.header.get(_BEAM, "-j" if image_orientation(raster).endswith("N") else None)
