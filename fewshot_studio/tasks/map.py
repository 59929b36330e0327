"""What the map asks its workers to do."""

from fewshot_studio.methods.base import Floats
from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project
from fewshot_studio.project.insight.suggestions import Evidence
from fewshot_studio.project.views import map


def principal(project: Project, progress: OnProgress) -> Floats:
    return map.principal_points(project, progress)


def neighbours(project: Project, progress: OnProgress, afresh: bool) -> Floats:
    return map.neighbour_points(project, progress, afresh=afresh)


def links(project: Project, progress: OnProgress, image: int) -> Evidence | None:
    return project.assist.evidence(image)
