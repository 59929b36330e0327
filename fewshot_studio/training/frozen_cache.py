"""What the frozen front of an encoder makes of each view of each image, kept on disk."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from fewshot_studio.errors import InputError
from fewshot_studio.images import Source, UnreadableImage
from fewshot_studio.locations import cache_folder
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.training.adapters import Adapted
from fewshot_studio.training.material import shrunk
from fewshot_studio.training.plans import TuningPlan
from fewshot_studio.training.views import view_of

Key = tuple[int, int]
"""The number of an image, and the number of a view of it."""

MOST_BYTES = 4 << 30
_BATCH = 8


class FrozenCache:
    """Holds one batch in memory. What does not fit on disk is worked out again when needed.

    The file has no name, so the system removes it however the process ends.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        encoder: Adapted,
        front: Callable[[Tensor], Tensor],
        plan: TuningPlan,
    ) -> None:
        self._sources, self._encoder, self._front, self._plan = sources, encoder, front, plan
        folder = cache_folder("training")
        self._room = min(MOST_BYTES, shutil.disk_usage(folder).free // 2)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._slots: dict[Key, int] = {}
        self._image = lru_cache(1)(self._decode)
        self._like = self._compute([(0, 0)])[0]

    def close(self) -> None:
        self._file.close()

    def fill(self, keys: Sequence[Key], progress: OnProgress) -> None:
        """Keep the first of `keys`, as many as there is room for."""
        kept = sorted(keys[: self._room // self._like.nbytes])
        for start in range(0, len(kept), _BATCH):
            progress(Progress("Preparing images", start, len(kept)))
            batch = kept[start : start + _BATCH]
            self._file.write(self._compute(batch).view(torch.uint8).numpy().tobytes())
            self._slots.update(zip(batch, range(start, len(kept)), strict=False))

    def take(self, keys: Sequence[Key]) -> Tensor:
        fronts = self._like.new_empty(len(keys), *self._like.shape)
        missing = [place for place, key in enumerate(keys) if key not in self._slots]
        if missing:
            fronts[missing] = self._compute([keys[place] for place in missing])
        for key, front in zip(keys, fronts, strict=True):
            if key in self._slots:
                self._file.seek(self._slots[key] * front.nbytes)
                self._file.readinto(front.view(torch.uint8).numpy().data)
        return fronts

    @torch.no_grad()
    def _compute(self, keys: Sequence[Key]) -> Tensor:
        views = []
        for row, number in keys:
            rng = np.random.default_rng([self._plan.seed, 3, row, number])
            view = view_of(self._image(row), number, self._plan.flips, rng)
            views.append(self._encoder.prepare(view))
        return self._front(torch.from_numpy(np.stack(views))).cpu().contiguous()

    def _decode(self, row: int) -> Image.Image:
        source = self._sources[row]
        try:
            return shrunk(source, self._encoder.side)
        except UnreadableImage as error:
            raise InputError(f"Training cannot read {source.address}: {error}") from error
