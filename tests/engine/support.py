"""Projects with known answers, and a stand-in for SigLIP that needs no download."""

from pathlib import Path

import numpy as np

from fewshot_studio import Project
from fewshot_studio.encoders import text
from fewshot_studio.tasks.asking import look
from tests.support import COLOURS, clusters, write_mixed_folder

NAMES = ["ant", "bee", "cow", "dog", "eel", "fox"]


def own_project(folder, vectors=None, numbers=None, **settings):
    """A project of given or clustered vectors, and {path: class name}."""
    if vectors is None:
        vectors, numbers = clusters(**settings)
    project = Project.create(folder / "own.fewshot", encoder=None, keep_backups=False)
    truth = {folder / f"{row}.jpg": NAMES[number] for row, number in enumerate(numbers)}
    project.add_embeddings(truth, vectors)
    return project, truth


def some_of_each(truth, count, names=NAMES):
    members = ([path for path in truth if truth[path] == name][:count] for name in names)
    return {path: truth[path] for paths in members for path in paths}


def row_of(path: Path):
    return int(path.stem)


def colour_words(texts, progress=None):
    """A text's embedding has one axis for each colour that it names."""
    named = [[colour in each for colour in COLOURS] for each in texts]
    return np.pad(np.array(named, np.float32), ((0, 0), (0, 768 - len(COLOURS))))


def look_with_colour_words(*arguments):
    text.embed_text = colour_words  # This runs in the worker.
    return look(*arguments)


def captioned_project(folder):
    """Coloured images whose stored `siglip-base` embeddings agree with `colour_words`."""
    truth = write_mixed_folder(folder / "images", count=8)
    project = Project.create(folder / "words.fewshot", encoder="siglip-base")
    project.add_images(list(truth))
    vectors = colour_words([truth[path] for path in project.images()])
    vectors += np.random.default_rng(0).normal(0, 0.02, vectors.shape).astype(np.float32)
    store = project.store
    space = store.vectors.use_space("siglip-base", "test", "test", 768)
    store.vectors.put(space, store.catalog.content_id[store.catalog.present], vectors, "")
    return project, truth
