"""Shows how a label file's rows match the images, before anything is changed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QDoubleSpinBox, QTabBar, QWidget

from fewshot_studio.exchange import Outcome, ReadOptions
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.exchange import tasks
from fewshot_studio.gui.exchange.report import Report, Table, first_notes, shown
from fewshot_studio.gui.exchange.tasks import Glance, Imported
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.widgets import STRETCH, ElidedLabel, box, button, column, label, row
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.jobs.messages import Failed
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
    "Western European (cp1252)": "cp1252",
    "Central European (cp1250)": "cp1250",
    "Cyrillic (cp1251)": "cp1251",
    "Greek (cp1253)": "cp1253",
    "Turkish (cp1254)": "cp1254",
    "Japanese (cp932)": "cp932",
    "Simplified Chinese (gb18030)": "gb18030",
    "Traditional Chinese (cp950)": "cp950",
    "Korean (cp949)": "cp949",
    "Old Mac (mac_roman)": "mac_roman",
}


class ImportDialog(QDialog):
    def __init__(self, workspace: Workspace, path: Path, review: Callable[[], object]) -> None:
        super().__init__(workspace)
        self._workspace, self._path, self._review = workspace, path, review
        self._job: Job | None = None
        self._min_confidence: float | None = None
        self.glance = Glance()
        self.setWindowTitle("Import labels")
        self.resize(880, 580)
        title = ElidedLabel("heading", Qt.TextElideMode.ElideMiddle)
        title.setText(shown(path.name))
        self.state, self.problem = label(role="muted", wrap=True), label(role="error", wrap=True)

        self.file_column, self.label_column, self.encoding = (
            QComboBox(placeholderText="Choose…", minimumContentsLength=14) for _ in range(3)
        )
        for text, name in _ENCODINGS.items():
            self.encoding.addItem(text, name)
        for choice in (self.file_column, self.label_column, self.encoding):
            choice.activated.connect(self.read)
        self.confidence = QDoubleSpinBox(maximum=1, singleStep=0.05)
        self.confidence.setKeyboardTracking(False)
        self.confidence.valueChanged.connect(self._on_confidence)
        named = {
            self.file_column: "File names",
            self.label_column: "Classes",
            self.encoding: "Encoding",
            self.confidence: "Least confidence of a box",
        }
        self._options: dict[QWidget, QWidget] = {}
        for field, text in named.items():
            field.setAccessibleName(text)
            self._options[field] = box(row(label(text), field))

        self.tabs = QTabBar(expanding=False)
        self.tabs.setAccessibleName("Rows by outcome")
        for outcome in _OUTCOMES:
            self.tabs.addTab(outcome.title())
        self.tabs.currentChanged.connect(self._show_rows)
        self.table = Table("Rows", ("Row", "Name", "Class", "Image, or what is wrong"), 210)
        self._meaning = label(role="muted", wrap=True)
        self.unverified = QCheckBox(
            "Import as unverified: some may be wrong, so let me review them"
        )
        self.suggestions = QCheckBox()
        self._import = button("Import", self.import_labels, "primary")
        self._import.setDefault(True)
        undo = label("An import is one undo step.", "muted")
        layout = column(
            column(title, self.state, self.problem, gap=2),
            row(*self._options.values(), STRETCH, gap=16),
            column(row(self.tabs, STRETCH), self.table, gap=0),
            self._meaning,
            self.unverified,
            self.suggestions,
            row(undo, STRETCH, button("Cancel", self.reject), self._import),
            margin=18,
            gap=10,
        )
        self.setLayout(layout)
        self.finished.connect(self._stop_reading)
        self._take(self.glance)
        self.read()

    def read(self) -> None:
        """Make the preview, with the choices so far."""
        self._stop_reading()
        self.state.setText("Reading…")
        self._import.setEnabled(False)
        job = self._job = Job(tasks.WORKER, tasks.preview, (self._path, self._read_options()))
        job.on_done = self._take
        job.on_failure = lambda failure: self._take(Glance(problem=failure.message))
        job.on_cancel = self.reject
        self._workspace.session.jobs.start(job)

    def import_labels(self) -> None:
        how = {
            "unverified": self.unverified.isChecked(),
            "suggestions": self.suggestions.isChecked(),
        }
        arguments = (self._path, self._read_options(), how)
        job = Job(tasks.WORKER, tasks.import_labels, arguments, "Importing labels")
        job.on_done = partial(_announce, self._workspace, self._review)
        job.on_failure = partial(_report_failure, self._workspace)
        self._workspace.session.notices.hide(TOPIC)
        self._workspace.session.jobs.start(job)
        self.accept()

    def _read_options(self) -> ReadOptions:
        return ReadOptions(
            self.file_column.currentData(),
            self.label_column.currentData(),
            self.encoding.currentData(),
            self._min_confidence,
        )

    def _on_confidence(self, value: float) -> None:
        self._min_confidence = value
        self.read()

    def _stop_reading(self) -> None:
        if job := self._job:
            self._job = job.on_done = job.on_cancel = None
            job.on_failure = lambda _: None
            self._workspace.session.jobs.cancel(job)

    def _take(self, glance: Glance) -> None:
        self._job, before, self.glance = None, self.glance, glance
        self._show_options(glance, before)
        usable, total = glance.counts["matched"] + glance.counts["new"], glance.counts.total()
        found = f"{glance.format}: {usable:,} of {counted(total, 'row')} match an image."
        self.state.setText(first_notes([found, *glance.notes]) if glance.format else "")
        self.problem.setText(shown(glance.problem))
        self.problem.setVisible(bool(glance.problem))
        for place, outcome in enumerate(_OUTCOMES):
            self.tabs.setTabText(place, f"{outcome.title()}  {glance.counts[outcome]:,}")
        filled = [place for place, outcome in enumerate(_OUTCOMES) if glance.counts[outcome]]
        self.tabs.setCurrentIndex(filled[0] if filled else 0)
        self._show_rows()
        self.suggestions.setText(
            f"Take its {counted(glance.suggestions, 'suggestion')} too, as labels to review"
        )
        self.suggestions.setVisible(glance.suggestions > 0)
        self._import.setEnabled(usable > 0)

    def _show_options(self, glance: Glance, before: Glance) -> None:
        columns = {self.file_column: glance.file_column, self.label_column: glance.label_column}
        for choice, header in columns.items():
            if glance.headers != before.headers:
                choice.clear()
                for each in glance.headers:
                    choice.addItem(shown(each), each)
            # A column that was only found is not passed on as a choice: another sheet may differ.
            choice.setPlaceholderText(shown(header or "Choose…"))
            self._options[choice].setVisible(bool(glance.headers))
        chosen = self.encoding.currentIndex() >= 0
        self._options[self.encoding].setVisible(glance.wants_encoding or chosen)
        self._options[self.confidence].setVisible(glance.min_confidence is not None)
        self.confidence.blockSignals(True)
        self.confidence.setValue(glance.min_confidence or 0)
        self.confidence.blockSignals(False)

    def _show_rows(self) -> None:
        outcome = list(_OUTCOMES)[self.tabs.currentIndex()]
        rows, count = self.glance.rows.get(outcome, []), self.glance.counts[outcome]
        self.table.show_rows(rows)
        more = f" The first {len(rows):,} are shown." if count > len(rows) else ""
        self._meaning.setText(_OUTCOMES[outcome] + more if count else "")


def _announce(workspace: Workspace, review: Callable[[], object], done: Imported) -> None:
    workspace.session.refresh()
    if not workspace.arrangement.is_in_use:
        workspace.arrangement.refresh()
    offers: dict[str, Callable[[], object]] = {"Review them": review} if done.has_unverified else {}
    if done.rows:
        text = first_notes([done.summary, *done.notes])
        report = partial(Report, workspace, "Import report", text, ("Row", "Result"), done.rows)
        offers["Details…"] = lambda: dialogs.show(report())
    workspace.session.notices.show(TOPIC, done.summary, offers)


def _report_failure(workspace: Workspace, failure: Failed) -> None:
    workspace.session.notices.show(TOPIC, shown(f"Nothing was imported. {failure.message}"))
