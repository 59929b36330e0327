"""A meta-trained network behind the method contract."""

import hashlib
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from fewshot_studio.encoders.conv4 import FILTERS, MAP_SIDE
from fewshot_studio.encoders.learned_file import Header
from fewshot_studio.engine.arrays import blocks, ranks_within
from fewshot_studio.errors import InputError
from fewshot_studio.methods.base import Explanation, Floats, Ints, Method
from fewshot_studio.methods.learner import FLOATS_AT_ONCE, MOST_COMPARED, Learner
from fewshot_studio.methods.pool import Pool
from fewshot_studio.methods.weights import load_learner


class LearnedMethod(Method):
    """Runs a `Learner` on arrays, in bounded memory.

    The network sees examples in an order that their content decides, and classes numbered as
    they then appear, so its answers do not depend on the order in which things were labelled.
    Past the network's `most_examples`, it sees only the first of the largest classes' examples.
    """

    def __init__(self, learner: Learner[Any], header: Header, **settings: Any) -> None:
        for setting, value in settings.items():
            if setting not in learner.settings:
                raise InputError(f"The method {learner.name} has no setting {setting!r}.")
            setattr(learner, setting, value)
        self.learner = learner.eval()
        self.header, self.name = header, header.method
        self.reads_unlabelled = learner.reads_unlabelled
        self.reads = "vectors" if learner.conv4 is None else learner.reads

    @classmethod
    def load(cls, file: Path, name: str, **settings: Any) -> Self:
        learner, header = load_learner(file)
        if header.method != name:
            raise InputError(f"{file} holds weights for {header.method}, not for {name}.")
        return cls(learner, header, **settings)

    def fit(self, examples: Floats, classes: Ints, pool: Pool | None = None) -> Self:
        return self.fit_with_unlabelled(examples, classes, examples[:0], pool)

    @torch.no_grad()
    def fit_with_unlabelled(
        self, examples: Floats, classes: Ints, unlabelled: Floats, pool: Pool | None = None
    ) -> Self:
        if examples.shape[1] != self._width():
            raise InputError(
                f"These weights for {self.name} read embeddings of {self._width()} numbers, "
                f"not {examples.shape[1]}: they were meta-trained for another encoder."
            )
        order = _by_content(examples)
        self._centre = _tensor((pool or Pool(examples[order])).mean)
        order = order[_even_share(classes[order], self.learner.most_examples or len(order))]
        self._examples_read, self._example_count = order, len(examples)
        self._place_of_class = np.unique(classes[order], return_index=True)[1].argsort().argsort()
        places = torch.tensor(self._place_of_class[classes[order]])
        extra = _by_content(unlabelled)[: MOST_COMPARED if self.reads_unlabelled else 0]
        self._node_count = len(examples) + len(unlabelled) + 1
        self._nodes_read = np.concatenate([order, len(examples) + extra, [self._node_count - 1]])
        images = np.concatenate([examples[order], unlabelled[extra]])
        self._state = self.learner.adapt(self._prepare(_tensor(images)), places)
        return self

    @torch.no_grad()
    def predict_proba(self, queries: Floats) -> Floats:
        ways = len(self._place_of_class)
        cost = self.learner.floats_per_query(len(self._nodes_read), ways)
        probabilities = np.empty((len(queries), ways), np.float32)
        for part in blocks(len(queries), max(1, FLOATS_AT_ONCE // cost)):
            probabilities[part] = self.tensor_proba(_tensor(queries[part])).numpy()
        return probabilities

    def tensor_proba(self, queries: Tensor) -> Tensor:
        """`predict_proba` for one batch, in torch alone, so that it can be traced."""
        logits = self.learner.logits(self._state, self._prepare(queries))
        return logits.softmax(1)[:, torch.from_numpy(self._place_of_class)]

    @torch.no_grad()
    def step_proba(self, queries: Floats) -> Floats | None:
        """(steps + 1, m, classes): before each inner step and after the last, if it has steps."""
        logits = self.learner.step_logits(self._state, self._prepare(_tensor(queries)))
        return None if logits is None else logits.softmax(2).numpy()[:, :, self._place_of_class]

    @torch.no_grad()
    def features(self, vectors: Floats) -> Floats:
        """Vectors as the fitted network's own embedding leaves them, ready to be compared."""
        embedding = getattr(self.learner, "features", torch.nn.Identity())
        return embedding(self._prepare(_tensor(vectors))).numpy()

    @torch.no_grad()
    def explain(self, query: Floats) -> Explanation:
        internals = self.learner.explain(self._state, self._prepare(_tensor(query[None])))
        for field, value in internals.items():
            if isinstance(value, Tensor):
                internals[field] = self._as_given(field, value.detach().numpy())
        return Explanation(self.predict_proba(query[None])[0], self.learner.summary, **internals)

    def _as_given(self, field: str, values: NDArray[Any]) -> NDArray[Any]:
        """A field of an explanation, numbered as in `fit`. Unread examples score zero."""
        nodes, count = self._nodes_read, self._node_count
        match field:
            case "example_scores" | "attention" | "clusters":
                placed = np.zeros((*values.shape[:-1], self._example_count), values.dtype)
                placed[..., self._examples_read] = values
            case "cluster_stages":
                placed = np.full((len(values), count), -1)
                placed[:, nodes] = values
            case "edges":
                placed = np.zeros((len(values), count, count), values.dtype)
                placed[:, nodes[:, None], nodes] = values
            case "cluster_classes":
                placed = np.append(self._place_of_class.argsort(), -1)[values]
            case "latent_path" | "step_probabilities":
                placed = values[:, self._place_of_class]
            case "class_scores" | "relation_maps":
                placed = values[self._place_of_class]
            case _:
                placed = values
        return placed

    def _prepare(self, vectors: Tensor) -> Tensor:
        return functional.normalize(vectors - self._centre) if self.header.normalise else vectors

    def _width(self) -> int:
        if self.reads == "pixels" and self.learner.conv4:
            return int(np.prod(self.learner.conv4.shape))
        return FILTERS * MAP_SIDE**2 if self.reads == "feature maps" else self.learner.width


def _tensor(values: Floats) -> Tensor:
    return torch.tensor(np.ascontiguousarray(values), dtype=torch.float32)


def _by_content(rows: Floats) -> Ints:
    return np.argsort([hashlib.sha1(row.tobytes()).digest() for row in rows], stable=True)


def _even_share(classes: Ints, most: int) -> Ints:
    """The places of `most` examples, in order, taken from each class in turn. No class is lost."""
    in_turns = np.argsort(ranks_within(classes), stable=True)
    return np.sort(in_turns[: max(most, classes.max() + 1)])
