"""What a timm or transformers model folder says about itself."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fewshot_studio.encoders.feed import Feed, checked_against_processor
from fewshot_studio.errors import InputError

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    config: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "ModelFolder":
        if not any(path.glob("*.safetensors")):
            raise InputError(f"{path} is not a model folder: it has no .safetensors weights.")
        return cls(path, _json(path / "config.json"))

    @cached_property
    def feed(self) -> Feed:
        if timm := self.config.get("pretrained_cfg"):
            side, is_altered = timm["input_size"][-1], bool(self.timm_arguments)
            return Feed(side, tuple(timm["mean"]), tuple(timm["std"]), corrected=is_altered)
        processor = _json(self.path / "preprocessor_config.json")
        cropped = processor.get("do_center_crop", True) and processor.get("crop_size")
        size = cropped or processor.get("size") or 224
        stated = Feed(
            size if isinstance(size, int) else size.get("height") or size["shortest_edge"],
            tuple(processor.get("image_mean") or _IMAGENET_MEAN),
            tuple(processor.get("image_std") or _IMAGENET_STD),
        )
        found = stated if self.is_dinov2 else checked_against_processor(stated, self.path)
        return replace(found, corrected=True) if self.lacks_class_token or self.is_masked else found

    @property
    def timm_arguments(self) -> dict[str, Any]:
        """Those that make its embeddings differ from the plain architecture's."""
        given = dict(self.config.get("model_args") or {})
        return {k: v for k, v in given.items() if k != "num_classes" and "drop" not in k}

    @property
    def lacks_class_token(self) -> bool:
        """Then its first token is only a corner of the image."""
        return self.config.get("model_type") == "ijepa"

    @property
    def is_masked(self) -> bool:
        """Whether it hides patches at random, unless it is told not to."""
        return self.config.get("model_type") == "vit_mae"

    @property
    def side(self) -> int:
        return self.feed.side

    @property
    def is_timm(self) -> bool:
        return "pretrained_cfg" in self.config

    @property
    def is_dinov2(self) -> bool:
        """Whether the studio's own DINOv2 network can run it, which also gives patches."""
        return (
            self.config.get("architectures") == ["Dinov2Model"]
            and not self.config.get("use_swiglu_ffn")
            and (self.path / "model.safetensors").exists()
        )

    def weight_files(self) -> list[Path]:
        """One file, or the parts of a large model, and no variant such as `model.fp16`."""
        named = str(self.config.get("transformers_weights"))
        name = named if ".safetensors" in named else "model.safetensors"
        if name.endswith(".safetensors") and (self.path / name).exists():
            return [self.path / name]
        index = _json(self.path / f"{name.removesuffix('.index.json')}.index.json")
        return [self.path / name for name in sorted({*index["weight_map"].values()})]

    def digest(self) -> str:
        """SHA-256 over the weight files' own SHA-256 sums."""
        total = hashlib.sha256()
        for file in sorted(self.path.glob("*.safetensors")):
            with file.open("rb") as stream:
                total.update(hashlib.file_digest(stream, "sha256").digest())
        return total.hexdigest()


def _json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{path.parent} is not an image model: {path.name} is missing or unreadable."
        ) from error
