"""Progress bars for long steps, drawn on standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("graphwarden")


def tracked(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """Show a bar on a terminal while `items` is consumed. A log file gets one line."""
    if not (sys.stderr.isatty() and log.isEnabledFor(logging.INFO)):
        log.info("%s ...", description)
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True), transient=True)
