"""Running the scripts that compute each entity's features inside the database."""

import logging
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import neo4j
from neo4j.exceptions import ClientError, DriverError, Neo4jError

from cypher import dataset as datasets
from cypher.client import Client, Row
from cypher.dataset import ALGORITHMS
from cypher.errors import GraphwardenError, InputError
from cypher.guest import Guest
from cypher.progress import tracked
from cypher.text import query, statements

log = logging.getLogger("graphwarden")

*STEPS, RELEASE = sorted((Path(__file__).parent / "scripts").glob("*.cypher"))
_SCRIPTS_BATCH = 20_000
_TOO_LARGE = re.compile(r"The features need about \d+ MiB of heap, and the server has \d+ MiB")
_MOST_COMMUNITY_THREADS = 4


def choose(
    client: Client, dataset: str, algorithms: list[str] | None, concurrency: int | None
) -> list[str]:
    """Remember what is given, for the scripts to read, and return the algorithms in use."""
    if unknown := [name for name in algorithms or [] if name not in (*ALGORITHMS, "degree", "all")]:
        raise InputError(
            f"--algorithms {unknown[0]}: choose from all, degree, {', '.join(ALGORITHMS)}."
        )
    if concurrency is not None:
        (server,) = client.read(query("server/versions"))
        most = _MOST_COMMUNITY_THREADS if server["edition"] == "community" else 1024
        if not 0 <= concurrency <= most:
            raise InputError(
                f"--concurrency {concurrency}: choose up to {most}, or 0 for the default."
            )
    choices = {} if concurrency is None else {"concurrency": concurrency or None}
    named = (
        {} if algorithms is None else {"algorithms": None if "all" in algorithms else algorithms}
    )
    (row,) = client.write(query("dataset/choose"), dataset=dataset, choices=choices | named)
    return [name for name in ALGORITHMS if row["algorithms"] is None or name in row["algorithms"]]


def compute(client: Client, dataset: str, steps: list[Path] = STEPS) -> dict[str, int]:
    """Write the features to the entities, and return the estimate. Call it under the lock."""
    release(client, dataset)  # a killed command leaves its projections
    guest = Guest(client) if datasets.require(client, dataset).attached else None
    size = (guest or client).batch_size(_SCRIPTS_BATCH)
    script = "".join(step.read_text("utf-8") for step in steps)
    work = statements(script.replace(f"OF {_SCRIPTS_BATCH} ROWS", f"OF {size} ROWS"))
    members, estimate = set(), {}
    try:
        # A projection lives on one cluster member, and a writing session stays with the leader.
        with client.session(write=True) as session:
            for statement in tracked(work, "Computing features with GDS", len(work)):
                run = partial(_run, session, statement, dataset)
                rows, member = guest.giving_way(run) if guest else run(client)
                for row in rows:
                    if "neededMiB" in row:
                        estimate = {key: row[key] for key in ("neededMiB", "heapMiB")}
                        log.info("GDS needs about %d MiB of the %d MiB heap.", *estimate.values())
                members.add(member)
                if len(members) > 1:
                    raise GraphwardenError("The cluster's leader changed. Run the command again.")
    except ClientError as error:
        if found := _TOO_LARGE.search(error.message or ""):
            raise GraphwardenError(
                f"{found[0]}. Give it more (GRAPHWARDEN_HEAP, or server.memory.heap.max_size), "
                "leave `community` out of `features --algorithms`, or expire old events."
            ) from error
        raise
    finally:
        with suppress(DriverError, Neo4jError):
            release(client, dataset)
    return estimate


def _run(
    session: neo4j.Session, statement: str, dataset: str, client: Client
) -> tuple[list[Row], neo4j.Address]:
    """Return a statement's rows, and the cluster member that ran it."""
    result = session.run(client.tagged(statement), dataset=dataset)
    return result.data(), result.consume().server.address


def release(client: Client, dataset: str) -> None:
    client.run_once(statements(RELEASE.read_text("utf-8"))[0], {"dataset": dataset}, write=True)
