"""What these views ask of the live worker. Imports no Qt."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.engine import review
from fewshot_studio.engine.review import CrossCheck, Estimate
from fewshot_studio.labelling import Ints
from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project


@dataclass(frozen=True)
class Standing:
    curve: list[Estimate]
    check: CrossCheck
    ids: Ints
    """The image id of each of the check's rows."""
    mistakes: int
    is_flattered: bool
    """The encoder was trained on most of the labels, so they agree too well."""


def estimate(project: Project, progress: OnProgress) -> Estimate | None:
    return review.estimate(project.assist.sync(progress))


def standing(project: Project, progress: OnProgress) -> Standing:
    assist = project.assist
    assistant = assist.prepare(progress)
    check = review.cross_check(assistant)
    ids = assist.ids[check.rows]
    learnt = np.isin(ids, project.training.learnt()).sum()
    contradicted = int((assist.unsettled(ids) & (check.doubt > 0)).sum())
    return Standing(assist.learning_curve(), check, ids, contradicted, 2 * learnt > len(ids))
