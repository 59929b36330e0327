"""The form for a new run. It says what is missing before anything starts."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QShowEvent
from PySide6.QtWidgets import QButtonGroup, QCheckBox, QFormLayout, QRadioButton, QSpinBox, QWidget

from fewshot_studio.encoders import conv4
from fewshot_studio.errors import StudioError
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.controls import choice, control, follow, offer
from fewshot_studio.gui.intake import Intake
from fewshot_studio.gui.layouts import STRETCH, Wide, box, column, row, styled
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.train.model import RunsModel
from fewshot_studio.gui.widgets import button, label, restyle
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.methods import LEARNERS, METHODS
from fewshot_studio.tasks import train as tasks
from fewshot_studio.training.recipe import MOST_STEPS, Goal, Recipe, describe_too_small
from fewshot_studio.wording import counted

_GOALS: dict[Goal, tuple[str, str]] = {
    "fine-tune": (
        "Fine-tune the encoder",
        "Teaches the encoder what tells these very classes apart. Try this first if suggestions "
        "are still poor with about 20 labels a class.",
    ),
    "meta-train encoder": (
        "Meta-train the encoder",
        "Practises on many small tasks, so that new classes of the same kind need fewer examples. "
        "Works best with dozens of classes.",
    ),
    "meta-train method": (
        "Meta-train a method",
        "Teaches a method such as MAML or matching networks to work with your encoder. Needed "
        "where it comes with no weights for it.",
    ),
}
_LETTERS = 20
_LABELS = {"labels": "This project's labels"}
_NEW_CONV4 = "A new Conv-4: small, and trained from nothing"
_FLIPS = {
    "mirror": "Mirroring an image keeps its class (most photos)",
    "all": "Any flip or turn keeps it (aerial, microscope, surfaces)",
    "none": "Direction matters (text, arrows, left or right)",
}


class GoalCard(QWidget):
    def __init__(self, title: str, about: str) -> None:
        super().__init__()
        self.choice = QRadioButton(title)
        self.choice.setAccessibleDescription(about)
        self.choice.setStyleSheet("font-weight: 600")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        layout = column(self.choice, label(about, "muted", wrap=True), STRETCH, margin=14)
        styled(self, layout, "card")
        self.choice.toggled.connect(partial(restyle, self, "active"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.choice.click()


class Setup(QWidget):
    def __init__(self, session: Session, intake: Intake, model: RunsModel) -> None:
        super().__init__()
        self._session, self._intake, self._model = session, intake, model
        self._folder: Path | None = None
        self._found: dict[str, int] | str = {}
        """The sizes of the folder's classes, or why they are not known."""
        self._goals, cards = QButtonGroup(self), row(gap=12)
        for number, words in enumerate(_GOALS.values()):
            cards.addWidget(card := GoalCard(*words), 1)
            self._goals.addButton(card.choice, number)
        self._goals.button(0).setChecked(True)

        self.source = choice("Learn from", _LABELS, _LETTERS)
        self.origin = choice("Encoder", {"own": "", "new": _NEW_CONV4}, _LETTERS)
        learners = {name: f"{name}: {METHODS[name].description}" for name in LEARNERS}
        self.method = choice("Method", learners, _LETTERS)
        self.flips = choice("Flips", _FLIPS, _LETTERS)
        if conv4.claims(session.model[0] or ""):  # It is made for characters.
            self.flips.setCurrentIndex(self.flips.findData("none"))
        self.numbers = {
            "steps": _number("Steps", 1, MOST_STEPS),
            "blocks": _number("Blocks that learn", 1, 48),
            "ways": _number("Classes a task", 2, 100),
            "shots": _number("Examples a class", 1, 100),
            "seed": _number("Seed", 1, 1_000_000),
        }
        self._more = QCheckBox("More settings")
        self._form = form = QFormLayout(horizontalSpacing=16, verticalSpacing=8)
        sources = row(Wide(self.source), button("Class folders…", self._ask_folder))
        form.addRow(_caption(self.source), sources)
        for field in (self.origin, self.method, self.flips, *self.numbers.values()):
            form.addRow(_caption(field), field)
        self.start = button("Start training", self._start, "primary")
        self.readiness = label(wrap=True)
        last = row(self.start, Wide(self.readiness), self._more, gap=14)
        about = (
            "Sorting needs no training, but it can help with images that the encoder finds hard. "
            "A run changes nothing until you have seen its result and adopted it."
        )
        head = column(label("Train on your own images", "title"), label(about, "muted", wrap=True))
        fields = box(column(form, last, margin=16, gap=14), "card")
        self.setLayout(column(head, cards, fields, STRETCH, margin=(24, 16), gap=12))
        follow(
            self.draw, self._goals.idToggled, self._more.toggled, self.numbers["steps"].valueChanged
        )
        follow(self.draw, self.source.currentIndexChanged, self.origin.currentIndexChanged)
        follow(self.draw, session.changed, session.model_changed, intake.finished)

    def preset(self, goal: Goal, method: str = "") -> None:
        self._goals.button(list(_GOALS).index(goal)).setChecked(True)
        if method:
            self.method.setCurrentIndex(self.method.findData(method))
            self.origin.setCurrentIndex(0)

    def use_folder(self, folder: Path) -> None:
        def found(sizes: dict[str, int] | Failed) -> None:
            self._found = sizes.message if isinstance(sizes, Failed) else sizes
            self.draw()

        self._folder, self._found = folder, "Counting the folder's images…"
        offer(self.source, _LABELS | {"folder": f"The class folders in {folder.name}"}, "folder")
        self._session.jobs.ask(self, "files", tasks.class_sizes, folder, then=found, or_else=found)
        self.draw()

    def showEvent(self, event: QShowEvent) -> None:
        self.draw()

    def draw(self) -> None:
        if not self.isVisible():
            return
        encoder, training = self._session.model[0], self._session.project.training
        own = f"This project's: {Path(encoder).name}" if encoder else "None: your own vectors"
        self.origin.setItemText(0, own)
        try:
            recipe = training.draft(self._goal, **self._options())
        except StudioError as error:
            self._show_fields(None)
            self._tell(str(error), "error")
            return
        self._show_fields(recipe)
        sizes = self._found if self.source.currentIndex() else training.class_sizes(recipe)
        if isinstance(sizes, str):
            self._tell(sizes, "muted" if sizes.endswith("…") else "error")
            return
        try:
            recipe.check(sizes.values())
        except StudioError as error:
            is_early = recipe.reads_vectors and self._intake.is_busy
            advice = "Wait until the images are read" if is_early else "Label more in the Sort tab"
            advice = "" if self.source.currentIndex() else f" {advice}, or choose class folders."
            self._tell(f"{error}{advice}", "error")
        else:
            classes = counted(len(sizes), "class", "classes")
            ready = f"Ready: {counted(sum(sizes.values()), 'image')} in {classes}."
            ready += " Any val or test split is left out." * bool(self.source.currentIndex())
            small = describe_too_small(recipe.goal, recipe.too_small(sizes))
            self._tell(" ".join([ready, *small]), "")

    @property
    def _goal(self) -> Goal:
        return list(_GOALS)[self._goals.checkedId()]

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = {
            name: field.value()
            for name, field in self.numbers.items()
            if self._more.isChecked() and field.value() > field.minimum()
        }
        if self._goal == "meta-train method":
            options["method"] = self.method.currentData()
        is_new = self._goal != "fine-tune" and self.origin.currentIndex() == 1
        return options | {"flips": self.flips.currentData(), "new_conv4": is_new}

    def _show_fields(self, recipe: Recipe | None) -> None:
        is_meta, more = self._goal != "fine-tune", self._more.isChecked()
        has_views = bool(recipe and not recipe.reads_vectors and not recipe.is_end_to_end)
        shown = {"blocks": has_views, "ways": is_meta, "shots": is_meta}
        self._form.setRowVisible(self.origin, is_meta)
        self._form.setRowVisible(self.method, self._goal == "meta-train method")
        self._form.setRowVisible(self.flips, has_views)
        for name, field in self.numbers.items():
            self._form.setRowVisible(field, more and shown.get(name, True))
        if recipe and recipe.steps is None:
            self.numbers["steps"].setSpecialValueText(f"Default: {recipe.length:,}")

    def _tell(self, text: str, role: str) -> None:
        """A run can start only when the text has no role."""
        self.readiness.setText(text)
        restyle(self.readiness, "role", role)
        self.start.setEnabled(not role)

    def _ask_folder(self) -> None:
        dialogs.ask_folder(self, "A folder with a folder for each class", self.use_folder)

    def _start(self) -> None:
        folder = self._folder if self.source.currentIndex() else None
        try:
            self._model.start(self._goal, folder=folder, **self._options())
        except StudioError as error:
            self._tell(str(error), "error")


def _caption(field: QWidget) -> QWidget:
    """Level with the text of the field beside it."""
    caption = label(field.accessibleName())
    caption.setContentsMargins(0, 2, 0, 0)
    return caption


class _Number(QSpinBox):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text().isdigit() and self.text() == self.specialValueText():
            self.selectAll()  # No digit can be typed inside the word.
        super().keyPressEvent(event)


def _number(name: str, least: int, most: int) -> QSpinBox:
    """One below `least` stands for the default."""
    field = control(_Number, name, minimum=least - 1, maximum=most, specialValueText="Default")
    field.setFixedWidth(170)
    return field
