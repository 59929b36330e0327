import numpy as np
import pytest
from scipy.stats import poisson

from benchmarks import audit_trials
from fewshot_studio.labelling.audit import evidence
from fewshot_studio.labelling.audit.evidence import UNANSWERED, Evidence, Facts, allowance, draw
from fewshot_studio.store.audits import Kind, Round


def checked(wrong, weights, drawn, answered):
    """Every guess is class 1, and the first draws are answered."""
    ids, seen = np.arange(len(wrong)), drawn[:answered]
    one = Round(Kind.CHECK, 1, 0, 0, ids, np.ones_like(ids), weights, drawn, np.zeros(len(drawn)))
    answers, times = np.full(len(ids), UNANSWERED), np.full(len(ids), -1)
    answers[seen], times[seen] = 1 + wrong[seen], 0
    table = np.where(times < 0, 1, answers)
    facts = Facts(table, times < 0, answers, times, np.array([-1, 1, 2, -1]), np.full(4, -1))
    return Evidence([one], facts, 0.8)


def test_the_allowance_spends_its_risk_and_no_more():
    """Errors that come at the unit rate of a Poisson process are the worst case."""
    limits = np.array([allowance(errors, 0.05) for errors in range(400)])
    arrivals = np.random.default_rng(0).exponential(size=(10_000, 400)).cumsum(axis=1)
    assert 0.043 < (arrivals > limits).any(axis=1).mean() < 0.056
    assert (poisson.cdf(np.arange(400), limits) < 0.05).all()
    assert sum(evidence.share_of_risk(account) for account in range(1000)) < 1


@pytest.mark.parametrize("uneven", [False, True])
def test_stopping_just_before_an_error_breaks_the_bound_no_more_often_than_its_risk(uneven):
    random, broken = np.random.default_rng(1), 0
    wrong = np.arange(300) < 24
    weights = np.where(uneven & (np.arange(300) >= 200), 200, 50).astype(np.uint8)
    for _ in range(300):
        drawn = draw(weights, 200, random)
        broken += any(
            checked(wrong, weights, drawn, stop).most_wrong() < 24 - wrong[drawn[:stop]].sum()
            for stop in np.flatnonzero(wrong[drawn])[:5]
        )
    assert 0.08 < broken / 300 < 0.24


def test_images_that_could_not_be_drawn_all_count_as_wrong():
    weights = (np.arange(1000) >= 100).astype(np.uint8)
    drawn = draw(weights, 500, np.random.default_rng(0))
    assert drawn.min() >= 100 and len(set(drawn)) == 500
    assert 100 <= checked(np.zeros(1000, bool), weights, drawn, 500).most_wrong() < 105


@pytest.mark.parametrize("kind", audit_trials.KINDS.values())
def test_a_run_that_tries_to_break_the_bound_ends_with_a_true_one(kind):
    found = audit_trials.trials(kind, range(1))
    assert found["answers"] and not found["broken"] and found["inside"] == found["ranges"]
