import numpy as np
import pytest

from fewshot_studio.encoders import int8
from fewshot_studio.encoders.openvino_runtime import import_openvino

RNG = np.random.default_rng(0)
SHAPE = (6, 1, 40, 512)
OUTLIERS = RNG.normal(size=SHAPE) * np.where(np.arange(512) % 200, 1, 60)
SPARSE = np.where(RNG.random(SHAPE) < 0.01, RNG.uniform(-1, 20, SHAPE), 0)


@pytest.mark.parametrize("tokens", [OUTLIERS, SPARSE], ids=["outlier channels", "mostly zero"])
@pytest.mark.parametrize("form", ["weights", "convolution"])
def test_a_linear_layer_in_int8_stays_close(tokens, form):
    openvino, tokens = import_openvino(), tokens.astype(np.float32)
    weights = np.random.default_rng(1).normal(0.5, 1, (48, 512)).astype(np.float32)
    entry = openvino.opset13.parameter(SHAPE[1:], np.float32)
    model = openvino.Model([openvino.opset13.matmul(entry, weights, False, True)], [entry])
    if form == "weights":
        int8.quantise_weights(openvino, model)
    else:
        int8.convolve_in_int8(openvino, model, tokens[1:, 0])
    assert not int8.linear_layers(model)
    run = openvino.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    found, exact = run(tokens[0])[0], tokens[0] @ weights.T
    assert 0 < np.linalg.norm(found - exact) / np.linalg.norm(exact) < 0.04
