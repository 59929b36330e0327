"""A page of unlabelled images that look alike, to be named with one key."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fewshot_studio.labelling.adviser import Source, among, unread
from fewshot_studio.labelling.questions import Question
from fewshot_studio.store.database import Ints

_CONSIDERED, _LARGEST = 12, 48
_CLEAR_MAJORITY = 0.7
# Among fewer images than this, an image's closest neighbours are seldom of its class.
_ENOUGH_READ = 500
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
    "duplicates": "No images that await an answer are nearly identical.",
}


@dataclass(frozen=True)
class LookAlikes:
    kind: Literal["any", "novel", "duplicates"] = "any"

    def ask(self, source: Source, passed: Ints) -> Question:
        if len(unread(source)) > (read := len(source.assist.ids)) and read < _ENOUGH_READ:
            reason = "Look-alikes follow once more images have been read."
            return Question(prompt="Too few images to compare", reason=reason)
        catalog = source.store.catalog
        wanted = catalog.remaining | (catalog.unverified & (self.kind == "duplicates"))
        wanted[passed] = False
        if self.kind == "duplicates":
            found = source.assist.stack_ids()
        else:
            found = source.assist.group_ids(_CONSIDERED, self.kind == "novel", passed)
        for ids in found:
            if len(ids := ids[among(wanted, ids)][:_LARGEST]) > 1:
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
    outlook = source.assist.outlook_at(ids)
    votes = np.bincount(outlook.best[(outlook.best >= 0) & (outlook.novelty < _FAMILIAR)], None, 1)
    return int(votes.argmax()) if votes.max() >= _CLEAR_MAJORITY * len(ids) else -1
