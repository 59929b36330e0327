"""Every command and key, searchable. Enter runs the chosen command."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from fewshot_studio.gui.actions import MENUS, Actions
from fewshot_studio.gui.controls import control
from fewshot_studio.gui.layouts import column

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
        self.table = control(
            QTreeWidget, "Commands", rootIsDecorated=False, alternatingRowColors=True
        )
        self.table.setHeaderLabels(["Menu", "Command", "Keys"])
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self._rows = [QTreeWidgetItem(self.table, ["", *words]) for words in _OTHER_KEYS.items()]
        listed = sorted(
            actions.all.items(), key=lambda item: (MENUS.index(item[1].menu), item[1].section)
        )
        for _, command in listed:
            self._rows.append(
                QTreeWidgetItem(self.table, [command.menu, command.text, command.key_text])
            )
            self._rows[-1].setData(0, Qt.ItemDataRole.UserRole, command.id)
        self.setLayout(column(self.search, self.table, margin=14))
        self.resize(640, 560)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._run)
        self.table.itemActivated.connect(self._run)

    def _filter(self, text: str) -> None:
        for item in self._rows:
            item.setHidden(text.casefold() not in " ".join(map(item.text, range(3))).casefold())
        for item in [each for each in self._rows if not each.isHidden() and each.text(0)][:1]:
            self.table.setCurrentItem(item)

    def _run(self) -> None:
        if (item := self.table.currentItem()) and item.text(0) and not item.isHidden():
            self.accept()
            self._actions.run_id(item.data(0, Qt.ItemDataRole.UserRole))
