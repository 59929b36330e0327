"""What is remembered when a picture goes to another folder, is retouched, or is drawn anew.

A drive that is unplugged looks like a folder that was deleted, so its labels go to any copies. The
folders that pictures have left are therefore kept, and a file that comes back has its label again.
So has one that turns up elsewhere, under its name, after a copy took its place.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from fewshot_studio.errors import ProjectError
from fewshot_studio.images import Crop, Source
from fewshot_studio.project.library.matching import PathsByHash
from fewshot_studio.store import Store
from fewshot_studio.store.files import ImageFile, NewImage

_MOVED, _RETOUCHED, _LEFT = "moved ", "retouched ", "left to a copy "
_DRAWN, _BOXED = "drawn ", "boxed "


def note(store: Store, moves: Mapping[ImageFile, ImageFile | NewImage]) -> None:
    """Each image's picture is now in the other's file."""
    news = dict[str, object]()
    for old, new in moves.items():
        if (was := old.source.path.parent) != (now := new.source.path.parent):
            news[_MOVED + json.dumps([str(was), str(now)])] = 1
        if old.fingerprint and new.fingerprint and old.fingerprint.sha256 != new.fingerprint.sha256:
            news[f"{_RETOUCHED}{old.fingerprint.sha256.hex()} {new.fingerprint.sha256.hex()}"] = 1
        if old.source.crop != new.source.crop:
            news[f"{_BOXED}{old.id} {json.dumps(old.source.crop)}"] = 1
    if news:
        store.settings.update(news)


def note_gone(store: Store, images: Iterable[ImageFile]) -> None:
    """Their files were not found, and copies stand for them."""
    if keys := [_gone_key(each) for each in images]:
        store.settings.update(dict.fromkeys([_LEFT, *keys], 1))


def _gone_key(image: ImageFile | NewImage) -> str:
    sha256 = image.fingerprint.sha256.hex() if image.fingerprint else ""
    return _LEFT + json.dumps([sha256, image.source.path.name])


def folders_left(store: Store, only: Path | None = None) -> dict[str, list[str]]:
    """For each folder that pictures have left, or `only` one: those that they went to next."""
    went = defaultdict[str, list[str]](list)
    for key in store.settings.keys_from(_MOVED + (f"[{json.dumps(str(only))}" if only else "")):
        was, now = json.loads(key.removeprefix(_MOVED))
        went[was].append(now)
    return dict(went)


def give_back(store: Store, new: Mapping[int, NewImage]) -> bool:
    """Give files that are back all that was said of their pictures. Returns whether any are."""
    was_left, any_gone = cache(partial(folders_left, store)), store.settings.get(_LEFT)
    back = {
        image_id: (image.fingerprint.sha256, image.source.path)
        for image_id, image in new.items()
        if image.fingerprint and not image.source.crop
        if was_left(image.source.path.parent) or (any_gone and store.settings.get(_gone_key(image)))
    }
    if not back:
        return False
    catalog, later, heirs = store.catalog, retouches(store), defaultdict[int, list[int]](list)
    present, classed, others, ids = catalog.present, PathsByHash(), PathsByHash(), {}
    for sha256 in {sha256 for sha256, _ in back.values()}:
        for twin in store.files.with_content([sha256, *later[sha256]]):
            if twin.id not in new and present[twin.id] and not twin.source.crop:
                (classed if catalog.class_id[twin.id] >= 0 else others).add(sha256, twin.path)
                ids[twin.path] = twin.id
    for image_id, file in back.items():
        if path := classed.closest(*file) or others.closest(*file):
            heirs[ids[path]].append(image_id)
    store.history.copy_past(heirs)
    return bool(heirs)


def retouches(store: Store) -> dict[bytes, list[bytes]]:
    """For each hash of a file that was retouched: those that it has had since."""
    later = defaultdict[bytes, list[bytes]](list)
    for key in store.settings.keys_from(_RETOUCHED):
        old, new = map(bytes.fromhex, key.split()[1:])
        later[old].append(new)
    for found in later.values():
        for each in found:  # It grows meanwhile.
            found += [newer for newer in later.get(each, ()) if newer not in found]
    return later


def former_boxes(store: Store) -> dict[int, set[Crop]]:
    """For each crop whose picture was turned or trimmed: where it lay before."""
    former = defaultdict[int, set[Crop]](set)
    for key in store.settings.keys_from(_BOXED):
        _, image, box = key.split(maxsplit=2)
        former[int(image)].add(tuple(json.loads(box)))
    return former


def note_drawings(store: Store, drawn: Mapping[Source, bytes]) -> None:
    """An export drew these images anew, into files with these hashes."""
    pairs = zip(drawn.values(), store.files.find([*drawn]).tolist(), strict=True)
    if keys := [f"{_DRAWN}{sha256.hex()} {image}" for sha256, image in pairs]:
        with suppress(ProjectError):  # A read-only project can still be exported.
            store.settings.update(dict.fromkeys(keys, 1))


def drawings(store: Store) -> dict[bytes, list[int]]:
    """By the hash of a file that an export drew: its image, and any that look the same."""
    drawn = defaultdict[bytes, list[int]](list)
    for _, sha256, image in map(str.split, store.settings.keys_from(_DRAWN)):
        drawn[bytes.fromhex(sha256)].append(int(image))
    return drawn
