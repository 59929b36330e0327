"""The guide's questions, as the window gets them."""

import numpy as np

from fewshot_studio import Project
from fewshot_studio.labelling import Standing
from fewshot_studio.labelling.audit import flow
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.labelling.questions.guided import Guided
from tests.engine.support import own_project
from tests.support import write_mixed_folder


def test_pages_hold_present_guesses_and_a_check_of_one_says_why(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    monkeypatch.setattr(flow, "random_source", lambda: random)
    project, truth = own_project(tmp_path, classes=6, count=50, spread=2.2)
    names, pages = np.array(["", *truth.values()]), 0
    while not (question := Guided().ask(project, np.zeros(0, np.int64))).blind:
        if question.proposals is not None:
            pages += 1
            is_open = project.store.catalog.remaining[question.images]
            best = project.assist.outlook_at(question.images).best
            assert (question.proposals == best)[is_open].all()
        for name in set(names[question.images].tolist()):
            ids = question.images[names[question.images] == name]
            project.decide(Decision(Verb.NAME, ids, name, at_once=True, audit=question.audit))
    assert pages > 5

    for is_confirmed in (True, False):
        [image] = question.images
        while (project.store.catalog.standing[image] == Standing.CONFIRMED) != is_confirmed:
            project.decide(Decision(Verb.NAME, [image], str(names[image]), audit=question.audit))
            [image] = (question := Guided().ask(project, np.zeros(0, np.int64))).images
        assert ("confirmed in bulk" in question.reason) == is_confirmed


def test_the_first_page_shows_the_images_that_are_read_first(tmp_path):
    with Project.create(tmp_path / "p.fewshot", encoder="pixels") as project:
        project.add_images(list(write_mixed_folder(tmp_path / "images", count=15)))
        shown = Guided().ask(project, np.zeros(0, np.int64)).images
        in_line = project.embedder._lacking("pixels", "pixels", [])
        assert len(shown) == 6 and shown.tolist() == in_line[:6].tolist()
