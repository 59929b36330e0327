"""Shows how a label file or folder is read, and lets the person change that, before any import."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QWidget

from fewshot_studio.exchange import NO_CLASS, Outcome
from fewshot_studio.exchange.folders import TITLE as FOLDERS
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.controls import DecimalBox, choice, control, offer, tab_bar
from fewshot_studio.gui.exchange.report import Report, first_notes
from fewshot_studio.gui.exchange.samples import SIDE, Samples
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.layouts import STRETCH, box, column, row, stack
from fewshot_studio.gui.notices import DETAILS
from fewshot_studio.gui.table import Table
from fewshot_studio.gui.widgets import ElidedLabel, button, label, restyle, say
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling import Catalog, Origin
from fewshot_studio.tasks import exchange as tasks
from fewshot_studio.tasks.exchange import Glance, Imported
from fewshot_studio.wording import counted

TOPIC = "import"
_OUTCOMES: dict[Outcome, str] = {
    "matched": "These rows name an image of the project.",
    "new": "These rows name files that are not in the project yet. They will be added.",
    "missing": "These rows fit no image, and will be left out. Add their images and import again.",
    "ambiguous": "These rows fit several images or contradict each other, and will be left out.",
    "unusable": "These rows cannot be used, and will be left out.",
}
_ENCODINGS = {
    "cp1252": "Western European (cp1252)",
    "cp1250": "Central European (cp1250)",
    "cp1251": "Cyrillic (cp1251)",
    "cp1253": "Greek (cp1253)",
    "cp1254": "Turkish (cp1254)",
    "cp932": "Japanese (cp932)",
    "gb18030": "Simplified Chinese (gb18030)",
    "cp950": "Traditional Chinese (cp950)",
    "cp949": "Korean (cp949)",
    "mac_roman": "Old Mac (mac_roman)",
}
_PICTURES_A_JOB = 18


def take_folder(workspace: Workspace, folder: Path, as_classes: bool) -> None:
    """Add a dropped folder. If it says something about its images, that is shown first.

    With `as_classes` the person has said that it holds classes, so plain ones are not asked about.
    """

    def take(glance: Glance) -> None:
        if as_classes and glance.file.class_folders:
            _add_class_folders(workspace, glance)
        elif glance.is_only_images and not as_classes:
            workspace.intake.add([(folder, None)])
        elif glance.is_only_images and not glance.file.choices:
            workspace.intake.add([(folder, folder.name)], Origin.IMPORT)
        else:
            dialogs.show(ImportDialog(workspace, folder, glance, is_unasked=not as_classes))

    job = Job(tasks.WORKER, tasks.preview_drop, (folder, as_classes), "Reading the folder", take)
    job.is_owed = True
    workspace.session.jobs.start(job)


class ImportDialog(QDialog):
    def __init__(
        self,
        workspace: Workspace,
        path: Path,
        glance: Glance | None = None,
        is_unasked: bool = False,
    ) -> None:
        """`is_unasked` says that the folder was given as images to sort, and not as labels."""
        super().__init__(workspace)
        self._workspace, self._path, self._is_unasked = workspace, path, is_unasked
        self._jobs = workspace.session.jobs
        self._reading: Job | None = None
        self._is_waiting = False
        self._chosen: dict[str, Any] = {}
        """The reading's options that the person has set. Those only found may differ by sheet."""
        self.glance = Glance()
        self.setWindowTitle("Add a folder" if is_unasked else "Import labels")
        self.resize(880, 660)
        words = f"Does “{path.name}” hold labels?" if is_unasked else path.name
        title = ElidedLabel("heading", words, keeps_end=True)
        self.state, self.problem = label(role="muted", wrap=True), label(role="error", wrap=True)
        self._options = self._make_options()

        self.tabs = tab_bar("The classes, and the rows by outcome", currentChanged=self._show_tab)
        self.samples = Samples()
        self.table = Table("Rows", ("Row", "Name", "Class", "Image, or what is wrong"), 210)
        self._pages = stack(self.samples, self.table)
        self._meaning = label(role="muted", wrap=True)
        self.unverified = QCheckBox("Some of these labels may be wrong, so let me review them")
        self.suggestions = QCheckBox()
        self._import = button("Use these labels" if is_unasked else "Import", self.import_labels)
        self._sort = button("No, sort them all", self._sort_all)
        undo = label("One undo takes it all back.", "muted")
        layout = column(
            column(title, self.state, self.problem, gap=2),
            row(*self._options.values(), STRETCH, gap=16),
            column(row(self.tabs, STRETCH), self._pages, gap=0),
            self._meaning,
            self.unverified,
            self.suggestions,
            row(undo, STRETCH, button("Cancel", self.reject), self._sort, self._import),
            margin=18,
            gap=10,
        )
        self.setLayout(layout)
        self._sort.setVisible(is_unasked)
        self.finished.connect(self._stop)
        self._take(glance or self.glance)
        if not glance:
            self.read()
            self._jobs.changed.connect(self._wait_for_images)

    def read(self) -> None:
        """Make the preview, with the choices so far."""
        self.state.setText("Reading…")
        self._import.setEnabled(False)
        self._stop()
        self._reading = self._jobs.ask(
            self,
            tasks.WORKER,
            tasks.preview,
            self._path,
            dict(self._chosen),
            then=self._take,
            or_else=lambda failure: self._take(Glance(problem=failure.message)),
        )
        self._reading.on_cancel = self.reject

    def _wait_for_images(self) -> None:
        """Those that were dropped with the table, or only part of it would be taken."""
        was_waiting, self._is_waiting = self._is_waiting, self._workspace.intake.is_adding
        if self._is_waiting:
            self.state.setText("Adding the images first…")
            self._import.setEnabled(False)
        elif was_waiting:
            self.read()

    def import_labels(self) -> None:
        self.accept()
        if self.glance.file.class_folders and not self.unverified.isChecked():
            _add_class_folders(self._workspace, self.glance)
            return
        options = self._chosen | {
            "unverified": self.unverified.isChecked(),
            "suggestions": self.suggestions.isChecked(),
        }
        job = Job(tasks.WORKER, tasks.import_labels, (self._path, options), "Importing labels")
        job.is_owed = True
        job.on_done = partial(_announce, self._workspace, self._workspace.session.catalog)
        (notices := self._workspace.session.notices).hide(TOPIC)
        job.on_failure = lambda why: notices.show(TOPIC, f"Nothing was imported. {why.message}")
        self._jobs.start(job)

    def _sort_all(self) -> None:
        self.accept()
        self._workspace.intake.add([(self._path, None)])

    def _make_options(self) -> dict[QWidget, QWidget]:
        """Each control of the reading, with the box that holds it and its caption."""
        self.label_column = self._choice("Classes are in", "label_column")
        self.file_column = self._choice("Files or sites are in", "file_column")
        self.encoding = self._choice("Encoding", "encoding", _ENCODINGS)
        self.as_tags = QCheckBox("Take them as tags")
        self.as_tags.setToolTip("An image has one class, but any number of tags.")
        self.as_tags.clicked.connect(lambda: self._choose("tags", self.as_tags.isChecked()))
        self.confidence = control(DecimalBox, "Least confidence of a box", maximum=1)
        self.confidence.setSingleStep(0.05)
        self.confidence.setKeyboardTracking(False)
        self.confidence.valueChanged.connect(partial(self._choose, "min_confidence"))
        parts = self.label_column, self.as_tags, self.file_column, self.encoding, self.confidence
        captions = {part: part.accessibleName() for part in parts}
        return {p: box(row(label(text), p)) if text else p for p, text in captions.items()}

    def _choice(self, name: str, option: str, items: Mapping[str, str] = {}) -> QComboBox:
        made = choice(name, items, placeholderText="Choose…", letters=18)
        made.setCurrentIndex(-1)
        made.activated.connect(lambda _: self._choose(option, made.currentData()))
        return made

    def _choose(self, option: str, value: object) -> None:
        self._chosen[option] = value
        self.read()

    def _stop(self) -> None:
        self._jobs.forget(self)
        if self._reading:
            self._jobs.cancel(self._reading)

    def _take(self, glance: Glance) -> None:
        self.glance = glance
        self._show_options(glance)
        usable, total = glance.counts["matched"] + glance.counts["new"], glance.counts.total()
        found = f"{glance.file.format}: {usable:,} of {counted(total, 'row')} match an image."
        if glance.file.is_by_site:
            found = f"{glance.file.format}: its rows cover {counted(usable, 'image')}."
        lines = [found] * (glance.file.format != FOLDERS) + glance.notes
        self.state.setText(first_notes(lines) if glance.file.format else "")
        say(glance.problem or glance.warning, self.problem)
        self.state.setVisible(not glance.problem)
        is_question = bool(glance.file.choices and not glance.warning)
        restyle(self.problem, "role", "" if is_question else "error")
        self._show_tabs(glance)
        hint = "Choose where the classes are, to see their images." * is_question
        self.samples.show_samples(glance.samples, hint)
        self.unverified.setVisible(any(not each.is_tag and each.labels for each in glance.samples))
        guesses = counted(glance.suggestions, "guess", "guesses")
        self.suggestions.setText(f"Take its {guesses} too, as labels to review")
        self.suggestions.setVisible(glance.suggestions > 0)
        self._import.setEnabled(usable > 0)
        # Folders of sites look just like folders of classes, so Enter never takes them unasked.
        is_doubtful = (
            self._is_unasked and not self._chosen and (glance.is_from_folders or not usable)
        )
        for answer, is_default in ((self._sort, is_doubtful), (self._import, not is_doubtful)):
            answer.setDefault(is_default)
            restyle(answer, "role", "primary" if is_default else "")
        self._load_pictures(0)

    def _load_pictures(self, start: int) -> None:
        def take(pictures: list[bytes]) -> None:
            self.samples.fill(start, pictures)
            self._load_pictures(start + len(pictures))

        if images := [source for source, _ in self.samples.tiles[start : start + _PICTURES_A_JOB]]:
            side = round(SIDE * self.devicePixelRatioF())
            self._jobs.ask(self, tasks.WORKER, tasks.pictures, images, side, then=take)

    def _show_options(self, glance: Glance) -> None:
        found = glance.file.label_column or (NO_CLASS if glance.file.format else None)
        for field, values, current in (
            (self.file_column, glance.file.headers, glance.file.file_column),
            (self.label_column, glance.file.choices, found),
        ):
            offer(field, {value: _worded(value) for value in values}, current)
            self._options[field].setVisible(len(values) > 1)
        self.as_tags.setChecked(glance.file.as_tags)
        self.as_tags.setVisible(
            bool(glance.file.label_column and glance.file.choices) and not glance.is_from_folders
        )
        self._options[self.encoding].setVisible(glance.wants_encoding or "encoding" in self._chosen)
        self._options[self.confidence].setVisible(glance.file.min_confidence is not None)
        with QSignalBlocker(self.confidence):
            self.confidence.setValue(glance.file.min_confidence or 0)

    def _show_tabs(self, glance: Glance) -> None:
        """One for the classes, and one for each outcome that some row has."""
        kinds = dict.fromkeys("tags" if each.is_tag else "classes" for each in glance.samples)
        tabs: list[tuple[str, int, Outcome | None]] = [(" and ".join(kinds), glance.kinds, None)]
        tabs += [(outcome, glance.counts[outcome], outcome) for outcome in _OUTCOMES]
        with QSignalBlocker(self.tabs):
            while self.tabs.count():
                self.tabs.removeTab(0)
            for text, amount, outcome in tabs:
                if amount:
                    self.tabs.setTabData(
                        self.tabs.addTab(f"{text.capitalize()}  {amount:,}"), outcome
                    )
        self._show_tab()

    def _show_tab(self) -> None:
        glance, outcome = self.glance, self.tabs.tabData(self.tabs.currentIndex())
        self._pages.setCurrentWidget(self.table if outcome else self.samples)
        if outcome:
            rows, count = glance.rows.get(outcome, []), glance.counts[outcome]
            self.table.show_rows(rows)
            more = f" The first {len(rows):,} are shown." if count > len(rows) else ""
            self._meaning.setText(_OUTCOMES[outcome] + more if count else "")
        else:
            is_cut = glance.kinds > len(glance.samples)
            self._meaning.setText(f"The largest {len(glance.samples)} are shown." * is_cut)


def _worded(column: str) -> str:
    worded = f"Folders, {column}" if re.fullmatch(r"level \d+", column) else column
    return "None: only fields" if column == NO_CLASS else worded


def _add_class_folders(workspace: Workspace, glance: Glance) -> None:
    """As a scan, so that the first examples count while the rest are being read."""
    wanted = [(path, name) for name, path in glance.file.class_folders.items()]
    workspace.intake.add(wanted, Origin.IMPORT)


def _announce(workspace: Workspace, before: Catalog, done: Imported) -> None:
    (session := workspace.session).refresh()
    asked = session.selection.ids[session.selection.ids < before.size]
    if (session.catalog.current_row[asked] != before.current_row[asked]).all():
        workspace.arrangement.renew()  # The import has answered what is on screen.
    offers: dict[str, Callable[[], object]] = {}
    if done.has_unverified:
        offers["Review them"] = partial(workspace.run, "ask.unverified")
    if done.rows:
        text = first_notes([done.summary, *done.notes])
        parts = "Import report", text, ("Row", "Result"), done.rows
        offers[DETAILS] = dialogs.opener(Report, workspace, *parts)
    session.notices.show(TOPIC, done.summary, offers, is_news=True)
