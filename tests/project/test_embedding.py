import shutil
from dataclasses import astuple

import numpy as np
import pytest
import tifffile
from PIL import Image

from fewshot_studio import Project, StudioError
from fewshot_studio.encoders import pipeline
from fewshot_studio.encoders.machines import Machine
from fewshot_studio.encoders.pixels import Pixels
from fewshot_studio.errors import Cancelled
from fewshot_studio.images import Source, thumbnail
from tests.support import clusters, shared, write_class_folders, write_image, write_mixed_folder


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


def write_deep(folder, levels):
    rng = np.random.default_rng(levels)
    folder.mkdir()
    for number, level in enumerate(levels):
        tifffile.imwrite(folder / f"{number}.tif", rng.normal(level, 50, (32, 32)).astype("u2"))
    return folder


def test_deep_images_share_one_scale_and_a_wider_one_embeds_all_again(project, tmp_path):
    def brightness():
        return project.embeddings()[1].mean(axis=1)

    project.add_images(write_deep(tmp_path / "a", [20_000, 21_000]))
    project.embed()
    dim, bright = brightness()
    assert bright - dim > 0.5
    project.add_images(write_deep(tmp_path / "b", [20_500]))
    assert project.embed().embedded == 1
    assert brightness()[2] == pytest.approx((dim + bright) / 2, abs=0.01)
    project.add_images(write_deep(tmp_path / "c", [30_000]))
    assert project.embed().embedded == 4
    assert np.argsort(brightness()).tolist() == [0, 2, 1, 3]
    [file] = project.store.files.get([2])
    shown = np.mean(thumbnail(file.source, file.content_key, 64)) / 255
    outside = project.embedder.embed_outside([Source(file.path)], print).vectors.mean()
    assert [shown, outside] == pytest.approx([brightness()[1]] * 2, abs=0.01)


def test_the_scale_stays_while_a_class_could_not_be_embedded_again(project, tmp_path):
    dim, bright = project.add_images(write_deep(tmp_path / "a", [20_000, 21_000])).added
    project.label({dim: "dim", bright: "bright"})
    project.embed()
    away = dim.rename(tmp_path / "away")
    project.rescan()
    project.add_images(write_deep(tmp_path / "c", [30_000]))
    assert project.embed().embedded == 1 and dim in project.embeddings()[0]
    away.rename(dim)
    project.rescan()
    assert project.embedder.embed(print, current=True).embedded == 3


def test_stored_embeddings_stay_until_others_would_be_compared_with_them(
    project, tmp_path, monkeypatch
):
    project.add_images(list(write_mixed_folder(tmp_path / "images", 1)))
    project.embed()
    monkeypatch.setattr(Pixels, "preprocessing", "another")
    assert project.embed().embedded == 0
    assert project.embedder.embed(print, current=True).embedded == 3


def test_channels_stored_as_pages_all_count(project):
    project.add_images(shared("cases/channels-as-pages/input"))
    project.embed()
    assert np.abs(np.diff(project.embeddings()[1], axis=0)).max() > 0.1


def test_embeddings_without_patches_are_kept_and_get_theirs(tmp_path, dinov2):
    paths = list(write_mixed_folder(tmp_path / "images", 1))
    with Project.create(tmp_path / "a.fewshot") as project:
        project.add_images(paths)
        store, ids = project.store, np.arange(1, 4)
        signature = Machine().load("dinov2-small", print)
        space = store.vectors.use_space("dinov2-small", *astuple(signature))
        store.vectors.put(space, store.catalog.content_id[ids[:2]], np.ones((2, 384)), "")
        assert project.embedder.load_patches(ids[:2]) is None
        assert project.embed().embedded == 1
        assert (project.embeddings()[1][:2] == 1).all()
        sources = [image.source for image in store.files.get(ids)]
        expected = project.embedder.embed_outside(sources, print).patches
        found = project.embedder.load_patches(ids)
        np.testing.assert_array_equal(found.to_rows(), expected.to_rows())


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
            (paths, -abs(vectors) * 1e25, "Scale all"),
            (paths, vectors * 1e-25, "Scale all"),
            (paths[:1] * 2, vectors[:2], "twice"),
        ]:
            with pytest.raises(StudioError, match=words):
                project.add_embeddings(names, array)
        assert project.embeddings()[0] == paths
        np.testing.assert_array_equal(project.embeddings()[1], vectors)


def test_a_vector_that_is_not_finite_is_never_stored(project):
    space = project.store.vectors.use_space("pixels", "", "", 2)
    for bad in (np.nan, np.inf, -np.inf):
        with pytest.raises(ValueError, match="never stored"):
            project.store.vectors.put(space, [1, 2], np.array([[0, 1], [2, bad]]), "")


def test_a_file_that_is_replaced_before_its_turn_lends_no_vector(project, tmp_path):
    project.label({(path := write_image(tmp_path / "a.png")): "old"})
    write_image(path, "blue")
    project.embedder.embed(lambda progress: None)
    assert (project.embeddings()[0], path in project.labels()) == ([path], False)


@pytest.mark.parametrize("step", [1, 2, 7, -1])
def test_vectors_are_read_back_in_any_order_and_with_repeats(step, tmp_path):
    vectors = np.random.default_rng(0).integers(0, 3, (300, 5)).astype(np.float32)
    with Project.create(tmp_path / "own.fewshot", None, keep_backups=False) as project:
        project.add_embeddings([tmp_path / f"{n}.jpg" for n in range(300)], vectors)
        ids = np.append(np.delete(np.arange(1, 301), [20, 90])[::step], [5, 5])
        assert np.array_equal(project.embedder.load(ids), vectors[ids - 1])


def test_embeddings_from_before_images_shared_a_scale_are_made_again(tmp_path):
    for top in (1000, 4000):
        Image.fromarray(np.linspace(0, top, 64, dtype=np.uint16).reshape(8, 8)).save(
            tmp_path / f"{top}.png"
        )
    with Project.create(tmp_path / "deep.fewshot", "pixels") as project:
        project.add_images([*tmp_path.glob("*000.png")])
        with pytest.MonkeyPatch.context() as patch:  # As the first release embedded them.
            patch.setattr(project.embedder, "_widen_scale", lambda ids: False)
            project.embed()
        assert [project.embed().embedded for _ in range(2)] == [2, 0]
