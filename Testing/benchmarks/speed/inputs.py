"""Input files from the simulator. Each seed gives another patient, scanner and pose."""

import shutil
import subprocess
from dataclasses import replace
from functools import cache, partial

import numpy as np
import SimpleITK as sitk
from rows import SIZES

from spineus import simulation
from spineus.arrays import resize
from spineus.io import Point, read_scan, write_json, write_points, write_scan, write_segmentation
from spineus.io.meshes import write_mesh
from spineus.io.plus import sequence_header
from spineus.io.terminology import term
from spineus.scan import Kind, make_scan
from spineus.segmentation.labels import CLASSES
from spineus.segmentation.simulated import simulated_examples
from spineus.shape import SpineModel, mean_spine
from spineus.simulation import Course, Patient, Probe, Scanner, Tissue, moved
from spineus.steps import finish

PIXEL_MM = 0.11
PROBE = Probe(width_mm=74.7, depth_mm=60.8)  # 680 x 553 pixels
FRAMES, VOXELS, SPINES, LABELLED = 500, 6e6, 3, 10
QUICK_FRAMES, CLIP_FRAMES, PEOPLE = 150, 50, 50
EARLIER, LATER = "2025-05-04", "2026-05-04"
LEVEL, CRANIAL = "L3-L4", "S"
TRANSVERSE, SAGITTAL = Course(), Course(passes_mm=(-12, 0, 12), sagittal=True)

scan_at = cache(read_scan)


@cache
def prepare(folder, kind, size, seed):
    name, make = KINDS[kind]
    path = folder / f"{size}-{name}"
    make(path, SIZES[size], seed)
    return path


def scale_of(path):
    return SIZES[path.name.split("-")[0]]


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


def _paramedian_clip(path, scale, seed):
    """A probe that slides a little along the back."""
    _paramedian(path, 1, seed)
    frame = read_scan(path)
    slides = np.rint(20 * np.sin(np.arange(round(CLIP_FRAMES * scale)) / 10)).astype(int)
    pixels = np.concatenate([np.roll(frame.pixels, slide, axis=2) for slide in slides])
    grid = np.diag([*frame.spacing[:0:-1], 1, 1])
    write_scan(path, make_scan(pixels, grid, kind=Kind.STACK))


@cache
def _usual_sweep(seed, course):
    steps = simulation.simulate_sweep(
        *_scene(seed), probe=PROBE, spacing_mm=PIXEL_MM, frames=FRAMES, course=course
    )
    return finish(steps).scan


def _sweep(path, scale, seed, frames=FRAMES, course=TRANSVERSE):
    """The same path in fewer frames, or with frames repeated between the poses. Uncompressed."""
    sweep = _usual_sweep(seed, course)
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


def _with_landmarks(folder, scale, seed):
    folder.mkdir()
    _volume(folder / "volume.nrrd", scale, seed)
    tips = _scene(seed)[0].tips
    points = [Point(tuple(tips[level].tolist()), level) for level in LEVEL.split("-")]
    write_points(folder / "volume.mrk.json", points)
    write_json(folder / "volume.json", {"level": LEVEL, "cranial": CRANIAL})


def earlier_visit(sweep):
    """A folder beside a sweep, with its own result from a year before."""
    if not (folder := sweep.with_name(f"{sweep.name} visit")).exists():
        run("curve", sweep, "--start", "sacrum", "--date", EARLIER, "--out", folder)
    return folder


def two_visits(sweep):
    """A cohort's folder that holds this sweep twice, and its table."""
    folder, table = (sweep.with_name(f"{sweep.name} {name}") for name in ("cohort", "cohort.csv"))
    if not folder.exists():
        folder.mkdir()
        rows = [f"{date}.igs.nrrd,sacrum,A,{date}" for date in (EARLIER, LATER)]
        table.write_text("\n".join(["scan,start,subject,date", *rows]))
        for date in (EARLIER, LATER):
            (folder / f"{date}.igs.nrrd").hardlink_to(sweep)
    return folder, table


def _angles(folder, scale, seed):
    """Many people's results, and a table of their angles on radiographs."""
    sweep = prepare(folder.parent, "whole back", "small", seed)
    people = [f"person{number}" for number in range(round(PEOPLE * scale))]
    for person in people:
        (folder / person).mkdir(parents=True)
        shutil.copy(earlier_visit(sweep) / "result.json", folder / person)
    angles = np.random.default_rng(seed).uniform(5, 40, len(people))
    rows = map("{},{:.0f}".format, people, angles)
    (folder / "cobb.csv").write_text("\n".join(["scan,angle", *rows]))


def run(*words):
    subprocess.run([shutil.which("spineus"), *words], check=True, stdout=subprocess.DEVNULL)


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


def _labelled(folder, scale, seed, classes=CLASSES[1:]):
    """Frames with their labels, of up to four people."""
    for number, example in enumerate(simulated_examples(round(LABELLED * scale), seed)):
        person = folder / f"person{number % 4}"
        person.mkdir(parents=True, exist_ok=True)
        write_scan(person / f"{number}.nrrd", example.scan)
        labels = sum((example.labels == each) * np.uint8(n) for n, each in enumerate(classes, 1))
        grid, segments = example.scan.ijk_to_ras, [term(each.label) for each in classes]
        write_segmentation(person / f"{number}.seg.nrrd", labels, grid, segments)


KINDS = {
    "frame": ("frame.nrrd", _frame),
    "usual frame": ("usual-frame.nrrd", lambda path, _, seed: _frame(path, 1, seed)),
    "paramedian": ("paramedian.nrrd", _paramedian),
    "paramedian clip": ("paramedian-clip.nrrd", _paramedian_clip),
    "sweep": ("sweep.igs.nrrd", _sweep),
    "quick sweep": ("quick.igs.nrrd", partial(_sweep, frames=QUICK_FRAMES)),
    "sagittal sweep": ("sagittal.igs.nrrd", partial(_sweep, course=SAGITTAL)),
    "whole back": ("whole.igs.nrrd", partial(_sweep, frames=400)),
    "volume": ("volume.nrrd", _volume),
    "back": ("back.nrrd", partial(_volume, repeats=5)),  # half a metre long
    "landmarks": ("landmarks", _with_landmarks),
    "angles": ("angles", _angles),
    "spines": ("spines", _spines),
    "labelled": ("labelled", _labelled),
    "all labelled": ("all-labelled", partial(_labelled, classes=CLASSES)),  # other tissue too
}
