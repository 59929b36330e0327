"""Find, check, hash and decode images. One loader serves thumbnails, the viewer and encoders."""

from fewshot_studio.images.checking import (
    content_hash,
    content_hashes,
    is_plain,
    lacking_suffix,
    probe,
)
from fewshot_studio.images.finding import absolute, class_folders, find_files
from fewshot_studio.images.loading import (
    as_rgb,
    in_full,
    load_image,
    on_one_scale,
    shared_scale,
    upright_size,
)
from fewshot_studio.images.opening import UnreadableImage
from fewshot_studio.images.raw import RAW_SUFFIXES
from fewshot_studio.images.scale import Scale
from fewshot_studio.images.source import Crop, Source
from fewshot_studio.images.thumbnails import thumbnail

__all__ = [
    "RAW_SUFFIXES",
    "Crop",
    "Scale",
    "Source",
    "UnreadableImage",
    "absolute",
    "as_rgb",
    "class_folders",
    "content_hash",
    "content_hashes",
    "find_files",
    "in_full",
    "is_plain",
    "lacking_suffix",
    "load_image",
    "on_one_scale",
    "probe",
    "shared_scale",
    "thumbnail",
    "upright_size",
]
