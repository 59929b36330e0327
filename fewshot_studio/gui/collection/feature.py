"""Plugs the parts of this folder into a workspace."""

from fewshot_studio.gui.collection import counts, details, light, next_card, tags, units
from fewshot_studio.gui.workspace import Workspace


def install(workspace: Workspace) -> None:
    for part in (tags, details, units, next_card, counts, light):
        part.install(workspace)
