"""How well a retouched picture is told from a different one: `python -m benchmarks.same_picture`.

No file keeps its capture time here, so the pixels alone decide.
"""

import csv
import tempfile
from itertools import pairwise
from pathlib import Path

from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from benchmarks import image_sets
from fewshot_studio.images import find_files, load_image
from fewshot_studio.images.likeness import is_same_picture, signature
from fewshot_studio.images.source import Source

EDITS = {
    "re-saved": lambda image: image,
    "halved": lambda image: image.resize((image.width // 2, image.height // 2)),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "darker": lambda image: ImageEnhance.Brightness(image).enhance(0.7),
    "more contrast": lambda image: ImageEnhance.Contrast(image).enhance(1.3),
    "more colour": lambda image: ImageEnhance.Color(image).enhance(1.5),
    "grey": ImageOps.grayscale,
    "sharpened": lambda image: image.filter(ImageFilter.SHARPEN),
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "trimmed": lambda image: ImageOps.crop(image, min(image.size) // 50),
    "cropped": lambda image: image.crop((image.width // 5, 0, image.width, image.height * 0.9)),
}


def on_dark_ground(picture):
    """Small and centred, as a cell is under a fluorescence microscope."""
    small = ImageOps.invert(ImageOps.pad(picture.convert("RGB"), (140, 140), color="white"))
    return ImageOps.expand(small, 80)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "new.jpg")

        def same(old, picture):
            picture.save(file, quality=75)
            return is_same_picture(old, file)

        for name in ("camtrap-tundra", "flowers", "kolektor", "plankton"):
            paths = list(find_files([folder := image_sets.folder(name)]))
            some = paths[:: len(paths) // 15][:15]
            pairs = [(signature(path), load_image(Source(path))) for path in some]
            kept = {n: sum(same(s, edit(p)) for s, p in pairs) for n, edit in EDITS.items()}
            print(f"{name}: {sum(kept.values())} of {15 * len(EDITS)} edits keep their label")
            print("  lost:", {name: 15 - count for name, count in kept.items() if count < 15})
            if name == "camtrap-tundra":
                with folder.with_name(f"{name}-truth.csv").open() as table:
                    truth = {folder / r["path"]: r["label"] for r in csv.DictReader(table)}
                others = [
                    (a, b)
                    for n, a in enumerate(paths)
                    for b in paths[max(n - 3, 0) : n + 4]
                    if truth[a] != truth[b]
                ]
            else:
                others = list(pairwise(paths[:101]))
            wrong = sum(same(signature(a), load_image(Source(b))) for a, b in others)
            print(f"  {wrong} of {len(others)} other pictures take the label")

        specks = [on_dark_ground(load_image(Source(path))) for path in paths[::30]]
        signed = []
        for speck in specks:
            speck.save(file, quality=95)
            signed.append(signature(file))
        pairs = zip(signed[:15], specks, strict=False)
        kept = sum(same(old, edit(speck)) for old, speck in pairs for edit in EDITS.values())
        wrong = sum(map(same, signed, specks[1:]))
        print(f"plankton on a dark ground: {kept} of {15 * len(EDITS)} edits keep their label")
        print(f"  {wrong} of {len(specks) - 1} other pictures take the label")


if __name__ == "__main__":
    main()
