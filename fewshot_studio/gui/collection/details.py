"""The current image's fields, tags, count and note, and the dialog that writes the last two."""

from PySide6.QtWidgets import QLineEdit, QSpinBox

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.controls import control, follow
from fewshot_studio.gui.jobs import LIVE
from fewshot_studio.gui.layouts import STRETCH, row
from fewshot_studio.gui.widgets import label, say
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling.counts import MAX_COUNT
from fewshot_studio.tasks import collection as tasks
from fewshot_studio.wording import counted

_MOST_LINES, _LONGEST_LINE = 12, 300
_NO_COUNT = -1


class NoteDialog(dialogs.Form):
    """Writes only what was changed, so that a count for many images leaves their notes alone."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Note and count", "Save", self._save, 420)
        self._session = session = workspace.session
        self._tiles = session.page.tiles(session.selection.meant)
        self._ids, self._counted = session.selected_images(), session.page.sighted(self._tiles)
        # What only some tiles have is not shown, as saving would not give it to the rest.
        is_one, counts = len(self._tiles) == 1, session.by_id.counts(self._counted)
        texts = [text or "" for text in {*session.by_id.notes(self._ids)} if text or not is_one]
        counts *= is_one or (len(counts) >= len(self._tiles) and len({*counts}) == 1)
        self.note = control(QLineEdit, "Note", text=texts[0] if len(texts) == 1 else "")
        self.note.setPlaceholderText("They have different notes" if len(texts) > 1 else "")
        self.count = control(QSpinBox, "Count", minimum=_NO_COUNT, maximum=MAX_COUNT)
        self.count.setSpecialValueText(" ")
        self.count.setValue(max(counts, default=_NO_COUNT))
        self._before = self.note.text(), self.count.value()
        count = row(label("How many are there?"), self.count, STRETCH)
        self.lay_out(label(f"Note on {counted(len(self._ids), 'image')}"), self.note, count)

    def _save(self) -> None:
        text, count = self.note.text(), self.count.value()
        notes = dict.fromkeys(self._ids, text) if text != self._before[0] else {}
        # One frame holds a unit's count, so that a sum over images counts it once.
        held = dict.fromkeys(self._tiles, None if count == _NO_COUNT else count)
        counts = dict.fromkeys(self._counted) | held if count != self._before[1] else {}
        with self._session.editing() as project:
            project.collection.write(notes, counts)


def lines(said: dict[str, object], fields: dict[str, object]) -> tuple[str, ...]:
    known = [str(fields.pop(name)) for name in ("folder", "taken", "camera") if name in fields]
    known += [f"{name}: {value}" for name, value in fields.items()]
    if len(known) > _MOST_LINES:
        known[_MOST_LINES:] = [f"and {counted(len(known) - _MOST_LINES, 'more field')}"]
    remarks = [f"{name.title()}: {value}" for name, value in said.items()]
    return tuple("\n".join(line[:_LONGEST_LINE] for line in each) for each in (remarks, known))


def install(workspace: Workspace) -> None:
    session = workspace.session
    labels = label(wrap=True), label(role="muted", wrap=True)
    shown: int | None = None
    for each in labels:
        each.hide()
        workspace.inspector.remarks.addWidget(each)

    def draw(details: tuple[dict[str, object], ...]) -> None:
        for each, text in zip(labels, lines(*details), strict=True):
            say(text, each)

    def ask() -> None:
        nonlocal shown
        if (image := session.selection.current) != shown:
            shown = image
            session.jobs.forget(labels[0])
            draw(({}, {}))
        if image:
            session.jobs.ask(labels[0], LIVE, tasks.details, image, then=draw)

    follow(ask, session.selection.changed, session.changed)
    add = workspace.section("Label", 5, enabled=workspace.has_selection)
    add("note", "Note and count…", dialogs.opener(NoteDialog, workspace), "Ctrl+J")
