"""Changing what the grid shows."""

from functools import partial

from PySide6.QtWidgets import QLineEdit

from fewshot_studio.encoders.text import reads_text
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.workspace import SORT, Workspace
from fewshot_studio.project.views.browse import View

_FRAMES = "The frames of one unit"


def install(workspace: Workspace) -> None:
    arrangement, grid, session = workspace.arrangement, workspace.grid, workspace.session
    filters, show = workspace.question_view.filters, workspace.ask

    def zoom(factor: float) -> None:
        if workspace.viewer.isVisible():
            workspace.viewer.view.zoom_by(factor**2)
        else:
            grid.set_tile_size(round(grid.tile_size * factor))

    def show_frames() -> None:
        if arrangement.view.title == _FRAMES:
            arrangement.go_back()
        elif session.page.question.blind:  # A list of the frames would show their classes.
            workspace.toggle_viewer()
        else:
            workspace.show_tab(SORT)
            arrangement.show_only(session.page.frames(session.selection.current or 0), _FRAMES)

    def show_whole() -> None:
        viewer = workspace.viewer
        viewer.whole.setChecked(not (viewer.isVisible() and viewer.whole.isChecked()))
        if not viewer.isVisible():
            workspace.toggle_viewer()

    def stacking() -> str:
        return f"{'Unstack' if arrangement.is_stacking else 'Stack'} near-duplicates"

    def show_alike() -> None:
        show(View(arrangement.view.state, order="Most alike", like=session.selection.current))

    def show_next_class(step: int) -> None:
        ids = [each.id for each in workspace.class_panel.list.classes.classes]
        shown = arrangement.view.class_id
        place = ids.index(shown) + step if shown in ids else min(step, 0)
        show(View(arrangement.view.state, ids[place % len(ids)], order="Most confident"))

    def focus(control: QLineEdit) -> None:
        workspace.show_tab(SORT)
        if not arrangement.is_browsing:
            show(View())
        control.setFocus()
        control.selectAll()

    def search() -> None:
        if reads_text(session.model[0] or ""):
            focus(filters.text)
        else:
            choose = partial(workspace.run, "model.choose")
            question = "Searching by text needs the encoder siglip-base, which Accurate includes."
            dialogs.confirm(workspace, question, "Choose an encoder…", choose)

    def has_frames() -> bool:
        frames = session.page.frames(session.selection.current or 0)
        return len(frames) > 1 or arrangement.view.title == _FRAMES

    def has_image() -> object:
        return session.selection.current

    def can_toggle() -> object:
        return has_image() or workspace.viewer.isVisible()

    def is_crop() -> object:
        return (image := session.selection.current) and session.thumbnails.file(image).source.crop

    def can_compare() -> object:
        return has_image() and not session.page.question.blind

    add = workspace.section("View", 1)
    large = workspace.toggle_viewer
    add("view.large", "Large view", large, "Space", enabled=can_toggle, on_images=True)
    add("view.whole", "A crop's whole photo", show_whole, "Ctrl+P", enabled=is_crop)
    add(
        "view.inspector",
        "Show or hide the inspector",
        lambda: workspace.show_inspector(not workspace.has_inspector),
        "F9",
        enabled=lambda: not workspace.is_wide,
    )
    add("view.larger", "Larger", partial(zoom, 1.25), "Ctrl++", "Ctrl+=")
    add("view.smaller", "Smaller", partial(zoom, 0.8), "Ctrl+-")
    add = workspace.section("View", 2)
    by_class = partial(add, enabled=lambda: session.catalog.classes, on_images=True)
    add("view.refresh", "Refresh order", arrangement.refresh, "F5", "Ctrl+R")
    by_class("view.next_class", "Next class's list", partial(show_next_class, 1), "]")
    by_class("view.previous_class", "Previous class's list", partial(show_next_class, -1), "[")
    add("view.alike", "Images like this one", show_alike, "Ctrl+L", enabled=can_compare)
    add("view.find", "Search", partial(focus, filters.search), "Ctrl+F")
    add("view.all", "Clear filters", partial(show, View()), "Ctrl+0")
    add("view.search", "Search by text", search, "Ctrl+Shift+F")
    add = workspace.section("View", 3)
    add("view.frames", "Show each frame", show_frames, "Ctrl+U", enabled=has_frames)
    add("view.stack", "Stack near-duplicates", arrangement.toggle_stacks, words=stacking)
