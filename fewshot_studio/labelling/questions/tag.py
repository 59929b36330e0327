"""A page of the images that would teach a tag most, each with a proposed yes or no."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.labelling import learning
from fewshot_studio.labelling.adviser import Source
from fewshot_studio.labelling.questions import Question
from fewshot_studio.store.database import Ints
from fewshot_studio.wording import counted

_PAGE = 12


@dataclass(frozen=True)
class TeachTag:
    name: str

    def ask(self, source: Source, passed: Ints) -> Question:
        if self.name not in source.store.tags.names():
            return Question(prompt=f"There is no tag “{self.name}” any more")
        chances = learning.tag_chances(source, self.name)
        ids = learning.tag_queue(source, self.name, chances, _PAGE, passed)
        if not len(ids):
            return Question(prompt=f"Every image has a yes or a no for “{self.name}”")
        reason = "Turn the tag on where you see it. Suggestions begin with the first yes."
        if not np.isnan(chances[ids]).all():
            likely = len(learning.likely_tagged(source.store, self.name, chances))
            reason = (
                "These teach the most."
                + f" It is likely in {counted(likely, 'image')}." * bool(likely)
            )
        ids = ids[np.argsort(-chances[ids], kind="stable")]
        return Question(
            ids, f"Which are “{self.name}”?", reason, tag=self.name, chances=chances[ids]
        )


@dataclass(frozen=True)
class LikelyTagged:
    """The undecided images that probably have a tag, the likeliest first."""

    name: str

    def ask(self, source: Source, passed: Ints) -> Question:
        chances = learning.tag_chances(source, self.name)
        if not len(ids := learning.likely_tagged(source.store, self.name, chances)):
            return Question(
                prompt=f"No undecided image is likely to be “{self.name}”", is_list=True
            )
        return Question(
            ids, f"Are these “{self.name}”?", "The likeliest come first.",
            is_list=True, tag=self.name, chances=chances[ids],
        )  # fmt: skip
