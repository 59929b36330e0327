"""Find, check, hash and decode images. One loader serves thumbnails, the viewer and encoders."""

from fewshot_studio.images.checking import content_hash, probe
from fewshot_studio.images.finding import class_folders, find_files
from fewshot_studio.images.loading import load_image, upright_size
from fewshot_studio.images.opening import MAX_PIXELS, UnreadableImage
from fewshot_studio.images.source import Crop, Source
from fewshot_studio.images.thumbnails import thumbnail

__all__ = [
    "MAX_PIXELS",
    "Crop",
    "Source",
    "UnreadableImage",
    "class_folders",
    "content_hash",
    "find_files",
    "load_image",
    "probe",
    "thumbnail",
    "upright_size",
]
