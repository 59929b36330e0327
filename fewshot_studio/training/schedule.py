"""What meta-training and fine-tuning share: their timetable and their precision."""

import math

import torch


def rate_share(elapsed: float, rise: float) -> float:
    """Of the peak learning rate, when that share of a run has elapsed: a rise, then a cosine."""
    return min(1.0, elapsed / rise) * (1 + math.cos(math.pi * elapsed)) / 2


def is_due(done: int, total: int, times: int) -> bool:
    """True `times` times in a run, evenly spaced and ending with its last step."""
    return done * times // total > (done - 1) * times // total


def low_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that this hardware computes in. Emulated, it is slower than float32."""
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if has_bfloat16 else torch.float16
    is_fast = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if is_fast else None
