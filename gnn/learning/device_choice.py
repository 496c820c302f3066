"""Which processor a task runs on. Work that stays on the CPU need not wait for torch's import."""

import os

from cypher.errors import InputError

# Below this, the networks train in seconds on the CPU, which leaves a GPU little to gain.
LEAST_EVENTS_FOR_GPU = 500_000


def device_name(asked: str | None, events: int | None = None) -> str:
    """Return the named device or, by default, a GPU if there is one and the graph is large."""
    local_rank = os.environ.get("LOCAL_RANK")  # torchrun's processes must all choose alike
    is_small = events is not None and events < LEAST_EVENTS_FOR_GPU and local_rank is None
    is_open = asked in (None, "auto")
    if asked == "cpu" or (is_open and is_small):
        return "cpu"
    import torch

    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    name = ("cuda" if torch.cuda.is_available() else "cpu") if is_open else str(asked)
    available = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if name not in available:
        raise InputError(f"--device {name}: this machine has {', '.join(available)}.")
    if name == "cuda" and local_rank:  # they take a GPU each
        return gpus[int(local_rank) % len(gpus)]
    return name
