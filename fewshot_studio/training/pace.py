"""How long fine-tuning would take on this computer, from a few timed steps."""

import time
from collections.abc import Callable

import numpy as np
import torch
from PIL import Image

from fewshot_studio.encoders.device import choose_device
from fewshot_studio.progress import OnProgress
from fewshot_studio.training.objectives import BATCH, MOST_EXAMPLES
from fewshot_studio.training.plans import TuningPlan
from fewshot_studio.training.tuning import VALIDATIONS, Hardware, views_for

_TIMED = 4


def seconds_to_tune(
    plan: TuningPlan, trained: int, held: int, embedded: int, progress: OnProgress
) -> float:
    """To train on and hold out so many images, and then to embed `embedded` with the result."""
    hardware = Hardware(choose_device().name)
    encoder = hardware.adapted(plan, progress)
    blank = encoder.prepare(Image.new("RGB", (encoder.side, encoder.side)))
    pixels = torch.from_numpy(np.stack([blank] * _TIMED)).to(hardware.device)

    def seconds_each(work: Callable[[], torch.Tensor]) -> float:
        work()  # The first call also chooses kernels.
        started = time.perf_counter()
        work().sum().item()
        return (time.perf_counter() - started) / _TIMED

    def learn() -> torch.Tensor:
        (total := encoder.back(fronts).float().sum()).backward()
        return total

    with hardware.autocast():
        with torch.no_grad():
            fronts = encoder.front(pixels)
            front = seconds_each(lambda: encoder.front(pixels))
            back = seconds_each(lambda: encoder.back(fronts))
        step = seconds_each(learn)
    uses = plan.steps * BATCH
    slots = trained * views_for(uses, trained)
    views = slots * (1 - (1 - 1 / slots) ** uses)
    judged = held + min(trained, MOST_EXAMPLES)
    preparing, scoring = (views + judged) * front, (VALIDATIONS + 1) * judged * back
    return preparing + uses * step + scoring + embedded * (front + back)
