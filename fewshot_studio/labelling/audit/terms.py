"""What an audit is asked to prove."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.store import Catalog
from fewshot_studio.store.audits import AuditRow

TABLE, ACCEPTED = "table", "accepted"


@dataclass(frozen=True)
class Terms:
    max_error: float = 0.05
    confidence: float = 0.95
    of: str = TABLE
    unverified: bool = False
    """With `ACCEPTED`: imported labels that await review are covered too."""
    missed: dict[int, int] = field(default_factory=dict)
    """With `TABLE`, by class id: the most images of it that may be under another name."""

    def __post_init__(self) -> None:
        if not 0.001 <= self.max_error <= 0.5:
            raise InputError(f"max_error must be between 0.001 and 0.5, not {self.max_error}.")
        if not 0.5 <= self.confidence <= 0.9999:
            raise InputError(f"confidence must be between 0.5 and 0.9999, not {self.confidence}.")
        if self.of not in (TABLE, ACCEPTED):
            raise InputError(f'An audit is of "{TABLE}" or of "{ACCEPTED}", not of {self.of!r}.')
        if self.missed and (self.of != TABLE or min(self.missed.values()) < 0):
            raise InputError(f'max_missed takes numbers from 0 up, and needs of="{TABLE}".')

    @classmethod
    def of_row(cls, row: AuditRow) -> Self:
        said = row.summary
        kind, unverified = said.get("of", ACCEPTED), bool(said.get("unverified"))
        return cls(row.max_error, row.confidence, kind, unverified, dict(said.get("missed", ())))

    def following(self, catalog: Catalog) -> Self:
        """With each limit on what its class has become. Of two that merged, the tighter holds."""
        limits = sorted(self.missed.items(), key=lambda each: -each[1])
        missed = {int(catalog.becomes[class_id]): most for class_id, most in limits}
        return replace(self, missed={each: most for each, most in missed.items() if each >= 0})

    def summary(self) -> dict[str, Any]:
        return {"of": self.of, "unverified": self.unverified, "missed": [*self.missed.items()]}

    def budget(self, count: Any) -> Any:
        """How many of `count` images may be wrong, for a number or an array."""
        return np.floor(self.max_error * count + 1e-9)

    @property
    def copies_follow(self) -> bool:
        """Not where the bound is a share of the guesses that remain, as those would dwindle."""
        return self.of == TABLE

    @property
    def most_checks(self) -> int:
        """With `ACCEPTED`: five times the fewest checks that could ever prove the bound."""
        return 5 * max(math.ceil(math.log1p(-self.confidence) / math.log1p(-self.max_error)), 10)
