"""What the user trained, kept inside the project file."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fewshot_studio.project import Project

TRAINED = "trained:"


class Training:
    """`project.training`."""

    def __init__(self, project: "Project") -> None:
        self._project = project

    def locate(self, encoder: str) -> str:
        """The name that loads an encoder: for one trained in this project, its folder."""
        return encoder

    def weights_for(self, method: str, encoder: str | None) -> Path | None:
        """Weights that were meta-trained in this project and adopted for the method."""
        return None
