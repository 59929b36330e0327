"""An audit's checks: one random image at a time, with no sign of the suggestion."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QKeyEvent, QKeySequence, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QProgressBar, QWidget

from fewshot_studio.errors import StudioError
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.assist.class_keys import class_for
from fewshot_studio.gui.classes.picker import ClassPicker
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.viewer import ZoomView
from fewshot_studio.gui.widgets import STRETCH, box, button, column, label, row
from fewshot_studio.labelling import Class
from fewshot_studio.project.audit import Audit
from fewshot_studio.wording import counted


class Checks(QWidget):
    ended = Signal()
    """No more checks are needed, or the user has had enough."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.audit: Audit | None = None
        self._classes: list[Class] = []
        self.view = ZoomView(session)
        self.view.setAccessibleName("The image to check")
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.list = QListWidget()
        self.list.setAccessibleName("Classes")
        self.list.setProperty("role", "plain")
        self.list.setSpacing(2)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.list.clicked.connect(lambda index: self._answer(self._classes[index.row()].name))
        self.count, self._bar = label(role="muted", wrap=True), QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Checks")
        self._back = button("Back (Backspace)", self._take_back, tip="Withdraw the last answer")
        side = box(
            column(
                label("Which class is this?", "heading"), self.list,
                row(
                    button("Other… (/)", self._pick),
                    button("None (,)", partial(self._answer, None), tip="None of the classes"),
                ),
                8, self._bar, self.count, row(self._back, STRETCH, button("Stop…", self._stop)),
                margin=14,
            ),
            "panel",
        )  # fmt: skip
        side.setFixedWidth(300)
        self.setLayout(row(self.view, side, gap=0))

    def show_audit(self, audit: Audit) -> bool:
        """Whether it has an image to check."""
        self.audit, image = audit, audit.next_image()
        self.view.show_image(image)
        checks, more = audit.checks, audit.checks_to_go
        self._bar.setRange(0, max(checks + more, 1))
        self._bar.setValue(checks)
        self.count.setText(
            f"{counted(checks, 'check')} done, and {more:,} to go if none finds an error."
        )
        self._back.setEnabled(checks > 0)
        if (classes := list(self._session.catalog.classes.values())) != self._classes:
            self._classes = classes
            self.list.clear()
            for each in classes:
                swatch = QPixmap(12, 12)
                swatch.fill(QColor(each.colour))
                text = f"{each.key.upper() or ' '}\t{each.name}".expandtabs(4)
                self.list.addItem(QListWidgetItem(QIcon(swatch), text))
        return image is not None

    def event(self, event: QEvent) -> bool:
        """Mid-audit, Undo takes back one answer. Edit > Undo still drops the whole audit."""
        is_override = event.type() == QEvent.Type.ShortcutOverride
        if is_override and isinstance(event, QKeyEvent) and self._is_back(event):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if keyed := class_for(event, self._session.catalog):
            self._answer(keyed.name)
        elif self._is_back(event):
            self._take_back()
        elif event.text() == "," and not event.isAutoRepeat():
            self._answer(None)
        elif event.text() == "/":
            self._pick()
        else:
            self.view.keyPressEvent(event)

    def _is_back(self, event: QKeyEvent) -> bool:
        return event.key() == Qt.Key.Key_Backspace or event.matches(QKeySequence.StandardKey.Undo)

    def _pick(self) -> None:
        prompt = "Which class is this?"
        dialogs.show(ClassPicker(self, prompt, self._classes, self._answer, allow_new=True))

    def _answer(self, name: str | None) -> None:
        self._edit(lambda audit: audit.answer_image(name))

    def _take_back(self) -> None:
        self._edit(Audit.take_back)

    def _edit(self, change: Callable[[Audit], None]) -> None:
        try:
            with self._session.editing():
                if self.audit:
                    change(self.audit)
        except StudioError as error:
            dialogs.tell(self, str(error))

    def _stop(self) -> None:
        count = len(self.audit.acceptable()) if self.audit else 0
        question = (
            f"Stopping now accepts {counted(count, 'image') if count else 'nothing'}. Your answers "
            "stay as labels. To pause instead, just leave this tab or close the project."
        )
        dialogs.choose(self, question, {"Stop the audit": self.ended.emit})
