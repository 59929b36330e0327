"""A DINOv2 small enough to train in a second, and images that it can learn."""

import json

import numpy as np
from PIL import Image

from fewshot_studio.errors import Cancelled
from fewshot_studio.images import Source
from fewshot_studio.progress import Progress

WIDTH, SIDE, PATCH = 32, 32, 8


def write_dinov2(folder, seed=0, blocks=3):
    """Random weights under the names that the hub's files have."""
    from safetensors.numpy import save_file

    rng = np.random.default_rng(seed)
    weights = {
        "embeddings.cls_token": rng.normal(0, 0.1, (1, 1, WIDTH)),
        "embeddings.position_embeddings": rng.normal(0, 0.5, (1, 1 + (SIDE // PATCH) ** 2, WIDTH)),
    }

    def layer(name, *shape):
        spread = np.prod(shape[1:]) ** -0.5
        weights[f"{name}.weight"] = rng.normal(0, spread, shape) if shape[1:] else np.ones(shape)
        weights[f"{name}.bias"] = np.zeros(shape[0])

    layer("embeddings.patch_embeddings.projection", WIDTH, 3, PATCH, PATCH)
    layer("layernorm", WIDTH)
    for block in (f"encoder.layer.{number}" for number in range(blocks)):
        for name in ("attention.query", "attention.key", "attention.value", "output.dense"):
            layer(f"{block}.attention.{name}", WIDTH, WIDTH)
        for number in (1, 2):
            layer(f"{block}.norm{number}", WIDTH)
            layer(f"{block}.mlp.fc{number}", WIDTH, WIDTH)
            weights[f"{block}.layer_scale{number}.lambda1"] = np.ones(WIDTH)
    folder.mkdir(parents=True)
    save_file({k: v.astype(np.float32) for k, v in weights.items()}, folder / "model.safetensors")
    config = {"architectures": ["Dinov2Model"], "hidden_size": WIDTH, "patch_size": PATCH}
    config |= {"num_hidden_layers": blocks, "num_attention_heads": 2, "mlp_ratio": 1}
    (folder / "config.json").write_text(json.dumps(config | {"layer_norm_eps": 1e-6}))
    (folder / "preprocessor_config.json").write_text(json.dumps({"size": SIDE}))
    return folder


def write_tints(folder, classes=3, count=15, seed=0, strength=5):
    """{path: class}. A faint tint tells the class; strong grey blotches distract from it."""
    rng, truth = np.random.default_rng(seed), {}
    for number in range(classes):
        angle = 2 * np.pi * number / classes
        tint = strength * np.cos(angle + 2 * np.pi * np.arange(3) / 3)
        (folder / f"tint {number}").mkdir(parents=True, exist_ok=True)
        for image in range(count):
            grey = np.kron(rng.uniform(-40, 40, (4, 4)) + rng.uniform(70, 180), np.ones((8, 8)))
            path = folder / f"tint {number}" / f"{seed}-{image}.png"
            Image.fromarray((grey[:, :, None] + tint).astype(np.uint8)).save(path)
            truth[path] = path.parent.name
    return truth


def sources(truth):
    from fewshot_studio.training.material import of_sources

    return of_sources({Source(path): name for path, name in truth.items()})


class Watcher:
    """A progress callback that keeps the curve, and cancels after step `stop`."""

    def __init__(self, stop=None):
        self.stop, self.points, self.steps = stop, [], []

    def __call__(self, progress: Progress):
        if progress.stage in ("Fine-tuning", "Meta-training"):
            self.steps.append(progress.done)
            if progress.values:
                self.points.append((progress.done, dict(progress.values)))
            if progress.done == self.stop:
                raise Cancelled


def without_conversion(monkeypatch):
    """Run encoders with torch: converting each one for the tuned runtime is slow, and rounds."""
    monkeypatch.setenv("FEWSHOT_STUDIO_DEVICE", "cpu:0")
