"""The live method's own account of one image, in the project's ids."""

from dataclasses import dataclass

from fewshot_studio.methods.base import Explanation
from fewshot_studio.project.project import Project
from fewshot_studio.store.database import Ints


@dataclass(frozen=True)
class Account:
    image: int
    method: str
    explanation: Explanation
    examples: Ints
    """The image id of each of the explanation's examples."""
    example_classes: Ints
    """The class id of each."""
    classes: Ints
    """The class id of each of the explanation's classes."""


def explain(project: Project, image: int) -> Account | None:
    """None until the image is embedded and there is an example."""
    link = project.assist
    assistant = link.sync()
    row = link.row_of(image)
    if row is None or (explanation := assistant.explain(row)) is None:
        return None
    rows = assistant.examples
    return Account(
        image,
        project.method,
        explanation,
        link.ids[rows],
        assistant.labels[rows],
        assistant.classes,
    )
