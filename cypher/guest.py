"""Writing on someone else's graph: short transactions that give way to the owner's.

Neo4j has no lock timeout for a single transaction. So a second connection watches each write, and
ends it if it waits for a lock. That frees the locks that it holds, and it runs again later.
"""

import logging
import random
import re
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from neo4j.exceptions import DriverError, Neo4jError

from cypher import transactions
from cypher.client import Client, Row, Statement
from cypher.errors import GraphwardenError
from cypher.text import query

log = logging.getLogger("graphwarden")


_LARGEST_BATCH = 1_000
_PATIENCE_SECONDS = 0.1  # with a lock, and also the time between two looks
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.2, 4.0
# The owner has crossed our locks, or deleted an item between our finding and our writing it.
_COLLISIONS = ("DeadlockDetected", "LockAcquisitionTimeout", "EntityNotFound")
_MOST_COLLISIONS = 20


class Guest:
    """Stands in for a client wherever an attached graph is written to."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def batch_size(self, usual: int = _LARGEST_BATCH) -> int:
        return self._client.batch_size(min(usual, _LARGEST_BATCH))

    def write(self, text: str, /, **parameters: Any) -> list[Row]:
        return self.write_together([(text, parameters)])

    def link(self, ends: Sequence[int], text: str, /, **parameters: Any) -> list[Row]:
        """Write a statement that creates or deletes relationships of the nodes `ends`."""
        return self.write_together([lock_ends(ends), (text, parameters)])

    def write_together(self, batch: list[Statement]) -> list[Row]:
        return self.giving_way(lambda client: client.write_together(batch))

    def giving_way[T](self, work: Callable[[Client], T]) -> T:
        """Run `work` on the client that it is given, as often as it takes to get its locks."""
        started, pause, collisions = time.monotonic(), _FIRST_PAUSE_SECONDS, 0
        has_named_blocker = False
        while True:
            blockers: list[str] = []
            try:
                with self._watched(blockers) as client:
                    return work(client)
            except Neo4jError as error:
                if not blockers:
                    collisions += 1
                    is_collision = (error.code or "").endswith(_COLLISIONS)
                    if not is_collision or collisions > _MOST_COLLISIONS:
                        raise
            if blockers:
                self._require_time_left(started, blockers[0])
                if not has_named_blocker:
                    log.warning("Waiting for %s. We hold no locks meanwhile.", blockers[0])
                    has_named_blocker = True
            # At random, so as not to fall in step with a job that repeats.
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _require_time_left(self, started: float, blocker: str) -> None:
        timeout = self._client.limits.timeout
        if timeout is not None and time.monotonic() - started > timeout:
            raise GraphwardenError(
                f"Gave up waiting for {blocker}. Run the command again when that has ended, or "
                "raise --timeout."
            )

    @contextmanager
    def _watched(self, blockers: list[str]) -> Iterator[Client]:
        """Yield a client whose transaction is ended if it waits. `blockers` then says for whom."""
        attempt, finished = secrets.token_hex(8), Event()

        def watch() -> None:
            while not finished.wait(_PATIENCE_SECONDS):
                with suppress(DriverError, Neo4jError):  # the write itself reports an outage
                    blocked = transactions.listed(
                        self._client, "lock/blocked", attempt=attempt, seconds=_PATIENCE_SECONDS
                    )
                    blockers.extend(self._blocker(transaction) for transaction in blocked)
                    transactions.terminate(self._client, blocked)

        watcher = Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield self._client.with_tags(graphwardenAttempt=attempt)
        finally:
            finished.set()
            watcher.join()

    def _blocker(self, blocked: Row) -> str:
        """Describe who holds the lock, as far as this login may see."""
        # The status reads "Blocked by: [neo4j-transaction-7, neo4j-transaction-9]".
        ids = re.findall(r"[^\s\[,]+-transaction-\d+", blocked["status"])
        who = ", ".join(ids) or "another transaction"
        for holder in transactions.listed(self._client, "lock/blocker", ids=ids)[:1]:
            app = f", app {holder['app']}" if holder["app"] else ""
            who = f"{holder['id']} (user {holder['username']} at {holder['clientAddress']}{app})"
        resource = blocked["resourceType"].lower().replace("_", " ")
        return f"{who}, which has locked {resource} {blocked['resourceId']}"


def lock_ends(
    ids: Sequence[int], forecast_sources: Sequence[int] = (), prefix: str = ""
) -> Statement:
    """Return the statement that must come before any that links or unlinks the owner's nodes."""
    parameters = {"ids": list(ids), "forecastSources": list(forecast_sources)}
    return query("lock/ends", prefix), parameters


def writer(client: Client, *, attached: bool) -> Client | Guest:
    """Return what writes to a dataset's entities: a guest, unless the graph is our own."""
    return Guest(client) if attached else client
