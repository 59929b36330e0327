"""Search by text, and suggestions from class names, for encoders that read text."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from fewshot_studio.encoders import text
from fewshot_studio.engine import text_likeness
from fewshot_studio.engine.arrays import Floats, Ints
from fewshot_studio.errors import EncoderUnavailableError
from fewshot_studio.progress import OnProgress
from fewshot_studio.project.insight.studying import Studied
from fewshot_studio.store import Catalog

log = logging.getLogger(__name__)
_NONE: Mapping[int, Ints] = {}


class TextSearch:
    """Remembers the texts that it has embedded."""

    def __init__(self) -> None:
        self._embedded: dict[str, Floats] = {}
        self._chosen_for: object = None
        self._chosen = _NONE

    def likeness(self, studied: Studied, texts: Sequence[str], progress: OnProgress) -> Floats:
        """(rows, texts)."""
        encoder = studied.embeddings.store.settings.get("encoder") or ""
        columns = text.text_columns(encoder)
        if not studied.embeddings.is_current or not len(studied.ids):
            return np.zeros((len(studied.ids), len(texts)), np.float32)
        if new := sorted(set(texts) - set(self._embedded)):
            self._embedded.update(zip(new, text.embed_text(new, progress), strict=True))
        embedded = np.stack([self._embedded[each] for each in texts])
        return text_likeness.text_likeness(studied.pool.vectors[:, columns], embedded)

    def stand_ins(
        self, studied: Studied, catalog: Catalog, progress: OnProgress
    ) -> Mapping[int, Ints]:
        """The rows that best fit each class's name, if some class has no example."""
        embeddings = studied.embeddings
        if not (embeddings.is_current and text.reads_text(embeddings.encoder)):
            return _NONE
        if catalog.classes.keys() <= set(np.unique(catalog.class_id[catalog.labelled]).tolist()):
            return _NONE
        names = {each.id: each.name for each in catalog.classes.values()}
        if (studied, names) != self._chosen_for:
            try:
                captions = [text_likeness.caption(name) for name in names.values()]
                chosen = text_likeness.stand_ins(self.likeness(studied, captions, progress))
                self._chosen = dict(zip(names, chosen, strict=True))
            except EncoderUnavailableError as error:
                log.warning("Class names give no suggestions: %s", error)
                self._chosen = _NONE
            self._chosen_for = studied, names
        return self._chosen
