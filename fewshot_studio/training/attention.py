"""Attention as two matrix products, for bfloat16 on a CPU.

There torch's fused kernel, forward and backward, takes nearly three times as long.
"""

from collections.abc import Callable
from typing import Any

from torch.nn import functional
from torch.overrides import TorchFunctionMode


class PlainAttention(TorchFunctionMode):
    """While it is entered, replaces every attention that has no mask or other option."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func is not functional.scaled_dot_product_attention or len(args) != 3 or kwargs:
            return func(*args, **kwargs or {})
        query, key, value = args
        return ((query * query.shape[-1] ** -0.5) @ key.mT).softmax(-1) @ value
