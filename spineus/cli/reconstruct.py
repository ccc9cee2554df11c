"""`spineus reconstruct`: a tracked sweep as a volume and a coronal projection."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
from PIL import Image

from spineus.arrays import Array
from spineus.cli import options
from spineus.io import write_image, write_result, write_scan
from spineus.report.pictures import Canvas, sheet, stretched
from spineus.scan import Scan, find_field
from spineus.scan.axes import STARTS, sweep_axes
from spineus.scan.compound import ReconstructionParameters, project, reconstruct
from spineus.scan.tracking import usable_frames


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sweep", type=Path, help="a PLUS sequence: .igs.mha or .igs.nrrd")
    options.add_output(parser)
    add_start(parser)
    options.add_sweep_options(parser)
    options.add_parameters(parser, ReconstructionParameters)


def add_start(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--start", type=str.lower, choices=STARTS, help="where the sweep began; gives it sides"
    )


def run(arguments: Namespace) -> None:
    parameters = ReconstructionParameters.from_values(vars(arguments))
    with options.output(arguments) as out:
        scan = options.load_sweep(arguments.sweep, arguments)
        field = find_field(scan, arguments.beam)
        axes = sweep_axes(scan, field, arguments.start)
        volume = options.with_progress(reconstruct(scan, field, axes, parameters))
        projection = options.with_progress(project(scan, field, axes))
        write_scan(out / "volume.nrrd", volume)
        write_image(out / "projection.nrrd", projection.pixels, projection.ijk_to_ras)
        _draw(volume, projection, out / "reconstruction.png")
        cranial = _nearest_direction(axes.matrix[2]) if axes.start else None
        used = len(usable_frames(scan))
        frames = {"recorded": len(scan.pixels), "tracked": scan.tracked.sum(), "used": used}
        result = {"frame_counts": frames, "axes": axes, "cranial": cranial}
        write_result(out, {**result, "parameters": parameters.values()})
    print(f"Compounded {used} of {len(scan.pixels)} frames into {arguments.out / 'volume.nrrd'}.")
    if cranial:
        print(f"To register it, give --cranial {cranial}.")


def _nearest_direction(ras: Array) -> str:
    return "RASLPI"[np.argmax([*ras, *-ras])]


def _draw(volume: Scan, projection: Scan, path: Path) -> None:
    """The projection, and the volume's middle slices."""
    k, _, i = np.array(volume.pixels.shape) // 2

    def view(name: str, plane: Array, size: int, *, sharp: bool) -> Image.Image:
        return Canvas(stretched(plane, plane > 0), plane > 0, size, sharp=sharp).title(name).image

    views = [
        view("Projection", projection.pixels[0], 700, sharp=True),
        view("Along", volume.pixels[::-1, :, i], 700, sharp=True),
        view("Across", volume.pixels[k], 350, sharp=False),
    ]
    sheet(views).save(path)
