"""Sort images from a few examples of each class."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fewshot_studio.errors import StudioError
from fewshot_studio.version import __version__

if TYPE_CHECKING:
    from fewshot_studio.classifier import FewShotClassifier
    from fewshot_studio.project import Project

__all__ = ["FewShotClassifier", "Project", "StudioError", "__version__"]

# Loaded on first use: scikit-learn alone takes longer to import than the window takes to open.
_LAZY = {"FewShotClassifier": "classifier", "Project": "project"}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
