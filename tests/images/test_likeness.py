import csv
from itertools import pairwise

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw

from benchmarks import image_sets
from benchmarks.same_picture import EDITS
from fewshot_studio.images import Source, load_image
from fewshot_studio.images.likeness import is_same_picture, signature
from tests.support import shared


def scene(seed=0):
    blots = np.random.default_rng(seed).integers(60, 190, (9, 12, 3), np.uint8)
    return Image.fromarray(blots).resize((480, 360), Image.Resampling.BICUBIC)


def with_animal(picture):
    ImageDraw.Draw(picture).ellipse((200, 150, 222, 166), (25, 20, 20))
    return picture


@pytest.fixture
def same(tmp_path):
    def save(picture, taken):
        exif = Image.Exif()
        if taken:
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2020:01:01 {taken}"
        picture.save(tmp_path / "picture.jpg", exif=exif, quality=85)
        return tmp_path / "picture.jpg"

    def same(old, new, times=(None, None)):
        return is_same_picture(signature(save(old, times[0])), save(new, times[1]))

    return same


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_picture_is_the_same_and_an_edited_other_is_not(edit, same):
    assert same(scene(), EDITS[edit](scene()))
    assert not same(scene(), EDITS[edit](scene(1)))


def test_a_frame_of_the_same_scene_with_a_small_animal_is_another_picture(same):
    assert not same(scene(), with_animal(scene()))
    assert not same(with_animal(scene()), scene())


def test_the_capture_time_decides_close_cases(same):
    darker = EDITS["darker"](scene())
    assert not same(scene(), darker, ("10:00:00", "10:00:01"))
    assert same(scene(), darker, ("10:00:00", None))
    assert same(scene(), scene(), ("10:00:00", "11:00:00"))  # Only the clock was corrected.
    assert same(with_animal(scene()), scene(), ("10:00:00", "10:00:00"))  # A spot was healed.
    assert not same(scene(), scene(1), ("10:00:00", "10:00:00"))


def test_plain_pictures_are_told_apart_by_colour(same):
    red, green = (Image.new("RGB", (40, 40), colour) for colour in ((200, 40, 40), (40, 120, 40)))
    assert same(red, red.resize((20, 20)))
    assert not same(red, green)


def test_real_camera_trap_frames_of_another_class_are_other_pictures(same):
    shared("data/camtrap-tundra.zip")
    folder = image_sets.folder("camtrap-tundra")
    with (folder.with_name("camtrap-tundra-truth.csv")).open() as table:
        rows = list(csv.DictReader(table))
    changes = [(a, b) for a, b in pairwise(rows) if a["label"] != b["label"]][::4]
    assert changes
    for pair in changes:
        old, new = (load_image(Source(folder / row["path"]), at_least=180) for row in pair)
        assert not same(old, new)
        assert same(old, EDITS["darker"](old))


def test_one_speck_on_a_dark_ground_is_not_taken_for_another(same):
    def speck(seed):
        random, picture = np.random.default_rng(seed), Image.new("RGB", (300, 300), (20, 20, 20))
        for _ in range(3):
            (x, y), (wide, high) = random.normal(150, 4, 2), random.uniform(3, 10, 2)
            ImageDraw.Draw(picture).ellipse((x - wide, y - high, x + wide, y + high), "silver")
        return picture

    assert same(speck(0), EDITS["darker"](speck(0)))
    assert sum(same(speck(seed), speck(seed + 1)) for seed in range(20)) == 0


@pytest.mark.parametrize("edit", ["re-saved", "more contrast", "more colour"])
def test_a_bird_in_a_plain_sky_is_the_same_after_an_edit(edit, same):
    fade = np.linspace(0, 12, 600)[:, None, None] + np.zeros((600, 800, 3))
    sky = Image.fromarray(np.add(fade, (110, 160, 225)).astype(np.uint8))
    ImageDraw.Draw(sky).ellipse((380, 280, 420, 300), (25, 20, 20))
    assert same(sky, EDITS[edit](sky))


def letter(name, body=0):
    page, words = Image.new("L", (620, 877), 255), np.random.default_rng(body)
    draw = ImageDraw.Draw(page)
    draw.text((50, 100), f"Dear {name},", font_size=13)
    for line in range(24):
        text = " ".join(words.choice(["order", "payment", "within", "days", "of", "the"], 14))
        draw.text((50, 190 + 22 * line), text, font_size=13)
    return page


@pytest.mark.parametrize("name", ["Max Sandberg", "Ulf Wallgren", "Bo Ek"])
def test_a_form_letter_to_someone_else_is_another_picture(name, same):
    assert not same(letter("Ada Lindgren"), letter(name))
    assert same(letter(name), letter(name).resize((800, 1132)))


def test_documents_with_one_cover_sheet_are_told_apart_by_their_other_pages(tmp_path):
    def scan(*bodies, edit=lambda page: page):
        cover, *rest = (edit(letter("all", body)) for body in (0, *bodies))
        cover.save(file := tmp_path / "a.tif", save_all=True, append_images=rest, dpi=(100, 100))
        return file

    old = signature(scan(1))
    assert all(is_same_picture(old, scan(1, edit=EDITS[edit])) for edit in ("turned", "darker"))
    assert not any(is_same_picture(old, scan(*bodies)) for bodies in ([], [2], [1, 2]))


def test_a_product_on_white_may_be_retouched(same):
    photo = Image.new("RGB", (800, 600), "white")
    photo.paste(scene(), (160, 120))
    healed = photo.copy()
    ImageDraw.Draw(healed).rectangle((152, 300, 160, 310), (150, 150, 150))
    assert same(photo, healed)


def test_a_blank_back_and_a_thumbnail_are_no_pages(tmp_path):
    page, file = letter("all"), tmp_path / "a.tif"
    rest = [Image.new("L", page.size, 250), page.reduce(4)]
    page.save(file, save_all=True, append_images=rest, dpi=(100, 100))
    old = signature(file)
    page.save(file)
    assert is_same_picture(old, file)
