"""How the inner loops are compiled, and shared among the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import numba

from gnn.support.threads import THREADS


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile at the first call, and keep the result on disk for later commands."""
    # Python's check for a division by zero would keep loops from being vectorised.
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def in_threads(work: Callable[[slice], None], rows: int, per_thread: int = 1_024) -> None:
    """Share the rows of a compiled loop among the cores."""
    threads = min(THREADS, 1 + rows // per_thread)
    if threads == 1:
        return work(slice(None))
    parts = [slice(rows * n // threads, rows * (n + 1) // threads) for n in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, parts))


def together[First, Second](
    first: Callable[[], First], second: Callable[[], Second]
) -> tuple[First, Second]:
    """Run two compiled passes, each on a core."""
    with ThreadPoolExecutor(1) as pool:
        started = pool.submit(first)
        other = second()
        return started.result(), other
