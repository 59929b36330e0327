"""The state of an unfinished meta-training run, from which it resumes exactly."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import nn
from torch.optim import Optimizer

from fewshot_studio.methods.weights import write_tensors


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
class Checkpoint:
    file: Path
    fingerprint: str
    """Of the plan and the data. A checkpoint with another one is from a different run."""
    network: nn.Module
    best: nn.Module
    optimiser: Optimizer

    def save(self, standing: Standing) -> None:
        parts = {"network": self.network.state_dict(), "best": self.best.state_dict()}
        parts |= self.optimiser.state_dict()["state"]
        tensors = {f"{part}/{k}": v for part, state in parts.items() for k, v in state.items()}
        metadata = {"fingerprint": self.fingerprint, "standing": json.dumps(asdict(standing))}
        write_tensors(self.file, tensors, metadata)

    def restore(self) -> Standing | None:
        """Load this run's checkpoint, if there is one."""
        try:
            with safe_open(self.file, "pt") as opened:
                metadata = opened.metadata() or {}
        except (FileNotFoundError, SafetensorError):
            return None
        if metadata.get("fingerprint") != self.fingerprint:
            return None
        parts: dict[str, dict] = {}
        for key, tensor in load_file(self.file).items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = tensor.clone()
        self.network.load_state_dict(parts.pop("network"))
        self.best.load_state_dict(parts.pop("best"))
        moments = {int(number): state for number, state in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        return Standing(**json.loads(metadata["standing"]))
