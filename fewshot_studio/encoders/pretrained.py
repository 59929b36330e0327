"""An encoder made from a pretrained network, on the best device there is."""

import logging
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.encoders.base import Encoder
from fewshot_studio.encoders.device import choose_device
from fewshot_studio.encoders.model_folder import ModelFolder
from fewshot_studio.encoders.openvino_runtime import OpenVinoRuntime
from fewshot_studio.encoders.patches import Patches
from fewshot_studio.errors import StudioError

if TYPE_CHECKING:
    from torch import nn

    from fewshot_studio.encoders.torch_runtime import TorchRuntime

log = logging.getLogger(__name__)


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
        self.preprocessing = str(folder.feed)
        self._device = choose_device()
        self._runtimes: dict[str, OpenVinoRuntime | TorchRuntime] = {}
        self._device.run(self._runtime_on)
        self._describe()

    def prepare(self, image: Image.Image) -> NDArray[np.uint8]:
        return self._folder.feed.resized(image)

    def encode(self, batch: NDArray[np.generic]) -> NDArray[np.float32]:
        return self.encode_with_patches(batch)[0]

    def encode_with_patches(
        self, batch: NDArray[np.generic]
    ) -> tuple[NDArray[np.float32], Patches | None]:
        vectors, *more = self._device.run(lambda name: self._runtime_on(name).run(batch))
        self._describe()
        if not more:
            return vectors, None
        features, places, texture = more
        return vectors, Patches(features.astype("i1"), places.astype("u1"), texture.astype("i1"))

    def build(self, with_patches: bool = False) -> "nn.Module":
        """A new torch network, from uint8 images (n, side, side, 3) to embeddings.

        `with_patches`, a DINOv2 gives the embeddings and the three arrays of `Patches`.
        """
        from fewshot_studio.encoders.dinov2 import Dinov2, WithPatches
        from fewshot_studio.encoders.networks import FromBytes, build_body

        body = build_body(self._folder)
        if self._changes:
            self._changes(body)
        if with_patches and isinstance(body, Dinov2):
            body = WithPatches(body)
        return FromBytes(body, self._folder)

    def _describe(self) -> None:
        runtime, idle = self._runtimes[self._device.name], self._device.idle_gpu
        note = f" (the GPU is not used: {idle})" if idle else ""
        self.runtime, self.batch_size = runtime.description + note, runtime.batch_size

    def _runtime_on(self, device: str) -> "OpenVinoRuntime | TorchRuntime":
        """Only the last one is kept, so that a GPU that was given up is free again."""
        if device not in self._runtimes:
            self._runtimes = {device: (device == "cpu" and self._openvino()) or self._torch(device)}
        return self._runtimes[device]

    def _openvino(self) -> OpenVinoRuntime | None:
        identity = f"{self.weights} {self.preprocessing} {self._folder.config}"
        try:
            return OpenVinoRuntime(partial(self.build, with_patches=True), identity, self.side)
        except StudioError:
            raise
        except Exception:
            log.warning("OpenVINO cannot run this model here; using torch, which is slower.")
            log.debug("OpenVINO failed", exc_info=True)
            return None

    def _torch(self, device: str) -> "TorchRuntime":
        from fewshot_studio.encoders.torch_runtime import TorchRuntime

        return TorchRuntime(self.build(with_patches=True), device, device.startswith("cuda"))
