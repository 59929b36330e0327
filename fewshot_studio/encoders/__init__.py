"""Image to embedding. Importing this package loads no network library."""

from fewshot_studio.encoders.base import Encoder
from fewshot_studio.encoders.pipeline import embed
from fewshot_studio.encoders.registry import (
    DEFAULT_ENCODER,
    ENCODERS,
    checked_name,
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
    "join",
    "load_encoder",
    "parts_of",
    "works_offline",
]
