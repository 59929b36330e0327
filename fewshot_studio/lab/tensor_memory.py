"""Counts the memory of live tensors. PyTorch's profiler could, but it writes to standard error."""

import weakref
from typing import Any

from torch import Tensor, UntypedStorage
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class TensorMemory(TorchDispatchMode):
    """While entered, `peak` is the most bytes that the results of operations held at once."""

    def __init__(self) -> None:
        super().__init__()
        self.peak = self._held = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the compiler is imported, which takes seconds."""
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        given = _storages((args, kwargs))
        for address, storage in _storages(result).items():
            if address not in given:
                self._change(storage.nbytes())
                weakref.finalize(storage, self._change, -storage.nbytes())
        return result

    def _change(self, size: int) -> None:
        self._held += size
        self.peak = max(self.peak, self._held)


def _storages(values: object) -> dict[int, UntypedStorage]:
    found = (each.untyped_storage() for each in tree_leaves(values) if isinstance(each, Tensor))
    return {storage.data_ptr(): storage for storage in found}
