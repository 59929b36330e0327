"""Search by text, and suggestions from class names, for encoders that read text."""

import logging
from collections.abc import Sequence

import numpy as np

from fewshot_studio.encoders import text
from fewshot_studio.engine import text_likeness as words
from fewshot_studio.engine.assistant import Assistant
from fewshot_studio.errors import EncoderUnavailableError
from fewshot_studio.methods.base import Floats
from fewshot_studio.progress import OnProgress
from fewshot_studio.store import Class

log = logging.getLogger(__name__)


class Words:
    """Serves one assistant, whose vectors came from `encoder`."""

    def __init__(self, assistant: Assistant, encoder: str) -> None:
        self._assistant, self._encoder = assistant, encoder
        self._embedded: dict[str, Floats] = {}
        self._named: object = None

    def likeness(self, texts: Sequence[str], progress: OnProgress) -> Floats:
        """(rows, texts)."""
        columns = text.text_columns(self._encoder)
        if not len(self._assistant):
            return np.zeros((0, len(texts)), np.float32)
        if new := sorted(set(texts) - set(self._embedded)):
            self._embedded.update(zip(new, text.embed_text(new, progress), strict=True))
        embedded = np.stack([self._embedded[each] for each in texts])
        return words.text_likeness(self._assistant.vectors[:, columns], embedded)

    def stand_in_for(self, classes: Sequence[Class], progress: OnProgress) -> None:
        """Let the images that best fit its name stand in for each class that has no example."""
        assistant = self._assistant
        if not text.reads_text(self._encoder):
            return
        taught = set(assistant.labels[assistant.examples].tolist())
        needed = any(each.id not in taught for each in classes)
        # They are chosen anew whenever the pool has doubled.
        named = needed and ([(c.id, c.name) for c in classes], len(assistant).bit_length())
        if named == self._named:
            return
        chosen = {}
        try:
            if needed:
                likeness = self.likeness([words.caption(c.name) for c in classes], progress)
                chosen = dict(zip([c.id for c in classes], words.stand_ins(likeness), strict=True))
        except EncoderUnavailableError as error:
            log.warning("Class names give no suggestions: %s", error)
        assistant.set_stand_ins(chosen)
        self._named = named
