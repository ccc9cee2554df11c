"""A folder of segmented spines, as VerSe, TotalSegmentator or a mesh editor leaves it.

A file whose name holds a level (`vertebrae_L3.nii.gz`, `anna-L3.stl`) is one vertebra, and the
rest of its path names the spine. Any other image is a label map of a whole spine, or a
segmentation from Slicer with the levels in its segments' names.
"""

import csv
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from spineus.arrays import Array
from spineus.checks import checked
from spineus.errors import InputError
from spineus.io.guards import read_text, reading
from spineus.io.itk import FORMATS, read_itk
from spineus.io.meshes import MESH_SUFFIXES, read_mesh
from spineus.io.numberings import levels_of_labels
from spineus.io.output import RESULT
from spineus.io.segmentations import read_labels
from spineus.shape import Level, Mesh
from spineus.shape.levels import in_usual_chain
from spineus.shape.mesh import surface_of
from spineus.steps import Progress, Steps, in_background

L1_TO_L5 = Level.usual("L1", "L5")
LARGEST_CUT_MM2 = 250  # a vertebra that the scan's border cuts by more is not whole
SACRUM_TOP_MM = 70  # only its top is modelled, so a sacrum that is this high may be cut


def read_spines(folder: Path) -> Steps[dict[str, dict[str, Mesh]]]:
    """Every whole vertebra under a folder, by spine and level. Other images are passed over."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the folder that holds the spines.")
    suffixes = (*FORMATS, *MESH_SUFFIXES)
    files = sorted(f for f in folder.rglob("[!.]*") if f.name.lower().endswith(suffixes))
    named = {file: _bone_named(_name_of(file, folder)) for file in files}
    sacra: dict[str, list[Path]] = defaultdict(list)
    for file, bone in named.items():
        if bone and bone[1] is Level.S1:
            sacra[bone[0]].append(file)
    spines: dict[str, dict[str, Mesh]] = defaultdict(dict)
    by_level = {file.parent for file in files if file.name.startswith("vertebrae_")}
    for done, file in enumerate(files):
        progress = Progress(done / len(files), f"Reading {file.name}")
        if bone := named[file]:
            spine, level = bone
            parts = sacra[spine] if level is Level.S1 else [file]
            if file != parts[0] and level in spines.get(spine, ()):
                continue  # it was read with the first part
            read = partial(_read_vertebra, parts, level)
            if vertebra := (yield from in_background(read, progress)):
                spines[spine] |= vertebra
                continue
        if file.suffix.lower() not in MESH_SUFFIXES and file.parent not in by_level:
            meshes = yield from in_background(partial(_read_label_map, file), progress)
            spines[_name_of(file, folder)] |= meshes
    # A sacrum alone is no spine: in a file's name, s1 is as often a subject.
    if not (found := {n: in_usual_chain(x) for n, x in spines.items() if {*x} - {Level.S1}}):
        raise InputError(
            f"{folder} holds no vertebrae. It needs label maps numbered as in VerSe or "
            "TotalSegmentator, or a mask or mesh for each vertebra with its level in the name."
        )
    return found


@checked
def read_bones(path: Path) -> Steps[dict[str, Mesh]]:
    """One patient's whole vertebrae, as segmented on their CT or MR.

    Parameters
    ----------
    path : Path
        A label map, a segmentation from Slicer, or a folder with a file for each vertebra.

    Returns
    -------
    Steps of dict of Mesh
        By level, in mm, in the RAS of that scan.

    Examples
    --------
    >>> from spineus.io.meshes import write_mesh
    >>> from spineus.shape import SpineModel
    >>> from spineus.steps import finish
    >>> Path("bones").mkdir()
    >>> for level, mesh in SpineModel.load(first="L3", last="L4").mean_meshes().items():
    ...     write_mesh(Path(f"bones/{level}.vtp"), mesh)
    >>> sorted(map(str, finish(read_bones(Path("bones")))))
    ['L3', 'L4']
    """
    with reading(path, "the patient's bones"):
        is_folder = path.is_dir()
    if is_folder and any(path.rglob(RESULT)):
        raise InputError(
            f"{path.name} holds the result of a fit, whose vertebrae would only confirm it. "
            "Name the bones that were segmented on the patient's CT or MR."
        )
    if is_folder:
        bones, *others = (yield from read_spines(path)).values()
        if others:
            raise InputError("The folder of bones holds several spines. Name only the patient's.")
    elif not path.name.lower().endswith(tuple(FORMATS)):
        raise InputError(
            f"{path.name} is not a label map in NIfTI, NRRD or MetaImage. "
            "For meshes, name the folder that holds one for each vertebra."
        )
    else:
        reading_it = Progress(0, "Reading the patient's bones")
        bones = yield from in_background(partial(_read_label_map, path), reading_it)
    if not bones:
        raise InputError(
            f"{path.name} holds no whole vertebrae. It must be numbered as in VerSe or "
            "TotalSegmentator, or have the levels in its segments' names."
        )
    return bones


def read_body_centres(path: Path) -> Array:
    """The centres (people, 5, 3) of L1 to L5 in RAS, from a table with a row per vertebra."""
    people: dict[str, dict[str, list[float]]] = defaultdict(dict)
    with reading(path, "a table of scan, level, x_left, y_posterior, z_superior"):
        for row in csv.DictReader(read_text(path).splitlines()):
            left, back, up = (float(row[x]) for x in ("x_left", "y_posterior", "z_superior"))
            for level in Level.in_text(row["level"], strict=False):
                people[row["scan"].strip()][level] = [-left, -back, up]
        whole = [[p[level] for level in L1_TO_L5] for p in people.values() if {*L1_TO_L5} <= {*p}]
        if len(whole) < 2 or not np.isfinite(whole).all():
            raise ValueError("it needs numbers for L1 to L5 of two scans or more")
    return np.array(whole)


def _name_of(file: Path, folder: Path) -> str:
    return re.sub(r"(\.seg)?\.\w+(\.gz)?$", "", file.relative_to(folder).as_posix(), flags=re.I)


def _bone_named(name: str) -> tuple[str, Level] | None:
    """The spine and the level that a file's name gives, if it names one bone."""
    words = re.compile(r"[^\W_]+").finditer(name, name.rfind("/") + 1)
    mentions = [(word, level) for word in words if (level := Level.of_bone(word[0]))]
    mentions = [each for each in mentions if each[1] is not Level.S1] or mentions[-1:]
    if len(mentions) != 1:
        return None
    ((word, level),) = mentions
    rest = name[: word.start()] + name[word.end() :]
    return re.sub(r"vertebrae?(?![^/]*/)", "", rest, flags=re.I).strip("/_- "), level


def _read_vertebra(parts: list[Path], level: Level) -> dict[str, Mesh]:
    """From one file, or from several where the sacrum's first segment is kept apart."""
    if meshes := [read_mesh(file) for file in parts if file.suffix.lower() in MESH_SUFFIXES]:
        return {level: Mesh.joined(meshes)}
    first, *others = map(read_itk, parts)
    mask = first.pixels.T != 0
    if mask.ndim != 3 or (first.pixels.T[mask] != first.pixels.max()).any():
        return {}  # not one vertebra: T1 also names a kind of MR image
    for other in others:
        if other.pixels.shape != first.pixels.shape:
            raise InputError("The sacrum's masks lie on different grids. Join them into one.")
        mask |= other.pixels.T != 0
    return _whole_vertebrae(mask.view(np.uint8), first.ijk_to_ras, {1: level})


def _read_label_map(file: Path) -> dict[str, Mesh]:
    if file.name.lower().endswith(".seg.nrrd"):
        segments = read_labels(file)
        if levels := {n: x for n, name in segments.names.items() if (x := Level.of_bone(name))}:
            return _whole_vertebrae(segments.labels.T, segments.ijk_to_ras, levels)
    raster = read_itk(file)
    pixels = raster.pixels.T
    if pixels.ndim != 3 or pixels.min() < 0 or pixels.max() > 255:
        return {}  # the CT itself, which these data sets keep beside their labels
    labels = pixels.astype(np.uint8)
    return _whole_vertebrae(labels, raster.ijk_to_ras, levels_of_labels(labels, raster.ijk_to_ras))


def _whole_vertebrae(labels: Array, ijk_to_ras: Array, levels: dict[int, Level]) -> dict[str, Mesh]:
    """From the head down. Labels of one level are joined, in place."""
    numbers: dict[Level, int] = {}
    for number, level in sorted(levels.items(), key=lambda each: each[1].rank):
        if numbers.setdefault(level, number) != number:
            labels[labels == number] = numbers[level]
    spacing = np.linalg.norm(ijk_to_ras[:3, :3], axis=0)
    boxes = ndimage.find_objects(labels, max(levels, default=1))
    meshes: dict[str, Mesh] = {}
    for level, number in in_usual_chain(numbers).items():
        cut = max(
            np.sum(labels.take(end, axis) == number) * spacing.prod() / spacing[axis]
            for axis in range(3)
            for end in (0, -1)
        )
        box = boxes[number - 1]
        is_whole = cut <= LARGEST_CUT_MM2
        if not box or not (is_whole or level is Level.S1):
            continue
        if np.sum(mask := labels[box] == number) * spacing.prod() > 5000:
            corner = np.eye(4)
            corner[:3, 3] = [side.start for side in box]
            mesh = surface_of(mask, ijk_to_ras @ corner)
            if is_whole or np.ptp(mesh.vertices[:, 2]) > SACRUM_TOP_MM:
                meshes[level] = mesh
    return meshes
