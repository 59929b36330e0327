"""The default method."""

from fewshot_studio.methods.logistic import Logistic


class Auto(Logistic):
    """Logistic regression, the best of the three plain methods."""

    name = "auto"
