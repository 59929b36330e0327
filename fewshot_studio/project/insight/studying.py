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
from fewshot_studio.project.insight import feature_cache
from fewshot_studio.project.insight.embedded import Embeddings
from fewshot_studio.project.library.embedding import scattered

STAGE = "Studying the images"

_ARTIFACT = "study"
_ALWAYS_WHOLE = 300
_WORTH_STORING = 1000
_GROWTH = 1.25
_AT_ONCE = 2048
_NOTHING = np.zeros(0, np.int64), np.zeros(0, np.int64), Placed.empty()


class Studied:
    """A project's embedded images as the engine sees them, a row each. It never changes."""

    def __init__(
        self, embeddings: Embeddings, ids: Ints, contents: Ints, key: str, study: Study | None
    ) -> None:
        self.embeddings, self.ids, self.contents = embeddings, ids, contents
        self.key, self.study = key, study
        self.placed = self._room = Placed.empty()
        self.unsaved = 0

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
        is_growing = bool((catalog.present & ~catalog.missing)[: len(covered)][~covered].any())
        sample = ids[_sample(embeddings, contents[ids], is_growing)]
        links = links_for(len(sample), classes)
        recipe = studies.VERSION, embeddings.spaces, embeddings.patch_space, links
        key = hashlib.sha256(repr(recipe).encode() + contents[sample].tobytes()).hexdigest()

        if before and before.key == key and before.study:
            study, known = before.study, (before.ids, before.contents, before._room)
        else:
            progress(Progress(STAGE))
            study, known = _study(embeddings, sample, contents[sample], links, key, not is_growing)
        old_ids, old_contents, placed = known
        kept = covered[old_ids] & (contents[old_ids] == old_contents)
        is_same = kept.all() and len(kept) == len(ids)
        if is_same and before and (before.key, before.embeddings) == (key, embeddings):
            return before
        if not kept.all():
            old_ids, placed = old_ids[kept], placed[np.flatnonzero(kept)]
        is_new = covered.copy()
        is_new[old_ids] = False
        new = np.flatnonzero(is_new)
        ids = np.append(old_ids, new[np.argsort(embeddings.turns(contents[new]))])  # As on disk.
        found = cls(embeddings, ids, contents[ids], key, study)
        found._place_from(len(old_ids), study, placed, progress)
        unsaved = len(ids) - len(old_ids) + (before.unsaved if before and before.key == key else 0)
        if unsaved >= max(_WORTH_STORING, len(ids) // 20) and not is_growing:
            path = embeddings.store.path
            feature_cache.save(path, _cache_key(key, study), ids, found.contents, found.placed)
        else:
            found.unsaved = unsaved
        return found

    def _place_from(self, start: int, study: Study, placed: Placed, progress: OnProgress) -> None:
        """Take the first rows from `placed`, and work out the rest."""
        count = len(self.ids)
        self._room = room = study.with_room(placed, start, count)
        for part in blocks(count - start, _AT_ONCE):
            progress(Progress(STAGE, part.start, count - start))
            rows = slice(start + part.start, start + part.stop)
            patches = self.embeddings.patches(self.contents[rows])
            vectors = self.embeddings.vectors(self.contents[rows])
            room[rows] = study.place(vectors, patches.features if patches else None)
        self.placed = room[:count]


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
    embeddings: Embeddings, ids: Ints, contents: Ints, links: int, key: str, is_final: bool
) -> tuple[Study, tuple[Ints, Ints, Placed]]:
    """The study of these images, stored or new, and any features that come with it."""
    store = embeddings.store
    with store.database.read():
        is_stored = store.artifacts.details(_ARTIFACT).get(_ARTIFACT) == {"key": key}
        data = store.artifacts.data(_ARTIFACT) if is_stored else None
    if data:
        study = Study.from_bytes(data)
        cached = feature_cache.load(store.path, _cache_key(key, study))
        return study, cached if cached and _fits(embeddings, study, *cached) else _NOTHING
    patches = embeddings.patches(contents)
    study, placed = Study.learn(
        embeddings.vectors(contents), patches.features if patches else None, links
    )
    if is_final and len(ids) >= _WORTH_STORING:
        with suppress(ProjectError):  # A project that cannot be written still has suggestions.
            store.artifacts.put(_ARTIFACT, {"key": key}, study.to_bytes())
        feature_cache.save(store.path, _cache_key(key, study), ids, contents, placed)
    return study, (ids, contents, placed)


def _cache_key(key: str, study: Study) -> str:
    return f"{key} {hashlib.sha256(study.whole.mean.tobytes()).hexdigest()}"


def _fits(embeddings: Embeddings, study: Study, ids: Ints, contents: Ints, placed: Placed) -> bool:
    """Whether cached features are this file's, and not those of a copy that went another way."""
    store, last = embeddings.store, contents[[contents.argmax()]]
    has_all = all(store.vectors.has(space, contents).all() for space in embeddings.spaces)
    if not has_all or ids.max() >= store.catalog.size:
        return False
    return study.place(embeddings.vectors(last)).draws[0] == placed.draws[contents.argmax()]
