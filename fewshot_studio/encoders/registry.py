"""Encoders by name."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.encoders import conv4, hub, tuned
from fewshot_studio.encoders.base import Encoder
from fewshot_studio.encoders.model_folder import ModelFolder
from fewshot_studio.encoders.pixels import Pixels
from fewshot_studio.encoders.pretrained import Pretrained
from fewshot_studio.errors import InputError
from fewshot_studio.progress import OnProgress, Progress, ignore_progress

DEFAULT_ENCODER = "dinov2-small"


@dataclass(frozen=True)
class Known:
    summary: str
    cost: float
    """Arithmetic for one image, with DINOv2-small as 1."""
    repository: str | None = None
    megabytes: int = 0


ENCODERS = {
    "dinov2-small": Known("A good choice for most photos", 1, "facebook/dinov2-small", 88),
    "dinov2-small-meta": Known(
        "DINOv2-small, meta-trained on everyday objects", 1, "facebook/dinov2-small", 88
    ),
    "dinov2-base": Known("A larger DINOv2", 3.8, "facebook/dinov2-base", 346),
    "siglip-base": Known("Also understands text", 3, "google/siglip-base-patch16-224", 813),
    "resnet18": Known("Quick, and less accurate", 0.3, "timm/resnet18.a1_in1k", 47),
    "conv4-omniglot": Known("For drawings and characters; works offline", 0.03),
    "pixels": Known("Compares colours and layout only; works offline", 0.02),
}

_WARM_ENCODERS = 3
_warm: dict[tuple[str, int], Encoder] = {}


def parts_of(name: str) -> list[str]:
    """The encoders that `a+b` joins. A folder may have a plus in its name."""
    return [name] if Path(name).is_dir() else [part.strip() for part in name.split("+")]


def checked_name(name: str | Path) -> str:
    """`name` as a project stores it, with folders made absolute. Never uses the network."""
    parts = []
    for part in parts_of(str(name)):
        if part.lower() in ENCODERS:
            parts.append(part.lower())
        elif part and Path(part).expanduser().is_dir():
            parts.append(str(Path(part).expanduser().resolve()))
        elif hub.is_repository_name(part) or conv4.claims(part) or tuned.claims(part):
            parts.append(part)
        else:
            raise InputError(
                f"There is no encoder named {part!r}. Choose from {', '.join(ENCODERS)}, "
                "or give a hub name or a model folder."
            )
    return "+".join(dict.fromkeys(parts))


def repository_of(name: str) -> str | None:
    """The hub model behind a single encoder, if there is one."""
    if name in ENCODERS:
        return ENCODERS[name].repository
    return name if hub.is_repository_name(name) and not Path(name).is_dir() else None


def works_offline(name: str) -> bool:
    """Whether every weight that the encoder needs is on this machine."""
    repositories = filter(None, map(repository_of, parts_of(name)))
    return all(map(hub.cached_folder, repositories))


def gives_patches(name: str) -> bool:
    """Whether a single encoder is on this machine and gives `Patches`. It is not loaded."""
    try:
        base = tuned.base_of(name) if tuned.claims(name) else name
        return works_offline(base) and model_folder(base).is_dinov2
    except InputError:
        return False


def model_folder(name: str, progress: OnProgress = ignore_progress) -> ModelFolder:
    """The files of a single pretrained encoder, downloaded if need be."""
    if repository := repository_of(name):
        return ModelFolder.read(hub.fetch_folder(repository, progress))
    if not Path(name).is_dir():
        raise InputError(f"The encoder's folder {name} does not exist.")
    return ModelFolder.read(Path(name))


def load_encoder(name: str, progress: OnProgress = ignore_progress) -> Encoder:
    """A single encoder, ready to run. The last few stay loaded until their files change."""
    changed = max((file.stat().st_mtime_ns for file in Path(name).glob("*")), default=0)
    encoder = _warm.pop((name, changed), None) or _load(name, progress)
    _warm[name, changed] = encoder
    if len(_warm) > _WARM_ENCODERS:
        del _warm[next(iter(_warm))]
    return encoder


def _load(name: str, progress: OnProgress) -> Encoder:
    if name == "pixels":
        return Pixels()
    if file := conv4.file_behind(name):
        from fewshot_studio.encoders.conv4_network import Conv4Encoder

        return Conv4Encoder(file, vectors_only=not conv4.split_name(name)[1])
    is_tuned = tuned.claims(name)
    folder = model_folder(tuned.base_of(name) if is_tuned else name, progress)
    progress(Progress("Preparing the encoder"))
    return tuned.load(name, folder) if is_tuned else Pretrained(folder)


def join(parts: list[NDArray[np.float32]]) -> NDArray[np.float32]:
    """Embeddings of a joined encoder: each part at unit length, so that all count alike."""
    if len(parts) == 1:
        return parts[0]
    lengths = (np.linalg.norm(part, axis=1, keepdims=True).clip(1e-12) for part in parts)
    return np.hstack([part / length for part, length in zip(parts, lengths, strict=True)])
