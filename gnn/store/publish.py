"""Storing a run, and writing its predictions back to the graph."""

import math
from datetime import UTC, datetime
from itertools import chain, pairwise

import numpy as np

from cypher import guest
from cypher.client import Client, Statement
from cypher.dataset import Dataset, count_attached_events
from cypher.paging import in_parallel
from cypher.progress import tracked
from cypher.text import query
from gnn.store.predictions import Lock, Publication, Write
from gnn.store.runs import Run
from gnn.support.arrays import Array
from gnn.support.records import Json

ITEMS_PER_TRANSACTION = 50_000


def keep(client: Client, run: Run, status: str) -> None:
    """Store a run and its model, and leave the published predictions alone."""
    properties = run.changes_from(None) | {"finishedAt": datetime.now(UTC), "status": status}
    client.write_together([_run_statement(run, properties)])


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
    spans = _spans(publication.work, writer.batch_size(ITEMS_PER_TRANSACTION))

    def write(span: slice) -> None:
        statements = [_statement(each, dataset.prefix) for each in publication.writes(span)]
        batch = [(text, scope | parameters) for text, parameters in statements]
        if span is spans[0]:
            batch.insert(0, _run_statement(run, properties))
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


def _run_statement(run: Run, properties: Json) -> Statement:
    return query("publish/run"), {"runId": run.run_id, "properties": properties}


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
