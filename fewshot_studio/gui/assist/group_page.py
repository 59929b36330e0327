"""The Groups tab: look-alikes one group at a time, each named in one action."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QHideEvent, QKeyEvent, QKeySequence, QShowEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from fewshot_studio.errors import StudioError
from fewshot_studio.gui.assist import tasks
from fewshot_studio.gui.assist.group_model import GroupModel
from fewshot_studio.gui.assist.sheet import Sheet
from fewshot_studio.gui.classes.picker import matches
from fewshot_studio.gui.widgets import (
    STRETCH,
    ElidedLabel,
    box,
    button,
    column,
    label,
    menu_text,
    row,
)
from fewshot_studio.gui.workspace import SORT, Workspace
from fewshot_studio.labelling import MAX_NAME_LENGTH
from fewshot_studio.wording import counted

_Key = Qt.Key
_NONE_LEFT = {
    tasks.LOOK_ALIKES: "What remains does not fall into groups. Label it in Sort, or audit it.",
    tasks.NEW_CLASSES: "No group of images is unlike every class.",
    tasks.DUPLICATES: "No unlabelled images are nearly identical.",
}
_HINT = "Click leaves one out  ·  Shift+click all from there  ·  Arrows and Space do the same"


class GroupPage(QWidget):
    """The name field keeps the focus, so typing a name can never set off a class's key."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = session = workspace.session
        self._intake = workspace.intake
        self.model = model = GroupModel(session)
        self._place: int | None = None
        self.kind = QComboBox()
        self.kind.addItems(tasks.KINDS)
        self.kind.setAccessibleName("Kind of group")
        self.kind.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.kind.textActivated.connect(model.restart)
        self._title = ElidedLabel("section")
        self._pass = button("Next group", model.pass_over, tip="Leave it unnamed (Page Down)")
        header = row(self.kind, self._pass, margin=(10, 7))
        header.insertWidget(1, self._title, 1)

        self.sheet = Sheet(session, "The group")
        self.sheet.pressed.connect(self._toggle)
        self.heading, self._advice = label(role="heading"), label(role="muted", wrap=True)
        for text in (self.heading, self._advice):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._offers = box(
            row(
                STRETCH,
                button("Look again", model.restart),
                button("Go to Sort", partial(workspace.show_tab, SORT)),
                button("Audit the rest", partial(workspace.run, "audit")),
                STRETCH,
            )
        )
        self.sheet.setLayout(column(STRETCH, self.heading, self._advice, self._offers, STRETCH))

        self.field = QLineEdit(maxLength=MAX_NAME_LENGTH)
        self.field.setAccessibleName("The group's class")
        self.field.textChanged.connect(self._draw)
        self.field.installEventFilter(self)
        self.setFocusProxy(self.field)
        self.take = button("", lambda: self._name(self._match()), "primary", "Enter")
        self._new = button("New class", lambda: self._name(self.field.text()), tip="Shift+Enter")
        self._hint = ElidedLabel("muted")
        footer = column(row(self.field, self._new, self.take), self._hint, margin=(12, 8), gap=5)
        body = column(self.sheet, margin=8)
        self.setLayout(column(box(header, "bar"), body, box(footer, "footer"), gap=0))
        for signal in (model.changed, session.outlook_changed):
            signal.connect(self._draw)
        for signal in (self._intake.finished, self._intake.embedded_more):
            signal.connect(self._on_embedded)

    def showEvent(self, event: QShowEvent) -> None:
        self.model.is_watched = True
        self.model.catch_up()

    def hideEvent(self, event: QHideEvent) -> None:
        self.model.is_watched = False

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent):
            return False
        if event.type() == QEvent.Type.ShortcutOverride:
            # With no text to undo, these keys are the window's.
            keys = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)
            return not self.field.text() and any(map(event.matches, keys))
        if event.type() == QEvent.Type.KeyPress and (action := self._action_for(event)):
            action()
            return True
        return False

    def _action_for(self, event: QKeyEvent) -> Callable[[], object] | None:
        shift, columns = Qt.KeyboardModifier.ShiftModifier in event.modifiers(), self.sheet.columns
        enter = partial(self._name, self.field.text() if shift else self._match())
        actions: dict[int, Callable[[], object]] = {
            _Key.Key_Return: enter,
            _Key.Key_Enter: enter,
            _Key.Key_PageDown: self.model.pass_over,
            _Key.Key_Escape: self.field.clear,
            _Key.Key_Up: partial(self._move, -columns),
            _Key.Key_Down: partial(self._move, columns),
        }
        if not self.field.text():
            actions[_Key.Key_Left] = partial(self._move, -1)
            actions[_Key.Key_Right] = partial(self._move, 1)
            actions[_Key.Key_Space] = partial(self._toggle, self._place, shift)
        return actions.get(event.key())

    def _move(self, step: int) -> None:
        if count := len(self.model.ids):
            first = 0 if step > 0 else count - 1
            self._point_at(first if self._place is None else (self._place + step) % count)
            self._draw()

    def _toggle(self, place: int | None, onwards: bool) -> None:
        if place is not None:
            self._point_at(place)
            self.model.toggle(place, onwards)

    def _point_at(self, place: int) -> None:
        self._place = place
        self._session.selection.set([self.model.ids[place]])

    def _match(self) -> str:
        """The class that Enter would give: a known one that fits the text, or else a new one."""
        if not (typed := self.field.text().strip()):
            return suggested.name if (suggested := self.model.suggestion) else ""
        found = matches(self._session.catalog.classes.values(), typed)
        starts = found and found[0].name.casefold().startswith(typed.casefold())
        return found[0].name if starts else typed

    def _name(self, name: str) -> None:
        try:
            if name.strip():
                self.model.name(name.strip())
                self.field.clear()
        except StudioError as error:
            self._hint.setText(str(error))

    def _on_embedded(self) -> None:
        if not len(self.model.ids) and not self.model.is_loading and not self._intake.is_busy:
            self.model.catch_up()

    def _draw(self) -> None:
        model, typed, name = self.model, self.field.text().strip(), self._match()
        count, is_empty = len(model.chosen), not len(model.ids)
        if model.ids.tolist() != self.sheet.ids.tolist():
            self._place = None
            if not is_empty and self.isVisible():
                self._session.selection.set(model.ids[:1])
        self.sheet.show_images(model.ids, model.left_out, self._place)
        self.kind.setCurrentText(model.kind)
        self._title.setText(
            "" if is_empty else f"{counted(len(model.ids), 'image')}, the most typical first"
        )
        suggested = model.suggestion
        self.field.setPlaceholderText(
            f"Enter for “{suggested.name}”, or type a class" if suggested else "Type its class"
        )
        short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 150)
        self.take.setText(menu_text(f"Label {count} as “{short}”") if name else "Label")
        self.take.setEnabled(bool(name and count))
        self._new.setVisible(bool(typed) and typed != name)
        self._pass.setEnabled(not is_empty)
        self._hint.setText("" if is_empty else _HINT)
        is_busy = model.is_loading or self._intake.is_busy
        self.heading.setText("Looking for groups…" if is_busy else "No more groups")
        self._advice.setText("" if is_busy else model.problem or _NONE_LEFT[model.kind])
        for part in (self.heading, self._advice):
            part.setVisible(is_empty)
        self._offers.setVisible(is_empty and not is_busy)
