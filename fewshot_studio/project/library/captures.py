"""Reads the capture time and camera of each picture whose EXIF the project has not seen yet."""

from collections.abc import Iterator

import numpy as np

from fewshot_studio.images.capture import read_capture
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.store import Store
from fewshot_studio.store.database import chunks
from fewshot_studio.store.files import ImageFile

_BATCH = 500


def read(store: Store, progress: OnProgress) -> None:
    for step in reading(store):
        progress(step)


def reading(store: Store) -> Iterator[Progress]:
    """Run this after adding images. It also fills in the projects of an older release."""
    with store.database.read():
        catalog, is_read = store.catalog, store.captures.current().is_read
    ids = np.flatnonzero(catalog.present & ~catalog.missing & ~is_read[catalog.content_id])
    for place, chunk in enumerate(chunks(ids, _BATCH)):
        yield Progress("Reading capture times", _BATCH * place, len(ids))
        images = filter(_is_as_recorded, store.files.get(chunk))
        store.captures.add(
            {int(catalog.content_id[each.id]): read_capture(each.source.path) for each in images}
        )


def _is_as_recorded(image: ImageFile) -> bool:
    """A file that is away, or may be another picture by now, waits until it has been checked."""
    # One that came as a vector need have no file.
    return image.fingerprint is None or bool(image.fingerprint.fits_file(image.source.path))
