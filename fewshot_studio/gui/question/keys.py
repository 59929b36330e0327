"""The key handler for every view of images, so that a key means the same everywhere."""

import sys
from time import monotonic

from PySide6.QtCore import QEvent, QKeyCombination, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence

from fewshot_studio.accents import composed
from fewshot_studio.gui.actions import Actions, Command

_Modifier = Qt.KeyboardModifier
_HELD = _Modifier.ControlModifier | _Modifier.AltModifier | _Modifier.MetaModifier
_MODIFIER_KEYS = (Qt.Key.Key_Shift, Qt.Key.Key_AltGr, Qt.Key.Key_CapsLock)
_INSTANT_MS = 5
_BOUNCE_MS = 80
"""No finger presses one key twice this quickly, but a worn key does."""
_LEFT_OVER_MS = 130
"""From letting go of the Enter that closed a pop-up, to a second that was not meant."""
_SEEING, _TURNING = 0.2, 0.5
"""Seconds in which nobody can judge new images, and in which they follow on an answer."""
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
# The keys 1 to 0 of the top row: virtual keys on macOS, and scan codes elsewhere.
_TOP_ROW = {"darwin": (18, 19, 20, 21, 23, 22, 26, 28, 25, 29), "win32": range(2, 12)}
_DIGITS = dict(zip(_TOP_ROW.get(sys.platform, range(10, 20)), "1234567890", strict=True))
_ACCENTS = dict(enumerate(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
    Qt.Key.Key_Dead_Grave.value,
))  # fmt: skip
"""By dead key. Qt joins them to the next letter only in a text field."""


def digit_of(event: QKeyEvent) -> str | None:
    """The digit of a key by its place, whatever the keyboard's layout writes there."""
    code = event.nativeVirtualKey() if sys.platform == "darwin" else event.nativeScanCode()
    is_digit = Qt.Key.Key_0 <= event.key() <= Qt.Key.Key_9
    return _DIGITS.get(code) or (chr(event.key()) if is_digit else None)


class Keys(QObject):
    """An event filter. A key that is held down counts once: the next image has not been seen."""

    typed = Signal(str, str)
    """A letter or digit, and what the layout writes there."""
    shifted = Signal(str, str)
    """The same, for a digit with Shift."""

    def __init__(self, actions: Actions, parent: QObject) -> None:
        super().__init__(parent)
        self._actions = actions
        self._released = self._pressed = (0, 0)
        self._accent = ""
        self._is_enter_down, self._closed = False, 0
        self._answered = self._turned = 0.0
        self._is_by_hand = self._were_in_sight = False

    def note_answer(self) -> None:
        self._answered = monotonic()

    def note_undo(self) -> None:
        """What it brings back has been seen."""
        self._answered = self._turned = 0.0

    def note_new_images(self, were_in_sight: bool = False) -> None:
        """The next tiles of a list `were_in_sight`, so their keys may be on the way already."""
        if self._follows_answer():
            self._turned, self._were_in_sight = monotonic(), were_in_sight

    def refuses_answer(self, at_once: bool) -> bool:
        """Whether the key being handled answers images that nobody can have seen.

        No other key is refused, or each that follows it would land one image early.
        """
        is_early = monotonic() - self._turned < _SEEING
        refuses = self._is_by_hand and is_early and (at_once or not self._were_in_sight)
        if refuses and at_once:  # A third press must not confirm the page either.
            self._turned = monotonic()
        return refuses

    def _follows_answer(self) -> bool:
        return monotonic() - self._answered < _TURNING

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        self._is_enter_down &= event.type() != QEvent.Type.FocusOut
        if not isinstance(event, QKeyEvent):
            return False
        if event.key() in _ENTER and self._is_left_over(event):
            return True
        if event.type() == QEvent.Type.KeyRelease:
            self._released = event.key(), event.timestamp()
        if event.type() != QEvent.Type.KeyPress:
            return False
        accented = composed(event.text() + self._accent)
        text = accented if len(accented) == 1 and event.text() else event.text()
        if event.key() not in _MODIFIER_KEYS:
            self._accent = _ACCENTS.get(event.key(), "")
        is_plain, digit = not event.modifiers() & _HELD, digit_of(event)
        is_shifted = _Modifier.ShiftModifier in event.modifiers()
        # Shift with a digit key is how some layouts write "/".
        command = None if is_plain and digit and not is_shifted else self._command_for(event)
        if not command and not (is_plain and (digit or event.text().isalnum())):
            return False
        if self._is_repeat(event):
            return True
        if self._follows_answer():  # Keys may go on coming while a page is slow to turn.
            self.note_answer()
        self._is_by_hand = event.timestamp() > 0
        try:
            if command:
                self._actions.run(command)
            elif digit and is_shifted:
                self.shifted.emit(digit, text)
            else:
                self.typed.emit(digit or text, text)
        finally:
            self._is_by_hand = False
        return True

    def _is_left_over(self, event: QKeyEvent) -> bool:
        """A release without its press is that of the Enter which closed a pop-up or a search."""
        if event.type() == QEvent.Type.KeyRelease:
            self._closed = 0 if self._is_enter_down else event.timestamp()
            self._is_enter_down = False
        elif event.type() == QEvent.Type.KeyPress:
            # After a name, a quick Enter is meant for the next tile unless it is a bounce.
            most = _BOUNCE_MS if self._follows_answer() else _LEFT_OVER_MS
            is_soon = self._closed > 0 and event.timestamp() - self._closed <= most
            self._is_enter_down = not is_soon or bool(event.modifiers() & _HELD)
            return not self._is_enter_down  # Its own release then guards against a third.
        return False

    def _is_repeat(self, event: QKeyEvent) -> bool:
        """X11 repeats a key as a release and a press at one instant. Busy, Qt misses some."""
        key, now = event.key(), event.timestamp()
        earlier = (self._released, _INSTANT_MS), (self._pressed, _BOUNCE_MS)
        self._pressed = key, now
        is_again = any(key == was and now - then <= most for (was, then), most in earlier)
        return event.isAutoRepeat() or (now > 0 and is_again)

    def _command_for(self, event: QKeyEvent) -> Command | None:
        modifiers = event.modifiers() & ~_Modifier.KeypadModifier
        key = Qt.Key.Key_Return if event.key() in _ENTER else Qt.Key(event.key())
        pressed = QKeySequence(QKeyCombination(modifiers, key))
        sign = event.text().strip() if not modifiers & _HELD else ""
        for command in self._actions.all.values():
            keys = command.keys if command.on_images else ()
            is_pressed = sign in keys or any(QKeySequence(each) == pressed for each in keys)
            if is_pressed and command.is_enabled():
                return command
        return None
