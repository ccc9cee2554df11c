import json

import numpy as np
import pytest

from spineus.cli.main import main
from spineus.errors import InputError
from spineus.io import Segment, write_image, write_segmentation
from spineus.io.meshes import read_mesh, write_mesh
from spineus.io.spines import read_bones, read_spines
from spineus.shape import Level, SpineModel, similarity
from spineus.shape.mesh import surface_of
from spineus.steps import finish

LUMBAR = Level.usual("L1", "L5")
TO_RAS = np.diag([2.0, 2, 2, 1])


def stacked(numbers):
    """Blocks the size of vertebrae, labelled from the head down."""
    labels = np.zeros((16 * len(numbers) + 4, 24, 24), np.uint8)
    for index, number in enumerate(reversed(numbers)):
        labels[16 * index + 3 : 16 * index + 16, 1:23, 1:23] = number
    return labels


def heights(spine):
    return {level: round(mesh.vertices[:, 2].mean()) for level, mesh in spine.items()}


def test_every_layout_of_label_maps_gives_the_same_spine(tmp_path):
    for folder in ("verse/sub-1", "total/segmentations"):
        (tmp_path / folder).mkdir(parents=True)
    verse = stacked([20, 21, 22, 23, 24])
    write_image(tmp_path / "verse/sub-1/sub-1_seg-vert_msk.nrrd", verse, TO_RAS)
    write_image(tmp_path / "verse/sub-1/sub-1_ct.nrrd", verse.astype("i2") * 50 - 1000, TO_RAS)
    write_image(tmp_path / "total-1.nrrd", stacked([22, 21, 20, 19, 18]), TO_RAS)
    write_image(tmp_path / "total-2.nrrd", stacked([31, 30, 29, 28, 27]), TO_RAS)
    write_image(tmp_path / "mr_T1_labels.nrrd", verse, TO_RAS)
    segments = [Segment(f"{level} vertebra", (1, 1, 1)) for level in LUMBAR[::-1]]
    write_segmentation(tmp_path / "slicer.seg.nrrd", stacked([5, 4, 3, 2, 1]), TO_RAS, segments)
    parts = {f"vertebrae_{x}": n for n, x in enumerate([*LUMBAR, "T4"], 20)} | {"liver": 20}
    for name, number in parts.items():
        mask = (verse == number).astype(np.uint8)
        write_image(tmp_path / f"total/segmentations/{name}.nrrd", mask, TO_RAS)
    spines = finish(read_spines(tmp_path))
    expected = dict(zip(LUMBAR, (146, 114, 82, 50, 18), strict=True))
    assert [heights(spine) for spine in spines.values()] == [expected] * 6


@pytest.mark.parametrize("numbers", [(23, 24, 26), (19, 18, 92), (28, 27, 25), (28, 27, 26)])
def test_the_sacrum_is_read_under_each_numbering(tmp_path, numbers):
    write_image(tmp_path / "a.nrrd", stacked(numbers), TO_RAS)
    assert heights(finish(read_spines(tmp_path))["a"]) == {"L4": 82, "L5": 50, "S1": 18}


@pytest.mark.parametrize("layout", ["segments", "masks", "meshes"])
@pytest.mark.parametrize("names", [("sacrum", "sacrum"), ("S1", "S1"), ("S1", "sacrum")], ids=str)
def test_a_named_sacrum_is_read_whole_even_if_its_first_segment_is_apart(tmp_path, layout, names):
    names = ["vertebrae_L5", *(x.replace("S1", "vertebrae_S1") for x in dict.fromkeys(names))]
    labels = stacked([1, 2, len(names)])
    labels[16:19] = labels[19]
    if layout == "segments":
        segments = [Segment(name, (1, 1, 1)) for name in names]
        write_segmentation(path := tmp_path / "a.seg.nrrd", labels, TO_RAS, segments)
    else:
        for number, name in enumerate(names, 1):
            if layout == "masks":
                write_image(tmp_path / f"{name}.nrrd", (labels == number).astype("u1"), TO_RAS)
            else:
                write_mesh(tmp_path / f"{name}.vtp", surface_of(number == labels.T, TO_RAS))
        path = tmp_path
    bones = finish(read_bones(path))
    assert {*bones} == {"L5", "S1"}
    assert np.ptp(bones["S1"].vertices[:, 2]) == pytest.approx(58, abs=2)


@pytest.mark.parametrize(
    ("numbers", "levels"),
    [
        ((24, 26), "L5 S1"),
        ((19, 20), "T12 L1"),
        ((17, 18, 19), "T10 T11 T12"),
        ((20, 19), "L3 L4"),
        ((33, 32, 31), "T11 T12 L1"),
        (range(34, 21, -1), " ".join(Level.usual("T1", "L1"))),
        ((31, 30, 29, 28, 27, 26, 25), "L1 L2 L3 L4 L5 S1"),
        ((19, 28, 20, 21), "L1 L2"),
        ((23, 24, 25, 26), "L4 L5"),
    ],
)
def test_any_stretch_of_a_label_map_shows_its_numbering(tmp_path, numbers, levels):
    write_image(tmp_path / "a.nrrd", stacked(numbers), TO_RAS)
    assert [*finish(read_bones(tmp_path / "a.nrrd"))] == levels.split()


def test_a_chest_is_not_taken_for_a_loin_that_has_the_same_numbers(tmp_path):
    write_image(tmp_path / "a.nrrd", stacked(range(35, 25, -1)), np.diag([1.6, 1.6, 1.6, 1]))
    assert (*finish(read_bones(tmp_path / "a.nrrd")),) == Level.usual("T1", "T9")


def test_meshes_that_slicer_exported_under_its_segments_names_are_one_spine(tmp_path):
    mesh = SpineModel.load().mean_meshes()["L5"]
    for name in ("L4 vertebra", "L5 vertebra", "Sacrum"):
        write_mesh(tmp_path / f"Segmentation_{name}.vtp", mesh)
    assert {*finish(read_bones(tmp_path))} == {"L4", "L5", "S1"}


def test_a_sacrum_may_be_cut_by_the_scans_border_if_its_top_is_there(tmp_path):
    labels = stacked([24, 26, 26, 26])
    labels[3:48] = labels[3]
    for lowest, levels in ((5, ["L5", "S1"]), (20, ["L5"])):
        write_image(tmp_path / "a.nrrd", labels[lowest:], TO_RAS)
        assert [*finish(read_bones(tmp_path / "a.nrrd"))] == levels


def test_a_subject_named_s1_is_no_sacrum(tmp_path):
    write_image(tmp_path / "s1.nrrd", stacked([22, 23]), TO_RAS)
    write_image(tmp_path / "s1_liver.nrrd", stacked([1]), TO_RAS)
    assert {name: [*x] for name, x in finish(read_spines(tmp_path)).items()} == {"s1": ["L3", "L4"]}


@pytest.mark.parametrize(("name", "remedy"), [("typo", "Check the path"), ("L3.vtp", "the folder")])
def test_bones_that_are_no_label_map_or_folder_are_refused(tmp_path, name, remedy):
    write_mesh(tmp_path / "L3.vtp", SpineModel.load().mean_meshes()["L3"])
    with pytest.raises(InputError, match=remedy):
        finish(read_bones(tmp_path / name))


def test_a_vertebra_cut_by_the_scans_border_is_left_out(tmp_path):
    write_image(tmp_path / "a.nrrd", stacked([20, 21, 22, 23, 24])[8:], TO_RAS)
    assert tuple(finish(read_spines(tmp_path))["a"]) == LUMBAR[:4]


def test_a_folder_with_no_vertebrae_is_refused(tmp_path):
    write_image(tmp_path / "a.nrrd", stacked([1, 2, 3]), TO_RAS)
    with pytest.raises(InputError, match="no vertebrae"):
        finish(read_spines(tmp_path))


def test_vertebral_bodies_alone_make_no_model(tmp_path, capsys):
    for person in "abc":
        write_image(tmp_path / f"{person}.nrrd", stacked([20, 21, 22, 23, 24]), TO_RAS)
    assert main(["build-model", tmp_path, "--out", tmp_path / "out"]) == 2
    assert "no canal" in capsys.readouterr().err


def test_meshes_are_lps_on_disk_and_come_back_in_ras(tmp_path):
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    mesh = SpineModel.load().mean_meshes()["L1"]
    write_mesh(tmp_path / "L1.vtp", mesh)
    reader = vtkXMLPolyDataReader(file_name=str(tmp_path / "L1.vtp"))
    reader.Update()
    assert reader.GetOutput().GetPoint(9) == pytest.approx(mesh.vertices[9] * (-1, -1, 1))
    assert read_mesh(tmp_path / "L1.vtp").vertices.mean(0) == pytest.approx(mesh.vertices.mean(0))


def test_a_damaged_mesh_is_refused_in_one_message(tmp_path, capfd):
    (tmp_path / "a-L1.vtp").write_text("<VTKFile")
    assert main(["build-model", tmp_path, "--out", tmp_path / "out"]) == 2
    assert len(capfd.readouterr().err.splitlines()) == 1


def test_a_model_built_from_meshes_in_any_axes_recovers_the_mean_spine(tmp_path):
    source, rng = SpineModel.load(), np.random.default_rng(0)
    weights = rng.normal(size=(5, 8)) / 2
    for person, sign, levels in (("a", 1, LUMBAR), ("b", -1, LUMBAR), ("jane", 0, LUMBAR[1:4])):
        poses = similarity.exp(np.append(rng.normal(size=6) * 2, 0)) @ source.poses(np.zeros(0))
        for level in levels:
            mesh = source.instance(sign * weights, poses)[level]
            write_mesh(tmp_path / f"{person}_{level}.vtp", mesh)
    assert main(["build-model", tmp_path, "--out", tmp_path / "out"]) == 0

    built = SpineModel.load(tmp_path / "out/spine-model.npz")
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert result["vertebrae"] == {"L1": 2, "L2": 3, "L3": 3, "L4": 3, "L5": 2}
    assert "jane" not in str(result)
    assert "jane" not in str(np.load(tmp_path / "out/spine-model.npz")["header"])
    volumes = [[m.mean_meshes()[level].volume() for level in LUMBAR] for m in (built, source)]
    assert volumes[0] == pytest.approx(volumes[1], rel=0.06)
    lengths = [[np.linalg.norm(j.mean[:3, 3]) for j in m.joints] for m in (built, source)]
    assert lengths[0] == pytest.approx(lengths[1], abs=1)
    few, *_, many = result["quality"]
    assert few["compactness"] < many["compactness"] == pytest.approx(1)
    assert few["generalisation_mm"] > many["generalisation_mm"] < 0.6
