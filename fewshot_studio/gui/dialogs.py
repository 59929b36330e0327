"""Standard questions. None blocks: each calls back, so workers and tests carry on meanwhile."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtWidgets import QCompleter, QDialog, QFileDialog, QLineEdit, QMessageBox, QWidget

from fewshot_studio.errors import StudioError
from fewshot_studio.gui import preferences
from fewshot_studio.gui.controls import control
from fewshot_studio.gui.layouts import STRETCH, Item, column, row
from fewshot_studio.gui.widgets import button, label

PROJECT_FILES = "Few-Shot Studio projects (*.fewshot)"


class Form(QDialog):
    """Fields above Cancel and a default button. It stays open, saying why, while `act` refuses."""

    def __init__(
        self, parent: QWidget, title: str, verb: str, act: Callable[[], object], width: int = 0
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(width)
        self._act, self.problem = act, label(role="error", wrap=True)
        self.ok = button(verb, self.submit, "primary")
        self.ok.setDefault(True)

    def lay_out(self, *parts: Item, aside: Item = 0, gap: int = 8) -> None:
        """`aside` is at the other end of the buttons' row."""
        buttons = row(aside, STRETCH, button("Cancel", self.reject), self.ok)
        self.setLayout(column(*parts, self.problem, STRETCH, buttons, margin=18, gap=gap))

    def event(self, event: QEvent) -> bool:
        """Qt leaves a window no more room when its texts come to wrap."""
        if event.type() == QEvent.Type.LayoutRequest and self.isVisible():
            self.resize(self.width(), self.heightForWidth(self.width()))
        return super().event(event)

    def submit(self) -> None:
        try:
            self._act()
        except StudioError as error:
            self.problem.setText(str(error))
        else:
            self.accept()


def show(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if dialog.testAttribute(Qt.WidgetAttribute.WA_Resized):
        dialog.resize(dialog.size().boundedTo(screen_room(dialog)))
    dialog.open()


def screen_room(window: QWidget) -> QSize:
    return window.screen().availableSize() - QSize(0, 40)  # The title bar needs some.


def opener(kind: Callable[..., QDialog], *arguments: object) -> Callable[[], None]:
    """For a command or an offer: makes the dialog and shows it."""
    return lambda: show(kind(*arguments))


def tell(parent: QWidget | None, message: str, details: str = "") -> None:
    """Something went wrong."""
    box = _message_box(parent, message)
    box.setIcon(QMessageBox.Icon.Warning)
    box.setDetailedText(details)
    show(box)


def attempt(parent: QWidget, action: Callable[[], object]) -> None:
    """If the action is refused, the user is told why."""
    try:
        action()
    except StudioError as error:
        tell(parent, str(error))


def confirm(
    parent: QWidget,
    question: str,
    verb: str,
    act: Callable[[], object],
    *others: tuple[str, Callable[[], object]],
    enter_cancels: bool = False,
) -> QMessageBox:
    box = _message_box(parent, question)
    for words, run in (*others, (verb, act)):
        box.setDefaultButton(answer := box.addButton(words, QMessageBox.ButtonRole.AcceptRole))
        answer.clicked.connect(lambda _=False, run=run: attempt(parent, run))
    cancel = box.addButton(QMessageBox.StandardButton.Cancel)
    if enter_cancels:
        box.setDefaultButton(cancel)
    show(box)
    return box


def ask_text(
    parent: QWidget,
    title: str,
    prompt: str,
    then: Callable[[str], object],
    text: str = "",
    choices: Sequence[str] = (),
) -> None:
    field = control(QLineEdit, prompt, text=text)
    field.selectAll()
    if choices:
        any_case = Qt.CaseSensitivity.CaseInsensitive
        field.setCompleter(QCompleter(choices, field, caseSensitivity=any_case))
    dialog = Form(parent, title, "OK", lambda: then(field.text()), 360)
    dialog.lay_out(label(prompt, wrap=True), field)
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
        attempt(parent, lambda: then(paths))

    dialog.accepted.connect(chosen)
    return dialog
