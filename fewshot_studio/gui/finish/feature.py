"""Plugs the guided questions, their gauge and their ending into a workspace."""

from typing import cast

from PySide6.QtWidgets import QBoxLayout

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.finish.confusion import ConfusionDialog
from fewshot_studio.gui.finish.ending import Ending
from fewshot_studio.gui.finish.gauge import Gauge
from fewshot_studio.gui.finish.model import GUIDED, Finish
from fewshot_studio.gui.finish.summary import Summary
from fewshot_studio.gui.finish.terms import TermsDialog
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling.questions.guided import Guided


def install(workspace: Workspace) -> None:
    session, finish = workspace.session, Finish(workspace)

    workspace.add_question(GUIDED, 0, "Guide me", Guided())
    add = workspace.section("Review", 8)
    add("audit", "How right must the table be…", dialogs.opener(TermsDialog, workspace, finish))
    add("audit.stop", "Stop and accept the rest", finish.stop, enabled=finish.is_open)
    add("show.confusion", "Classes that get confused…", dialogs.opener(ConfusionDialog, workspace))
    add = workspace.section("File", 2, enabled=finish.has_ended)
    add("audit.report", "Save a report…", finish.ask_for_report)
    workspace.question_view.ending.addWidget(Ending(workspace, finish))
    layout = cast(QBoxLayout, workspace.layout())
    layout.insertWidget(layout.indexOf(workspace.status_bar), Gauge(workspace, finish))
    workspace.class_panel.sections.addWidget(Summary(workspace))
    # A project that was labelled some other way opens as a grid, and the gauge offers the guide.
    if not session.catalog.labelled.any() or session.by_id.audits():
        workspace.run(GUIDED)
