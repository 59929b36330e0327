"""The photo sets as DINOv2-small embeddings, kept in the cache."""

import numpy as np

from benchmarks import image_sets
from fewshot_studio.exchange import examples_in
from fewshot_studio.locations import cache_folder
from fewshot_studio.training.episodes import Labelled
from fewshot_studio.training.evaluation import embed_classes


def photo_vectors(name: str) -> Labelled:
    cached = cache_folder("image-sets") / f"{name}-dinov2-small.npz"
    if not cached.exists():
        data = embed_classes(examples_in(image_sets.folder(name)), "dinov2-small")
        np.savez(cached, vectors=data.inputs, classes=data.classes)
    with np.load(cached) as saved:
        return Labelled(saved["vectors"], saved["classes"])
