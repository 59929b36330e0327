"""The parts of the window, in the order that they plug into each workspace."""

from fewshot_studio.gui import skipped
from fewshot_studio.gui.collection import counts, details, light, next_card, tags, units
from fewshot_studio.gui.commands import answers, classes, project_file, questions, views
from fewshot_studio.gui.exchange import feature as exchange
from fewshot_studio.gui.explain import why
from fewshot_studio.gui.finish import feature as finish
from fewshot_studio.gui.lab import tab as lab
from fewshot_studio.gui.map import view as map_
from fewshot_studio.gui.train import feature as train
from fewshot_studio.gui.workspace import Workspace

_FEATURES = (
    *(answers, finish, questions, classes, views, project_file, skipped, exchange),
    *(tags, details, units, next_card, counts, light),
    *(map_, why, lab, train),
)


def install(workspace: Workspace) -> None:
    for feature in _FEATURES:
        feature.install(workspace)
