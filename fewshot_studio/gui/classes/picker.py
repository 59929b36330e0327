"""Type-ahead for a class. Enter takes the text as it was typed, and Tab completes it."""

from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QColor, QIcon, QKeyEvent, QPixmap
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from fewshot_studio.accents import folded_beside, unaccented
from fewshot_studio.gui.controls import control
from fewshot_studio.gui.dialogs import attempt
from fewshot_studio.gui.layouts import column
from fewshot_studio.gui.widgets import breakable, label
from fewshot_studio.labelling import MAX_NAME_LENGTH, Class

MANY_CLASSES = 16
"""Past this, neither colours nor a glance at a list find a class, and names must."""
_SHOWN = 200
_KEYS = "Enter takes the marked row.\nTab completes."
_NAME = Qt.ItemDataRole.UserRole


def matches(classes: Iterable[Class], typed: str) -> list[Class]:
    """The exact name first, then names that start with the text, then those with its words."""
    found = dict[Class, tuple[bool, bool]]()
    for each in classes:
        name, wanted = _plain(each.name, typed)
        rest = name
        # Each word takes letters of its own, or "cal" would already hold "a".
        for word in sorted(wanted.split(), key=len, reverse=True):
            if word not in rest:
                break
            rest = rest.replace(word, " ", 1)
        else:
            found[each] = name != wanted, not name.startswith(wanted)
    return sorted(
        found,
        key=lambda each: (
            each.name != typed,
            each.name.casefold() != typed.casefold(),
            found[each],
            each.name.casefold(),
        ),
    )


def _plain(name: str, typed: str) -> list[str]:
    """Both, in a form to compare. Accents count only once one is `typed`."""
    both = folded_beside(name, typed), folded_beside(typed, name)
    letters = map(unaccented, both) if typed.isascii() else both
    return [" ".join(each.replace("_", " ").split()) for each in letters]


def finder() -> QLineEdit:
    name = "Find a class"
    return control(QLineEdit, name, placeholderText=name, clearButtonEnabled=True)


class ClassPicker(QDialog):
    """Calls `then` with a class's name, which with `allow_new` may be a new one."""

    def __init__(
        self,
        parent: QWidget,
        prompt: str,
        classes: Iterable[Class],
        then: Callable[[str], object],
        allow_new: bool = False,
        typed: str = "",
    ) -> None:
        # A popup has the keys at once; a window would miss the first of a fast typist's.
        super().__init__(parent, Qt.WindowType.Popup)
        self.setProperty("role", "popup")
        self._classes, self._then, self._allow_new = list(classes), then, allow_new
        self.setWindowTitle("Choose a class")
        self.field = control(QLineEdit, prompt, text=typed, maxLength=MAX_NAME_LENGTH)
        self.field.setPlaceholderText("A class, or a new name" if allow_new else "A class")
        self.field.installEventFilter(self)
        self._list = control(QListWidget, "Matching classes", spacing=2, wordWrap=True)
        self._list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        asked, keys = label(prompt, "section", wrap=True), label(_KEYS * allow_new, "muted")
        self.setLayout(column(asked, self.field, self._list, keys, margin=10))
        self.resize(min(parent.width(), 360), min(parent.height(), 600))
        self.move(parent.mapToGlobal(QPoint()))  # Over the class panel, it hides no image.
        self.field.textChanged.connect(self._fill)
        self.field.returnPressed.connect(self._take)
        self._list.itemClicked.connect(self._take)
        self._fill()
        self.field.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            return QApplication.sendEvent(self._list, event)
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if event.key() == Qt.Key.Key_Tab:
                self._complete()
            return event.key() == Qt.Key.Key_Tab
        return False

    def _fill(self) -> None:
        typed = self.field.text().strip()
        found = matches(self._classes, typed)[:_SHOWN]
        self._list.clear()
        for each in found:
            swatch = QPixmap(12, 12)
            swatch.fill(QColor(each.colour))
            self._add(QListWidgetItem(QIcon(swatch), breakable(each.name)), each.name)
        if self._allow_new and typed and not (found and found[0].name == typed):
            # Only a class that is spelt the same, but for case, accents and gaps, comes first.
            is_known = bool(found) and len({*_plain(found[0].name, typed)}) == 1
            self._add(QListWidgetItem(f"New class “{typed}”"), typed, int(is_known))
        self._list.setCurrentRow(0 if typed else -1)

    def _add(self, item: QListWidgetItem, name: str, place: int = _SHOWN) -> None:
        item.setData(_NAME, name)
        self._list.insertItem(place, item)

    def _complete(self) -> None:
        """To the marked class, or else to the first."""
        items = [self._list.currentItem(), self._list.item(0), self._list.item(1)]
        known = {each.name for each in self._classes}
        for name in [item.data(_NAME) for item in items if item and item.data(_NAME) in known][:1]:
            self.field.setText(name)

    def _take(self) -> None:
        if item := self._list.currentItem():
            self.accept()
            attempt(self.parentWidget() or self, partial(self._then, item.data(_NAME)))
