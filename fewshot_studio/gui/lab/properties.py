"""The page that measures the three properties on the chosen images."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QSpinBox, QWidget

from fewshot_studio.errors import StudioError
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.controls import choice, control, offer, progress_bar
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.lab.images import Images, images_box
from fewshot_studio.gui.lab.results import Results
from fewshot_studio.gui.layouts import STRETCH, Message, box, column, empty, row, scrolling, stack
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import button, label, tooltip
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.lab.families import HEADLINE
from fewshot_studio.lab.report import write_report
from fewshot_studio.lab.study import Study
from fewshot_studio.methods import METHODS
from fewshot_studio.progress import Progress
from fewshot_studio.project import lab
from fewshot_studio.project.lab import StoredStudy
from fewshot_studio.tasks import lab as tasks
from fewshot_studio.wording import duration

_WORKER = "study"
_QUICK_EPISODES = 30
_QUESTIONS = {
    "Expressive power": "Can a method learn a class that is several things at once?",
    "Consistency": "Does it keep improving with more examples, on any images?",
    "Uncertainty awareness": "Does it know when it is wrong, and what to ask for?",
}
_INVITATION = "Tick the methods and press Measure. They all get the same episodes."


class Properties(QWidget):
    def __init__(self, session: Session, images: Images) -> None:
        super().__init__()
        self._session, self._images = session, images
        self.job: Job | None = None
        self.results: Results | None = None
        self._problem = ""
        tip = "For each point. More take longer, and narrow the intervals."
        self.episodes = control(QSpinBox, "Episodes", tip, minimum=5, maximum=1000, singleStep=10)
        self.episodes.setValue(_QUICK_EPISODES)
        self._measure = button("Measure", self.measure, "primary")
        self.stored = choice("Studies in this project", activated=lambda _: self._open())
        self.stored.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        delete = button("Delete", self._delete, "link", "Remove this study from the project")
        self._stored_bar = box(row(label("Study", "muted"), self.stored, delete))
        self.ticks = {name: QCheckBox(name) for name in METHODS}
        for name, tick in self.ticks.items():
            tick.setChecked(name in HEADLINE)
            tick.toggled.connect(self._draw_charts)
        controls = column(
            row(
                label("Images", "muted"), images_box(images), 6, label("Episodes", "muted"),
                self.episodes, 6, self._measure, STRETCH, self._stored_bar,
            ),
            row(*self.ticks.values(), STRETCH, gap=10),
            margin=(12, 7),
        )  # fmt: skip
        self._bar, self._cancel = progress_bar("Progress", 320), button("Cancel", self.cancel)
        cards = (
            box(column(label(title, "heading"), label(words, wrap=True), margin=16), "card")
            for title, words in _QUESTIONS.items()
        )
        waiting = row(STRETCH, self._bar, self._cancel, STRETCH)
        self.message = Message(6, waiting, row(*cards, margin=(0, 16), gap=12), margin=(160, 24))
        self._sheet = column(margin=10)
        self.scroll_area = scrolling(self._sheet, "Results")
        self._stack = stack(box(self.message), self.scroll_area)
        self.setLayout(column(box(controls, "bar"), self._stack, gap=0))
        images.changed.connect(self._draw)
        self._list_studies()

    @property
    def figure(self) -> QWidget | None:
        return self.results

    def measure(self) -> None:
        if not self._measure.isEnabled():
            return
        arguments = self._images.choice, self._ticked(), self.episodes.value()
        job = Job(
            _WORKER, tasks.study, arguments, "Measuring", self._take, self._take, is_owed=True
        )
        job.on_progress, job.on_cancel = self._on_progress, partial(self._take, None)
        self.job, self._problem = job, ""
        self._session.jobs.start(job)
        self._draw()

    def cancel(self) -> None:
        if self.job:
            self._session.jobs.cancel(self.job)

    def _ticked(self) -> list[str]:
        known = self._images.outline.methods if self._images.outline else []
        return [name for name in known if self.ticks[name].isChecked()]

    def _on_progress(self, progress: Progress) -> None:
        seconds = self.job.seconds_left if self.job else None
        self.message.say(f"{progress.stage}…", f"About {duration(seconds)} left" if seconds else "")
        self._bar.setRange(0, progress.total)
        self._bar.setValue(progress.done)

    def _take(self, outcome: StoredStudy | Failed | None) -> None:
        self.job = None
        if isinstance(outcome, Failed):
            self._problem = outcome.message
        elif outcome:
            self._list_studies()
        self._draw_charts()

    def _list_studies(self) -> None:
        """Show the newest."""
        studies = lab.studies(self._session.project)
        titles = {each.number: f"{each.title[:24]}, {each.made}" for each in studies}
        offer(self.stored, titles, max(titles, default=None))
        self._stored_bar.setVisible(self.stored.count() > 0)
        self._open()

    def _open(self) -> None:
        empty(self._sheet)
        self.results, self._problem = None, ""
        try:
            number = self.stored.currentData()
            study = lab.load_study(self._session.project, number) if number else None
        except StudioError as error:
            study, self._problem = None, str(error)
        if study:
            for name, tick in self.ticks.items():
                tick.setChecked(name in study.results)
            use, report = partial(self._use, study), partial(self._ask_for_report, study)
            self.results = Results(study, partial(dialogs.attempt, self, use), report)
            self._sheet.addWidget(self.results)
        self._draw_charts()

    def _delete(self) -> None:
        def delete() -> None:
            lab.delete_study(self._session.project, number)
            self._list_studies()

        # A study that ends while the question is open takes this one's place in the box.
        number, title = self.stored.currentData(), self.stored.currentText()
        dialogs.confirm(self, f"Delete the study of {title}?", "Delete", delete)

    def _draw(self) -> None:
        outline = self._images.outline
        problem = self._problem or ("" if self.results else self._images.problem)
        for name, tick in self.ticks.items():
            can_run = outline is not None and name in outline.methods
            tick.setEnabled(can_run or bool(self.results and name in self.results.study.results))
            lacks = "It has no weights for this encoder. The Train tab can meta-train it."
            tick.setToolTip(tooltip(METHODS[name].description if can_run else lacks))
        self._measure.setEnabled(self.job is None and bool(self._ticked()))
        for part in (self._bar, self._cancel):
            part.setVisible(self.job is not None)
        self._stack.setCurrentIndex(int(bool(self.results and not self.job and not problem)))
        if self.job:
            self._on_progress(self.job.progress or Progress("Starting"))
        elif problem:
            self.message.say("Nothing could be measured", problem)
        elif outline is None:
            self.message.say("Reading the images…", "You can press Measure when that is done.")
        else:
            self.message.say("Three properties, measured on the chosen images", _INVITATION)

    def _draw_charts(self) -> None:
        if self.results:
            self.results.draw([name for name, tick in self.ticks.items() if tick.isChecked()])
        self._draw()

    def _use(self, study: Study) -> None:
        with self._session.editing() as project:
            project.set_method(method := study.ranking[0])
        is_alike = project.encoder and project.training.locate(project.encoder)
        caution = "" if is_alike == study.encoder else " It was measured with another encoder."
        self._session.said.emit(f"The project's method is now {method}.{caution}")

    def _ask_for_report(self, study: Study) -> None:
        def write(file: Path) -> None:
            write_report(study, file)
            self._session.offer_report(file)

        dialogs.ask_new_file(self, "Save the report", "report.html", "Web pages (*.html)", write)
