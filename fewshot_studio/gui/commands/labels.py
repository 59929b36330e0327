"""Labelling, confirming and undoing."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from PySide6.QtCore import QMimeData, QObject

from fewshot_studio.gui import dialogs, drops
from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.classes.picker import ClassPicker
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling import Class, Ids, Ints
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.wording import counted

_SECONDS_WITHIN_A_WORD = 0.35


@dataclass(frozen=True)
class _KeyPress:
    """A class key that may turn out to be the first letter of a name."""

    character: str
    ids: Ints
    current: int | None
    edited: bool
    at: float = field(default_factory=time.monotonic)

    def begins_word_with(self, following: str) -> bool:
        """Nobody judges two images, and reaches for two letters, at the speed of typing."""
        is_quick = time.monotonic() - self.at < _SECONDS_WITHIN_A_WORD
        return is_quick and (self.character + following).isalpha() and following != self.character


class Labelling(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._session = workspace, workspace.session
        self._selection, self._arrangement = self._session.selection, workspace.arrangement
        self._last_key: _KeyPress | None = None
        workspace.typed.connect(self._on_typed)
        workspace.class_panel.list.dropped.connect(self._on_drop)

    def commands(self) -> list[Command]:
        history, grid = self._session.project.store.history, self._workspace.grid
        on_selection = partial(Command, enabled=lambda: len(self._selection.ids), on_images=True)
        in_grid = partial(Command, enabled=grid.isVisible, on_images=True)

        def edit(verb: Verb) -> Callable[[], None]:
            return partial(self._change, partial(Decision, verb))

        return [
            Command(
                "undo",
                "Edit",
                0,
                "Undo",
                partial(self._travel, "Undid", history.undo),
                ("Ctrl+Z",),
                history.next_undo,
                words=lambda: f"Undo {history.next_undo() or ''}",
            ),
            Command(
                "redo",
                "Edit",
                0,
                "Redo",
                partial(self._travel, "Redid", history.redo),
                ("Ctrl+Shift+Z", "Ctrl+Y"),
                history.next_redo,
                words=lambda: f"Redo {history.next_redo() or ''}",
            ),
            Command(
                "select.all", "Edit", 2, "Select all", self._select_all, ("Ctrl+A",), on_images=True
            ),
            on_selection("answer.name", "Label", 0, "Choose class…", self._pick, ("/",)),
            on_selection(
                "answer.agree", "Label", 1, "Confirm", self._confirm_selection, ("Return", "Enter")
            ),
            in_grid(
                "answer.page",
                "Label",
                1,
                "Confirm page",
                self._confirm_page,
                ("Ctrl+Return", "Ctrl+Enter"),
            ),
            in_grid(
                "answer.above",
                "Label",
                1,
                "Confirm down to here",
                self._confirm_above,
                ("Shift+Return", "Shift+Enter"),
            ),
            on_selection(
                "answer.accept", "Label", 1, "Accept without a look", self._accept, ("Alt+Return",)
            ),
            on_selection("answer.skip", "Label", 2, "Skip", edit(Verb.SKIP), (".",)),
            on_selection(
                "answer.none", "Label", 2, "None of the classes", edit(Verb.NO_CLASS), (",",)
            ),
            on_selection(
                "answer.clear", "Label", 2, "Clear label", edit(Verb.CLEAR), ("Backspace", "Del")
            ),
            on_selection(
                "answer.remove",
                "Label",
                3,
                "Remove from project",
                edit(Verb.REMOVE),
                ("Shift+Del",),
            ),
        ]

    def label(self, name: str) -> None:
        self._change(
            lambda ids: Decision(Verb.NAME, ids, name, at_once=len(self._selection.ids) > 1)
        )

    def _change(self, change: Callable[[Ids], Decision], ids: Ints | None = None) -> None:
        """Edit the selection, or `ids`, and move on to the next tile."""
        ids, self._last_key = self._selection.ids if ids is None else ids, None
        order, history = self._arrangement.ids, self._session.project.store.history
        if len(ids) == 1:
            place = self._arrangement.place_of(ids[0])
        else:
            place = max(np.flatnonzero(np.isin(order, ids)).tolist(), default=None)
        edits = history.edits
        with self._session.editing() as project:
            project.decide(change(self._arrangement.stacks.unfold(ids)))
        if history.edits != edits:
            self._session.said.emit(f"{history.next_undo()}: saved. Ctrl+Z undoes it.")
        self._arrangement.is_in_use = True
        if place is not None and self._workspace.tabs.currentIndex() == 0:
            removed = len(order) - len(self._arrangement.ids)
            self._move_on(place + 1 - max(removed, 0))

    def _move_on(self, place: int) -> None:
        """The page turns whole, and only when done, or Ctrl+Enter would take unchecked tiles."""
        grid, session = self._workspace.grid, self._session
        if not grid.isVisible() or place != grid.geometry_now().page().stop:
            grid.go_to(place)
        elif session.catalog.awaits_class(grid.page()).any():
            session.said.emit("Saved. Ctrl+Enter confirms the rest of this page and turns it.")
        else:
            grid.go_to(place, to_top=True)

    def _on_typed(self, character: str) -> None:
        last, self._last_key = self._last_key, None
        if last and last.begins_word_with(character):
            if last.edited:
                with self._session.editing() as project:
                    project.undo()
            self._selection.set(last.ids, last.current)
            self._pick(last.character + character)
            return
        if not len(ids := self._selection.ids):
            return
        classes, history = (
            self._session.catalog.classes.values(),
            self._session.project.store.history,
        )
        if keyed := next((each for each in classes if each.key == character.lower()), None):
            current, edits = self._selection.current, history.edits
            self.label(keyed.name)
            self._last_key = _KeyPress(character, ids, current, history.edits != edits)
        elif character.isalpha():
            self._pick(character)
        else:
            self._session.said.emit(f"No class has the key {character}. Press / to type a name.")

    def _pick(self, typed: str = "") -> None:
        prompt = f"Label {counted(len(self._selection.ids), 'image')} as"
        classes = self._session.catalog.classes.values()
        self._arrangement.is_in_use = True
        dialogs.show(
            ClassPicker(self._workspace, prompt, classes, self.label, allow_new=True, typed=typed)
        )

    def _on_drop(self, data: QMimeData, target: Class | None) -> None:
        workspace = self._workspace
        if not data.hasFormat(drops.SELECTION):
            paths = drops.paths_in(data, self._session.project.path)
            if target:
                workspace.drops.as_examples(paths, target.name)
            else:
                workspace.drops.as_classes(paths)
        elif target:
            self.label(target.name)
        else:
            self._pick()

    def _confirm(self, ids: Ints) -> None:
        """What was never on screen is accepted, because nobody has looked at it."""
        catalog = self._session.catalog
        if self._workspace.viewer.isVisible() or len(ids) == 1:
            self._arrangement.note_seen([self._selection.current or 0])
        open_ids = self._with_suggestions_shown(ids)
        classes, seen = self._session.shown_classes(open_ids), self._arrangement.were_seen(open_ids)
        if len(open_ids) and (classes < 0).all():
            self._session.said.emit("There is no suggestion to confirm yet. Type a class's name.")
            return
        self._change(
            lambda _: Decision(Verb.AGREE, open_ids, None, classes, len(ids) > 1, seen), ids
        )
        if unseen := int((~seen & (classes >= 0) & catalog.awaits_class(open_ids)).sum()):
            self._session.said.emit(
                f"{counted(unseen, 'image')} had not been on screen: marked as accepted, "
                "and not learnt from."
            )

    def _confirm_selection(self) -> None:
        self._confirm(self._selection.ids)

    def _confirm_page(self) -> None:
        grid = self._workspace.grid
        page, after = grid.page(), grid.geometry_now().page().stop
        self._arrangement.note_seen(page)
        self._confirm(page)
        if not self._session.catalog.awaits_class(page).all():
            grid.go_to(after, to_top=True)

    def _confirm_above(self) -> None:
        if (place := self._arrangement.place_of(self._selection.current)) is not None:
            self._confirm(self._arrangement.ids[: place + 1])

    def _accept(self) -> None:
        ids = self._with_suggestions_shown(self._selection.ids)
        self._change(lambda _: Decision(Verb.ACCEPT, ids, shown=self._session.shown_classes(ids)))

    def _with_suggestions_shown(self, ids: Ints) -> Ints:
        """`ids` and their stacks. In bulk, images that show as unlike any class are left out."""
        if len(ids) > 1:
            session = self._session
            ids = ids[~(session.outlook.is_novel(ids) & session.catalog.awaits_class(ids))]
        return self._arrangement.stacks.unfold(ids)

    def _select_all(self) -> None:
        self._arrangement.is_in_use = True
        self._selection.set(self._arrangement.ids, self._selection.current)

    def _travel(self, verb: str, flip: Callable[[], str | None]) -> None:
        """Undo or redo, and go back to the first tile that it changed."""
        before = self._session.catalog.current_row
        with self._session.editing():
            description = flip()
        self._session.said.emit(f"{verb}: {description}")
        ids = self._arrangement.ids[self._arrangement.ids < len(before)]
        for image in ids[before[ids] != self._session.catalog.current_row[ids]][:1]:
            self._workspace.grid.go_to(self._arrangement.place_of(image) or 0)


def install(workspace: Workspace) -> None:
    workspace.add_commands(Labelling(workspace).commands())
