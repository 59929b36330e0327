"""What these views ask of the live worker. Imports no Qt."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fewshot_studio.engine import review
from fewshot_studio.engine.review import CrossCheck, Estimate
from fewshot_studio.labelling import Ints
from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project

if TYPE_CHECKING:
    from fewshot_studio.project.insight.assist import Doubted

LOOK_ALIKES, NEW_CLASSES, DUPLICATES = KINDS = (
    "Look-alikes",
    "Possible new classes",
    "Near-duplicates",
)
_GROUPS = 12
_MISTAKES = 500


@dataclass(frozen=True)
class Standing:
    curve: list[Estimate]
    check: CrossCheck
    ids: Ints
    """The image id of each of the check's rows."""
    mistakes: int
    is_flattered: bool
    """The encoder was trained on most of the labels, so they agree too well."""


def groups(project: Project, progress: OnProgress, kind: str, without: Ints) -> list[Ints]:
    """Groups of unlabelled images, leaving out the images `without`."""
    assist = project.assist
    assist.prepare(progress)
    if kind != DUPLICATES:
        return assist.group_ids(_GROUPS, kind == NEW_CLASSES, without)
    wanted = project.store.catalog.remaining
    wanted[without] = False
    found = (ids[wanted[ids]] for ids in assist.stack_ids())
    return [ids for ids in found if len(ids) > 1][:_GROUPS]


def stacks(project: Project, progress: OnProgress) -> Ints:
    """By image id: the number of its stack of near-duplicates, from 1, or else 0."""
    found = project.assist.stack_ids()
    numbers = np.zeros(project.store.catalog.size, np.int64)
    for number, ids in enumerate(found, 1):
        numbers[ids] = number
    return numbers


def estimate(project: Project, progress: OnProgress) -> Estimate | None:
    return review.estimate(project.assist.sync(progress))


def mistakes(project: Project, progress: OnProgress) -> list["Doubted"]:
    project.assist.prepare(progress)
    return project.assist.doubted(_MISTAKES)


def standing(project: Project, progress: OnProgress) -> Standing:
    assist = project.assist
    assistant = assist.prepare(progress)
    check = review.cross_check(assistant)
    ids = assist.ids[check.rows]
    learnt = np.isin(ids, project.training.learnt()).sum()
    contradicted = int((assist.unsettled(ids) & (check.doubt > 0)).sum())
    return Standing(assist.learning_curve(), check, ids, contradicted, 2 * learnt > len(ids))
