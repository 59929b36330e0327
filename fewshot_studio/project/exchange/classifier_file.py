"""Writes the project's classifier as an ONNX file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewshot_studio import encoders, staging
from fewshot_studio.errors import InputError
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.version import __version__
from fewshot_studio.wording import counted

if TYPE_CHECKING:
    from fewshot_studio.project import Project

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


def export_classifier(project: "Project", target: Path, progress: OnProgress) -> ClassifierReport:
    staging.check_new_file(target)
    if project.encoder is None:
        raise InputError("This project holds your own vectors, so it has no encoder to export.")
    project.embedder.embed(progress, current=True)
    assistant = project.assist.prepare(progress)
    if not len(assistant.classes):
        raise InputError("There is no classifier to export until a class has an example.")

    from fewshot_studio.portable import heads, onnx_file, towers

    progress(Progress("Exporting the classifier"))
    head = heads.head_of(assistant)
    rows = np.argsort(assistant.luck)[:_COMPARED]
    agreed = heads.best_classes(head, assistant.vectors[rows]) == assistant.probabilities(
        rows
    ).argmax(1)
    parts = [encoders.load_encoder(name, progress) for name in project.embedder.parts().values()]
    names = [project.store.catalog.classes[each].name for each in assistant.classes.tolist()]
    metadata = {
        "classes": json.dumps(names),
        "input": _INPUT,
        "preprocessing": json.dumps([part.preprocessing for part in parts]),
        "weights": json.dumps([part.weights for part in parts]),
        "method": project.method,
        "made_by": f"Few-Shot Studio {__version__}",
    }
    model = onnx_file.build([towers.tower_of(part) for part in parts], head, metadata)
    with staging.new_file(target) as partial:
        partial.write_bytes(model)
    return ClassifierReport(target, names, float(agreed.mean()), len(rows))
