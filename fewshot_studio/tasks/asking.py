"""The live worker's answer to each decision: fresh suggestions, and the next question."""

import functools
import os
from dataclasses import dataclass
from typing import Protocol

from threadpoolctl import threadpool_limits

from fewshot_studio.labelling import Ints
from fewshot_studio.labelling.questions import Question
from fewshot_studio.labelling.units import Units, units_of
from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project
from fewshot_studio.project.insight.suggestions import Evidence, Outlook

_IMAGES_WORTH_THREADS = 20_000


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


def look(
    project: Project,
    progress: OnProgress,
    asking: Asking | None,
    passed: Ints,
    stacks: bool,
    settled: bool,
) -> Snapshot:
    """With `stacks`, near-duplicates are units too. `settled`: no more embeddings are coming."""
    _use_threads(project.store.catalog.size > _IMAGES_WORTH_THREADS)
    if settled:
        project.assist.prepare(progress)
    question = asking.ask(project, passed) if asking else None
    stacked = project.assist.stack_ids() if stacks else []
    units = units_of(project.store)
    units = units.joined(stacked) if stacked else units
    return Snapshot(project.assist.outlook(), units if units.joins_any else None, question)


def evidence(project: Project, progress: OnProgress, image: int) -> Evidence | None:
    return project.assist.evidence(image)


@functools.lru_cache(1)
def _use_threads(several: bool) -> None:
    """On a busy machine, the threads of a small matrix product mostly wait for each other."""
    threadpool_limits(os.cpu_count() if several else 1, "blas")
