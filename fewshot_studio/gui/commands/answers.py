"""Turns keys, menu commands and drops into decisions, and moves on to what is next."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QMimeData, QObject

from fewshot_studio.errors import InputError
from fewshot_studio.gui import dialogs, drops
from fewshot_studio.gui.classes.picker import ClassPicker
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling import Class, Ints
from fewshot_studio.labelling.decisions import Decision, Verb, spared
from fewshot_studio.labelling.page import Page
from fewshot_studio.wording import counted

Step = Callable[[], str | None]
"""Gives the name of a step of the history."""


class Answers(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._session = workspace, workspace.session
        self._selection, self._arrangement = self._session.selection, workspace.arrangement
        self._grid, self._keys = workspace.grid, workspace.keys
        self._arrangement.restarted.connect(self._keys.note_new_images)
        workspace.keys.typed.connect(self._on_typed)
        workspace.keys.shifted.connect(self._on_shifted)
        workspace.class_panel.answered.connect(self._on_clicked)
        workspace.class_panel.list.dropped.connect(self._on_drop)
        self._add_commands()

    def _add_commands(self) -> None:
        def answer(
            section: int, id_: str, text: str, run: Callable[[], object] | Verb, *keys: str
        ) -> None:
            is_enabled = self._can_turn if section == 2 else self._can_answer
            add = self._workspace.section("Label", section, enabled=is_enabled, on_images=True)
            action = partial(self._say, run) if isinstance(run, Verb) else run
            add(f"answer.{id_}", text, action, *keys)

        def travel(verb: str, done: str, flip: Step, upcoming: Step, *keys: str) -> None:
            add = self._workspace.section("Edit", 0, words=lambda: f"{verb} {upcoming() or ''}")
            add(verb.lower(), verb, partial(self._travel, done, flip), *keys, enabled=upcoming)

        project, by_id = self._session.project, self._session.by_id
        travel("Undo", "Undid", project.undo, by_id.next_undo, "Ctrl+Z")
        travel("Redo", "Redid", project.redo, by_id.next_redo, "Ctrl+Shift+Z", "Ctrl+Y")
        add = self._workspace.section("Edit", 2, on_images=True)
        add("select.all", "Select all", self._all, "Ctrl+A")
        add = partial(add, enabled=lambda: self._selection.current)
        add("select.toggle", "Select or leave out this image", self._toggle, "Shift+Space")
        answer(0, "name", "Choose class…", self._pick, "/")
        answer(1, "agree", "Confirm", self._agree, "Return")
        answer(1, "accept", "Accept without a look", Verb.ACCEPT, "Alt+Return")
        answer(2, "page", "Confirm page", self._confirm_page, "Ctrl+Return")
        answer(2, "above", "Confirm down to here", self._confirm_above, "Shift+Return")
        answer(3, "skip", "Skip", Verb.SKIP, ".")
        answer(3, "none", "None of the classes", Verb.NO_CLASS, ",")
        answer(3, "clear", "Clear label", Verb.CLEAR, "Backspace", "Del")
        answer(4, "remove", "Remove from project", Verb.REMOVE, "Shift+Del")

    @property
    def _page(self) -> Page:
        return self._session.page

    def _can_answer(self) -> bool:
        """Between two pages, a key would answer about an image that has not been seen."""
        return self._workspace.has_selection() and not self._arrangement.is_between_pages

    def _can_turn(self) -> bool:
        has_tiles = self._grid.isVisible() and len(self._arrangement.ids) > 0
        return has_tiles and not self._arrangement.is_between_pages

    def _on_typed(self, character: str, text: str) -> None:
        if not self._can_answer():
            return
        classes = self._session.catalog.classes.values()
        if keyed := next((each for each in classes if each.key == character.lower()), None):
            self._say(Verb.NAME, keyed.name)
        elif text.isalpha():
            self._pick(text)
        else:
            self._session.said.emit(f"No class has the key {character}. Press / to type a name.")

    def _on_clicked(self, name: str) -> None:
        if self._can_answer():
            self._say(Verb.NAME, name)

    def _on_shifted(self, digit: str, text: str) -> None:
        """The tag of that number. With no such tag, Shift only types the digit, or a capital."""
        tiles, asked = self._selection.meant, self._page.question.tag
        if (name := self._session.tags.keyed(asked).get(digit)) is None:
            self._on_typed(text if text.isupper() else digit, text)
        elif self._can_answer():
            self._commit(tiles, self._page.tag_decision(name, tiles), moves_on=name == asked)

    def _on_drop(self, data: QMimeData, target: Class | None) -> None:
        if data.hasFormat(drops.SELECTION):
            if target:
                self._say(Verb.NAME, target.name)
            else:
                self._pick()
            return
        paths = drops.paths_in(data, self._session.project.path)
        if target:
            self._workspace.drops.on_class(paths, target.name)
        else:
            self._workspace.drops.as_classes(paths)

    def _pick(self, typed: str = "") -> None:
        """The name goes to the images that are meant now, whatever happens while it is typed."""

        def name(text: str) -> None:
            self._commit(tiles, replace(decision, name=text))

        tiles, classes = self._selection.meant, self._session.catalog.classes.values()
        decision = self._page.decision(Verb.NAME, tiles)
        prompt = f"Label {counted(len(decision.images), 'image')} as"
        dialogs.show(ClassPicker(self._workspace.side_panel, prompt, classes, name, True, typed))

    def _say(self, verb: Verb, name: str | None = None) -> None:
        tiles = self._selection.meant
        try:
            decision = self._page.decision(verb, tiles, name)
        except InputError as error:
            self._session.said.emit(str(error))
        else:
            self._commit(tiles, decision)

    def _agree(self) -> None:
        """Where no class is on show there is nothing to agree with, so it asks for one."""
        if self._page.has_proposal(self._selection.meant):
            self._say(Verb.AGREE)
        else:
            self._pick()

    def _confirm_page(self) -> None:
        question, tiles = self._page.question, self._grid.page()
        if question.blind or (question.together and len(self._selection.ids)):
            self._agree()
        elif self._confirm(tiles):
            if question.is_list:
                self._turn()
            elif not self._arrangement.is_loading:
                self._arrangement.next_question()

    def _confirm_above(self) -> None:
        place = self._arrangement.place_of(self._selection.current)
        if self._page.question.blind:
            self._pick()
        elif place is not None and self._confirm(self._arrangement.ids[: place + 1]):
            self._move_on(self._arrangement.ids[place : place + 1])

    def _confirm(self, tiles: Ints) -> bool:
        """Whether nothing among the tiles needs another look."""
        if self._page.question.together:
            tiles = tiles[np.isin(tiles, self._selection.ids)]
        if not len(tiles):
            self._session.said.emit("These are all left out. Click those that belong.")
            return False
        wanting = tiles[self._session.catalog.aside[tiles] == 0]
        if not self._page.has_proposal(tiles) and self._is_open(wanting):
            self._session.said.emit("There is no suggestion to confirm yet. Type a class's name.")
            return False
        changed = int(self._page.has_changed(tiles).sum())
        if not self._commit(tiles, self._page.confirmation(tiles), moves_on=False):
            return False
        if changed:
            self._session.said.emit(
                f"Confirmed, but for {counted(changed, 'suggestion')} that changed while on "
                "screen. Check what is left, and confirm again."
            )
        return not changed

    def _commit(self, tiles: Ints, decision: Decision, moves_on: bool = True) -> bool:
        session, page = self._session, self._page
        if session.refusal:
            session.said.emit(session.refusal)
            return False
        if self._keys.refuses_answer(decision.at_once):
            session.said.emit("Not saved, as that key came before the new images could be seen.")
            return False
        is_unseen = decision.verb in (Verb.AGREE, Verb.ACCEPT) and not np.all(decision.seen)
        if is_unseen and session.is_partly_fresh:
            session.said.emit("Not saved, as the suggestions are being updated. Try again.")
            return False
        places, before = self._arrangement.places_of(tiles), session.catalog
        with session.editing(partial(self._grid.show_now, places)) as project:
            changed = project.decide(decision)
            page.note(tiles, decision)
            self._keys.note_answer()
        self._grid.viewport().update()
        if len(changed):
            unseen = int(session.catalog.accepted[changed].sum()) * (decision.verb is Verb.AGREE)
            accepted = f" {unseen:,} had not been on screen, and are only accepted." * bool(unseen)
            step, given = session.by_id.next_undo(), session.catalog.class_id[changed]
            if decision.verb is not Verb.TAG and given.min() == given.max() >= 0:
                new = "the new class " * (given[0] not in before.classes)
                step = f"{step} as {new}“{session.catalog.classes[given[0]].name}”"
            if kept := int(spared(before, decision).sum()):
                accepted = f" Kept {counted(kept, 'other label')} that you gave."
            session.said.emit(f"{step}: saved.{accepted} Ctrl+Z undoes it.")
        if moves_on and len(places) and self._arrangement.is_in_front:
            self._move_on(tiles, places, is_correction=decision.verb is not Verb.AGREE)
            if self._selection.is_enlarged:
                self._keys.note_new_images()
        return True

    def _move_on(
        self, tiles: Ints, places: Ints | None = None, is_correction: bool = False
    ) -> None:
        """A page turns whole, and only when done, or Ctrl+Enter would take unchecked tiles."""
        arrangement, grid, page = self._arrangement, self._grid, self._page
        places = arrangement.places_of(tiles) if places is None else places
        place = int(places.max()) + 1 - int((~self._session.catalog.present[tiles]).sum())
        if not page.question.is_list:
            left = np.flatnonzero(~page.is_answered(arrangement.ids))
            is_page = len(arrangement.ids) > 1 and not self._selection.is_enlarged
            if not len(left) and is_correction and is_page and page.question.awaits_confirming:
                self._session.said.emit("Saved. Ctrl+Enter goes on to the next page.")
            elif (page.question.together and not self._selection.is_enlarged) or not len(left):
                arrangement.next_question()
            else:
                if page.question.together:  # The page's key is for the rest.
                    self._selection.set(np.setdiff1d(self._selection.ids, tiles))
                grid.go_to(min(place, len(arrangement.ids) - 1))
        elif not grid.isVisible() or place != grid.geometry_now().page().stop:
            grid.go_to(place)
        elif self._is_open(grid.page()):
            self._session.said.emit("Saved. Ctrl+Enter confirms the rest of this page.")
        else:
            self._turn()

    def _is_open(self, tiles: Ints) -> bool:
        return not self._page.is_answered(tiles).all()

    def _turn(self) -> None:
        """At the end of a list, whatever is left of it is gathered."""
        if (after := self._grid.geometry_now().page().stop) < len(self._arrangement.ids):
            self._grid.go_to(after, to_top=True)
            self._keys.note_new_images(were_in_sight=True)
        elif self._arrangement.is_stale or not self._is_open(self._grid.page()):
            self._arrangement.refresh()

    def _all(self) -> None:
        """On the map, the tiles of the question behind it mean nothing."""
        arrangement = self._arrangement
        ids = arrangement.ids if arrangement.is_in_front else self._workspace.all_on_map()
        self._selection.set(ids, self._selection.current)

    def _toggle(self) -> None:
        self._selection.toggle(self._selection.current or 0)

    def _travel(self, verb: str, flip: Step) -> None:
        """Undo or redo, and go back to the images that it changed."""
        self._keys.note_undo()
        before, was_present = self._said(), self._session.catalog.present
        with self._session.editing():
            description = flip()
        self._session.said.emit(f"{verb}: {description}")
        changed = np.flatnonzero(before != self._said()[: len(before)])
        is_back = self._session.catalog.present[changed] & ~was_present[changed]
        self._arrangement.return_to(changed, changed[is_back])
        places = self._arrangement.places_of(changed)
        if len(places) and not self._page.question.together:
            self._grid.go_to(int(places.min()))

    def _said(self) -> NDArray[np.integer]:
        """By image id: a number that changes with the answer to the question on screen."""
        tag, session = self._page.question.tag, self._session
        return session.tags.said(tag) if tag else session.catalog.current_row


def install(workspace: Workspace) -> None:
    Answers(workspace)
