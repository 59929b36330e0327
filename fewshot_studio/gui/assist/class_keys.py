"""Class keys, for the views that ask about one image at a time."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from fewshot_studio.labelling import Catalog, Class

_HELD = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier


def class_for(event: QKeyEvent, catalog: Catalog) -> Class | None:
    """A key that is held down answers once, because the next image has not been seen."""
    if not event.text() or event.modifiers() & _HELD or event.isAutoRepeat():
        return None
    return next((c for c in catalog.classes.values() if c.key == event.text().lower()), None)
