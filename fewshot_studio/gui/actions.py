"""Commands, and the menus made from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenuBar

from fewshot_studio.gui import dialogs

MENUS = ("File", "Edit", "Label", "Class", "View", "Review", "Model", "Help")
_SECTIONS = 10


@dataclass(frozen=True)
class Command:
    id: str
    """What code calls it by, such as "class.rename"."""
    menu: str
    section: int
    """Sections appear in this order, with a line between."""
    text: str
    run: Callable[[], object]
    keys: tuple[str, ...] = ()
    enabled: Callable[[], object] | None = None
    on_images: bool = False
    """Its keys work only in views of images, because elsewhere they type or press things.

    `Keys` handles them. They are no shortcuts of the menu, which on macOS would take them first.
    """
    words: Callable[[], str] | None = None
    """Gives the menu's text, where that depends on the moment."""

    def is_enabled(self) -> bool:
        return self.enabled is None or bool(self.enabled())

    @property
    def key_text(self) -> str:
        key = QKeySequence(self.keys[0] if self.keys else "")
        return key.toString(QKeySequence.SequenceFormat.NativeText)


class Actions(QObject):
    """Every command's action. A command that is not enabled does nothing."""

    def __init__(self, bar: QMenuBar) -> None:
        super().__init__(bar)
        self._window = bar.window()
        self.menus = {name: bar.addMenu(f"&{name}") for name in MENUS}
        self.all: dict[QAction, Command] = {}
        self._ends: dict[str, list[QAction]] = {}
        """The line that ends each section. Qt hides those that separate nothing."""
        for name, menu in self.menus.items():
            self._ends[name] = [menu.addSeparator() for _ in range(_SECTIONS)]
            menu.menuAction().setVisible(False)
            menu.aboutToShow.connect(self._show_state)
            menu.aboutToHide.connect(self._enable_all)

    def section(self, owner: QObject, menu: str, number: int, **shared: Any) -> Callable[..., None]:
        """Gives `add(id, text, run, *keys)`, which puts a command in this section of the menu.

        Other fields of a `Command` go by name: to `add`, or here if the commands share them.
        """

        def add(id_: str, text: str, run: Callable[[], object], *keys: str, **own: Any) -> None:
            command = Command(id_, menu, number, text, run, keys, **shared | own)
            action = QAction(command.text, owner)
            if command.on_images:
                action.setText(f"{command.text}\t{command.key_text}")
            else:
                action.setShortcuts([QKeySequence(key) for key in command.keys])
            action.triggered.connect(lambda _=False: self.run(command))
            self.all[action] = command
            self.menus[menu].insertAction(self._ends[menu][number], action)
            self.menus[menu].menuAction().setVisible(True)

        return add

    def remove(self, owner: QObject) -> None:
        for action in [each for each in self.all if each.parent() == owner]:
            self.menus[self.all.pop(action).menu].removeAction(action)
        for name, menu in self.menus.items():
            menu.menuAction().setVisible(any(each.menu == name for each in self.all.values()))

    def action(self, id_: str) -> QAction:
        return next(action for action, command in self.all.items() if command.id == id_)

    def run_id(self, id_: str) -> None:
        self.run(self.all[self.action(id_)])

    def run(self, command: Command) -> None:
        dialogs.attempt(self._window, lambda: command.is_enabled() and command.run())

    def _show_state(self) -> None:
        """Only an open menu needs to know what is enabled, so nothing is tracked between times."""
        for action, command in self.all.items():
            action.setEnabled(command.is_enabled())
            if command.words:
                action.setText(command.words())

    def _enable_all(self) -> None:
        for action in self.all:
            action.setEnabled(True)
