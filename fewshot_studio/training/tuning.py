"""Trains the last layers of an encoder: fine-tuning, or meta-training on episodes."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.progress import OnProgress, Progress, ignore_progress
from fewshot_studio.training.adapters import Adapted, adapt
from fewshot_studio.training.attention import PlainAttention
from fewshot_studio.training.episodes import Episode, Labelled
from fewshot_studio.training.frozen_cache import FrozenCache, Key
from fewshot_studio.training.loop import Loop, Scores, low_precision, rate_share, scores
from fewshot_studio.training.objectives import BATCH, FewShotTasks, Objective, OwnClasses
from fewshot_studio.training.plans import Result, TuningPlan

_CURVE_POINTS = 60
VALIDATIONS = 5
_MOST_VIEWS = 16
_MOST_PLANNED = 10_000


def tune(
    training: Labelled,
    validation: Labelled,
    plan: TuningPlan,
    folder: Path,
    progress: OnProgress = ignore_progress,
    device: str = "cpu",
    keep_checkpoint: bool = False,
) -> Result:
    """Train `plan.encoder` on images, given as `Source`s, and make `folder` the trained encoder.

    For fine-tuning, `validation` has other images of the same classes; for meta-training, other
    classes. It only reports: the weights saved are the last ones, so its scores are unbiased.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with torch.random.fork_rng(devices=[]):
        run = _Run(training, validation, plan, folder, progress, Hardware(device))
        with closing(run.cache):
            result = run.finish()
    if not keep_checkpoint:
        run.checkpoint.unlink(missing_ok=True)
    return result


class _Run(Loop):
    def __init__(
        self,
        training: Labelled,
        validation: Labelled,
        plan: TuningPlan,
        folder: Path,
        progress: OnProgress,
        hardware: "Hardware",
    ) -> None:
        self.plan, self.folder, self.hardware, self.device = plan, folder, hardware, hardware.device
        progress(Progress("Preparing the encoder"))
        torch.manual_seed(plan.seed)
        self.encoder = hardware.adapted(plan, progress)
        self.learnt = training.inputs
        sources = [*training.inputs, *validation.inputs]
        self.cache = FrozenCache(sources, self.encoder, self._front, plan)
        self.objective = self._objective(training, validation).to(self.device)
        drawn = self.objective.draw(np.random.default_rng(plan.seed))
        uses = plan.steps * (len(drawn.support) + len(drawn.query))
        self.views = views_for(uses, len(training.inputs))
        learning = nn.ModuleList([self.encoder.adapters, self.objective])
        self.scaler = torch.amp.GradScaler(
            self.device.type, enabled=hardware.precision == torch.float16
        )
        described = [plan, *(s.address.name for s in sources), *training.classes.tolist()]
        super().__init__(
            self.objective.stage,
            plan.steps,
            _CURVE_POINTS,
            VALIDATIONS,
            progress,
            learning,
            torch.optim.Adam(learning.parameters(), foreach=True),
            folder / "encoder.checkpoint",
            hashlib.sha256(repr(described).encode()).hexdigest(),
        )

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

    def finish(self) -> Result:
        self.cache.fill(self._needed(), self.progress)
        after, now, images = self.train(), self.standing, self.objective.held_out
        self.encoder.save(self.folder, self.learnt)
        return Result(self.folder, now.before, after, images, now.done, now.seconds)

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

    def step(self, number: int) -> Scores:
        share = rate_share((number + 0.5) / self.plan.steps, 0.1)
        self.optimiser.param_groups[0]["lr"] = self.plan.learning_rate * share
        episode, keys = self._draw(number)
        logits = self.objective.logits(self._embed(keys), episode)
        truth = torch.tensor(episode.truth, device=self.device)
        loss = functional.cross_entropy(logits, truth, label_smoothing=self.objective.smoothing)
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimiser)
        if nn.utils.clip_grad_norm_(self.network.parameters(), 1.0).isfinite():
            self.scaler.step(self.optimiser)
        self.scaler.update()
        return scores(logits, truth)

    @torch.no_grad()
    def validate(self) -> Scores:
        """On the images as they are. The first and the last time are stages of their own."""
        rows, done, parts = self.objective.judged.tolist(), self.standing.done, []
        stage = {0: "Scoring before training", self.steps: "Scoring after training"}.get(done)
        paused = Progress(self.stage, done, self.steps)
        for start in range(0, len(rows), BATCH):
            self.progress(Progress(stage, start, len(rows)) if stage else paused)
            parts.append(self._embed([(row, 0) for row in rows[start : start + BATCH]]))
        vectors = torch.cat(parts)
        if not done:
            self.objective.start(vectors.cpu().numpy())
        return self.objective.validate(vectors)

    def _front(self, pixels: Tensor) -> Tensor:
        with self.hardware.autocast():
            return self.encoder.front(pixels.to(self.device))

    def _embed(self, keys: list[Key]) -> Tensor:
        fronts = self.cache.take(keys).to(self.device)
        with self.hardware.autocast():
            return self.encoder.back(fronts).float()


class Hardware:
    """The device to train on, and the 16-bit type that it computes in, if it has one."""

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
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
