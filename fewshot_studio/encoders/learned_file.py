"""The file in which a meta-trained method is saved: `<folder>/<method>.safetensors`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from fewshot_studio.errors import InputError

_KEY = "fewshot-studio method"
_FORMAT = 2


@dataclass(frozen=True)
class Header:
    """What the file says about its weights. Reading it does not load torch."""

    method: str
    source: int | str
    """The width of the vectors that the method reads, or the kind of its own Conv-4."""
    reads: str
    """Vectors, feature maps or pixels."""
    encoder: str
    """The encoder that made the vectors, if known."""
    normalise: bool
    """Whether vectors are centred on the pool's mean and scaled to length one."""
    strided: bool = False
    """Whether its Conv-4 strides in place of pooling."""
    most_ways: int | None = None
    most_shots: int | None = None
    """The largest episodes that it was trained on, if known."""
    format: int = _FORMAT

    def metadata(self) -> dict[str, str]:
        return {_KEY: json.dumps(asdict(self))}


def file_of(folder: Path, method: str) -> Path:
    return folder / f"{method}.safetensors"


def read_header(file: Path) -> Header | None:
    """None if `file` is absent or is not a saved method."""
    try:
        with safe_open(file, "numpy") as opened:
            fields = json.loads((opened.metadata() or {})[_KEY])
        if fields["format"] <= _FORMAT:
            return Header(**fields)
    except (OSError, SafetensorError, KeyError, ValueError, TypeError, AttributeError):
        return None
    raise InputError(f"{file} was saved by a newer version of Few-Shot Studio.")
