"""A scikit-learn estimator over the studio's encoders and methods."""

import json
import os
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fewshot_studio import encoders
from fewshot_studio.errors import InputError
from fewshot_studio.images import Source, UnreadableImage, absolute
from fewshot_studio.methods import create_method, encoder_for

_FORMAT = "fewshot-studio classifier 1"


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
    """

    def __init__(
        self, method: str = "auto", encoder: str | Path | None = encoders.DEFAULT_ENCODER
    ) -> None:
        self.method = method
        self.encoder = encoder

    def fit(self, X: Any, y: Any) -> Self:
        method = create_method(self.method, self._encoder_name())
        inputs, names = _listed(X), np.asarray(y if hasattr(y, "shape") else list(y))
        if not len(inputs) or names.shape != (len(inputs),):
            raise InputError(
                f"fit needs examples and one class name for each, not {len(inputs)} examples "
                f"and {names.size} names."
            )
        examples = self._embedded(inputs)
        self.classes_, self._numbers = np.unique(names, return_inverse=True)
        self._examples, self._fitted = examples, method.fit(examples, self._numbers)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """(n, classes). Each row sums to one."""
        check_is_fitted(self)
        if not len(inputs := _listed(X)):
            return np.empty((0, len(self.classes_)))
        queries, width = self._embedded(inputs), self._examples.shape[1]
        if queries.shape[1] != width:
            raise InputError(f"The examples have {width} numbers each, not {queries.shape[1]}.")
        probabilities = self._fitted.predict_proba(queries).astype(np.float64)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the examples' embeddings and the settings, as safetensors."""
        check_is_fitted(self)
        settings = [self.method, self._encoder_name(), self.classes_.tolist()]
        arrays: dict[str, NDArray[Any]] = {
            "examples": self._examples.copy(),
            "numbers": self._numbers,
        }
        Path(path).write_bytes(save(arrays, {_FORMAT: json.dumps(settings)}))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. Runs no code from the file."""
        try:
            with safe_open(os.fspath(path), "numpy") as file:
                method, encoder, classes = json.loads(file.metadata()[_FORMAT])
                examples = file.get_tensor("examples")
                names = np.array(classes)[file.get_tensor("numbers")]
        except (SafetensorError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a saved FewShotClassifier.") from error
        return cls(method, encoder).fit(examples, names)

    def _encoder_name(self) -> str | None:
        return None if self.encoder is None else encoders.checked_name(self.encoder)

    def _embedded(self, inputs: Any) -> NDArray[np.float32]:
        if not isinstance(inputs[0], str | os.PathLike | Image.Image):
            vectors = np.asarray(inputs, np.float32)
            if vectors.ndim != 2 or not np.isfinite(vectors).all():
                raise InputError("Embeddings must be finite numbers, one row an image.")
            return vectors
        if (name := self._encoder_name()) is None:
            raise InputError("With encoder=None, give embeddings in place of images.")
        images = [
            each if isinstance(each, Image.Image) else Source.parse(absolute(Path(each)))
            for each in inputs
        ]
        parts = [encoder_for(self.method, part) for part in encoders.parts_of(name)]
        found = encoders.embed_joined(parts, images)
        for place, reason in found.failures.items():
            raise UnreadableImage(f"{inputs[place]}: {reason}")
        return found.vectors


def _listed(inputs: Any) -> Any:
    if isinstance(inputs, str | os.PathLike | Image.Image):
        raise InputError("Give a list of images, even for one.")
    return np.asarray(inputs) if hasattr(inputs, "shape") else list(inputs)
