import numpy as np
import pytest

from fewshot_studio.lab import bench
from fewshot_studio.lab.bench import Bench
from fewshot_studio.lab.prepared import PREPARED, Prepared, run_trial
from fewshot_studio.methods.pool import softmax
from fewshot_studio.project.lab import sample_gallery


@pytest.fixture(scope="module")
def digits():
    return sample_gallery()


@pytest.mark.parametrize("title", PREPARED)
def test_the_named_method_fails_and_the_other_does_not(digits, title):
    prepared = PREPARED[title]
    trial = run_trial(table := Bench(digits, prepared.scrambled), title)
    assert trial.gap.value - trial.gap.interval > 0.02, trial.finding
    assert "no clear failure" not in trial.finding

    if trial.control:
        worse, better = (each.right.value for each in trial.control)
        assert better - worse < trial.gap.value - trial.gap.interval, trial.finding

    episode = trial.episode
    rows = np.concatenate([episode.support, episode.query, episode.unlabelled])
    assert len(set(rows)) == len(rows)
    first, second = (
        table.answer(name, episode, trial.explained) for name in (prepared.fails, prepared.holds)
    )
    assert first.predicted[trial.explained] != episode.truth[trial.explained]
    assert np.mean(first.predicted == episode.truth) in trial.failing.right.samples
    assert np.mean(second.predicted == episode.truth) in trial.holding.right.samples


def test_a_failure_that_does_not_happen_is_not_claimed(digits, monkeypatch):
    monkeypatch.setitem(PREPARED, "Alike", Prepared("", "", "knn", "knn", ("one", "two"), 2))
    assert run_trial(Bench(digits), "Alike", draws=3).finding.endswith("no clear failure.")


@pytest.mark.parametrize(
    ("name", "ways"), [("prototypical", 2), ("prototypical", 5), ("logistic", 3)]
)
def test_the_borders_that_are_drawn_are_the_methods_own(digits, name, ways):
    _, episode = bench.draw(digits.members, ways, 2, np.random.default_rng(0))
    answer = Bench(digits).answer(name, episode, 0)
    plane = answer.sketch
    among = answer.probabilities[:, plane.classes].astype(float)
    drawn = softmax(plane.queries @ plane.slopes)
    np.testing.assert_allclose(drawn, among / among.sum(axis=1, keepdims=True), atol=1e-3)
    if name == "prototypical":
        stars = np.array([plane.examples[episode.classes == c].mean(0) for c in plane.classes])
        nearest = np.linalg.norm(plane.queries[:, None] - stars, axis=2).argmin(axis=1)
        np.testing.assert_array_equal(nearest, among.argmax(axis=1))


def test_the_boundary_ends_at_the_answer_and_moves_with_the_steps(digits):
    _, episode = bench.draw(digits.members, 3, 2, np.random.default_rng(0))
    answer = Bench(digits).answer("maml", episode, 0)
    assert len(answer.sketch.probabilities) == len(answer.explanation.losses)
    first, *_, last = answer.sketch.probabilities
    np.testing.assert_allclose(last[0, 0], answer.probabilities[0], atol=1e-4)
    corners = episode.classes[list(answer.sketch.corners)].tolist()
    assert [last[-1, 0].argmax(), last[0, -1].argmax()] == corners
    assert np.abs(last - first).max() > 0.3
