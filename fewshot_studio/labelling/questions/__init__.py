"""What the studio asks. Each kind of question is one file here, with one method.

In `ask(source, passed) -> Question`, `passed` holds the images that the person has dealt with or
passed over since choosing that kind.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.store.database import Ints

NOTHING_TO_COMPARE = "No label can be checked until its class has a second, different example."


@dataclass(frozen=True)
class Question:
    """Some images, a proposal for each or none, and why they are asked about."""

    images: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """In order. A unit shows as one tile, that of its first image here."""
    prompt: str = ""
    reason: str = ""
    """With no images: why there is nothing to ask."""
    proposals: Ints | None = None
    """A class id or -1 for each image. By default, the engine's suggestions."""
    rivals: Ints | None = None
    """For each image, a class that looks likelier than the one that it has, or -1."""
    evidence: Sequence[tuple[str, Ints]] = ()
    """Rows of images to compare with, each under a heading."""
    is_list: bool = False
    """A long list, whose unseen part follows each decision. Otherwise it is one page, which fits
    the screen and stays as it is until it is answered."""
    together: bool = False
    """The page starts selected, so that one key names it all."""
    by_frame: bool = False
    """Units are not folded: each image has its own tile."""
    copies_follow: bool = True
    """An answer about a file is also about those that are identical to it."""
    blind: bool = False
    """No class or guess may be in sight, and the question cannot be skipped."""
    reviews: bool = False
    """It says that the labels are doubted, so a label that is kept is not doubted again."""
    audit: int | None = None
    outdated: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """Those that a person has answered before, but in bulk or ahead of a split."""
    of_no_class: bool = False
    """It proposes that the images are still of no class."""
    tag: str | None = None
    """It asks for this tag, and not for a class."""
    chances: NDArray[np.float32] | None = None
    """With `tag`: for each image the chance of yes, or NaN. From 0.5 on, yes is proposed."""

    @property
    def awaits_confirming(self) -> bool:
        """It says to correct and then confirm, and that key must not meet the next page."""
        proposes = self.proposals is not None and bool((self.proposals >= 0).any())
        return bool(self.audit) and (proposes or self.of_no_class)

    def mentions(self, name: str) -> bool:
        """Whether its words name this class or tag, which they always do in quotes."""
        return f"“{name}”" in self.prompt + self.reason
