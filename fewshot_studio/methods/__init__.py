"""Methods by name. Torch is loaded only when a meta-trained method is created."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewshot_studio.errors import InputError, WeightsMissingError
from fewshot_studio.locations import bundled
from fewshot_studio.methods.names import LEARNERS, METHODS

if TYPE_CHECKING:
    from fewshot_studio.methods.base import Method

__all__ = [
    "LEARNERS", "METHODS", "checked_method", "create_method", "encoder_for", "has_weights",
    "parts_for",
]  # fmt: skip


def checked_method(name: str) -> str:
    if name.lower() not in METHODS:
        raise InputError(f"There is no method named {name!r}. Choose from {', '.join(METHODS)}.")
    return name.lower()


def create_method(
    name: str, encoder: str | None = None, weights: Path | None = None, **settings: Any
) -> "Method":
    """A method, not yet fitted, for the embeddings of `encoder_for(name, encoder)`.

    `weights` is a folder that meta-training wrote, or the method's file in it. Without it, a
    method that needs weights takes those that belong to `encoder`. The settings are `k` for
    `knn`, `threshold` for `imp`, and `steps` for `maml`, `fomaml`, `caml` and `leo`.
    """
    file = _weights_file(name := checked_method(name), encoder, weights)
    if file is not None:
        from fewshot_studio.methods.learned import LearnedMethod

        return LearnedMethod.load(file, name, **settings)
    if METHODS[name].needs_weights:
        target = f"the encoder {encoder}" if encoder else "these embeddings"
        raise WeightsMissingError(
            f"The method {name} has no weights for {target}. Meta-train it in the Train tab or "
            f"with “fewshot-studio train FOLDER --method {name}”, or choose the method auto."
        )
    return getattr(import_module(f"{__name__}.{name}"), name.title())(**settings)


def has_weights(name: str, encoder: str | None) -> bool:
    """Whether the method can run on `encoder` with no further training."""
    return name in METHODS and (
        not METHODS[name].needs_weights or _weights_file(name, encoder, None) is not None
    )


def encoder_for(method: str, encoder: str) -> str:
    """The encoder whose embeddings `method` reads.

    Each method has a Conv-4 of its own, and a folder of methods that were meta-trained over
    another encoder stands for that one. Other names stay as they are.
    """
    from fewshot_studio.encoders import conv4

    bases = _bases_in(encoder)
    return bases.get(method) or conv4.name_for(method, next(iter(bases.values()), encoder))


def parts_for(method: str, encoder: str) -> list[str]:
    """The single encoders whose embeddings, joined, `method` reads."""
    from fewshot_studio.encoders import parts_of

    parts = parts_of(encoder)
    # A method's own Conv-4 comes with its weights, which cannot read a joined encoder.
    reader = checked_method(method) if len(parts) == 1 else "auto"
    return [each for part in parts for each in parts_of(encoder_for(reader, part))]


def _bases_in(encoder: str) -> dict[str, str]:
    """If `encoder` is a folder of methods trained over other encoders, the encoder of each."""
    from fewshot_studio.encoders.learned_file import file_of, read_header

    headers = {name: read_header(file_of(Path(encoder), name)) for name in LEARNERS}
    return {
        name: header.encoder
        for name, header in headers.items()
        if header and header.encoder and isinstance(header.source, int)
    }


def _weights_file(name: str, encoder: str | None, weights: Path | None) -> Path | None:
    from fewshot_studio.encoders import conv4
    from fewshot_studio.encoders.learned_file import file_of

    if name not in LEARNERS:
        return None
    if weights is not None:
        file = file_of(Path(weights), name) if Path(weights).is_dir() else Path(weights)
        if file.is_file():
            return file
        if METHODS[name].needs_weights or not Path(weights).is_dir():
            raise WeightsMissingError(f"{weights} holds no weights for the method {name}.")
    if not encoder:
        return None
    if name in _bases_in(encoder):
        return file_of(Path(encoder), name)
    encoder = encoder_for(name, encoder)
    shipped = {folder.name: folder for folder in bundled("pretrained").iterdir()}
    folder = conv4.folder_of(encoder) or shipped.get(encoder)
    return file_of(folder, name) if folder and file_of(folder, name).is_file() else None
