"""Chooses the stored embeddings that suggestions are made from, and reads them."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio import encoders
from fewshot_studio.encoders.patches import Patches
from fewshot_studio.engine.arrays import Flags, Floats, Ints
from fewshot_studio.project.library.embedding import Embedder
from fewshot_studio.store import Store
from fewshot_studio.store.blobs import Space

_NEARLY_ALL = 0.98


@dataclass(frozen=True)
class Embeddings:
    """The vectors of one encoder, by content id."""

    store: Store
    spaces: tuple[Space, ...]
    """One for each part of the encoder."""
    patch_space: Space | None
    """The part that has patches for every image, if one does."""
    is_current: bool
    """False for an earlier encoder's, which serve while the project's own catches up."""

    @classmethod
    def in_use(cls, store: Store, embedder: Embedder) -> tuple["Embeddings", Flags]:
        """Also gives, by image id, which images they cover."""
        catalog = store.catalog
        contents, readable = catalog.content_id, catalog.present & ~catalog.missing
        spaces, covered = tuple(filter(None, embedder.spaces())), embedder.embedded()
        is_current, most = True, np.count_nonzero(covered & readable)
        if most < _NEARLY_ALL * np.count_nonzero(readable):
            for space in store.vectors.spaces():
                has = store.vectors.has(space, contents) & catalog.present
                count = np.count_nonzero(has & readable)
                if most < (_NEARLY_ALL * count if is_current else count):
                    spaces, covered, is_current, most = (space,), has, False, count
        whole = (each for each in spaces if store.patches.has(each, contents)[covered].all())
        return cls(store, spaces, next(whole, None), is_current), covered

    @property
    def encoder(self) -> str:
        return "+".join(space.encoder for space in self.spaces)

    def vectors(self, contents: Ints) -> Floats:
        return encoders.join([self.store.vectors.load(space, contents) for space in self.spaces])

    def patches(self, contents: Ints) -> Patches | None:
        if self.patch_space is None:
            return None
        return Patches.from_rows(self.store.patches.load(self.patch_space, contents))

    def file_order(self, contents: Ints) -> Ints:
        """The places of `contents` in the order that is quickest to read."""
        return np.argsort(self.store.vectors.blobs.rows_of(self.spaces[-1], contents))
