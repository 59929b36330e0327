"""Writes the project's classifier as an ONNX file."""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

import numpy as np

from fewshot_studio import encoders, staging
from fewshot_studio.engine.arrays import Ints
from fewshot_studio.engine.engine import Engine
from fewshot_studio.errors import InputError
from fewshot_studio.images import Scale, shared_scale
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.library import scans
from fewshot_studio.project.parts import Parts
from fewshot_studio.version import __version__
from fewshot_studio.wording import counted

_COMPARED = 1000
_LOOKED_AT = 9
_PIXELS = "One upright RGB image of any size, as uint8 (height, width, 3). The model resizes it."
_SAMPLES = (
    "One upright image of any size, with the values that its file holds, as float32 (height, "
    "width, channels). The model scales and resizes it."
)


@dataclass(frozen=True)
class ClassifierReport:
    path: Path
    classes: list[str]
    """In the order of the probabilities."""
    agreement: float
    """How often the exported method names the studio's class, given the stored embeddings."""
    compared: int

    def summary(self) -> str:
        return (
            f"Exported a classifier to {self.path}. Given the same embeddings, it agrees with the "
            f"studio on {self.agreement:.1%} of {counted(self.compared, 'image')}."
        )


def portable_engine(project: Parts, progress: OnProgress) -> Engine:
    """The engine for images from outside the project. It reads what the encoder now gives."""
    if project.encoder is None:
        raise InputError("This project holds your own vectors, so it cannot read new images.")
    with project.store.database.working_out():
        scans.follow(project.store, progress)
        project.embedder.embed(progress, current=True)
    engine, catalog = project.assist.sync(progress), project.store.catalog
    lost = np.setdiff1d(catalog.class_id[catalog.labelled & catalog.missing], engine.classes)
    if len(lost) or not project.assist.studied.embeddings.is_current:
        raise InputError(
            "The project's images must be embedded with its present encoder, but their files are "
            "missing or unreadable. Bring them back, or choose the earlier encoder."
        )
    if not len(engine.classes):
        raise InputError("There is no classifier until a class has an example.")
    return engine


def export_classifier(project: Parts, target: Path, progress: OnProgress) -> ClassifierReport:
    staging.check_new_file(target)
    engine = portable_engine(project, progress)
    scale = _scale_of(project, project.assist.ids[engine.teachers])

    from fewshot_studio.portable import heads, onnx_file, towers

    progress(Progress("Exporting the classifier"))
    head = heads.head_of(engine)
    rows = np.argsort(engine.placed.draws)[:_COMPARED]
    embeddings, contents = project.assist.studied.embeddings, project.assist.studied.contents[rows]
    vectors, patches = embeddings.vectors(contents), embeddings.patches(contents)
    best = engine.classes[heads.best_classes(head, vectors, patches)]
    agreed = best == engine.outlook_of(vectors, patches).best
    with_patches = embeddings.patch_space if heads.reads_patches(engine) else None
    parts = [encoders.load_encoder(name, progress) for name in project.embedder.parts().values()]
    names = [project.store.catalog.classes[each].name for each in engine.classes.tolist()]
    metadata = {
        "classes": json.dumps(names),
        "input": _SAMPLES if scale.ranges else _PIXELS,
        "preprocessing": json.dumps([part.preprocessing for part in parts]),
        "weights": json.dumps([part.weights for part in parts]),
        "method": project.method,
        "made_by": f"Few-Shot Studio {__version__}",
    }
    pairs = zip(parts, embeddings.spaces, strict=True)
    built = [towers.tower_of(part, space == with_patches) for part, space in pairs]
    model = onnx_file.build(built, head, metadata, scale)
    with staging.new_file(target) as partial:
        partial.write_bytes(model)
    return ClassifierReport(target, names, float(agreed.mean()), len(rows))


def _scale_of(project: Parts, examples: Ints) -> Scale:
    """The part of the project's scale that most examples are read on. None is for 8-bit colours."""
    store = project.store
    if not (scale := store.files.scale()).ranges:
        return scale
    if not (some := examples[~store.catalog.missing[examples]][:_LOOKED_AT]).size:
        raise InputError("The examples' files are missing, and the export needs their bit depth.")
    alone = (shared_scale([source]).ranges for source in store.files.sources(some))
    kinds = mode(frozenset(kind for kind, _, _ in ranges) for ranges in alone)
    return Scale.of(each for each in scale.ranges if each[0] in kinds)
