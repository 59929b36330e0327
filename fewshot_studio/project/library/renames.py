"""Keeps labels with their pictures when files take each other's names, as renumbering does."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from fewshot_studio.images import Source
from fewshot_studio.store import Store
from fewshot_studio.store.files import Fingerprint, ImageFile, NewImage


def likeliest(old_paths: Iterable[Path], path: Path) -> Path:
    """Of the places where identical files were, the one that ends most like `path`."""

    def shared(old: Path) -> int:
        return len(os.path.commonprefix([old.parts[::-1], path.parts[::-1]]))  # noqa: RUF071

    return max(old_paths, key=shared)


def follow_renames(
    store: Store, changed: Iterable[tuple[ImageFile, Fingerprint]]
) -> tuple[list[Path], list[int]]:
    """Given images whose files have other content now, move each image to where its content is.

    Returns the new paths, and the images that they displaced. Those get a path that names no
    file, so that they count as missing and are found again by content.
    """
    files = store.files
    now_at: dict[Path, Fingerprint] = {}
    hashes: set[bytes] = set()
    for image, found in changed:
        now_at[image.source.path] = found
        hashes.update(each.sha256 for each in (found, image.fingerprint) if each)
    at: dict[Path, list[ImageFile]] = defaultdict(list)  # An image and its crops share a file.
    strayed: dict[bytes, dict[Path, None]] = defaultdict(dict)
    for image in files.with_content(list(hashes)):
        if image.fingerprint and (image.missing or image.source.path in now_at):
            at[image.source.path].append(image)
            strayed[image.fingerprint.sha256][image.source.path] = None
    moves: dict[Path, Path] = {}
    for path, found in now_at.items():
        if strayed[found.sha256] and path in at:
            moves[was := likeliest(strayed[found.sha256], path)] = path
            del strayed[found.sha256][was]

    involved = [image for path in {*moves, *moves.values()} for image in at[path]]
    files.note_skipped([], [image.path for image in involved])
    files.replace({image.id: _set_aside(image, at[image.source.path][0].id) for image in involved})
    moved = {
        image.id: NewImage(Source(path, image.source.crop), at[path][0].root, now_at[path])
        for was, path in moves.items()
        for image in at[was]
    }
    files.replace(moved)
    displaced = [image.id for image in involved if image.id not in moved]
    return [each.source.address for each in moved.values()], displaced


def _set_aside(image: ImageFile, number: int) -> NewImage:
    path = image.source.path
    vacant = path.with_name(f"{path.stem} (replaced {number}){path.suffix}")
    return NewImage(Source(vacant, image.source.crop), image.root, image.fingerprint)
