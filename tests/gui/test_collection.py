from dataclasses import dataclass

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

from fewshot_studio import Project
from fewshot_studio.gui.classes.picker import ClassPicker
from fewshot_studio.gui.collection.tags import TagPanel
from fewshot_studio.labelling.counts import held_counts
from fewshot_studio.labelling.questions import Question
from fewshot_studio.labelling.questions.tag import LikelyTagged
from fewshot_studio.project.views.browse import View
from tests.collection.support import card
from tests.gui.support import (
    PATIENCE,
    Fixed,
    click,
    dialog,
    ids_of,
    paths_of,
    press,
    settle,
    shown_text,
)

SMOOTH = Qt.TransformationMode.SmoothTransformation


@dataclass
class Check:
    image: int

    def ask(self, project, passed):
        return Question(np.array([self.image]), blind=True)


@pytest.fixture
def traps(qtbot, window, tmp_path):
    """A project opens, and a second card has been put in its folder since it was closed."""
    old = card(tmp_path / "traps" / "north", [0, 1, 900, 901, 2000, 2001])
    old += card(tmp_path / "traps" / "west", [0], colour="blue")
    project = Project.create(tmp_path / "traps.fewshot", encoder="pixels")
    project.add_images(tmp_path / "traps")
    project.embed()
    project.label({old[0]: "fox", old[-1]: "empty"})
    new = card(tmp_path / "traps" / "south", [30_000, None], colour="blue")
    workspace = window.show_project(project)
    settle(qtbot, workspace)
    return workspace, project, old, new


def test_a_camera_trap_job(qtbot, traps):
    workspace, project, old, new = traps
    assert "Found 2 new images. Suggested: 2 empty." in shown_text(workspace)
    click(workspace, "Show them")
    settle(qtbot, workspace)
    assert set(paths_of(workspace, workspace.arrangement.ids)) == set(new)

    click(workspace, "Decide each burst at once")
    settle(qtbot, workspace)
    assert project.units()[:3] == [old[:2], old[2:4], old[4:6]]
    assert "No capture time, so left alone: 1 image in traps/south." in shown_text(workspace)

    search = workspace.question_view.filters.search
    search.selectAll()
    qtbot.keyClicks(search, "sight:north")
    qtbot.waitUntil(lambda: "no field named 'sight'" in shown_text(workspace), timeout=PATIENCE)
    workspace.run("view.all")
    search.more.trigger()
    qtbot.waitUntil(lambda: bool(QApplication.activePopupWidget()), timeout=PATIENCE)
    menu = QApplication.activePopupWidget()
    next(each for each in menu.actions() if each.text() == "By day").trigger()
    menu.close()
    settle(qtbot, workspace)
    assert (search.text(), paths_of(workspace, workspace.arrangement.ids)) == ("is:day", new[:1])

    search.selectAll()
    qtbot.keyClicks(search, "west")  # Its only image is labelled.
    qtbot.waitUntil(
        lambda: paths_of(workspace, workspace.arrangement.ids) == old[-1:], timeout=PATIENCE
    )

    workspace.run("view.all")
    session = workspace.session
    workspace.arrangement.adjust(state="All images")
    settle(qtbot, workspace)
    session.selection.set(
        [next(i for i in workspace.arrangement.ids if session.frame_of(i)[2] > 1)]
    )
    press(workspace.grid, "Ctrl+J")
    dialog(workspace).count.setValue(3)
    press(dialog(workspace).note, "Return")
    assert [each for each in held_counts(project.store).of(session.selected_images()) if each] == [
        "3"
    ]
    workspace.run("export")
    dialog(workspace).selected_only.click()
    dialog(workspace).target.setText(str(table := project.path.with_name("burst.csv")))
    click(dialog(workspace), "Export")
    settle(qtbot, workspace)
    assert len(table.read_text().splitlines()) == 1 + 2  # Every frame of the selected tile.
    assert ".jpg, frame " in shown_text(workspace.inspector)
    tile = [i for i in workspace.arrangement.ids if session.frame_of(i)[2] > 1][-1]
    press(workspace.grid, "Ctrl+A")
    workspace.show_tab("Train")
    assert len(session.selected_images()) == 9, "Another tab keeps each frame of the selection"
    workspace.show_tab("Sort")
    session.selection.set([tile])
    for is_by_frame in (True, False):
        press(workspace.grid, "Ctrl+U")
        settle(qtbot, workspace)
        assert session.page.question.by_frame == is_by_frame
    assert session.selection.current == tile
    tile = next(i for i in workspace.arrangement.ids if session.frame_of(i)[2] > 1)
    workspace.ask(Check(tile))
    settle(qtbot, workspace)
    for keys in ("Ctrl+L", "Ctrl+U"):
        press(workspace.grid, keys)
        settle(qtbot, workspace)
    assert session.page.question.blind and workspace.viewer.isVisible()
    assert "traps/" not in shown_text(workspace.inspector), "A folder may name the class"
    workspace.run("view.all")
    workspace.run("counts")
    settle(qtbot, workspace)
    assert [row[:3] for row in dialog(workspace).table.rows] == [["fox", 3, 6], ["empty", 3, 3]]
    dialog(workspace).close()

    workspace.run("units")
    dialog(workspace).alone.click()
    settle(qtbot, workspace)
    assert dialog(workspace).outcome.text() == "9 images, each decided on its own."
    click(dialog(workspace), "OK")
    assert project.units() == []


@pytest.fixture
def bursts(qtbot, window, tmp_path):
    """Twelve bursts of three frames, which are not yet units. The first and last have a label."""
    frames = card(tmp_path / "north", [1000 * burst + n for burst in range(12) for n in range(3)])
    project = Project.create(tmp_path / "bursts.fewshot", encoder="pixels")
    project.add_images(tmp_path / "north")
    project.embed()
    project.label({frames[0]: "fox", frames[-1]: "deer"})
    (workspace := window.show_project(project)).ask(View("All images", order="File name"))
    settle(qtbot, workspace)
    return workspace, project, frames


def test_a_list_keeps_its_place_when_the_units_change(qtbot, bursts):
    workspace, project, frames = bursts

    def meant():
        settle(qtbot, workspace)
        return paths_of(workspace, workspace.session.selected_images())

    workspace.grid.go_to(22)
    click(workspace, "Decide each burst at once")
    assert meant() == frames[21:24]
    press(workspace.grid, "Shift+Del")
    assert meant() == frames[24:27]
    press(workspace.grid, "Ctrl+Z")
    assert meant() == frames[21:24]
    press(workspace.grid, "Shift+Del")
    assert meant() == frames[24:27]
    with workspace.session.editing():
        project.set_units()
    assert meant() == frames[24:25]
    assert paths_of(workspace, workspace.arrangement.ids) == frames[:21] + frames[24:]
    assert workspace.session.selection.current in workspace.grid.page()


def test_new_units_fold_the_page_but_do_not_widen_a_name_being_typed(qtbot, bursts):
    workspace, project, frames = bursts
    workspace.ask(Fixed(Question(ids_of(workspace, frames[3:9]))))
    settle(qtbot, workspace)
    workspace.grid.go_to(4)
    press(workspace.grid, "/")
    field = dialog(workspace, ClassPicker).field
    with workspace.session.editing():
        project.set_units(gap=60)
    settle(qtbot, workspace)
    assert paths_of(workspace, workspace.arrangement.ids) == [frames[3], frames[6]]
    assert paths_of(workspace, workspace.session.selection.ids) == [frames[6]]
    assert field.accessibleName() == "Label 1 image as"
    qtbot.keyClicks(field, "badger")
    press(field, "Return")
    assert [path for path, name in project.labels().items() if name == "badger"] == [frames[7]]


def test_the_class_list_does_not_give_a_blind_check_away(qtbot, workspace, truth):
    session, classes = workspace.session, workspace.class_panel.list.classes
    with session.editing() as project:
        project.confirm(dict([next(iter(truth.items()))]))
    [image] = ids_of(workspace, list(truth)[:1])
    qtbot.waitUntil(lambda: image in classes.newest_examples(session.class_of(image)))
    workspace.ask(Check(image))
    settle(qtbot, workspace)
    assert len(shown := classes.newest_examples(session.class_of(image))) == 2
    assert image not in shown
    words = [each.text() + each.toolTip() for each in workspace.inspector.findChildren(QLabel)]
    assert next(iter(truth)).name not in "".join(words), "A file's name may hold its class"


def test_the_export_dialog_has_no_gaps_and_squeezes_nothing(qtbot, workspace):
    workspace.run("export")
    settle(qtbot, workspace)
    texts = [each for each in dialog(workspace).findChildren(QLabel) if each.wordWrap()]
    assert max(each.height() / each.fontMetrics().height() for each in texts) < 4
    (asked := dialog(workspace)).format.setCurrentIndex(asked.format.findData("ultralytics"))
    settle(qtbot, workspace)
    assert all(each.height() >= each.sizeHint().height() for each in asked.include.values())


def test_a_count_goes_to_the_class_on_the_tile(qtbot, traps):
    workspace, project, (hare, fox, *_), _ = traps
    with workspace.session.editing():
        project.set_units(gap=60)
        project.label({hare: "hare", fox: "fox"})
        project.collection.count(hare, 2)
    workspace.ask(View("Labelled", search="class:fox"))
    settle(qtbot, workspace)
    press(workspace.grid, "Ctrl+J")
    dialog(workspace).count.setValue(4)
    click(dialog(workspace), "Save")
    assert project.collection.counts() == {hare: 2, fox: 4}


def test_a_note_and_count_that_one_tile_has_can_be_given_to_all(qtbot, workspace, truth):
    project, paths = workspace.session.project, [*truth][:2]
    with workspace.session.editing():
        project.note(paths[0], "collar")
        project.collection.count(paths[0], 2)
    workspace.session.selection.set(ids_of(workspace, paths))
    press(workspace.grid, "Ctrl+J")
    dialog(workspace).note.setText("collar")
    dialog(workspace).count.setValue(2)
    click(dialog(workspace), "Save")
    assert project.collection.notes() == dict.fromkeys(paths, "collar")
    assert project.collection.counts() == dict.fromkeys(paths, 2)


def test_a_tag_goes_to_what_was_selected_when_it_was_asked_for(qtbot, workspace):
    meant = paths_of(workspace, workspace.session.selection.ids)
    press(workspace.grid, "Ctrl+T")
    qtbot.keyClicks(dialog(workspace).findChild(QLineEdit), "blurred")
    workspace.grid.go_to(3)  # As when the next page arrives.
    click(dialog(workspace), "OK")
    assert [*workspace.session.project.tags()] == meant


def test_a_note_is_never_shown_under_another_images_name(qtbot, workspace):
    with workspace.session.editing() as project:
        project.note(*paths_of(workspace, workspace.session.selection.ids), "has mange")
    settle(qtbot, workspace)
    assert "has mange" in shown_text(workspace.inspector)
    workspace.grid.step(1)
    assert "has mange" not in shown_text(workspace.inspector)


def test_tags_notes_and_light(qtbot, workspace, truth):
    session, panel = workspace.session, workspace.findChild(TagPanel)
    project, path = session.project, next(iter(truth))
    assert not panel.isVisible()
    [image] = ids_of(workspace, [path])
    session.selection.set([image])
    press(workspace.grid, "Ctrl+T")
    qtbot.keyClicks(dialog(workspace).findChild(QLineEdit), "<b>blurred")
    click(dialog(workspace), "OK")
    press(workspace.grid, "Ctrl+J")
    dialog(workspace).count.setValue(2)
    qtbot.keyClicks(dialog(workspace).note, "collar")
    press(dialog(workspace).note, "Return")
    settle(qtbot, workspace)
    assert (project.tags(), panel.isVisible()) == ({path: {"<b>blurred"}}, True)
    assert "Tags: <b>blurred\nCount: 2\nNote: collar" in shown_text(workspace.inspector)
    workspace.run("undo")
    settle(qtbot, workspace)
    assert "collar" not in shown_text(workspace.inspector)

    def lightness():
        picture = session.thumbnails.get(image, 96)
        return (
            picture.toImage().scaled(1, 1, mode=SMOOTH).pixelColor(0, 0).lightness()
            if picture
            else 0
        )

    qtbot.waitUntil(lambda: lightness() > 0)
    before, file = lightness(), path.read_bytes()
    workspace.run("view.brighten")
    qtbot.waitUntil(lambda: lightness() > before + 20)
    workspace.run("view.brighten")
    qtbot.waitUntil(lambda: abs(lightness() - before) < 5)
    assert path.read_bytes() == file


def test_teaching_a_tag_and_splitting_a_class(qtbot, workspace, truth, tmp_path):
    project, grid = workspace.session.project, workspace.grid
    with workspace.session.editing():
        for number in range(10):
            project.tag(f"tag {number}", {})
        project.tag("warm", {path: truth[path] == "red" for path in [*truth][::5]})
    workspace.findChild(TagPanel).teach("warm")
    settle(qtbot, workspace)
    tiles = workspace.arrangement.ids
    shown = [workspace.session.page.chance(tile) >= 0.5 for tile in tiles]
    grid.go_to(0)
    press(grid, "Shift+0")
    click(workspace, "Confirm page")
    assert project.store.tags.said("warm")[tiles].tolist() == [not shown[0], *shown[1:]]
    assert len(tiles) == 12
    workspace.run("undo")
    workspace.run("undo")
    workspace.ask(LikelyTagged("warm"))
    settle(qtbot, workspace)
    likely = [path.relative_to(tmp_path) for path in paths_of(workspace, workspace.arrangement.ids)]
    assert ["red" in str(path) for path in likely] == [True] * 6

    with workspace.session.editing():
        project.merge_class("green", "red")
    workspace.arrangement.adjust(class_id=project.store.catalog.find_class("red").id)
    workspace.run("class.split")
    for key in ("2", "1"):
        settle(qtbot, workspace)
        part = paths_of(workspace, workspace.arrangement.ids)
        assert len({"green" in str(path.relative_to(tmp_path)) for path in part}) == 1
        with workspace.session.editing():
            project.set_class_key(project.add_class(f"part {key}").name, key)
        press(grid, key)
        assert {project.labels()[path] for path in part} == {f"part {key}"}
    settle(qtbot, workspace)
    assert "“red” is split" in shown_text(workspace)
    assert "red" not in project.labels().values()
