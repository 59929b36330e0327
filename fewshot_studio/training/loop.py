"""The loop that meta-training and fine-tuning share: steps, their curve, and checkpoints."""

import json
import math
import time
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from fewshot_studio.methods.learner import cross_entropy
from fewshot_studio.methods.weights import write_tensors
from fewshot_studio.progress import OnProgress, Progress

Scores = tuple[float, float]
"""A loss and an accuracy."""

_CHECKPOINT_SECONDS = 20


@dataclass
class Standing:
    """How far a run is."""

    done: int = 0
    seconds: float = 0.0
    before: float = 0.0
    best: float = -1.0
    best_episode: int = 0
    curve: list[tuple[int, dict[str, float]]] = field(default_factory=list)


@dataclass
class Loop(ABC):
    """A run that was cancelled or crashed resumes exactly, and first reports its curve again.

    Progress values are `loss` and `accuracy` and, now and then, `validation_loss` and
    `validation_accuracy`.
    """

    stage: str
    steps: int
    curve_points: int
    validations: int
    progress: OnProgress
    network: nn.Module
    """All that changes in training."""
    optimiser: torch.optim.Optimizer
    checkpoint: Path
    fingerprint: str
    """Of the plan and the data. A checkpoint with another one is from a different run."""

    def __post_init__(self) -> None:
        # Or each step asks any GPU whether it records a graph, even one that was given up.
        vars(self.optimiser)["_accelerator_graph_capture_health_check"] = lambda: None
        self.standing = self._restore() or Standing()
        for done, values in self.standing.curve:
            self.progress(Progress(self.stage, done, self.steps, values))

    @abstractmethod
    def step(self, number: int) -> Scores:
        """Train on one batch, which depends on the seed and its number alone."""

    @abstractmethod
    def validate(self) -> Scores:
        """Score what is held out."""

    def report(self, values: dict[str, float] | None = None) -> None:
        """Add any `values` to the curve. The run may be cancelled here."""
        if values:
            self.standing.curve.append((self.standing.done, values))
        self.progress(Progress(self.stage, self.standing.done, self.steps, values or {}))

    def train(self) -> float:
        """Take the steps that are left. Returns the last validation's accuracy."""
        standing = self.standing
        started, saved = time.process_time() - standing.seconds, time.monotonic()
        recent: list[Scores] = []
        while True:
            try:  # Only between steps: within one, the weights may be half updated.
                self._between_steps(recent)
            except BaseException:
                self._save()
                raise
            if standing.done == self.steps or time.monotonic() - saved > _CHECKPOINT_SECONDS:
                self._save()
                saved = time.monotonic()
            if standing.done == self.steps:
                return standing.curve[-1][1]["validation_accuracy"]
            recent.append(self.step(standing.done))
            standing.done += 1
            standing.seconds = time.process_time() - started

    def _between_steps(self, recent: list[Scores]) -> None:
        standing, values = self.standing, {}
        if recent and self._is_due(self.curve_points):
            values["loss"], values["accuracy"] = np.mean(recent, axis=0).tolist()
            recent.clear()
        self.report(values)
        is_validated = any(n == standing.done and "validation_loss" in v for n, v in standing.curve)
        if self._is_due(self.validations) and not is_validated:
            loss, accuracy = self.validate()
            standing.before = standing.before if standing.done else accuracy
            self.report({"validation_loss": loss, "validation_accuracy": accuracy})

    def _is_due(self, times: int) -> bool:
        """True at the start, and then `times` times, evenly spaced and ending with the run."""
        done = self.standing.done
        return done * times // self.steps > (done - 1) * times // self.steps

    def _save(self) -> None:
        parts = {"network": self.network.state_dict(), **self.optimiser.state_dict()["state"]}
        tensors = {f"{part}/{k}": v for part, state in parts.items() for k, v in state.items()}
        write_tensors(
            self.checkpoint, tensors, {self.fingerprint: json.dumps(asdict(self.standing))}
        )

    def _restore(self) -> Standing | None:
        try:
            with safe_open(self.checkpoint, "pt") as opened:
                standing = (opened.metadata() or {})[self.fingerprint]
        except (FileNotFoundError, SafetensorError, KeyError):
            return None
        parts: dict[str, dict] = {}
        for key, tensor in load_file(self.checkpoint).items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = tensor.clone()
        self.network.load_state_dict(parts.pop("network"))
        moments = {int(number): state for number, state in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        return Standing(**json.loads(standing))


def scores(logits: Tensor, truth: Tensor) -> Scores:
    return cross_entropy(logits, truth).item(), (logits.argmax(-1) == truth).float().mean().item()


def rate_share(elapsed: float, rise: float) -> float:
    """Of the peak learning rate, when that share of a run has elapsed: a rise, then a cosine."""
    return min(1.0, elapsed / rise) * (1 + math.cos(math.pi * elapsed)) / 2


def low_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that this hardware computes in. Emulated, it is slower than float32."""
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if has_bfloat16 else torch.float16
    is_fast = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if is_fast else None
