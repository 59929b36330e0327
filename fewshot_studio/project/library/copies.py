"""When a file is deleted and a copy of it is in the project, the copy takes over its labels."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewshot_studio.images import UnreadableImage, content_hash
from fewshot_studio.images.framing import Framing
from fewshot_studio.images.likeness import framing_of
from fewshot_studio.project.library import trails
from fewshot_studio.project.library.matching import PathsByHash
from fewshot_studio.project.library.signing import signatures_of
from fewshot_studio.store import Aside, Catalog, Standing, Store
from fewshot_studio.store.database import Mask
from fewshot_studio.store.files import ImageFile, NewImage


def hand_over_to_copies(store: Store) -> list[Path]:
    """Join each missing image with a copy, unless what was said of them disagrees.

    The one with the firmer label, or else the longer history, lives on at the copy's path with its
    undo. Returns the new paths.
    """
    pairs = _identical(store)
    pairs |= _saved_again(store, pairs)
    if not pairs:
        return []
    files = store.files
    with store.database.write():
        held, catalog = files.at({*pairs, *pairs.values()}), store.catalog
        moves: dict[ImageFile, NewImage] = {}
        heirs: dict[ImageFile, ImageFile] = {}
        began, differ = np.full(catalog.size, len(catalog.history)), store.facts.differences()
        np.minimum.at(began, catalog.history["image"], np.arange(len(catalog.history)))
        for was, path in pairs.items():
            copies = {image.source.crop: image for image in held.get(path, ())}
            for image in held.get(was, ()) if copies else ():
                copy, other = copies.get(image.source.crop), held[path][0]
                if not (image.missing and catalog.present[image.id]):
                    continue
                if copy and differ(image.id, copy.id):
                    continue
                ways = [(image, copy), (copy, image)] if copy else []
                ways = [(heir, old) for heir, old in ways if _covers(catalog, heir.id, old.id)]
                heir, old = min(ways, key=lambda way: began[way[0].id], default=(None, None))
                if copy is None or heir is image:
                    source = replace(image.source, path=path)
                    moves[image] = NewImage(source, other.root, other.fingerprint)
                heirs |= {old: heir} if old and heir else {}
        gone = {image.id: image.path for image in (*moves, *heirs) if image.missing}
        files.note_skipped([], gone.values())
        store.facts.join({image.id: heir.id for image, heir in heirs.items()}, gone)
        trails.note(store, {i: to for i, to in (heirs | moves).items() if i.missing})
        trails.note_gone(store, (image for image in (*moves, *heirs) if image.missing))
        files.vacate(list(heirs))
        for old, heir in heirs.items():  # Undoing the later of the two adds leaves the picture in.
            if (step := int(catalog.added_in[old.id])) < catalog.added_in[heir.id]:
                files.set_step([heir.id], step or None)
        files.retire([image.id for image in heirs])
        files.replace({image.id: to for image, to in moves.items()})
    return [to.source.address for to in moves.values()]


def held_in(store: Store, paths: Collection[Path]) -> dict[Path, list[ImageFile]]:
    """The images in each file, also if it has moved here and will be relinked."""
    held, catalog = dict(store.files.at(paths)), store.catalog
    if not (new := set(paths) - held.keys()) or not (catalog.missing & catalog.present).any():
        return held
    lost = store.files.get(np.flatnonzero(catalog.missing))
    sizes = {each.fingerprint.size for each in lost if each.fingerprint}
    for path in new:
        with suppress(OSError, UnreadableImage):
            if path.stat().st_size in sizes:  # No other file is worth reading.
                twins = store.files.with_content([content_hash(path)])
                held[path] = [each for each in twins if catalog.missing[each.id]]
    return held


def _identical(store: Store) -> dict[Path, Path]:
    """Missing files, each with a copy. Labelled ones choose first, and prefer unlabelled copies."""
    catalog = store.catalog
    gone, here = catalog.present & catalog.missing, catalog.present & ~catalog.missing
    here &= np.isin(catalog.content_id, catalog.content_id[gone])
    if not here.any():
        return {}
    gone &= np.isin(catalog.content_id, catalog.content_id[here])

    def hashes(chosen: Mask) -> dict[Path, bytes]:
        images = store.files.get(np.flatnonzero(chosen))
        return {each.source.path: each.fingerprint.sha256 for each in images if each.fingerprint}

    labelled, pairs, copies = catalog.standing > Standing.NONE, dict[Path, Path](), PathsByHash()
    for wanting, offered in ((labelled, ~labelled), (labelled, labelled), (~labelled, False)):
        for path, sha256 in hashes(here & offered).items():
            copies.add(sha256, path)
        wanted = hashes(gone & wanting)
        pairs |= copies.take({path: wanted[path] for path in wanted if path not in pairs})
    # A file with crops may be offered twice, but takes over from one file only.
    return {was: path for path, was in {path: was for was, path in pairs.items()}.items()}


def _saved_again(store: Store, paired: dict[Path, Path]) -> dict[Path, Path]:
    """Missing examples, each with a namesake of its folder or its time that shows its picture."""
    with store.database.read():
        catalog, files = store.catalog, store.files
        if not len(gone := np.flatnonzero(catalog.labelled & catalog.missing)):
            return {}
        ties = store.places.current().folder, store.captures.current().taken[catalog.content_id]
    is_near = np.any([np.isin(tie, tie[gone]) for tie in ties], axis=0)
    namesakes, pairs, taken = defaultdict(list), dict[Path, Path](), set(paired.values())
    for other in files.get(np.flatnonzero(is_near & catalog.present & ~catalog.missing)):
        namesakes[other.source.path.stem].append(other)
    for image in files.get(gone) if namesakes else ():
        for other in namesakes[(was := image.source.path).stem]:
            is_free = was not in paired and was not in pairs and other.source.path not in taken
            if is_free and any(tie[image.id] == tie[other.id] for tie in ties):
                with suppress(UnreadableImage):
                    olds = signatures_of(store, [image]).values()
                    found = {framing_of(old, other.source.path) for old in olds} - {None}
                    if any(i.source.crop and catalog.present[i.id] for i in files.at([was])[was]):
                        found &= {Framing()}  # Boxes are handed over as they lie.
                    if found:
                        pairs[was] = other.source.path
                        taken.add(other.source.path)
    return pairs


def _covers(catalog: Catalog, image: int, other: int) -> bool:
    """Whether nothing that a person decided is lost if `image` stands for both."""
    if not (catalog.present[image] and catalog.present[other]):
        return False
    firm, other_firm = (
        Standing.LABEL if catalog.aside[each] == Aside.NO_CLASS else catalog.standing[each]
        for each in (image, other)
    )
    agree = catalog.class_id[image] == catalog.class_id[other]
    is_cleared_since = catalog.current_row[other] > catalog.current_row[image] and (
        catalog.history["class"][catalog.current_row[other]] < 0
        and catalog.aside[other] == Aside.NO
    )
    yields = other_firm <= Standing.ACCEPTED and not is_cleared_since
    return bool(firm >= other_firm and (agree or yields))
