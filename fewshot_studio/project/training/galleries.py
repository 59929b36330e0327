"""Galleries for the lab: of a project's labels, and of the built-in sample."""

from collections import defaultdict

import numpy as np
from PIL import Image

from fewshot_studio.lab.gallery import Gallery, numbered, sampled
from fewshot_studio.methods import METHODS
from fewshot_studio.project.library import sample
from fewshot_studio.project.project import Project


def labels_gallery(project: Project) -> Gallery:
    """The examples that are embedded. Identical files count once."""
    catalog = project.store.catalog
    usable = catalog.labelled & project.embedder.embedded()[: len(catalog.labelled)]
    ids = np.flatnonzero(usable & ~catalog.missing if project.encoder else usable)
    ids = np.sort(ids[np.unique(catalog.content_id[ids], return_index=True)[1]])
    classes = catalog.class_id[ids]
    chosen = sampled({c.name: ids[classes == c.id].tolist() for c in catalog.classes.values()})
    ids = np.concatenate(list(chosen.values()))
    trained = {name: project.training.weights_for(name, project.encoder) for name in METHODS}
    gallery = Gallery(
        project.path.stem,
        list(chosen),
        numbered(chosen),
        [each.source for each in project.store.files.get(ids)] if project.encoder else [],
        project.encoder and project.training.locate(project.encoder),
        {name: weights for name, weights in trained.items() if weights},
    )
    gallery.take_vectors(project.method, project.embedder.load(ids))
    return gallery


def sample_gallery() -> Gallery:
    """Needs no download."""
    members: dict[str, list[Image.Image]] = defaultdict(list)
    for name, picture in sample.digits():
        members[name].append(picture)
    in_order = {name: members[name] for name in sample.NAMES}
    return Gallery.of("the sample digits", in_order, sample.ENCODER)
