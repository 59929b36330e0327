"""Adds the live method's explanation to the inspector."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.explain import tasks
from fewshot_studio.gui.explain.story import Story
from fewshot_studio.gui.explain.view import ExplanationView
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import ElidedLabel, column
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling import Class
from fewshot_studio.project.insight.explain import Account

# It waits for a pause, so that it never holds up the suggestions of someone labelling fast.
_MILLISECONDS_OF_PAUSE = 120


def story_of(
    account: Account, classes: Mapping[int, Class], picture: Callable[[int], QPixmap | None]
) -> Story:
    return Story(
        account.explanation,
        account.image,
        account.examples,
        np.searchsorted(account.classes, account.example_classes),
        [classes[each] for each in account.classes.tolist()],
        picture,
    )


class Why(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.account: Account | None = None
        self.heading, self.view = ElidedLabel("section"), ExplanationView()
        self.setLayout(column(self.heading, self.view, gap=4))
        self.hide()
        self._pause = QTimer(self, interval=_MILLISECONDS_OF_PAUSE, singleShot=True)
        self._pause.timeout.connect(self._ask)
        self.view.chosen.connect(lambda image: session.selection.set([image]))
        session.selection.changed.connect(self._ask_soon)
        session.outlook_changed.connect(self._ask_soon)

    def _ask_soon(self) -> None:
        self.setEnabled(
            bool(self.account and self.account.image == self._session.selection.current)
        )
        self._pause.start()

    def _ask(self) -> None:
        session = self._session
        if (image := session.selection.current) and session.outlook.embedded[image]:
            job = Job(LIVE, tasks.account, (image,), on_done=self._take, latest_only=True)
            job.on_failure = lambda _: self._take(None)  # The grid reports the same failure.
            session.jobs.start(job)
        else:
            self._take(None)

    def _take(self, account: Account | None) -> None:
        session = self._session
        known = session.catalog.classes
        if account and account.image != session.selection.current:
            return
        if account and not known.keys() >= set(account.classes.tolist()):
            account = None
        self.account = account
        self.setVisible(account is not None)
        self.setEnabled(True)
        if account:
            story = story_of(account, known, partial(session.thumbnails.get, size=96, asker=self))
            answer = story.classes[story.likeliest[0]].name
            self.heading.setText(f"Why {account.method} says {answer}")
            self.view.tell(story)


def install(workspace: Workspace) -> None:
    why = Why(workspace.session)
    workspace.inspector.sections.addWidget(why)
    scroll = partial(workspace.inspector.ensureWidgetVisible, why, 0, 12)
    workspace.add_commands(
        [Command("view.why", "View", 1, "Why this class?", scroll, ("Alt+W",), why.isVisible)]
    )
