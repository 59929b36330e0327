"""Own vectors in which a few columns or directions drown the rest."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_wine

from fewshot_studio import FewShotClassifier
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.levelling import Levelling
from fewshot_studio.engine.region import deciding_patches
from fewshot_studio.engine.study import Study
from fewshot_studio.portable.heads import head_of
from tests.engine.test_hard_pools import accuracy, first_of_each, taught
from tests.support import clusters


def lopsided(kind):
    rng = np.random.default_rng(0)
    truth, noise = rng.integers(4, size=400), rng.normal(size=(400, 32))
    sound = rng.normal(size=(4, 32))[truth] + noise
    if kind == "unlike units":
        vectors, truth = load_wine(return_X_y=True)
    elif kind == "a column of file sizes":
        vectors = np.column_stack([sound, rng.uniform(0, 1e6, 400)])
    elif kind == "a direction that means nothing":
        vectors = sound + 20 * np.outer(rng.normal(size=400), rng.normal(size=32))
    else:
        vectors = noise + 10 * np.outer(truth, rng.normal(size=32))
    return vectors.astype(np.float32), truth


DROWNED = (
    "unlike units",
    "a column of file sizes",
    "a direction that means nothing",
)


def engine_of(vectors, truth):
    rows = first_of_each(truth, 10)
    return taught(Engine.of(vectors), rows, truth[rows])


@pytest.mark.parametrize("kind", DROWNED)
def test_classes_are_found_under_what_drowns_them(kind, monkeypatch):
    vectors, truth = lopsided(kind)
    engine = engine_of(vectors, truth)
    assert accuracy(engine, truth) > 0.88
    assert abs(engine.outlook().confidence[engine.is_open].mean() - accuracy(engine, truth)) < 0.1
    rows = first_of_each(truth, 20)
    alone = FewShotClassifier(encoder=None).fit(vectors[rows], truth[rows])
    assert alone.score(np.delete(vectors, rows, 0), np.delete(truth, rows)) > 0.88
    monkeypatch.setattr(Levelling, "learn", lambda sample: None)
    assert accuracy(engine_of(vectors, truth), truth) < 0.75


def test_a_strong_direction_that_is_the_class_keeps_its_say():
    vectors, truth = lopsided("the class")
    engine = engine_of(vectors, truth)
    assert engine.study.levelling and engine.judge.detail_share < 0.3
    assert accuracy(engine, truth) == 1


def test_level_vectors_get_no_second_view():
    vectors, _ = clusters(spread=1.5)
    for level in (vectors, vectors[:1], vectors[:, :1], np.ones_like(vectors)):
        assert Engine.of(level).study.detail is None


@pytest.mark.parametrize("kind", DROWNED)
def test_a_stored_study_and_an_exported_head_level_alike(kind):
    vectors, truth = lopsided(kind)
    engine = engine_of(vectors, truth)
    stored = Study.from_bytes(engine.study.to_bytes())
    np.testing.assert_allclose(stored.place(vectors).detail, engine.placed.detail, atol=1e-4)
    theirs = head_of(engine)(torch.from_numpy(vectors), None).numpy()
    ours = engine.probabilities(np.arange(len(truth)))
    assert np.quantile(abs(theirs - ours).max(axis=1), 0.9) < 0.01
    assert deciding_patches(engine, 0, np.ones((8, 16))) is None
