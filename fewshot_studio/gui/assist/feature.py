"""Plugs groups, progress, mistakes and text search into a workspace."""

from functools import partial
from typing import TYPE_CHECKING, cast

from PySide6.QtWidgets import QWidget

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.assist import summary, tasks
from fewshot_studio.gui.workspace import SORT, Workspace

if TYPE_CHECKING:
    from fewshot_studio.gui.assist.group_page import GroupPage

GROUPS, PROGRESS = "Groups", "Progress"


def install(workspace: Workspace) -> None:
    session, arrangement = workspace.session, workspace.arrangement

    def groups_page() -> QWidget:
        from fewshot_studio.gui.assist.group_page import GroupPage

        return GroupPage(workspace)

    def progress_page() -> QWidget:
        from fewshot_studio.gui.assist.progress_page import ProgressPage

        return ProgressPage(workspace)

    def show_groups(kind: str) -> None:
        cast("GroupPage", workspace.show_tab(GROUPS)).model.restart(kind)

    def review_mistakes() -> None:
        from fewshot_studio.gui.assist.mistakes import MistakesDialog

        dialogs.show(MistakesDialog(workspace, session))

    def search() -> None:
        workspace.show_tab(SORT)
        if (field := workspace.sort_view.filters.text).isVisible():
            field.setFocus()
        else:
            offer = {"Choose an encoder…": partial(workspace.run, "model.choose")}
            question = "Searching by text needs the encoder siglip-base, which Accurate includes."
            dialogs.choose(workspace, question, offer)

    def stacking() -> str:
        return f"{'Unstack' if arrangement.is_stacking else 'Stack'} near-duplicates"

    workspace.add_tab(GROUPS, groups_page)
    workspace.add_tab(PROGRESS, progress_page, wide=True)
    workspace.class_panel.sections.addWidget(summary.Summary(workspace))
    workspace.inspector.remarks.addWidget(summary.remark(session))
    workspace.add_commands(
        [
            Command(
                "ask.look_alikes",
                "Review",
                0,
                "Name groups",
                partial(show_groups, tasks.LOOK_ALIKES),
            ),
            Command(
                "ask.new_classes",
                "Review",
                0,
                "Possible new classes",
                partial(show_groups, tasks.NEW_CLASSES),
            ),
            Command(
                "ask.duplicates",
                "Review",
                0,
                "Name near-duplicates",
                partial(show_groups, tasks.DUPLICATES),
            ),
            Command(
                "show.progress", "Review", 1, "Show progress", partial(workspace.show_tab, PROGRESS)
            ),
            Command(
                "ask.mistakes", "Review", 1, "Review likely mistakes…", review_mistakes, ("Ctrl+M",)
            ),
            Command("view.search", "View", 2, "Search by text", search, ("Ctrl+Shift+F",)),
            Command(
                "view.stack",
                "View",
                3,
                "Stack near-duplicates",
                arrangement.toggle_stacks,
                words=stacking,
            ),
        ]
    )
