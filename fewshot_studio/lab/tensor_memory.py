"""Counts the memory of live tensors. PyTorch's profiler could, but it writes to standard error."""

import weakref
from collections.abc import Iterator
from typing import Any, Self

from torch import Tensor, UntypedStorage
from torch.autograd.graph import saved_tensors_hooks
from torch.overrides import TorchFunctionMode


class TensorMemory(TorchFunctionMode):
    """While entered, `peak` is the most bytes that new tensors held at once.

    It sees the results of torch's functions, and what autograd keeps for the backward pass. It
    misses what an operation frees before it returns.
    """

    def __init__(self) -> None:
        super().__init__()
        self.peak = self._held = 0
        self._known: set[int] = set()
        self._saving = saved_tensors_hooks(self._saved, lambda tensor: tensor)

    def __enter__(self) -> Self:
        self._saving.__enter__()
        return super().__enter__()

    def __exit__(self, *details: Any) -> None:
        super().__exit__(*details)
        self._saving.__exit__(*details)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        for storage in _storages((args, tuple((kwargs or {}).values()))):
            self._watch(storage, 0)  # If it is not known yet, it was there before.
        result = func(*args, **kwargs or {})
        for storage in _storages(result):
            self._watch(storage, storage.nbytes())
        return result

    def _saved(self, tensor: Tensor) -> Tensor:
        self._watch(tensor.untyped_storage(), tensor.untyped_storage().nbytes())
        return tensor.detach()

    def _watch(self, storage: UntypedStorage, size: int) -> None:
        if (address := storage.data_ptr()) not in self._known:
            self._known.add(address)
            self._held += size
            self.peak = max(self.peak, self._held)
            weakref.finalize(storage, self._freed, address, size)

    def _freed(self, address: int, size: int) -> None:
        self._known.discard(address)
        self._held -= size


def _storages(value: object) -> Iterator[UntypedStorage]:
    if isinstance(value, Tensor):
        yield value.untyped_storage()
    elif isinstance(value, tuple | list):
        for each in value:
            yield from _storages(each)
