"""Makes a double-click count once where its second half would hit what nobody has seen yet."""

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWindow
from PySide6.QtWidgets import QApplication, QPushButton, QWidget

from fewshot_studio.gui.controls import soon

ANSWERS = "answers"
"""The property of a widget on which a click may answer a question, as on any button."""
_LEAST_MS = 500
_NEAR = 12
_Type = QEvent.Type
_MAY_OPEN_A_WINDOW = (_Type.MouseButtonPress, _Type.MouseButtonRelease, _Type.KeyPress, _Type.Leave)


class Clicks(QObject):
    """The first click may close a pop-up or turn the page, so the second lands on something new.

    It watches each of the system's windows, since a filter on the whole application would take
    Python's lock for every event of every widget.
    """

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._time, self._place, self._dropped = 0, QPointF(), 0
        self._target: QWidget | None = None
        self._is_dropping = False
        self.watch_soon = soon(self, 0, self._watch)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (kind := event.type()) in _MAY_OPEN_A_WINDOW:
            self.watch_soon()
        if not isinstance(event, QMouseEvent):
            return False
        if kind == _Type.MouseButtonPress and isinstance(watched, QWindow):
            is_left = event.button() == Qt.MouseButton.LeftButton
            top = QWidget.find(watched.winId())
            place = event.position().toPoint()
            target = (top.childAt(place) or top) if top and top.rect().contains(place) else None
            self._is_dropping = is_left and self._repeats(event, target)
        is_dropped = self._is_dropping
        self._is_dropping &= event.buttons() != Qt.MouseButton.NoButton
        return is_dropped

    def _watch(self) -> None:
        for each in QApplication.topLevelWindows():
            each.installEventFilter(self)

    def _repeats(self, press: QMouseEvent, target: QWidget | None) -> bool:
        """A press that closes a pop-up comes again, with the same time, for what lies under it."""
        place = press.globalPosition()
        most = max(QApplication.doubleClickInterval(), 0 if self._dropped else _LEAST_MS)
        is_second = 0 < press.timestamp() - self._time <= most
        is_second &= (place - self._place).manhattanLength() <= _NEAR
        answers = isinstance(target, QPushButton) or (target and target.property(ANSWERS))
        if is_second and (answers or target is not self._target) and self._dropped < 2:
            self._time, self._dropped = press.timestamp(), self._dropped + 1  # Also a third.
            return True
        self._time, self._place, self._target, self._dropped = press.timestamp(), place, target, 0
        return False
