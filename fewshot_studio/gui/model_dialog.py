"""Chooses the project's encoder and method."""

from PySide6.QtWidgets import QButtonGroup, QComboBox, QRadioButton

from fewshot_studio import encoders
from fewshot_studio.errors import WeightsMissingError
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.controls import choice, follow
from fewshot_studio.gui.layouts import Wide, column, row
from fewshot_studio.gui.widgets import button, label
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.methods import METHODS
from fewshot_studio.wording import counted, duration

PRESETS = {"Fast": encoders.DEFAULT_ENCODER, "Accurate": "dinov2-small+siglip-base"}
_SECONDS_AN_IMAGE = 0.04  # For DINOv2-small on a laptop, until this project has timed a run.


class ModelDialog(dialogs.Form):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Encoder and method", "Apply", self._apply, 540)
        self._session = workspace.session
        encoder, method = self._session.model
        runs = self._session.project.training.runs()
        self._trained = {str(run.encoder): run for run in runs if run.makes_encoder and run.outcome}
        names = list(dict.fromkeys([*PRESETS.values(), *self._trained, *encoders.ENCODERS]))
        self.encoder = choice("Encoder", names, editable=True, enabled=encoder is not None)
        self.encoder.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.encoder.setCurrentText(encoder or "")
        self.method = choice("Method", list(METHODS))
        self.method.setCurrentText(method)
        self._about_encoder, self._about_method = (label(role="muted", wrap=True) for _ in range(2))
        self._train = button("Meta-train it…", self._offer_training)

        self._presets, choices = QButtonGroup(self, exclusive=False), column(gap=6)
        for title, name in PRESETS.items() if encoder else ():
            radio = QRadioButton(f"{title}: {name}. {self._cost(name)}")
            radio.clicked.connect(lambda _=False, name=name: self._choose(name))
            self._presets.addButton(radio)
            choices.addWidget(radio)
        browse = button("Folder…", self._browse, tip="A model folder on this machine")
        browse.setEnabled(encoder is not None)
        self.lay_out(
            label("Encoder", "heading"),
            label("Switching keeps your labels, and all that has been read.", "muted"),
            choices, row(Wide(self.encoder), browse), self._about_encoder, 8,
            label("Method", "heading"), self.method, self._about_method, aside=self._train,
        )  # fmt: skip
        follow(self._draw, self.encoder.currentTextChanged, self.method.currentTextChanged)
        self._draw()

    def _apply(self) -> None:
        try:
            self._use(self.method.currentText())
        except WeightsMissingError:
            self._train.show()
            raise

    def _use(self, method: str) -> None:
        with self._session.editing() as project:
            encoder = self.encoder.currentText()
            project.set_model(None if project.encoder in (None, encoder) else encoder, method)

    def _offer_training(self) -> None:
        """The method is trained for the chosen encoder, so that one is put to use first."""
        if self._session.model[0] not in (None, self.encoder.currentText()):
            self._use("auto")
        self.reject()
        self._session.wants_training.emit(self.method.currentText())

    def _choose(self, name: str) -> None:
        self.encoder.setCurrentText(name)
        self._draw()

    def _browse(self) -> None:
        dialogs.ask_folder(self, "Model folder", lambda folder: self._choose(str(folder)))

    def _cost(self, name: str) -> str:
        project, seconds = self._session.project, 0.0
        pace = self._session.by_id.recall("pace", _SECONDS_AN_IMAGE)
        for part in encoders.parts_of(name):
            if part not in encoders.ENCODERS:
                return ""
            seconds += project.embedder.lacking(part) * encoders.ENCODERS[part].cost * pace
        if not seconds:
            return "It has read every image."
        images = counted(self._session.catalog.present.sum(), "image")
        return f"About {duration(seconds)} for {images}."

    def _draw(self) -> None:
        name = self.encoder.currentText()
        for radio, preset in zip(self._presets.buttons(), PRESETS.values(), strict=False):
            radio.setChecked(preset == name)
        known = [encoders.ENCODERS.get(part) for part in encoders.parts_of(name)]
        words = [f"{each.summary}." for each in known if each]
        if megabytes := sum(each.megabytes for each in known if each):
            words.append(f"{megabytes} MB, downloaded once.")
        words.append("" if name in PRESETS.values() else self._cost(name))
        advice = "A hub name or a model folder. Join two encoders with +."
        if run := self._trained.get(name):
            advice = f"From training run {run.number}: {run.title}."
        self._about_encoder.setText(" ".join(words) if all(known) else advice)
        self._about_method.setText(f"{METHODS[self.method.currentText()].description}.")
        self.problem.clear()
        self._train.hide()
