"""The inner loop of the methods that adapt by gradient descent."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor


def descend(
    start: Sequence[Tensor],
    loss_parts: Callable[[list[Tensor]], Iterable[Tensor]],
    rates: Sequence[Tensor],
    steps: int,
    second_order: bool,
) -> Iterator[tuple[list[Tensor], float]]:
    """Take gradient steps. After each, yield the new values and the loss before the step.

    The loss comes as parts to be summed, so that only one batch's graph is held at a time.
    Unless `second_order`, the gradients count as constants when the result is differentiated.
    """
    values = list(start)
    for _ in range(steps):
        loss, gradients = 0.0, [torch.zeros_like(value) for value in values]
        with torch.enable_grad():
            at = values if second_order else [value.detach().requires_grad_() for value in values]
            for part in loss_parts(at):
                slopes = torch.autograd.grad(part, at, create_graph=second_order)
                gradients = [sum_ + slope for sum_, slope in zip(gradients, slopes, strict=True)]
                loss += part.item()
        values = [v - rate * g for v, rate, g in zip(values, rates, gradients, strict=True)]
        yield values, loss
