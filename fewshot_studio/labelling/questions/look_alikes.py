"""A page of unlabelled images that look alike, to be named with one key."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fewshot_studio.labelling.questions import Question, Source
from fewshot_studio.store.database import Ints

_CONSIDERED, _LARGEST = 12, 48
_CLEAR_MAJORITY = 0.7
# Stricter than for one image, because the images of an unknown class agree with each other.
_FAMILIAR = 0.3
_REASONS = {
    "any": "They look alike, and the most typical come first.",
    "novel": "They look alike, and unlike every class so far.",
    "duplicates": "They are nearly identical.",
}
_NONE_LEFT = {
    "any": "What remains does not fall into sets of look-alikes.",
    "novel": "No set of images is unlike every class.",
    "duplicates": "No unlabelled images are nearly identical.",
}


@dataclass(frozen=True)
class LookAlikes:
    kind: Literal["any", "novel", "duplicates"] = "any"

    def ask(self, source: Source, passed: Ints) -> Question:
        wanted = source.store.catalog.remaining
        wanted[passed] = False
        if self.kind == "duplicates":
            found = source.assist.stack_ids()
        else:
            found = source.assist.group_ids(_CONSIDERED, self.kind == "novel", passed)
        for ids in found:
            if len(ids := ids[wanted[ids]][:_LARGEST]) > 1:
                return Question(
                    ids,
                    "Which class are these?",
                    _REASONS[self.kind],
                    np.full(len(ids), _common_suggestion(source, ids)),
                    together=True,
                    by_frame=self.kind == "duplicates",
                )
        return Question(prompt="No more look-alikes", reason=_NONE_LEFT[self.kind])


def _common_suggestion(source: Source, ids: Ints) -> int:
    outlook = source.assist.outlook()
    best = outlook.best[ids]
    votes = np.bincount(best[(best >= 0) & (outlook.novelty[ids] < _FAMILIAR)], minlength=1)
    return int(votes.argmax()) if votes.max() >= _CLEAR_MAJORITY * len(ids) else -1
