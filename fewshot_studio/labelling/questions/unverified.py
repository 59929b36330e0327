"""The imported labels that await review, the most doubtful first."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.labelling.adviser import Source
from fewshot_studio.labelling.disputes import disputes
from fewshot_studio.labelling.questions import Question
from fewshot_studio.store.database import Ints


@dataclass(frozen=True)
class Unverified:
    def ask(self, source: Source, passed: Ints) -> Question:
        ids, rivals = source.assist.doubts()
        waiting = source.store.catalog.unverified
        if not (count := int(waiting.sum())):
            return Question(prompt="Every label is reviewed", is_list=True)
        torn, before = disputes(source.store.catalog)
        waiting[torn] = False
        ids, rivals = ids[waiting[ids]], rivals[waiting[ids]]
        waiting[ids] = False  # The rest are not embedded, or alone in their class.
        doubtful = len(torn) + int((rivals >= 0).sum())
        order = (
            f". The first {len(torn):,} had another answer." if len(torn) else ", which come first."
        )
        return Question(
            np.concatenate([torn, ids, np.flatnonzero(waiting)]),
            "Are these imported labels right?",
            f"{count:,} to review; {doubtful:,} doubtful{order}",
            rivals=np.concatenate([before, rivals, np.full(waiting.sum(), -1)]),
            is_list=True,
            reviews=True,
        )
