"""Where embedding runs. `cluster.Cluster` stands in for this machine."""

from collections.abc import Generator, Sequence, Set
from dataclasses import dataclass

from PIL import Image

from fewshot_studio.encoders.base import Encoder
from fewshot_studio.encoders.pipeline import Batch, embed
from fewshot_studio.encoders.registry import load_encoder
from fewshot_studio.images.thumbnails import TILE, keep_thumbnail
from fewshot_studio.progress import OnProgress
from fewshot_studio.store.files import ImageFile


@dataclass(frozen=True)
class Signature:
    """Embeddings compare only with others of the same signature."""

    weights: str
    preprocessing: str
    width: int

    @classmethod
    def of(cls, encoder: Encoder) -> "Signature":
        trial = encoder.encode(encoder.prepare(Image.new("RGB", (32, 32)))[None])
        return cls(encoder.weights, encoder.preprocessing, trial.shape[1])


class Machine:
    least_round = 128
    """How many images to hand over between looks for new examples, which go first."""

    def __init__(self, keeps_thumbnails: bool = False) -> None:
        """With `keeps_thumbnails`, one slow decode serves both the encoder and the grid."""
        self._loaded: dict[str, Encoder] = {}
        self._keeps_thumbnails = keeps_thumbnails

    def load(self, encoder: str, progress: OnProgress) -> Signature:
        self._loaded[encoder] = load_encoder(encoder, progress)
        return Signature.of(self._loaded[encoder])

    def embed(
        self, encoder: str, files: Sequence[ImageFile], unsigned: Set[int]
    ) -> Generator[Batch, None, None]:
        """After `load`, as `pipeline.embed` does. Batches may come in any order, or be empty."""

        def keep(place: int, decoded: Image.Image) -> None:
            if (key := files[place].content_key) and max(decoded.size) >= TILE:
                keep_thumbnail(decoded, key)

        sources = [file.source for file in files]
        return embed(
            self._loaded[encoder], sources, keep if self._keeps_thumbnails else None, unsigned
        )
