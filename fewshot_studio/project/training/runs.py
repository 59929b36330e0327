"""Training runs as a project file stores them."""

import hashlib
import json
import shutil
import time
import uuid
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewshot_studio.errors import InputError, ProjectError
from fewshot_studio.locations import cache_folder
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.staging import staged
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints
from fewshot_studio.training.recipe import TRAINING_STAGES, Outcome, Recipe

TRAINED = "trained:"
_SECONDS_A_SAVE = 15
Curve = list[tuple[int, dict[str, float]]]
"""Steps, each with some of `loss`, `accuracy`, `validation_loss` and `validation_accuracy`."""


@dataclass(frozen=True)
class Run:
    number: int
    recipe: Recipe
    origin: str | None
    """The encoder that it builds on, and that going back returns to if no other is known."""
    folder: str | None
    """The class folders that it trains on. None stands for the project's labels."""
    makes_encoder: bool
    steps: int
    done: int = 0
    outcome: Outcome | None = None
    """None until it has finished."""
    skipped: int = 0
    """How many files could not be read."""
    replaced_encoder: str | None = None
    replaced_method: str = "auto"
    """The two that were in use when it was adopted."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    file: str = ""
    """The name of its weights' file."""
    challenges: str | None = None
    """An encoder that it replaces by itself, if it gets more held-out labels right."""

    @property
    def encoder(self) -> str | None:
        """The project's encoder once the run is adopted."""
        return f"{TRAINED}{self.number}" if self.makes_encoder else self.recipe.encoder

    @property
    def title(self) -> str:
        recipe = self.recipe
        encoder = Path(recipe.encoder or "your own vectors").name
        if recipe.goal == "meta-train method":
            return f"Meta-train {recipe.method} on {encoder}"
        return f"{'Fine-tune' if recipe.goal == 'fine-tune' else 'Meta-train'} {encoder}"


class Runs:
    """Each run is up to five artifacts: its record, labels, held-out ids, curve and weights."""

    def __init__(self, store: Store) -> None:
        self._store, self._artifacts = store, store.artifacts

    def all(self) -> list[Run]:
        runs = [self._parsed(details) for details in self._artifacts.details("run/").values()]
        return sorted(runs, key=lambda run: run.number)

    def get(self, number: int) -> Run:
        if (details := self._artifacts.details(f"run/{number}").get(f"run/{number}")) is None:
            raise InputError(f"This project has no training run {number}.")
        return self._parsed(details)

    def add(self, run: Run, labels: Ints, held: Ints) -> Run:
        """Give `run` a number that was never used, since embeddings are stored under it."""
        with self._store.database.write():
            run = replace(run, number=self._store.settings.get("last run", 0) + 1)
            self._store.settings.update({"last run": run.number})
            self._artifacts.put(f"run labels/{run.number}", {}, labels.astype("<i8").tobytes())
            self._artifacts.put(f"run held/{run.number}", {}, held.astype("<i8").tobytes())
            self._artifacts.put(f"run/{run.number}", asdict(run))
        return run

    def update(
        self, number: int, curve: Curve | None = None, weights: Path | None = None, **changes: Any
    ) -> Run:
        with self._store.database.write():
            run = replace(self.get(number), **changes)
            if curve is not None:
                self._artifacts.put(f"run curve/{number}", {}, json.dumps(curve).encode())
            if weights is not None:
                # Copies of a project can finish one run differently, so the key follows the bytes.
                data = weights.read_bytes()
                run = replace(run, file=weights.name, key=hashlib.sha256(data).hexdigest())
                self._artifacts.put(f"run weights/{number}", {}, data)
            self._artifacts.put(f"run/{number}", asdict(run))
        return run

    def remove(self, run: Run) -> None:
        with self._store.database.write():
            for part in ("run", "run labels", "run held", "run curve", "run weights"):
                self._artifacts.remove(f"{part}/{run.number}")
        shutil.rmtree(self.workplace(run), ignore_errors=True)

    def labels(self, run: Run) -> Ints:
        """(n, 2): the image ids and class ids as they were when the run was made."""
        data = self._artifacts.data(f"run labels/{run.number}") or b""
        return np.frombuffer(data, "<i8").reshape(-1, 2)

    def held(self, run: Run) -> Ints:
        """The ids among its labels that it must not train on. If none, the runner chooses."""
        return np.frombuffer(self._artifacts.data(f"run held/{run.number}") or b"", "<i8")

    def maker_of(self, encoder: str | None) -> Run | None:
        """The run that made `encoder`, if it was trained in this project."""
        if encoder is None or not encoder.startswith(TRAINED):
            return None
        number = encoder.removeprefix(TRAINED)
        if not number.isdecimal() or not (run := self.get(int(number))).makes_encoder:
            raise InputError(f"This project has no trained encoder {encoder!r}.")
        return run

    def curve(self, number: int) -> Curve:
        points = json.loads(self._artifacts.data(f"run curve/{number}") or b"[]")
        return [(step, values) for step, values in points]

    def workplace(self, run: Run) -> Path:
        """The run's folder in the cache, for its checkpoint and later a copy of its weights."""
        return cache_folder("training") / hashlib.sha256(run.key.encode()).hexdigest()[:32]

    def weights(self, run: Run) -> Path:
        """A folder with the weights of a finished run."""
        if run.outcome is None:
            raise InputError(f"Training run {run.number} has not finished. Resume it first.")
        file = self.workplace(run) / f"{Path(run.file).stem}.safetensors"
        if not file.exists():
            with staged(file) as partial:
                partial.write_bytes(self._artifacts.data(f"run weights/{run.number}") or b"")
        return file.parent

    def _parsed(self, details: dict[str, Any]) -> Run:
        try:
            outcome = details["outcome"] and Outcome(**details["outcome"])
            return replace(Run(**details), recipe=Recipe(**details["recipe"]), outcome=outcome)
        except (KeyError, TypeError, ValueError) as error:
            raise ProjectError(
                f"{self._store.path} has a training run that this version cannot read."
            ) from error


class Recorder:
    """Passes progress on, and now and then saves the curve with the run."""

    def __init__(self, runs: Runs, run: Run, progress: OnProgress) -> None:
        self._runs, self._run, self._progress = runs, run, progress
        self._points: dict[int, dict[str, float]] = {}
        self._done, self._saved = 0, time.monotonic()

    def __call__(self, progress: Progress) -> None:
        if progress.stage in TRAINING_STAGES:
            self._done = progress.done
            if progress.done < self._run.done:
                # Earlier steps are reported again at once, which would spoil the time left.
                progress = replace(progress, stage="Resuming")
        if progress.values:
            self._points.setdefault(progress.done, {}).update(progress.values)
            if time.monotonic() - self._saved > _SECONDS_A_SAVE:
                self.save()
        self._progress(progress)

    def save(self) -> None:
        if self._points:
            self._runs.update(self._run.number, list(self._points.items()), done=self._done)
        self._saved = time.monotonic()
