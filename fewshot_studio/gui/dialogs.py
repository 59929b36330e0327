"""Standard questions. None blocks: each calls back, so workers and tests carry on meanwhile."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter, QDialog, QFileDialog, QLineEdit, QMessageBox, QWidget
from shiboken6 import isValid

from fewshot_studio.errors import StudioError
from fewshot_studio.gui import preferences
from fewshot_studio.gui.widgets import STRETCH, button, column, label, menu_text, row

PROJECT_FILES = "Few-Shot Studio projects (*.fewshot)"


def show(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def while_open(dialog: QDialog, then: Callable[[Any], object]) -> Callable[[Any], object]:
    """For a job's answer, which may come after its dialog has gone."""
    return lambda answer: isValid(dialog) and then(answer)


def tell(parent: QWidget | None, message: str, details: str = "") -> None:
    """Something went wrong."""
    box = _message_box(parent, message)
    box.setIcon(QMessageBox.Icon.Warning)
    box.setDetailedText(details)
    show(box)


def choose(parent: QWidget, question: str, answers: Mapping[str, Callable[[], object]]) -> None:
    """The first answer is the default, and Cancel is added."""
    box = _message_box(parent, question)
    for place, (text, handler) in enumerate(answers.items()):
        answer = box.addButton(menu_text(text), QMessageBox.ButtonRole.AcceptRole)
        answer.clicked.connect(lambda _=False, handler=handler: handler())
        if not place:
            box.setDefaultButton(answer)
    box.addButton(QMessageBox.StandardButton.Cancel)
    show(box)


def ask_text(
    parent: QWidget,
    title: str,
    prompt: str,
    then: Callable[[str], object],
    text: str = "",
    choices: Sequence[str] = (),
) -> None:
    """Stays open, showing the message, while `then` refuses the text."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setMinimumWidth(360)
    field, problem = QLineEdit(text), label(role="error", wrap=True)
    field.setAccessibleName(prompt)
    field.selectAll()
    if choices:
        field.setCompleter(
            QCompleter(choices, field, caseSensitivity=Qt.CaseSensitivity.CaseInsensitive)
        )

    def submit() -> None:
        try:
            then(field.text())
        except StudioError as error:
            problem.setText(str(error))
        else:
            dialog.accept()

    field.returnPressed.connect(submit)
    buttons = row(STRETCH, button("Cancel", dialog.reject), button("OK", submit, "primary"))
    dialog.setLayout(column(label(prompt, wrap=True), field, problem, buttons, margin=16))
    show(dialog)


def ask_folder(parent: QWidget, title: str, then: Callable[[Path], object]) -> None:
    dialog = _file_dialog(parent, title, lambda paths: then(paths[0]))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    show(dialog)


def ask_files(
    parent: QWidget, title: str, then: Callable[[list[Path]], object], kinds: str = ""
) -> None:
    dialog = _file_dialog(parent, title, then)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.setNameFilter(kinds or "All files (*)")
    show(dialog)


def ask_new_file(
    parent: QWidget, title: str, name: str, kinds: str, then: Callable[[Path], object]
) -> None:
    """Does not offer to overwrite, because the studio never does."""
    dialog = _file_dialog(parent, title, lambda paths: then(paths[0]))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
    dialog.setNameFilter(kinds)
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.selectFile(name)
    show(dialog)


def _message_box(parent: QWidget | None, text: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle("Few-Shot Studio")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    return box


def _file_dialog(parent: QWidget, title: str, then: Callable[[list[Path]], object]) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(preferences.usual_folder()))

    def chosen() -> None:
        paths = [Path(name) for name in dialog.selectedFiles()]
        preferences.work_beside(paths[0])
        then(paths)

    dialog.accepted.connect(chosen)
    return dialog
