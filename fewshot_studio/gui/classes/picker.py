"""Type-ahead for a class. Enter takes the text as it was typed, and Tab completes it."""

from collections.abc import Callable, Iterable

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

from fewshot_studio.gui.controls import control
from fewshot_studio.gui.layouts import column
from fewshot_studio.gui.widgets import label
from fewshot_studio.labelling import MAX_NAME_LENGTH, Class

MANY_CLASSES = 16
"""Past this, neither colours nor a glance at a list find a class, and names must."""
_SHOWN = 200
_KEYS = "Enter takes the marked row  ·  Tab completes"
_NAME = Qt.ItemDataRole.UserRole


def matches(classes: Iterable[Class], typed: str) -> list[Class]:
    """The exact name first, then names that start with the text, then those with its words."""
    wanted = typed.casefold()
    words = wanted.replace("_", " ").split()
    found = [each for each in classes if all(word in each.name.casefold() for word in words)]
    return sorted(
        found,
        key=lambda each: (
            each.name != typed,
            each.name.casefold() != wanted,
            not each.name.casefold().replace("_", " ").startswith(" ".join(words)),
            each.name.casefold(),
        ),
    )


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
        self._list = control(QListWidget, "Matching classes", spacing=2)
        self._list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        asked, keys = label(prompt, "section", wrap=True), label(_KEYS * allow_new, "muted")
        self.setLayout(column(asked, self.field, self._list, keys, margin=14))
        self.resize(360, 400)
        self.move(parent.mapToGlobal(QPoint(6, 6)))  # In the middle, it would hide the image.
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
            self._add(QListWidgetItem(QIcon(swatch), each.name), each.name)
        if self._allow_new and typed and not (found and found[0].name == typed):
            # Only a class that is spelt the same, letter case aside, comes before the typed text.
            is_known = bool(found) and found[0].name.casefold() == typed.casefold()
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
            self._then(item.data(_NAME))
