"""Reviews the labels that the others contradict, one at a time and by key."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QDialog, QWidget

from fewshot_studio.errors import StudioError
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.assist import tasks
from fewshot_studio.gui.assist.class_keys import class_for
from fewshot_studio.gui.assist.sheet import Sheet
from fewshot_studio.gui.classes.picker import ClassPicker
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import STRETCH, ElidedLabel, box, button, column, label, row
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.project.insight.assist import Doubted


class MistakesDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self._session = session
        self.doubted: list[Doubted] = []
        self._changed: list[bool] = []
        """For each one that was reviewed: whether its label was changed."""
        self.setWindowTitle("Likely mistakes")
        self.resize(900, 480)
        self.heading, self._name = ElidedLabel("heading"), ElidedLabel("muted")
        self.heading.setText("Checking each label against the others…")
        self._given, self._expected = ElidedLabel("section"), ElidedLabel("section")
        self.picture = Sheet(session, "The doubted image")
        self._peers = Sheet(session, "Examples of its label")
        self.evidence = Sheet(session, "Examples of the other class")
        body = row(gap=16)
        body.addLayout(column(self.picture, self._name), 2)
        body.addLayout(column(self._given, self._peers, self._expected, self.evidence), 3)
        self._back = button("Back (←)", self._go_back)
        self._choices = box(
            row(
                label("A class key or / gives another class", "muted"),
                button("Keep the label (→)", self._keep),
                button("Change it (Enter)", self._agree, "primary"),
            )
        )
        self._body = box(body)
        footer = row(self._back, STRETCH, self._choices, button("Close", self.accept))
        layout = column(self.heading, footer, margin=16, gap=12)
        layout.insertWidget(1, self._body, 1)
        layout.insertStretch(2)
        self.setLayout(layout)
        for part in (self._body, self._choices, self._back):
            part.hide()
        self.setFocus()
        self._job = session.jobs.start(Job(LIVE, tasks.mistakes, on_done=self._take))

    @property
    def current(self) -> Doubted | None:
        return next(iter(self.doubted[len(self._changed) :]), None)

    def done(self, result: int) -> None:
        self._job.on_done = None
        super().done(result)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._agree()
        elif event.key() == Qt.Key.Key_Right:
            self._keep()
        elif event.key() == Qt.Key.Key_Left or event.matches(QKeySequence.StandardKey.Undo):
            self._go_back()
        elif keyed := class_for(event, self._session.catalog):
            self._decide(keyed.name)
        elif event.text() == "/" and self.current:
            classes = self._session.catalog.classes.values()
            dialogs.show(ClassPicker(self, "Label it as", classes, self._decide, allow_new=True))
        else:
            super().keyPressEvent(event)

    def _take(self, doubted: list[Doubted]) -> None:
        self._session.refresh()
        self.doubted = doubted
        self._draw()

    def _keep(self) -> None:
        if self.current:
            self._decide(self._class_name(self.current.given))

    def _agree(self) -> None:
        if self.current:
            self._decide(self._class_name(self.current.expected))

    def _decide(self, name: str) -> None:
        if not (current := self.current):
            return
        changes = name != self._class_name(current.given)
        try:
            with self._session.editing() as project:
                project.decide(Decision(Verb.NAME, [current.image], name, reviews=True))
        except StudioError as error:
            dialogs.tell(self, str(error))
        else:
            self._changed.append(changes)
            self._draw()

    def _go_back(self) -> None:
        if self._changed:
            with self._session.editing() as project:
                self._changed.pop()
                project.undo()
            self._draw()

    def _class_name(self, class_id: int) -> str:
        found = self._session.catalog.classes.get(class_id)
        return found.name if found else ""

    def _draw(self) -> None:
        current, done = self.current, len(self._changed)
        self._back.setVisible(done > 0)
        for part in (self._body, self._choices):
            part.setVisible(current is not None)
        self.setFocus()
        if current is None:
            tally = f"All reviewed: {sum(self._changed):,} of {done:,} changed."
            self.heading.setText(tally if done else "No label is contradicted by the others.")
            return
        given, expected = self._class_name(current.given), self._class_name(current.expected)
        self.heading.setText(
            f"{done + 1:,} of {len(self.doubted):,}: labelled “{given}”, looks like “{expected}”"
        )
        self._name.setText(self._session.thumbnails.file(current.image).path.name)
        self._given.setText(f"The closest examples of “{given}”")
        self._expected.setText(f"The closest examples of “{expected}”")
        self.picture.show_images([current.image])
        self._peers.show_images(current.peers)
        self.evidence.show_images(current.evidence)
