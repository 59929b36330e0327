"""The CUDA path, on a real GPU. Without one, these tests are skipped."""

from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image

from fewshot_studio.encoders import device, tuned
from fewshot_studio.encoders.pretrained import Pretrained
from fewshot_studio.methods import LEARNERS, create_method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.training import runner
from fewshot_studio.training.episodes import Labelled
from fewshot_studio.training.evaluation import draw_episodes, evaluate
from fewshot_studio.training.recipe import NEW_CONV4, Recipe
from tests.support import clusters
from tests.training.tiny import Watcher, sources, write_dinov2, write_tints

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no NVIDIA GPU")


@pytest.fixture(scope="module")
def images():
    blots = np.random.default_rng(0).integers(0, 256, (70, 6, 6, 3), np.uint8)
    return np.stack([Image.fromarray(each).resize((224, 224)) for each in blots])


@pytest.fixture(scope="module")
def tints(tmp_path_factory):
    return sources(write_tints(tmp_path_factory.mktemp("tints"), classes=10, count=20))


@pytest.fixture(autouse=True)
def few_validations(monkeypatch):
    """Each episode waits for the GPU many times, which is slow where test processes share it."""
    short = partial(runner.MetaPlan, validation_episodes=5, validations=2)
    monkeypatch.setattr(runner, "MetaPlan", short)


@contextmanager
def room_for(megabytes):
    """Leaves this process only so much more of the GPU's memory."""
    torch.cuda.empty_cache()
    limit = torch.cuda.memory_reserved() + megabytes * 2**20
    torch.cuda.set_per_process_memory_fraction(limit / torch.cuda.mem_get_info()[1])
    scraps = []
    with suppress(torch.OutOfMemoryError):
        while not megabytes:  # Torch would reuse the gaps in what it holds.
            scraps.append(torch.empty(1, device="cuda"))
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def least_cosine(ours, theirs):
    return torch.cosine_similarity(torch.tensor(ours), torch.tensor(theirs)).min()


def test_the_gpu_gives_the_vectors_of_float32_on_the_cpu(dinov2, images):
    encoder = Pretrained(dinov2)
    vectors, patches = encoder.encode_with_patches(images)
    assert encoder.runtime == "torch float16 on CUDA"
    assert "The GPU does the work" in device.summary()
    with torch.no_grad():
        expected = encoder.build().eval()(torch.tensor(images[:8])).numpy()
    assert least_cosine(vectors[:8], expected) > 0.999
    assert patches.features.shape == (70, 32, 384)


def test_a_cramped_gpu_takes_smaller_batches_and_a_full_one_hands_over(dinov2, images):
    encoder = Pretrained(dinov2)
    expected = encoder.encode(images)
    with room_for(150):
        assert least_cosine(encoder.encode(images), expected) > 0.999
    assert "CUDA" in encoder.runtime
    assert encoder.batch_size < 64
    with room_for(0):
        assert "out of memory" in device.choose_device().idle_gpu
        assert least_cosine(encoder.encode(images[:4]), expected[:4]) > 0.95
    assert "on CPU (the GPU is not used: CUDA out of memory" in encoder.runtime


@pytest.mark.parametrize("method", LEARNERS)
def test_a_method_trained_on_the_gpu_works_on_the_cpu(method, tmp_path):
    data = Labelled(*clusters(30, 8, 32, spread=0.3))
    steps = 1000 if method == "black-box" else 150  # It must first learn to read labels.
    recipe = Recipe("meta-train method", None, method, steps=steps, ways=5, shots=1)
    assert not runner.train(recipe, data, tmp_path).idle_gpu
    trained = create_method(method, weights=tmp_path)
    assert evaluate(trained, Pool(data.inputs), draw_episodes(data, 5, 1, 4, 10)).accuracy > 0.4


@pytest.mark.parametrize("method", LEARNERS)
def test_a_conv4_is_trained_on_the_gpu(method, tints, tmp_path):
    recipe = Recipe("meta-train method", NEW_CONV4, method, steps=8, ways=2, shots=1)
    outcome = runner.train(recipe, tints, tmp_path, watcher := Watcher())
    assert not outcome.idle_gpu
    losses = [values["loss"] for _, values in watcher.points if "loss" in values]
    assert len(losses) == 8
    assert np.isfinite(losses).all()


@pytest.mark.parametrize("fills_up", [False, True])
def test_fine_tuning_learns_even_if_the_gpu_fills_up(fills_up, tints, tmp_path, request):
    recipe = Recipe("fine-tune", str(write_dinov2(tmp_path / "tiny")), steps=160, blocks=2)
    filled = []

    def watch(progress):
        if fills_up and not filled and (progress.stage, progress.done) == ("Fine-tuning", 20):
            filled.append(room := room_for(0))
            room.__enter__()
            request.addfinalizer(lambda: room.__exit__(None, None, None))

    outcome = runner.train(recipe, tints, tmp_path / "model", watch)
    assert ("out of memory" in outcome.idle_gpu) == fills_up
    assert outcome.after > outcome.before
    assert tuned.claims(str(tmp_path / "model"))
