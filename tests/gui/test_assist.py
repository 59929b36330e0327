import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QRadioButton

from fewshot_studio.gui.explain.why import Why
from fewshot_studio.gui.finish.summary import Summary
from fewshot_studio.gui.model_dialog import PRESETS, ModelDialog
from fewshot_studio.tasks import asking as tasks
from tests.engine.support import (
    captioned_project,
    look_with_colour_words,
    own_project,
    some_of_each,
)
from tests.gui.support import PATIENCE, click, dialog, ids_of, paths_of, press, settle


@pytest.fixture
def show(qtbot, window):
    def show(project):
        workspace = window.show_project(project)
        workspace.run("ask.browse")
        settle(qtbot, workspace)
        return workspace

    return show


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
    field = workspace.question_view.filters.text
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
    why = workspace.findChild(Why)
    qtbot.waitUntil(why.stand_ins.isVisible, timeout=PATIENCE)
    assert why.story.class_of(why.view.picture.sides[0][0]).name in why.heading.text()


def test_a_large_project_shows_tiles_before_its_suggestions(qtbot, window, tmp_path):
    project, truth = own_project(tmp_path, classes=2, count=1600, width=4)
    project.label(some_of_each(truth, 1))
    workspace = window.show_project(project)
    plain = workspace.arrangement.ids
    assert len(plain) == 3198
    workspace.grid.viewport().repaint()
    settle(qtbot, workspace)
    assert (workspace.grid.page() == plain[: len(workspace.grid.page())]).all()
    assert workspace.arrangement.is_stale
    assert workspace.session.selection.current == plain[0]


@pytest.mark.parametrize(("spread", "is_vague"), [(0.3, False), (4, True)])
def test_a_wide_interval_is_shown_in_place_of_the_estimate(show, tmp_path, spread, is_vague):
    project, truth = own_project(tmp_path, spread=spread)
    project.label(some_of_each(truth, 5))
    said = show(project).findChild(Summary).accuracy.text()
    assert said.endswith("% right") and (" to " in said) == is_vague
