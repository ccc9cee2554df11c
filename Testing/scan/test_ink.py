"""What is drawn over the echoes reaches neither the analysis nor our pictures."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from spineus.arrays import box_around
from spineus.cli.main import main
from spineus.io import read_scan
from spineus.scan import Kind, find_field, make_picture, make_scan
from spineus.segmentation import segment
from spineus.simulation import sample_frame, sample_volume
from spineus.steps import finish

WHITE, YELLOW, PALE_BLUE, GREY = (255, 255, 255), (255, 255, 0), (120, 220, 255), (205, 205, 205)
NAME_AT = (30, 170)


@pytest.fixture(scope="module")
def clean():
    """Dim enough for white ink to stand out on its bone."""
    return (0.75 * sample_frame().scan.pixels[0]).astype(np.uint8)


def written(pixels, ink, size=16, name="DOE, Jane 1984"):
    image = Image.fromarray(pixels).convert("RGB")
    ImageDraw.Draw(image).text(NAME_AT, name, ink, ImageFont.load_default(size))
    return image


def analysed(image):
    scan = make_scan(np.asarray(image)[None])
    return find_field(scan, "+j").planes_of(scan, slice(None))[0].astype(float)


def legibility(pixels, clean, size=16):
    """The correlation of the letters' upright edges with the picture's."""
    letters = np.asarray(written(0 * clean, WHITE, size).convert("L"), float)
    left, top, right, bottom = Image.fromarray(letters > 0).getbbox()
    edges = [np.diff(each[top:bottom, left:right]).ravel() for each in (letters, pixels)]
    return abs(np.corrcoef(edges)[0, 1])


@pytest.mark.parametrize("size", [11, 16, 30])
@pytest.mark.parametrize("ink", [WHITE, GREY, YELLOW, PALE_BLUE])
def test_a_name_over_the_echoes_cannot_be_read(clean, ink, size):
    image = written(clean, ink, size)
    assert legibility(np.asarray(image.convert("L"), float), clean, size) > 0.8
    pixels = analysed(image)
    assert legibility(pixels, clean, size) < 0.15
    np.testing.assert_array_equal(pixels[: NAME_AT[1] - 10], clean[: NAME_AT[1] - 10])


@pytest.mark.parametrize("ink", [WHITE, YELLOW])
def test_a_compressed_name_cannot_be_read(clean, ink):
    written(clean, ink).save(file := io.BytesIO(), "JPEG", quality=80)
    assert legibility(analysed(Image.open(file)), clean) < 0.2


def test_a_name_on_one_frame_of_a_clip_is_painted_over_and_the_scan_is_left_alone(clean):
    pixels = np.stack([clean] * 30)
    pixels[7] = written(clean, WHITE).convert("L")
    scan = make_scan(pixels.copy(), kind=Kind.STACK)
    assert legibility(find_field(scan).planes_of(scan, slice(7, 8))[0] * 1.0, clean) < 0.15
    np.testing.assert_array_equal(scan.pixels, pixels)


@pytest.mark.parametrize("ink", [WHITE, YELLOW])
def test_callipers_on_the_process_and_an_arrow_in_its_shadow_change_nothing(clean, ink):
    def analyse(image):
        scan = make_scan(np.asarray(image)[None]).with_spacing(sample_frame().scan.spacing[1])
        field = find_field(scan)
        process = finish(segment(scan, field=field)).frames[0].process
        return process, make_picture(scan, field, 0.4).pixels

    image = Image.fromarray(clean).convert("RGB")
    process, picture = analyse(image)
    (x, y), draw = process.pixel.round(), ImageDraw.Draw(image)
    draw.line((x - 8, y, x + 8, y), ink, 2)
    draw.line((x, y - 8, x, y + 8), ink, 2)
    draw.line((x, y + 60, x + 70, y + 60), ink, 3)
    draw.polygon((x - 6, y + 60, x + 5, y + 54, x + 5, y + 66), ink)
    marked, marked_picture = analyse(image)
    assert marked.pixel == pytest.approx(process.pixel, abs=2)
    assert marked.confidence == pytest.approx(process.confidence, abs=0.05)
    assert np.abs(marked_picture - picture).max() < 0.35


@pytest.mark.parametrize("folder", ["data/training/leg-bones", "cases/real-bone"])
def test_real_bone_is_never_taken_for_ink(shared, folder):
    for path in sorted((shared / folder).glob("*[0-9].png")):
        scan = read_scan(path)
        np.testing.assert_array_equal(analysed(scan.pixels[0]), scan.pixels[0], path.name)


@pytest.mark.parametrize("command", ["segment", "enhance"])
def test_the_pictures_that_we_write_do_not_show_the_name(clean, tmp_path, command):
    def shown(image, out):
        image.save(tmp_path / "a.png")
        assert main([command, tmp_path / "a.png", "--spacing", 0.15, "--out", tmp_path / out]) == 0
        overlay = Image.open(tmp_path / out / "overlay.png").convert("L")
        return np.asarray(overlay, float)[:, : overlay.height * 2 // 3]

    brightened = shown(written(clean, WHITE), "named") - shown(Image.fromarray(clean), "clean")
    assert (brightened > 120).sum() < 20


@pytest.mark.parametrize("command", ["segment", "enhance"])
@pytest.mark.parametrize(("size", "grey"), [(7, 255), (8, 170), (9, 120), (11, 100)])
def test_a_name_too_small_or_faint_to_be_found_cannot_be_read_in_our_pictures(
    clean, tmp_path, command, size, grey
):
    image = written(clean, (grey,) * 3, size)
    assert legibility(analysed(image), clean, size) > 0.5
    image.save(tmp_path / "a.png")
    assert main([command, tmp_path / "a.png", "--spacing", 0.15, "--out", tmp_path / "out"]) == 0
    overlay = Image.open(tmp_path / "out/overlay.png").convert("L")
    first = overlay.crop((0, 0, overlay.height * image.width // image.height, overlay.height))
    assert legibility(np.asarray(first.resize(image.size), float), clean, size) < 0.2


@pytest.mark.parametrize("corner", [(2, 2), (60, 60)], ids=["beside the field", "on the echoes"])
def test_a_name_on_every_slice_of_a_volume_cannot_be_read(corner):
    volume = finish(sample_volume()).scan
    letters = Image.new("L", volume.pixels.shape[:0:-1])
    ImageDraw.Draw(letters).text(corner, "DOE, Jane", 255, ImageFont.load_default(14))
    letters = np.asarray(letters)
    scan = replace(volume, pixels=np.maximum(volume.pixels, letters))
    field, unwritten = find_field(scan), find_field(volume)
    shown = field.stored(field.planes_of(scan, slice(None))).mean(axis=0)
    rows, columns = box_around(letters > 0)
    edges = [np.diff(each[np.ix_(rows, columns)] * 1.0).ravel() for each in (letters, shown)]
    assert abs(edges[0] @ edges[1]) < 0.03 * edges[0] @ edges[0]
    assert (field.beam, field.doubts) == (unwritten.beam, unwritten.doubts)
    assert unwritten.retouched is None
