"""Storing a run, and writing its predictions back to the graph."""

import logging
import math
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import chain, pairwise

import numpy as np
from neo4j.exceptions import DriverError, Neo4jError

from cypher import guest
from cypher.client import Client, Statement
from cypher.dataset import Dataset, count_attached_events
from cypher.errors import GraphwardenError, ModelKeptError
from cypher.paging import in_parallel
from cypher.progress import tracked
from cypher.text import query
from gnn.store.predictions import Lock, Publication, Write
from gnn.store.runs import Run
from gnn.support.arrays import Array

log = logging.getLogger("graphwarden")

ITEMS_PER_TRANSACTION = 50_000
_LONGEST_OUTAGE = timedelta(minutes=10)


def keep(client: Client, run: Run, status: str) -> bool:
    """Store a run and its model, and leave the published predictions alone.

    This needs no lock, and waits out an outage for as long as training again would take. Return
    whether the run's dataset still exists.
    """
    finished = datetime.now(UTC)
    deadline = finished + min(finished - run.started_at, _LONGEST_OUTAGE)
    properties = run.changes_from(None) | {"finishedAt": finished, "status": status}
    client, text = client.outside_lock(), query("publish/keep")
    while True:
        try:
            return bool(client.write(text, runId=run.run_id, properties=properties))
        except (DriverError, Neo4jError) as error:  # after some seconds of retries
            if not error.is_retryable() or datetime.now(UTC) > deadline:
                raise
            log.warning("Waiting for the server, to store the trained model ...")


@contextmanager
def keeping_on_failure(client: Client, run: Run) -> Iterator[None]:
    """Where publishing fails, store the model all the same: it may have taken hours."""
    try:
        yield
    except (DriverError, Neo4jError, GraphwardenError) as failure:
        is_kept = False
        with suppress(DriverError, Neo4jError):
            is_kept = keep(client, run, "evaluated")
        if not is_kept:
            raise
        raise ModelKeptError(
            f"The trained {run.task} model is stored. Publish it with `graphwarden predict "
            f"--run {run.run_id} --dataset={shlex.quote(run.dataset)}`."
        ) from failure


def publish(
    client: Client, dataset: Dataset, publication: Publication, run: Run, stored: Run | None = None
) -> None:
    """Write the run, of which `stored` is there already, and then its predictions.

    A small result is one transaction. In a large one, each item changes in one step.
    """
    properties = run.changes_from(stored) | dict(publication.run_properties)
    properties |= {"status": "publishing", "scoredRevision": dataset.revision}
    if dataset.attached:
        properties["scoredEvents"] = count_attached_events(client, dataset)
    scope = {"runId": run.run_id, "dataset": run.dataset, "task": run.task}
    writer = guest.writer(client, attached=dataset.attached)
    if publication.event_ids is not None and client.changes:
        client.note_changed(publication.event_ids.tolist())
    spans = _spans(publication.work, writer.batch_size(ITEMS_PER_TRANSACTION))

    def write(span: slice) -> None:
        statements = [_statement(each, dataset.prefix) for each in publication.writes(span)]
        batch = [(text, scope | parameters) for text, parameters in statements]
        if span is spans[0]:
            batch.insert(0, (query("publish/run"), {"runId": run.run_id, "properties": properties}))
        if span is spans[-1]:
            batch.append((query("publish/finish"), scope))
        writer.write_together(batch)

    # The first span stores the run, and the last one finishes it.
    each_of = in_parallel if publication.is_parallel and not dataset.attached else map
    middle = each_of(write, spans[1:-1])
    steps = chain(map(write, spans[:1]), middle, map(write, spans[1:][-1:]))
    for _ in tracked(steps, "Publishing", len(spans)):
        pass


def _spans(work: Array, per_transaction: int) -> list[slice]:
    count = max(math.ceil(work.sum() / per_transaction), 1)
    bounds = np.searchsorted(work.cumsum(), np.arange(count + 1) * per_transaction, "right")
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def _statement(write: Write | Lock, prefix: str) -> Statement:
    if isinstance(write, Lock):
        return guest.lock_ends(write.node_ids, write.forecast_sources, prefix)
    parameters = {key: _as_parameter(value) for key, value in write.parameters.items()}
    return query(f"publish/{write.query}", prefix), parameters


def _as_parameter(value: object) -> object:
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind == "f" and np.isnan(value).any():
        return np.where(np.isnan(value), np.array(None), value).tolist()
    return value.tolist()
