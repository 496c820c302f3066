"""Data parallelism under torchrun: rank 0 hands out jobs, and all ranks average gradients."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

import numpy as np
import torch
import torch.distributed as ranks
from torch import Tensor

from cypher.errors import GraphwardenError
from gnn.support.arrays import Array

type Job = tuple[dict[str, int], dict[str, Array]]  # settings, and data

_PATIENCE = timedelta(days=1)  # the others wait while rank 0 runs GDS and grows trees
_is_alone = ContextVar("is_alone", default=False)


def processes() -> int:
    is_joined = ranks.is_available() and ranks.is_initialized()
    return ranks.get_world_size() if is_joined and not _is_alone.get() else 1


@contextmanager
def alone() -> Iterator[None]:
    """On rank 0: train without the other processes, which go on waiting for a job."""
    with _is_alone.set(True):
        yield


def rank() -> int:
    return ranks.get_rank() if processes() > 1 else 0


def join(device: torch.device) -> None:
    """Meet the other processes that torchrun started."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    with _named_failure():
        # NCCL refuses processes that share a GPU, and the gradients are too small to need it.
        ranks.init_process_group("gloo", timeout=_PATIENCE)


def dismiss() -> None:
    """On rank 0: check that every worker lived to the end, and let them go."""
    if processes() > 1:
        hand_out(({}, {}))
        _leave()


def hand_out(job: Job) -> None:
    settings, arrays = job
    shapes = {name: (array.shape, array.dtype.str) for name, array in arrays.items()}
    header = np.frombuffer(json.dumps([settings, shapes]).encode(), np.uint8).copy()
    for array in (np.array([len(header)]), header, *arrays.values()):
        _broadcast(np.ascontiguousarray(array))


def jobs() -> Iterator[Job]:
    """On a worker: yield each job until it is dismissed."""
    while True:
        header = _broadcast(np.empty(_broadcast(np.array([0]))[0], np.uint8))
        settings, shapes = json.loads(header.tobytes())
        if not settings:
            return _leave()
        yield settings, {name: _broadcast(np.empty(*shape)) for name, shape in shapes.items()}


def averaged(tensors: list[Tensor]) -> list[Tensor]:
    """Return each tensor's mean over the ranks, in one exchange."""
    if processes() == 1:
        return tensors
    flat = torch.cat([tensor.ravel() for tensor in tensors]).cpu() / processes()
    with _named_failure():
        ranks.all_reduce(flat)
    parts = torch.split(flat.to(tensors[0].device), [tensor.numel() for tensor in tensors])
    return [part.view_as(tensor) for part, tensor in zip(parts, tensors, strict=True)]


def _broadcast(array: Array) -> Array:
    with _named_failure():
        ranks.broadcast(torch.from_numpy(array), 0)
    return array


def _leave() -> None:
    averaged([torch.zeros(1)])
    ranks.destroy_process_group()


@contextmanager
def _named_failure() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise GraphwardenError(
            "Another training process ended or cannot be reached, so nothing was published. "
            f"Check its output, and start the run again. ({str(error).splitlines()[0]})"
        ) from error
