import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot_studio.errors import InputError
from fewshot_studio.training.episodes import Labelled, Shape


def labelled(sizes, groups=None):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    return Labelled(np.zeros((len(classes), 2)), classes, groups and np.repeat(groups, sizes))


@given(st.lists(st.integers(1, 15), max_size=12), st.integers(0, 1000))
def test_support_and_query_are_disjoint_and_cover_the_same_classes(sizes, seed):
    data = labelled([2, 2, *sizes])
    episode = data.episode(Shape((2, 8), (1, 5), 3), np.random.default_rng(seed))
    rows = np.concatenate([episode.support, episode.query])
    numbers = np.concatenate([episode.classes, episode.truth])
    assert len(set(rows)) == len(rows)
    assert set(episode.classes) == set(episode.truth) == set(range(numbers.max() + 1))
    assert len(set(zip(numbers, data.classes[rows], strict=True))) == numbers.max() + 1
    assert np.bincount(episode.classes).max() <= 5 and np.bincount(episode.truth).max() <= 3


def test_an_episode_stays_within_one_group():
    data, rng = labelled([4] * 7, ["a", "a", "a", "b", "b", "b", "alone"]), np.random.default_rng(0)
    groups = [set(data.groups[data.episode(Shape(), rng).support]) for _ in range(40)]
    assert {frozenset(group) for group in groups} == {frozenset("a"), frozenset("b")}


def test_held_out_classes_are_not_trained_on():
    training, validation = labelled([3] * 20).hold_out(seed=0)
    assert len(set(validation.classes)) == 4
    assert set(training.classes) == set(range(20)) - set(validation.classes)


def test_too_few_classes_say_what_is_needed():
    with pytest.raises(InputError, match=r"4 classes with 2 images each.*there are 3"):
        labelled([5, 5, 5, 1]).hold_out(seed=0)
