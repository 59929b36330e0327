"""The inspector's account of why the current image got its suggestion."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from fewshot_studio.gui.explain.view import ExplanationView
from fewshot_studio.gui.inspector.inquiry import Inquiry
from fewshot_studio.gui.inspector.parts import Picture
from fewshot_studio.gui.layouts import column, keep_room
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import ElidedLabel, label
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.project.views.explain import Story
from fewshot_studio.tasks import asking as tasks

# It waits for a pause, so that it never holds up the suggestions of someone labelling fast.
_MILLISECONDS_OF_PAUSE = 120
_THUMBNAIL = 96
_BY_DEFAULT = "Most images seem to be of this class, so it gets those that no other class claims."
_STAND_INS = "Until a class has an example, the images that best fit its name stand in."


class Why(QWidget):
    def __init__(self, session: Session, picture: Picture) -> None:
        """`picture` shows the current image, and gets the mark of the part that decided."""
        super().__init__()
        self._session = session
        self.story: Story | None = None
        self.heading = ElidedLabel("section", keeps_end=True)
        self.view = ExplanationView(partial(session.thumbnails.get, size=_THUMBNAIL, asker=self))
        self._picture, self.marks = picture, QCheckBox("Outline the part that decided")
        self.marks.setChecked(True)
        self.marks.toggled.connect(self._draw_mark)
        self.stand_ins = label(_STAND_INS, "muted", wrap=True)
        self.by_default = label(_BY_DEFAULT, "muted", wrap=True)
        notes = self.by_default, self.marks, self.stand_ins
        self.setLayout(column(self.heading, *notes, self.view, gap=4))
        keep_room(self)
        self.hide()
        self.view.chosen.connect(session.example_chosen)
        Inquiry(session, tasks.story, self._show, _MILLISECONDS_OF_PAUSE)

    def _show(self, story: Story | None) -> None:
        self.story = story
        if story:
            speaker = "the studio" if story.method == "auto" else story.method
            self.heading.setText(f"Why {speaker} says {story.classes[story.likeliest[0]].name}")
            self.by_default.setVisible(story.is_by_default)
            self.marks.setVisible(story.region is not None)
            labelled = self._session.catalog.labelled
            self.stand_ins.setHidden(bool(labelled.take(story.examples, mode="clip").all()))
            self.view.tell(story)
        self.setVisible(story is not None)
        self._draw_mark()

    def _draw_mark(self) -> None:
        self._picture.outline(self.story.region if self.story and self.marks.isChecked() else None)


def install(workspace: Workspace) -> None:
    why = Why(workspace.session, workspace.inspector.picture)
    workspace.inspector.sections.addWidget(why)

    def scroll() -> None:
        if not workspace.has_inspector:
            workspace.show_inspector(True)
        workspace.inspector.ensureWidgetVisible(why, 0, 12)

    add = workspace.section("View", 1, enabled=lambda: not (why.isHidden() or workspace.is_wide))
    add("view.why", "Why this class?", scroll, "Alt+W")
