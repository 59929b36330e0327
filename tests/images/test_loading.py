import os
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from fewshot_studio.images import (
    Source,
    UnreadableImage,
    load_image,
    on_one_scale,
    probe,
    shared_scale,
    thumbnail,
)
from tests.support import write_image

RAMP = np.linspace(0, 1, 64 * 64).reshape(64, 64)

BREAK = "" if sys.platform == "win32" else "\n"  # Windows allows none in a name.


def pixels(path, **options):
    return np.asarray(load_image(Source(path), **options)).astype(int)


def sideways_photo(path):
    """Upright, it is 800 x 400, red on the left and blue on the right."""
    upright = Image.new("RGB", (800, 400), "blue")
    upright.paste("red", (0, 0, 400, 400))
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)
    return path


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
def test_a_sideways_photo_is_upright_for_viewer_encoder_and_thumbnail(suffix, tmp_path):
    source = Source(sideways_photo(tmp_path / f"a{suffix}"))
    for image in (load_image(source), load_image(source, 100), thumbnail(source, suffix, 64)):
        assert image.width == 2 * image.height
        assert image.getpixel((2, 2))[0] > 200 > image.getpixel((image.width - 3, 2))[0]


def test_a_heic_photo_is_read(tmp_path):
    pillow_heif.from_pillow(Image.new("RGB", (96, 64), "red")).save(path := tmp_path / "a.heic")
    probe(path)
    np.testing.assert_allclose(pixels(path), np.full((64, 96, 3), [255, 0, 0]), atol=4)


def test_a_large_jpeg_is_decoded_small_but_a_crop_stays_large_enough(tmp_path):
    path = sideways_photo(tmp_path / "a.jpg")
    assert load_image(Source(path), at_least=100).size == (200, 100)
    crop = load_image(Source(path, (0.75, 0, 0.25, 0.5)), at_least=100)
    assert min(crop.size) >= 100
    assert crop.getpixel((5, 5))[2] > 200


@given(st.tuples(*[st.floats(0, 1)] * 4))
def test_a_crops_address_leads_back_to_it(crop):
    source = Source(Path("/photos/a #1.jpg"), crop)
    assert Source.parse(str(source.address)) == source


@pytest.mark.parametrize("top", [255, 1023, 4095, 16383, 65535])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_data_of_any_depth_in_16_bits_is_scaled(top, channels, suffix, tmp_path):
    samples = np.dstack([RAMP * top] * channels).squeeze().round().astype(np.uint16)
    path = tmp_path / f"a{suffix}"
    if suffix == ".tif":
        tifffile.imwrite(path, samples, compression="lzw")
    else:
        path.write_bytes(imagecodecs.png_encode(samples))
    assert np.abs(pixels(path)[..., 0] - RAMP * 255).max() <= 1


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_colour_jpeg_2000_keeps_its_depth(dtype, tmp_path):
    samples = np.dstack([RAMP * (255 if dtype is np.uint8 else 4095)] * 3).round().astype(dtype)
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(samples, reversible=True))
    assert np.abs(pixels(tmp_path / "a.jp2")[..., 0] - RAMP * 255).max() <= 1


def test_a_dim_image_stays_dimmer_and_a_hot_pixel_does_not_blacken_it(tmp_path):
    samples = (RAMP * 2000).astype(np.uint16)
    samples[0, 0] = 65535
    tifffile.imwrite(tmp_path / "a.tif", samples)
    assert pixels(tmp_path / "a.tif")[-1, -1, 0] == pytest.approx(125, abs=2)


@pytest.mark.parametrize(
    "samples",
    [
        (29_000 + 900 * RAMP).astype(np.uint16),
        (RAMP * 9000 - 4000).astype(np.int16),
        (RAMP * 1e7).astype(np.uint32),
        np.where(RAMP == 0, np.nan, RAMP * 1e-3).astype(np.float32),
        np.where(RAMP < 0.01, -3.4e38, RAMP).astype(np.float32),
        np.dstack([RAMP] * 3),
    ],
    ids=["thermal", "signed", "32-bit", "tiny floats", "no-data", "64-bit colour"],
)
def test_scientific_data_is_visible(samples, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb" if samples.ndim > 2 else None)
    assert np.abs(pixels(tmp_path / "a.tif")[..., 0] - RAMP * 255).max() < 4


def written(folder, arrays, **options):
    for number, samples in enumerate(arrays):
        tifffile.imwrite(folder / f"{number}.tif", samples, **options)
    return [Source(folder / f"{number}.tif") for number in range(len(arrays))]


@pytest.mark.parametrize(
    "arrays",
    [
        [(RAMP * top).astype(np.uint16) for top in (1000, 4000, 16_000, 64_000)],
        [(level + 200 * RAMP).astype(np.uint16) for level in (29_000, 29_100, 29_300)],
        [(level + 200 * RAMP).astype(np.uint16) for level in (1000, 9000, 60_000)],
        [(level + RAMP).astype(np.float32) for level in (-5, -4, 3)],
        [np.dstack([RAMP * top] * 3).astype(np.uint16) for top in (1000, 4000)],
    ],
    ids=["gain", "thermal", "far apart", "floats", "colour"],
)
def test_on_one_scale_brightness_differs_and_the_faintest_image_still_shows(arrays, tmp_path):
    shown = [np.asarray(load_image(each)) for each in on_one_scale(written(tmp_path, arrays))]
    assert np.diff([each.mean() for each in shown]).min() > 7
    for each in shown:
        assert np.corrcoef(each[..., 0].ravel(), RAMP.ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    ("samples", "options"),
    [
        (RAMP.astype("f4"), {"byteorder": ">", "compression": "zlib"}),
        ((RAMP * 9000).astype("i2"), {"byteorder": ">", "compression": "lzw"}),
        (((1 - RAMP) * 65535).astype("u2"), {"photometric": "miniswhite"}),
        ((RAMP * 255 - 128).astype("i1"), {}),
        ((RAMP * 4e9).astype("u4"), {}),
    ],
)
def test_a_tiff_shows_the_same_picture_however_it_is_stored(samples, options, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", samples, **options)
    assert np.corrcoef(pixels(path)[..., 0].ravel(), RAMP.ravel())[0, 1] > 0.999


@pytest.mark.parametrize(("dtype", "mark"), [("f4", -9999), ("i2", -32768), ("u2", 65535)])
def test_a_declared_mark_for_no_data_leaves_the_contrast(dtype, mark, tmp_path):
    samples = (200 + 700 * RAMP).astype(dtype)
    samples[20:40, :20] = mark
    tifffile.imwrite(path := tmp_path / "a.tif", samples, extratags=[(42113, "s", 0, str(mark))])
    assert np.ptp(np.asarray(load_image(*on_one_scale([Source(path)])))[:, 20:]) > 150


def test_one_channel_that_kept_the_description_of_all_is_read(tmp_path):
    stack = np.stack([(RAMP * 9000).astype("u2")] * 3)
    tifffile.imwrite(tmp_path / "all.ome.tif", stack, metadata={"axes": "CYX"})
    with Image.open(tmp_path / "all.ome.tif") as image:
        image.save(tmp_path / "one.tif", tiffinfo=image.tag_v2)
    assert np.ptp(pixels(tmp_path / "one.tif")) > 100


def test_a_scale_is_widened_only_for_images_well_outside_it(tmp_path):
    arrays = [(RAMP * top).astype(np.uint16) for top in (3000, 500, 4200, 40_000)]
    first, dim, slightly_over, bright = written(tmp_path, arrays)
    scale = shared_scale([first, Source(write_image(tmp_path / "photo.jpg")), Source(tmp_path)])
    assert scale.ranges == (("uint16", 0, 4095),)
    assert shared_scale([dim, slightly_over], scale) == scale
    assert shared_scale([bright], scale).ranges == (("uint16", 0, 65535),)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "metadata": {"axes": "CYX"}},
        {"ome": True, "metadata": {"axes": "CYX"}, "photometric": "minisblack"},
        {"metadata": None, "photometric": "minisblack"},
        {"photometric": "minisblack", "planarconfig": "separate"},
    ],
    ids=["ImageJ", "OME", "bare pages", "bands"],
)
def test_every_channel_shows_in_a_colour_of_its_own(options, count, dtype, tmp_path):
    arrays = [(one[:, None, None] * RAMP * 250).astype(dtype) for one in np.eye(count)]
    sources = on_one_scale(written(tmp_path, arrays, **options))
    corners = [load_image(source).getpixel((63, 63)) for source in sources]
    assert len(set(corners)) == count
    assert min(map(max, corners)) > 60


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.filterwarnings("ignore:Truncated File Read")
@pytest.mark.parametrize("kind", ["imagej", "ome"])
@pytest.mark.parametrize("share", [0.55, 0.8, 0.9])
def test_a_file_that_is_cut_after_its_first_channel_is_refused(share, kind, dtype, tmp_path):
    planes = np.random.default_rng(0).integers(0, 255, (2, 100, 100), dtype)
    tifffile.imwrite(file := tmp_path / "a.tif", planes, metadata={"axes": "CYX"}, **{kind: True})
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(UnreadableImage, match=r"truncated|damaged"):
        pixels(file)


def test_of_a_film_a_stack_or_a_document_only_the_first_picture_shows(tmp_path):
    stack = np.zeros((2, 4, 3, 8, 8), np.uint8)
    stack[0, 0] = np.array([10, 20, 30])[:, None, None]
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TZCYX"})
    tifffile.imwrite(tmp_path / "b.tif", stack[0, 0], imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(tmp_path / "c.tif", stack[0, 0], photometric="minisblack", subfiletype=2)
    found = [pixels(tmp_path / f"{name}.tif")[0, 0].tolist() for name in "abc"]
    assert found == [[10, 20, 30], [10, 10, 10], [10, 10, 10]]


@pytest.mark.parametrize("ink", [0, 255])
def test_two_drawings_on_transparency_differ(ink, tmp_path):
    for shape in ("ellipse", "rectangle"):
        drawing = Image.new("RGBA", (32, 32), (ink, ink, ink, 0))
        getattr(ImageDraw.Draw(drawing), shape)((4, 4, 28, 28), fill=(ink, ink, ink, 255))
        drawing.save(tmp_path / f"{shape}.png")
    assert np.abs(pixels(tmp_path / "ellipse.png") - pixels(tmp_path / "rectangle.png")).max() > 150


@pytest.mark.parametrize("name", ["a.PNG", "a.tif", "a.nef", "no suffix", f"a{BREAK}#é'.jpg"])
def test_files_are_read_by_content(name, tmp_path):
    path = write_image(tmp_path / "x.jpg").rename(tmp_path / name)
    probe(path)
    assert pixels(path).shape == (40, 48, 3)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "gif", "bmp", "avif", "jp2"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.95])
def test_a_truncated_file_is_refused_by_probe_and_loader(suffix, share, tmp_path):
    path = write_image(tmp_path / f"a.{suffix}", size=(160, 120))
    probe(path)
    os.truncate(path, int(path.stat().st_size * share))
    for check in (probe, pixels):
        with pytest.raises(UnreadableImage, match=r"truncated|damaged"):
            check(path)


def test_a_photo_with_a_video_appended_is_whole(tmp_path):
    path = write_image(tmp_path / "motion.jpg")
    path.write_bytes(path.read_bytes() + b"ftypmp42" * 100)
    probe(path)
    assert pixels(path).shape == (40, 48, 3)


@pytest.mark.skipif(sys.platform == "win32", reason="needs pipes and links")
def test_each_unreadable_file_has_its_reason(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "not an image").write_text("<html>Not found</html>")
    (tmp_path / "leads nowhere").symlink_to("gone")
    os.mkfifo(tmp_path / "not a regular file")
    for path in [*tmp_path.iterdir(), tmp_path / "does not exist"]:
        with pytest.raises(UnreadableImage, match=path.name):
            probe(path)


def png_claiming(path, width, height):
    data = bytearray(write_image(path).read_bytes())
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    return path


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [18_000, 100_000])
def test_an_image_over_the_limit_is_refused_from_its_header(side, tmp_path):
    for check in (probe, pixels):
        with pytest.raises(UnreadableImage, match="limit of 300 megapixels"):
            check(png_claiming(tmp_path / "a.png", side, side))


def test_a_200_megapixel_photo_is_read(tmp_path):
    Image.new("L", (16_320, 12_240), 90).save(tmp_path / "a.jpg")
    assert load_image(Source(tmp_path / "a.jpg"), at_least=224).getpixel((0, 0)) == (90, 90, 90)


def test_a_thumbnail_is_shared_by_threads_and_outlives_its_file(tmp_path):
    source = Source(write_image(tmp_path / "a.png", size=(300, 200)))
    with ThreadPoolExecutor(8) as pool:
        sizes = set(pool.map(lambda _: thumbnail(source, "../a/b", 90).size, range(16)))
    source.path.unlink()
    assert sizes == {thumbnail(source, "../a/b", 90).size} == {(90, 60)}


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("is_planar", [False, True])
def test_a_band_beside_red_green_and_blue_is_blended_in(dtype, is_planar, tmp_path):
    def read(level, **options):
        bands = np.full((8, 8, 4), (10, 250, 90, level), dtype)
        layout = {"planarconfig": "separate" if is_planar else "contig", "extrasamples": [0]}
        bands = np.moveaxis(bands, -1, 0) if is_planar else bands
        tifffile.imwrite(tmp_path / "a.tif", bands, photometric="rgb", **layout, **options)
        return pixels(tmp_path / "a.tif")

    assert np.abs(read(20) - read(200)).max() > 50
    selection = {"extratags": [(34377, "B", 4, b"8BIM")]}
    assert np.array_equal(read(20, **selection), read(200, **selection))


def test_padding_beside_red_green_and_blue_is_no_band(tmp_path):
    Image.new("RGB", (8, 8), (10, 250, 90)).convert("RGBX").save(tmp_path / "a.tif")
    masked = np.full((8, 8, 4), (10, 250, 90, 255), np.uint8)
    masked[-1, -1, 3] = 0
    tifffile.imwrite(tmp_path / "b.tif", masked, photometric="rgb", extrasamples=[0])
    assert [pixels(tmp_path / f"{n}.tif")[0, 0].tolist() for n in "ab"] == [[10, 250, 90]] * 2


@pytest.mark.parametrize(("dtype", "mark"), [("f4", -9999), ("i2", -9999), ("i2", -32768)])
def test_a_usual_mark_for_no_data_needs_no_declaring(dtype, mark, tmp_path):
    tile = np.arange(256).reshape(16, 16).astype(dtype)
    tile[:4] = mark
    tifffile.imwrite(tmp_path / "a.tif", tile)
    tifffile.imwrite(tmp_path / "b.tif", tile, extratags=[(42113, "s", 0, str(mark))])
    assert np.array_equal(pixels(tmp_path / "a.tif"), pixels(tmp_path / "b.tif"))


@pytest.mark.parametrize(("dpi", "first"), [(150, [10, 10, 10]), (72, [10, 20, 30])])
def test_grey_pages_of_the_size_of_paper_are_no_channels(dpi, first, tmp_path):
    page, *rest = (Image.new("L", (1240, 1754), level) for level in (10, 20, 30))
    page.save(tmp_path / "a.tif", save_all=True, append_images=rest, dpi=(dpi, dpi))
    assert pixels(tmp_path / "a.tif")[0, 0].tolist() == first
