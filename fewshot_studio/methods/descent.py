"""The inner loop of the methods that adapt by gradient descent."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor

_ROUNDING = 1e-5


def descend(
    start: Sequence[Tensor],
    loss_parts: Callable[[list[Tensor]], Iterable[Tensor]],
    rates: Sequence[Tensor],
    steps: int,
    second_order: bool,
    halvings: int = 0,
) -> Iterator[list[Tensor]]:
    """Take gradient steps. After each, yield the new values.

    The loss comes as parts to be summed, so that only one batch's graph is held at a time.
    Unless `second_order`, the gradients count as constants when the result is differentiated.
    Given `halvings`, a step that would raise the loss is halved up to that often, then dropped.
    """
    values = list(start)
    for _ in range(steps):
        loss, gradients = 0.0, [torch.zeros_like(value) for value in values]
        with torch.enable_grad():
            at = values if second_order else [value.detach().requires_grad_() for value in values]
            for part in loss_parts(at):
                slopes = torch.autograd.grad(part, at, create_graph=second_order)
                gradients = [sum_ + slope for sum_, slope in zip(gradients, slopes, strict=True)]
                loss += part.item() if halvings else 0  # Reading it makes a GPU wait.
        moves = [rate * gradient for rate, gradient in zip(rates, gradients, strict=True)]
        for times in range(halvings + 1):
            moved = [v - move / 2**times for v, move in zip(values, moves, strict=True)]
            if not halvings or sum(part.item() for part in loss_parts(moved)) <= loss + _ROUNDING:
                values = moved
                break
        yield values
