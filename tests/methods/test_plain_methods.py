import numpy as np
import pytest

from fewshot_studio.methods.auto import Auto
from fewshot_studio.methods.knn import Knn
from fewshot_studio.methods.logistic import Logistic
from fewshot_studio.methods.pool import Pool
from fewshot_studio.methods.prototypical import Prototypical
from tests.support import clusters

each_method = pytest.mark.parametrize("method", [Prototypical, Knn, Logistic, Auto])


@each_method
@pytest.mark.parametrize("pooled", [True, False])
def test_uneven_examples_sort_clusters(method, pooled):
    vectors, truth = clusters()
    rows = np.r_[0:20, 50, 100:103, 150]
    fitted = method().fit(vectors[rows], truth[rows], Pool(vectors) if pooled else None)
    assert (fitted.predict_proba(vectors).argmax(axis=1) == truth).mean() > 0.95


@each_method
@pytest.mark.parametrize("classes", [[0], [0, 0, 0], [0, 1], [0, 1, 1]])
def test_identical_examples_give_probabilities(method, classes):
    examples = np.ones((len(classes), 8), np.float32)
    queries = np.vstack([examples[:1], np.eye(8, dtype=np.float32)])
    fitted = method().fit(examples, np.array(classes))
    chances = fitted.predict_proba(queries)
    assert chances.shape == (9, max(classes) + 1)
    assert chances.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert fitted.explain(queries[3]).probabilities == pytest.approx(chances[3], abs=1e-5)


def test_raw_prototypes_are_a_softmax_over_squared_distances():
    examples = np.array([[0.0], [2.0], [4.0]], np.float32)
    fitted = Prototypical(normalise=False).fit(examples, np.array([0, 0, 1]))
    chances = fitted.predict_proba(np.array([[2.0]], np.float32))[0]
    assert chances[0] / chances[1] == pytest.approx(np.exp(-1) / np.exp(-4), rel=1e-4)


def test_logistic_matches_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    vectors, truth = clusters(spread=3)
    pool = Pool(vectors)
    normalised = pool.normalise(vectors)
    theirs = LogisticRegression(C=100, tol=1e-8, max_iter=2000).fit(normalised[::5], truth[::5])
    ours = Logistic().fit(vectors[::5], truth[::5], pool)
    assert ours.predict_proba(vectors) == pytest.approx(theirs.predict_proba(normalised), abs=0.02)
