"""How many threads the work is shared among. Like torch's own choice, without importing it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import psutil


def _usual_threads() -> int:
    """Return what OMP_NUM_THREADS asks for, or else the physical cores that we may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    usable = os.process_cpu_count() or 1
    return min(psutil.cpu_count(logical=False) or usable, usable)


THREADS = _usual_threads()
_openmp_threads = ContextVar("openmp_threads", default=THREADS)


def openmp_threads() -> int:
    return _openmp_threads.get()


@contextmanager
def openmp_limited_to(count: int) -> Iterator[None]:
    """Hold torch and LightGBM to so many threads, as their idle ones spin on cores in use."""
    import torch

    usual = torch.get_num_threads()
    torch.set_num_threads(min(count, usual))
    try:
        with _openmp_threads.set(count):
            yield
    finally:
        torch.set_num_threads(usual)
