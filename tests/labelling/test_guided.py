"""The guide's questions, as the window gets them."""

import numpy as np

from fewshot_studio.labelling import Standing
from fewshot_studio.labelling.audit import flow
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.labelling.questions.guided import Guided
from tests.engine.support import own_project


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
