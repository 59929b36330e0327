"""Keys, the grid, the classes and the inspector."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QLineEdit

from fewshot_studio.engine import engine
from fewshot_studio.gui.classes.picker import matches
from fewshot_studio.gui.grid import tile
from fewshot_studio.labelling.questions.mistakes import LikelyMistakes
from fewshot_studio.tasks import asking
from tests.gui.support import dialog, drop, ids_of, paths_of, press, settle
from tests.support import write_image, write_mixed_folder


def names(workspace):
    return [each.name for each in workspace.session.project.classes()]


def type_in(window, text):
    field = dialog(window).findChild(QLineEdit)
    QTest.keyClicks(field, text)
    press(field, "Return")


def test_keys_label_confirm_skip_and_clear(qtbot, window, workspace, truth):
    project, grid = workspace.session.project, workspace.grid
    shown = paths_of(workspace, workspace.arrangement.ids)
    press(grid, "Return")
    press(grid, "Shift+Right")
    press(grid, "3")
    press(grid, ".")
    press(grid, "w")
    type_in(window, "ren")
    new = {path: name for path, name in project.labels().items() if path in truth}
    assert new == {shown[0]: truth[shown[0]], shown[1]: "red", shown[2]: "red", shown[4]: "wren"}
    assert shown[3] not in project.next_to_label(20)
    press(grid, "Left")
    press(grid, "Backspace")
    assert shown[4] not in project.labels()

    press(grid, "Space")
    assert workspace.viewer.isVisible()
    press(workspace.viewer.view, "1")
    assert project.labels()[shown[5]] == "blue"
    assert workspace.viewer.view.image == ids_of(workspace, [shown[6]])[0]


def test_tiles_stay_while_images_arrive_and_a_search_says_what_it_hides(qtbot, workspace, tmp_path):
    arrangement = workspace.arrangement
    arrangement.adjust(search="png")
    settle(qtbot, workspace)
    assert "6 images outside “To sort”" in workspace.question_view.reason.text()
    workspace.grid.viewport().repaint()
    page = workspace.grid.page().tolist()
    drop(workspace.window(), [*write_mixed_folder(tmp_path / "more", 20, seed=5000)])
    settle(qtbot, workspace)
    assert len(arrangement.ids) == 75 and arrangement.ids[: len(page)].tolist() == page


def test_a_tile_tells_of_its_tags_its_note_and_a_likelier_class(workspace):
    session, ids = workspace.session, workspace.arrangement.ids[:2]
    workspace.grid.viewport().repaint()
    with session.editing() as project:
        first, second = paths_of(workspace, ids)
        project.tag("blurred", {first: True, second: False})
        project.note(first, "collar")
    assert [each.marks for each in tile.tiles_of(session, ids)] == [["note", "blurred"], []]
    other = next(c for c in session.catalog.classes.values() if c != session.class_of(ids[0]))
    session.outlook.best[ids[0]] = other.id
    assert tile.describe(session, ids[0]).endswith(f"but it may be {other.name}")


def look_as_if_large(*arguments, look=asking.look):
    engine.CONSIDERED = 10  # This runs in the worker.
    return look(*arguments)


def test_a_large_project_answers_for_the_page_first_and_saves_nothing_stale(
    qtbot, monkeypatch, workspace
):
    monkeypatch.setattr(asking, "look", look_as_if_large)
    session, arrangement, grid = workspace.session, workspace.arrangement, workspace.grid
    grid.set_tile_size(420)
    arrangement.refresh()  # Most tiles have now never been on screen.
    settle(qtbot, workspace)
    seen = []

    def accept_all_early():
        if session.is_partly_fresh and not seen:
            seen.append(session.outlook.confidence.copy())
            session.selection.set(arrangement.ids)
            workspace.run("answer.accept")

    before = session.outlook.confidence.copy()
    arrangement.changed.connect(accept_all_early)
    press(grid, "w")
    type_in(workspace.window(), "ren")
    settle(qtbot, workspace)
    ids, assist = arrangement.ids, session.project.assist
    assert seen[0][ids] == pytest.approx(assist.outlook().confidence[ids], abs=1e-4)
    assert seen[0][ids] != pytest.approx(before[ids], abs=1e-4)
    assert not session.project.accepted() and not session.is_partly_fresh
    workspace.run("answer.accept")
    assert session.project.accepted()


def test_a_page_or_a_ranked_list_is_one_action_and_unseen_images_are_no_labels(
    qtbot, workspace, tmp_path, truth
):
    project, grid = workspace.session.project, workspace.grid
    drop(workspace.window(), [*write_mixed_folder(tmp_path / "more", 40, seed=5000)])
    settle(qtbot, workspace)
    before, page = project.labels(), paths_of(workspace, grid.page())
    grid.go_to(len(page) - 1)
    press(grid, "1")  # Correcting the last tile must not scroll unchecked ones into the page.
    press(grid, "Ctrl+Return")
    assert set(project.labels()) == {*before, *page}
    assert not set(paths_of(workspace, grid.page())) & set(page)
    press(grid, "Ctrl+Z")
    press(grid, "Ctrl+Z")
    assert project.labels() == before

    press(grid, "]")
    settle(qtbot, workspace)
    ranked = workspace.arrangement.ids
    confidence = workspace.session.outlook.confidence[ranked].tolist()
    assert confidence == sorted(confidence, reverse=True)
    press(grid, "Down")
    count = grid.geometry_now().columns + 1
    press(grid, "Shift+Return")
    assert project.labels() == before | dict.fromkeys(paths_of(workspace, ranked[:count]), "blue")

    press(grid, "Ctrl+A")
    press(grid, "Return")
    assert paths_of(workspace, ranked[-1:])[0] in project.accepted()
    assert not set(project.accepted()) & set(project.labels())


def test_no_command_acts_on_a_selection_that_a_wide_tab_hides(workspace):
    workspace.run("select.all")
    workspace.show_tab("Train")
    labelling = [each for each in workspace.menus.all.values() if each.menu == "Label"]
    assert [each.id for each in labelling if each.is_enabled()] == []
    workspace.show_tab("Sort")
    assert any(each.is_enabled() for each in labelling)


def test_a_split_gives_way_to_a_question_that_was_chosen_meanwhile(qtbot, workspace):
    classes = workspace.class_panel.list
    classes.setCurrentIndex(classes.classes.index(0))
    workspace.run("class.split")
    workspace.ask(LikelyMistakes(), "Likely mistakes")
    settle(qtbot, workspace)
    assert workspace.arrangement.title == "Likely mistakes"


def test_a_pasted_list_makes_its_classes_in_one_step(window, workspace):
    project = workspace.session.project
    before = [each.name for each in project.classes()]
    workspace.run("class.add")
    QGuiApplication.clipboard().setText(f"Mjölk 3%\r\n\r\n{before[0]}\r\n fish, tinned \r\n")
    dialog(window).findChild(QLineEdit).paste()
    type_in(window, "")
    assert [each.name for each in project.classes()] == [*before, "Mjölk 3%", "fish, tinned"]
    assert [each.name for each in matches(project.classes(), "mjolk")] == ["Mjölk 3%"]
    assert not matches(project.classes(), "mjólk")
    project.undo()
    assert [each.name for each in project.classes()] == before


def test_classes_are_added_renamed_merged_and_deleted_with_undo(qtbot, window, workspace, tmp_path):
    project, classes = workspace.session.project, workspace.class_panel.list
    workspace.run("class.add")
    type_in(window, "<b>pink & co</b>")
    example = write_image(tmp_path / "pink.png", seed=77)
    drop(classes.viewport(), [example], classes.visualRect(classes.classes.index(3)).center())
    settle(qtbot, workspace)
    assert project.labels()[example] == "<b>pink & co</b>"

    workspace.session.selection.set(ids_of(workspace, [example]))
    showing = [each for each in window.findChildren(QLabel) if "<b>pink" in each.text()]
    assert showing
    assert all(each.textFormat() == Qt.TextFormat.PlainText for each in showing)

    classes.setCurrentIndex(classes.classes.index(3))
    workspace.run("class.rename")
    type_in(window, "rose")
    assert classes.classes.index(3).data() == "rose"
    assert workspace.question_view.filters.class_.findText("rose") > 0

    classes.setCurrentIndex(classes.classes.index(3))
    workspace.run("class.merge")
    type_in(window, "red")
    assert project.labels()[example] == "red"
    classes.setCurrentIndex(classes.classes.index(0))
    workspace.run("class.delete")
    assert names(workspace) == ["green", "red"]
    for _ in range(2):
        workspace.run("undo")
    assert names(workspace) == ["blue", "green", "red", "rose"]
    assert project.labels()[example] == "rose"


def test_filters_orders_and_the_inspector(qtbot, workspace, truth):
    def shown():
        settle(qtbot, workspace)
        return paths_of(workspace, workspace.arrangement.ids)

    workspace.arrangement.adjust(search="GREEN", order="File name")
    assert [path.name for path in shown()] == [f"green-{n}.png" for n in range(5)]
    workspace.run("view.alike")
    assert [truth[path] for path in shown()[:5]] == ["green"] * 5

    evidence, classes = workspace.inspector.evidence, workspace.session.catalog.classes
    assert len(evidence.probabilities) == 3
    assert classes[max(evidence.probabilities, key=evidence.probabilities.get)].name == "green"
    assert paths_of(workspace, [evidence.nearest[0][0]])[0].parent.name == "green"

    workspace.arrangement.adjust(state="Labelled")
    assert set(shown()) == set(workspace.session.project.labels())


def test_a_pasted_picture_is_saved_and_sorted(qtbot, workspace, tmp_path):
    QGuiApplication.clipboard().setImage(QImage(str(write_image(tmp_path / "a.png", "blue", 9))))
    workspace.run("add.pasted")
    QGuiApplication.clipboard().clear()
    settle(qtbot, workspace)
    [pasted] = (tmp_path / "colours pasted images").iterdir()
    assert workspace.session.class_of(ids_of(workspace, [pasted])[0]).name == "blue"
