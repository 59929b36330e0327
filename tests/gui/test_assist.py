import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QRadioButton

from fewshot_studio.gui.assist.mistakes import MistakesDialog
from fewshot_studio.gui.assist.summary import Summary
from fewshot_studio.gui.grid.tile import describe
from fewshot_studio.gui.model_dialog import PRESETS, ModelDialog
from fewshot_studio.tasks import library as tasks
from tests.engine.support import (
    captioned_project,
    look_with_colour_words,
    own_project,
    some_of_each,
)
from tests.gui.support import click, dialog, ids_of, paths_of, press, settle
from tests.support import clusters

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def show(qtbot, window):
    def show(project):
        workspace = window.show_project(project)
        settle(qtbot, workspace)
        return workspace

    return show


def words_in(widget):
    return " ".join(each.text() for each in widget.findChildren(QLabel) if each.isVisible())


def test_groups_are_named_in_one_action_without_their_odd_ones(qtbot, show, tmp_path):
    project, truth = own_project(tmp_path, classes=3, count=70)
    workspace = show(project)
    click(workspace, "Name groups of look-alikes")
    settle(qtbot, workspace)
    page = workspace.show_tab("Groups")
    group = paths_of(workspace, page.model.ids)
    [name] = {truth[path] for path in group}

    QTest.mouseClick(page.sheet, LEFT, pos=page.sheet.area(1).center().toPoint())
    for keys in ("Right", "Space"):
        press(page.field, keys)
    QTest.keyClicks(page.field, name)
    press(page.field, "Return")
    assert project.labels() == dict.fromkeys([group[0], *group[3:]], name)

    press(page.field, "Ctrl+Z")
    assert project.labels() == {}
    assert paths_of(workspace, page.model.chosen) == [group[0], *group[3:]]

    for _ in range(12):
        settle(qtbot, workspace)
        if len(page.model.ids):
            name = truth[paths_of(workspace, page.model.ids)[0]]
            if suggested := page.model.suggestion:
                assert suggested.name == name
            else:
                QTest.keyClicks(page.field, name)
            press(page.field, "Return")
    assert len(project.labels()) > 200
    assert project.labels().items() <= truth.items()


def test_an_unseen_class_is_shown_as_novel_and_offered_as_a_group(qtbot, show, tmp_path):
    project, truth = own_project(tmp_path, classes=4, count=30)
    project.label(some_of_each(truth, 5, ["ant", "bee", "cow"]))
    workspace = show(project)
    dog, ant = ids_of(workspace, [list(truth)[-1], list(truth)[10]])
    assert describe(workspace.session, dog).startswith("Unlike any class")
    assert describe(workspace.session, ant).startswith("Suggested: ant")

    workspace.session.selection.set([ant])
    suggestion = project.suggestions()[list(truth)[10]]
    assert f"Margin\xa0{suggestion.margin:.2f}" in words_in(workspace.inspector)
    assert f"Entropy\xa0{suggestion.entropy:.2f}" in words_in(workspace.inspector)

    click(workspace, "30 unlike any class")
    settle(qtbot, workspace)
    page = workspace.show_tab("Groups")
    assert {truth[path] for path in paths_of(workspace, page.model.ids)} == {"dog"}
    assert page.model.suggestion is None
    # A prefix finds a class; with Shift it is a new name.
    QTest.keyClicks(page.field, "co")
    assert "“cow”" in page.take.text()
    press(page.field, "Shift+Return")
    assert [each.name for each in project.classes()][-1] == "co"

    workspace.show_tab("Sort")
    project.undo()
    workspace.session.refresh()
    settle(qtbot, workspace)
    press(workspace.grid, "Ctrl+A")
    press(workspace.grid, "Return")
    assert len(project.suggestions()) == 30, "Confirming in bulk forces no novel image into a class"


def test_near_duplicates_stack_and_take_one_label(qtbot, show, tmp_path):
    vectors, classes = clusters(classes=2, count=15, spread=1.5)
    vectors[[1, 2]] = vectors[0] + 0.01
    project, truth = own_project(tmp_path, vectors, classes)
    project.add_class("ant")
    workspace = show(project)
    copies = ids_of(workspace, list(truth)[:3])
    workspace.run("ask.duplicates")
    settle(qtbot, workspace)
    assert sorted(workspace.show_tab("Groups").model.ids) == sorted(copies)

    workspace.show_tab("Sort")
    workspace.run("view.stack")
    settle(qtbot, workspace)
    [top] = np.intersect1d(workspace.arrangement.ids, copies)
    assert (len(workspace.arrangement.ids), workspace.arrangement.stacks.size(top)) == (28, 3)
    workspace.session.selection.set([top])
    press(workspace.grid, "1")
    assert project.labels() == dict.fromkeys(list(truth)[:3], "ant")


def test_progress_leads_to_confused_images_and_mistakes_are_reviewed_by_key(qtbot, show, tmp_path):
    project, truth = own_project(tmp_path, classes=3, count=40)
    labels = some_of_each(truth, 12)
    first, *_, second = labels
    project.label({**labels, first: "bee", second: "ant"})
    workspace = show(project)
    page = workspace.show_tab("Progress")
    settle(qtbot, workspace)
    assert page.headline.text() == f"About {project.assist.accuracy().accuracy:.0%} right"
    assert page.plot.getPlotItem().listDataItems()[-1].xData[-1] == 36

    column = {each.name: place for place, each in enumerate(project.classes())}
    cell = page.confusion.visualRect(page.confusion.model().index(column["bee"], column["ant"]))
    QTest.mouseClick(page.confusion.viewport(), LEFT, pos=cell.center())
    settle(qtbot, workspace)
    assert workspace.grid.isVisible()
    assert paths_of(workspace, workspace.arrangement.ids) == [first]

    click(workspace.show_tab("Progress"), "Review 2 likely mistakes…")
    settle(qtbot, workspace)
    review = dialog(workspace, MistakesDialog)
    [doubted] = paths_of(workspace, review.picture.ids)
    assert {truth[path] for path in paths_of(workspace, review.evidence.ids)} == {truth[doubted]}
    before = project.labels()
    for keys in ("Return", "Left"):
        press(review, keys)
    assert project.labels() == before
    for keys in ("Return", "Right"):
        press(review, keys)
    assert project.labels() == {**before, doubted: truth[doubted]}
    assert review.heading.text() == "All reviewed: 1 of 2 changed."
    assert project.assist.likely_mistakes() == []


def test_poor_suggestions_point_to_a_stronger_encoder_with_its_cost(qtbot, workspace, truth):
    project = workspace.session.project
    assert "poor" not in workspace.session.notices.shown
    with workspace.session.editing():
        paths = sorted(project.images())[:-3]
        project.label({path: ("red", "green", "blue")[n % 3] for n, path in enumerate(paths)})
    settle(qtbot, workspace)
    assert "right" in workspace.findChild(Summary).accuracy.text()
    click(workspace, "Stronger encoder…")
    chooser = dialog(workspace, ModelDialog)
    fast, accurate = chooser.findChildren(QRadioButton)
    assert fast.text().startswith("Fast") and "s for 21 images" in fast.text()
    accurate.click()
    assert chooser.encoder.currentText() == PRESETS["Accurate"]

    labels = project.labels()
    chooser.encoder.setCurrentText("conv4-omniglot")
    click(chooser, "Apply")
    assert (project.encoder, project.labels()) == ("conv4-omniglot", labels)


def test_text_finds_images_and_class_names_give_suggestions(qtbot, show, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "look", look_with_colour_words)
    project, truth = captioned_project(tmp_path)
    workspace = show(project)
    workspace.run("view.search")
    field = workspace.sort_view.filters.text
    QTest.keyClicks(field, "something green")
    press(field, "Return")
    settle(qtbot, workspace)
    assert {truth[path] for path in paths_of(workspace, workspace.arrangement.ids[:8])} == {"green"}

    with workspace.session.editing():
        for name in ("red", "green", "blue"):
            project.add_class(name)
    settle(qtbot, workspace)
    shown = [workspace.session.class_of(image).name for image in ids_of(workspace, truth)]
    assert shown == list(truth.values())


def test_a_large_project_shows_tiles_before_its_suggestions(qtbot, window, tmp_path):
    project, _ = own_project(tmp_path, classes=2, count=1600, width=4)
    workspace = window.show_project(project)
    plain = workspace.arrangement.ids
    assert len(plain) == 3200
    workspace.arrangement.is_in_use = True
    workspace.grid.viewport().repaint()
    settle(qtbot, workspace)
    assert (workspace.grid.page() == plain[: len(workspace.grid.page())]).all()
    assert workspace.arrangement.is_stale
    assert workspace.session.selection.current == plain[0]
