"""An encoder made from a pretrained network, on the best device there is."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.encoders.base import Encoder
from fewshot_studio.encoders.device import best_device
from fewshot_studio.encoders.model_folder import ModelFolder
from fewshot_studio.encoders.openvino_runtime import OpenVinoRuntime
from fewshot_studio.errors import StudioError

if TYPE_CHECKING:
    from torch import nn

log = logging.getLogger(__name__)


class Runtime(Protocol):
    batch_size: int

    @property
    def description(self) -> str: ...

    def run(self, batch: NDArray[np.generic]) -> NDArray[np.float32]: ...


class Pretrained(Encoder):
    """`changes` edits the network once it is built, and `changes_name` identifies them."""

    def __init__(
        self,
        folder: ModelFolder,
        changes: "Callable[[nn.Module], object] | None" = None,
        changes_name: str = "",
    ) -> None:
        self._folder, self._changes = folder, changes
        self.side = folder.side
        self.weights = f"sha256:{folder.digest()} {changes_name}".strip()
        self.preprocessing = (
            f"whole image, bicubic to {self.side}x{self.side}, mean {folder.mean}, std {folder.std}"
        )
        self._runtime = self._best_runtime()
        self.runtime, self.batch_size = self._runtime.description, self._runtime.batch_size

    def prepare(self, image: Image.Image) -> NDArray[np.uint8]:
        # Never crop: what tells classes apart may sit at the edge.
        size = (self.side, self.side)
        return np.asarray(image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3))

    def encode(self, batch: NDArray[np.generic]) -> NDArray[np.float32]:
        vectors = self._runtime.run(batch)
        self.runtime = self._runtime.description
        return vectors

    def build(self) -> "nn.Module":
        """A new torch network, from uint8 images (n, side, side, 3) to embeddings."""
        from fewshot_studio.encoders.networks import FromBytes, build_body

        body = build_body(self._folder)
        if self._changes:
            self._changes(body)
        return FromBytes(body, self._folder)

    def _best_runtime(self) -> Runtime:
        note = ""
        if (device := best_device()) == "cpu":
            identity = f"{self.weights} {self.preprocessing} {self._folder.config}"
            try:
                return OpenVinoRuntime(self.build, identity, self.side)
            except StudioError:
                raise
            except Exception:
                log.warning("OpenVINO cannot run this model here; using torch, which is slower.")
                log.debug("OpenVINO failed", exc_info=True)
                note = " (OpenVINO failed)"
        from fewshot_studio.encoders.torch_runtime import TorchRuntime

        return TorchRuntime(self.build(), device, note)
