"""The question page: what is asked, its tiles or why there are none, and the keys that answer."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui.controls import BY_TAB, follow, slider
from fewshot_studio.gui.grid.arrangement import Arrangement
from fewshot_studio.gui.grid.filter_bar import FilterBar
from fewshot_studio.gui.grid.geometry import room
from fewshot_studio.gui.grid.grid import LARGEST, SMALLEST, Grid
from fewshot_studio.gui.intake import Intake
from fewshot_studio.gui.layouts import FocusPage, Message, Wide, box, column, row, scrolling
from fewshot_studio.gui.question import evidence
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import ElidedLabel, button, label, menu_text
from fewshot_studio.labelling.questions import Question
from fewshot_studio.project.views.browse import View
from fewshot_studio.tasks.exchange import preview_drop
from fewshot_studio.wording import counted


class QuestionView(FocusPage):
    def __init__(
        self,
        session: Session,
        arrangement: Arrangement,
        intake: Intake,
        offer_kinds: Callable[[QWidget, QPoint], object],
        confirm_page: Callable[[], object],
    ) -> None:
        super().__init__()
        self._session, self._arrangement, self._intake = session, arrangement, intake
        self.grid = self.focused = Grid(session, arrangement)
        self.filters = FilterBar(session, arrangement)
        self.filters.done.connect(self.grid.setFocus)

        self.kind = button(
            "",
            lambda: offer_kinds(self.kind, self.kind.rect().bottomLeft()),
            tip="Choose what the studio asks",
        )
        self.prompt, self.reason = ElidedLabel("heading", keeps_end=True), ElidedLabel("muted")
        self._next = button("Later", arrangement.pass_over, tip="Leave these open (Page Down)")
        self._confirm = button("Confirm page", confirm_page, "primary", "Ctrl+Enter")
        asked = Wide(column(self.prompt, self.reason, gap=0))
        header = row(self.kind, asked, self._next, self._confirm, margin=(10, 6), gap=12)
        self.evidence = evidence.EvidenceStrip(session)
        arrangement.room = self._room

        self.ending = column()
        """In the middle of an empty page, for what other parts of the window offer next."""
        self._message = Message(self.ending)
        self._empty = scrolling(self._message, "In place of the images")
        self._empty.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for part in filter(None, (self._empty.viewport(), self._empty.widget())):
            part.setAutoFillBackground(False)
        self.grid.viewport().setLayout(column(self._empty))

        self.hint, self._count = ElidedLabel("muted"), label(role="muted")
        self._size = size = slider(
            "Tile size", SMALLEST, LARGEST, tip="Tile size", focusPolicy=BY_TAB
        )
        size.setValue(self.grid.tile_size)
        size.setFixedWidth(80)
        size.valueChanged.connect(self.grid.set_tile_size)
        self.grid.resized.connect(size.setValue)
        footer = row(Wide(self.hint), self._count, size, margin=(12, 5))
        parts = box(header, "bar"), self.filters, self.grid, self.evidence, box(footer, "footer")
        self.setLayout(column(*parts, gap=0))
        follow(self._draw, arrangement.changed, arrangement.view_changed, session.changed)
        session.outlook_changed.connect(self._draw)
        session.selection.changed.connect(self._draw_footer)
        session.jobs.changed.connect(self._draw_message)
        arrangement.view_changed.connect(session.notices.hide_read)
        self._draw()

    def _room(self, question: Question) -> int:
        """The strip of evidence comes and goes with the question."""
        size, strips = (
            self.grid.viewport().size(),
            bool(self.evidence.rows) - bool(question.evidence),
        )
        return room(size.width(), size.height() + strips * evidence.HEIGHT)

    def _draw(self) -> None:
        arrangement, page = self._arrangement, self._session.page
        question, shown = page.question, len(arrangement.ids)
        self.kind.setText(menu_text(f"{arrangement.title}  ▾"))
        self.filters.setVisible(arrangement.is_browsing)
        self.prompt.setText(question.prompt if shown else "")
        self.reason.setText(question.reason if shown else "")
        self._next.setVisible(bool(shown) and not question.is_list and not question.blind)
        is_page = question.tag or not (question.is_list or question.blind or question.reviews)
        self._confirm.setVisible(bool(shown and is_page and page.has_proposal(arrangement.ids)))
        self._size.setVisible(question.is_list)
        self.evidence.show_rows(question.evidence)
        self._draw_message()
        self._draw_footer()

    def _draw_message(self) -> None:
        self._message.say(*(() if len(self._arrangement.ids) else self._empty_words()))
        self._empty.setHidden(len(self._arrangement.ids) > 0)

    def _draw_footer(self) -> None:
        shown, selected = len(self._arrangement.ids), len(self._session.selection.ids)
        if selected > 1:  # Another tab may have selected frames.
            selected = len(self._session.page.tiles(self._session.selection.ids))
        noun = "tile" if self._session.units else "image"
        self.hint.setText("  ·  ".join(self._key_hints()) if shown else "")
        self._count.setVisible(bool(shown))
        self._count.setText(
            f"{selected:,} of {shown:,} selected" if selected > 1 else counted(shown, noun)
        )

    def _key_hints(self) -> list[str]:
        page, question = self._session.page, self._session.page.question
        agrees = ["Enter agrees"] * page.has_proposal([self._session.selection.current or 0])
        confirms = ["Ctrl+Enter confirms all"] * page.has_proposal(self.grid.page())
        if question.tag:
            keyed = self._session.tags.keyed(question.tag)
            digit = next((key for key, name in keyed.items() if name == question.tag), "0")
            return [f"Shift+{digit} turns the tag on or off", *agrees, *confirms]
        if question.together:
            return [
                "A click or Shift+Space leaves one out",
                "A class key or a typed name labels the rest",
            ]
        if not self._session.catalog.classes:
            return ["Type a name to give the selected image its class"]
        if question.blind:
            return [
                "Press or click its class",
                "/ types a name",
                "The comma says “none of the classes”",
            ]
        if len(self._arrangement.ids) == 1:
            confirms = ["The full stop skips"]
        elif self._arrangement.view.class_id is not None and confirms:
            return ["Shift+Enter confirms down to the selected one", "A class key corrects"]
        return ["A class key labels", "/ types a name", *agrees, *confirms]

    def _empty_words(self) -> tuple[str, str]:
        catalog, arrangement = self._session.catalog, self._arrangement
        question, view = self._session.page.question, arrangement.view
        is_dropped = self._session.jobs.has(preview_drop) and not catalog.present.any()
        if (is_dropped or self._intake.is_busy) and not (
            arrangement.is_browsing and catalog.remaining.any()
        ):
            return "Reading your images…", "Questions follow as soon as there are enough."
        if not catalog.present.any():
            return "No images yet", "Drop a folder of images here, or choose File > Add folder."
        if arrangement.is_loading:
            return "Loading…", ""
        if not arrangement.is_browsing:
            return question.prompt, question.reason
        if view.state == View().state and not catalog.remaining.any():
            return (
                "Nothing is left to sort",
                "Export them, or choose “All images” above to see them.",
            )
        advice = "Change the filters above, or choose View > Clear filters."
        return "No images match", f"{question.reason} {advice}".lstrip()
