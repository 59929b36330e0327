"""Lists the files that a scan should read, each once however many ways lead to it."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress
from pathlib import Path

from fewshot_studio.exchange.manifest import Copies
from fewshot_studio.images import Source, find_files
from fewshot_studio.images.finding import folder_identity
from fewshot_studio.progress import Progress
from fewshot_studio.project.library.reconciling import AddReport
from fewshot_studio.store import Store


@dataclass(frozen=True)
class Item:
    """A file or a folder to add."""

    path: Path
    name: str | None = None
    """The class that its images are examples of."""
    class_id: int = -1
    """That class, if it exists already."""


@dataclass(frozen=True)
class Listed:
    """The files of one folder, or the loose files, for one class or none."""

    root: Path | None
    name: str | None
    class_id: int
    sources: list[Source]


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises where access is denied


def copies_among(store: Store, files: Iterable[Path]) -> Copies:
    """Of originals that are among the `files`, or in the project."""

    def held(original: Path, sha256: str) -> Iterator[Path]:
        yield from store.files.at([original])
        with suppress(ValueError):  # The manifest's hash may have been edited.
            twins = [*store.files.with_content([bytes.fromhex(sha256)])]
            # A removed duplicate must not keep the copy from an image that has lost its file.
            kept = [each for each in twins if store.catalog.present[each.id]]
            yield from (each.source.path for each in kept or twins)

    return Copies(files, held, lambda sources: compress(sources, store.files.find(sources) == 0))


def listing(
    store: Store, items: Sequence[Item], report: AddReport, only_new: bool
) -> Generator[Progress, None, list[Listed]]:
    """With `only_new`, the project's own images are left out."""
    groups: dict[tuple[Path | None, str | None], Listed] = {}
    unlisted: list[tuple[Path, str]] = []
    identity = cache(lambda folder: folder_identity(folder) or folder)
    seen: dict[str | None, set[tuple[object, str]]] = {}
    total = 0
    # As a root, a linked folder is recognised if it is later added by its own name.
    on_link = partial(store.files.roots.ensure, whole=False)

    def key(file: str | Path) -> tuple[object, str]:
        folder, name = os.path.split(file)
        return identity(folder), name

    for item in items:
        root = item.path if is_folder(item.path) else None
        group = groups.setdefault((root, item.name), Listed(root, item.name, item.class_id, []))
        keys = seen.setdefault(item.name, set())
        for file in find_files([item.path], lambda *failure: unlisted.append(failure), on_link):
            if (found := key(file)) not in keys:
                keys.add(found)
                group.sources.append(Source(file))
            if (total := total + 1) % 1000 == 0:
                yield Progress("Finding images", total)
    if unlisted:
        store.files.note_skipped(unlisted)
        report.skipped += unlisted

    copies = copies_among(store, [each.path for g in groups.values() for each in g.sources])

    def is_double(file: Path, root: Path) -> bool:
        """Whether it is a link to, or our own export of, an image that is here anyway."""
        if file.is_symlink() and any(key(os.path.realpath(file)) in keys for keys in seen.values()):
            return True
        return copies.is_spare(file, root)

    for group in groups.values():
        if not group.root or group.name:
            continue
        ids, kept = store.files.find(group.sources), []
        is_wanted = ~(only_new & store.catalog.present[ids])
        for source, image, wanted in zip(group.sources, ids.tolist(), is_wanted, strict=True):
            if wanted and (image or not is_double(source.path, group.root)):
                kept.append(source)
        group.sources[:] = kept
    return list(groups.values())
