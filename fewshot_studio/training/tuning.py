"""Trains the last layers of an encoder: fine-tuning, or meta-training on episodes."""

import hashlib
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders.device import best_device
from fewshot_studio.methods.base import Ints
from fewshot_studio.progress import OnProgress, Progress, ignore_progress
from fewshot_studio.training.adapters import Adapted, adapt
from fewshot_studio.training.attention import PlainAttention
from fewshot_studio.training.episodes import Episode, Labelled
from fewshot_studio.training.frozen_cache import FrozenCache, Key
from fewshot_studio.training.meta_checkpoint import Checkpoint, Standing
from fewshot_studio.training.objectives import BATCH, FewShotTasks, Objective, OwnClasses, scores
from fewshot_studio.training.schedule import is_due, low_precision, rate_share
from fewshot_studio.training.tuning_plan import TuningPlan, TuningResult

_CURVE_POINTS = 60
VALIDATIONS = 5
_MOST_VIEWS = 16
_MOST_PLANNED = 10_000
_CHECKPOINT_SECONDS = 20


def tune(
    training: Labelled,
    validation: Labelled,
    plan: TuningPlan,
    folder: Path,
    progress: OnProgress = ignore_progress,
) -> TuningResult:
    """Train `plan.encoder` on images, given as `Source`s, and make `folder` the trained encoder.

    For fine-tuning, `validation` has other images of the same classes; for meta-training, other
    classes. It only reports: the weights saved are the last ones, so its scores are unbiased.
    Resuming and progress values are as in `meta_train`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with torch.random.fork_rng(devices=[]):
        run = _Run(training, validation, plan, folder, progress)
        with closing(run.cache):
            return run.finish()


class _Run:
    def __init__(
        self,
        training: Labelled,
        validation: Labelled,
        plan: TuningPlan,
        folder: Path,
        progress: OnProgress,
    ) -> None:
        self.plan, self.folder, self.progress = plan, folder, progress
        self.hardware = hardware = Hardware()
        self.device = hardware.device
        progress(Progress("Preparing the encoder"))
        torch.manual_seed(plan.seed)
        self.encoder = hardware.adapted(plan, progress)
        sources = [*training.inputs, *validation.inputs]
        self.cache = FrozenCache(sources, self.encoder, self._front, plan)
        self.objective = self._objective(training, validation).to(self.device)
        drawn = self.objective.draw(np.random.default_rng(plan.seed))
        uses = plan.steps * (len(drawn.support) + len(drawn.query))
        self.views = views_for(uses, len(training.inputs))
        self.learning = nn.ModuleList([self.encoder.adapters, self.objective])
        self.optimiser = torch.optim.Adam(self.learning.parameters(), foreach=True)
        self.scaler = torch.amp.GradScaler(
            self.device.type, enabled=hardware.precision == torch.float16
        )
        described = [plan, *(s.address.name for s in sources), *training.classes.tolist()]
        fingerprint = hashlib.sha256(repr(described).encode()).hexdigest()
        self.checkpoint = Checkpoint(
            folder / "encoder.checkpoint",
            fingerprint,
            self.encoder.adapters,
            self.objective,
            self.optimiser,
        )
        self.standing = self.checkpoint.restore() or Standing()

    def _objective(self, training: Labelled, validation: Labelled) -> Objective:
        first = len(training.inputs)
        training, validation = (
            Labelled(start + np.arange(len(part.inputs)), part.classes, part.groups)
            for start, part in ((0, training), (first, validation))
        )
        if self.plan.shape:
            return FewShotTasks(training, validation, self.plan.shape, self.plan.seed)
        with torch.no_grad():
            return OwnClasses(training, validation, self._embed([(0, 0)]).shape[1])

    def finish(self) -> TuningResult:
        standing, objective, total = self.standing, self.objective, self.plan.steps
        for done, values in standing.curve:
            self.progress(Progress(objective.stage, done, total, values))
        self.cache.fill(self._needed(), self.progress)
        if not standing.curve:
            vectors = self._embed_plain(objective.judged, "Scoring before training")
            objective.start(vectors.cpu().numpy())
            values = self._validate(vectors)
            standing.before = values["validation_accuracy"]
            standing.curve.append((0, values))
            self.progress(Progress(objective.stage, 0, total, values))
        self._train()
        values = self._validate(self._embed_plain(objective.judged, "Scoring after training"))
        self.progress(Progress(objective.stage, total, total, values))
        self.encoder.save(self.folder)
        self.checkpoint.file.unlink(missing_ok=True)
        after, images = values["validation_accuracy"], objective.held_out
        return TuningResult(self.folder, standing.before, after, images, standing.seconds)

    def _train(self) -> None:
        standing, total = self.standing, self.plan.steps
        started, saved = time.process_time() - standing.seconds, time.monotonic()
        recent: list[tuple[float, float]] = []
        while standing.done < total:
            with self._saving_if_stopped():
                self._validate_if_due()
            recent.append(self._step(standing.done))
            standing.done += 1
            standing.seconds = time.process_time() - started
            with self._saving_if_stopped():
                self._report(recent)
            if standing.done == total or time.monotonic() - saved > _CHECKPOINT_SECONDS:
                self.checkpoint.save(standing)
                saved = time.monotonic()

    @contextmanager
    def _saving_if_stopped(self) -> Iterator[None]:
        """Only for use between steps: within one, the weights may be half updated."""
        try:
            yield
        except BaseException:
            self.checkpoint.save(self.standing)
            raise

    def _draw(self, step: int) -> tuple[Episode, list[Key]]:
        """A step's images depend on the seed and its number alone, so a run resumes exactly."""
        rng = np.random.default_rng([self.plan.seed, 1, step])
        episode = self.objective.draw(rng)
        rows = np.concatenate([episode.support, episode.query])
        views = rng.integers(self.views, size=len(rows))
        return episode, list(zip(rows.tolist(), views.tolist(), strict=True))

    def _needed(self) -> list[Key]:
        """The views that the rest of the run needs, most needed first."""
        uses = Counter((row, 0) for row in self.objective.judged.tolist() * 2)
        for step in range(self.standing.done, self.plan.steps)[:_MOST_PLANNED]:
            uses.update(self._draw(step)[1])
        return [key for key, _ in uses.most_common()]

    def _step(self, step: int) -> tuple[float, float]:
        share = rate_share((step + 0.5) / self.plan.steps, 0.1)
        self.optimiser.param_groups[0]["lr"] = self.plan.learning_rate * share
        episode, keys = self._draw(step)
        logits = self.objective.logits(self._embed(keys), episode)
        truth = torch.tensor(episode.truth, device=self.device)
        loss = functional.cross_entropy(logits, truth, label_smoothing=self.objective.smoothing)
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimiser)
        if nn.utils.clip_grad_norm_(self.learning.parameters(), 1.0).isfinite():
            self.scaler.step(self.optimiser)
        self.scaler.update()
        return scores(logits, truth)

    def _report(self, recent: list[tuple[float, float]]) -> None:
        done, total, stage = self.standing.done, self.plan.steps, self.objective.stage
        values = {}
        if is_due(done, total, _CURVE_POINTS):
            values["loss"], values["accuracy"] = np.mean(recent, axis=0).tolist()
            self.standing.curve.append((done, values))
            recent.clear()
        self.progress(Progress(stage, done, total, values))

    def _validate_if_due(self) -> None:
        """Comes before a step, so that a run that is cancelled in here does it on resuming."""
        done, total, curve = self.standing.done, self.plan.steps, self.standing.curve
        is_done = curve[-1][0] == done and "validation_loss" in curve[-1][1]
        if is_due(done, total, VALIDATIONS) and not is_done:
            values = self._validate(self._embed_plain(self.objective.judged))
            curve.append((done, values))
            self.progress(Progress(self.objective.stage, done, total, values))

    @torch.no_grad()
    def _validate(self, vectors: Tensor) -> dict[str, float]:
        loss, accuracy = self.objective.validate(vectors)
        return {"validation_loss": loss, "validation_accuracy": accuracy}

    @torch.no_grad()
    def _embed_plain(self, rows: Ints, stage: str = "") -> Tensor:
        """Embeddings of the images as they are. Without a `stage`, this is a pause in training."""
        paused = Progress(self.objective.stage, self.standing.done, self.plan.steps)
        vectors = []
        for start in range(0, len(rows), BATCH):
            self.progress(Progress(stage, start, len(rows)) if stage else paused)
            vectors.append(self._embed([(row, 0) for row in rows[start : start + BATCH].tolist()]))
        return torch.cat(vectors)

    def _front(self, pixels: Tensor) -> Tensor:
        with self.hardware.autocast():
            return self.encoder.front(pixels.to(self.device))

    def _embed(self, keys: list[Key]) -> Tensor:
        fronts = self.cache.take(keys).to(self.device)
        with self.hardware.autocast():
            return self.encoder.back(fronts).float()


class Hardware:
    """The device to train on, and the 16-bit type that it computes in, if it has one."""

    def __init__(self) -> None:
        self.device = torch.device(best_device())
        self.precision = low_precision(self.device)

    def adapted(self, plan: TuningPlan, progress: OnProgress) -> Adapted:
        encoder = adapt(plan, progress)
        encoder.move(self.device, self.precision)
        return encoder

    @contextmanager
    def autocast(self) -> Iterator[None]:
        kind, is_low = self.device.type, self.precision is not None
        attention = PlainAttention() if is_low and kind == "cpu" else nullcontext()
        with torch.autocast(kind, self.precision, enabled=is_low), attention:
            yield


def views_for(uses: int, images: int) -> int:
    """A new view of an image costs more than a step on it, so each is used about twice or more."""
    return min(max(uses // images // 2, 1), _MOST_VIEWS)
