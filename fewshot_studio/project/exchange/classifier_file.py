"""Writes the project's classifier as an ONNX file."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_studio import encoders, staging
from fewshot_studio.errors import InputError
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.parts import Parts
from fewshot_studio.version import __version__
from fewshot_studio.wording import counted

_COMPARED = 1000
_INPUT = "One upright RGB image of any size, as uint8 (height, width, 3). The model resizes it."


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


def export_classifier(project: Parts, target: Path, progress: OnProgress) -> ClassifierReport:
    staging.check_new_file(target)
    if project.encoder is None:
        raise InputError("This project holds your own vectors, so it has no encoder to export.")
    project.embedder.embed(progress, current=True)
    engine = project.assist.sync(progress)
    if not len(engine.classes):
        raise InputError("There is no classifier to export until a class has an example.")

    from fewshot_studio.portable import heads, onnx_file, towers

    progress(Progress("Exporting the classifier"))
    head = heads.head_of(engine)
    rows = np.argsort(engine.placed.draws)[:_COMPARED]
    embeddings, contents = project.assist.studied.embeddings, project.assist.studied.contents[rows]
    vectors, patches = embeddings.vectors(contents), embeddings.patches(contents)
    features = patches.features if patches else None
    best = engine.classes[heads.best_classes(head, vectors, features)]
    agreed = best == engine.outlook_of(vectors, features).best
    with_patches = embeddings.patch_space if heads.reads_patches(engine) else None
    parts = [encoders.load_encoder(name, progress) for name in project.embedder.parts().values()]
    names = [project.store.catalog.classes[each].name for each in engine.classes.tolist()]
    metadata = {
        "classes": json.dumps(names),
        "input": _INPUT,
        "preprocessing": json.dumps([part.preprocessing for part in parts]),
        "weights": json.dumps([part.weights for part in parts]),
        "method": project.method,
        "made_by": f"Few-Shot Studio {__version__}",
    }
    pairs = zip(parts, embeddings.spaces, strict=True)
    built = [towers.tower_of(part, space == with_patches) for part, space in pairs]
    model = onnx_file.build(built, head, metadata)
    with staging.new_file(target) as partial:
        partial.write_bytes(model)
    return ClassifierReport(target, names, float(agreed.mean()), len(rows))
