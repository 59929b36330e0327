"""One run: how far it is or what came of it, what to do next, and its curves."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from fewshot_studio.gui import plot_files
from fewshot_studio.gui.chart import ChartView
from fewshot_studio.gui.controls import progress_bar
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.layouts import STRETCH, Wide, box, column, row
from fewshot_studio.gui.train.curves import chart_of
from fewshot_studio.gui.train.model import ALLOWING, RunsModel, State
from fewshot_studio.gui.widgets import ElidedLabel, button, label
from fewshot_studio.project.training.runs import Run
from fewshot_studio.training.recipe import TRAINING_STAGES
from fewshot_studio.wording import counted, duration


class RunPage(QWidget):
    def __init__(self, model: RunsModel, run_command: Callable[[str], object]) -> None:
        super().__init__()
        self._model = model
        self._title, self._source = ElidedLabel("title"), ElidedLabel("muted")
        self.headline, self.advice = label(role="heading", wrap=True), label(wrap=True)
        self._bar = progress_bar("Progress of training")
        self.before, self.after = label(role="title"), label(role="title")
        self._scores = box(
            row(
                column(label("Before", "muted"), self.before, STRETCH, gap=0),
                column(label(), label("→", "title"), STRETCH, gap=0),
                column(label("After", "muted"), self.after, STRETCH, gap=0),
                10, gap=14,
            )
        )  # fmt: skip
        self._buttons = {
            button(text, partial(run_command, command), role): ALLOWING[command]
            for text, command, role in (
                ("Cancel", "train.cancel", ""),
                ("Resume", "train.resume", "primary"),
                ("Adopt", "train.adopt", "primary"),
                ("Go back", "train.go_back", ""),
                ("Delete…", "train.delete", ""),
            )
        }
        words = column(self.headline, self._bar, self.advice, STRETCH, gap=6)
        status = row(self._scores, Wide(words), column(*self._buttons, STRETCH), margin=16, gap=16)
        self.accuracy, self.loss = ChartView(), ChartView()
        charts = _card("Accuracy", "higher", self.accuracy), _card("Loss", "lower", self.loss)
        self._held_out = label(role="muted", wrap=True)
        parts = box(status, "card"), Wide(row(*charts, gap=12)), self._held_out
        head = column(self._title, self._source, gap=2)
        self.setLayout(column(head, *parts, margin=(24, 16), gap=12))
        self._drawn: object = None

    def draw(self) -> None:
        model = self._model
        if not (run := model.chosen) or not self.isVisible():
            return
        state, job = model.state(run), model.jobs.get(run.number)
        outcome = None if job else run.outcome
        self._title.setText(f"Run {run.number}: {run.title}")
        source = (
            f"the class folders in {Path(run.folder)}" if run.folder else "this project's labels"
        )
        self._source.setText(f"{counted(run.steps, 'step')} on {source}")
        self._held_out.setText(_HELD_OUT[run.recipe.goal == "fine-tune"])
        for each, states in self._buttons.items():
            each.setVisible(state in states)
        self._scores.setVisible(outcome is not None)
        self._bar.setVisible(outcome is None)
        if outcome:
            self.before.setText(f"{outcome.before:.1%}")
            self.after.setText(f"{outcome.after:.1%}")
        done, total = run.done, run.steps
        if job:
            done, total = (job.progress.done, job.progress.total) if job.progress else (0, 0)
        self._bar.setRange(0, total)
        self._bar.setValue(done)
        headline, advice = _under_way(job, state) if job else self._at_rest(run, state)
        self.headline.setText(headline)
        self.advice.setText(advice)
        curve = model.curve(run)
        if (drawn := (run.number, [len(values) for _, values in curve])) != self._drawn:
            self._drawn = drawn
            self.accuracy.show_chart(chart_of(curve, "accuracy", run.steps))
            self.loss.show_chart(chart_of(curve, "loss", run.steps))

    def _at_rest(self, run: Run, state: State) -> tuple[str, str]:
        if state is State.FAILED:
            return "Training failed", f"{self._model.failures[run.number]} Resume to try again."
        if not (outcome := run.outcome):
            return (
                f"Stopped after {run.done:,} of {counted(run.steps, 'step')}",
                "Resume carries on from the last checkpoint, with the images that it began with.",
            )
        sentences = outcome.describe(run.recipe.goal)
        if run.skipped:
            sentences.append(f"{counted(run.skipped, 'file')} could not be read.")
        if state is State.ADOPTED:
            headline, next_step = "In use", "Go back at any time: nothing is lost."
        else:
            headline, next_step = outcome.verdict, "Nothing changes until you adopt it."
            if run.makes_encoder:
                next_step += " Your images are then read again, and you can go back."
        return headline, f"{' '.join(sentences)}\n{next_step}"


_HELD_OUT = {
    True: "Training never sees one label in five. The dots are a quick check on those. The figures "
    "above test them as the studio would, beside your unlabelled images.",
    False: "Each step is a small few-shot task. Training never sees one class in five, so the dots "
    "show what to expect on new classes.",
}


def _card(title: str, better: str, chart: ChartView) -> Wide:
    save = button("Save…", partial(plot_files.ask_and_save, chart, title.lower()), "link")
    heading = row(label(title, "heading"), label(f"{better} is better", "muted"), STRETCH, save)
    return Wide(box(column(heading, Wide(chart), margin=(14, 10)), "card"))


def _under_way(job: Job, state: State) -> tuple[str, str]:
    advice = "You can keep labelling meanwhile. If you cancel or quit, you can resume later."
    if state is State.WAITING:
        return "Waiting for an earlier run to finish", advice
    if job.cancelling or not (progress := job.progress):
        return "Stopping…" if job.cancelling else "Starting…", advice
    headline, is_training = progress.stage, progress.stage in TRAINING_STAGES
    if progress.total:
        headline += f": {'step ' if is_training else ''}{progress.done:,} of {progress.total:,}"
    if job.seconds_left:
        headline += f" · {duration(job.seconds_left)} left{'' if is_training else ' of this part'}"
    return headline, advice
