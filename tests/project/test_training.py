import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from fewshot_studio import Project
from fewshot_studio.engine.duplicates import reach_of
from fewshot_studio.errors import Cancelled, InputError, WeightsMissingError
from fewshot_studio.images import Source
from fewshot_studio.project.training import trial
from fewshot_studio.project.training.runs import Runs
from tests.support import clusters
from tests.training.tiny import Watcher, without_conversion, write_dinov2, write_tints


@pytest.fixture
def truth(tmp_path):
    return write_tints(tmp_path / "images", classes=4, count=8)


@pytest.fixture
def project(tmp_path, truth, monkeypatch):
    without_conversion(monkeypatch)
    with Project.create(tmp_path / "p.fewshot", write_dinov2(tmp_path / "tiny")) as project:
        project.add_images(tmp_path / "images")
        project.label({path: name for path, name in truth.items() if path.stem < "0-6"})
        project.embed()
        yield project


def test_a_run_changes_nothing_until_adopted_and_going_back_restores_all(project, tmp_path):
    # Near-duplicates count once in the held-out fifth, and the tiny network sees many.
    project.label(write_tints(tmp_path / "more", classes=4, count=8, seed=1))
    project.embed()
    encoder, before = project.encoder, project.embeddings()[1]
    run = project.training.fine_tune(steps=5)
    assert (project.encoder, run.done) == (encoder, 5)
    held = set(project.store.files.paths(Runs(project.store).held(run)))
    assert run.outcome.images == len(held) > 1
    assert len(project.training.learnt()) == 0
    project.training.adopt(run.number)
    learnt = set(project.store.files.paths(project.training.learnt()))
    assert learnt <= set(project.labels()) - held
    assert len(learnt) > 4 * len(held) - 2
    assert project.embed().embedded == 64
    assert not np.allclose(project.embeddings()[1], before, atol=1e-3)
    assert len(project.suggestions()) == 8
    with pytest.raises(InputError, match="in use"):
        project.training.delete(run.number)
    project.training.go_back(run.number)
    assert (project.encoder, project.embed().embedded) == (encoder, 0)
    np.testing.assert_array_equal(project.embeddings()[1], before)


def test_the_project_file_alone_carries_what_was_trained(project, tmp_path, monkeypatch):
    run = project.training.fine_tune(steps=3)
    project.training.adopt(run.number)
    project.save_copy(tmp_path / "copy.fewshot")
    project.embed()
    monkeypatch.setenv("FEWSHOT_STUDIO_CACHE", str(tmp_path / "another machine"))
    with Project.open(tmp_path / "copy.fewshot") as copy:
        assert copy.training.runs() == project.training.runs()
        assert [step for step, _ in copy.training.curve(run.number)] == [0, 1, 2, 3]
        copy.embed()
        np.testing.assert_allclose(copy.embeddings()[1], project.embeddings()[1], atol=1e-5)


def test_labelling_meanwhile_does_not_disturb_a_run(project, truth):
    training = project.training
    whole, broken = training.fine_tune(steps=6), training.create("fine-tune", steps=6)
    with pytest.raises(Cancelled):
        training.resume(broken.number, Watcher(stop=3))
    assert (training.runs()[1].done, training.runs()[1].outcome) == (3, None)
    with pytest.raises(InputError, match="not finished"):
        training.adopt(broken.number)
    project.label(truth)
    assert training.resume(broken.number).key == whole.key
    assert training.curve(broken.number) == training.curve(whole.number)


def test_the_same_call_resumes_a_stopped_run_unless_the_labels_changed(project, truth):
    for _ in range(2):
        with pytest.raises(Cancelled):
            project.training.fine_tune(Watcher(stop=2), steps=4)
    assert len(project.training.runs()) == 1
    project.label(truth)
    assert project.training.fine_tune(steps=4).number == 2


def test_a_run_that_is_stopped_in_its_test_is_tested_on_todays_classes(project):
    def stop(now):
        if now.stage.startswith("Testing"):
            raise Cancelled

    training = project.training
    run = training.challenge(steps=3)
    with pytest.raises(Cancelled):
        training.resume(run.number, stop)
    assert training.runs()[0].outcome is None
    for name in ("tint 1", "tint 2", "tint 3"):
        project.merge_class(name, "tint 0")
    stages = set()
    outcome = training.resume(run.number, lambda now: stages.add(now.stage)).outcome
    assert "Scoring before training" not in stages
    assert outcome.before == outcome.after == 1


def test_training_reads_each_labelled_picture_wherever_it_now_is(project):
    whole, later = (
        project.training.fine_tune(steps=2),
        project.training.create("fine-tune", steps=2),
    )
    paths = list(project.labels())
    for path, data in zip(paths[::-1], [path.read_bytes() for path in paths], strict=True):
        path.write_bytes(data)
    assert project.training.resume(later.number).key == whole.key


def test_a_method_over_a_joined_conv4_reads_what_it_was_trained_on(project):
    project.set_encoder("conv4-omniglot+pixels")
    project.training.adopt(project.training.meta_train("maml", steps=1).number)
    assert project.embed().embedded == 2 * 8
    assert (project.method, len(project.suggestions())) == ("maml", 8)


def test_a_second_run_starts_from_an_encoder_that_never_saw_the_labels(project):
    encoder = project.encoder
    project.training.adopt(project.training.fine_tune(steps=1).number)
    assert project.training.create("fine-tune").recipe.encoder == encoder


def test_going_back_returns_to_whatever_was_in_use(project):
    training, encoders = project.training, [project.encoder]
    first, second = (training.fine_tune(steps=1, seed=seed) for seed in range(2))
    for run in (first, second):
        training.adopt(run.number)
        encoders.append(project.encoder)
    training.go_back(second.number)
    assert project.encoder == encoders[1]
    training.adopt(second.number)
    training.delete(first.number)
    training.go_back(second.number)
    assert project.encoder == encoders[0]


def test_a_method_without_weights_gets_them(project):
    with pytest.raises(WeightsMissingError):
        project.set_method("relation")
    run = project.training.meta_train("relation", steps=5)
    assert 0 < run.outcome.auto <= 1
    project.training.adopt(run.number)
    assert (project.method, len(project.suggestions())) == ("relation", 8)

    tuned = project.training.fine_tune(steps=1)
    project.training.adopt(tuned.number)
    assert project.method == "auto"
    project.training.go_back(tuned.number)
    assert project.method == "relation"

    project.training.go_back(run.number)
    assert project.method == "auto"
    with pytest.raises(WeightsMissingError):
        project.set_method("relation")


def test_a_new_conv4_is_trained_on_a_folder_and_becomes_the_encoder(project, tmp_path):
    write_tints(tmp_path / "other", classes=4, count=3, seed=5)
    run = project.training.meta_train("siamese", folder=tmp_path / "other", new_conv4=True, steps=2)
    shutil.rmtree(tmp_path / "other")
    project.training.adopt(run.number)
    project.embed()
    assert (project.method, project.embeddings()[1].shape) == ("siamese", (32, 64))
    assert len(project.suggestions()) == 8


def test_own_vectors_can_train_a_method_but_no_encoder(tmp_path):
    vectors, classes = clusters(classes=5, count=6)
    paths = [tmp_path / f"{number}.png" for number in range(30)]
    with Project.create(tmp_path / "own.fewshot", encoder=None) as project:
        project.add_embeddings(paths, vectors)
        project.label(dict(zip(paths[1:], map(str, classes[1:]), strict=True)))
        with pytest.raises(InputError, match="no encoder"):
            project.training.fine_tune()
        project.training.adopt(project.training.meta_train("matching", steps=3).number)
        assert project.suggestions()[paths[0]].label == "0"


def test_too_few_labels_leave_no_run(project, truth):
    project.label({path: None for path in truth if path.stem > "0-3"})
    with pytest.raises(InputError, match="2 classes with 5 images"):
        project.training.fine_tune()
    assert project.training.runs() == []


def test_classes_too_small_to_take_a_full_part_are_named(project, truth):
    lone, *pair = [path for path in truth if path.stem == "0-7"][:3]
    project.label({lone: "lone"} | dict.fromkeys(pair, "pair"))
    tuned = project.training.fine_tune(steps=1).outcome
    assert sorted(tuned.too_small) == ["lone", "pair"]
    assert "not scored" in tuned.describe("fine-tune")[-1]
    project.training.meta_train(steps=1)
    said = project.training.runs()[1].outcome.describe("meta-train encoder")
    assert said[-1] == "Left out, with fewer than 2 distinct images: “lone”."


def test_a_deleted_runs_number_is_never_used_again(project):
    project.training.delete(project.training.create("fine-tune").number)
    assert [project.training.create("fine-tune").number] == [2]
    with pytest.raises(InputError, match="no training run 1"):
        project.set_encoder("trained:1")


def test_held_out_labels_are_checked_ones_and_their_units_are_not_trained_on(project, truth):
    more = write_tints(project.path.parent / "more", classes=4, count=24, seed=1)
    project.label(dict.fromkeys(truth))
    project.confirm({path: name for path, name in more.items() if int(path.stem[2:]) % 4})
    project.label({path: name for path, name in more.items() if not int(path.stem[2:]) % 4})
    part_of = {path: f"{name} {int(path.stem[2:]) // 2}" for path, name in more.items()}
    with project.store.history.edit("Set parts") as edit:
        ids = project.store.files.find([Source(path) for path in part_of])
        project.store.fields.set(edit, "part", ids, list(part_of.values()))
    project.set_units(by="part")
    run, runs = project.training.create("fine-tune"), Runs(project.store)
    held = project.store.files.paths(runs.held(run))
    trained = set(project.store.files.paths(runs.labels(run)[:, 0])) - set(held)
    assert Counter(more[path] for path in held) == dict.fromkeys(set(more.values()), 2)
    assert all(int(path.stem[2:]) % 4 == 0 for path in held)
    assert {part_of[path] for path in held}.isdisjoint(part_of[path] for path in trained)
    assert len(trained) == 96 - 2 * len(held)


def test_a_copy_of_a_held_out_image_is_not_trained_on(project, truth):
    originals = project.labels()
    for path in originals:
        Image.open(path).save(path.with_suffix(".bmp"))
    project.label({path.with_suffix(".bmp"): name for path, name in originals.items()})
    run, runs = project.training.fine_tune(steps=1), Runs(project.store)
    held = project.store.files.paths(runs.held(run))
    trained = set(project.store.files.paths(runs.labels(run)[:, 0])) - set(held)
    assert held
    assert {p.with_suffix("") for p in held}.isdisjoint(p.with_suffix("") for p in trained)


@pytest.mark.parametrize("link", ["a copied card", "a slow change"])
def test_no_held_out_label_has_a_near_duplicate_among_the_trained(link, tmp_path):
    rng, scenes = np.random.default_rng(0), np.repeat(np.arange(40), 6)
    vectors = rng.normal(size=(40, 64))[scenes]
    if link == "a slow change":  # Each frame is near the next, but far from the last.
        vectors += 0.25 * (np.arange(240) % 6)[:, None] * rng.normal(size=(40, 64))[scenes]
    paths = [tmp_path / f"{number}.jpg" for number in range(240)]
    with Project.create(tmp_path / "own.fewshot", None) as project:
        project.add_embeddings(paths, vectors)
        project.label({path: "ab"[scene % 2] for path, scene in zip(paths, scenes, strict=True)})
        if link == "a copied card":
            project.collection.set_field("burst", {path: n // 3 for n, path in enumerate(paths)})
            project.set_units(by="burst")
        ids = np.arange(1, 241)
        parts = trial.split(project.store, project.embedder, ids, ids[:0], seed=0)
    apart = np.square(vectors[parts.held - 1, None] - vectors[parts.trained - 1]).sum(axis=2)
    assert len(apart) >= 8 and apart.min() > reach_of(vectors, scenes % 2)


def test_a_challenge_switches_only_if_it_wins_on_labels_that_it_never_saw(project):
    training, encoder = project.training, project.encoder
    assert training.offer() is None
    more = write_tints(project.path.parent / "more", classes=4, count=40, seed=1, strength=3)
    project.label(dict.fromkeys(earlier := project.labels()))
    project.confirm(more | earlier)
    project.embed()
    assert (training.can_challenge(), training.offer()) == (True, None)
    unchecked = training.resume(training.challenge(steps=2).number)
    assert (unchecked.outcome.is_rough, project.encoder) == (True, encoder)
    training.delete(unchecked.number)

    project.label(more)
    offer = training.offer()
    assert 12 <= offer.held < offer.trained / 4
    assert offer.seconds > 0
    run = training.resume(training.challenge(steps=100).number)
    assert run.outcome.after > run.outcome.before
    assert (project.encoder, len(training.learnt())) == (run.encoder, offer.trained)
    project.embed()
    assert training.offer() is None

    # One step cannot beat the encoder that is now in use, on labels that neither has seen.
    project.label(
        write_tints(project.path.parent / "later", classes=4, count=20, seed=2, strength=3)
    )
    project.embed()
    second = training.resume(training.challenge(steps=1).number)
    assert not np.isin(Runs(project.store).held(second), training.learnt()).any()
    assert second.outcome.after <= second.outcome.before
    assert project.encoder == run.encoder
