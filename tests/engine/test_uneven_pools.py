"""Pools whose classes differ in size, and pools of which most or all is labelled."""

import numpy as np
import pytest

from benchmarks.pools import Sorted
from benchmarks.suggestions import Trial
from fewshot_studio.engine import review
from fewshot_studio.engine.engine import Engine
from fewshot_studio.methods.auto import Auto
from tests.engine.test_hard_pools import accuracy, first_of_each, taught


def drawn(sizes, spread, seed, width=64):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    vectors = rng.normal(size=(len(sizes), width))[truth]
    return (vectors + spread * rng.normal(size=vectors.shape)).astype(np.float32), truth


def test_as_many_examples_of_each_class_do_not_make_the_classes_even():
    sizes, found = [300, 200, 100, 40, 30, 20], []
    for seed in range(6):
        vectors, truth = drawn(sizes, 3, seed)
        engine = taught(Engine.of(vectors), rows := first_of_each(truth, 8), truth[rows])
        found.append(accuracy(engine, truth))
    assert np.mean(found) > 0.6


def test_the_last_images_are_not_pushed_into_the_rare_classes():
    right = []
    for seed in range(8):
        vectors, truth = drawn([36, 30, 20, 8, 6], 2.5, seed)
        right.append(accuracy(taught(Engine.of(vectors), np.arange(85), truth[:85]), truth))
    assert np.mean(right) > 0.8


@pytest.mark.parametrize(("sizes", "done"), [([150] * 2, 1), ([100] * 3, 1), ([60] * 5, 4)])
def test_classes_that_were_labelled_first_do_not_swallow_the_rest(sizes, done):
    right = []
    for seed in range(6):
        vectors, truth = drawn(sizes, 2.2, seed)
        rows = np.union1d(first_of_each(truth, 3), np.flatnonzero(truth < done))
        right.append(accuracy(taught(Engine.of(vectors), rows, truth[rows]), truth))
    assert np.mean(right) > 0.7


def test_labels_that_mean_nothing_do_not_foretell_themselves_in_a_wholly_labelled_pool():
    vectors, truth = drawn([3] * 6, 100, 0)
    engine = taught(Engine.of(vectors), np.arange(18), truth)
    assert engine.judge.agreement() < 0.5


def test_mistakes_are_found_in_a_wholly_labelled_uneven_pool():
    found = []
    for seed in range(10):
        vectors, truth = drawn([28, 22, 14, 6, 5, 5], 2, seed)
        truth[:8] = (truth[:8] + np.arange(8) % 5 + 1) % 6
        check = review.cross_check(taught(Engine.of(vectors), np.arange(80), truth))
        found.append(np.mean(check.rows[:8] < 8))
    assert np.mean(found) > 0.8


def test_examples_of_many_classes_and_no_pool_give_an_honest_confidence():
    vectors, truth = drawn([20] * 80, 2, 0)
    rows = first_of_each(truth, 3)
    chances = Auto().fit(vectors[rows], truth[rows]).predict_proba(np.delete(vectors, rows, 0))
    right = chances.argmax(axis=1) == np.delete(truth, rows)
    assert abs(chances.max(axis=1).mean() - right.mean()) < 0.08


def test_a_large_class_with_few_examples_is_less_novel_than_an_unknown_one():
    ahead = []
    for seed in range(4):
        vectors, truth = drawn([200, 120, *[30] * 20], 1.5, seed)
        rows = first_of_each(truth, 3)[:-12]
        novelty = taught(Engine.of(vectors), rows, truth[rows]).outlook().novelty
        ahead.append(np.mean(novelty[truth >= 18, None] > novelty[truth < 2]))
    assert np.mean(ahead) > 0.8


def test_large_classes_among_many_small_ones_are_not_unlike_any_class():
    flagged = []
    for seed in range(4):
        vectors, truth = drawn([300, 200, 150, *[8] * 77], 1.6, seed)
        engine = taught(
            Engine.of(vectors, classes=80), rows := first_of_each(truth, 3), truth[rows]
        )
        flagged.append(engine.outlook().is_novel(slice(None))[engine.is_open].mean())
    assert np.mean(flagged) < 0.05


def test_classes_with_one_example_beside_well_taught_ones_are_not_unlike_any_class():
    vectors, truth = drawn([60] * 8, 1.5, 0)
    rows = np.union1d(first_of_each(truth, 1), first_of_each(truth, 20)[:80])
    engine = taught(Engine.of(vectors), rows, truth[rows])
    assert engine.outlook().is_novel(slice(None))[engine.is_open].mean() < 0.05


@pytest.mark.parametrize("row", [0, 299])
@pytest.mark.parametrize("factor", [30, 1e6])
def test_one_far_out_vector_does_not_spoil_the_rest(row, factor):
    vectors, truth = drawn([60] * 5, 1.5, 0)
    vectors[row] *= factor
    engine = taught(Engine.of(vectors), rows := np.arange(20), truth[rows])
    assert accuracy(engine, truth) > 0.95 and review.estimate(engine).accuracy > 0.85
    alone = Auto().fit(vectors[rows], truth[rows]).predict_proba(vectors)
    assert np.mean(alone.argmax(axis=1) == truth) > 0.9


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_one_example_of_each_class_is_no_sign_of_errors(is_shuffled):
    vectors, truth = drawn([15] * 80, 0.9, 0)
    rows = np.union1d(first_of_each(truth, 1), np.arange(1190, 1200))
    classes = np.random.default_rng(0).permutation(truth[rows]) if is_shuffled else truth[rows]
    engine = taught(Engine.of(vectors, classes=80), rows, classes)
    estimate = review.estimate(engine)
    assert estimate.measured and abs(estimate.accuracy - accuracy(engine, truth)) < 0.1


@pytest.mark.parametrize("sizes", [[300, 20], [300, 20, 20, 20]])
def test_labels_that_are_mostly_of_one_class_do_not_pass_for_noise(sizes):
    errors = []
    for seed in range(6):
        vectors, truth = drawn(sizes, 2, seed)
        rows = first_of_each(truth, 3)
        [engine] = Trial(Sorted(vectors, truth)).queued([len(rows) + 32], 4, rows).values()
        errors.append(abs(review.estimate(engine).accuracy - accuracy(engine, truth)))
    assert np.mean(errors) < 0.05


def anything_else(seed):
    """Two rare classes, and one of sixteen looks that have nothing in common."""
    vectors, looks = drawn([30] * 18, 1, seed)
    return vectors, np.minimum(looks, 2)


@pytest.mark.parametrize("pages", [0, 2])
def test_a_class_for_anything_else_gets_the_looks_that_have_no_example(pages):
    right, found = [], []
    for seed in range(6):
        trial = Trial(Sorted(*anything_else(seed)))
        engine = trial.paged(first_of_each(trial.truth, 3), [2] * pages)
        right.append(trial.right(engine).mean())
        found.append(np.mean((engine.outlook().best == trial.truth)[trial.truth < 2]))
    assert np.mean(right) > 0.9 and np.mean(found) > 0.95


def test_neither_of_two_large_classes_is_taken_to_fill_the_pool():
    right = []
    for seed in range(6):
        (vectors, truth), rng = drawn([400, 20, 20], 0.7, seed), np.random.default_rng(seed + 50)
        truth[(truth == 0) & (rng.random(440) < 0.5)] = 3
        vectors[truth == 3] += 0.4 * rng.normal(size=64).astype(np.float32)
        engine = taught(Engine.of(vectors), rows := first_of_each(truth, 3), truth[rows])
        right.append(accuracy(engine, truth))
    assert np.mean(right) > 0.8


@pytest.mark.parametrize("sizes", [[400, 20], [200, 200]])
def test_answers_along_the_border_of_two_easy_classes_do_not_pass_for_noise(sizes):
    for seed in range(8):
        trial = Trial(pool := Sorted(*drawn(sizes, 2, seed)))
        [engine] = trial.queued([18], 4, pool.examples(3, np.random.default_rng(seed))).values()
        assert review.estimate(engine).accuracy > trial.right(engine).mean() - 0.25


def test_the_estimate_holds_for_very_many_classes():
    vectors, truth = drawn([12] * 600, 1.4, 0)
    engine = taught(Engine.of(vectors, classes=600), rows := first_of_each(truth, 3), truth[rows])
    assert abs(review.estimate(engine).accuracy - accuracy(engine, truth)) < 0.05
