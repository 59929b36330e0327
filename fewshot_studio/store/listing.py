"""Images' paths and hashes as plain text, for tables of a million rows."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewshot_studio.store.database import Ints
from fewshot_studio.store.schema import file_text

if TYPE_CHECKING:
    from fewshot_studio.store import Store


def in_path_order(store: "Store", ids: Ints) -> Ints:
    """By the folder that was added, then by path. Images that came as vectors keep their order."""
    ordered = "(SELECT id FROM images WHERE size IS NOT NULL ORDER BY root_id, path, crop)"
    [files] = store.database.integers(["id"], ordered)
    return np.concatenate([files[np.isin(files, ids)], ids[~np.isin(ids, files)]])


def addresses(store: "Store", ids: Ints) -> tuple[list[str], list[str | None]]:
    """Each image's address, and its file's SHA-256 in hexadecimal."""
    rows = store.database.run(
        "SELECT root_id, images.path, images.crop, nullif(lower(hex(sha256)), '') "
        "FROM json_each(?) wanted CROSS JOIN images ON images.id = wanted.value "
        "CROSS JOIN contents ON contents.id = content_id ORDER BY wanted.rowid",
        str(ids.tolist()),
    )
    roots, inside, crops, hashes = zip(*rows, strict=True)
    store.files.roots.refresh()
    starts = {root: str(Path(store.files.roots.folder(root), "_"))[:-1] for root in set(roots)}
    paths = [starts[root] + file_text(path) for root, path in zip(roots, inside, strict=True)]
    if os.sep != "/" or any(crops):
        paths = [
            path.replace("/", os.sep) + (crop and f"#xywh={crop}")
            for path, crop in zip(paths, crops, strict=True)
        ]
    return paths, list(hashes)
