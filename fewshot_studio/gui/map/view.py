"""The Map tab: the canvas, its choices, and a line that says how to read it."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent

from fewshot_studio.gui import plot_files
from fewshot_studio.gui.controls import choice, follow, offer
from fewshot_studio.gui.layouts import STRETCH, FocusPage, Message, Wide, box, column, row
from fewshot_studio.gui.map.canvas import Canvas
from fewshot_studio.gui.map.layouts import NEIGHBOURS, PCA, Layouts
from fewshot_studio.gui.map.scene import BY_CLASS, SCALES, ByField, Colouring, Scene
from fewshot_studio.gui.theme import theme
from fewshot_studio.gui.widgets import ElidedLabel, button, label
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.wording import counted

MAP = "Map"
_COLOURINGS = BY_CLASS, *SCALES


class MapView(FocusPage):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = session = workspace.session
        self._intake, self._inspector = workspace.intake, workspace.inspector
        self._panel, self._arrangement = workspace.class_panel, workspace.arrangement
        self.layouts = Layouts(session, workspace.intake, self)
        self.canvas = canvas = Canvas(session)
        self.focused = canvas
        workspace.add_image_view(canvas)
        workspace.all_on_map = lambda: canvas.shown.ids[canvas.shown.is_found]
        self.kind = choice("Layout", [NEIGHBOURS, PCA])
        self.colouring = choice("Colour", _COLOURINGS)
        follow(lambda _: canvas.setFocus(), self.kind.activated, self.colouring.activated)
        self.save = partial(plot_files.ask_and_save, canvas, "map")
        self.lasso = button("Lasso", self._draw_words, tip="Drag around images to select them")
        self.lasso.setCheckable(True)
        controls = row(
            label("Layout", "muted"), self.kind, 4, label("Colour", "muted"), self.colouring,
            STRETCH, self.lasso, button("Fit", canvas.fit, tip="Show the whole map (Home)"),
            button("Save…", self.save, tip="Save the map as PNG or SVG"),
            margin=(12, 7),
        )  # fmt: skip
        self._message = Message(margin=48)
        canvas.setLayout(self._message)
        self.hint, self._key, self._count = ElidedLabel("muted"), ElidedLabel(), label(role="muted")
        key = row(Wide(self._key), self._count)
        footer = box(column(key, self.hint, margin=(12, 5), gap=2), "footer")
        self.setLayout(column(box(controls, "bar"), Wide(canvas), footer, gap=0))

        self.kind.currentTextChanged.connect(self.layouts.choose)
        self.layouts.replaced.connect(canvas.fit)
        canvas.opened.connect(workspace.toggle_viewer)
        follow(self.recolour, self.layouts.changed, session.changed, session.outlook_changed)
        follow(self.recolour, self.colouring.currentIndexChanged, theme.changed)
        follow(self.recolour, self._panel.finder.textChanged, self._arrangement.view_changed)
        session.selection.changed.connect(self._on_selection)
        self._inspector.evidence_changed.connect(self._link)

    def recolour(self) -> None:
        if self.isVisible():
            self._list_colourings()
            colouring, found = self._colouring(), self._found()
            scene = Scene.of(self._session, self.layouts.points, colouring, found)
            self.canvas.show_scene(scene, colouring)
            self.kind.setCurrentText(self.layouts.wanted)
            self._draw_words()

    def next_colouring(self) -> None:
        self.colouring.setCurrentIndex((self.colouring.currentIndex() + 1) % self.colouring.count())

    def showEvent(self, event: QShowEvent) -> None:
        self.layouts.catch_up()
        self.recolour()
        self._on_selection()

    def _list_colourings(self) -> None:
        fields = {f"field {n}": f"By {n[:20]}" for n in self._session.by_id.field_names()}
        listed = {name: name for name in _COLOURINGS} | fields
        chosen = self.colouring.currentData()
        offer(self.colouring, listed, chosen if chosen in listed else BY_CLASS)

    def _colouring(self) -> Colouring:
        if (chosen := self.colouring.currentData()) in _COLOURINGS:
            return chosen
        field = chosen.removeprefix("field ")
        return ByField(*self._session.by_id.colouring(field))

    def _found(self) -> list[int] | None:
        """The class that is chosen in the panel, or else those that its finder has left."""
        if (chosen := self._arrangement.view.class_id) is not None:
            return [chosen]
        return [each.id for each in self._panel.found()] if self._panel.finder.text() else None

    def _on_selection(self) -> None:
        if self.isVisible():
            self.canvas.redraw(points=True)
            self._link()

    def _link(self) -> None:
        """A lone image is linked to what the inspector shows for it."""
        if self.isVisible():
            selected, evidence = self._session.selection.ids, self._inspector.evidence
            is_alone = evidence and len(selected) == 1 and selected[0] == evidence.image
            self.canvas.evidence = evidence if is_alone else None
            self.canvas.redraw()
            self._draw_words()

    def _draw_words(self) -> None:
        self.canvas.lassoes = lassoes = self.lasso.isChecked()
        self.canvas.setCursor(Qt.CursorShape.CrossCursor if lassoes else Qt.CursorShape.ArrowCursor)
        shown, selected = len(self.canvas.shown.ids), len(self._session.selection.ids)
        part = f"{selected:,} of {shown:,} selected"
        self._count.setText(part if shown and selected > 1 else counted(shown, "image"))
        self._message.say(*(() if shown else self._empty_words()))
        key = ["■ example", "◆ prototype", "● other image"]
        if self.colouring.currentText() == BY_CLASS:
            key[-1] = "● suggestion, fainter if unsure"
        if self.canvas.shown.is_crowded:
            del key[1]
        self._key.setText("     ".join(key))
        if selected > 1:
            hint = "A class key labels them all  ·  / types a class  ·  Esc clears the selection"
        elif shown and self.layouts.shown != self.layouts.wanted:
            hint = "This is PCA. The layout that keeps look-alikes together is on its way."
        elif shown and self.canvas.evidence:
            hint = "Lines show the likeness to the nearest examples and prototypes."
        else:
            drag, shifted = ("lassoes", "pans") if lassoes else ("pans", "lassoes")
            hint = f"Drag {drag}  ·  Shift+drag {shifted}  ·  Scroll zooms in to names and pictures"
        self.hint.setText(hint)

    def _empty_words(self) -> tuple[str, str]:
        if not self._session.catalog.present.any() and not self._intake.is_busy:
            return "No images yet", "Drop a folder of images here, or choose File > Add folder."
        if not self._session.outlook.embedded.any():
            return "Reading your images…", "Each one appears here once it has been read."
        return "Laying out the map…", ""


def install(workspace: Workspace) -> None:
    workspace.add_tab(MAP, partial(MapView, workspace))
    view = partial(workspace.show_tab, MAP)
    add = workspace.section(
        "View", 4, enabled=lambda: isinstance(workspace.pages.currentWidget(), MapView)
    )
    keyed = partial(add, on_images=True)
    keyed("map.zoom_in", "Zoom the map in", lambda: view().canvas.zoom(1.6), "+", "=")
    keyed("map.zoom_out", "Zoom the map out", lambda: view().canvas.zoom(1 / 1.6), "-")
    add("map.fit", "Fit the map", lambda: view().canvas.fit())
    keyed("map.lasso", "Lasso on the map", lambda: view().lasso.click(), "Alt+S")
    keyed("map.colours", "Next map colours", lambda: view().next_colouring(), "Alt+O")
    add("map.afresh", "Lay out the map afresh", lambda: view().layouts.make_afresh())
    add("map.save", "Save the map…", lambda: view().save())
