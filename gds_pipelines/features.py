"""Computing each entity's features with GDS, wherever that is."""

import logging
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from neo4j.exceptions import ClientError, DriverError, Neo4jError
from pandas import DataFrame

from cypher.client import Client, Row
from cypher.dataset import ALGORITHMS, Dataset
from cypher.errors import GraphwardenError, InputError, LostLockError
from cypher.interruption import ending_writes_if_interrupted, is_interruption
from cypher.lock import dataset_lock, end_stragglers
from cypher.text import query
from gds_pipelines import steps, transfer
from gds_pipelines.plugin import Plugin
from gds_pipelines.session_request import SessionRequest

log = logging.getLogger("graphwarden")

_TOO_LARGE = re.compile(r"The features need about \d+ MiB of heap, and the server has \d+ MiB")
_MOST_COMMUNITY_THREADS = 4


@dataclass(frozen=True)
class Choices:
    algorithms: list[str]
    concurrency: int | None


def choose(
    client: Client,
    dataset: str,
    algorithms: list[str] | None = None,
    concurrency: int | None = None,
) -> Choices:
    """Remember what is given, for the scripts to read, and return what is in use."""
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
    in_use = [name for name in ALGORITHMS if row["algorithms"] is None or name in row["algorithms"]]
    return Choices(in_use, row["concurrency"])


@dataclass(frozen=True)
class Computation:
    """Features that a plugin is computing while the client does other work."""

    estimate: dict[str, int]
    _centralities: list[Future[DataFrame]]
    _written: Future[None]

    def centralities(self) -> DataFrame:
        """Wait for the features that models read, which come first. They are by internal id."""
        return transfer.joined([part.result() for part in self._centralities])

    def wait(self) -> None:
        """Return once the entities have all their features."""
        self._written.result()


def compute(client: Client, dataset: Dataset, gds: Plugin | SessionRequest) -> dict[str, int]:
    """Write the entities' features, and return a plugin's estimate. Call it under the lock."""
    if isinstance(gds, SessionRequest):
        _in_session(client, dataset, gds)
        return {}
    with computing(client, dataset, gds) as computation:
        return computation.estimate


@contextmanager
def computing(client: Client, dataset: Dataset, gds: Plugin) -> Iterator[Computation]:
    """Like `compute`, beside the block. Most steps use one thread, so two go at once."""
    chosen = {"outDegree", "inDegree", *choose(client, dataset.name).algorithms}
    with gds.reached(client) as member, _projecting(member, dataset.name):
        estimate = _estimate(member, dataset.name)
        client.write(steps.NOTE_REVISION, dataset=dataset.name)
        log.info("Computing features with GDS ...")

        def computed(names: Sequence[str], project: str | None = None) -> DataFrame:
            names = [name for name in names if name in chosen]
            for statement in [*filter(None, [project]), *(steps.ALGORITHMS[own] for own in names)]:
                _run(member, statement, dataset.name)
            return transfer.read(member, dataset.name, names)

        def finish() -> None:
            parts = [of_partners.result(), computed(steps.GROUPINGS), of_events.result()]
            _release(member, dataset.name)
            transfer.write(client, dataset, transfer.joined(parts))

        with ThreadPoolExecutor(3) as pool, ending_writes_if_interrupted():
            of_events = pool.submit(computed, steps.OF_EVENTS, steps.PROJECT_EVENTS)
            of_partners = pool.submit(computed, steps.OF_PARTNERS, steps.PROJECT_PARTNERS)
            computation = Computation(estimate, [of_events, of_partners], pool.submit(finish))
            yield computation
            computation.wait()


def clear_up(client: Client, dataset: str, gds: Plugin | SessionRequest) -> None:
    """Remove a killed command's projections or session. Call it under the lock."""
    if isinstance(gds, SessionRequest):
        from gds_pipelines.session import Sessions

        Sessions(client, gds, dataset).clear_up()  # which also tries the credentials
        return
    with gds.reached(client) as member:
        if gds.member:  # the lock has seen only to the leader
            end_stragglers(member, dataset_lock(dataset))
        _release(member, dataset)


def _in_session(client: Client, dataset: Dataset, request: SessionRequest) -> None:
    from gds_pipelines.session import Sessions

    choices = choose(client, dataset.name)
    client.write(steps.NOTE_REVISION, dataset=dataset.name)
    sessions = Sessions(client, request, dataset.name)
    transfer.write(
        client, dataset, sessions.compute(dataset, choices.algorithms, choices.concurrency)
    )


def _estimate(member: Client, dataset: str) -> dict[str, int]:
    try:
        rows = _run(member, steps.ESTIMATE, dataset)
    except ClientError as error:
        if found := _TOO_LARGE.search(error.message or ""):
            raise GraphwardenError(
                f"{found[0]}. {member.hosting.more_memory}, leave `community` out of "
                "`features --algorithms`, or expire old events."
            ) from error
        raise
    estimate = {key: row[key] for row in rows for key in ("neededMiB", "heapMiB")}
    if estimate:
        log.info("GDS needs about %d MiB of the %d MiB heap.", *estimate.values())
    return estimate


@contextmanager
def _projecting(member: Client, dataset: str) -> Iterator[None]:
    _release(member, dataset)  # a failed call may have left them
    try:
        yield
    except BaseException as error:
        if is_interruption(error):  # which bars further writes, though the lock is still ours
            member = member.outside_lock()
        raise
    finally:
        # Once the lock is lost, the projections may be those of its next holder.
        with suppress(DriverError, Neo4jError, LostLockError):
            _release(member, dataset)


def _release(member: Client, dataset: str) -> None:
    _run(member, steps.RELEASE, dataset)


def _run(client: Client, statement: str, dataset: str) -> list[Row]:
    # As a write, so that it checks the lock, and a routed one stays with the leader.
    return client.run_once(statement, {"dataset": dataset}, write=True)
