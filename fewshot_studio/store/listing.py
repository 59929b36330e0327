"""Images' paths and hashes as plain text, for tables of a million rows."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewshot_studio.store.database import Ints, chunks

if TYPE_CHECKING:
    from fewshot_studio.store import Store


def in_path_order(store: "Store", ids: Ints) -> Ints:
    """By the folder that was added, then by path. Images that came as vectors keep their order."""
    ordered = "(SELECT id FROM images WHERE size IS NOT NULL ORDER BY root_id, path, crop)"
    [files] = store.database.integers(["id"], ordered)
    return np.concatenate([files[np.isin(files, ids)], ids[~np.isin(ids, files)]])


def addresses(store: "Store", ids: Ints) -> tuple[list[str], list[str | None]]:
    """Each image's address, and its file's SHA-256 in hexadecimal."""
    rows = []
    for chunk in chunks(ids):
        found = store.database.run(
            "SELECT images.id, root_id, path, images.crop, sha256 FROM images "
            "JOIN contents ON contents.id = content_id "
            f"WHERE images.id IN ({','.join('?' * len(chunk))})",
            *chunk,
        )
        rows += map({row[0]: row for row in found}.__getitem__, chunk)
    roots = store.files.roots
    roots.refresh()
    starts = {root: str(Path(roots.folder(root), "_"))[:-1] for root in {row[1] for row in rows}}
    paths = [
        starts[root]
        + (path if isinstance(path, str) else path.decode("utf-8", "surrogatepass")).replace(
            "/", os.sep
        )
        + (crop and f"#xywh={crop}")
        for _, root, path, crop, _ in rows
    ]
    return paths, [row[4] and row[4].hex() for row in rows]
