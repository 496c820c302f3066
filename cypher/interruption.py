"""Ctrl-C reaches the main thread only. This passes it on to the writes of other threads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_end_writes: ContextVar[Callable[[], None] | None] = ContextVar("end_writes", default=None)


def is_interruption(error: BaseException) -> bool:
    """Tell Ctrl-C and other orders to stop from failures."""
    return not isinstance(error, Exception | GeneratorExit)


@contextmanager
def writes_ended_by(end_writes: Callable[[], None]) -> Iterator[None]:
    """Say how the writes that are started in this block can be ended."""
    token = _end_writes.set(end_writes)
    try:
        yield
    finally:
        _end_writes.reset(token)


@contextmanager
def ending_writes_if_interrupted() -> Iterator[None]:
    """Use it inside a thread pool, which would wait for a write that waits for someone's lock."""
    try:
        yield
    except BaseException as error:
        if is_interruption(error) and (end_writes := _end_writes.get()):
            end_writes()
        raise
