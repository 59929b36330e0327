"""Image to embedding. Importing this package loads no network library."""

from fewshot_studio.encoders.base import Encoder
from fewshot_studio.encoders.pipeline import embed, embed_joined
from fewshot_studio.encoders.registry import (
    DEFAULT_ENCODER,
    ENCODERS,
    checked_name,
    gives_patches,
    join,
    load_encoder,
    parts_of,
    works_offline,
)

__all__ = [
    "DEFAULT_ENCODER",
    "ENCODERS",
    "Encoder",
    "checked_name",
    "embed",
    "embed_joined",
    "gives_patches",
    "join",
    "load_encoder",
    "parts_of",
    "works_offline",
]
