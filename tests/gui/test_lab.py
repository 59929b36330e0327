import subprocess
import sys

import numpy as np
from defusedxml import ElementTree
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox, QWidget

from fewshot_studio import Project
from fewshot_studio.gui import plot_files
from fewshot_studio.labelling import Class
from fewshot_studio.methods import METHODS
from fewshot_studio.tasks.lab import Choice, Outline
from tests.gui.support import PATIENCE, click, dialog, press, settle

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


def class_at(regions, x, y):
    row, column = (int((each + 1) / 2 * len(regions)) for each in (y, x))
    return regions[row, column].argmax()


def choose_tile(tiles, key):
    QTest.mouseClick(tiles, LEFT, pos=tiles.areas[key].center().toPoint())


def test_dragging_a_playground_point_moves_every_methods_regions(qtbot, workspace):
    lab = workspace.show_tab("Lab")
    lab.pages.built["Three families"].grab()
    workspace.run("lab.page2")
    page = lab.pages.built["Playground"]
    sandbox, plane = page.sandbox, page.plane
    page.load("Empty")
    qtbot.wait(1)

    def spot(x, y):
        return plane.on_screen(x, y).toPoint()

    QTest.mouseClick(plane, LEFT, pos=spot(-0.6, 0))
    click(page, "Triangles")
    QTest.mouseClick(plane, LEFT, pos=spot(-0.1, 0))
    settle(qtbot, workspace)
    assert sandbox.classes.tolist() == [0, 2]
    assert {name: class_at(each, -0.1, 0) for name, each in sandbox.regions.items()} == (
        dict.fromkeys(METHODS, 2)
    )
    before = plane.regions.toImage()

    QTest.mousePress(plane, LEFT, pos=spot(-0.1, 0))
    for x in (0.2, 0.5, 0.9):
        QTest.mouseMove(plane, spot(x, 0))
    # The methods that need no worker have followed before the button is up.
    assert class_at(sandbox.regions["prototypical"], -0.1, 0) == 0
    assert plane.regions.toImage() != before
    QTest.mouseRelease(plane, LEFT, pos=spot(0.9, 0))
    settle(qtbot, workspace)
    np.testing.assert_allclose(sandbox.points, [[-0.6, 0], [0.9, 0]], atol=0.01)
    assert {class_at(each, -0.3, 0) for each in sandbox.regions.values()} == {0}
    assert {class_at(each, 0.8, 0) for each in sandbox.regions.values()} == {2}

    page.sliders["steps"].setValue(0)
    settle(qtbot, workspace)
    assert sandbox.focus == "maml"
    # Before any step, the learnt start knows nothing of these classes.
    np.testing.assert_allclose(sandbox.regions["maml"][:, :, [0, 2]], 0.5, atol=0.15)
    press(plane, "Up")
    assert sandbox.points[1, 1] > 0.03
    QTest.mouseClick(plane, RIGHT, pos=spot(-0.6, 0))
    assert sandbox.classes.tolist() == [2]

    page.sliders["k"].setValue(5)
    page.sliders["threshold"].setValue(0)
    page.load("A wrong label")
    assert sandbox.settings == {"k": 1, "steps": 5}
    assert [page.sliders[name].value() for name in sandbox.settings] == [1, 5]


def test_side_by_side_follows_a_changed_example(qtbot, workspace, truth, tmp_path):
    with workspace.session.editing() as project:
        project.label(truth)
    lab = workspace.show_tab("Lab")
    lab.images.choose(Choice(tmp_path / "images"))
    page = lab.pages.turn_to("Side by side")
    settle(qtbot, workspace)
    assert "has no class folders" in lab.images.problem

    lab.images.choose(Choice("labels"))
    page.shots.setValue(4)
    settle(qtbot, workspace)
    comparison = page.comparison
    assert comparison.methods == ["prototypical", "knn", "auto"]
    assert [pane.score.text() for pane in page.panes[:3]] == ["100% right"] * 3
    assert not page.disputed.areas

    choose_tile(page.examples, 0)
    menu, other = QApplication.activePopupWidget(), comparison.classes[1].name
    next(action for action in menu.actions() if action.text() == f"Label as {other}").trigger()
    menu.close()
    for place in (1, 2):
        comparison.relabel_example(place, 1)
    settle(qtbot, workspace)
    assert comparison.is_mislabelled(0)
    predicted = np.array([each.predicted for each in comparison.answers.values()])
    disputed = np.flatnonzero((predicted != predicted[0]).any(axis=0)).tolist()
    assert list(page.disputed.areas) == disputed != []

    choose_tile(page.disputed, disputed[-1])
    click(page, "Add a method")
    settle(qtbot, workspace)
    for pane, name in zip(page.panes, comparison.methods, strict=True):
        answer = comparison.classes[comparison.answers[name].predicted[disputed[-1]]]
        assert pane.explanation.story.image == comparison.episode.query[disputed[-1]]
        assert pane.verdict.text().startswith(f" {answer.name},", 1)


def test_a_prepared_episode_is_one_click_and_each_method_has_its_own_picture(qtbot, workspace):
    lab = workspace.show_tab("Lab")
    lab.images.choose(Choice("labels"))
    page = lab.pages.turn_to("Side by side")
    click(page, "A class with two modes")
    settle(qtbot, workspace)
    comparison = page.comparison
    assert page.lesson.text().startswith("Expressiveness: ")
    assert page.finding.text().endswith("Below is a typical draw.")
    assert [pane.verdict.text()[0] for pane in page.panes[:2]] == ["✗", "✓"]

    page.unlabelled.setValue(2)
    assert page.finding.text().endswith("with your changes.")
    pictures = {}
    for start in range(0, len(METHODS), 4):
        comparison.set_methods(list(METHODS)[start : start + 4])
        settle(qtbot, workspace)
        assert not comparison.problem
        for name, pane in zip(comparison.methods, page.panes, strict=False):
            view = pane.explanation
            pictures[name] = type(view.picture)
            view.picture.grab()
            assert {image for _, image in view.picture.targets} <= set(view.story.nodes)
            assert len(view.picture.targets) > 1
            if view.picture.stages:
                click(pane, "Play")
                first = view.picture.grab().toImage()
                view.stage.setValue(view.stage.maximum())
                assert view.picture.grab().toImage() != first, name
    # Methods share a picture only where they share a mechanism.
    for name in ("fomaml", "caml"):
        assert pictures.pop(name) is pictures["maml"]
    assert pictures.pop("logistic") is pictures["prototypical"]
    assert len(set(pictures.values())) == len(pictures)

    click(page, "New episode")
    assert not page.lesson.isVisible()


def test_a_study_can_be_cancelled_saved_and_acted_on(qtbot, window, workspace, truth, tmp_path):
    with workspace.session.editing() as project:
        project.label(truth)
    lab = workspace.show_tab("Lab")
    lab.images.choose(Choice("labels"))
    page = lab.pages.turn_to("Three properties")
    settle(qtbot, workspace)
    assert not page.ticks["maml"].isEnabled()
    page.episodes.setValue(1000)
    click(page, "Measure")
    qtbot.waitUntil(lambda: "(method 1 of" in page.message.heading.text(), timeout=PATIENCE)
    click(page, "Cancel")
    settle(qtbot, workspace)
    assert page.results is None

    page.ticks["auto"].setChecked(False)
    page.episodes.setValue(5)
    click(page, "Measure")
    settle(qtbot, workspace)
    assert set(page.results.study.results) == {"knn", "prototypical"}
    figure = page.results.figures[0]
    page.ticks["knn"].setChecked(False)
    assert list(figure.plot.chart.series) == ["prototypical"]
    qtbot.wait(1)
    plot_files.save(figure, tmp_path / "plot.svg")
    words = " ".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    assert "prototypical" in words
    assert "Accuracy (%)" in words
    plot_files.save(Clipped(), tmp_path / "clipped.svg")
    assert "clipPath" in (tmp_path / "clipped.svg").read_text()

    best = page.results.study.ranking[0]
    click(page, f"Use {best} in this project")
    assert project.method == best

    study, path = page.results.study, project.path
    window.close_project()
    page = window.show_project(Project.open(path)).show_tab("Lab").pages.turn_to("Three properties")
    assert page.results.study == study
    assert page.results.isVisible()
    click(page, "Delete")
    click(dialog(window, QMessageBox), "Delete")
    assert (page.results, page.stored.count()) == (None, 0)


def test_own_vectors_have_tiles_with_or_without_their_files(qtbot, window, truth, tmp_path):
    project = Project.create(tmp_path / "p.fewshot", encoder=None)
    absent = {tmp_path / f"{number}.png": "absent" for number in range(15)}
    project.add_embeddings(labels := truth | absent, np.random.default_rng(0).random((30, 8)))
    project.label(labels)
    workspace = window.show_project(project)
    (lab := workspace.show_tab("Lab")).images.choose(Choice("labels"))
    page = lab.pages.turn_to("Side by side")
    settle(qtbot, workspace)
    comparison, episode = page.comparison, page.comparison.episode
    for row, number in zip(episode.support.tolist(), episode.classes, strict=True):
        picture = comparison.picture(row).toImage()
        assert not picture.isNull()
        assert picture.allGray() == (comparison.classes[number].name == "absent")
    assert not page.scrambled.isEnabled(), "There is no encoder to read a scrambled image"


def test_the_windows_side_of_the_lab_loads_no_torch():
    script = """if True:
        import sys
        import fewshot_studio.gui.lab.tab, fewshot_studio.gui.map.view
        from fewshot_studio.lab import playground
        for name in playground.WITHOUT_TORCH:
            playground.regions(name, *playground.PRESETS["A wrong label"].points(), 8)
        assert not {"torch", "sklearn"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_episode_of_many_classes_gives_each_its_own_key_and_colour():
    classes = [Class(number, f"kind {number}", "#112233", "") for number in range(40)]
    drawn = Outline(classes, [], [], 0, False, False).classes_at([30, 12, 20])
    assert [each.name for each in drawn] == ["kind 30", "kind 12", "kind 20"]
    assert len({each.key for each in drawn}) == len({each.colour for each in drawn}) == 3


class Clipped(QWidget):
    def paintEvent(self, event):
        with QPainter(self) as painter:
            painter.setClipRect(0, 0, 5, 5)
            painter.drawEllipse(0, 0, 20, 20)
