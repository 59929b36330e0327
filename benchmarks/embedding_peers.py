"""Other ways from files to embeddings, each as its library's manual would have it."""

import os
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from fewshot_studio.encoders.device import choose_device
from fewshot_studio.encoders.openvino_runtime import import_openvino
from fewshot_studio.encoders.quiet import quiet_transformers

Embed = Callable[[Sequence[Path]], np.ndarray]
BATCH = 16


class Pooled(torch.nn.Module):
    def __init__(self, repository: str) -> None:
        super().__init__()
        model = quiet_transformers().AutoModel.from_pretrained(repository)
        self.tower = getattr(model, "vision_model", model).eval()

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.tower(pixel_values=pixels).pooler_output


def with_processor(repository: str, run: Callable[[torch.Tensor], np.ndarray]) -> Embed:
    processor = quiet_transformers().AutoImageProcessor.from_pretrained(repository)

    def embed(paths: Sequence[Path]) -> np.ndarray:
        parts = []
        for start in range(0, len(paths), BATCH):
            images = [Image.open(path).convert("RGB") for path in paths[start : start + BATCH]]
            parts.append(run(processor(images=images, return_tensors="pt").pixel_values))
        return np.concatenate(parts)

    return embed


def transformers(repository: str) -> Embed:
    """On the device that the studio uses."""
    model = Pooled(repository).to(device := choose_device().name)
    run = torch.inference_mode()(lambda x: model(x.to(device)).cpu().numpy())
    return with_processor(repository, run)


def onnx_runtime(repository: str) -> Embed:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        file, example = f"{folder}/model.onnx", (torch.zeros(BATCH, 3, 224, 224),)
        torch.onnx.export(Pooled(repository), example, file, input_names=["x"], dynamo=False)
        session = onnxruntime.InferenceSession(file)
    return with_processor(repository, lambda x: session.run(None, {"x": x.numpy()})[0])


def openvino(repository: str) -> Embed:
    """It picks bfloat16 by itself where the processor has it."""
    library, example = import_openvino(), torch.zeros(BATCH, 3, 224, 224)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        model = library.convert_model(
            Pooled(repository), example_input=example, input=example.shape
        )
    compiled = library.compile_model(model, "CPU")
    return with_processor(repository, lambda x: compiled(x.numpy())[0].copy())


def matrix_limit(dtype: torch.dtype) -> float:
    """The best rate of a large matrix product, in operations a second."""
    a, b = torch.randn(2, 2048, 2048).to(dtype)
    best = np.inf
    for _ in range(12):
        started = time.perf_counter()
        a @ b
        best = min(best, time.perf_counter() - started)
    return 2 * 2048**3 / best


def operations(repository: str) -> float:
    """In the matrix products of the whole network, for one image."""
    config = quiet_transformers().AutoConfig.from_pretrained(repository)
    config = getattr(config, "vision_config", config)
    width, patches = config.hidden_size, (224 // config.patch_size) ** 2
    tokens = patches + (config.model_type == "dinov2")
    block = 2 * tokens * (12 * width**2 + 2 * tokens * width)
    return config.num_hidden_layers * block + 2 * patches * 3 * config.patch_size**2 * width
