"""A scikit-learn estimator over the studio's encoders and methods."""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fewshot_studio import encoders
from fewshot_studio.encoders.base import check_scale
from fewshot_studio.encoders.feed import CORRECTED
from fewshot_studio.engine.arrays import ranks_within
from fewshot_studio.errors import InputError
from fewshot_studio.images import (
    Scale,
    Source,
    UnreadableImage,
    absolute,
    as_rgb,
    in_full,
    shared_scale,
)
from fewshot_studio.methods import create_method, parts_for
from fewshot_studio.staging import naming_failures, staged

_FORMAT = "fewshot-studio classifier 1"
_RECIPE = "how the examples were embedded"

_BLOCK = 47
_PICTURE = (str, os.PathLike, Image.Image)
Pictures = list[Source | Image.Image]


class FewShotClassifier(ClassifierMixin, BaseEstimator):
    """Classifies images from a few examples of each class.

    `X` is a sequence of paths or PIL images, or an array of embeddings (n, d). There is no pool
    of unlabelled images, so all statistics come from `fit`.

    Parameters
    ----------
    method : the name of a method.
    encoder : the name or folder of an encoder. None allows only embeddings.

    Attributes
    ----------
    classes_ : the class names, sorted, in the order of `predict_proba`'s columns.
    n_features_in_ : the width of an embedding.
    """

    def __init__(
        self, method: str = "auto", encoder: str | Path | None = encoders.DEFAULT_ENCODER
    ) -> None:
        self.method = method
        self.encoder = encoder

    def fit(self, X: Any, y: Any) -> Self:
        method = create_method(self.method, self._encoder_name())
        inputs, names = _inputs(X), self._names(y)
        if not (count := _count(inputs)) or len(names) != count:
            raise InputError(
                f"fit needs examples and one class name for each, not {count} examples "
                f"and {len(names)} names."
            )
        scale, recipes = Scale(), []
        if pictures := _pictures(inputs):
            scale, recipes = shared_scale(pictures), self._current_recipes()
            inputs = self._embedded(pictures, scale)
        examples = self._checked(inputs, reset=True)
        self.classes_, self._numbers = np.unique(names, return_inverse=True)
        self._examples, self._fitted = examples, method.fit(examples, self._numbers)
        self._scale, self._fitted_with = scale, (self.method, self._encoder_name())
        self._recipes: list[str] | None = recipes
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """(n, classes). Each row sums to one."""
        check_is_fitted(self)
        if not _count(inputs := _inputs(X)):
            return np.empty((0, len(self.classes_)))
        if pictures := _pictures(inputs):
            self._check_same_encoder()
            inputs = self._embedded(pictures, self._scale)
        queries = self._checked(inputs, reset=False)
        probabilities = self._probabilities(queries).astype(np.float64)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the examples' embeddings and the settings, as safetensors.

        It replaces a saved classifier, and no other file.
        """
        check_is_fitted(self)
        if (path := absolute(path)).exists() and path.stat().st_size and not _is_saved(path):
            raise InputError(f"{path} exists and is not a saved classifier. Choose another name.")
        settings = [*self._fitted_with, self.classes_.tolist()]
        arrays: dict[str, NDArray[Any]] = {
            "examples": self._examples.copy(),
            "numbers": self._numbers,
        }
        recipe = [self._scale.ranges, self._recipes]
        texts = {_FORMAT: json.dumps(settings, default=str), _RECIPE: json.dumps(recipe)}
        data = save(arrays, texts)
        with naming_failures(path), staged(path) as partial:
            partial.write_bytes(data)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. Runs no code from the file."""
        if os.path.isdir(path := absolute(path)):  # noqa: PTH112 (it never raises)
            raise InputError(f"{path} is a folder, and not a saved FewShotClassifier.")
        try:
            with safe_open(os.fspath(path), "numpy") as file:
                method, encoder, classes = json.loads(file.metadata()[_FORMAT])
                ranges, recipes = json.loads(file.metadata().get(_RECIPE, "[[], null]"))
                scale = Scale.of(ranges)
                examples = file.get_tensor("examples")
                used, numbers = np.unique(file.get_tensor("numbers"), return_inverse=True)
                names = np.array(classes)[used]
        except FileNotFoundError as error:
            raise InputError(f"Cannot open {path}: it is missing or unreadable.") from error
        except (OSError, SafetensorError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a saved FewShotClassifier.") from error
        loaded = cls(method, encoder).fit(examples, numbers)
        loaded.classes_, loaded._scale, loaded._recipes = names, scale, recipes
        return loaded

    def _probabilities(self, queries: NDArray[np.float32]) -> NDArray[np.float32]:
        """Not even a row's rounding depends on the other rows, as scikit-learn asks.

        Matrix products round by a row's place, so each row gets a place from its own numbers, in
        a block of a fixed size. Copies would all want one place, so they are judged once.
        """
        bits, copies = np.unique(queries.view(np.uint32), axis=0, return_inverse=True)
        queries, places = bits.view(np.float32), bits.sum(1, np.int64) % _BLOCK
        turns = ranks_within(places)
        blocks = np.zeros((turns.max() + 1, _BLOCK), np.int64)
        blocks[turns, places] = np.arange(len(queries))
        found = np.stack([self._fitted.predict_proba(queries[rows]) for rows in blocks])
        return found[turns, places][copies]

    def _encoder_name(self) -> str | None:
        return None if self.encoder is None else encoders.checked_name(self.encoder)

    def _parts(self) -> list[str]:
        if (name := self._encoder_name()) is None:
            raise InputError("With encoder=None, give embeddings in place of images.")
        return parts_for(self.method, name)

    def _current_recipes(self) -> list[str]:
        loaded = map(encoders.load_encoder, self._parts())
        return [f"{encoder.weights}, {encoder.preprocessing}" for encoder in loaded]

    def _check_same_encoder(self) -> None:
        now = self._current_recipes()
        if self._recipes is None:  # Files of release 0.1 do not say.
            changed = any(CORRECTED in recipe for recipe in now)
        else:
            changed = self._recipes not in ([], now)
        if changed:
            raise InputError(
                f"The encoder {self.encoder} no longer gives the embeddings that this classifier "
                "was fitted on. Fit it again on its examples."
            )

    def _embedded(self, pictures: Pictures, scale: Scale) -> NDArray[np.float32]:
        scaled = [
            replace(each, scale=scale) if isinstance(each, Source) else as_rgb(each, scale)
            for each in pictures
        ]
        found = encoders.embed_joined(self._parts(), scaled, stage="Embedding")
        for place, reason in found.failures.items():
            raise UnreadableImage(f"{getattr(scaled[place], 'address', place)}: {reason}")
        return found.vectors

    def _checked(self, vectors: Any, reset: bool) -> NDArray[np.float32]:
        width = "" if reset else f" The examples have {self.n_features_in_} numbers each."
        rule = f"Embeddings must be finite numbers, one row an image.{width}"
        with _explained(rule, RuntimeError):  # That is a torch tensor's.
            if issparse(vectors):
                raise ValueError("Sparse tables are not read: pass X.toarray().")
            checked = validate_data(self, vectors, dtype="f4", order="C", reset=reset, copy=reset)
        check_scale(checked)
        return checked

    def _names(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None.")
        with _explained("y must hold one class name for each example.", TypeError):
            if not hasattr(y, "__array__"):
                y = list(y)
                # Among text, NumPy would make a missing name the class "nan".
                assert_all_finite(np.array(y, object), input_name="y")
            names = column_or_1d(y, warn=True)
            if np.unique(names).dtype.kind == "f":  # Any other names that can be sorted will do.
                with warnings.catch_warnings(action="ignore"):  # One example a class is usual here.
                    check_classification_targets(names)
        return names


@contextmanager
def _explained(rule: str, also: type[Exception] = ValueError) -> Iterator[None]:
    """Makes scikit-learn's complaints about the input `InputError`s."""
    try:
        yield
    except (ValueError, also) as error:
        raise InputError(f"{rule} {error}") from error


def _is_saved(path: Path) -> bool:
    with suppress(OSError, SafetensorError), safe_open(path, "numpy") as file:
        return _FORMAT in (file.metadata() or {})
    return False


def _inputs(X: Any) -> Any:
    """A list, or else something with a shape, such as an array or a data frame."""
    if isinstance(X, _PICTURE):
        raise InputError("Give a list of images, even for one.")
    return X if hasattr(X, "shape") else np.asarray(X) if hasattr(X, "__array__") else list(X)


def _count(inputs: Any) -> int:
    return len(inputs) if isinstance(inputs, list) else inputs.shape[0]


def _pictures(inputs: Any) -> Pictures:
    """The images that `inputs` name, or none if they are embeddings."""
    if not isinstance(inputs, list) and len(inputs.shape) != 1:
        return []
    if not any(isinstance(each, _PICTURE) for each in inputs):
        return []
    return [_picture(each, place) for place, each in enumerate(inputs)]


def _picture(given: Any, place: int) -> Source | Image.Image:
    if isinstance(given, str | os.PathLike):
        return Source.parse(absolute(given))
    if not isinstance(given, Image.Image):
        raise InputError(f"X[{place}] is {type(given).__name__}, not a path or a PIL image.")
    try:
        return in_full(given)
    except Exception as error:  # Decoders meet damaged data with errors of every kind.
        raise UnreadableImage(
            f"X[{place}] is damaged, or was closed before it was read."
        ) from error
