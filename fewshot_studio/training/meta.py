"""Meta-training: draw a batch of tasks, adapt to each support, predict the queries, update."""

import copy
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fewshot_studio.encoders.conv4 import SHAPES
from fewshot_studio.encoders.conv4_network import Conv4, load_conv4
from fewshot_studio.encoders.device import Device, choose_device
from fewshot_studio.encoders.learned_file import file_of
from fewshot_studio.errors import InputError
from fewshot_studio.methods.learner import Features, Learner, Task, unit
from fewshot_studio.methods.weights import new_learner, save_learner
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.training.augment import distort
from fewshot_studio.training.episodes import Labelled, Shape
from fewshot_studio.training.loop import Loop, Scores, low_precision, rate_share, scores
from fewshot_studio.training.plans import MetaPlan, Result

_CURVE_POINTS = 200
_SCALE_RATE = 0.01
_MOST_RATE = 3e-3
_DECAY = 3e-4
"""The share of a matrix that a step at the peak rate takes away."""


def meta_train(
    data: Labelled,
    plan: MetaPlan,
    folder: Path,
    validation: Labelled | None = None,
    progress: OnProgress = ignore_progress,
    device: str = "cpu",
) -> Result:
    """Meta-train a method over vectors, or end to end with Conv-4 on pixels, into `folder`.

    Without `validation`, a fifth of the classes are held out for it.
    """
    if validation is None:
        data, validation = data.hold_out(plan.seed)
    folder.mkdir(parents=True, exist_ok=True)
    with torch.random.fork_rng(devices=[]):
        return _Run(data, validation, plan, folder, progress, device).finish()


def choose_device_for(method: str) -> Device:
    """Where the method trains.

    Apple's GPU lacks some second derivatives, and gains little on networks this small. `imp`
    decides example by example, and waiting for a GPU at each makes it several times slower.
    """
    if method == "imp" or (device := choose_device()).name == "mps":
        return Device("cpu")
    return device


class _Run(Loop):
    def __init__(
        self,
        data: Labelled,
        validation: Labelled,
        plan: MetaPlan,
        folder: Path,
        progress: OnProgress,
        device: str,
    ) -> None:
        self.data, self.validation, self.plan = data, validation, plan
        self.file = file_of(folder, plan.method)
        self.device = torch.device(device)
        self.has_bfloat16 = low_precision(self.device) == torch.bfloat16
        torch.manual_seed(plan.seed)
        self.learner = _starting_learner(data, plan).to(self.device)
        self.best = copy.deepcopy(self.learner)
        self.normalise = plan.normalise and self.learner.conv4 is None
        self.warm_up = int(plan.steps * self.learner.warm_up_share)
        super().__init__(
            "Meta-training",
            plan.steps,
            _CURVE_POINTS,
            plan.validations,
            progress,
            torch.nn.ModuleList([self.learner, self.best]),
            torch.optim.AdamW(_parameter_groups(self.learner, plan), fused=True),
            self.file.with_suffix(".checkpoint"),
            _fingerprint(plan, data, validation),
        )

    def finish(self) -> Result:
        """Train, and save the weights that did best on the held-out classes."""
        self.train()
        now, (_, ways), (_, shots) = self.standing, self.plan.shape.ways, self.plan.shape.shots
        save_learner(self.file, self.best, self.plan.encoder, self.normalise, ways, shots)
        self.checkpoint.unlink(missing_ok=True)
        images = len(self.validation.classes)
        return Result(self.file, now.before, now.best, images, now.best_episode, now.seconds)

    def step(self, number: int) -> Scores:
        rng = np.random.default_rng([self.plan.seed, 1, number])
        torch.manual_seed(int(rng.integers(1 << 31)))
        warming = number < self.warm_up
        first, last = (0, self.warm_up) if warming else (self.warm_up, self.plan.steps)
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak"] * rate_share((number - first + 0.5) / (last - first), 0.05)
        self.learner.train()
        task = self._batch(self.data, self.plan.shape, self.plan.tasks, rng)
        objective = self.learner.warm_up_objective if warming else self.learner.objective
        with _inner_steps(self.learner, self.plan.inner_steps):
            loss, logits = objective(task)
        self.optimiser.zero_grad()
        loss.backward()
        if torch.nn.utils.clip_grad_norm_(self.learner.parameters(), 2.0).isfinite():
            self.optimiser.step()
        return loss.item(), scores(logits, task.truth)[1]

    @torch.no_grad()
    def validate(self) -> Scores:
        """The same episodes every time, so that their noise does not choose the checkpoint."""
        self.learner.eval()
        rng = np.random.default_rng([self.plan.seed, 2])
        shape, standing, found = self.plan.validation_shape or self.plan.shape, self.standing, []
        for _ in range(self.plan.validation_episodes):
            self.report()
            task = self._batch(self.validation, shape, 1, rng)
            state = self.learner.adapt(task.support[0], task.classes)
            found.append(scores(self.learner.logits(state, task.query[0]), task.truth))
        loss, accuracy = np.mean(found, axis=0).tolist()
        if standing.done > self.warm_up and accuracy >= standing.best:
            standing.best, standing.best_episode = accuracy, standing.done
            self.best.load_state_dict(self.learner.state_dict())
        return loss, accuracy

    def _batch(self, data: Labelled, shape: Shape, tasks: int, rng: np.random.Generator) -> Task:
        batch = data.batch(shape, tasks, rng)
        inputs = torch.tensor(data.inputs_of(batch, rng), device=self.device).float()
        if inputs.ndim > 3:
            pixels = inputs.flatten(0, 1) / 255
            pixels = distort(pixels, self.plan.mirror) if self.learner.training else pixels
            with torch.autocast(self.device.type, torch.bfloat16, self.has_bfloat16):
                inputs = self.learner.embed(pixels.flatten(1)).unflatten(0, (tasks, -1))
        elif self.normalise:
            # The episode's images stand in for the pool that a project centres on.
            inputs = unit(inputs - inputs.mean(1, keepdim=True))
        support, query = inputs.tensor_split([-len(batch.truth)], 1)
        classes, truth = (
            torch.tensor(numbers, device=self.device) for numbers in (batch.classes, batch.truth)
        )
        return Task(support, classes, query, truth)


def _starting_learner(data: Labelled, plan: MetaPlan) -> Learner[Any]:
    kind = {shape: kind for kind, shape in SHAPES.items()}.get(data.inputs.shape[1:])
    if not plan.start_from:
        return new_learner(plan.method, kind or data.inputs.shape[1])
    conv4 = load_conv4(plan.start_from)
    if kind not in (None, conv4.kind):
        raise InputError(f"{plan.start_from} is a Conv-4 for {conv4.kind}; these are not.")
    learner = new_learner(plan.method, conv4.kind)
    learner.start_from(conv4)
    return learner


@contextmanager
def _inner_steps(learner: Any, steps: int | None) -> Iterator[None]:
    if steps is None or "steps" not in learner.settings:
        yield
        return
    in_use, learner.steps = learner.steps, steps
    try:
        yield
    finally:
        learner.steps = in_use


def _parameter_groups(learner: Learner[Any], plan: MetaPlan) -> list[dict[str, Any]]:
    """A peak rate and a decay for each tensor.

    Adam moves every number equally far, so a matrix gets a rate in proportion to its starting
    weights. Its decay wears those random weights away.
    """

    def inside(kind: type[torch.nn.Module]) -> set[Tensor]:
        return {p for m in learner.modules() if isinstance(m, kind) for p in m.parameters()}

    in_conv4, in_features, pace = inside(Conv4), inside(Features), plan.pace
    groups = []
    for name, parameter in learner.named_parameters():
        rate, decay = pace * _MOST_RATE, 0.0
        if any(part.startswith("log_") for part in name.split(".")):
            rate = _SCALE_RATE
        elif parameter in in_conv4:
            is_trained = plan.start_from and name.startswith("conv4.")
            rate = _MOST_RATE / (10 if is_trained else 1)
        elif parameter in in_features:
            rate = pace * min(_MOST_RATE, 0.04 / learner.width)
        elif parameter.ndim > 1:
            size = parameter.square().mean().sqrt().item()
            rate = pace * max(0.02 * size, min(_MOST_RATE, 0.1 / parameter[0].numel()))
            decay = _DECAY / rate
        groups.append({"params": [parameter], "peak": rate, "weight_decay": decay})
    return groups


def _fingerprint(plan: MetaPlan, *sets: Labelled) -> str:
    """The same on every device, although a GPU takes more tasks in a step."""
    digest = hashlib.sha256(repr(replace(plan, tasks=2)).encode())
    for labelled in sets:
        digest.update(np.ascontiguousarray(labelled.inputs).data)
        digest.update(np.unique(labelled.classes, return_inverse=True)[1].data)
    return digest.hexdigest()
