"""The dialog that lists what an import, an export, a review or a scan did."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from fewshot_studio.exchange import csv_file
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.layouts import STRETCH, column, row
from fewshot_studio.gui.table import Rows, Table
from fewshot_studio.gui.widgets import button, label, say

NOTES_SHOWN = 5


def first_notes(notes: Sequence[str]) -> str:
    more = len(notes) - NOTES_SHOWN
    return "\n".join([*notes[:NOTES_SHOWN], *[f"… and {more:,} more."] * (more > 0)])


class Report(QDialog):
    def __init__(
        self,
        parent: QWidget,
        title: str,
        summary: str,
        headers: Sequence[str],
        rows: Rows,
        write: Callable[[Path], object] | None = None,
        offers: Mapping[str, Callable[[], object]] = {},
    ) -> None:
        """`write` saves the list. By default it is saved as it is shown. `offers` close it."""
        super().__init__(parent)
        self.setWindowTitle(title)
        self._write = write or (lambda path: csv_file.save(path, headers, rows))
        self.summary = label(summary, wrap=True)
        self.summary.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.table = Table(title, headers, 420)
        self.table.show_rows(rows)
        self._saved = label(role="muted", wrap=True)
        name, kinds = f"{title}.csv", "CSV tables (*.csv)"
        ask = partial(dialogs.ask_new_file, self, "Save the list", name, kinds, self.save)
        save = button("Save the list…", ask)
        more = [button(text, partial(self._take, run)) for text, run in offers.items()]
        buttons = row(save, STRETCH, *more, button("Close", self.accept, "primary"))
        self.setLayout(column(self.summary, self.table, self._saved, buttons, margin=16))
        for each in (self.table, save):
            each.setVisible(bool(rows))
        self._saved.hide()
        self.resize(*((820, 460) if rows else (520, self.heightForWidth(520))))

    def save(self, path: Path) -> None:
        self._write(path)
        say(f"Saved as {path}", self._saved)

    def _take(self, offer: Callable[[], object]) -> None:
        self.accept()
        offer()
