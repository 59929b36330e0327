"""The API that the window, the command line and scripts share."""

from fewshot_studio.project.embedding import EmbedReport
from fewshot_studio.project.ingest import AddReport
from fewshot_studio.project.project import Project
from fewshot_studio.project.suggestions import Suggestion

__all__ = ["AddReport", "EmbedReport", "Project", "Suggestion"]
