"""Every command and key, searchable. Enter runs the chosen command."""

from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from fewshot_studio.gui.actions import MENUS, Actions, Command
from fewshot_studio.gui.controls import control, follow
from fewshot_studio.gui.layouts import column
from fewshot_studio.gui.table import Table

_OTHER_KEYS = {
    "Label the selection with a class": "The key on the class",
    "Turn a tag on or off": "Shift with the tag's digit",
    "Move between images": "Arrows, Page Up, Page Down, Home, End",
    "Select a range": "Shift with arrows or a click",
    "Add to the selection": "Ctrl with a click",
}


class ShortcutSheet(QDialog):
    def __init__(self, parent: QWidget, actions: Actions) -> None:
        super().__init__(parent)
        self._actions = actions
        self.setWindowTitle("Commands and keys")
        self.search = control(QLineEdit, "Search commands", placeholderText="Search")
        self.table = Table("Commands", ("Menu", "Command", "Keys"), 320)
        self._commands: list[Command | None] = []
        """For each row."""
        self.setLayout(column(self.search, self.table, margin=14))
        self.resize(640, 560)
        self.search.textChanged.connect(self._filter)
        follow(self._run, self.search.returnPressed, self.table.activated)
        self._filter("")

    def _filter(self, text: str) -> None:
        rows: dict[tuple[str, ...], Command | None] = {("", *w): None for w in _OTHER_KEYS.items()}
        commands = self._actions.all.values()
        for each in sorted(commands, key=lambda each: (MENUS.index(each.menu), each.section)):
            rows[each.menu, each.text, each.key_text] = each
        found = [cells for cells in rows if text.casefold() in " ".join(cells).casefold()]
        self._commands = [rows[cells] for cells in found]
        self.table.show_rows(found)
        self.table.selectRow(self._commands.count(None) if text else -1)

    def _run(self) -> None:
        if (row := self.table.currentIndex().row()) >= 0 and (command := self._commands[row]):
            self.accept()
            self._actions.run(command)
