from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import pytest

from fewshot_studio import Project
from fewshot_studio.gui import painting
from fewshot_studio.gui.explain import comparing, parts, steps
from fewshot_studio.gui.explain.view import ExplanationView
from fewshot_studio.gui.explain.why import Why
from fewshot_studio.labelling import Class
from fewshot_studio.methods import METHODS
from fewshot_studio.methods.base import Explanation
from fewshot_studio.project.insight.text_search import TextSearch
from fewshot_studio.project.library import sample
from fewshot_studio.project.library.ingest import ids_for
from fewshot_studio.project.views.explain import Story, explain
from tests.engine.support import own_project, row_of, some_of_each
from tests.engine.test_uneven_pools import drawn
from tests.gui.support import PATIENCE, click, ids_of, press, settle


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    """Three kinds of digit, as {path: name}, out of alphabetical order."""
    folder, found = tmp_path_factory.mktemp("digits"), {}
    wanted = (each for each in sample.digits() if each[0] in ("zero", "four", "seven"))
    for number, (name, picture) in enumerate(islice(wanted, 20)):
        picture.save(folder / f"{number}.png")
        found[folder / f"{number}.png"] = name
    return found


@pytest.mark.parametrize("method", METHODS)
def test_what_is_drawn_agrees_with_the_suggestion(qtbot, tmp_path, digits, method):
    view = ExplanationView(lambda image: None)
    qtbot.addWidget(view)
    with Project.create(tmp_path / "p.fewshot", sample.ENCODER, method) as project:
        project.add_images(list(digits))
        project.label(dict(list(digits.items())[8:]))
        project.embed()
        suggestions = dict(project.suggestions())
        assert len({each.label for each in suggestions.values()}) == 3
        for path, suggestion in suggestions.items():
            account = explain(project, int(ids_for(project.store, [path])[0]))
            view.tell(account)
            assert not view.grab().isNull()
            check(view, suggestion.label, project)


def check(view, answer, project):
    story, picture, labels = view.story, view.picture, project.labels()
    names = [labels[path] for path in project.store.files.paths(story.examples)]
    assert [story.class_of(place).name for place in range(len(names))] == names
    assert story.classes[story.likeliest[0]].name == answer
    if story.explanation.class_scores is not None:
        scores = picture if isinstance(picture, parts.Scores) else view.scores
        winner = min if "distance" in story.explanation.class_measure else max
        assert winner(scores.rows, key=lambda row: row[1])[0].name == answer
    if isinstance(picture, comparing.Fan):
        scores = story.explanation.example_scores
        for side, each in zip(picture.sides, story.likeliest, strict=False):
            assert {names[place] for place in side} == {story.classes[each].name}
            assert scores[side[0]] == scores[story.example_classes == each].max()
        picture.sides = [picture.sides[0][:1] * 4, picture.sides[-1][:1]]  # The widest shape.
        picture.resize(250, picture.height())
        picture.grab()
        assert all(area.left() >= 0 and area.right() <= 250 for area, _ in picture.targets)
    if isinstance(picture, comparing.Pairs):
        areas = [area for area, _ in picture.targets]
        assert areas and not any(a.intersects(b) for a, b in combinations(areas, 2))
        assert names[max((lane[0] for lane in picture.lanes), key=lambda p: p[1])[0]] == answer
    if isinstance(picture, parts.ClusterRows):
        for shown, clusters in picture.rows:
            members = [names[place] for cluster in clusters for place in cluster]
            assert members == [shown.name] * names.count(shown.name)
    if isinstance(picture, steps.Losses):
        assert len(picture.stages) == len(story.explanation.losses)


def test_the_inspector_follows_the_selection_and_the_method(qtbot, workspace, truth):
    session, why = workspace.session, workspace.inspector.findChild(Why)

    def wait_for(heading):
        qtbot.waitUntil(lambda: why.isVisible() and why.heading.text() == heading, timeout=PATIENCE)

    press(workspace.grid, "Right")  # An untouched page starts over when the method changes.
    paths = {colour: path for path, colour in truth.items()}
    for colour, path in paths.items():
        session.selection.set(ids_of(workspace, [path]))
        assert why.isHidden() or why.story.image == session.selection.current
        wait_for(f"Why the studio says {colour}")
    with session.editing() as project:
        project.set_method("knn")
    wait_for(f"Why knn says {colour}")
    assert not why.view.figures.isVisible()
    click(why, "Details")
    assert why.view.figures.isVisible()
    assert "Margin 1.00" in why.view.figures.text()
    press(workspace.grid, "Alt+W")
    assert why.visibleRegion().boundingRect().height() == why.height()
    with session.editing() as project:
        project.label({path: "violet"})
    assert why.isHidden()
    wait_for("Why knn says violet")
    session.selection.set([])
    qtbot.waitUntil(why.isHidden)


def test_the_part_that_decided_is_outlined_where_it_lies_in_the_image(qtbot, workspace, truth):
    why, picture = workspace.findChild(Why), workspace.inspector.picture
    workspace.session.selection.set(ids_of(workspace, list(truth)[:1]))
    qtbot.waitUntil(lambda: why.story is not None, timeout=PATIENCE)
    region = np.zeros((16, 16), np.float32)
    region[12, 2], region[3, 3] = 1, 0.2

    def brightness():
        drawn, spare = picture.grab().toImage(), picture.width() - 1.2 * picture.height()
        cells = np.array([(2.5, 12.5), (3.5, 3.5)]) / 16 * (1.2, 1) * picture.height()
        return [drawn.pixelColor(int(spare / 2 + x), int(y)).value() for x, y in cells]

    qtbot.waitUntil(lambda: not workspace.session.thumbnails._lacking)
    plain = brightness()
    why._show(replace(why.story, region=region))
    strong, weak = brightness()
    assert strong == plain[0] and weak < plain[1] - 20
    why.marks.click()
    assert brightness() == plain


def test_a_class_with_few_examples_is_explained_by_its_own(qtbot, tmp_path):
    project, truth = own_project(tmp_path, classes=2, count=60)
    view, (large, small) = ExplanationView(lambda image: None), sorted(set(truth.values()))
    qtbot.addWidget(view)
    with project:
        for name, count in ((large, 30), (small, 2)):
            project.label(dict.fromkeys([p for p in truth if truth[p] == name][:count], name))
        for path, suggestion in project.suggestions().items():
            view.tell(story := explain(project, int(ids_for(project.store, [path])[0])))
            told, (own, *_) = story.explanation, view.picture.sides
            assert {story.class_of(place).name for place in own} == {suggestion.label}
            assert told.example_scores[own[0]] > 0
            sums = np.bincount(story.example_classes, told.example_scores)
            np.testing.assert_allclose(sums, told.class_scores, atol=1e-4)


@pytest.mark.parametrize("method", ["auto", "siamese", "matching", "leo"])
def test_a_class_that_has_only_stand_ins_is_explained_by_them(
    qtbot, tmp_path, digits, method, monkeypatch
):
    view = ExplanationView(lambda image: None)
    qtbot.addWidget(view)
    with Project.create(tmp_path / "p.fewshot", sample.ENCODER, method) as project:
        project.add_images(list(digits))
        project.label({path: name for path, name in digits.items() if name != "zero"})
        project.embed()
        zeros = ids_for(project.store, [path for path in digits if digits[path] == "zero"])
        project.assist.sync()
        chosen = {project.add_class("zero").id: np.array([*map(project.assist.row_of, zeros[:2])])}
        monkeypatch.setattr(TextSearch, "stand_ins", lambda *_: chosen)
        account = explain(project, int(zeros[-1]))
        view.tell(account)
        view.grab()
        assert {image for _, image in view.picture.targets} & set(zeros[:2])


def test_the_last_read_of_matching_shows_the_chance_that_its_answer_has(qtbot, monkeypatch):
    reads = np.array([[0.5, 0.4999999, 1e-9]] * 2, np.float32)
    told = Explanation(np.array([1, 1e-9], np.float32), "", attention=reads)
    classes = [Class(number, name, "red", "") for number, name in enumerate("ab")]
    view, written = ExplanationView(lambda image: None), []
    qtbot.addWidget(view)
    view.tell(Story("matching", told, 9, np.arange(3), np.array([0, 0, 1]), classes))
    monkeypatch.setattr(painting, "write", lambda _, area, text, *more, **__: written.append(text))
    view.picture.grab()
    assert [text for text in written if "%" in text] == ["100%", "0%"]


def test_an_image_like_no_example_is_said_to_go_to_the_class_that_fills_the_pool(
    qtbot, window, tmp_path
):
    vectors, looks = drawn([30] * 18, 1, 0)
    project, truth = own_project(tmp_path, vectors, np.minimum(looks, 2))
    project.label(examples := some_of_each(truth, 3))
    workspace, paths = window.show_project(project), list(truth)
    why, inspector = workspace.findChild(Why), workspace.inspector
    workspace.run("ask.browse")
    settle(qtbot, workspace)
    strange = np.setdiff1d(looks, [looks[row_of(path)] for path in examples])[0]
    for look in (strange, 0):
        [image] = ids_of(workspace, [paths[np.flatnonzero(looks == look)[-1]]])
        workspace.session.selection.set([image])
        qtbot.waitUntil(lambda i=image: bool(why.story and why.story.image == i), timeout=PATIENCE)
        assert why.by_default.isVisible() == (look == strange)
        assert (len(inspector.nearest.examples) < 3) == (look == strange)
