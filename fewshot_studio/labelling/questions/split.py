"""The parts of a class, a page at a time, each to be named with one key."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.labelling.adviser import Source
from fewshot_studio.labelling.questions import Question
from fewshot_studio.labelling.units import units_of
from fewshot_studio.store import Class
from fewshot_studio.store.database import Ints

_PAGE, _FEWEST, _COMPARED = 48, 18, 8


@dataclass(frozen=True, eq=False)
class SplitClass:
    """It holds the division, so that naming one part does not divide the rest anew."""

    old: Class
    parts: list[Ints]
    """As `learning.division` gives them."""

    def ask(self, source: Source, passed: Ints) -> Question:
        catalog, units = source.store.catalog, units_of(source.store)
        is_open = catalog.present.copy()
        is_open[passed] = False
        name = catalog.classes.get(self.old.id, self.old).name
        is_open &= self.old.id in catalog.classes
        has_class = catalog.class_id == self.old.id
        for place, part in enumerate(self.parts):
            # Images that only have a suggestion need no naming, but show what the part is.
            is_wanted = has_class[part]
            is_wanted[:_FEWEST] |= is_open[part].all()
            if len(ids := part[is_wanted & is_open[part]]):
                others = [(n, each) for n, each in enumerate(self.parts) if n != place]
                return Question(
                    ids[:_PAGE],
                    f"Kind {place + 1} of “{name}”: which class are these?",
                    "Type a new name, or press a class's key.",
                    evidence=[(f"Kind {n + 1}", units.leaders(p)[:_COMPARED]) for n, p in others],
                    together=True,
                    # A unit's frames of another class must stay as they are.
                    by_frame=not np.isin(units.whole(ids[:_PAGE]), part).all(),
                )
        is_empty = self.old.id in catalog.classes and not has_class.any()
        return Question(
            prompt=f"“{name}” is split",
            reason="It has no images left, and Class > Delete class removes it." * is_empty,
        )
