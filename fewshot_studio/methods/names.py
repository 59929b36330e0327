"""The list of methods."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MethodInfo:
    description: str
    needs_weights: bool = True
    """Whether it must be meta-trained for the encoder in use."""


METHODS = {
    "auto": MethodInfo("The best all-round choice; also learns from unlabelled images", False),
    "knn": MethodInfo("The nearest examples vote", False),
    "siamese": MethodInfo("A same-or-different network finds the most similar example"),
    "matching": MethodInfo("Attention over the examples, each seen in the context of the rest"),
    "prototypical": MethodInfo("The nearest class mean wins", False),
    "relation": MethodInfo("A learned comparator in place of a distance"),
    "imp": MethodInfo("As many prototypes for each class as its examples call for"),
    "gnn": MethodInfo("Labels pass to the image over a graph with learned edges"),
    "black-box": MethodInfo("A transformer reads the examples and answers"),
    "maml": MethodInfo("A few gradient steps on the examples, from a meta-learned start"),
    "fomaml": MethodInfo("MAML, meta-trained with first derivatives only"),
    "caml": MethodInfo("MAML, with a learned metric space modulating the network"),
    "leo": MethodInfo("Gradient steps on a code that generates the classifier"),
    "logistic": MethodInfo("A linear classifier fitted to the examples", False),
}

LEARNERS = {
    "siamese": "siamese.Siamese",
    "matching": "matching.Matching",
    "prototypical": "prototypical_network.PrototypicalNetwork",
    "relation": "relation.Relation",
    "imp": "imp.InfiniteMixture",
    "gnn": "gnn.GraphNetwork",
    "black-box": "black_box.BlackBox",
    "maml": "maml.Maml",
    "fomaml": "maml.FirstOrderMaml",
    "caml": "caml.Caml",
    "leo": "leo.Leo",
}
"""The methods that can be meta-trained, and where their networks are."""
