"""Embeds what is missing, and reads embeddings back."""

import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewshot_studio import encoders
from fewshot_studio.encoders.base import check_scale
from fewshot_studio.encoders.machines import Machine, Signature
from fewshot_studio.encoders.patches import Patches
from fewshot_studio.encoders.pipeline import Batch
from fewshot_studio.errors import InputError
from fewshot_studio.images import Source, content_hashes, shared_scale
from fewshot_studio.images.capture import Capture
from fewshot_studio.images.loading import MOST_LOOKED_AT
from fewshot_studio.methods import parts_for
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.library.ingest import PathLike, follow_files, restore_images, source_of
from fewshot_studio.project.library.scans import SPREAD_SAMPLE
from fewshot_studio.project.library.signing import sign_earlier
from fewshot_studio.store import Store
from fewshot_studio.store.blobs import Space
from fewshot_studio.store.columns import shuffled
from fewshot_studio.store.database import Ints, Mask
from fewshot_studio.store.files import SCALE, ImageFile, NewImage

OWN = "own vectors"
MAX_WIDTH = 100_000
_UNMEASURED = "some images are unmeasured"
_SECONDS_A_WRITE = 0.5


@dataclass
class EmbedReport:
    embedded: int = 0
    """How many embeddings were made. Identical files share one."""
    skipped: list[tuple[Path, str]] = field(default_factory=list)
    runtime: str = ""
    """The library, precision and device that did the work. Empty if there was none to do."""


class Embedder:
    """`project.embedder`. The parts of a joined encoder are stored apart, so each can be reused."""

    def __init__(self, store: Store, locate: Callable[[str], str]) -> None:
        """`locate` gives the name that loads an encoder, which for a trained one is a folder."""
        self._store, self._locate = store, locate

    def parts(self) -> dict[str, str]:
        """For each part of the encoder: the name it is stored under, and the name that loads it."""
        settings = self._store.settings
        if (encoder := settings.get("encoder")) is None:
            return {OWN: OWN}
        located = self._locate(encoder)
        parts = parts_for(settings.get("method"), located)
        return {part.replace(located, encoder): part for part in parts}

    def spaces(self) -> list[Space | None]:
        return [self._store.vectors.space(name) for name in self.parts()]

    def embedded(self) -> Mask:
        """By image id: whether the image is in the project and has its embedding."""
        catalog, has = self._store.catalog, self._store.vectors.has
        present, contents = catalog.present, catalog.content_id
        return np.all([present, *(has(space, contents) for space in self.spaces())], axis=0)

    def lacking(self, part: str) -> int:
        """How many images have no embedding yet from that encoder."""
        catalog, vectors = self._store.catalog, self._store.vectors
        return int((~vectors.has(vectors.space(part), catalog.content_id[catalog.present])).sum())

    def load(self, ids: Ints) -> NDArray[np.float32]:
        """The embeddings (n, d) of images that are embedded."""
        spaces = self.spaces()
        if not len(ids):
            return np.empty((0, sum(space.width for space in spaces if space)), np.float32)
        contents = self._store.catalog.content_id[ids]
        return encoders.join([self._store.vectors.load(s, contents) for s in spaces if s])

    def load_patches(self, ids: Ints) -> Patches | None:
        """From the first part of the encoder that has them for all of these images."""
        patches, contents = self._store.patches, self._store.catalog.content_id[ids]
        for space in filter(None, self.spaces()):
            if len(ids) and patches.has(space, contents).all():
                return Patches.from_rows(patches.load(space, contents))
        return None

    def embed_outside(self, sources: Sequence[Source], progress: OnProgress) -> Batch:
        """Embeddings of images that stay outside the project. First call `embed(current=True)`."""
        scale = self._store.files.scale()
        scaled = [replace(source, scale=scale) for source in sources]
        return encoders.embed_joined(list(self.parts().values()), scaled, progress)

    def embed(
        self,
        progress: OnProgress,
        machine: Machine | None = None,
        current: bool = False,
        leave: Sequence[int] = (),
    ) -> EmbedReport:
        """Examples first. Images that another process adds meanwhile are embedded too.

        Stored embeddings stay in use until new ones are needed beside them, or `current` is set.
        Then, if the encoder or the scale of the images has changed, all are made again.
        The images in `leave` are not embedded.
        """
        report, machine = EmbedReport(), machine or Machine()
        failed = list(leave)
        loaded: dict[str, Space] = {}
        done = measured = 0
        while (parts := self.parts()) != {OWN: OWN}:
            lacking = {name: self._lacking(name, parts[name], failed) for name in parts}
            newest = max(int(ids.max(initial=0)) for ids in lacking.values())
            is_due = (current and self._is_unmeasured()) or self._is_from_format_0001()
            if newest > measured or is_due:
                wanted = np.unique(np.concatenate(list(lacking.values())))
                if self._widen_scale(wanted[wanted > measured]):
                    loaded, current = {}, True
                measured = newest
            if due := [n for n in parts if n not in loaded and (current or len(lacking[n]))]:
                loaded |= {n: self._space(n, machine.load(parts[n], progress)) for n in due}
                continue
            lacking = {name: ids for name, ids in lacking.items() if name in loaded}
            left = max(map(len, lacking.values()), default=0)
            if not left:
                break
            total, size = done + left, max(machine.least_round, left // 200)
            progress(Progress("Embedding", done, total))
            if follow_files(self._store, np.concatenate([ids[:size] for ids in lacking.values()])):
                continue  # One picture's vector must not be stored as another's.
            # The parts advance together, so that suggestions can start early.
            for turn, (name, ids) in enumerate(lacking.items()):
                run = partial(machine.embed, parts[name])
                for count in self._embed_round(run, loaded[name], ids[:size], report, failed):
                    share = (turn * min(size, left) + count) // len(lacking)
                    progress(Progress("Embedding", min(done + share, total), total))
            done += min(size, left)
        sign_earlier(self._store, np.flatnonzero(self.embedded()), progress)
        self._store.keep_indexes()
        ids = np.flatnonzero(self._store.catalog.present)
        if parts == {OWN: OWN} and not self.embedded()[ids].all():
            raise InputError(
                "Some images have no vector, and this project has no encoder. "
                "Give them one with add_embeddings."
            )
        return report

    def add(self, paths: Iterable[PathLike], array: ArrayLike) -> None:
        store = self._store
        if store.settings.get("encoder") is not None:
            raise InputError("To use your own vectors, create the project with encoder=None.")
        sources = [source_of(path) for path in paths]
        space = store.vectors.space(OWN)
        vectors = _checked(array, sources, space) if sources else None
        if vectors is None:
            return
        is_absent = np.array([not os.path.lexists(source.path) for source in sources])
        with store.database.write():
            space = space or store.vectors.use_space(OWN, "unknown", "unknown", vectors.shape[1])
            ids = store.files.find(sources)
            known, new = ids[ids > 0], [sources[place] for place in np.flatnonzero(ids == 0)]
            root_of = cache(partial(store.files.roots.ensure, whole=False))
            images = store.files.get(known)
            store.files.replace(
                {each.id: NewImage(each.source, each.root, None) for each in images}
            )
            restore_images(store, known, None)
            ids[ids == 0] = store.files.add(
                [NewImage(s, root_of(s.path.parent), None) for s in new]
            )
            contents = store.catalog.content_id[ids]
            store.vectors.put(space, contents, vectors, "")
            # Or the first export would try to read a capture time from each.
            store.captures.add(dict.fromkeys(contents[is_absent].tolist(), Capture()))

    def _widen_scale(self, ids: Ints) -> bool:
        """Whether these images, which are about to be embedded, needed another scale.

        It stays while most examples of a class are missing, as they could not be embedded again.
        """
        store, known, catalog = self._store, self._store.files.scale(), self._store.catalog
        taught = catalog.labelled & self.embedded()
        if (np.bincount(catalog.class_id[taught], 2.0 * catalog.missing[taught] - 1) > 0).any():
            if store.settings.get(SCALE) is not None:
                store.settings.update({_UNMEASURED: True})
            return False
        if self._is_unmeasured():
            ids = np.flatnonzero(store.catalog.present)
        some = shuffled(ids)[:MOST_LOOKED_AT]
        scale = shared_scale(store.files.sources(some), known)
        store.settings.update({SCALE: scale.ranges, _UNMEASURED: False})
        return scale != known

    def _is_unmeasured(self) -> bool:
        return self._store.settings.get(SCALE) is None or self._store.settings.get(_UNMEASURED)

    def _is_from_format_0001(self) -> bool:
        """Whether the embeddings were made before images had a scale in common."""
        store = self._store
        return (
            store.settings.get(SCALE) is None
            and any(self.spaces())
            and store.database.is_writable()
        )

    def _space(self, name: str, signature: Signature) -> Space:
        preprocessing = f"{signature.preprocessing}{self._store.files.scale()}"
        return self._store.vectors.use_space(
            name, signature.weights, preprocessing, signature.width
        )

    def _lacking(self, name: str, loadable: str, failed: list[int]) -> Ints:
        """One image for each content that needs embedding: examples, then a drop's sample.

        Once there are none, those that lack only their patches.
        """
        store, catalog = self._store, self._store.catalog
        wanted = catalog.present & ~catalog.missing
        wanted[failed] = False
        labelled, contents, space = catalog.labelled, catalog.content_id, store.vectors.space(name)
        ids = np.flatnonzero(wanted & ~store.vectors.has(space, contents))
        if not len(ids) and encoders.gives_patches(loadable):
            ids = np.flatnonzero(wanted & ~store.patches.has(space, contents))
        first, stop = store.settings.get(SPREAD_SAMPLE, (0, 0))
        ids = shuffled(ids)
        ids = ids[np.lexsort(((ids < first) | (ids >= stop), ~labelled[ids]))]
        return catalog.one_of_each(ids)

    def _embed_round(
        self,
        run: Callable[[list[ImageFile], set[int]], Generator[Batch, None, None]],
        space: Space,
        ids: Ints,
        report: EmbedReport,
        failed: list[int],
    ) -> Iterator[int]:
        """Yields how many are done, after each write."""
        contents = self._store.catalog.content_id[ids]
        images = list(self._store.files.get(ids))
        waiting: list[Batch] = []
        done, written = 0, time.monotonic()
        lacking = set(self._store.files.signatures.lacking(ids.tolist()))
        due = {image.source.path: n for n, image in enumerate(images) if image.id in lacking}
        unsigned = set(due.values())  # One of a file's crops is enough.
        with closing(run(images, unsigned)) as batches:
            for batch in batches:
                # A file that changed meanwhile must not pass for its old picture.
                changed = {n for n in batch.places if _has_changed(images[n])}
                waiting.append(batch.without(changed) if changed else batch)
                done += len(batch.places) + len(batch.failures)
                failed += [images[place].id for place in (*batch.failures, *changed)]
                if done == len(ids) or time.monotonic() - written > _SECONDS_A_WRITE:
                    self._write(space, contents, images, waiting, report)
                    waiting, written = [], time.monotonic()
                    yield done

    def _write(
        self,
        space: Space,
        contents: Ints,
        images: list[ImageFile],
        batches: list[Batch],
        report: EmbedReport,
    ) -> None:
        store = self._store
        is_new = ~store.vectors.has(space, contents)  # The others only get their patches.
        with store.database.write():
            for batch in batches:
                if batch.places:
                    store.vectors.put(space, contents[batch.places], batch.vectors, batch.runtime)
                    report.runtime = batch.runtime
                if batch.patches:
                    store.patches.put(space, contents[batch.places], batch.patches.to_rows())
                known = ((images[n].fingerprint, data) for n, data in batch.signatures.items())
                store.files.signatures.put({file.sha256: data for file, data in known if file})
                skipped = [(images[n].path, why) for n, why in batch.failures.items() if is_new[n]]
                store.files.note_skipped(skipped, [images[place].path for place in batch.places])
                report.embedded += int(is_new[batch.places].sum())
                report.skipped += skipped
            store.settings.update({"runtime": report.runtime})


def _has_changed(image: ImageFile) -> bool:
    """Some drives change a file's times when it is only read."""
    was, path = image.fingerprint, image.source.path
    return bool(
        was and was.fits_file(path) is False and was.sha256 not in content_hashes([image.source])
    )


def _checked(array: ArrayLike, sources: list[Source], space: Space | None) -> NDArray[np.float32]:
    try:
        vectors = np.asarray(array, np.float32)
    except (TypeError, ValueError, RuntimeError) as error:  # The last is a torch tensor's.
        rule = "The vectors must be a table of numbers that NumPy reads, one row an image."
        raise InputError(f"{rule} {error}") from error
    if vectors.ndim != 2 or len(vectors) != len(sources):
        raise InputError(f"{len(sources)} paths need as many rows, not the shape {vectors.shape}.")
    width = vectors.shape[1]
    if not 0 < width <= MAX_WIDTH:
        raise InputError(f"A vector has 1 to {MAX_WIDTH:,} numbers, not {width:,}.")
    if space and width != space.width:
        raise InputError(f"This project's vectors have {space.width} numbers, not {width}.")
    for place in np.flatnonzero(~np.isfinite(vectors).all(axis=1))[:1]:
        raise InputError(f"The vector for {sources[place].address} holds NaN or infinity.")
    check_scale(vectors)
    seen: set[Source] = set()
    for source in sources:
        if source in seen:
            raise InputError(f"{source.address} is given twice.")
        seen.add(source)
    return vectors
