"""The Lab's side of a project: galleries of its labels or the sample, and its stored studies."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from fewshot_studio.errors import InputError, ProjectError
from fewshot_studio.lab.gallery import Gallery, distinct_rows, numbered, sampled
from fewshot_studio.lab.study import Study
from fewshot_studio.labelling.units import scenes_of, units_of
from fewshot_studio.methods import METHODS
from fewshot_studio.project.library import sample
from fewshot_studio.project.parts import Parts
from fewshot_studio.training.episodes import Labelled

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_STUDY = "study/"


def labels_gallery(project: Parts) -> Gallery:
    """The examples that are embedded. Those of one unit or stack count once in each class."""
    catalog = project.store.catalog
    usable = catalog.labelled & project.embedder.embedded()[: len(catalog.labelled)]
    ids = np.flatnonzero(usable & ~catalog.missing if project.encoder else usable)
    ids, units = catalog.one_of_each(ids), units_of(project.store)
    classes, names = catalog.class_id[ids], catalog.classes.values()
    chosen = sampled({c.name: units.firsts(ids[classes == c.id]).tolist() for c in names})
    ids = np.concatenate(list(chosen.values()))
    vectors, bursts = project.embedder.load(ids), scenes_of(project.store)[ids]
    data = Labelled(vectors, np.array(list(chosen))[numbered(chosen)], bursts=bursts)
    chosen = distinct_rows(data, chosen)
    rows = np.concatenate(list(chosen.values()))
    trained = {name: project.training.weights_for(name, project.encoder) for name in METHODS}
    gallery = Gallery(
        project.path.stem,
        list(chosen),
        numbered(chosen),
        project.store.files.sources(ids[rows]),
        project.encoder and project.training.locate(project.encoder),
        {name: weights for name, weights in trained.items() if weights},
    )
    runs = filter(project.training.is_adopted, project.training.runs())
    gallery.is_flattered = any(run.folder is None for run in runs)
    gallery.is_flattered |= bool(np.isin(ids[rows], project.training.learnt()).any())
    gallery.take_vectors(project.method, data.inputs[rows])
    return gallery


def sample_gallery() -> Gallery:
    """Needs no download."""
    members: dict[str, list[Image.Image]] = defaultdict(list)
    for name, picture in sample.digits():
        members[name].append(picture)
    in_order = {name: members[name] for name in sample.NAMES}
    return Gallery.of("the sample digits", in_order, sample.ENCODER)


@dataclass(frozen=True)
class StoredStudy:
    number: int
    title: str
    made: str
    """The local time, to the minute."""


def studies(project: Parts) -> list[StoredStudy]:
    """The newest first."""
    found = [StoredStudy(**each) for each in project.store.artifacts.details(_STUDY).values()]
    return sorted(found, key=lambda each: -each.number)


def save_study(project: Parts, study: Study) -> StoredStudy:
    # Pydantic's own JSON refuses a title or a path that is not UTF-8.
    store, data = project.store, json.dumps(_format().dump_python(study, mode="json")).encode()
    with store.database.write():
        number = max((each.number for each in studies(project)), default=0) + 1
        stored = StoredStudy(number, study.title, f"{datetime.now():%Y-%m-%d %H:%M}")
        store.artifacts.put(f"{_STUDY}{number}", asdict(stored), data)
    return stored


def load_study(project: Parts, number: int) -> Study:
    if (data := project.store.artifacts.data(f"{_STUDY}{number}")) is None:
        raise InputError(f"This project has no study {number}.")
    try:
        return _format().validate_python(json.loads(data))
    except ValueError as error:
        raise ProjectError(f"This version cannot read study {number}. Measure again.") from error


def delete_study(project: Parts, number: int) -> None:
    project.store.artifacts.remove(f"{_STUDY}{number}")


@cache
def _format() -> "TypeAdapter[Study]":
    from pydantic import TypeAdapter

    return TypeAdapter(Study)
