"""The contract that every method keeps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.methods.pool import Pool

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Explanation:
    """Why a method answered as it did for one query, taken from the method's own internals.

    A method fills the fields that it has. Examples and classes are numbered as in `fit`.
    """

    probabilities: Floats
    """(classes,), as the internals below give them."""
    summary: str
    """One sentence on how to read the rest."""
    example_measure: str = ""
    example_scores: Floats | None = None
    """(examples,): votes, pair scores, attention, edges or parts of a score.
    Higher counts for more."""
    class_measure: str = ""
    class_scores: Floats | None = None
    """(classes,): distances, relation scores or logits."""
    attention: Floats | None = None
    """(layers, examples): the query's attention in each block or read. Rows sum to one."""
    edges: Floats | None = None
    """(layers, nodes, nodes): how much the row's node hears from the column's. The nodes are the
    examples, then the unlabelled images, then the query. Large graphs are left out."""
    clusters: Ints | None = None
    """(examples,): the cluster that each example joined."""
    cluster_stages: Ints | None = None
    """(3, nodes): each node's cluster at the start, once new clusters have begun, and at the end.
    Nodes are as in `edges`. A node that has no cluster yet has -1."""
    cluster_classes: Ints | None = None
    """(clusters,): each cluster's class, or -1 if it has only unlabelled images."""
    relation_maps: Floats | None = None
    """(classes, side, side): what each part of the image adds to each class's relation score."""
    losses: Floats | None = None
    """(steps + 1,): the loss on the examples before each inner step and after the last."""
    step_probabilities: Floats | None = None
    """(steps + 1, classes): the query's probabilities at the same moments."""
    latent_path: Floats | None = None
    """(steps + 1, classes, latents): each class's code along the inner steps."""


def parts_of_scores(scores: Floats, pulls: Floats, classes: Ints) -> Floats:
    """Each class's score, split among its examples: their own `pulls`, and the rest evenly.

    Pulls alone would mislead, as a class with few examples often wins with none of them pulling.
    """
    rest = (scores - np.bincount(classes, pulls)) / np.bincount(classes)
    return (pulls + rest[classes]).astype(np.float32)


class Method(ABC):
    """Examples and queries to class probabilities.

    Inputs are embeddings as the encoder gave them; a method centres and scales them itself.
    Feature maps and pixels arrive flattened.
    """

    name: str
    reads: Literal["vectors", "feature maps", "pixels"] = "vectors"
    reads_unlabelled = False
    """Whether `fit_with_unlabelled` makes use of its unlabelled images."""

    @abstractmethod
    def fit(self, examples: Floats, classes: Ints, pool: Pool | None = None) -> Self:
        """Learn from `examples` (n, d) of `classes` (n,), numbered from 0 without gaps.

        There may be a single class. `pool` is every embedded image, labelled or not; without it,
        statistics come from the examples.
        """

    @abstractmethod
    def predict_proba(self, queries: Floats) -> Floats:
        """(m, d) to (m, classes). Each row sums to one."""

    @abstractmethod
    def explain(self, query: Floats) -> Explanation:
        """Why the one query (d,) got its probabilities."""

    def fit_with_unlabelled(
        self, examples: Floats, classes: Ints, unlabelled: Floats, pool: Pool | None = None
    ) -> Self:
        """`fit`, for a task that also has `unlabelled` images (u, d). Most methods ignore them."""
        return self.fit(examples, classes, pool)
