"""The imported labels that await review, the most doubtful first."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.labelling.adviser import Source
from fewshot_studio.labelling.questions import Question
from fewshot_studio.store.database import Ints


@dataclass(frozen=True)
class Unverified:
    def ask(self, source: Source, passed: Ints) -> Question:
        ids, rivals = source.assist.doubts()
        waiting = source.store.catalog.unverified
        if not (count := int(waiting.sum())):
            return Question(prompt="Every label is reviewed", is_list=True)
        ids, rivals = ids[waiting[ids]], rivals[waiting[ids]]
        waiting[ids] = False  # The rest are not embedded, or alone in their class.
        return Question(
            np.append(ids, np.flatnonzero(waiting)),
            "Are these imported labels right?",
            f"{count:,} to review; {int((rivals >= 0).sum()):,} doubtful, which come first.",
            rivals=np.pad(rivals, (0, count - len(ids)), constant_values=-1),
            is_list=True,
            reviews=True,
        )
