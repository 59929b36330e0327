"""The inspector's account of why the current image got its suggestion."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from fewshot_studio.gui.controls import follow, timer
from fewshot_studio.gui.explain.view import ExplanationView
from fewshot_studio.gui.inspector.parts import Picture
from fewshot_studio.gui.jobs import LIVE
from fewshot_studio.gui.layouts import column, keep_room
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import ElidedLabel, label
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.project.views.explain import Story
from fewshot_studio.tasks import asking as tasks

# It waits for a pause, so that it never holds up the suggestions of someone labelling fast.
_MILLISECONDS_OF_PAUSE = 120
_THUMBNAIL = 96
_STAND_INS = "Until a class has an example, the images that best fit its name stand in."


class Why(QWidget):
    """Shows a story only while it is of the current image, labels and method."""

    def __init__(self, session: Session, picture: Picture) -> None:
        """`picture` shows the current image, and gets the mark of the part that decided."""
        super().__init__()
        self._session = session
        self.story: Story | None = None
        self._state: object = None
        self.heading = ElidedLabel("section")
        self.view = ExplanationView(partial(session.thumbnails.get, size=_THUMBNAIL, asker=self))
        self._picture, self.marks = picture, QCheckBox("Outline the part that decided")
        self.marks.setChecked(True)
        self.marks.toggled.connect(self._draw_mark)
        self.stand_ins = label(_STAND_INS, "muted", wrap=True)
        self.setLayout(column(self.heading, self.marks, self.stand_ins, self.view, gap=4))
        keep_room(self)
        self.hide()
        self._pause = timer(self, _MILLISECONDS_OF_PAUSE, self._ask)
        self.view.chosen.connect(lambda image: session.selection.set([image]))
        follow(self._ask_soon, session.selection.changed, session.changed)
        follow(self._ask_soon, session.model_changed, session.outlook_changed)

    def _ask_soon(self) -> None:
        session = self._session
        state = session.selection.current, session.catalog.generation, session.model
        if state != self._state:
            self._state = state
            session.jobs.forget(self)
            self._show(None)
        self._pause.start()

    def _ask(self) -> None:
        session = self._session
        if (image := session.selection.current) and session.outlook.embedded[image]:
            job = session.jobs.ask(self, LIVE, tasks.story, image, then=self._show)
            job.on_failure = lambda _: self._show(None)  # The grid reports the same failure.
        else:
            self._show(None)

    def _show(self, story: Story | None) -> None:
        self.story = story
        if story:
            self.heading.setText(
                f"Why {story.method} says {story.classes[story.likeliest[0]].name}"
            )
            self.marks.setVisible(story.region is not None)
            labelled = self._session.catalog.labelled
            self.stand_ins.setHidden(bool(labelled.take(story.examples, mode="clip").all()))
            self.view.tell(story)
        self.setVisible(story is not None)
        self._draw_mark()

    def _draw_mark(self) -> None:
        if (story := self.story) and story.region is not None and self.marks.isChecked():
            self._picture.outline({story.image: story.region})
        else:
            self._picture.outline({})


def install(workspace: Workspace) -> None:
    why = Why(workspace.session, workspace.inspector.picture)
    workspace.inspector.sections.addWidget(why)
    scroll = partial(workspace.inspector.ensureWidgetVisible, why, 0, 12)
    workspace.section("View", 1)(
        "view.why", "Why this class?", scroll, "Alt+W", enabled=why.isVisible
    )
