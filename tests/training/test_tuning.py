import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from fewshot_studio import encoders
from fewshot_studio.encoders import device, tuned
from fewshot_studio.errors import Cancelled, InputError
from fewshot_studio.images import Source
from fewshot_studio.progress import ignore_progress
from fewshot_studio.training import frozen_cache, loop, material, runner, tuning
from fewshot_studio.training.adapters import adapt
from fewshot_studio.training.attention import PlainAttention
from fewshot_studio.training.episodes import Labelled
from fewshot_studio.training.plans import TuningPlan
from fewshot_studio.training.recipe import Outcome, Recipe
from fewshot_studio.training.views import view_of
from tests.support import clusters, write_noise
from tests.training.tiny import Watcher, sources, without_conversion, write_dinov2, write_tints


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return str(write_dinov2(tmp_path_factory.mktemp("models") / "tiny"))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return sources(write_tints(tmp_path_factory.mktemp("tints"), classes=4, count=10))


@pytest.fixture(autouse=True)
def float32_encoders(monkeypatch):
    without_conversion(monkeypatch)


def embedded(encoder, data):
    batches = encoders.embed(encoders.load_encoder(str(encoder)), data.inputs[:8])
    return np.concatenate([batch.vectors for batch in batches])


def weights(folder):
    return load_file(folder / tuned.FILE_NAME)


def test_fine_tuning_helps_on_images_that_it_never_saw(base, tmp_path_factory, tmp_path):
    data = sources(write_tints(tmp_path_factory.mktemp("tints"), classes=10, count=20))
    watcher = Watcher()
    outcome = runner.train(Recipe("fine-tune", base, steps=160, blocks=2), data, tmp_path, watcher)
    assert outcome.classes >= 8 and 20 <= outcome.images <= 50  # Look-alikes test nothing.
    assert outcome.after >= outcome.before + 0.1
    losses = [values["loss"] for _, values in watcher.points if "loss" in values]
    assert np.mean(losses[-10:]) < np.mean(losses[:10]) / 2
    assert [file.name for file in tmp_path.iterdir()] == [tuned.FILE_NAME]
    assert {key.split(".")[1] for key in weights(tmp_path)} == {"1", "2"}


def test_meta_training_helps_on_classes_that_it_never_saw(base, tmp_path):
    data = sources(write_tints(tmp_path / "tints", classes=15, count=8))
    outcome = runner.train(Recipe("meta-train encoder", base, steps=40), data, tmp_path / "model")
    assert outcome.classes == 3 and 20 <= outcome.images <= 24  # Look-alikes count once.
    assert outcome.after >= outcome.before + 0.1


@pytest.mark.parametrize("goal", ["fine-tune", "meta-train encoder"])
def test_a_resumed_run_equals_an_unbroken_one(base, data, tmp_path, goal):
    recipe, whole, resumed = Recipe(goal, base, steps=10), Watcher(), Watcher()
    outcome = runner.train(recipe, data, tmp_path / "whole", whole)
    with pytest.raises(Cancelled):
        runner.train(recipe, data, tmp_path / "broken", Watcher(stop=5))
    assert not tuned.claims(str(tmp_path / "broken"))
    assert runner.train(recipe, data, tmp_path / "broken", resumed) == outcome
    assert resumed.points == whole.points
    assert len(resumed.steps) < len(whole.steps)
    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "whole"))


def test_a_crash_loses_only_the_steps_since_the_last_checkpoint(base, data, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    step, taken = tuning._Run.step, []

    def crash_once(run, number):
        taken.append(number)
        if taken == [0, 1, 2, 3]:
            raise MemoryError
        return step(run, number)

    monkeypatch.setattr(tuning._Run, "step", crash_once)
    with pytest.raises(MemoryError):
        runner.train(Recipe("fine-tune", base, steps=5), data, tmp_path)
    runner.train(Recipe("fine-tune", base, steps=5), data, tmp_path)
    assert taken == [0, 1, 2, 3, 3, 4]


def test_a_full_cache_changes_nothing_but_the_time(base, data, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "low_precision", lambda device: None)
    recipe = Recipe("fine-tune", base, steps=4, blocks=1)
    runner.train(recipe, data, tmp_path / "roomy")
    monkeypatch.setattr(frozen_cache, "MOST_BYTES", 20_000)
    runner.train(recipe, data, tmp_path / "full")
    torch.testing.assert_close(
        weights(tmp_path / "full"), weights(tmp_path / "roomy"), atol=2e-3, rtol=0
    )


@pytest.mark.parametrize(("is_recent", "wanted"), [(True, torch.bfloat16), (False, torch.float16)])
def test_a_gpu_gets_the_16_bit_type_that_it_computes_in(is_recent, wanted, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: is_recent)
    assert tuning.low_precision(torch.device("cuda")) == wanted


def test_float16_skips_the_steps_that_overflow_and_still_learns(base, data, tmp_path, monkeypatch):
    """What an older GPU runs, here on the CPU: autocast, with the loss scaled far too high."""
    scalers, scaler = [], torch.amp.GradScaler

    def overflowing(device, enabled):
        scalers.append(scaler(device, 2.0**40, backoff_factor=2.0**-8, enabled=enabled))
        return scalers[-1]

    monkeypatch.setattr(torch.amp, "GradScaler", overflowing)
    monkeypatch.setattr(tuning, "low_precision", lambda device: torch.float16)
    runner.train(Recipe("fine-tune", base, steps=40), data, tmp_path, watcher := Watcher())
    assert 1 < scalers[0].get_scale() < 2**30
    assert all(tensor.isfinite().all() for tensor in weights(tmp_path).values())
    losses = [values["loss"] for _, values in watcher.points if "loss" in values]
    assert np.mean(losses[-5:]) < np.mean(losses[:5]) / 2


def test_the_cpu_finishes_a_run_whose_gpu_is_full_and_says_so(base, data, tmp_path, monkeypatch):
    """`cpu:0` stands in for the GPU. tests/test_gpu.py fills a real one."""
    monkeypatch.setenv("FEWSHOT_STUDIO_DEVICE", "cpu:0")
    step = tuning._Run.step

    def overfill(run, number):
        if run.device.index == 0 and number == 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return step(run, number)

    monkeypatch.setattr(tuning._Run, "step", overfill)
    outcome = runner.train(Recipe("fine-tune", base, steps=4), data, tmp_path)
    assert "the GPU could not be used: CUDA out of memory" in outcome.describe("fine-tune")[-1]
    assert tuned.claims(str(tmp_path))
    assert device.choose_device().name == "cpu:0"


@pytest.mark.parametrize("options", [{}, {"is_causal": True}])
def test_plain_attention_equals_the_fused_kind(options):
    parts = torch.randn(3, 2, 4, 9, 8, generator=torch.Generator().manual_seed(0))
    fused = torch.nn.functional.scaled_dot_product_attention(*parts, **options)
    with PlainAttention():
        plain = torch.nn.functional.scaled_dot_product_attention(*parts, **options)
    torch.testing.assert_close(plain, fused)


def write_resnet(folder):
    import timm

    folder.mkdir()
    save_file(timm.create_model("test_resnet").state_dict(), folder / "model.safetensors")
    sizes = {"input_size": [3, 32, 32], "mean": [0.5] * 3, "std": [0.5] * 3}
    config = {"architecture": "test_resnet", "num_classes": 1000, "pretrained_cfg": sizes}
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


@pytest.mark.parametrize("kind", ["dinov2", "resnet", "conv4"])
def test_the_saved_encoder_is_the_one_that_was_trained_even_twice_over(base, data, tmp_path, kind):
    start = {"dinov2": base, "conv4": "conv4-omniglot"}.get(kind) or write_resnet(tmp_path / "r")
    for name in ("once", "twice"):
        encoder = adapt(TuningPlan(start), ignore_progress)
        for adapter in encoder.adapters:
            torch.nn.init.normal_(adapter.up, std=0.1)
        (tmp_path / name).mkdir()
        encoder.save(tmp_path / name, [])
        pixels = np.stack([encoder.prepare(Image.open(s.path)) for s in data.inputs[:8]])
        with torch.no_grad():
            trained = encoder.back(encoder.front(torch.tensor(pixels))).numpy()
        error = np.abs(embedded(tmp_path / name, data) - trained).max()
        assert error < np.abs(embedded(start, data) - trained).max() / 20
        start = str(tmp_path / name)


def test_changes_are_refused_when_damaged_or_for_other_weights(data, tmp_path):
    own = write_dinov2(tmp_path / "base")
    runner.train(Recipe("fine-tune", str(own), steps=1), data, tmp_path / "model")
    (write_dinov2(tmp_path / "new", seed=1) / "model.safetensors").replace(
        own / "model.safetensors"
    )
    with pytest.raises(InputError, match="other weights"):
        encoders.load_encoder(str(tmp_path / "model"))
    (tmp_path / "model" / tuned.FILE_NAME).write_bytes(b"torn")
    with pytest.raises(InputError, match="damaged"):
        encoders.load_encoder(str(tmp_path / "model"))


def test_an_unreadable_image_is_reported_and_left_out(base, tmp_path):
    truth, skipped = write_tints(tmp_path, 2, 6), {}
    (broken := next(iter(truth))).write_bytes(b"not a picture")
    recipe = Recipe("fine-tune", base, steps=1)
    runner.train(recipe, sources(truth), tmp_path / "model", on_skipped=skipped.__setitem__)
    assert list(skipped) == [broken]


def test_too_few_images_say_what_is_needed(base):
    with pytest.raises(InputError, match=r"2 classes with 5 images each\. Only 1 class has"):
        Recipe("fine-tune", base).check([9, 4, 4])
    with pytest.raises(InputError, match=r"4 classes with 2 images each.*Only 3 classes have"):
        Recipe("meta-train method", base).check([9, 4, 2, 1])


@pytest.mark.parametrize("encoder", ["pixels", "dinov2-small+siglip-base", "conv4", None])
def test_encoders_that_cannot_be_fine_tuned_are_refused(encoder):
    with pytest.raises(InputError):
        Recipe("fine-tune", encoder)


def test_a_family_stays_on_one_side_unless_that_leaves_nothing_to_test():
    classes, families = np.arange(60) // 30, np.arange(60) // 3
    held = material.held_out(classes, families, seed=0)
    assert Counter(classes[held].tolist()) == {0: 6, 1: 6}
    assert set(families[held]).isdisjoint(families[~held])
    assert not material.held_out(classes, classes, seed=0).any()
    crops = {Source(Path(f"{n // 30}.png"), (n, 0, n + 1, 1)): n // 30 for n in range(60)}
    assert len(material.hold_out_images(material.of_sources(crops), set(), 0)[1].inputs) == 12


def test_fine_tuning_on_a_folder_is_not_tested_on_near_copies(base, tmp_path, monkeypatch):
    scenes = []

    def watched(training, validation, *rest, **options):
        for side in (training, validation):
            scenes.append({(each.path.parent, each.path.name[0]) for each in side.inputs})
        return tuning.tune(training, validation, *rest, **options)

    monkeypatch.setattr(runner, "tune", watched)
    data = sources(write_noise(tmp_path / "images", frames=4))
    assert runner.train(Recipe("fine-tune", base, steps=1), data, tmp_path / "model").images == 8
    assert scenes[0].isdisjoint(scenes[1])


def test_a_method_is_not_validated_on_repeats(tmp_path):
    vectors, classes = clusters(4, 5)
    data = Labelled(vectors.repeat(6, axis=0), classes.repeat(6))
    assert runner.train(Recipe("meta-train method", None, steps=1), data, tmp_path).images == 10


def test_thinning_spares_small_classes():
    data = Labelled(np.arange(1010), np.repeat(["large", "small"], [1000, 10]))
    assert Counter(material.thinned(data, 100, 0).classes.tolist()) == {"large": 90, "small": 10}


@pytest.mark.parametrize(("flips", "corners"), [("none", 1), ("mirror", 2), ("all", 4)])
def test_views_keep_corners_and_hue_and_flip_only_as_allowed(flips, corners):
    pixels = np.full((100, 100, 3), 90, np.uint8)
    pixels[3:8, 3:8] = 200, 90, 90
    seen = set()
    for number in range(16):
        view = view_of(Image.fromarray(pixels), number, flips, np.random.default_rng(number))
        red, green, blue = np.asarray(view, int).transpose(2, 0, 1)
        assert (green == blue).all()
        marks = np.argwhere(red > green + 40)
        assert len(marks) == 25
        seen.add(tuple(marks[0] > 50))
    assert len(seen) == corners


def test_a_small_difference_comes_with_a_warning():
    outcome = Outcome(before=15 / 24, after=17 / 24, images=24, classes=6)
    assert "chance" in outcome.describe("fine-tune")[-1]
    assert "chance" not in replace(outcome, images=2400).describe("fine-tune")[-1]


def test_the_shipped_encoder_changes_only_the_last_blocks_of_dinov2(dinov2):
    from fewshot_studio.encoders.networks import build_body

    body = build_body(dinov2)
    before = {name: tensor.clone() for name, tensor in body.state_dict().items()}
    tuned.apply(tuned.SHIPPED, dinov2, body)
    changed = [name for name, now in body.state_dict().items() if not now.equal(before[name])]
    assert tuned.base_of(tuned.SHIPPED) == "dinov2-small"
    assert Counter(name.split(".")[1] for name in changed) == {"10": 6, "11": 6}


@pytest.mark.parametrize("encoder", ["tiny", "conv4", "conv4-omniglot"])
def test_meta_training_is_not_validated_on_near_copies(base, tmp_path, encoder):
    recipe = Recipe("meta-train encoder", base if encoder == "tiny" else encoder, steps=1)
    data = sources(write_noise(tmp_path / "images", frames=3, classes=4))
    assert runner.train(recipe, data, tmp_path / "model").images <= 10
    for source in data.inputs:
        source.path.write_bytes(source.path.with_name("0-0.png").read_bytes())
    with pytest.raises(InputError, match="repeats of others do not count"):
        runner.train(recipe, data, tmp_path / "other")


def test_a_method_that_gained_much_is_not_praised_while_auto_beats_it():
    outcome = Outcome(before=0.12, after=0.64, images=173, classes=24, auto=0.75)
    assert outcome.verdict == "52 points better after training, but still behind auto"
    assert replace(outcome, auto=0.6).verdict == "52 points better after training"
