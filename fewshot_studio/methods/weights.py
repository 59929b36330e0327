"""Builds, saves and loads the networks of meta-trained methods."""

from importlib import import_module
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from fewshot_studio.encoders.conv4_network import Conv4
from fewshot_studio.encoders.learned_file import Header, read_header
from fewshot_studio.errors import InputError
from fewshot_studio.methods.first_format import upgraded
from fewshot_studio.methods.learner import Learner
from fewshot_studio.methods.names import LEARNERS
from fewshot_studio.staging import staged


def new_learner(method: str, source: int | str) -> Learner[Any]:
    """An untrained network over vectors of width `source`, or with a Conv-4 of that kind."""
    if method not in LEARNERS:
        raise InputError(
            f"The method {method!r} has nothing to meta-train. Choose from {', '.join(LEARNERS)}."
        )
    module, name = LEARNERS[method].split(".")
    return getattr(import_module(f"{__package__}.{module}"), name)(source)


def load_learner(file: Path) -> tuple[Learner[Any], Header]:
    header = read_header(file)
    if header is None:
        raise InputError(f"{file} is not the weights of a meta-trained method.")
    try:
        learner, tensors = new_learner(header.method, header.source), load_file(file)
        if header.format == 1:
            learner, tensors = upgraded(learner, tensors)
        if learner.conv4 is not None:
            learner.conv4 = Conv4(learner.conv4.kind, header.strided)
        learner.load_state_dict(tensors)
    except (RuntimeError, KeyError, SafetensorError) as error:
        raise InputError(f"{file} does not hold the weights that it says it does.") from error
    return learner.eval(), header


def save_learner(
    file: Path,
    learner: Learner[Any],
    encoder: str = "",
    normalise: bool = False,
    most_ways: int | None = None,
    most_shots: int | None = None,
) -> None:
    """Write the weights, under a `Header` with these fields."""
    conv4 = learner.conv4
    reads, strided = ("vectors", False) if conv4 is None else (learner.reads, conv4.strided)
    header = Header(
        learner.name, learner.source, reads, encoder, normalise, strided, most_ways, most_shots
    )
    write_tensors(file, learner.state_dict(), header.metadata())


def write_tensors(file: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    """Replace `file` in one step, so that a crash leaves the old one whole."""
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with staged(file) as partial:
        partial.write_bytes(save(on_cpu, metadata))
