"""Adds the live method's explanation to the inspector."""

from functools import partial

from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.explain.why import Why
from fewshot_studio.gui.workspace import Workspace


def install(workspace: Workspace) -> None:
    why = Why(workspace.session, workspace.inspector.picture)
    workspace.inspector.sections.addWidget(why)
    scroll = partial(workspace.inspector.ensureWidgetVisible, why, 0, 12)
    workspace.add_commands(
        [Command("view.why", "View", 1, "Why this class?", scroll, ("Alt+W",), why.isVisible)]
    )
