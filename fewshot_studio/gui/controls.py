"""Controls and timers in one call each. Further keywords set Qt properties or connect signals."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, SignalInstance
from PySide6.QtWidgets import QComboBox, QMenu, QProgressBar, QSlider, QTabBar, QWidget

from fewshot_studio.gui.widgets import tooltip

Control = TypeVar("Control", bound=QWidget)
BY_TAB = Qt.FocusPolicy.TabFocus
"""As a `focusPolicy`: a click leaves the keys with the images."""


def control(kind: Callable[..., Control], name: str, tip: str = "", **options: Any) -> Control:
    """`name` is what a screen reader calls it."""
    return kind(accessibleName=name, toolTip=tip and tooltip(tip), **options)


def choice(name: str, items: Iterable[str] | Mapping[Any, str] = (), **options: Any) -> QComboBox:
    """Of these texts, or of values that each have a text."""
    made = control(QComboBox, name, **options)
    for value in items:
        made.addItem(items[value] if isinstance(items, Mapping) else value, value)
    return made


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


def follow(action: Callable[..., object], *signals: SignalInstance) -> None:
    for signal in signals:
        signal.connect(action)
