"""The label that the other labels contradict most, beside examples of both classes."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.labelling.adviser import Source
from fewshot_studio.labelling.questions import NOTHING_TO_COMPARE, Question
from fewshot_studio.store.database import Ints
from fewshot_studio.wording import counted


@dataclass(frozen=True)
class LikelyMistakes:
    def ask(self, source: Source, passed: Ints) -> Question:
        ids, rivals = source.assist.doubts(suspects_only=True)
        catalog = source.store.catalog
        is_open = (rivals >= 0) & ~catalog.is_reviewed(ids) & ~np.isin(ids, passed)
        # An undo may have come since the doubts were worked out.
        is_open &= catalog.labelled[ids] & np.isin(rivals, [*catalog.classes])
        if not len(ids):
            return Question(prompt="Too few labels to judge", reason=NOTHING_TO_COMPARE)
        if not is_open.any():
            return Question(
                prompt="No likely mistakes are left",
                reason="No label that is still unreviewed clearly goes against the others.",
            )
        ids, rivals = ids[is_open], rivals[is_open]
        given, rival = catalog.classes[catalog.class_id[ids[0]]], catalog.classes[rivals[0]]
        return Question(
            ids[:1],
            f"Is this “{given.name}”?",
            f"The other labels point to “{rival.name}”. "
            f"{counted(len(ids), 'doubted label')} to go.",
            rivals=rivals[:1],
            evidence=[
                (f"The closest examples of “{c.name}”", source.assist.witnesses(ids[0], c.id))
                for c in (given, rival)
            ],
            reviews=True,
        )
