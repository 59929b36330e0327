"""Joins resizing, towers and a head into one graph."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import torch
from onnx import TensorProto, compose, helper
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from fewshot_studio.images import Scale
from fewshot_studio.portable.heads import Head
from fewshot_studio.portable.samples import Samples
from fewshot_studio.portable.towers import Tower

_OPSET = 18  # The first whose Resize filters as Pillow does.
_AS_PILLOW = {"antialias": 1, "cubic_coeff_a": -0.5, "exclude_outside": 1}
_READINGS: dict[Any, Any] = {
    Tensor.item: lambda number: number,
    Tensor.__int__: int,
    Tensor.__float__: float,
    Tensor.__bool__: bool,
}


class _Classifier(nn.Module):
    def __init__(self, towers: Sequence[Tower], head: Head) -> None:
        super().__init__()
        self.towers, self.head = nn.ModuleList(tower.network for tower in towers), head

    def forward(self, *resized: Tensor) -> Tensor:
        parts, patches = [], None
        for tower, pixels in zip(self.towers, resized, strict=True):
            if isinstance(output := tower(pixels.round().clamp(0, 255)), tuple):
                output, features, _, texture = output
                patches = features, texture
            parts.append(output)
        joined = parts[0] if len(parts) == 1 else torch.cat([*map(functional.normalize, parts)], 1)
        return self.head(joined, patches)[0]


def build(towers: Sequence[Tower], head: Head, metadata: Mapping[str, str], scale: Scale) -> bytes:
    """A model from `image` to `probabilities`, (classes,).

    The image is uint8 (height, width, 3), or float32 (height, width, channels) if `scale` has
    ranges to bring it to 8 bits.
    """
    names = [f"resized_{number}" for number in range(len(towers))]
    blanks = tuple(torch.full((1, tower.side, tower.side, 3), 128.0) for tower in towers)
    # Running it on real tensors turns all that a method has fitted into constants.
    with torch.no_grad(), warnings.catch_warnings(action="ignore"), _Traceable():
        traced = make_fx(_Classifier(towers, head).eval())(*blanks)
    traced.graph.eliminate_dead_code()
    traced.recompile()
    model = _exported(traced, blanks, names, "probabilities")
    graph = model.graph
    del graph.input[:]
    if scale.ranges:
        scaling = _scaling(Samples(scale))
        graph.input.extend(scaling.input)
        graph.initializer.extend(scaling.initializer)
        resizing = [
            *scaling.node,
            _node("Constant", [], "colours", value_ints=[3]),
            _node("Expand", [scaling.output[0].name, "colours"], "floats"),
        ]
    else:
        shape: list[str | int] = ["height", "width", 3]
        graph.input.append(helper.make_tensor_value_info("image", TensorProto.UINT8, shape))
        resizing = [_node("Cast", ["image"], "floats", to=TensorProto.FLOAT)]
    resizing += [
        _node("Constant", [], "first_axis", value_ints=[0]),
        _node("Unsqueeze", ["floats", "first_axis"], "batch"),
        _node("Transpose", ["batch"], "planes", perm=[0, 3, 1, 2]),
    ]
    for name, tower in zip(names, towers, strict=True):
        size, small = f"{name}_size", f"{name}_planes"
        resizing += [
            _node("Constant", [], size, value_ints=[1, 3, tower.side, tower.side]),
            _node("Resize", ["planes", "", "", size], small, mode=tower.resampling, **_AS_PILLOW),
            _node("Transpose", [small], name, perm=[0, 2, 3, 1]),
        ]
    for node in reversed(resizing):
        graph.node.insert(0, node)
    helper.set_model_props(model, dict(metadata))
    return model.SerializeToString()


def _scaling(samples: Samples) -> onnx.GraphProto:
    blank = torch.ones(5, 7, samples.parts if samples.parts > 1 else 3)
    free = {0: "height", 1: "width"} | ({} if samples.parts > 1 else {2: "channels"})
    graph = _exported(samples, (blank,), ["image"], "bytes", [free]).graph
    return compose.add_prefix_graph(graph, "scaling/", rename_inputs=False)


@torch.no_grad()
def _exported(
    network: nn.Module, blanks: tuple[Tensor, ...], names: list[str], output: str, free: Any = None
) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            blanks,
            input_names=names,
            output_names=[output],
            dynamic_shapes=free,
            opset_version=_OPSET,
            verbose=False,
        )
    assert program
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with this machine's paths.
    return model


class _Traceable(TorchFunctionMode):
    """Spells out `torch.cdist`, which ONNX lacks, and lets a trace read a fitted number."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _READINGS:
            return _READINGS[func](args[0].flatten().tolist()[0])
        if func is torch.cdist:
            (these, those), power = args, kwargs["p"]
            return (these[:, None] - those).abs().pow(power).sum(2).pow(1 / power)
        return func(*args, **kwargs or {})


def _node(kind: str, inputs: list[str], output: str, **attributes: Any) -> onnx.NodeProto:
    return helper.make_node(kind, inputs, [output], **attributes)
