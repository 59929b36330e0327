"""What a tile shows is what is saved. None of this needs Qt."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from fewshot_studio import Project
from fewshot_studio.errors import InputError
from fewshot_studio.labelling import Aside, Standing
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.labelling.page import NO_PROPOSAL, UNLIKE_ANY, Page
from fewshot_studio.labelling.questions import Question
from fewshot_studio.labelling.units import Units

ANT, BEE, COW = 1, 2, 3
TILES = np.arange(3, 9)


class Screen:
    """Images 1 to 10, of which 1 is an ant and 2 a bee. The engine's guesses are set by hand."""

    def __init__(self, project):
        self.project, self.units, self.tags = project, None, project.store.tags
        self.novel = np.zeros(11, bool)
        self.outlook = SimpleNamespace(best=np.full(11, ANT), is_novel=self.novel.__getitem__)

    @property
    def catalog(self):
        return self.project.store.catalog

    def show(self, **terms):
        self.page = Page(self, Question(TILES, **terms))
        return self.draw()

    def draw(self):
        self.page.show(TILES, TILES)
        return self.page.proposals(TILES).tolist()

    def answer(self, verb, tiles, name=None):
        self.project.decide(decision := self.page.decision(verb, tiles, name))
        self.page.note(tiles, decision)

    def saved(self, ids=TILES):
        return self.catalog.class_id[ids].tolist(), self.catalog.standing[ids].tolist()


@pytest.fixture
def screen(tmp_path):
    with Project.create(tmp_path / "p.fewshot", None, keep_backups=False) as project:
        project.add_embeddings([tmp_path / f"{n}.png" for n in range(1, 11)], np.eye(10))
        project.label({tmp_path / "1.png": "ant", tmp_path / "2.png": "bee"})
        yield Screen(project)


def test_a_correction_does_not_change_the_tiles_that_were_checked(screen):
    screen.show()
    screen.answer(Verb.NAME, [3], "bee")
    screen.outlook.best[:] = BEE
    assert screen.draw() == [BEE, *[ANT] * 5]
    assert screen.page.rivals([4]) == BEE
    screen.answer(Verb.AGREE, TILES)
    assert screen.saved() == ([BEE, *[ANT] * 5], [Standing.LABEL, *[Standing.CONFIRMED] * 5])


def test_tiles_that_a_new_class_changes_need_another_look(screen):
    screen.novel[4] = True
    assert screen.show()[1] == UNLIKE_ANY
    screen.answer(Verb.NAME, [3], "cow")
    screen.draw()  # The engine has not answered yet.
    screen.outlook.best[3:6], screen.novel[4] = COW, False
    assert screen.draw() == [COW] * 3 + [ANT] * 3
    screen.answer(Verb.AGREE, TILES)
    assert screen.saved()[0] == [COW, -1, -1, ANT, ANT, ANT]
    screen.answer(Verb.AGREE, TILES)
    assert screen.saved()[0] == [COW] * 3 + [ANT] * 3


def test_a_class_that_is_not_on_show_is_never_written(screen):
    screen.novel[3] = True
    screen.show()
    screen.answer(Verb.SKIP, [4])
    for tiles in ([3], [4], [3, 4]):
        screen.answer(Verb.AGREE, tiles)
    assert screen.saved([3, 4])[0] == [-1, -1]
    assert screen.project.undo() == "Skip 1 image"


def test_how_far_a_class_was_checked_follows_from_what_was_seen(screen):
    screen.show()
    screen.answer(Verb.AGREE, [3])
    screen.answer(Verb.AGREE, [2, 3, 4, 9])
    screen.answer(Verb.NAME, [2, 10], "bee")
    label, confirmed = Standing.LABEL, Standing.CONFIRMED
    assert screen.saved([2, 3, 4, 9, 10])[1] == [
        *(label, label, confirmed),
        *(Standing.ACCEPTED, confirmed),
    ]


def test_a_blind_check_shows_nothing_and_cannot_be_skipped(screen):
    screen.project.decide(Decision(Verb.NAME, [3], "ant", at_once=True))
    assert screen.show(blind=True) == [NO_PROPOSAL] * 6
    for verb in (Verb.SKIP, Verb.AGREE, Verb.ACCEPT):
        with pytest.raises(InputError, match="needs an answer"):
            screen.page.decision(verb, [3])
    screen.answer(Verb.NO_CLASS, [3])
    assert screen.catalog.aside[3] == Aside.NO_CLASS


def test_a_unit_takes_one_answer_and_a_single_frame_can_differ(screen):
    key = np.full(11, -1)
    key[3:6] = 0
    screen.units = Units.sharing(key, np.arange(11))
    screen.project.decide(Decision(Verb.NAME, [5], "bee"))
    screen.show()
    assert screen.page.tiles(TILES).tolist() == [3, 6, 7, 8]
    for shown, marks in ((ANT, ["+ bee"]), (BEE, [])):
        assert screen.page.marks(TILES[:1], screen.project.store, np.array([shown])) == [marks]
    screen.answer(Verb.AGREE, [3])
    assert screen.saved([3, 4, 5]) == ([ANT, ANT, BEE], [Standing.LABEL] * 3)
    screen.answer(Verb.NAME, [3], "ant")
    assert screen.saved([3, 4, 5])[0] == [ANT, ANT, BEE]
    screen.answer(Verb.NAME, [3], "cow")
    assert screen.saved([3, 4, 5])[0] == [COW, COW, BEE]
    screen.answer(Verb.CLEAR, [3])
    assert screen.saved([3, 4, 5])[0] == [-1] * 3


def test_a_units_tile_shows_the_animal_and_not_its_empty_first_frame(screen):
    screen.units = Units.sharing(np.where(np.isin(np.arange(11), [3, 4, 5]), 0, -1), np.arange(11))
    screen.project.decide(Decision(Verb.NAME, [3, 4, 5], "empty"))
    screen.show(is_list=True)
    assert screen.page.tiles(TILES).tolist() == [3, 6, 7, 8]
    screen.project.decide(Decision(Verb.NAME, [4], "bee"))
    assert screen.page.proposals(screen.page.tiles(TILES))[0] == BEE


def test_a_tag_question_takes_its_proposals_and_leaves_classes_alone(screen, tmp_path):
    screen.project.tag("wet", {tmp_path / "1.png": True})
    screen.show(tag="wet", chances=np.float32([0.9, 0.9, 0.1, 0.1, np.nan, 0.6]))
    tags = screen.project.store.tags
    for tile in (3, 5):
        screen.project.decide(turned := screen.page.tag_decision("wet", [tile]))
        screen.page.note([tile], turned)
    screen.answer(Verb.AGREE, TILES)
    assert tags.said("wet")[TILES].tolist() == [0, 1, 1, 0, 0, 1]
    assert screen.saved()[0] == [-1] * 6


def test_a_tag_page_saves_what_it_shows_and_changes_no_class_unseen(screen, tmp_path):
    screen.project.decide(Decision(Verb.NAME, [4, 5], "ant"))
    screen.project.tag("wet", {tmp_path / "4.png": True})
    screen.show(tag="wet", chances=np.full(6, 0.9, np.float32))
    screen.project.tag("wet", {tmp_path / "3.png": False})  # As the menu, a drop or redo does.
    for tile, verb in {4: Verb.CLEAR, 5: Verb.NO_CLASS, 6: Verb.SKIP, 7: Verb.ACCEPT}.items():
        screen.answer(verb, [tile])
    screen.answer(Verb.NAME, [8], "bee")
    screen.answer(Verb.AGREE, TILES)
    assert screen.tags.said("wet")[TILES].tolist() == [0, -1, 0, -1, 1, 1]
    assert screen.saved()[0] == [-1, ANT, ANT, -1, -1, BEE]
    assert not screen.catalog.aside.any(where=screen.catalog.present)


def test_the_core_runs_without_qt(tmp_path):
    script = """
import sys, numpy
sys.modules["PySide6"] = None
from fewshot_studio import Project
from fewshot_studio.labelling.questions.look_alikes import LookAlikes
from fewshot_studio.progress import ignore_progress
from fewshot_studio.tasks.asking import Request, look
with Project.create(sys.argv[1], None, keep_backups=False) as project:
    noise = numpy.random.default_rng(0).normal(0, 0.1, (60, 8))
    project.add_embeddings([f"{n}.png" for n in range(60)], numpy.eye(8)[:2].repeat(30, 0) + noise)
    request = Request(LookAlikes(), [], False, True)
    print(len(look(project, ignore_progress, request).question.images))
"""
    command = [sys.executable, "-c", script, tmp_path / "p.fewshot"]
    assert 4 <= int(subprocess.run(command, capture_output=True, check=True).stdout) <= 30


def test_no_class_is_dealt_a_letter(screen):
    """Typing a new name that begins with it would label with that class."""
    for number in range(16):
        screen.project.add_class(f"class {number}")
    assert "".join(each.key for each in screen.project.classes()) == "1234567890"


def test_a_check_on_a_stacks_hidden_image_leaves_the_label_on_its_top(screen):
    screen.units = Units.alone(11).joined([[3, 4, 5]])
    screen.show()
    screen.answer(Verb.NAME, [3], "bee")
    assert screen.saved([3, 4, 5]) == ([BEE] * 3, [Standing.LABEL, *[Standing.CONFIRMED] * 2])
    page = Page(screen, Question(np.array([4]), blind=True, audit=1))
    assert sorted(page.decision(Verb.NAME, [4], "ant").images) == [4, 5]
