"""Pretrained networks, on tiny models that the libraries themselves save."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

from fewshot_studio import encoders
from fewshot_studio.encoders import int8, openvino_runtime, pretrained
from fewshot_studio.encoders.device import Device, choose_device
from fewshot_studio.encoders.feed import CORRECTED
from fewshot_studio.encoders.model_folder import ModelFolder
from fewshot_studio.encoders.networks import FromBytes, build_body
from fewshot_studio.encoders.quiet import quiet_transformers
from fewshot_studio.encoders.torch_runtime import TorchRuntime
from fewshot_studio.errors import InputError
from fewshot_studio.images import Source
from tests.support import write_mixed_folder

SIDE = 28
TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 7}
IMAGES = np.random.default_rng(0).integers(0, 256, (5, SIDE, SIDE, 3), np.uint8)
NORMALISED = (torch.tensor(IMAGES).permute(0, 3, 1, 2) / 255 - 0.5) / 0.25


def saved(model, folder):
    model.eval().save_pretrained(folder)
    processor = {"size": {"height": SIDE}, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return folder


def cosines(ours, theirs):
    """After centring, which leaves only what differs between images."""
    ours, theirs = (torch.as_tensor(each - each.mean(0)) for each in (ours, theirs))
    return torch.cosine_similarity(ours, theirs)


@pytest.fixture(scope="module")
def tiny_dinov2(tmp_path_factory):
    torch.manual_seed(0)
    transformers = quiet_transformers()
    # It was "trained" at another size, as the real one was.
    config = transformers.Dinov2Config(**TINY, image_size=70, initializer_range=0.2)
    model = transformers.Dinov2Model(config)
    folder = saved(model, tmp_path_factory.mktemp("dinov2"))
    with torch.no_grad():
        return folder, model(NORMALISED).pooler_output.numpy()


def test_our_dinov2_gives_what_transformers_gives_whatever_the_batch(tiny_dinov2):
    folder, expected = tiny_dinov2
    encoder = encoders.load_encoder(str(folder))
    assert encoder.runtime.startswith(("OpenVINO", "torch float16", "torch float32 on MPS"))
    vectors = encoder.encode(IMAGES)
    assert cosines(vectors, expected).min() > 0.99
    np.testing.assert_allclose(encoder.encode(IMAGES[3:4]), vectors[3:4], atol=0.02)


def test_int8_that_computes_wrongly_on_this_machine_is_not_used(tiny_dinov2, tmp_path, monkeypatch):
    def spoil(openvino, model, *_):
        for node in model.get_ops():
            if node.get_type_name() == "Constant" and list(node.shape) == [32, 32]:
                noise = np.random.default_rng(0).normal(size=(32, 32)).astype(np.float32)
                node.output(0).replace(openvino.opset13.constant(noise).output(0))

    monkeypatch.setattr(pretrained, "choose_device", lambda: Device("cpu"))
    assert "int8" in pretrained.Pretrained(ModelFolder.read(tiny_dinov2[0])).runtime
    monkeypatch.setattr(openvino_runtime, "cache_folder", lambda _: tmp_path)
    monkeypatch.setattr(int8, "quantise_weights", spoil)
    monkeypatch.setattr(int8, "convolve_in_int8", spoil)
    encoder = pretrained.Pretrained(ModelFolder.read(tiny_dinov2[0]))
    assert encoder.runtime in ("OpenVINO bfloat16 on CPU", "OpenVINO float32 on CPU")
    assert cosines(encoder.encode(IMAGES), tiny_dinov2[1]).min() > 0.99


def test_torch_takes_over_and_says_so_when_the_tuned_runtime_fails(tiny_dinov2, monkeypatch):
    def broken(*_):
        raise RuntimeError("illegal instruction")

    monkeypatch.setattr(pretrained, "choose_device", lambda: Device("cpu"))
    monkeypatch.setattr(pretrained, "OpenVinoRuntime", broken)
    encoder = pretrained.Pretrained(ModelFolder.read(tiny_dinov2[0]))
    assert encoder.runtime == "torch float32 on CPU"
    np.testing.assert_allclose(encoder.encode(IMAGES), tiny_dinov2[1], atol=1e-4)


def test_a_converted_model_runs_without_torch_or_telemetry(tiny_dinov2, tmp_path):
    program = (
        "import sys; from fewshot_studio import encoders; encoders.load_encoder(sys.argv[1]); "
        "print(*(m for m in sys.modules if m == 'torch' or m.startswith('openvino_telemetry.')))"
    )
    environment = os.environ | {"FEWSHOT_STUDIO_DEVICE": "cpu", "HOME": str(tmp_path)}
    command = [sys.executable, "-c", program, tiny_dinov2[0]]
    if not encoders.load_encoder(str(tiny_dinov2[0])).runtime.startswith("OpenVINO"):
        subprocess.run(command, env=environment, check=True)
    assert subprocess.check_output(command, env=environment).strip() == b""
    assert not list(tmp_path.iterdir())


def test_a_conversion_that_lost_a_file_is_made_again(tiny_dinov2, tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_STUDIO_CACHE", str(tmp_path))
    monkeypatch.setenv("FEWSHOT_STUDIO_DEVICE", "cpu")
    pretrained.Pretrained(folder := ModelFolder.read(tiny_dinov2[0]))
    files = {*tmp_path.glob("converted/*/*")}
    for file in tmp_path.glob("converted/*/*.bin"):
        file.unlink()
    assert pretrained.Pretrained(folder).runtime.startswith("OpenVINO")
    assert {*tmp_path.glob("converted/*/*")} == files


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_forked_process_embeds_with_its_parents_encoder(tiny_dinov2):
    program = """if True:
        import os, signal, sys, numpy as np
        from fewshot_studio import encoders
        encoder, images = encoders.load_encoder(sys.argv[1]), np.ones((3, 28, 28, 3), np.uint8)
        expected = encoder.encode(images)
        if not os.fork():
            signal.alarm(60)
            sys.exit(not np.allclose(encoder.encode(images), expected))
        sys.exit(os.wait()[1] != 0)
    """
    environment = os.environ | {"FEWSHOT_STUDIO_DEVICE": "cpu"}
    subprocess.run([sys.executable, "-c", program, tiny_dinov2[0]], env=environment, check=True)


def test_any_transformers_image_model_serves(tmp_path):
    torch.manual_seed(0)
    transformers = quiet_transformers()
    config = transformers.ViTConfig(**TINY, image_size=SIDE, initializer_range=0.2)
    model = transformers.ViTForImageClassification(config)
    vectors = encoders.load_encoder(str(saved(model, tmp_path))).encode(IMAGES)
    with torch.no_grad():
        assert cosines(vectors, model.vit(NORMALISED).last_hidden_state[:, 0].numpy()).min() > 0.99


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("MobileViT", {"size": 40, "crop_size": 32}),
        ("EfficientNet", {"size": 32, "image_std": [0.4, 0.5, 0.6], "include_top": True}),
        ("EfficientNet", {"size": 32, "rescale_offset": True, "rescale_factor": 1 / 127.5}),
        ("ViT", {"size": 32, "do_normalize": False}),
        ("ViT", {"size": 32}),
    ],
)
def test_pixels_reach_a_model_as_its_own_processor_would_give_them(kind, settings, tmp_path):
    transformers = quiet_transformers()
    getattr(transformers, f"{kind}Config")().save_pretrained(tmp_path)
    processor = getattr(transformers, f"{kind}ImageProcessor")(**settings)
    processor.save_pretrained(tmp_path)
    (tmp_path / "model.safetensors").touch()
    image = Image.new("RGB", (32, 32), (200, 90, 30))
    expected = processor(images=image, return_tensors="pt").pixel_values
    for _ in ("measured", "cached"):
        folder = ModelFolder.read(tmp_path)
        found = FromBytes(torch.nn.Identity(), folder)(torch.tensor(np.array(image))[None])
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)
        # Embeddings stored under the right preprocessing stay valid.
        assert (CORRECTED in str(folder.feed)) == (settings != {"size": 32})


@pytest.mark.parametrize("kind", ["ViTMAE", "IJepa", "CLIP"])
def test_a_model_is_read_whole_and_where_its_summary_is(kind, tmp_path):
    torch.manual_seed(0)
    transformers, sizes = quiet_transformers(), {**TINY, "image_size": SIDE}
    if kind == "CLIP":
        config = transformers.CLIPConfig(vision_config=sizes, text_config=TINY)
        model = transformers.CLIPForImageClassification(config)
    else:
        model = getattr(transformers, f"{kind}Model")(
            getattr(transformers, f"{kind}Config")(**sizes)
        )
    folder = ModelFolder.read(saved(model, tmp_path))
    model.config.mask_ratio = 0.0
    with torch.no_grad():
        output = getattr(model, "vision_model", model)(NORMALISED)
        tokens = output.last_hidden_state
        expected = {"ViTMAE": tokens[:, 0], "IJepa": tokens.mean(1)}.get(
            kind, output.get("pooler_output")
        )
        torch.testing.assert_close(build_body(folder)(NORMALISED), expected, atol=1e-4, rtol=0)


def test_a_model_that_needs_more_than_pixels_is_refused(tmp_path):
    transformers = quiet_transformers()
    model = transformers.Siglip2VisionModel(transformers.Siglip2VisionConfig(**TINY))
    with pytest.raises(InputError, match="cannot be loaded as an image model"):
        encoders.load_encoder(str(saved(model, tmp_path)))


@pytest.mark.parametrize("arguments", [{}, {"act_layer": "relu", "global_pool": "avg"}])
def test_a_timm_model_serves(tmp_path, arguments):
    import timm

    torch.manual_seed(0)
    model = timm.create_model("test_vit", num_classes=3, **arguments).eval()
    save_file(model.state_dict(), tmp_path / "model.safetensors")
    settings = {"input_size": [3, 160, 160], "mean": [0.5] * 3, "std": [0.25] * 3}
    config = {"architecture": "test_vit", "num_classes": 3, "pretrained_cfg": settings}
    (tmp_path / "config.json").write_text(json.dumps(config | {"model_args": arguments}))
    encoder = encoders.load_encoder(str(tmp_path))
    batch = np.stack([encoder.prepare(Image.fromarray(each[:2, :2])) for each in IMAGES])
    with torch.no_grad():
        hidden = model.forward_features((torch.tensor(batch).permute(0, 3, 1, 2) / 255 - 0.5) * 4)
        expected = model.forward_head(hidden, pre_logits=True).numpy()
    assert cosines(encoder.encode(batch), expected).min() > 0.98
    other = {"model_args": {"checkpoint_path": str(tmp_path / "model.safetensors")}}
    with pytest.raises(InputError, match="checkpoint_path"):
        build_body(ModelFolder(tmp_path, config | other))


def test_pickled_or_damaged_weights_are_refused(tiny_dinov2, tmp_path):
    for name in ("config.json", "preprocessor_config.json"):
        (tmp_path / name).write_bytes((tiny_dinov2[0] / name).read_bytes())
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"no \.safetensors"):
        encoders.load_encoder(str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(InputError, match="cannot be loaded"):
        encoders.load_encoder(str(tmp_path))


def tiny_vit(folder, shard="1GB", **settings):
    transformers = quiet_transformers()
    model = transformers.ViTModel(transformers.ViTConfig(**TINY, image_size=SIDE))
    saved(model, folder).joinpath("model.safetensors").unlink()
    model.save_pretrained(folder, max_shard_size=shard)
    config = json.loads((folder / "config.json").read_text()) | settings
    (folder / "config.json").write_text(json.dumps(config))
    return model


@pytest.mark.parametrize("shard", ["1GB", "100KB"])
@pytest.mark.parametrize(
    "settings",
    [
        {"attn_implementation": "flash_attention_2"},
        {"attn_implementation": "kernels-community/flash-attn2"},
        {"transformers_weights": "adapter_model.bin"},
    ],
)
def test_a_models_settings_fetch_no_code_and_choose_no_pickle(
    settings, shard, tmp_path, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    model = tiny_vit(tmp_path, shard, **settings)
    torch.save({k: v + 1 for k, v in model.state_dict().items()}, tmp_path / "adapter_model.bin")
    body = build_body(ModelFolder.read(tmp_path))
    assert not body.tower.use_kernels
    with torch.no_grad():
        torch.testing.assert_close(body(NORMALISED), model(NORMALISED).pooler_output)


def test_weights_may_have_the_name_that_the_settings_give(tmp_path):
    model = tiny_vit(tmp_path, transformers_weights="own.safetensors")
    (tmp_path / "model.safetensors").rename(tmp_path / "own.safetensors")
    with torch.no_grad():
        found = build_body(ModelFolder.read(tmp_path))(NORMALISED)
        torch.testing.assert_close(found, model(NORMALISED).pooler_output)


def test_weights_of_half_precision_run_in_full(tmp_path):
    saved(model := tiny_vit(tmp_path).bfloat16(), tmp_path)
    with torch.no_grad():
        found = build_body(ModelFolder.read(tmp_path))(NORMALISED)
        torch.testing.assert_close(found, model.float()(NORMALISED).pooler_output)


def test_an_index_of_pickles_and_quantised_weights_are_refused(tmp_path):
    weights = tiny_vit(tmp_path, "100KB").state_dict()
    torch.save(weights, tmp_path / "part.bin")
    index = {"metadata": {}, "weight_map": dict.fromkeys(weights, "part.bin")}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="cannot be loaded"):
        build_body(ModelFolder.read(tmp_path))
    tiny_vit(tmp_path / "small", quantization_config={"quant_method": "bitsandbytes"})
    with pytest.raises(InputError, match="quantised"):
        build_body(ModelFolder.read(tmp_path / "small"))


@pytest.mark.parametrize(
    "settings",
    [{"model_args": {"checkpoint_path": "a.pth"}}, {"architecture": "local-dir:a"}],
)
def test_timm_inside_transformers_opens_no_other_file(settings, tmp_path):
    config = {"model_type": "timm_wrapper", "architecture": "test_resnet", "num_classes": 2}
    with pytest.raises(InputError, match="another model's files"):
        build_body(ModelFolder(tmp_path, config | settings))


class Cramped(torch.nn.Module):
    """Runs out of memory on more than two images."""

    def __init__(self, error):
        super().__init__()
        self.error = error

    def forward(self, images):
        if len(images) > 2:
            raise self.error
        return images.flatten(1)[:, :4]


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")],
)
def test_running_out_of_memory_halves_the_batch(error):
    runtime = TorchRuntime(Cramped(error), "cpu")
    np.testing.assert_array_equal(runtime.run(IMAGES)[0], IMAGES.reshape(5, -1)[:, :4])
    assert runtime.batch_size == 2


def test_float16_that_overflows_gives_way_to_float32():
    layer, batch = torch.nn.Linear(2, 2), np.full((3, 2), 1e6, np.float32)
    runtime = TorchRuntime(layer, "cpu", float16=True)
    runtime.run(batch / 1e6)
    assert "float16" in runtime.description
    np.testing.assert_allclose(runtime.run(batch)[0], layer(torch.tensor(batch)).detach())
    assert "float32" in runtime.description


def test_an_image_whose_vector_is_not_finite_is_skipped(monkeypatch):
    encoder = encoders.load_encoder("pixels")
    monkeypatch.setattr(encoder, "encode", lambda b: np.where(b[:, 0, 0], b[:, 0, 0], np.nan))
    found = encoders.embed_joined(["pixels"], [Image.new("L", (2, 2), n) for n in (1, 0, 2)])
    assert (found.places, found.vectors[:, 0].tolist()) == ([0, 2], [1, 2])
    assert "NaN" in found.failures[1]


def test_a_gpu_that_fails_its_trial_is_not_chosen(monkeypatch, caplog):
    monkeypatch.setenv("FEWSHOT_STUDIO_DEVICE", "cuda:99")
    device = choose_device()
    assert device.name == "cpu"
    assert device.idle_gpu and device.idle_gpu in caplog.text


@pytest.mark.parametrize("device", ["meta", "cuda:99"], ids=["at work", "while loading"])
def test_the_cpu_takes_over_from_a_gpu_that_fails_and_says_so(device, tiny_dinov2, monkeypatch):
    if device != "meta" and not torch.backends.cuda.is_built():
        pytest.skip("this torch has no CUDA")
    monkeypatch.setattr(pretrained, "choose_device", lambda: Device(device))
    encoder = pretrained.Pretrained(ModelFolder.read(tiny_dinov2[0]))
    assert cosines(encoder.encode(IMAGES), tiny_dinov2[1]).min() > 0.99
    assert "on CPU (the GPU is not used: " in encoder.runtime


def test_a_small_flaw_is_among_the_patches_kept(dinov2):
    grain = np.random.default_rng(0).normal(140, 12, (2, 224, 224, 1)).repeat(3, axis=3)
    grain[0, 156:166, 58:68] = grain[1, 30:40, 184:194] = (250, 30, 30)
    encoder = encoders.load_encoder("dinov2-small")
    _, patches = encoder.encode_with_patches(grain.astype(np.uint8))
    assert patches.features.shape == (2, 32, 384)
    assert [len(set(places)) for places in patches.places] == [32, 32]
    flaws = [
        patches.places[n].tolist().index(at) for n, at in enumerate((11 * 16 + 4, 2 * 16 + 13))
    ]
    features = patches.features / np.linalg.norm(patches.features, axis=2, keepdims=True)
    assert (features[1] @ features[0, flaws[0]]).argmax() == flaws[1]


def test_the_texture_tells_sharp_grain_from_blurred(dinov2):
    grain = np.random.default_rng(0).normal(140, 12, (4, 224, 224, 1)).repeat(3, axis=3)
    grain[2:] = grain[2:, :56, :56].repeat(4, axis=1).repeat(4, axis=2)
    encoder = encoders.load_encoder("dinov2-small")
    texture = encoder.encode_with_patches(grain.astype(np.uint8))[1].texture.astype(float)
    assert texture.shape == (4, 3 * 384) and abs(texture).max() < 127
    apart = np.linalg.norm(texture[:, None] - texture, axis=2)
    assert 1.5 * max(apart[0, 1], apart[2, 3]) < apart[:2, 2:].min()


def test_a_file_that_fails_in_a_batch_gives_no_neighbour_its_vector(tmp_path):
    sources = [Source(path) for path in write_mixed_folder(tmp_path)]
    before = encoders.embed_joined(["pixels"], sources).vectors
    sources[4].path.write_bytes(sources[4].path.read_bytes()[:200])
    found = encoders.embed_joined(["pixels"], sources)
    assert list(found.failures) == [4]
    np.testing.assert_array_equal(found.vectors, np.delete(before, 4, axis=0))
    np.testing.assert_array_equal(found.vectors, before[found.places])
