"""An encoder made from a pretrained network, on the best device there is."""

import logging
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.encoders.base import Encoder
from fewshot_studio.encoders.device import choose_device
from fewshot_studio.encoders.model_folder import ModelFolder
from fewshot_studio.encoders.openvino_runtime import OpenVinoRuntime
from fewshot_studio.encoders.patches import Patches
from fewshot_studio.errors import StudioError, first_line

if TYPE_CHECKING:
    from torch import nn

log = logging.getLogger(__name__)


class Runtime(Protocol):
    batch_size: int

    @property
    def description(self) -> str: ...

    def run(self, batch: NDArray[np.generic]) -> list[NDArray[np.float32]]:
        """Each of the network's outputs, the embeddings first."""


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
        device, self._idle_gpu = choose_device()
        self._on_gpu = device != "cpu"
        try:
            self._runtime = self._torch(device) if self._on_gpu else self._on_cpu()
        except RuntimeError as error:
            self._leave_gpu(error)
        self._describe()

    def prepare(self, image: Image.Image) -> NDArray[np.uint8]:
        # Never crop: what tells classes apart may sit at the edge.
        size = (self.side, self.side)
        return np.asarray(image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3))

    def encode(self, batch: NDArray[np.generic]) -> NDArray[np.float32]:
        return self.encode_with_patches(batch)[0]

    def encode_with_patches(
        self, batch: NDArray[np.generic]
    ) -> tuple[NDArray[np.float32], Patches | None]:
        try:
            vectors, *more = self._runtime.run(batch)
        except RuntimeError as error:
            self._leave_gpu(error)
            vectors, *more = self._runtime.run(batch)
        self._describe()
        return vectors, Patches(more[0].astype(np.int8), more[1].astype(np.uint8)) if more else None

    def build(self, with_patches: bool = False) -> "nn.Module":
        """A new torch network, from uint8 images (n, side, side, 3) to embeddings.

        `with_patches`, a DINOv2 gives the embeddings and the features and places of `Patches`.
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
        note = f" (the GPU is not used: {self._idle_gpu})" if self._idle_gpu else ""
        self.runtime, self.batch_size = self._runtime.description + note, self._runtime.batch_size

    def _leave_gpu(self, error: RuntimeError) -> None:
        if not self._on_gpu:
            raise error
        self._on_gpu, self._idle_gpu = False, first_line(error)
        log.warning("The GPU failed, so the CPU goes on with the work: %s.", self._idle_gpu)
        self._runtime = self._on_cpu()

    def _on_cpu(self) -> Runtime:
        identity = f"{self.weights} {self.preprocessing} {self._folder.config}"
        try:
            return OpenVinoRuntime(partial(self.build, with_patches=True), identity, self.side)
        except StudioError:
            raise
        except Exception:
            log.warning("OpenVINO cannot run this model here; using torch, which is slower.")
            log.debug("OpenVINO failed", exc_info=True)
            return self._torch("cpu")

    def _torch(self, device: str) -> Runtime:
        from fewshot_studio.encoders.torch_runtime import TorchRuntime

        return TorchRuntime(self.build(with_patches=True), device, device.startswith("cuda"))
