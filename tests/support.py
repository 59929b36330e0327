"""Inputs that tests make for themselves, and the way to the real images."""

import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SHARED = Path(__file__).resolve().parents[2] / "shared"
COLOURS = {"red": (210, 40, 40), "green": (40, 180, 70), "blue": (40, 70, 210)}
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need rights on Windows")


def shared(name):
    """A file or folder of real images from beside the checkout; skips the test without it."""
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/{name} is absent")
    return SHARED / name


def write_image(path, colour="red", seed=0, size=(48, 40)):
    """A noisy patch of one colour. Different seeds give different files."""
    noise = np.random.default_rng([seed, *COLOURS[colour]]).normal(0, 20, (size[1], size[0], 3))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.clip(noise + COLOURS[colour], 0, 255).astype(np.uint8)).save(path)
    return path


def write_class_folders(folder, count=2, seed=0):
    """`folder/<colour>/<n>.png`. Returns {path: colour}."""
    return {
        write_image(folder / colour / f"{n}.png", colour, seed + n): colour
        for colour in COLOURS
        for n in range(count)
    }


def write_mixed_folder(folder, count=5, seed=1000):
    """`folder/<colour>-<n>.png`. Returns {path: colour}."""
    return {
        write_image(folder / f"{colour}-{n}.png", colour, seed + n): colour
        for colour in COLOURS
        for n in range(count)
    }


def write_noise(folder, frames, classes=2, scenes=5):
    """Classes that nothing tells apart, as `frames` near-copies of each scene. {path: class}."""
    rng, truth = np.random.default_rng(0), {}
    for name, scene in np.ndindex(classes, scenes):
        pixels = rng.integers(250, size=(8, 8, 3), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
        (folder / str(name)).mkdir(parents=True, exist_ok=True)
        for frame in range(frames):
            truth[path := folder / f"{name}/{scene}-{frame}.png"] = str(name)
            Image.fromarray(pixels + rng.integers(3, size=pixels.shape, dtype=np.uint8)).save(path)
    return truth


def clusters(classes=4, count=50, width=32, spread=0.5, seed=0):
    """Vectors (classes * count, width) around one centre a class, and their class numbers."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(classes), count)
    vectors = rng.normal(size=(classes, width))[truth]
    return (vectors + spread * rng.normal(size=vectors.shape)).astype(np.float32), truth
