"""The labelling core: it hands out questions and takes decisions. It has no Qt.

The window reads a project's state through the types that are named here.
"""

from fewshot_studio.store import Aside, Catalog, Class, Origin, Standing
from fewshot_studio.store.classes import MAX_NAME_LENGTH
from fewshot_studio.store.columns import shuffled
from fewshot_studio.store.database import Ids, Ints
from fewshot_studio.store.files import ImageFile

__all__ = [
    "MAX_NAME_LENGTH",
    "Aside",
    "Catalog",
    "Class",
    "Ids",
    "ImageFile",
    "Ints",
    "Origin",
    "Standing",
    "shuffled",
]
