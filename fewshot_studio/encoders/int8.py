"""Two ways to run the linear layers of an OpenVINO model in int8. Neither needs real images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SEVEN_BITS = 63  # AVX2 adds pairs of products in 16 bits, which eight-bit weights would overflow.
_MOVED = 0.3


def linear_layers(model: Any) -> list[Any]:
    return [
        node
        for node in model.get_ordered_ops()
        if node.get_type_name() == "MatMul"
        and node.get_attributes()["transpose_b"]
        and node.input_value(1).get_node().get_type_name() == "Constant"
        and len(node.input_value(1).shape) == 2
    ]


def quantise_weights(openvino: Any, model: Any) -> None:
    """Given int8 weights, OpenVINO quantises activations as they come, if the CPU has VNNI."""
    for layer in linear_layers(model):
        whole, scales = _rounded(layer.input_value(1).get_node().data, 127)
        layer.input(1).replace_source_output(_weights(openvino.opset13, whole, scales).output(0))


def convolve_in_int8(openvino: Any, model: Any, probes: NDArray[np.uint8]) -> None:
    """With AVX2 alone, OpenVINO's only fast int8 kernel is the 1x1 convolution.

    A few channels are far larger than the rest whatever the image, so `probes` reveal them, and
    part of their excess moves into the weights (SmoothQuant, Xiao et al. 2023).
    """
    ops = openvino.opset13
    layers = [each for each in linear_layers(model) if _has_many_tokens(each)]
    for layer, spread in zip(layers, _spreads(openvino, model, layers, probes), strict=True):
        weights = layer.input_value(1).get_node().data
        shift = (spread + 0.3 * np.median(spread) + 1e-6) ** _MOVED
        shift /= (np.sqrt(np.square(weights).mean(axis=0)) + 1e-6) ** (1 - _MOVED)
        tokens = ops.multiply(layer.input_value(0), 1 / shift)
        layer.output(0).replace(_product(ops, tokens, weights * shift).output(0))


def _product(ops: Any, tokens: Any, weights: NDArray[np.float32]) -> Any:
    """`tokens @ weights.T`, where each token is rounded to steps of its own.

    Zero is always one of the steps. Most outputs of a GELU are zero, and their errors would add up.
    """
    whole, scales = _rounded(weights, _SEVEN_BITS)
    low = ops.reduce_min(tokens, 2, True)
    span = ops.add(ops.subtract(ops.reduce_max(tokens, 2, True), low), np.float32(1e-6))
    step, fineness = ops.divide(span, np.float32(254)), ops.divide(np.float32(254), span)
    first = ops.floor(ops.multiply(low, fineness))
    steps = ops.subtract(ops.multiply(tokens, fineness), first)
    rounded = ops.fake_quantize(steps, *np.array([0, 255, 0, 255], np.float32), levels=256)
    picture = ops.transpose(ops.unsqueeze(rounded, 1), [0, 3, 1, 2])
    kernel = _weights(ops, whole[:, :, None, None], scales[:, :, None, None])
    product = ops.convolution(picture, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
    product = ops.squeeze(ops.transpose(product, [0, 2, 3, 1]), 1)
    return ops.multiply(ops.add(product, ops.multiply(first, (whole * scales).sum(axis=1))), step)


def _has_many_tokens(layer: Any) -> bool:
    shape = layer.input_value(0).shape
    return len(shape) == 3 and shape[1] > 1


def _spreads(
    openvino: Any, model: Any, layers: list[Any], probes: NDArray[np.uint8]
) -> list[NDArray[np.float32]]:
    """The size of each channel that enters each layer."""
    if not layers:
        return []
    ops, inputs = openvino.opset13, [layer.input_value(0) for layer in layers]
    squares = [ops.reduce_mean(ops.multiply(each, each), [0, 1]) for each in inputs]
    watched = openvino.Model(squares, model.get_parameters()).clone()
    run = openvino.Core().compile_model(watched, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    seen = [run(probe[None]).to_tuple() for probe in probes]
    return [np.sqrt(np.mean(each, axis=0)) for each in zip(*seen, strict=True)]


def _rounded(weights: Any, top: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.abs(weights).max(axis=1, keepdims=True).clip(1e-12) / top
    return np.rint(weights / scales).astype(np.int8), scales


def _weights(ops: Any, whole: NDArray[np.int8], scales: NDArray[np.float32]) -> Any:
    return ops.multiply(ops.convert(ops.constant(whole), "f32"), ops.constant(scales))
