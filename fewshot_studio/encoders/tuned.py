"""Pretrained encoders with some of their weights changed by training.

Such an encoder is a folder with `changes.safetensors`, which names the encoder it started from.
For each changed layer it holds two thin matrices, `<layer>.up` and `<layer>.down`. Their product is
added to the layer's weights on loading, so the encoder runs as fast as its base.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import SafetensorError, safe_open

from fewshot_studio.encoders.base import Encoder
from fewshot_studio.encoders.conv4 import split_name
from fewshot_studio.encoders.model_folder import ModelFolder
from fewshot_studio.encoders.pretrained import Pretrained
from fewshot_studio.errors import InputError
from fewshot_studio.images import Source, content_hashes
from fewshot_studio.locations import bundled

if TYPE_CHECKING:
    from torch import Tensor, nn

SHIPPED = "dinov2-small-meta"
FILE_NAME = "changes.safetensors"
_KEY = "fewshot-studio encoder"
_FORMAT = 1
_LEARNT = "learnt-sha256.txt"


@dataclass(frozen=True)
class Base:
    """The pretrained encoder that the changes apply to."""

    name: str
    digest: str
    learnt: tuple[str, ...] = ()
    """The SHA-256 of each file that the changes were trained on. They flatter those images."""

    def metadata(self) -> dict[str, str]:
        return {_KEY: json.dumps({"format": _FORMAT, **asdict(self)})}


def claims(name: str) -> bool:
    return name == SHIPPED or (bool(name) and _file_of(name).is_file())


def base_of(name: str) -> str:
    return _read_base(name).name


def learnt_by(names: Iterable[str]) -> set[bytes]:
    """The hashes of the files that any of these encoders or model folders was trained on."""
    found = set[bytes]()
    for name in names:
        with suppress(InputError, OSError, ValueError, TypeError):  # Loading says what is wrong.
            listing = Path(split_name(name)[0], _LEARNT)
            texts = _read_base(name).learnt if claims(name) else listing.read_text("ascii").split()
            found.update(map(bytes.fromhex, texts))
    return found


def note_learnt(folder: Path, sources: Iterable[Source]) -> None:
    """For a folder of methods or a Conv-4, whose headers are read too often to hold the hashes."""
    with (folder / _LEARNT).open("a", encoding="ascii") as file:
        file.writelines(f"{each.hex()}\n" for each in sorted(content_hashes(sources)))


def count_learnt(names: Iterable[str], sources: Iterable[Source]) -> int:
    """How many of the images' files any of these encoders was trained on."""
    return len(learnt & content_hashes(sources)) if (learnt := learnt_by(names)) else 0


def load(name: str, base: ModelFolder) -> Encoder:
    with _file_of(name).open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return Pretrained(base, lambda body: apply(name, base, body), f"changed by sha256:{digest}")


def apply(name: str, base: ModelFolder, body: "nn.Module") -> "dict[str, Tensor]":
    """Turn `body`, built from `base`, into the encoder `name`. Returns the changes."""
    from safetensors.torch import load_file

    expected = _read_base(name)
    if expected.digest != base.digest():
        raise InputError(f"{name} was trained from other weights than {expected.name} has now.")
    try:
        changes = {key: tensor.float() for key, tensor in load_file(_file_of(name)).items()}
        merge(changes, body)
    except (SafetensorError, AttributeError, KeyError, RuntimeError) as error:
        raise InputError(f"{name} does not hold changes that fit {expected.name}.") from error
    return changes


def merge(changes: "dict[str, Tensor]", body: "nn.Module") -> None:
    """Add each layer's `up @ down` to its weights."""
    for layer in {key.rpartition(".")[0] for key in changes}:
        weight = body.get_parameter(f"{layer}.weight").detach()
        weight += (changes[f"{layer}.up"] @ changes[f"{layer}.down"]).view(weight.shape)


def _file_of(name: str) -> Path:
    return (bundled("pretrained") / SHIPPED if name == SHIPPED else Path(name)) / FILE_NAME


def _read_base(name: str) -> Base:
    try:
        with safe_open(_file_of(name), "numpy") as opened:
            fields = json.loads((opened.metadata() or {})[_KEY])
        if fields["format"] == _FORMAT:
            return Base(str(fields["name"]), str(fields["digest"]), (*fields.get("learnt", ()),))
    except (OSError, SafetensorError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{_file_of(name)} is damaged, or is not a trained encoder.") from error
    raise InputError(f"{name} was saved by a newer version of Few-Shot Studio.")
