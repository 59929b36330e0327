"""What the review of unverified labels asks its worker to do. Imports no Qt."""

from fewshot_studio.labelling import Ints
from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project
from fewshot_studio.project.exchange import ReviewReport, reviewing

WORKER = "exchange"


def review_order(project: Project, progress: OnProgress) -> tuple[Ints, Ints]:
    return reviewing.order(project)[:2]


def review_report(project: Project, progress: OnProgress) -> ReviewReport:
    return project.exchange.review_report()
