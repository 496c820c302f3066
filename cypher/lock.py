"""One writer per dataset, under a lock that dies with its process."""

import logging
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Timer

from neo4j.exceptions import DriverError, Neo4jError

from cypher import transactions
from cypher.client import Client, Row
from cypher.errors import GraphwardenError, LostLockError
from cypher.interruption import writes_ended_by
from cypher.text import query

log = logging.getLogger("graphwarden")

SCHEMA_LOCK = "schema"
_PATIENCE_SECONDS, _STRAGGLER_SECONDS = 2, 120


def dataset_lock(name: str) -> str:
    return f"dataset {name}"


@contextmanager
def holding(client: Client, name: str) -> Iterator[Client]:
    """Wait for the lock, and yield the client that works under it.

    The lock is an open transaction that is never committed.
    """
    holder = {
        **client.tags,
        "graphwardenLock": name,
        "process": f"process {os.getpid()} on {socket.gethostname()}",
    }
    with client.session(write=True) as session:
        transaction = session.begin_transaction(metadata=holder, timeout=0)
        notice = Timer(_PATIENCE_SECONDS, _name_holder, [client, name])
        notice.start()
        try:
            transaction.run(query("lock/take"), name=name).consume()
        finally:
            notice.cancel()
        one_at_a_time, interrupted = Lock(), Event()

        def check() -> None:
            """After a restart of the server, a retry would write beside the lock's next holder."""
            with one_at_a_time:
                if interrupted.is_set():
                    raise LostLockError("The command was interrupted.")
                try:
                    transaction.run("RETURN 1").consume()
                except (DriverError, Neo4jError) as error:
                    raise LostLockError(
                        "The connection to Neo4j was lost. Check `graphwarden db status`, then run "
                        "the command again."
                    ) from error

        def end_writes() -> None:
            interrupted.set()
            with suppress(DriverError, Neo4jError):
                transactions.terminate(client, _stragglers(client, name))

        def release() -> None:
            # A lost connection has freed the lock already, and must not hide the first error.
            with one_at_a_time, suppress(DriverError, Neo4jError):
                transaction.rollback()

        # After Ctrl-C, the session frees the lock by cutting its connection.
        try:
            _end_stragglers(client, name)
            with writes_ended_by(end_writes):
                yield client.with_tags(graphwardenUnder=name).with_check(check)
        except Exception:
            release()
            raise
        release()


def _stragglers(client: Client, name: str) -> list[Row]:
    return transactions.listed(client, "lock/stragglers", name=name)


def _end_stragglers(client: Client, name: str) -> None:
    """A projection or a batch that finished later would undo this holder's clearing up."""
    deadline = time.monotonic() + _STRAGGLER_SECONDS
    while rows := _stragglers(client, name):
        transactions.terminate(client, rows)
        if not any(row["busy"] for row in rows):
            return
        if time.monotonic() > deadline:
            raise GraphwardenError(
                f"Neo4j is still ending an interrupted command's work on the {name}. Run the "
                "command again later."
            )
        time.sleep(0.05)


def _name_holder(client: Client, name: str) -> None:
    with suppress(DriverError, Neo4jError):
        for row in transactions.listed(client, "lock/holder", name=name):
            log.warning("Waiting for %s, which is writing to the %s.", row["process"], name)
