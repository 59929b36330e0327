import numpy as np
import pytest

from benchmarks import audit_trials
from fewshot_studio.labelling.audit import evidence
from fewshot_studio.labelling.audit.evidence import UNANSWERED, Evidence, Facts, draw
from fewshot_studio.labelling.audit.planning import recalibrated
from fewshot_studio.store.audits import Kind, Round


def checked(wrong, weights, drawn, answered):
    """Every guess is class 1, and the first draws are answered."""
    ids, seen = np.arange(len(wrong)), drawn[:answered]
    stakes = (10_000 // np.maximum(weights, 50).astype(int)).astype(np.uint8)
    one = Round(Kind.CHECK, 1, 0, 0, ids, np.ones_like(ids), weights, stakes, drawn, drawn * 0.0)
    answers, times = np.full(len(ids), UNANSWERED), np.full(len(ids), -1)
    answers[seen], times[seen] = 1 + wrong[seen], 0
    table = np.where(times < 0, 1, answers)
    facts = Facts(table, times < 0, answers, times, np.array([-1, 1, 2, -1]), np.full(4, -1))
    return Evidence([one], facts, 0.8)


def test_the_accounts_never_spend_more_than_the_whole_risk():
    assert 0.999 < sum(evidence.share_of_risk(account) for account in range(1000)) < 1


@pytest.mark.parametrize("uneven", [False, True])
def test_stopping_just_before_an_error_breaks_the_bound_no_more_often_than_its_risk(uneven):
    """At 80% confidence. It is also broken nearly that often, so no risk is thrown away."""
    random, broken = np.random.default_rng(1), 0
    wrong = np.arange(300) < 24
    weights = np.where(uneven & (np.arange(300) % 3 == 0), 200, 50).astype(np.uint8)
    for _ in range(150):
        drawn = draw(weights, 200, random)
        broken += any(
            checked(wrong, weights, drawn, stop).most_wrong() < 24 - wrong[drawn[:stop]].sum()
            for stop in np.flatnonzero(wrong[drawn])[:8]
        )
    assert 0.08 < broken / 150 < 0.24


def test_no_class_has_a_wider_range_or_more_misses_than_the_table_has_errors():
    """The draws met no error, and other answers then refuted many guesses."""
    ids, drawn = np.arange(200), np.arange(30)
    guesses, even = 1 + ids % 3, np.full(200, 200, np.uint8)
    one = Round(Kind.CHECK, 1, 0, 0, ids, guesses, even, even, drawn, drawn * 0.0)
    is_refuted = (ids > 170) & (guesses == 1)
    times, table = np.where((ids < 30) | is_refuted, 0, -1), guesses + is_refuted
    answers, becomes = np.where(times < 0, UNANSWERED, table), np.array([-1, 1, 2, 3, -1])
    found = Evidence([one], Facts(table, times < 0, answers, times, becomes, np.full(5, -1)), 0.95)
    assert 0 < (most := found.most_wrong()) < 25
    for class_id, (count, low, high) in found.counts([1, 2, 3]).items():
        assert 0 < max(count - low, high - count, found.most_missed(class_id)) <= most


def test_images_that_could_not_be_drawn_all_count_as_wrong():
    weights = (np.arange(1000) >= 100).astype(np.uint8)
    drawn = draw(weights, 500, np.random.default_rng(0))
    assert drawn.min() >= 100 and len(set(drawn)) == 500
    assert 100 <= checked(np.zeros(1000, bool), weights, drawn, 500).most_wrong() < 105


@pytest.mark.parametrize(
    "kind", [audit_trials.HiddenInPages, audit_trials.Restarts, audit_trials.Edits]
)
def test_a_run_that_tries_to_break_the_bound_ends_with_a_true_one(kind):
    found = audit_trials.trials(kind, range(1, 2))
    assert found["answers"] and not found["broken"] and found["inside"] == found["ranges"]


def test_the_engines_risks_follow_its_record_and_sure_errors_raise_the_lowest():
    risks, past = np.array([0.001, 0.4]), np.repeat([0.001, 0.4], 100)

    def after(*wrong):
        was_wrong = (np.arange(100) < np.array(wrong)[:, None]).ravel()
        return recalibrated(risks, past, was_wrong, np.ones(200))

    assert after(0, 10) == pytest.approx([0.001, 0.1], abs=0.03) and after(0, 10)[0] < 0.003
    assert after(6, 40) == pytest.approx([0.05, 0.4], abs=0.03)
