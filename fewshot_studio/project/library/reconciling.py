"""Keeps each image with its picture when files are moved, renamed, edited or replaced."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fewshot_studio.images import Source
from fewshot_studio.images.framing import Framing
from fewshot_studio.project.library import trails
from fewshot_studio.project.library.matching import PathsByHash
from fewshot_studio.project.library.sightings import Sighting, sight
from fewshot_studio.project.library.signing import signatures_of
from fewshot_studio.store import Aside, Store
from fewshot_studio.store.files import Fingerprint, ImageFile, NewImage
from fewshot_studio.store.roots import Aliases

Held = dict[Path, list[ImageFile]]
"""The images of each file: the whole picture, its crops, or both."""

MISSING = "The file is missing. Add the folder that it moved to, and it is found by content."
_FEW = 32


@dataclass
class AddReport:
    added: list[Path] = field(default_factory=list)
    """New images. A different picture under an old name is one."""
    relinked: list[Path] = field(default_factory=list)
    """New places of images that had moved. They keep their labels."""
    changed: list[Path] = field(default_factory=list)
    """Images that were retouched or re-saved. They keep their labels and are embedded again."""
    skipped: list[tuple[Path, str]] = field(default_factory=list)
    """Files that could not be read, each with the reason."""
    missing: list[Path] = field(default_factory=list)


class Reconciler:
    """The one place that matches files with images. `read` files, then `settle` what was read.

    A picture whose file is no longer at its path is lost. It goes, with its id and so with all
    that was said of it, to the first of these that fits:

    1. a known path that now holds the same bytes, as after a swap or a renumbering;
    2. its own path, if that holds a retouched or re-saved version;
    3. a new path that holds the same bytes.

    Otherwise it is missing, and a picture that took its name is a new image.
    """

    def __init__(self, store: Store, report: AddReport, aliases: Aliases) -> None:
        self._store, self._report, self._aliases = store, report, aliases
        self._news: dict[Path, Sighting] = {}
        """What was read and is still to be written."""
        self._sought: set[bytes] = set()
        self._lost = PathsByHash()

    def read(self, held: Held) -> dict[Path, Sighting]:
        """What these files hold. The places where their pictures were before are read too."""
        seen = new = self._read(held, sign=len(held) < _FEW)
        while held := self._former_places(new, held):
            new = self._read(held, sign=False)
        return seen

    def settle(self, asked: dict[Path, Path], root_of: Callable[[Path], int]) -> None:
        """Move images to where their pictures were seen. `asked` gives new paths their folder."""
        files, lost = self._store.files, self._lost
        news, self._news = self._news, {}
        held = files.at(news, self._aliases)  # Anew: another process may have written meanwhile.
        found = {path: each.found for path, each in news.items() if not isinstance(each.found, str)}
        files.signatures.put({found[p].sha256: s.signature for p, s in news.items() if s.signature})

        # An image with no fingerprint came as a vector, which must not be lost.
        current = [image for path in found for image in held.get(path, ()) if image.fingerprint]
        strays = [i for i in current if _sha256(i) != found[i.source.path].sha256]
        stayers = [i for i in current if _sha256(i) == found[i.source.path].sha256]
        spoilt = [images[0] for path, images in held.items() if path not in found]
        for image in (*strays, *spoilt):
            lost.add(_sha256(image), image.source.path)
        for image in stayers:
            lost.discard(_sha256(image), image.source.path)
        files.replace({i.id: NewImage(i.source, i.root, found[i.source.path]) for i in stayers})
        files.note_skipped([], [image.path for image in stayers if image.missing])

        vacated = {image.source.path: image for image in strays}
        taken = lost.take({path: found[path].sha256 for path in vacated})
        came_from = {path: (was, found[path].sha256) for path, was in taken.items()}
        for path, image in vacated.items():
            is_retouch = path not in came_from and _sha256(image) in news[path].retouched
            if is_retouch and lost.discard(_sha256(image), path):
                came_from[path] = path, _sha256(image)
        taken = lost.take({p: found[p].sha256 for p in asked if p in found and p not in held})
        came_from |= {path: (was, found[path].sha256) for path, was in taken.items()}
        roots = {p: vacated[p].root if p in vacated else root_of(asked[p]) for p in came_from}

        there = files.at({was for was, _ in came_from.values()})
        moves = {
            image: NewImage(source, roots[path], found[path])
            for path, (was, sha256) in came_from.items()
            for source, image in _carried(there.get(was, []), sha256, path, news[path]).items()
        }
        self._move(strays, moves, found)

    def _read(self, held: Held, sign: bool) -> dict[Path, Sighting]:
        known = {path: images[0].fingerprint if images else None for path, images in held.items()}
        seen = {path: Sighting(was) for path, was in known.items() if was and was.fits_file(path)}
        seen |= {path: self._news[path] for path in held if path in self._news}
        unread = [path for path in held if path not in seen]
        signatures = signatures_of(self._store, [held[path][0] for path in unread if held[path]])
        with ThreadPoolExecutor(4, "scan") as threads:
            read = threads.map(lambda path: sight(path, known[path], signatures, sign), unread)
            seen.update(zip(unread, read, strict=True))
        for path, sighting in seen.items():
            if sighting.found != known[path] or any(image.missing for image in held[path]):
                self._news[path] = sighting
        return seen

    def _former_places(self, seen: dict[Path, Sighting], held: Held) -> Held:
        """Note the pictures that these files may be. Returns the places that must be read first."""
        hashes = {
            sighting.sha256
            for path, sighting in seen.items()
            if sighting.sha256 and sighting.sha256 not in map(_sha256, held[path])
        } - self._sought
        self._sought |= hashes
        twins, catalog = list(self._store.files.with_content(list(hashes))), self._store.catalog
        # Of lost pictures that fit a path equally, the last is taken. It must be no removed one.
        twins.sort(key=lambda each: bool(catalog.aside[each.id] != Aside.REMOVED))
        is_out = catalog.is_taken_back(np.array([each.id for each in twins], int))
        suspects: Held = {}
        for twin in (each for each, out in zip(twins, is_out, strict=True) if not out):
            path, was = twin.source.path, twin.fingerprint
            assert was
            if (fits := was.fits_file(path)) is None:
                self._lost.add(was.sha256, path, bool(catalog.aside[twin.id] == Aside.REMOVED))
            elif not fits and path not in self._news:
                suspects.setdefault(path, []).append(twin)
        return suspects

    def _move(
        self,
        strays: list[ImageFile],
        moves: dict[ImageFile, NewImage],
        found: dict[Path, Fingerprint],
    ) -> None:
        """Carry out `moves`. The `strays` that have none make way for the pictures now there."""
        store, files, report = self._store, self._store.files, self._report
        files.note_skipped([], [image.path for image in (*strays, *moves)])
        taken_back = store.catalog.is_taken_back(np.array([image.id for image in strays], int))
        wanted = [image for image, is_out in zip(strays, taken_back, strict=True) if not is_out]
        out_of_the_way = files.vacate(strays)
        files.replace({image.id: to for image, to in moves.items()})
        trails.note(store, moves)
        for image, to in moves.items():
            is_same_file = to.source.path == image.source.path
            (report.changed if is_same_file else report.relinked).append(to.source.address)

        if displaced := [image for image in strays if image not in moves]:
            spoken_of = files.spoken_of(store.catalog)
            kept = [image for image in wanted if image not in moves and spoken_of[image.id]]
            for image in displaced:
                self._lost.discard(_sha256(image), image.source.path)
            for image in kept:
                self._lost.add(_sha256(image), out_of_the_way[image.id])
            files.retire({image.id for image in displaced} - {image.id for image in kept})
            mark_missing(store, [image.id for image in kept])

        filled = {to.source.address for to in moves.values()}
        if new := [image for image in wanted if not image.source.crop and image.path not in filled]:
            files.add([NewImage(image.source, image.root, found[image.path]) for image in new])
            report.added += [image.path for image in new]


def _carried(
    images: list[ImageFile], sha256: bytes, path: Path, now: Sighting
) -> dict[Source, ImageFile]:
    """Those of this hash, as they lie in the file at `path`. A box that was cut off is not."""
    framing, carried = now.retouched.get(sha256, Framing()), dict[Source, ImageFile]()
    for image in (each for each in images if _sha256(each) == sha256):
        box = image.source.crop and framing.follow(image.source.crop)
        if box or not image.source.crop:
            carried.setdefault(Source(path, box), image)
    return carried


def mark_missing(store: Store, ids: Sequence[int]) -> None:
    if ids:
        with store.database.write():
            store.files.set_missing(ids)
            present = np.array(ids)[store.catalog.present[ids]]
            store.files.note_skipped([(path, MISSING) for path in store.files.paths(present)])


def _sha256(image: ImageFile) -> bytes:
    return image.fingerprint.sha256 if image.fingerprint else b""
