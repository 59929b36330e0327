from itertools import combinations

import numpy as np
import pytest

from fewshot_studio.engine.audit import AuditTest, chance_of_score, fewest_checks


def play(wrong, rng, max_error=0.05, confidence=0.95):
    test = AuditTest(rng.permutation(len(wrong)), max_error, confidence)
    while (rank := test.next()) is not None:
        assert rank not in test.answers
        test.record(rank, bool(wrong[rank]))
    return test


@pytest.mark.parametrize(
    ("score", "errors", "penalty"), [(3, 2, 2), (4, 3, 3), (2, 4, 5), (9, 1, 2)]
)
def test_the_chance_of_a_score_equals_a_count_of_every_stream(score, errors, penalty):
    size, length = 13, 11
    reached = [
        np.cumsum(1 - penalty * np.isin(np.arange(length), places)).max() >= score
        for places in combinations(range(size), errors)
    ]
    assert chance_of_score(score, size, errors, penalty, length) == pytest.approx(np.mean(reached))


@pytest.mark.parametrize("slope", [0, 1])
def test_the_promise_holds_where_it_is_hardest(slope):
    """Loose terms, so that a test that leaked risk would show it in few runs."""
    rng, broken, passed = np.random.default_rng(0), [], []
    for _ in range(600):
        wrong = rng.random(400) < 0.21 * (1 + slope * np.linspace(-0.8, 0.8, 400))
        ranks = play(wrong, rng, 0.2, 0.7).accepted()
        broken.append(wrong[ranks].sum() > 0.2 * len(ranks))
        passed.append(len(ranks) > 0)
    assert np.mean(broken) <= 0.3
    assert np.mean(passed) > 0.05


def test_errors_at_the_doubtful_end_leave_most_of_a_pool_to_accept():
    rng = np.random.default_rng(0)
    wrong = rng.random(3000) < 0.27 * np.linspace(0, 1, 3000) ** 8
    tests = [play(wrong, rng) for _ in range(40)]
    assert max(len(test.answers) for test in tests) <= 300
    assert np.mean([len(test.accepted()) >= 2100 for test in tests]) >= 0.9


def test_a_hopeless_pool_is_given_up_early():
    rng = np.random.default_rng(0)
    test = play(rng.random(3000) < 0.5, rng)
    assert len(test.answers) < 30 and not len(test.accepted())


def test_the_fewest_checks_are_what_a_faultless_pool_takes():
    test = play(np.zeros(3000, bool), np.random.default_rng(0))
    assert len(test.answers) == fewest_checks(3000, 0.05, 0.95)
    assert len(test.accepted()) == 3000 - len(test.answers)
    assert fewest_checks(30, 0.05, 0.95) is None


def test_withdrawn_images_are_assumed_to_have_been_the_right_ones():
    test = play(np.zeros(3000, bool), np.random.default_rng(0))
    assert not len(test.accepted(withdrawn=range(0, 3000, 2)))
