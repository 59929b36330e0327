"""The signatures that tell a retouched picture from another, for files that have none yet.

Large files, which are slow to decode, and the images of format 0001 get theirs when embedded.
"""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from fewshot_studio.errors import ProjectError
from fewshot_studio.images import UnreadableImage, content_hash, likeness
from fewshot_studio.images.thumbnails import kept_thumbnail
from fewshot_studio.progress import OnProgress, ignore_progress, reporting
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints, chunks
from fewshot_studio.store.files import ImageFile

_SECONDS = 2.0
_SIGNED = "signed"


def signatures_of(store: Store, images: Sequence[ImageFile]) -> dict[bytes, bytes]:
    """By hash. Where none is stored, the thumbnail that the window showed stands in."""
    hashes = [image.fingerprint.sha256 for image in images if image.fingerprint]
    found = store.files.signatures.get(hashes)
    for sha256 in set(hashes).difference(found):
        if picture := kept_thumbnail(sha256.hex()):
            found[sha256] = bytes(likeness.Signature.of(picture, 0))
    return found


def sign_labelled(
    store: Store, seconds: float = _SECONDS, progress: OnProgress = ignore_progress
) -> None:
    """Spend a moment on labelled images that have no signature, the latest labels first."""
    catalog = store.catalog
    ids = np.flatnonzero(catalog.present & ~catalog.missing & (catalog.current_row >= 0))
    ids = ids[np.lexsort((-catalog.current_row[ids], ~catalog.labelled[ids]))]
    _sign(store, ids, seconds, progress)


def sign_earlier(store: Store, embedded: Ints, progress: OnProgress) -> None:
    """Once: the images that were embedded before embedding made signatures."""
    if not store.settings.get(_SIGNED) and store.database.is_writable():
        is_missing = store.catalog.missing[embedded]
        _sign(store, embedded[~is_missing], np.inf, progress)
        if 2 * is_missing.sum() <= len(embedded):  # Or their drive may be unplugged.
            store.settings.update({_SIGNED: True})


def _sign(store: Store, ids: Ints, seconds: float, progress: OnProgress) -> None:
    signatures, deadline = store.files.signatures, time.monotonic() + seconds

    def sign(image: ImageFile) -> dict[bytes, bytes]:
        path, was = image.source.path, image.fingerprint
        with suppress(UnreadableImage):
            if was and time.monotonic() < deadline and content_hash(path) == was.sha256:
                return {was.sha256: likeness.signature(path)}
        return {}

    # A read-only project can still be read.
    with suppress(ProjectError), ThreadPoolExecutor(4, "sign") as threads:
        for chunk in reporting(progress, "Reading images", [*chunks(ids, 200)]):
            made = threads.map(sign, store.files.get(signatures.lacking(chunk)))
            signatures.put({sha256: data for each in made for sha256, data in each.items()})
            if time.monotonic() > deadline:
                return
