"""Examples that are no fair sample of the pool: all of one look, or of only some classes."""

import numpy as np

from benchmarks.pools import Sorted
from benchmarks.suggestions import Trial
from fewshot_studio.engine import review
from fewshot_studio.engine.engine import Engine
from tests.engine.test_hard_pools import accuracy, first_of_each, taught
from tests.engine.test_uneven_pools import drawn
from tests.support import clusters


def scenes(seed):
    """Four classes of ten scenes, each shot ten times in a row."""
    rng, scene = np.random.default_rng(seed), np.arange(400) // 10
    vectors = rng.normal(size=(4, 64))[scene // 10] + 1.5 * rng.normal(size=(40, 64))[scene]
    return (vectors + rng.normal(size=vectors.shape)).astype(np.float32), scene // 10


def test_the_first_files_of_each_class_do_not_make_its_other_scenes_unlike_any_class():
    flagged = []
    for seed in range(4):
        vectors, truth = scenes(seed)
        engine = taught(Engine.of(vectors), rows := first_of_each(truth, 5), truth[rows])
        flagged.append(engine.outlook().is_novel(slice(None))[engine.is_open].mean())
    assert np.mean(flagged) < 0.1


def test_the_interval_is_wider_for_examples_of_one_scene_than_for_random_ones():
    vectors, truth = scenes(0)
    blank, order = Engine.of(vectors), np.random.default_rng(0).permutation(400)
    alike, fair = (
        taught(blank, rows, truth[rows])
        for rows in (first_of_each(truth, 5), order[first_of_each(truth[order], 5)])
    )
    narrow, wide = review.estimate(fair), review.estimate(alike)
    assert wide.low <= accuracy(alike, truth) <= wide.high
    assert wide.high - wide.low > 1.5 * (narrow.high - narrow.low)


def test_images_of_classes_with_no_example_are_flagged_and_count_as_wrong():
    vectors, truth = clusters(classes=4, count=100, width=64, spread=1)
    rows = first_of_each(truth, 15)[:30]
    engine = taught(Engine.of(vectors), rows, truth[rows])
    assert engine.outlook().is_novel(truth >= 2).mean() > 0.9
    assert abs(review.estimate(engine).accuracy - accuracy(engine, truth)) < 0.1


def test_the_interval_allows_for_unfound_classes_that_are_too_near_to_be_flagged():
    inside = []
    for seed in range(6):
        vectors, truth = drawn([100] * 6, 3.5, seed)
        rows = first_of_each(truth, 15)[:45]
        engine = taught(Engine.of(vectors), rows, truth[rows])
        found, right = review.estimate(engine), accuracy(engine, truth)
        assert found.accuracy > right + 0.1
        inside.append(found.low <= right <= found.high)
    assert sum(inside) >= 4


def test_what_is_left_after_the_surest_pages_of_every_class_is_not_unlike_any_class():
    flagged = []
    for seed in range(4):
        (vectors, truth), rng = drawn([100] * 4, 1, seed), np.random.default_rng(seed + 9)
        sites = 2 * rng.normal(size=(8, 64)).astype(np.float32)
        trial = Trial(Sorted(vectors + sites[rng.integers(8, size=400)], truth))
        engine = trial.paged(first_of_each(truth, 3), [*range(4)] * 2)
        flagged.append(engine.outlook().is_novel(slice(None))[engine.is_open].mean())
    assert np.mean(flagged) < 0.05
