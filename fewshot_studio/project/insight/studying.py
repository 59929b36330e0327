"""Keeps the engine's study of a project's images, and their features, in step with the file.

Which images are studied follows from the file alone, so every process gets the same suggestions.
"""

import hashlib
from contextlib import suppress
from functools import cached_property

import numpy as np

from fewshot_studio.engine import study as studies
from fewshot_studio.engine.arrays import Flags, Floats, Ints, blocks
from fewshot_studio.engine.duplicates import near_duplicates
from fewshot_studio.engine.space import links_for
from fewshot_studio.engine.study import Placed, Study
from fewshot_studio.errors import ProjectError
from fewshot_studio.methods.pool import Pool
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.insight.embedded import Embeddings
from fewshot_studio.project.library.embedding import scattered

STAGE = "Studying the images"

_ARTIFACT = "study"
_ALWAYS_WHOLE = 300
_WORTH_STORING = 1000
_GROWTH = 1.25
_AT_ONCE = 2048


class Studied:
    """A project's embedded images as the engine sees them, a row each. It never changes."""

    def __init__(
        self, embeddings: Embeddings, ids: Ints, contents: Ints, key: str, study: Study | None
    ) -> None:
        self.embeddings, self.ids, self.contents = embeddings, ids, contents
        self.key, self.study = key, study
        self.placed = self._room = Placed.empty()

    def vectors(self, rows: Ints) -> Floats:
        if "pool" in vars(self):
            return self.pool.vectors[rows]
        return self.embeddings.vectors(self.contents[rows])

    @cached_property
    def pool(self) -> Pool:
        """All the embeddings, for the few uses that need them in memory."""
        return Pool(self.embeddings.vectors(self.contents))

    @cached_property
    def stacks(self) -> list[Ints]:
        """The image ids of each stack of near-duplicates."""
        if not len(self.ids):
            return []
        order = np.argsort(self.ids)
        return [self.ids[order[rows]] for rows in near_duplicates(self.vectors(order))]

    @classmethod
    def caught_up(
        cls,
        before: "Studied | None",
        embeddings: Embeddings,
        covered: Flags,
        classes: int,
        progress: OnProgress,
    ) -> "Studied":
        """For the images `covered`, to be sorted into so many `classes`. Reuses what it can."""
        catalog = embeddings.store.catalog
        ids = np.flatnonzero(covered)
        contents = catalog.content_id[: len(covered)]
        if not len(ids):
            return cls(embeddings, ids, ids, "", None)
        is_growing = (catalog.present & ~catalog.missing)[: len(covered)][~covered].any()
        sample = ids[_sample(embeddings, contents[ids], is_growing)]
        links = links_for(len(sample), classes)
        recipe = studies.VERSION, embeddings.spaces, embeddings.patch_space, links
        key = hashlib.sha256(repr(recipe).encode() + contents[sample].tobytes()).hexdigest()

        if before and before.key == key:
            study, known, placed = before.study, before.ids, before._room
            kept = covered[known] & (contents[known] == before.contents)
            if kept.all() and len(known) == len(ids) and before.embeddings == embeddings:
                return before
            if not kept.all():
                known, placed = known[kept], placed[np.flatnonzero(kept)]
        else:
            progress(Progress(STAGE))
            study, placed = _study(embeddings, contents[sample], links, key, not is_growing)
            known = sample[: len(placed)]
        assert study
        is_new = covered.copy()
        is_new[known] = False
        ids = np.append(known, np.flatnonzero(is_new))
        found = cls(embeddings, ids, contents[ids], key, study)
        found._room = room = study.with_room(placed, len(known), len(ids))
        for part in blocks(len(ids) - len(known), _AT_ONCE):
            progress(Progress(STAGE, part.start, len(ids) - len(known)))
            rows = slice(len(known) + part.start, len(known) + part.stop)
            patches = embeddings.patches(found.contents[rows])
            vectors = embeddings.vectors(found.contents[rows])
            room[rows] = study.place(vectors, patches and patches.features)
        found.placed = room[: len(ids)]
        return found


def _sample(embeddings: Embeddings, contents: Ints, is_growing: bool) -> Ints:
    """Which of `contents` to study, in order.

    All of them, if they fit and no more are on their way. Otherwise a sample of those embedded
    first, which stays the same until the pool has grown by a quarter.
    """
    count = len(contents)
    if count <= (_ALWAYS_WHOLE if is_growing else studies.SAMPLE_SIZE):
        return np.arange(count)
    start = _ALWAYS_WHOLE if count < studies.SAMPLE_SIZE else studies.SAMPLE_SIZE
    early = int(start * _GROWTH ** int(np.log(count / start) / np.log(_GROWTH)))
    turns = embeddings.turns(contents)
    rows = np.flatnonzero(turns <= np.partition(turns, early - 1)[early - 1])
    if len(rows) > studies.SAMPLE_SIZE:
        keys = scattered(contents[rows])
        rows = rows[keys < np.partition(keys, studies.SAMPLE_SIZE)[studies.SAMPLE_SIZE]]
    return rows if len(rows) else np.arange(1)


def _study(
    embeddings: Embeddings, contents: Ints, links: int, key: str, is_final: bool
) -> tuple[Study, Placed]:
    """The stored study, or else a new one along with its sample's features."""
    store = embeddings.store
    with store.database.read():
        if store.artifacts.details(_ARTIFACT).get(_ARTIFACT) == {"key": key}:
            return Study.from_bytes(store.artifacts.data(_ARTIFACT) or b""), Placed.empty()
    patches = embeddings.patches(contents)
    study, placed = Study.learn(embeddings.vectors(contents), patches and patches.features, links)
    if is_final and len(contents) >= _WORTH_STORING:
        with suppress(ProjectError):  # A project that cannot be written still has suggestions.
            store.artifacts.put(_ARTIFACT, {"key": key}, study.to_bytes())
    return study, placed
