from itertools import islice

import numpy as np
import pytest

from fewshot_studio import Project
from fewshot_studio.gui.explain.feature import Why, story_of
from fewshot_studio.gui.explain.view import ExplanationView
from fewshot_studio.methods import METHODS
from fewshot_studio.project.insight.explain import explain
from fewshot_studio.project.library import sample
from fewshot_studio.project.library.ingest import ids_for
from tests.gui.support import PATIENCE, ids_of, press

SHOWN = {
    "auto": {"example_scores", "class_scores"},
    "knn": {"example_scores"},
    "siamese": {"example_scores", "class_scores"},
    "matching": {"example_scores"},
    "prototypical": {"class_scores"},
    "relation": {"class_scores"},
    "imp": {"clusters", "class_scores"},
    "gnn": {"example_scores", "class_scores"},
    "black-box": {"example_scores", "class_scores"},
    "maml": {"losses", "class_scores"},
    "fomaml": {"losses", "class_scores"},
    "caml": {"losses", "class_scores"},
    "leo": {"losses", "latent_path", "class_scores"},
    "logistic": {"example_scores", "class_scores"},
}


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
            assert {name for name, part in view.parts.items() if not part.isHidden()} == SHOWN[
                method
            ]
            check(view, method, suggestion.label, project)
        assert not view.grab().isNull()


def check(view, method, answer, project):
    story, parts = view.story, view.parts
    labels = project.labels()
    names = [labels[path] for path in project.store.files.paths(story.examples)]
    assert story.classes[story.likeliest[0]].name == answer
    if scores := parts.get("class_scores"):
        winner = min if "distance" in story.explanation.class_measure else max
        assert winner(scores.rows, key=lambda row: row[1])[0].name == answer
    if fan := parts.get("example_scores"):
        scores = story.explanation.example_scores
        assert fan.edges[0][1] == scores.max()
        assert all(story.class_of(place).name == names[place] for place, _ in fan.edges)
        favoured = max(names, key=lambda name: scores[np.array(names) == name].sum())
        if method == "siamese":
            assert names[fan.edges[0][0]] == answer
        elif method in ("knn", "matching"):
            assert favoured == answer
        elif method != "logistic":  # Another class's example may count for the answer there.
            # These have later layers or unlabelled images, and must say when those decided.
            assert view.summary.text().endswith(f"favour {favoured}.") == (favoured != answer)
    if clusters := parts.get("clusters"):
        for shown, groups in clusters.rows:
            members = [names[place] for group in groups for place in group]
            assert members == [shown.name] * names.count(shown.name)
    if plot := parts.get("losses"):
        np.testing.assert_array_equal(plot.curve.yData, story.explanation.losses)
        assert plot.curve.yData[-1] < plot.curve.yData[0]
    if plot := parts.get("latent_path"):
        path = plot.paths[answer]
        assert len(path.xData) == len(story.explanation.losses)
        assert (path.xData[0], path.yData[0]) == (0, 0) != (path.xData[-1], path.yData[-1])


def test_the_inspector_follows_the_selection_and_the_method(qtbot, workspace, truth):
    session, why = workspace.session, workspace.inspector.findChild(Why)

    def wait_for(heading):
        qtbot.waitUntil(lambda: why.isVisible() and why.heading.text() == heading, timeout=PATIENCE)

    press(workspace.grid, "Right")  # An untouched page starts over when the method changes.
    paths = {colour: path for path, colour in truth.items()}
    for colour, path in paths.items():
        session.selection.set(ids_of(workspace, [path]))
        wait_for(f"Why auto says {colour}")
    with session.editing() as project:
        project.set_method("knn")
    wait_for(f"Why knn says {colour}")
    assert why.view.parts["class_scores"].isHidden()
    press(workspace.grid, "Alt+W")
    assert why.visibleRegion().boundingRect().height() == why.height()
    session.selection.set([])
    qtbot.waitUntil(why.isHidden)
