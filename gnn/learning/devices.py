"""The processor that a network runs on: choosing it, and what it can hold."""

from functools import cache

import psutil
import torch

from gnn.learning.device_choice import device_name
from gnn.support import openmp  # noqa: F401

CPU = torch.device("cpu")


def choose_device(name: str | None) -> torch.device:
    return torch.device(device_name(name))


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return int(psutil.virtual_memory().available)


@cache
def training_precision(device: torch.device) -> torch.dtype:
    """Return bfloat16 where the processor multiplies it natively. Elsewhere it is slower."""
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
