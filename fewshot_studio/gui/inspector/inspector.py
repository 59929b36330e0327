"""The right-hand panel."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QScrollArea

from fewshot_studio.gui.controls import follow
from fewshot_studio.gui.grid.tile import describe
from fewshot_studio.gui.inspector.inquiry import Inquiry
from fewshot_studio.gui.inspector.parts import Bars, Examples, Picture
from fewshot_studio.gui.layouts import STRETCH, box, column, keep_room, keep_scroll_room
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import ElidedLabel, breakable, button, label, tooltip
from fewshot_studio.labelling.page import UNLIKE_ANY
from fewshot_studio.project.insight.suggestions import Evidence
from fewshot_studio.tasks import asking as tasks

_FEW_BARS = 6
_MOST_ALIKE, _NONE_ALIKE = "Examples most alike as a whole", "No example is alike as a whole"


class Inspector(QScrollArea):
    evidence_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.evidence: Evidence | None = None
        self._shows_all = False
        self.picture, self.bars, self.nearest = Picture(session), Bars(session), Examples(session)
        self._state = label(role="heading", wrap=True)
        self._state.setMinimumHeight(42)  # Room for two lines, so that what is below seldom jumps.
        self._name = ElidedLabel("muted", keeps_end=True)
        self._more = button("", self._toggle_all, "link")
        self.remarks = column(gap=4)
        """Under the file name, for short remarks that other parts of the window add."""
        self.sections = column(gap=10)
        """At the bottom, for sections that other parts of the window add."""
        self._heading = label("", "section")
        self._chances = box(column(self._heading, self.bars, self._more))
        self.alike = label("", "section")
        self.alike.setToolTip("Likeness runs up to 1. A small detail can outweigh it.")
        self._evidence = box(column(self._chances, self.alike, self.nearest))
        keep_room(self._evidence)
        self._sections, self._remarks = box(self.sections), box(self.remarks)
        self._reasons = box(column(self._evidence, self._sections, gap=12))
        named = column(self._state, self._name, self._remarks, gap=2)
        parts = column(self.picture, named, self._reasons, STRETCH, margin=12, gap=12)
        self.setWidget(box(parts, "panel"))
        self.setProperty("role", "panel")
        self.setWidgetResizable(True)
        self.setMinimumWidth(250)
        self.setAccessibleName("Inspector")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        keep_scroll_room(self)
        Inquiry(session, tasks.evidence, self._take, pause=0)
        follow(self._draw, session.changed, session.selection.changed, session.outlook_changed)
        self._draw()

    def _take(self, evidence: Evidence | None) -> None:
        self.evidence = evidence
        self._draw()
        self._draw_evidence()
        self.evidence_changed.emit()

    def _toggle_all(self) -> None:
        self._shows_all = not self._shows_all
        self._draw_evidence()

    def _draw(self) -> None:
        session, image = self._session, self._session.selection.current
        name = session.name_of(image) if image else ""
        state = describe(session, image) if image else "No image selected"
        self._state.setText(breakable(state))
        frames = session.page.frames(image or 0).tolist()
        place = f", frame {frames.index(image or 0) + 1} of {len(frames)}" * (len(frames) > 1)
        self._name.setText(name and name + place)
        self._name.setToolTip(name and tooltip(str(session.thumbnails.file(image or 0).path)))
        is_blind = session.page.question.blind
        self._remarks.setHidden(is_blind)  # A note, a folder or a field may name the class.
        self._reasons.setHidden(is_blind or not image)
        self._evidence.setVisible(self.evidence is not None)
        # The chances of a label under review rest on that label, and would argue for keeping it.
        is_circular = session.page.question.reviews
        self._chances.setHidden(is_circular)
        self._sections.setHidden(is_circular)

    def _draw_evidence(self) -> None:
        if evidence := self.evidence:
            rows = sorted(evidence.probabilities.items(), key=lambda item: -item[1])
            outlook, image = self._session.outlook, evidence.image
            # The chances take it for granted that the image is of one of the classes.
            is_novel = bool(self._session.page.proposals([image])[0] == UNLIKE_ANY)
            shown = rows if self._shows_all else rows[:_FEW_BARS]
            self.bars.show_rows(shown, outlook.measured and not is_novel)
            self._heading.setText("Closest, but unlike" if is_novel else "Likeliest classes")
            self._more.setVisible(len(rows) > _FEW_BARS)
            self._more.setText("Show fewer" if self._shows_all else f"Show all {len(rows):,}")
            self.alike.setText(_MOST_ALIKE if evidence.nearest else _NONE_ALIKE)
            known = self._session.catalog.size
            self.nearest.show_examples([each for each in evidence.nearest if each[0] < known])
