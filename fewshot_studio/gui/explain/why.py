"""The inspector's account of why the current image got its suggestion."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QWidget

from fewshot_studio.gui.controls import follow, timer
from fewshot_studio.gui.explain.story import Story
from fewshot_studio.gui.explain.view import ExplanationView
from fewshot_studio.gui.inspector.parts import Picture
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.layouts import column
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import ElidedLabel, label
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling import Class
from fewshot_studio.project.views.explain import Account
from fewshot_studio.tasks import explain as tasks

# It waits for a pause, so that it never holds up the suggestions of someone labelling fast.
_MILLISECONDS_OF_PAUSE = 120
_THUMBNAIL = 96
_STAND_INS = "Until a class has an example, the images that best fit its name stand in."


def story_of(
    account: Account, classes: Mapping[int, Class], picture: Callable[[int], QPixmap | None]
) -> Story:
    return Story(
        account.method,
        account.explanation,
        account.image,
        account.examples,
        account.example_classes,
        [classes[each] for each in account.classes.tolist()],
        picture,
    )


class Why(QWidget):
    """Shows an account only while it is of the current image, labels and method."""

    def __init__(self, session: Session, picture: Picture) -> None:
        """`picture` shows the current image, and gets the mark of the part that decided."""
        super().__init__()
        self._session = session
        self.account: Account | None = None
        self._state: object = None
        self.heading, self.view = ElidedLabel("section"), ExplanationView()
        self._picture, self.marks = picture, QCheckBox("Outline the part that decided")
        self.marks.setChecked(True)
        self.marks.toggled.connect(self._draw_mark)
        self.stand_ins = label(_STAND_INS, "muted", wrap=True)
        self.setLayout(column(self.heading, self.marks, self.stand_ins, self.view, gap=4))
        # It keeps its room while the next account is on its way, so the panel does not jump.
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)
        self.hide()
        self._pause = timer(self, _MILLISECONDS_OF_PAUSE, self._ask)
        self.view.chosen.connect(lambda image: session.selection.set([image]))
        follow(self._ask_soon, session.selection.changed, session.changed)
        follow(self._ask_soon, session.model_changed, session.outlook_changed)

    def _state_now(self) -> object:
        session = self._session
        return session.selection.current, session.catalog.generation, session.model

    def _ask_soon(self) -> None:
        if self._state != self._state_now():
            self._show(None)
        self._pause.start()

    def _ask(self) -> None:
        session, take = self._session, partial(self._take, self._state_now())
        if (image := session.selection.current) and session.outlook.embedded[image]:
            job = Job(LIVE, tasks.account, (image,), on_done=take, latest_only=True)
            job.on_failure = lambda _: take(None)  # The grid reports the same failure.
            session.jobs.start(job)
        else:
            take(None)

    def _take(self, state: object, account: Account | None) -> None:
        self._session.refresh()  # The account may name images that have only just come.
        if state == self._state_now():
            self._state, known = state, self._session.catalog.classes.keys()
            self._show(account if account and known >= set(account.classes.tolist()) else None)

    def _show(self, account: Account | None) -> None:
        session, self.account = self._session, account
        if account:
            picture = partial(session.thumbnails.get, size=_THUMBNAIL, asker=self)
            story = story_of(account, session.catalog.classes, picture)
            self.heading.setText(
                f"Why {account.method} says {story.classes[story.likeliest[0]].name}"
            )
            self.marks.setVisible(account.region is not None)
            self.stand_ins.setHidden(bool(session.catalog.labelled[account.examples].all()))
            self.view.tell(story)
        self.setVisible(account is not None)
        self._draw_mark()

    def _draw_mark(self) -> None:
        account = self.account
        if account and account.region is not None and self.marks.isChecked():
            self._picture.outline({account.image: account.region})
        else:
            self._picture.outline({})


def install(workspace: Workspace) -> None:
    why = Why(workspace.session, workspace.inspector.picture)
    workspace.inspector.sections.addWidget(why)
    scroll = partial(workspace.inspector.ensureWidgetVisible, why, 0, 12)
    workspace.section("View", 1)(
        "view.why", "Why this class?", scroll, "Alt+W", enabled=why.isVisible
    )
