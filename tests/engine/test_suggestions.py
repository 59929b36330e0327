import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot_studio.encoders import text
from fewshot_studio.engine.duplicates import near_duplicates
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import UNLABELLED, Labels
from fewshot_studio.engine.look_alikes import look_alikes
from fewshot_studio.errors import InputError
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.project.library.ingest import ids_for
from fewshot_studio.project.views import browse
from tests.engine.support import captioned_project, colour_words, own_project, some_of_each
from tests.support import clusters


def accuracy(project, truth):
    return np.mean([each.label == truth[path] for path, each in project.suggestions().items()])


def answer_queue(project, truth, count):
    project.label({path: truth[path] for path in project.next_to_label(count)})


def test_the_queue_finds_every_class_from_nothing_even_a_rare_one(tmp_path):
    vectors, classes = clusters(classes=5, count=200)
    keep = np.arange(1000) % 200 < np.array([200, 200, 60, 20, 6])[classes]
    project, truth = own_project(tmp_path, vectors[keep], classes[keep])
    with project:
        assert len(project.suggestions()) == 0
        answer_queue(project, truth, 5)
        answer_queue(project, truth, 5)
        assert len(project.classes()) == 5
        assert accuracy(project, truth) > 0.99


def test_skipped_and_classless_images_leave_the_queue(tmp_path):
    project, truth = own_project(tmp_path, classes=3, count=10)
    with project:
        project.label(labels := some_of_each(truth, 1))
        skipped, classless = project.next_to_label(2)
        project.skip(skipped)
        project.mark_no_class(classless)
        queue = project.next_to_label(500)
        assert sorted(queue) == sorted(truth.keys() - {skipped, classless, *labels})
        assert skipped in project.suggestions() and classless not in project.suggestions()


def test_a_class_may_have_several_looks_and_later_images_are_predicted(tmp_path):
    vectors, looks = clusters(classes=6, count=40)
    project, truth = own_project(tmp_path, vectors[::2], looks[::2] % 2)
    with project:
        answer_queue(project, truth, 8)
        assert accuracy(project, truth) == 1
        later = {tmp_path / f"new-{n}.jpg": name for n, name in enumerate(truth.values())}
        project.add_embeddings(later, vectors[1::2])
        assert later.keys() <= project.suggestions().keys()
        assert accuracy(project, truth | later) == 1


@pytest.mark.parametrize(
    ("width", "spread", "scale"), [(16, 1.2, 1e-3), (128, 3.3, 1e3), (1200, 6, 1e-3)]
)
def test_confidence_is_honest_on_vectors_of_any_width_and_scale(tmp_path, width, spread, scale):
    vectors, classes = clusters(classes=5, count=80, width=width, spread=spread)
    project, truth = own_project(tmp_path, scale * (vectors + 5), classes)
    with project:
        for _ in range(6):
            answer_queue(project, truth, 5)
        estimate, right = project.assist.accuracy(), accuracy(project, truth)
        assert abs(estimate.accuracy - right) < 0.15 and right > 0.6
        assert project.assist.learning_curve()[-1] == estimate


def test_confidence_margin_and_entropy_come_from_the_probabilities(tmp_path):
    project, truth = own_project(tmp_path, spread=2)
    with project:
        project.label(some_of_each(truth, 3))
        path, suggestion = next(iter(project.suggestions().items()))
        found = project.assist.probabilities(path)
        chances = np.sort([*found.values()])
        assert suggestion.label == max(found, key=found.get)
        expected = chances[-1], chances[-1] - chances[-2], -chances @ np.log2(chances)
        figures = suggestion.confidence, suggestion.margin, suggestion.entropy
        assert figures == pytest.approx(expected, abs=1e-4)


def test_noise_is_called_poor(tmp_path):
    project, truth = own_project(tmp_path, count=100, spread=100)
    with project:
        project.label(some_of_each(truth, 15))
        assert project.assist.accuracy().poor


def test_an_unlabelled_class_is_novel_and_forms_a_possible_class(tmp_path):
    project, truth = own_project(tmp_path)
    with project:
        project.label(some_of_each(truth, 3, ["ant", "bee", "cow"]))
        novel = {path for path, each in project.suggestions().items() if each.novelty > 0.5}
        assert novel == {path for path in truth if truth[path] == "dog"}
        groups = project.assist.possible_classes()
        assert groups and all(set(group) <= novel for group in groups)


def test_groups_are_pure_disjoint_and_unlabelled(tmp_path):
    project, truth = own_project(tmp_path)
    with project:
        project.label(labels := some_of_each(truth, 1, ["ant"]))
        groups = project.assist.groups()
        members = [path for group in groups for path in group]
        assert len(members) == len(set(members) - set(labels)) > 120
        assert all(len({truth[path] for path in group}) == 1 for group in groups)


def test_near_duplicates_are_found_across_the_leaves_of_a_large_pool():
    vectors = np.random.default_rng(0).normal(size=(4000, 64)).astype(np.float32)
    vectors[-100:] = vectors[:100] + 0.03 * vectors[100:200]
    stacks = {tuple(stack.tolist()) for stack in near_duplicates(vectors)}
    assert stacks == {(row, row + 3900) for row in range(100)}


def test_flipped_labels_are_the_likely_mistakes_until_kept(tmp_path):
    project, truth = own_project(tmp_path)
    with project:
        flipped = list(truth)[:3]
        project.label(some_of_each(truth, 10) | dict.fromkeys(flipped, "dog"))
        found = project.assist.likely_mistakes()
        assert {(m.path, m.label, m.suggested) for m in found} == {
            (p, "dog", "ant") for p in flipped
        }
        assert {truth[path] for path in found[0].evidence} == {"ant"}
        assert set(project.assist.confusion()["dog", "ant"]) == set(flipped)
        project.assist.keep_labels(flipped[:2])
        assert [each.path for each in project.assist.likely_mistakes()] == flipped[2:]


def test_accepted_images_are_never_learnt_from(tmp_path):
    project, truth = own_project(tmp_path, spread=2)
    with project:
        project.label(some_of_each(truth, 2))
        before = dict(project.suggestions().items())
        project.decide(Decision(Verb.ACCEPT, ids_for(project.store, list(before)[:60]), shown=4))
        assert dict(project.suggestions().items()) == dict(list(before.items())[60:])


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_new_vectors_are_judged_like_the_pool_without_joining_it(tmp_path, method):
    project, truth = own_project(tmp_path, spread=2)
    with project:
        project.set_method(method)
        project.label(some_of_each(truth, 5))
        engine = project.assist.sync()
        new = engine.outlook_of(engine.vectors(np.arange(30)))
        for name in ("best", "confidence", "novelty", "margin", "entropy"):
            expected = getattr(engine.outlook(), name)[:30]
            assert getattr(new, name) == pytest.approx(expected, abs=1e-3)


@given(st.integers(1, 12), st.integers(1, 5), st.integers(1, 3), st.integers(0, 99))
def test_tiny_and_repetitive_pools_give_sound_answers(count, width, distinct, seed):
    rng = np.random.default_rng(seed)
    engine = Engine.of(rng.integers(distinct, size=(count, width)).astype(np.float32))
    engine = engine.with_labels(Labels(labels := rng.integers(-4, 3, count)))
    outlook = engine.outlook()
    for shares in (outlook.confidence, outlook.margin, outlook.novelty):
        assert ((shares >= 0) & (shares <= 1)).all()
    assert sorted(engine.queue(20)) == np.flatnonzero(labels == UNLABELLED).tolist()
    assert all((labels[rows] == UNLABELLED).all() for rows in look_alikes(engine, 3))


def test_every_order_shows_each_image_once_and_sorts_by_its_figure(tmp_path):
    project, truth = own_project(tmp_path, spread=2)
    with project:
        project.label(some_of_each(truth, 2))
        outlook = project.assist.outlook()
        orders = {
            order: browse.arrange(project, browse.View(order=order, like=9), outlook)[0]
            for order in browse.ORDERS
        }
        remaining = np.flatnonzero(project.store.catalog.remaining).tolist()
        assert all(sorted(ids) == remaining for ids in orders.values())
        assert (np.diff(outlook.confidence[orders["Most confident"]]) <= 0).all()
        assert (np.diff(outlook.confidence[orders["Least confident"]]) >= 0).all()
        assert (np.diff(project.assist.likeness(9)[orders["Most alike"]]) <= 0).all()
        assert project.store.files.paths(orders["Label next"][:10]) == project.next_to_label(10)


def test_text_searches_and_class_names_stand_in_for_examples(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "embed_text", colour_words)
    project, truth = captioned_project(tmp_path)
    with project:
        assert {truth[path] for path in project.assist.search("a blue thing", 8)} == {"blue"}
        for name in ("red", "green", "blue"):
            project.add_class(name)
        assert len(project.suggestions()) == 24 and accuracy(project, truth) == 1
        assert project.labels() == {}


def test_text_needs_an_encoder_that_reads_it(tmp_path):
    project, _ = own_project(tmp_path)
    with project, pytest.raises(InputError, match="siglip-base"):
        project.assist.search("a dog")
