import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from fewshot_studio import FewShotClassifier, StudioError
from tests.support import clusters, write_class_folders, write_mixed_folder


def test_paths_images_and_a_saved_copy_agree(tmp_path):
    examples, truth = write_class_folders(tmp_path / "a"), write_mixed_folder(tmp_path / "b")
    model = FewShotClassifier("prototypical", "pixels").fit(list(examples), examples.values())
    assert list(model.classes_) == ["blue", "green", "red"]
    assert list(model.predict(map(str, truth))) == list(truth.values())
    expected = model.predict_proba(truth)
    np.testing.assert_allclose(expected.sum(axis=1), 1)
    np.testing.assert_allclose(model.predict_proba(map(Image.open, truth)), expected)
    model.save(tmp_path / "model")
    loaded = FewShotClassifier.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(truth), expected)
    assert loaded.get_params() == model.get_params()


@pytest.mark.parametrize("method", ["auto", "knn", "logistic", "prototypical"])
def test_it_is_a_scikit_learn_estimator(method):
    model = FewShotClassifier(method, encoder=None)
    assert cross_val_score(model, *clusters(count=9), cv=3).min() > 0.9
    with pytest.raises(NotFittedError):
        clone(model.fit(*clusters())).predict(clusters()[0])


def test_cross_validation_takes_paths(tmp_path):
    truth = write_mixed_folder(tmp_path)
    model = FewShotClassifier(encoder="pixels")
    assert cross_val_score(model, list(truth), list(truth.values())).min() == 1


def test_mistakes_are_named(tmp_path):
    vectors, classes = clusters()
    model = FewShotClassifier(encoder="pixels").fit(vectors, classes)
    (text := tmp_path / "text.jpg").write_text("no image")
    for call, words in [
        (lambda: model.fit(vectors, classes[1:]), "200 examples and 199 names"),
        (lambda: model.predict(vectors[:, :5]), "32 numbers each, not 5"),
        (lambda: model.predict(vectors * np.nan), "finite"),
        (lambda: model.predict([text]), r"text\.jpg"),
        (lambda: model.predict(text), "list of images"),
        (lambda: FewShotClassifier.load(text), "not a saved"),
        (lambda: FewShotClassifier("magic").fit(vectors, classes), "magic"),
    ]:
        with pytest.raises(StudioError, match=words):
            call()
