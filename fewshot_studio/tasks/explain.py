"""What the explanation asks its worker to do."""

from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project
from fewshot_studio.project.views.explain import Account, explain


def account(project: Project, progress: OnProgress, image: int) -> Account | None:
    return explain(project, image)
