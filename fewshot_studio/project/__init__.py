"""The API that the window, the command line and scripts share."""

from fewshot_studio.project.insight.suggestions import Suggestion
from fewshot_studio.project.library.embedding import EmbedReport
from fewshot_studio.project.library.reconciling import AddReport
from fewshot_studio.project.project import Project

__all__ = ["AddReport", "EmbedReport", "Project", "Suggestion"]
