"""The families of methods, each with its computation graph and what the textbook expects of it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Node:
    text: str
    column: int
    row: float
    kind: Literal["data", "learnt", "fixed", "gradient"] = "data"
    """Values; networks that meta-training learns; plain computations; the inner loop."""


@dataclass(frozen=True)
class Family:
    title: str
    idea: str
    methods: tuple[str, ...]
    nodes: tuple[Node, ...]
    edges: tuple[tuple[int, int], ...]
    """Pairs of places in `nodes`."""
    textbook: tuple[str, ...] = ()
    """On expressive power, consistency and uncertainty awareness."""


BLACK_BOX = Family(
    "Black-box",
    "One network reads the examples and the image, and writes the answer. How to learn is itself "
    "learnt.",
    ("black-box",),
    (
        Node("examples", 0, 0),
        Node("image", 0, 1),
        Node("sequence\nnetwork", 1, 0.5, "learnt"),
        Node("class", 2, 0.5),
    ),
    ((0, 2), (1, 2), (2, 3)),
    (
        "Can express any way of learning.",
        "No promise that more examples help.",
        "As honest as its training made it.",
    ),
)
OPTIMISATION = Family(
    "Optimisation-based",
    "Gradient steps on the examples adapt a network. Meta-training learns where the steps start.",
    ("maml", "fomaml"),
    (
        Node("starting\nweights", 0, 0, "learnt"),
        Node("examples", 0, 1),
        Node("gradient\nsteps", 1, 0, "gradient"),
        Node("adapted\nnetwork", 2, 0, "fixed"),
        Node("image", 1, 1),
        Node("class", 2, 1),
    ),
    ((0, 2), (1, 2), (2, 3), (4, 3), (3, 5)),
    (
        "As expressive, if the network is deep.",
        "Consistent: it is still gradient descent.",
        "One best guess, often too sure.",
    ),
)
NON_PARAMETRIC = Family(
    "Non-parametric",
    "The image is compared with the examples, or with their means. Meta-training learns the space "
    "to compare in.",
    ("knn", "siamese", "matching", "prototypical", "relation", "imp", "gnn"),
    (
        Node("examples", 0, 0),
        Node("image", 0, 1),
        Node("embed", 1, 0, "learnt"),
        Node("embed", 1, 1, "learnt"),
        Node("compare", 2, 0, "fixed"),
        Node("class", 2, 1),
    ),
    ((0, 2), (1, 3), (2, 4), (3, 4), (4, 5)),
    (
        "Neighbours have it; one mean does not.",
        "Consistent if the embedding loses nothing.",
        "Distances give a ready measure of doubt.",
    ),
)
CAML = Family(
    "CAML: non-parametric inside optimisation",
    "Where an image lies in a metric space scales and shifts the features of a network that then "
    "takes gradient steps.",
    ("caml",),
    (
        Node("examples\nand image", 0, 0.5),
        Node("metric\nspace", 1, 0, "learnt"),
        Node("scale\nand shift", 2, 0, "learnt"),
        Node("starting\nweights", 2, 1, "learnt"),
        Node("gradient\nsteps", 3, 0.5, "gradient"),
        Node("class", 4, 0.5),
    ),
    ((0, 1), (1, 2), (2, 4), (3, 4), (0, 4), (4, 5)),
)
LEO = Family(
    "LEO: optimisation inside a black box",
    "Networks turn the examples into a short code and the code into a classifier. The gradient "
    "steps move the code.",
    ("leo",),
    (
        Node("examples", 0, 0),
        Node("encode,\nrelate", 1, 0, "learnt"),
        Node("steps on\nthe code", 2, 0, "gradient"),
        Node("decode", 3, 0, "learnt"),
        Node("linear\nclassifier", 4, 0, "fixed"),
        Node("image", 3, 1),
        Node("class", 4, 1),
    ),
    ((0, 1), (1, 2), (2, 3), (3, 4), (5, 4), (4, 6)),
)
FAMILIES = (BLACK_BOX, OPTIMISATION, NON_PARAMETRIC)
HYBRIDS = (CAML, LEO)

GROUPS = {
    "Non-parametric": NON_PARAMETRIC.methods,
    "Black-box": BLACK_BOX.methods,
    "Optimisation-based and hybrid": OPTIMISATION.methods + CAML.methods + LEO.methods,
    "No meta-training": ("logistic", "auto"),
}
"""Every method, once."""
HEADLINE = ("auto", "knn", "prototypical", "imp", "black-box", "maml")
"""Few enough for one chart, and from every family."""
