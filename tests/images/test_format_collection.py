"""The 119 files from public test suites, against what is known about each."""

import json
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image, ImageOps

from fewshot_studio.images import Source, UnreadableImage, load_image, probe, upright_size
from tests.support import shared


def load(name, size=None):
    image = load_image(Source(shared("formats") / name), at_least=size and min(size))
    return image.resize(size, Image.Resampling.BOX) if size else image


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def plainly(name):
    with Image.open(shared("formats") / name) as image:
        return ImageOps.exif_transpose(image)


@pytest.fixture(scope="module")
def collection():
    """Each readable file's image and expectations, and each refused file's reason."""
    read, refused = {}, {}
    for name, expected in json.loads(shared("formats/expected.json").read_text()).items():
        try:
            probe(shared("formats") / name)
            read[name] = load(name), expected
        except UnreadableImage as error:
            refused[name] = str(error)
    return read, refused


def of_kind(collection, kind):
    found = {n: image for n, (image, e) in collection[0].items() if e["naive_load"] == kind}
    assert found
    return found.items()


def test_all_but_two_at_most_are_read_at_their_upright_size(collection):
    read, refused = collection
    assert len(read) + len(refused) == 119
    assert "bitfields" in refused["bmpsuite/rgb32bf.bmp"]
    assert "[raw]" in refused.get("tinydng/colorchart.dng", "[raw]")
    assert len(refused) <= 2
    for name, (image, expected) in read.items():
        assert image.mode == "RGB"
        assert list(image.size) == (expected["upright_size"] or list(image.size)), name


def test_files_without_a_trap_look_as_pillow_shows_them(collection):
    for name, image in of_kind(collection, "right"):
        assert difference(image, plainly(name).convert("RGB")) < 3, name


def test_transparent_files_lie_on_white(collection):
    for name, image in of_kind(collection, "wrong-alpha"):
        drawing = plainly(name).convert("RGBA")
        on_white = Image.alpha_composite(Image.new("RGBA", drawing.size, "white"), drawing)
        assert difference(image, on_white.convert("RGB")) < 1.5, name


def test_deep_files_keep_their_order_of_brightness_and_can_be_seen(collection):
    for name, image in of_kind(collection, "wrong-depth"):
        samples, shown = np.asarray(plainly(name), float), np.asarray(image)[..., 0]
        assert np.corrcoef(samples.ravel(), shown.ravel())[0, 1] > 0.99, name
        assert np.ptp(shown) >= 64, name


@pytest.mark.parametrize(
    ("first", "second", "most"),
    [
        ("image-tiff/minisblack-1c-16b.tiff", "image-tiff/minisblack-1c-8b.tiff", 1),
        ("image-tiff/rgb-3c-16b.tiff", "image-tiff/rgb-3c-8b.tiff", 1),
        ("image-tiff/cmyk-3c-8b.tiff", "image-tiff/rgb-3c-8b.tiff", 0.1),
        ("pillow/pil_sample_cmyk.jpg", "pillow/pil_sample_rgb.jpg", 5),
        ("libjpeg/testimgari.jpg", "libjpeg/testorig.jpg", 0.5),
        ("libjpeg/testorig12.jpg", "libjpeg/testorig.jpg", 3),
        ("pillow/g4_orientation_6.tif", "pillow/g4_orientation_1.tif", 1),
        ("pillow/rot0mir0.avif", "pillow/rot1mir0.avif", 10),  # Their captions differ.
        ("pngsuite/g03n2c08.png", "pngsuite/g25n2c08.png", 8),
        ("libavif/colors_hdr_rec2020.avif", "libavif/colors_sdr_srgb.avif", 16),
    ],
)
def test_two_encodings_of_one_picture_agree(first, second, most):
    assert difference(load(first), load(second)) < most


@pytest.mark.parametrize("turn", range(9))
def test_every_exif_turn_comes_out_upright(turn):
    name = f"exif-orientation/Landscape_{turn}.jpg"
    upright = load("exif-orientation/Landscape_1.jpg", (450, 300))
    assert difference(load(name, (450, 300)), upright) < 2
    assert upright_size(Source(shared("formats") / name)) == (1800, 1200)


@pytest.mark.parametrize(
    ("name", "colour"),
    [("sharp/fogra-0-100-100-0.tif", (227, 6, 20)), ("sharp/prophoto.png", (117, 160, 210))],
)
def test_colour_profiles_are_applied(name, colour):
    assert load(name).getpixel((0, 0)) == pytest.approx(colour, abs=2)


def test_a_drone_jpg_that_opens_as_mpo_is_a_photo(tmp_path):
    path = tmp_path / "DJI_0001.JPG"
    path.write_bytes(shared("formats/pillow/frozenpond.mpo").read_bytes())
    probe(path)
    assert load_image(Source(path)).size == (640, 480)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_file_cut_in_half_passes_for_whole(collection, tmp_path):
    """A file may still be read if its first frame is all there."""
    for name, (whole, _) in collection[0].items():
        if name == "sharp/fogra-0-100-100-0.tif":
            continue  # The cut takes only its colour profile, which goes unnoticed.
        data = (shared("formats") / name).read_bytes()
        cut = tmp_path / name.replace("/", "-")
        cut.write_bytes(data[: len(data) // 2])
        with suppress(UnreadableImage):
            assert load_image(Source(cut)).tobytes() == whole.tobytes(), name
