"""Controls and timers in one call each. Further keywords set Qt properties or connect signals."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, QTimer, SignalInstance
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QDoubleSpinBox,
    QMenu,
    QProgressBar,
    QSlider,
    QTabBar,
    QWidget,
)

from fewshot_studio.gui.widgets import tooltip

Control = TypeVar("Control", bound=QWidget)
Items = Collection[str] | Mapping[Any, str]
"""Texts, or values that each have a text."""
ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
"""Each one's step across and down."""
BY_TAB = Qt.FocusPolicy.TabFocus
"""As a `focusPolicy`: a click leaves the keys with the images."""


def control(kind: Callable[..., Control], name: str, tip: str = "", **options: Any) -> Control:
    """`name` is what a screen reader calls it."""
    made = kind(accessibleName=name, toolTip=tip and tooltip(tip), **options)
    if isinstance(made, QComboBox | QAbstractSpinBox | QSlider):
        made.installEventFilter(_NoWheel(made))
        made.setFocusPolicy(options.get("focusPolicy", Qt.FocusPolicy.StrongFocus))
    return made


class _NoWheel(QObject):
    """Scrolling past a choice or a number must not change it."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if is_wheel := event.type() == QEvent.Type.Wheel:
            event.ignore()
        return is_wheel


def choice(name: str, items: Items = (), letters: int = 0, **options: Any) -> QComboBox:
    """With `letters`, it may be as narrow as that many, however long its texts are."""
    made = control(QComboBox, name, maxVisibleItems=20, minimumContentsLength=letters, **options)
    if letters:
        made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    offer(made, items, next(iter(items), None))
    return made


def offer(box: QComboBox, items: Items, chosen: object) -> None:
    """Let `box` list these and show `chosen`, if it is one of them. It emits no signal."""
    texts = items if isinstance(items, Mapping) else {text: text for text in items}
    with QSignalBlocker(box):
        if [*texts.items()] != [(box.itemData(n), box.itemText(n)) for n in range(box.count())]:
            box.clear()
            for value, text in texts.items():
                box.addItem(text, value)
        box.setCurrentIndex([*texts].index(chosen) if chosen in texts else -1)


class DecimalBox(QDoubleSpinBox):
    """Takes any decimal mark. Qt drops another than the locale's, which makes 25 of 2,5."""

    def validate(self, text: str, place: int) -> Any:
        return super().validate(re.sub("[.,\u066b]", self.locale().decimalPoint(), text), place)


def slider(name: str, least: int, most: int, **options: Any) -> QSlider:
    across = Qt.Orientation.Horizontal
    return control(QSlider, name, orientation=across, minimum=least, maximum=most, **options)


def progress_bar(name: str, width: int = 0) -> QProgressBar:
    made = control(QProgressBar, name, textVisible=False)
    if width:
        made.setFixedWidth(width)
    return made


def tab_bar(name: str, **options: Any) -> QTabBar:
    return control(QTabBar, name, expanding=False, **options)


def context_menu(parent: QWidget) -> QMenu:
    made = QMenu(parent)
    made.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return made


def timer(
    parent: QObject, milliseconds: int, action: Callable[[], Any], once: bool = True
) -> QTimer:
    """It has yet to be started."""
    made = QTimer(parent, interval=milliseconds, singleShot=once)
    made.timeout.connect(action)
    return made


def soon(parent: QObject, milliseconds: int, action: Callable[[], Any]) -> Callable[..., None]:
    """Gives a function whose calls within that time lead to a single `action` at its end."""
    clock = timer(parent, milliseconds, action)
    return lambda *_: None if clock.isActive() else clock.start()


def follow(action: Callable[..., object], *signals: SignalInstance) -> None:
    for signal in signals:
        signal.connect(action)
