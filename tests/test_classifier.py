import io
from contextlib import ExitStack

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps
from scipy.sparse import csr_array
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from fewshot_studio import FewShotClassifier, StudioError
from fewshot_studio.encoders.pixels import Pixels
from fewshot_studio.methods.knn import Knn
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
def test_it_passes_scikit_learns_estimator_checks(method):
    results = check_estimator(FewShotClassifier(method), on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(r["status"] == "passed" for r in results) > 50


def test_deep_images_that_differ_in_brightness_are_told_apart_also_after_saving(tmp_path):
    rng, levels = np.random.default_rng(0), [20_000, 21_000] * 6
    images = [Image.fromarray(rng.normal(n, 80, (32, 32)).astype(np.uint16)) for n in levels]
    paths = [tmp_path / f"{number}.png" for number in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    FewShotClassifier("prototypical", "pixels").fit(paths[:6], levels[:6]).save(tmp_path / "a")
    loaded = FewShotClassifier.load(tmp_path / "a")
    assert loaded.score(paths[6:], levels[6:]) == loaded.score(images[6:], levels[6:]) == 1


@pytest.mark.parametrize("photometric", ["rgb", "minisblack"])
def test_an_opened_image_keeps_the_bits_and_channels_of_its_file(photometric, tmp_path):
    rng, paths = np.random.default_rng(0), [tmp_path / f"{number}.tif" for number in range(3)]
    for bright, path in zip(np.eye(3), paths, strict=True):
        samples = rng.normal(100 + 60 * bright, 10, (32, 32, 3)).astype(np.uint16)
        as_stored = samples if photometric == "rgb" else samples.transpose(2, 0, 1)
        tifffile.imwrite(path, as_stored, photometric=photometric)
    model = FewShotClassifier("knn", "pixels").fit(paths, list("abc"))
    with ExitStack() as stack:
        opened = [stack.enter_context(Image.open(path)) for path in paths]
        assert list(model.predict(opened)) == list("abc")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_an_opened_image_is_turned_upright_as_its_file_is(suffix, tmp_path):
    exif, rng = Image.Exif(), np.random.default_rng(0)
    exif[ExifTags.Base.Orientation] = 6
    paths = [tmp_path / f"{number}.{suffix}" for number in range(4)]
    for path in paths:
        Image.fromarray(rng.integers(256, size=(16, 16, 3), dtype=np.uint8)).save(path, exif=exif)
    model = FewShotClassifier("KNN", "pixels").fit(paths, list("abcd"))
    assert list(model.predict(map(Image.open, paths))) == list("abcd")
    upright = [ImageOps.exif_transpose(Image.open(path)) for path in paths]
    assert list(model.predict(upright)) == list("abcd")


def test_images_are_refused_once_the_encoder_has_changed(tmp_path, monkeypatch):
    examples = write_class_folders(tmp_path)
    model = FewShotClassifier(encoder="pixels").fit(list(examples), examples.values())
    model.save(tmp_path / "model")
    monkeypatch.setattr(Pixels, "weights", "others")
    with pytest.raises(StudioError, match="Fit it again"):
        FewShotClassifier.load(tmp_path / "model").predict(examples)


def test_cross_validation_takes_paths(tmp_path):
    truth = write_mixed_folder(tmp_path)
    model = FewShotClassifier(encoder="pixels")
    assert cross_val_score(model, list(truth), list(truth.values())).min() == 1


def test_saving_replaces_a_saved_classifier_and_no_other_file(tmp_path):
    vectors, classes = clusters()
    (file := tmp_path / "model").touch()
    for method in ("knn", "logistic"):
        (model := FewShotClassifier(method).fit(vectors, classes)).save(file)
        assert FewShotClassifier.load(file).method == method
    (labels := tmp_path / "labels.csv").write_text("a week of work")
    with pytest.raises(StudioError, match="not a saved classifier"):
        model.save(labels)
    assert labels.read_text() == "a week of work"


def test_what_is_saved_is_what_was_fitted(tmp_path):
    vectors, classes = clusters()
    model = FewShotClassifier("knn").fit(vectors, classes).set_params(method="logistic")
    model.save(tmp_path / "model")
    loaded = FewShotClassifier.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(vectors), model.predict_proba(vectors))


def test_repeated_frames_are_no_more_work_than_distinct_ones(monkeypatch):
    vectors, classes = clusters()
    model, judged, judge = FewShotClassifier("knn").fit(vectors, classes), [], Knn.predict_proba
    monkeypatch.setattr(Knn, "predict_proba", lambda m, rows: judged.extend(rows) or judge(m, rows))
    rows = np.tile([199, 0, 70], 300)
    assert (model.predict(vectors[rows]) == classes[rows]).all()
    assert len(judged) < len(rows)


def test_mistakes_are_named(tmp_path):
    vectors, classes = clusters()
    model = FewShotClassifier(encoder="pixels").fit(vectors, classes)
    (text := tmp_path / "text.jpg").write_text("no image")
    Image.fromarray(vectors.view(np.uint8)).save(cut := tmp_path / "cut.png")
    with Image.open(cut) as closed:
        cut.write_bytes(cut.read_bytes()[:-200])
    for call, words in [
        (lambda: model.predict([closed]), r"X\[0\] is damaged, or was closed"),
        (lambda: model.predict([Image.open(io.BytesIO(cut.read_bytes()))]), "damaged"),
        (lambda: model.predict([text, None]), r"X\[1\] is NoneType, not a path"),
        (lambda: model.predict(csr_array(vectors)), "toarray"),
        (lambda: model.fit(vectors[:3], ["a", "b", None]), "one class name for each"),
        (lambda: model.save(text / "model"), "Cannot write"),
        (lambda: FewShotClassifier.load(tmp_path / "absent"), "missing"),
        (lambda: FewShotClassifier.load(tmp_path), "is a folder, and not a saved"),
        (lambda: model.fit(vectors, classes[1:]), "200 examples and 199 names"),
        (lambda: model.fit(vectors[:3], ["a", "b", np.nan]), "one class name for each"),
        (lambda: model.predict(vectors[:, :5]), "32 numbers each. X has 5"),
        (lambda: model.predict(vectors * np.nan), "finite"),
        (lambda: model.predict(vectors * 1e25), "Scale all"),
        (lambda: model.fit(vectors * 1e25, classes), "Scale all"),
        (lambda: model.predict([text]), r"text\.jpg"),
        (lambda: model.predict(text), "list of images"),
        (lambda: FewShotClassifier.load(text), "not a saved"),
        (lambda: FewShotClassifier("magic").fit(vectors, classes), "magic"),
    ]:
        with pytest.raises(StudioError, match=words):
            call()


def test_folders_serve_as_class_names(tmp_path):
    names = [tmp_path / "a", tmp_path / "b"]
    fitted = FewShotClassifier().fit(np.eye(2, 8), names)
    assert fitted.predict(np.eye(2, 8)).tolist() == names
    fitted.save(saved := tmp_path / "saved.safetensors")
    assert FewShotClassifier.load(saved).classes_.tolist() == [*map(str, names)]
