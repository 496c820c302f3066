"""Turning a failure of the server or the machine into one message that names the remedy."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from neo4j.exceptions import DriverError, Neo4jError

from cypher.client import describe
from cypher.errors import NO_ROOM, GraphwardenError

_HEAP = "Give the server more heap (GRAPHWARDEN_HEAP), or lower --batch-size"
_DISK = "Free some room on the disk"
_WRITABLE = "Use a server and a login that may write"
# By a part of the error's code or text.
_REMEDIES = {
    "TransactionTimedOut": "Raise --timeout, or lower --batch-size",
    "OutOfMemory": _HEAP,
    "No space left": f"{_DISK} and restart the server",
    "read-only": _WRITABLE,
    "ReadOnly": _WRITABLE,
    "NotALeader": _WRITABLE,
    "Forbidden": _WRITABLE,
}


@contextmanager
def _interruptible() -> Iterator[None]:
    """Compiled code, such as numba's, may wrap a KeyboardInterrupt in another error."""
    earlier = sys.exception()  # the caller may be tidying up after a Ctrl-C
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None and cause is not earlier:
            if isinstance(cause, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            cause = cause.__context__ or cause.__cause__
        raise


@contextmanager
def translated() -> Iterator[None]:
    try:
        with _interruptible():
            yield
    except (DriverError, Neo4jError) as error:
        facts = f"{getattr(error, 'code', '')} {error}"
        remedies = (remedy for sign, remedy in _REMEDIES.items() if sign in facts)
        remedy = next(remedies, "Check `graphwarden db status`")
        message = f"Neo4j failed: {describe(error)} {remedy}, then run the command again."
        raise GraphwardenError(message) from error
    except BrokenPipeError:
        raise
    except OSError as error:
        remedy = _DISK if error.errno in NO_ROOM else "Mend that"
        raise GraphwardenError(f"{error}. {remedy}, then run the command again.") from error
    except MemoryError as error:
        raise GraphwardenError(
            "This machine ran out of memory. Expire old events with `drop --before`."
        ) from error
