"""Progress bars for long steps, drawn on standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

log = logging.getLogger("graphwarden")


def tracked[T](
    items: Iterable[T], description: str, total: int | None, *, logged: bool = True
) -> Iterable[T]:
    """Show a bar on a terminal while `items` is consumed. A log file gets one line at most."""
    if not (sys.stderr.isatty() and log.isEnabledFor(logging.INFO)):
        if logged:
            log.info("%s ...", description)
        return items
    return _drawn(iter(items), description, total)


def _drawn[T](items: Iterator[T], description: str, total: int | None) -> Iterator[T]:
    """Unlike rich's `track`, it holds no item while the next is made: some take gigabytes."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(description, total=total)
        with suppress(StopIteration):
            while True:
                yield next(items)
                progress.advance(task)
