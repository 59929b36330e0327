from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from fewshot_studio.encoders import device, load_encoder
from fewshot_studio.errors import Cancelled, WeightsMissingError
from fewshot_studio.locations import bundled
from fewshot_studio.methods import LEARNERS, create_method, encoder_for
from fewshot_studio.methods.pool import Pool
from fewshot_studio.training import loop, meta, runner
from fewshot_studio.training.augment import distort
from fewshot_studio.training.episodes import Labelled, Shape
from fewshot_studio.training.evaluation import draw_episodes, evaluate
from fewshot_studio.training.plans import MetaPlan
from fewshot_studio.training.recipe import Recipe
from tests.support import clusters


def plan_for(method, steps, tasks=1, **changes):
    shape = Shape((4, 4), (1, 1), 3)
    return MetaPlan(method, steps, shape, 0, tasks, validation_episodes=8, validations=2, **changes)


def hidden_in_noise():
    """Classes differ in four numbers, which four much louder ones drown out."""
    signal, classes = clusters(60, 6, 4, spread=0.1)
    noise = np.random.default_rng(1).normal(0, 2, (len(classes), 4))
    return Labelled(np.hstack([signal, noise]).astype(np.float32), classes)


def test_photos_are_mirrored_only_if_that_keeps_their_class():
    left = torch.zeros(64, 48, 48, 3)
    left[:, :, :24] = 1
    kept = [(distort(left, mirror)[:, 24, 8, 0] > 0.5).sum() for mirror in (False, True)]
    assert kept[0] == 64 > kept[1]


def drawings():
    vectors, classes = clusters(8, 4, 49, spread=0.3)
    blots = (vectors.reshape(-1, 7, 7, 1) > 0.5).repeat(4, 1).repeat(4, 2)
    return Labelled(255 * blots.astype(np.uint8), classes)


@pytest.mark.parametrize("method", LEARNERS)
def test_every_method_learns_to_ignore_noise_and_its_saved_weights_keep_that(method, tmp_path):
    data = hidden_in_noise()
    steps = {"black-box": 250, "relation": 250}.get(method, 100)
    plan = replace(plan_for(method, steps, tasks=2, pace=3), shape=Shape((10, 10), (1, 1), 4))
    result = meta.meta_train(data, plan, tmp_path)
    assert result.after > result.before + 0.1
    _, unseen = data.hold_out(plan.seed)
    loaded = create_method(method, weights=tmp_path)
    score = evaluate(loaded, Pool(unseen.inputs), draw_episodes(unseen, 10, 1, 4, 10))
    assert score.accuracy == pytest.approx(result.after, abs=0.1)


@pytest.mark.parametrize("method", ["caml", "gnn"])
def test_a_conv4_trained_end_to_end_serves_as_an_encoder(method, tmp_path):
    data, folder = drawings(), str(tmp_path)
    meta.meta_train(data, plan_for(method, 20), tmp_path)
    for name in (method, "auto", "prototypical"):
        pool = Pool(load_encoder(encoder_for(name, folder)).encode(data.inputs))
        score = evaluate(create_method(name, folder), pool, draw_episodes(data, 4, 1, 3, 5))
        assert score.accuracy > 0.6
    with pytest.raises(WeightsMissingError):
        create_method("leo", folder)


def test_relation_trains_its_conv4_through_feature_maps(tmp_path):
    start = bundled("pretrained") / "conv4-omniglot" / "prototypical.safetensors"
    trained = meta.meta_train(drawings(), plan_for("relation", 2, start_from=start), tmp_path).file
    first = "conv4.convolutions.0.weight"
    assert not np.array_equal(load_file(trained)[first], load_file(start)[first])
    maps = load_encoder(encoder_for("relation", str(tmp_path))).encode(drawings().inputs)
    assert maps.shape[1] == 64 * 3 * 3


def test_a_conv4_stays_as_it_is_under_a_method_that_trains_on_its_vectors(tmp_path):
    start, data = bundled("pretrained") / "conv4-omniglot" / "prototypical.safetensors", drawings()
    vectors = Labelled(load_encoder("conv4-omniglot").encode(data.inputs), data.classes)
    meta.meta_train(vectors, plan_for("gnn", 3, start_from=start), tmp_path)
    trained = load_encoder(encoder_for("gnn", str(tmp_path)))
    np.testing.assert_array_equal(trained.encode(data.inputs), vectors.inputs)


def test_a_folder_trained_over_another_encoder_stands_for_that_encoder(tmp_path):
    plan, folder = plan_for("leo", 2, encoder="dinov2-small"), str(tmp_path)
    meta.meta_train(Labelled(*clusters(width=32)), plan, tmp_path)
    assert {encoder_for(name, folder) for name in ("leo", "auto", "maml")} == {"dinov2-small"}
    assert create_method("leo", folder).learner.width == 32
    assert create_method("maml", folder).learner.width == 384


def test_raw_points_are_neither_centred_nor_normalised(tmp_path):
    meta.meta_train(Labelled(*clusters(20, 5, 2)), plan_for("imp", 2, normalise=False), tmp_path)
    on_one_ray = np.array([[1, 1], [2, 2], [3, 3], [4, 4]], np.float32)
    method = create_method("imp", weights=tmp_path).fit(on_one_ray, np.arange(4))
    assert method.predict_proba(on_one_ray + 0.1).argmax(axis=1).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("how", ["cancel", "crash"])
def test_a_stopped_run_resumes_to_the_same_weights(how, tmp_path, monkeypatch):
    data, plan = drawings(), plan_for("leo", 8)
    unbroken = meta.meta_train(data, plan, tmp_path / "unbroken")
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0 if how == "crash" else 1000)
    checkpoint = tmp_path / "leo.checkpoint"
    left_by_a_crash = []

    def stop(progress):
        if progress.done == 5:
            left_by_a_crash.append(checkpoint.read_bytes() if how == "crash" else None)
            raise Cancelled

    with pytest.raises(Cancelled):
        meta.meta_train(data, plan, tmp_path, progress=stop)
    if how == "crash":
        checkpoint.write_bytes(left_by_a_crash[0])
    reports, steps, step = [], [], meta._Run.step
    monkeypatch.setattr(meta._Run, "step", lambda run, n: steps.append(n) or step(run, n))
    resumed = meta.meta_train(data, plan, tmp_path, progress=reports.append)
    assert steps[0] == (4 if how == "crash" else 5)
    assert [report.done for report in reports if "loss" in report.values] == list(range(1, 9))
    np.testing.assert_equal(load_file(resumed.file), load_file(unbroken.file))
    assert not checkpoint.exists()


def test_the_cpu_goes_on_from_a_gpus_checkpoint_and_leaves_that_gpu_alone(tmp_path, monkeypatch):
    def stop(progress):
        if progress.done == 3:
            raise Cancelled

    def fail(*_):
        raise RuntimeError("CUDA error: out of memory")

    data = Labelled(*clusters(10, 5))
    with pytest.raises(Cancelled):
        meta.meta_train(data, plan_for("siamese", 6, tasks=8), tmp_path, progress=stop)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_lazy_init", fail)
    steps, step = [], meta._Run.step
    monkeypatch.setattr(meta._Run, "step", lambda run, n: steps.append(n) or step(run, n))
    meta.meta_train(data, plan_for("siamese", 6, tasks=2), tmp_path)
    assert steps == [3, 4, 5]


def test_a_checkpoint_of_other_data_is_not_resumed(tmp_path):
    def stop(progress):
        if progress.done == 3:
            raise Cancelled

    plan = plan_for("siamese", 6)
    with pytest.raises(Cancelled):
        meta.meta_train(Labelled(*clusters(10, 5, seed=1)), plan, tmp_path, progress=stop)
    other = Labelled(*clusters(10, 5, seed=2))
    here, fresh = (meta.meta_train(other, plan, f).file for f in (tmp_path, tmp_path / "fresh"))
    np.testing.assert_equal(load_file(here), load_file(fresh))


@pytest.mark.parametrize(
    ("method", "offered", "is_idle"),
    [("imp", "cuda:99", False), ("maml", "mps", False), ("maml", "cuda:99", True)],
)
def test_what_a_gpu_would_slow_down_or_break_trains_on_the_cpu_and_blames_no_gpu(
    method, offered, is_idle, tmp_path, monkeypatch
):
    monkeypatch.setenv("FEWSHOT_STUDIO_DEVICE", offered)
    if offered == "mps":
        monkeypatch.setattr(device, "_problem_with", lambda name: None)
    recipe = Recipe("meta-train method", None, method, steps=2)
    outcome = runner.train(recipe, Labelled(*clusters(10, 8, spread=1)), tmp_path)
    assert bool(outcome.idle_gpu) == is_idle
