"""The parts of a project that its rooms work with, so that no room imports `Project`."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from fewshot_studio.project.library.embedding import Embedder
from fewshot_studio.project.training.models import Training
from fewshot_studio.store import Store

if TYPE_CHECKING:
    from fewshot_studio.project.insight.assist import Assist


class Parts:
    """The file, and what is computed from it: embeddings, trained models and suggestions."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.embedder = Embedder(store, lambda encoder: self.training.locate(encoder))
        self.training = Training(store, self.embedder)

    @property
    def path(self) -> Path:
        return self.store.path

    @property
    def encoder(self) -> str | None:
        return self.store.settings.get("encoder")

    @property
    def method(self) -> str:
        return self.store.settings.get("method")

    @cached_property
    def assist(self) -> "Assist":
        from fewshot_studio.project.insight.assist import Assist

        return Assist(self.store, self.embedder, self.training)
