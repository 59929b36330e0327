from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from fewshot_studio import Project
from fewshot_studio.gui.explain import comparing, parts, steps
from fewshot_studio.gui.explain.view import ExplanationView
from fewshot_studio.gui.explain.why import Why, story_of
from fewshot_studio.methods import METHODS
from fewshot_studio.project.library import sample
from fewshot_studio.project.library.ingest import ids_for
from fewshot_studio.project.views.explain import explain
from tests.gui.support import PATIENCE, click, ids_of, press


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
    view = ExplanationView()
    qtbot.addWidget(view)
    with Project.create(tmp_path / "p.fewshot", sample.ENCODER, method) as project:
        project.add_images(list(digits))
        project.label(dict(list(digits.items())[8:]))
        project.embed()
        suggestions = dict(project.suggestions())
        assert len({each.label for each in suggestions.values()}) == 3
        for path, suggestion in suggestions.items():
            account = explain(project, int(ids_for(project.store, [path])[0]))
            view.tell(story_of(account, project.store.catalog.classes, lambda image: None))
            check(view, suggestion.label, project)
            assert not view.grab().isNull()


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
        assert picture.edges[0][1] == story.explanation.example_scores.max()
    if isinstance(picture, comparing.Pairs):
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
        assert why.isHidden() or why.account.image == session.selection.current
        wait_for(f"Why auto says {colour}")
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
    qtbot.waitUntil(lambda: why.account is not None, timeout=PATIENCE)
    region = np.zeros((16, 16), np.float32)
    region[12, 2], region[3, 3] = 1, 0.2

    def brightness():
        drawn, spare = picture.grab().toImage(), picture.width() - 1.2 * picture.height()
        cells = np.array([(2.5, 12.5), (3.5, 3.5)]) / 16 * (1.2, 1) * picture.height()
        return [drawn.pixelColor(int(spare / 2 + x), int(y)).value() for x, y in cells]

    qtbot.waitUntil(lambda: not workspace.session.thumbnails._lacking)
    plain = brightness()
    why._show(replace(why.account, region=region))
    strong, weak = brightness()
    assert strong == plain[0] and weak < plain[1] - 20
    why.marks.click()
    assert brightness() == plain
