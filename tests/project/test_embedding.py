import shutil

import numpy as np
import pytest

from fewshot_studio import Project, StudioError
from fewshot_studio.encoders import pipeline
from fewshot_studio.encoders.machines import Machine
from fewshot_studio.errors import Cancelled
from fewshot_studio.images import thumbnail
from tests.support import clusters, write_class_folders, write_image, write_mixed_folder


@pytest.fixture
def project(tmp_path):
    with Project.create(tmp_path / "a.fewshot", "pixels") as project:
        yield project


def test_examples_go_first_and_a_cancelled_run_resumes_without_redoing(project, tmp_path):
    def cancel(progress):
        if progress.stage == "Embedding" and progress.done:
            raise Cancelled

    truth = write_mixed_folder(tmp_path / "images", 70)
    project.add_images(tmp_path / "images")
    examples = write_class_folders(tmp_path / "examples")
    project.add_examples(tmp_path / "examples")
    with pytest.raises(Cancelled):
        project.embed(cancel)
    done = project.embeddings()[0]
    assert set(examples) < set(done) < {*examples, *truth}
    suggested = {path: each.label for path, each in project.suggestions().items()}
    assert suggested == {path: truth[path] for path in done if path in truth}
    with Project.open(project.path) as again:
        assert again.embed().embedded == 216 - len(done)
        assert again.embed().embedded == 0


def test_identical_files_are_embedded_once(project, tmp_path):
    first = write_image(tmp_path / "images" / "a.png")
    shutil.copy(first, first.with_name("b.png"))
    project.add_images(first.parent)
    assert project.embed().embedded == 1
    assert project.embeddings()[1].shape == (2, 768)


def test_one_slow_decode_serves_encoder_and_thumbnail(project, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "_SECONDS_A_SLOW_DECODE", -1)
    project.add_images(path := write_image(tmp_path / "large.png", size=(600, 300)))
    project.embedder.embed(lambda _: None, Machine(keeps_thumbnails=True))
    [file] = project.store.files.get([1])
    path.unlink()
    assert thumbnail(file.source, file.content_key, 256).size == (256, 128)


def test_switching_and_joining_encoders_keeps_labels_and_embeddings(project, tmp_path):
    examples = write_class_folders(tmp_path / "examples")
    project.add_examples(tmp_path / "examples")
    project.embed()
    pixels = project.embeddings()[1]
    project.set_encoder("pixels+conv4-omniglot")
    assert project.embed().embedded == 6
    assert project.embeddings()[1].shape[1] > pixels.shape[1]
    project.set_encoder("pixels")
    assert project.embed().embedded == 0
    np.testing.assert_array_equal(project.embeddings()[1], pixels)
    assert project.labels() == examples


def test_no_example_or_a_single_class_works(project, tmp_path):
    assert project.next_to_label(3) == []
    truth = write_mixed_folder(tmp_path / "images")
    project.add_images(list(truth))
    project.embed()
    project.add_class("empty")
    assert not project.suggestions()
    first, *_ = project.next_to_label(3)
    project.label({first: truth[first]})
    suggestions = project.suggestions()
    assert {each.label for each in suggestions.values()} == {truth[first]}
    by_novelty = sorted(suggestions, key=lambda path: suggestions[path].novelty)
    assert [truth[path] for path in by_novelty[:4]] == [truth[first]] * 4


def test_own_vectors_need_no_files_and_bad_ones_change_nothing(tmp_path):
    vectors, _ = clusters(count=3)
    paths = [tmp_path / f"{n}.jpg" for n in range(len(vectors))]
    with Project.create(tmp_path / "own.fewshot", encoder=None) as project:
        project.add_embeddings(map(str, paths), vectors)
        for names, array, words in [
            (paths, vectors[1:], "as many rows"),
            (paths, vectors[:, :5], "32 numbers"),
            (paths, vectors * np.nan, "NaN"),
            (paths[:1] * 2, vectors[:2], "twice"),
        ]:
            with pytest.raises(StudioError, match=words):
                project.add_embeddings(names, array)
        assert project.embeddings()[0] == paths
        np.testing.assert_array_equal(project.embeddings()[1], vectors)
