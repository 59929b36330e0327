"""The live worker's answer to each decision: fresh suggestions, and the next question."""

import functools
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from fewshot_studio.engine import engine
from fewshot_studio.errors import Cancelled
from fewshot_studio.labelling import Ints
from fewshot_studio.labelling.questions import Question
from fewshot_studio.labelling.units import Units, units_of
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.project import Project
from fewshot_studio.project.insight.suggestions import Evidence, Outlook
from fewshot_studio.project.views.browse import QUEUE_LENGTH, View
from fewshot_studio.project.views.explain import Story, explain

NEAR = 300
"""So many tiles, from the top of the screen on, are brought up to date first."""


class Asking(Protocol):
    """A kind of question."""

    def ask(self, project: Project, passed: Ints, /) -> Question: ...


@dataclass(frozen=True)
class Snapshot:
    """What follows from the project file at one moment."""

    outlook: Outlook
    units: Units | None
    """None if every image stands alone."""
    question: Question | None
    covers: Ints | None = None
    """If this is only a glance: the images that `outlook` has entries for. It then has no units,
    and of a list that is being browsed it has only the start."""


@dataclass(frozen=True)
class Request:
    asking: Asking | None
    passed: Ints
    stacks: bool
    """Near-duplicates are units too."""
    settled: bool
    """No more embeddings are coming."""
    near: Ints | None = None
    """In a large project, a glance at these images and at the question will do for now."""
    labels: int | None = None
    """The answer is of no use once there is a label with a higher id."""


def look(project: Project, progress: OnProgress, request: Request) -> Snapshot:
    store, assist, asking = project.store, project.assist, request.asking
    _use_one_thread()
    is_large = (
        len(assist.sync(progress if request.settled else ignore_progress)) > engine.CONSIDERED
    )
    if is_large and request.near is not None and assist.studied.embeddings.is_current:
        return _glance(project, request, request.near)

    def give_way() -> None:
        if is_large and request.labels not in (None, store.database.last_id("labels")):
            raise Cancelled

    assist.outlook(give_way)
    question = asking.ask(project, request.passed) if asking else None
    give_way()
    stacked = assist.stack_ids() if request.stacks else []
    units = units_of(store).joined(stacked) if stacked else units_of(store)
    return Snapshot(assist.outlook(), units if units.joins_any else None, question)


def _glance(project: Project, request: Request, near: Ints) -> Snapshot:
    asking, question = request.asking, None
    if not isinstance(asking, View):
        question = asking.ask(project, request.passed) if asking else None
    elif replace(asking, like=None) == View():
        question = Question(project.assist.queue(QUEUE_LENGTH), is_list=True)
    covers = np.append(near, question.images[:NEAR]) if question else near
    return Snapshot(project.assist.outlook_at(covers), None, question, covers)


def evidence(project: Project, progress: OnProgress, image: int) -> Evidence | None:
    return project.assist.evidence(image)


def story(project: Project, progress: OnProgress, image: int) -> Story | None:
    return explain(project, image)


@functools.cache
def _use_one_thread() -> None:
    """On a busy machine, the threads of a small matrix product mostly wait for each other."""
    threadpool_limits(1, "blas")
