"""Plugs the estimate of progress into a workspace."""

from functools import partial

from PySide6.QtWidgets import QWidget

from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.assist import summary
from fewshot_studio.gui.workspace import Workspace

PROGRESS = "Progress"


def install(workspace: Workspace) -> None:
    def progress_page() -> QWidget:
        from fewshot_studio.gui.assist.progress_page import ProgressPage

        return ProgressPage(workspace)

    workspace.add_tab(PROGRESS, progress_page, wide=True)
    workspace.class_panel.sections.addWidget(summary.Summary(workspace))
    show = partial(workspace.show_tab, PROGRESS)
    workspace.add_commands([Command("show.progress", "Review", 8, "Show progress", show)])
