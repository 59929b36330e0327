"""Plugs the guided questions, their gauge and their ending into a workspace."""

from typing import cast

from PySide6.QtWidgets import QBoxLayout

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.finish.confusion import ConfusionDialog
from fewshot_studio.gui.finish.ending import Ending
from fewshot_studio.gui.finish.gauge import Gauge
from fewshot_studio.gui.finish.model import GUIDED, Finish
from fewshot_studio.gui.finish.summary import Summary
from fewshot_studio.gui.finish.terms import TermsDialog
from fewshot_studio.gui.widgets import STRETCH, row
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling.questions.guided import Guided


def install(workspace: Workspace) -> None:
    session, finish = workspace.session, Finish(workspace)

    def ask_terms() -> None:
        dialogs.show(TermsDialog(workspace, finish))

    def show_confusion() -> None:
        dialogs.show(ConfusionDialog(workspace))

    workspace.add_question(GUIDED, 0, "Guide me", Guided())
    workspace.add_commands(
        [
            Command("audit", "Review", 8, "How right must the table be…", ask_terms),
            Command("audit.stop", "Review", 8, "Stop and accept the rest", finish.stop, (),
                    finish.is_open),
            Command("show.confusion", "Review", 8, "Classes that get confused…", show_confusion),
            Command("audit.report", "File", 2, "Save a report…", finish.ask_for_report, (),
                    finish.has_ended),
        ]
    )  # fmt: skip
    centred = row(STRETCH, STRETCH)
    centred.insertWidget(1, Ending(workspace, finish), 100)
    workspace.question_view.ending.addLayout(centred)
    layout = cast(QBoxLayout, workspace.layout())
    layout.insertWidget(layout.indexOf(workspace.status_bar), Gauge(workspace, finish))
    workspace.class_panel.sections.addWidget(Summary(workspace))
    # A project that was labelled some other way opens as a grid, and the gauge offers the guide.
    if not session.catalog.labelled.any() or session.project.store.audits.rows():
        workspace.run(GUIDED)
