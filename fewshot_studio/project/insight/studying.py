"""Keeps the engine's study of a project's images, and their features, in step with the file.

A small pool is studied whole. A larger one is studied from a sample that its embeddings alone
decide. That study is stored in the file, so that every process gets the same suggestions, and it
serves until the pool has changed by a quarter.
"""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fewshot_studio.encoders.patches import Patches
from fewshot_studio.engine.arrays import Flags, Floats, Ints, blocks
from fewshot_studio.engine.duplicates import near_duplicates
from fewshot_studio.engine.plan import SAMPLE_SIZE, Plan
from fewshot_studio.engine.study import VERSION, Packed, Study, draws_of
from fewshot_studio.errors import ProjectError
from fewshot_studio.methods.pool import Pool
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.insight.embedded import Embeddings
from fewshot_studio.store import Store, array_cache

STAGE = "Studying the images"

_ARTIFACT = "study"
_ALWAYS_WHOLE = 300
_WORTH_STORING = 1000
_MOST_CHANGE = 0.25
_AT_ONCE = 2048
_MOST_THREADS = 8

Known = tuple[Ints, Ints, Packed]
"""Image ids, their content ids, and their features, which may have spare rows."""
_NOTHING: Known = np.zeros(0, np.int64), np.zeros(0, np.int64), Packed.empty()


class Studied:
    """A project's embedded images as the engine sees them, a row each. It never changes."""

    def __init__(
        self, embeddings: Embeddings, ids: Ints, contents: Ints, key: str, study: Study | None
    ) -> None:
        self.embeddings, self.ids, self.contents = embeddings, ids, contents
        self.key, self.study = key, study
        self.placed = self._room = Packed.empty()
        self.unsaved = 0

    def rows_of(self, ids: Ints) -> Ints:
        """Each image's row, or -1."""
        return self._rows.take(ids, mode="clip")

    @cached_property
    def _rows(self) -> Ints:
        rows = np.full(self.ids.max(initial=0) + 2, -1)
        rows[self.ids] = np.arange(len(self.ids))
        return rows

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
        ids = np.flatnonzero(covered)
        contents = embeddings.store.catalog.content_id[: len(covered)]
        if not len(ids):
            return cls(embeddings, ids, ids, "", None)
        key, study, known = _study(before, embeddings, covered, classes, progress)
        old_ids, old_contents, placed = known
        kept = covered[old_ids] & (contents[old_ids] == old_contents)
        is_same = kept.all() and len(kept) == len(ids)
        if is_same and before and (before.key, before.embeddings) == (key, embeddings):
            return before
        if not kept.all():
            old_ids, placed = old_ids[kept], placed.taken(np.flatnonzero(kept))
        is_new = covered.copy()
        is_new[old_ids] = False
        ids = np.append(old_ids, np.flatnonzero(is_new))
        found = cls(embeddings, ids, contents[ids], key, study)
        found._place_from(len(old_ids), study, placed, progress)
        unsaved = len(ids) - len(old_ids) + (before.unsaved if before and before.key == key else 0)
        if unsaved >= max(_WORTH_STORING, len(ids) // 20):
            _save(embeddings.store, key, study, (ids, found.contents, found.placed))
        else:
            found.unsaved = unsaved
        return found

    def _place_from(self, start: int, study: Study, known: Packed, progress: OnProgress) -> None:
        """Take the first rows from `known`, and work out the rest."""
        count, self._room = len(self.ids), known
        if len(known) < count:
            self._room = Packed.empty(count + count // 8, study)  # Unused rows cost no memory.
            if start:
                self._room[:start] = known.taken(slice(start))
        self.placed = self._room.taken(slice(count))
        if start == count:
            return

        def place(rows: Ints, vectors: Floats, patches: Patches | None) -> None:
            self.placed[rows] = study.place(vectors, patches)

        rows = start + self.embeddings.file_order(self.contents[start:])
        cores = min(os.cpu_count() or 1, _MOST_THREADS, len(rows) // _AT_ONCE + 1)
        # A block on each core is quicker than all cores on each matrix product.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(cores) as threads:
            waiting = []
            for part in blocks(len(rows), _AT_ONCE):
                progress(Progress(STAGE, part.start, len(rows)))
                contents = self.contents[rows[part]]
                read = self.embeddings.vectors(contents), self.embeddings.patches(contents)
                waiting.append(threads.submit(place, rows[part], *read))
                while len(waiting) > (cores if part.stop < len(rows) else 0):
                    waiting.pop(0).result()


def stored(store: Store) -> dict[str, Any]:
    """What the file says of the study that it holds."""
    return store.artifacts.details(_ARTIFACT).get(_ARTIFACT, {})


def _study(
    before: Studied | None,
    embeddings: Embeddings,
    covered: Flags,
    classes: int,
    progress: OnProgress,
) -> tuple[str, Study, Known]:
    """The study that is due, under its key, and any features that come with it."""
    store, ids = embeddings.store, np.flatnonzero(covered)
    contents, is_final = store.catalog.content_id[ids], not _is_growing(store, covered)
    is_whole = len(ids) <= (SAMPLE_SIZE if is_final else _ALWAYS_WHOLE)
    plan = Plan.of(len(ids), classes)
    recipe = repr((VERSION, embeddings.spaces, embeddings.patch_space, plan))
    with store.database.read():
        held = stored(store)
        if not is_whole and _serves(held, recipe, contents, is_final):
            key = held["key"]
        else:
            key = hashlib.sha256(f"{recipe}{is_whole}".encode() + contents.tobytes()).hexdigest()
        if before and before.study and before.key == key:
            return key, before.study, (before.ids, before.contents, before._room)
        data = store.artifacts.data(_ARTIFACT) if held.get("key") == key else None
    progress(Progress(STAGE))
    if data:
        study = Study.from_bytes(data)
        return key, study, _cached(embeddings, key, study) or _NOTHING
    pool = {"count": len(ids), "newest": int(contents.max()), "final": is_final}
    if len(ids) > SAMPLE_SIZE:
        rows = _sample(embeddings, contents, progress)
        ids, contents = ids[rows], contents[rows]
    study, placed = Study.learn(embeddings.vectors(contents), embeddings.patches(contents), plan)
    (packed := Packed.empty(len(ids), study))[:] = placed
    if not is_whole or len(ids) >= _WORTH_STORING:
        with suppress(ProjectError):  # A project that cannot be written still has suggestions.
            store.artifacts.put(_ARTIFACT, {"key": key, "recipe": recipe, **pool}, study.to_bytes())
        _save(store, key, study, (ids, contents, packed))
    return key, study, (ids, contents, packed)


def _is_growing(store: Store, covered: Flags) -> bool:
    """Whether more embeddings are to come. None will for the files that could not be read."""
    catalog = store.catalog
    waiting = np.flatnonzero((catalog.present & ~catalog.missing)[: len(covered)] & ~covered)
    if not 0 < len(waiting) <= store.files.skipped_count():
        return bool(len(waiting))
    return not set(store.files.paths(waiting)) <= {path for path, _ in store.files.skipped()}


def _serves(held: dict[str, Any], recipe: str, contents: Ints, is_final: bool) -> bool:
    """A study that was made while images were being embedded is made again once they all are."""
    if held.get("recipe") != recipe or (is_final and not held["final"]):
        return False
    old = np.count_nonzero(contents <= held["newest"])
    return bool(len(contents) - old + abs(old - held["count"]) < _MOST_CHANGE * held["count"])


def _sample(embeddings: Embeddings, contents: Ints, progress: OnProgress) -> Ints:
    """The places of the distinct embeddings with the lowest draws."""
    order, draws = embeddings.file_order(contents), np.empty(len(contents))
    for part in blocks(len(contents), _AT_ONCE):
        progress(Progress(STAGE))
        draws[order[part]] = draws_of(embeddings.vectors(contents[order[part]]))
    return np.sort(np.unique(draws, return_index=True)[1][:SAMPLE_SIZE])


def _save(store: Store, key: str, study: Study, known: Known) -> None:
    """Cache the features, so that reopening need not place every image again."""
    arrays = np.array(key), study.whole.mean, *known[:2], *vars(known[2]).values()
    with suppress(OSError):
        array_cache.save(f"features {store.path}", arrays)


def _cached(embeddings: Embeddings, key: str, study: Study) -> Known | None:
    """None for the features of another study, or of a copy of the file that went another way."""
    store, arrays = embeddings.store, array_cache.load(f"features {embeddings.store.path}")
    if not arrays or arrays[0] != key or not np.array_equal(arrays[1], study.whole.mean):
        return None
    ids, contents, placed = arrays[2], arrays[3], Packed(*arrays[4:])
    has_all = all(store.vectors.has(space, contents).all() for space in embeddings.spaces)
    if not has_all or ids.max() >= store.catalog.size:
        return None
    last = [contents.argmax()]
    is_same = draws_of(embeddings.vectors(contents[last])) == placed.draws[last]
    return (ids, contents, placed) if is_same else None
