"""The one door to the database: explicit read or write, and bound parameters."""

import re
from asyncio import CancelledError
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import neo4j
from neo4j.exceptions import AuthError, ConfigurationError, DriverError, Neo4jError

from cypher.commits import Changes, Commit
from cypher.errors import GraphwardenError, InputError
from cypher.hosting import Hosting
from cypher.interruption import is_interruption
from cypher.text import query

# Well below the minute after which common load balancers drop a silent connection.
IDLE_SECONDS = 20.0
_LIFETIME_SECONDS = 50 * 60  # Aura closes a connection after an hour
_RETRY_SECONDS = 8
_USUAL_BATCH = 10_000

Row = dict[str, Any]
Statement = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class Address:
    uri: str
    username: str
    password: str = field(repr=False)
    database: str | None = None
    gds_uri: str | None = None  # of the cluster member that has GDS, where it cannot be found
    is_embedded: bool = False

    def __post_init__(self) -> None:
        if self.gds_uri and not re.fullmatch(r"bolt(\+s|\+ssc)?://[^@]+", self.gds_uri):
            raise InputError(
                "Write GRAPHWARDEN_GDS_URI as bolt://HOST:PORT or bolt+s://HOST:PORT, without a "
                "login: it must lead to one member."
            )


@dataclass(frozen=True)
class Limits:
    """On each transaction: the items that it reads or writes, and its seconds."""

    batch_size: int | None = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        for flag, value in (("--batch-size", self.batch_size), ("--timeout", self.timeout)):
            if value is not None and not 0 < value < 1e9:
                raise InputError(f"{flag} {value}: give a number above 0.")


class Client:
    """A verified connection. Transient failures, deadlocks among them, are retried.

    Threads share a client, so it never changes: tags and a lock's check go on a copy.
    """

    def __init__(
        self, address: Address, limits: Limits | None = None, cache_folder: Path | None = None
    ) -> None:
        self.address, self.limits, self.cache_folder = address, limits or Limits(), cache_folder
        self.changes: Changes | None = None
        self._before_write: Callable[[], None] = lambda: None
        self.tags: Mapping[str, str] = {"app": "graphwarden"}  # which SHOW TRANSACTIONS shows
        self.driver = _driver(address)
        # On a cluster, a read must see the writes made before it.
        self.bookmarks = self.driver.execute_query_bookmark_manager
        try:
            agent = self._verify()
        except BaseException:
            self.close()
            raise
        self.hosting = Hosting.EMBEDDED if address.is_embedded else Hosting.of(address.uri, agent)

    def _verify(self) -> str:
        """Return the name that the server gives itself."""
        address = self.address
        try:
            with self.session(write=False) as session:
                return session.run(self.tagged("RETURN 1")).consume().server.agent
        except AuthError as error:
            raise GraphwardenError(
                f"{address.uri} refused the login of {address.username!r}. "
                "Check NEO4J_USERNAME and NEO4J_PASSWORD."
            ) from error
        except (DriverError, Neo4jError, ValueError) as error:
            raise GraphwardenError(
                f"Cannot use {address.uri}: {describe(error)} "
                f"{Hosting.of(address.uri).check_running}, and NEO4J_URI and NEO4J_DATABASE."
            ) from error

    def on_member(self, uri: str) -> Client:
        """Return a client to close after use, for one member of this one's cluster.

        It waits until that member has caught up with our writes.
        """
        client = copy(self)
        client.address = replace(self.address, uri=uri)
        client.driver = _driver(client.address)
        return client

    def close(self) -> None:
        self.driver.close()

    def batch_size(self, usual: int = _USUAL_BATCH) -> int:
        """Return the items for one transaction: the user's limit, or what suits the work."""
        return self.limits.batch_size or usual

    def with_tags(self, **tags: str) -> Client:
        client = copy(self)
        client.tags = {**self.tags, **tags}
        return client

    def under_lock(self, name: str, check: Callable[[], None]) -> Client:
        """Return a client that calls `check` before each write, and tags its work with the lock."""
        client = self.with_tags(graphwardenUnder=name)
        client._before_write = check
        return client

    def outside_lock(self) -> Client:
        """Return a client for work that is safe beside a lock's next holder."""
        client = copy(self)
        client.tags = {key: tag for key, tag in self.tags.items() if key != "graphwardenUnder"}
        client._before_write = lambda: None
        return client

    def counting(self, changes: Changes) -> Client:
        """Return a client whose commits can be told from everyone else's. See `cache.py`."""
        client = copy(self)
        client.changes = changes
        return client

    def note_changed(self, event_ids: Iterable[int] | None) -> None:
        """Name the events that a write creates or changes, by internal id. None stands for any."""
        if self.changes and event_ids is None:
            self.changes.are_all_listed = False
        elif self.changes and event_ids is not None:
            self.changes.event_ids.fromlist(list(event_ids))

    def last_commit(self) -> Commit | None:
        """Return the latest commit to the database, by anyone."""
        # As a write, so that a cluster's leader answers.
        with self.session(write=True) as session:
            session.run(self.tagged("RETURN 1")).consume()
            return Commit.of_bookmarks(session.last_bookmarks().raw_values)

    @contextmanager
    def session(self, *, write: bool) -> Iterator[neo4j.Session]:
        with self.driver.session(
            database=self.address.database,
            default_access_mode=neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS,
            bookmark_manager=self.bookmarks,
        ) as session:
            try:
                yield session
            except BaseException as error:
                if is_interruption(error):
                    # Closing would wait for the running statement. A cancelled session cuts its
                    # connection instead, and the server then ends the transaction.
                    session.__exit__(CancelledError, None, None)  # type: ignore[no-untyped-call]
                raise

    def read(self, text: str, /, **parameters: Any) -> list[Row]:
        with self.session(write=False) as session:
            return session.execute_read(self._work([(text, parameters)]))

    def write(self, text: str, /, **parameters: Any) -> list[Row]:
        return self.write_together([(text, parameters)])

    def write_together(self, batch: list[Statement]) -> list[Row]:
        """Run the statements in one transaction, and return the rows of the last."""
        if self.changes:
            counted = {"commandId": self.changes.command_id, "dataset": self.changes.dataset}
            batch = [(query("cache/count"), counted), *batch]
        with self.session(write=True) as session:
            return session.execute_write(self._work(batch, self._before_write))

    def _work(
        self, batch: list[Statement], check: Callable[[], None] = lambda: None
    ) -> Callable[[neo4j.ManagedTransaction], list[Row]]:
        @neo4j.unit_of_work(dict(self.tags), self.limits.timeout)
        def work(transaction: neo4j.ManagedTransaction) -> list[Row]:
            check()
            return [_rows(transaction.run(text, parameters)) for text, parameters in batch][-1]

        return work

    def tagged(self, text: str) -> neo4j.Query:
        return neo4j.Query(text, dict(self.tags), self.limits.timeout)

    def attempt(self, batch: list[Statement]) -> list[Row]:
        """Write in one transaction that is never retried, and return the first statement's rows."""
        if len(batch) == 1:
            return self.run_once(*batch[0], write=True)
        with self.session(write=True) as session:  # which rolls back after a failure
            transaction = session.begin_transaction(dict(self.tags), self.limits.timeout)
            results = [_rows(transaction.run(text, parameters)) for text, parameters in batch]
            transaction.commit()
        return results[0]

    def run_once(self, text: str, parameters: dict[str, Any], *, write: bool) -> list[Row]:
        """Run a statement that may not be safe to repeat, or manages its own transactions."""
        if write:
            self._before_write()
        with self.session(write=write) as session:
            return _rows(session.run(self.tagged(text), parameters))


def _driver(address: Address) -> neo4j.Driver:
    if "@" in address.uri:
        raise InputError("Put the login in NEO4J_USERNAME and NEO4J_PASSWORD, not NEO4J_URI.")
    try:
        if not address.uri.startswith(("bolt", "neo4j")):  # such as Browser's address
            raise ValueError(address.uri)
        return neo4j.GraphDatabase.driver(
            address.uri,
            auth=(address.username, address.password),
            connection_timeout=10,
            liveness_check_timeout=IDLE_SECONDS,
            max_connection_lifetime=_LIFETIME_SECONDS,
            initial_retry_delay=0.05,
            max_transaction_retry_time=_RETRY_SECONDS,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
        )
    except (ConfigurationError, ValueError) as error:
        raise InputError(
            f"NEO4J_URI {address.uri!r} is not a Neo4j address. "
            "Write it as bolt://HOST:PORT, neo4j://HOST or neo4j+s://HOST."
        ) from error


def describe(error: Exception) -> str:
    """Return the cause of a driver or server error as a sentence."""
    text = error.message if isinstance(error, Neo4jError) else None
    return (text or str(error).partition("\n")[0]).strip().rstrip(".:") + "."


def _rows(records: Iterable[neo4j.Record]) -> list[Row]:
    # Record.data() would walk every element of every list.
    return [dict(zip(record.keys(), record, strict=True)) for record in records]
