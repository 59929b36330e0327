"""Builds the torch network that a model folder describes."""

import json
import re
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from fewshot_studio.encoders.dinov2 import Dinov2
from fewshot_studio.encoders.model_folder import ModelFolder
from fewshot_studio.encoders.quiet import quiet_transformers
from fewshot_studio.errors import InputError, first_line

_UNLOADABLE = (ValueError, KeyError, TypeError, RuntimeError, OSError, ImportError, SafetensorError)
_TIMM_FILES = re.compile(r'"checkpoint_path": "|"(hf[-_]hub|local-dir):', re.IGNORECASE)


class FromBytes(nn.Module):
    """Puts normalisation inside the network, which then takes uint8 (n, side, side, 3)."""

    mean: Tensor
    std: Tensor

    def __init__(self, body: nn.Module, folder: ModelFolder) -> None:
        super().__init__()
        self.body, self._blue_first = body, folder.feed.blue_first
        self.register_buffer("mean", 255 * torch.tensor(folder.feed.mean).view(1, 3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(folder.feed.std).view(1, 3, 1, 1))

    def forward(self, images: Tensor) -> Any:
        planes = images.permute(0, 3, 1, 2).to(self.mean.dtype)
        return self.body(((planes.flip(1) if self._blue_first else planes) - self.mean) / self.std)


def build_body(folder: ModelFolder) -> nn.Module:
    """Normalised images (n, 3, side, side) to embeddings (n, d). Runs no code from the folder."""
    try:
        if folder.is_timm:
            return _timm(folder)
        return Dinov2(folder) if folder.is_dinov2 else _Transformers(folder)
    except _UNLOADABLE as error:
        cause = first_line(error)
        raise InputError(f"{folder.path} cannot be loaded as an image model: {cause}") from error


def _timm(folder: ModelFolder) -> nn.Module:
    import timm

    config = folder.config
    architecture = config["architecture"]
    if not timm.is_model(architecture):
        raise ValueError(f"timm has no architecture named {architecture!r}")
    # Naming these here keeps the folder's own arguments from loading any other file.
    fixed = {"pretrained": False, "checkpoint_path": None, "num_classes": config.get("num_classes")}
    model = timm.create_model(architecture, **fixed, **(arguments := folder.timm_arguments))
    model.load_state_dict(load_file(next(folder.path.glob("*.safetensors"))))
    model.reset_classifier(0, **{k: v for k, v in arguments.items() if k == "global_pool" and v})
    return model


def _transformers_model(folder: ModelFolder) -> tuple[Any, dict[str, Any]]:
    """The model, and what its weights lacked.

    Given the folder, transformers would read any pickle that it names, and fetch compiled code
    from the hub for its kind of attention, its quantisation, or any layer on a GPU.
    """
    if "timm" in (settings := json.dumps(folder.config)) and _TIMM_FILES.search(settings):
        raise ValueError("its settings name another model's files")
    transformers = quiet_transformers()
    unmasked = {"mask_ratio": 0.0} if folder.is_masked else {}
    config = transformers.AutoConfig.from_pretrained(
        folder.path, trust_remote_code=False, **unmasked
    )
    if getattr(config, "quantization_config", None):
        raise ValueError("its weights are quantised")
    config._attn_implementation = config._experts_implementation = None
    return transformers.MODEL_MAPPING[type(config)].from_pretrained(
        None,
        config=config,
        state_dict={k: v for file in folder.weight_files() for k, v in load_file(file).items()},
        use_kernels=False,
        output_loading_info=True,
        dtype=torch.float32,
    )


class _Transformers(nn.Module):
    def __init__(self, folder: ModelFolder) -> None:
        super().__init__()
        model, loaded = _transformers_model(folder)
        self.tower = getattr(model, "vision_model", model)
        self.is_averaged = folder.lacks_class_token
        if self.tower is model and model.main_input_name != "pixel_values":
            raise ValueError("it does not read images")
        # Classification checkpoints leave out the pooler, and all but the tower for images.
        prefix = "" if self.tower is model else "vision_model."
        missing = [name for name in loaded["missing_keys"] if name.startswith(prefix)]
        self.pooled = not any("pooler" in name for name in missing)
        if missing := [name for name in missing if "pooler" not in name]:
            raise ValueError(f"its weights lack {missing[0]}")
        self.projection = getattr(model, "visual_projection", nn.Identity())
        if "visual_projection.weight" in loaded["missing_keys"]:
            self.projection = nn.Identity()
        with torch.no_grad():  # Some need more than pixels.
            self(torch.zeros(1, 3, folder.side, folder.side))

    def forward(self, images: Tensor) -> Tensor:
        output = self.tower(pixel_values=images)
        if self.is_averaged:
            return output.last_hidden_state.mean(1)
        if self.pooled and getattr(output, "pooler_output", None) is not None:
            return self.projection(output.pooler_output.flatten(1))
        hidden = output.last_hidden_state
        return hidden.mean(dim=(2, 3)) if hidden.dim() == 4 else hidden[:, 0]
