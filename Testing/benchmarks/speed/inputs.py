"""Input files from the simulator. Each seed gives another patient, scanner and pose."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import SimpleITK as sitk
from rows import SIZES

from spineus import simulation
from spineus.arrays import resize
from spineus.io import read_scan, write_scan, write_segmentation
from spineus.io.meshes import write_mesh
from spineus.io.plus import sequence_header
from spineus.io.terminology import term
from spineus.segmentation.labels import CLASSES
from spineus.segmentation.simulated import simulated_examples
from spineus.shape import SpineModel, mean_spine
from spineus.simulation import Patient, Probe, Scanner, Tissue, moved
from spineus.steps import finish

PIXEL_MM = 0.11
PROBE = Probe(width_mm=74.7, depth_mm=60.8)  # 680 x 553 pixels
FRAMES, VOXELS, SPINES, LABELLED = 500, 6e6, 3, 10
LEVEL, CRANIAL = "L3-L4", "S"

scan_at = cache(read_scan)


@cache
def prepare(folder, kind, size, seed):
    name, make = KINDS[kind]
    path = folder / f"{size}-{name}"
    make(path, SIZES[size], seed)
    return path


def _scene(seed):
    rng = np.random.default_rng(seed)
    tissue = replace(Tissue(), cover_mm=rng.uniform(8, 16))
    look = Scanner(lateral_mm=rng.uniform(0.3, 0.7), muscle_grey=rng.uniform(0.25, 0.45))
    return Patient(simulation.mean_back(), tissue, seed, bend_mm=rng.uniform(4, 10)), look, rng


def _frame(path, scale, seed):
    patient, look, rng = _scene(seed)
    pose = moved(patient.skin_pose(patient.tips["L3"][2]), (rng.normal(0, 4), 0, 0))
    spacing = PIXEL_MM / scale**0.5
    write_scan(path, simulation.simulate_frame(patient, pose, PROBE, look, spacing, rng).scan)


def _paramedian(path, scale, seed):
    frame = simulation.sample_paramedian(seed).scan
    zoom = np.sqrt(680 * 553 * scale / frame.pixels.size)
    pixels = resize(frame.pixels, tuple(round(side * zoom) for side in frame.pixels.shape[1:]))
    frame = replace(frame, pixels=pixels.round().astype(np.uint8))
    write_scan(path, frame.with_spacing(frame.spacing[1] / zoom))


@cache
def _usual_sweep(seed):
    steps = simulation.simulate_sweep(
        *_scene(seed), probe=PROBE, spacing_mm=PIXEL_MM, frames=FRAMES
    )
    return finish(steps).scan


def _sweep(path, scale, seed, frames=FRAMES):
    """The same path in fewer frames, or with frames repeated between the poses. Uncompressed."""
    sweep = _usual_sweep(seed)
    places = np.linspace(0, FRAMES - 1, round(frames * scale))
    before = places.astype(int)
    poses = sweep.poses[before]
    travel = np.gradient(sweep.poses[..., 3], axis=0)[before]
    poses[..., 3] += np.nan_to_num(travel) * (places - before)[:, None]
    image = sitk.GetImageFromArray(sweep.pixels[before])
    for key, value in sequence_header(poses, sweep.marker).items():
        image.SetMetaData(key, value)
    sitk.WriteImage(image, path)


@cache
def _usual_volume(seed):
    patient, look, rng = _scene(seed)
    pose = moved(simulation.over_gap(patient, LEVEL), rng.normal(0, (4, 0, 2)), rng.normal(0, 4, 3))
    return finish(simulation.simulate_volume(patient, pose, look, rng)).scan


def _volume(path, scale, seed, repeats=1):
    volume = _usual_volume(seed)
    volume = replace(volume, pixels=np.tile(volume.pixels, (repeats, 1, 1)))
    zoom = np.cbrt(VOXELS * scale / volume.pixels.size)
    pixels = resize(volume.pixels, tuple(round(side * zoom) for side in volume.pixels.shape))
    volume = replace(volume, pixels=pixels.round().astype(np.uint8))
    write_scan(path, volume.with_spacing(volume.spacing[0] / zoom))


def _spines(folder, scale, seed):
    model, rng = SpineModel.load(), np.random.default_rng(seed)
    folder.mkdir()
    for person in range(round(SPINES * scale)):
        spine = model.instance(rng.normal(0, 0.7, (5, 30)), model.poses(rng.normal(0, 0.5, 8)))
        for level, mesh in spine.items():
            write_mesh(folder / f"person{person}_{level}.vtp", mesh)


def own_bones(volume):
    """A folder beside a volume, with the vertebrae that it was simulated from."""
    if not (folder := volume.with_name("own-bones")).exists():
        folder.mkdir()
        for level, mesh in mean_spine().items():
            write_mesh(folder / f"{level}.vtp", mesh)
    return folder


def _labelled(folder, scale, seed):
    """Frames with their labels, of up to four people."""
    for number, example in enumerate(simulated_examples(round(LABELLED * scale), seed)):
        person = folder / f"person{number % 4}"
        person.mkdir(parents=True, exist_ok=True)
        write_scan(person / f"{number}.nrrd", example.scan)
        labels, grid = example.labels, example.scan.ijk_to_ras
        segments = [term(each.label) for each in CLASSES[1:]]
        write_segmentation(person / f"{number}.seg.nrrd", labels, grid, segments)


KINDS = {
    "frame": ("frame.nrrd", _frame),
    "paramedian": ("paramedian.nrrd", _paramedian),
    "sweep": ("sweep.igs.nrrd", _sweep),
    "whole back": ("whole.igs.nrrd", partial(_sweep, frames=400)),
    "volume": ("volume.nrrd", _volume),
    "back": ("back.nrrd", partial(_volume, repeats=5)),  # half a metre long
    "spines": ("spines", _spines),
    "labelled": ("labelled", _labelled),
}
