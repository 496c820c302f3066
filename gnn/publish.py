"""Storing a run, and writing its predictions back to the graph."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import singledispatch
from math import ceil
from typing import Any

import numpy as np

from cypher import guest
from cypher.client import Client, Statement
from cypher.progress import tracked
from cypher.text import query
from gnn.graph import BENIGN_TYPE, Array
from gnn.predictions import Anomalies, EntityScores, EventScores, Links, Predictions
from gnn.pull import Pulled

ITEMS_PER_TRANSACTION = 50_000
_ITEMS_PER_EMBEDDING = 10
_ROUNDING = 1e-5  # a smaller change of an event's score is not worth a write

# The work that each item takes, and the statements that write a span of the items.
Plan = tuple[Array, Callable[[slice], list[Statement]]]


def store(client: Client, run: dict[str, Any], status: str) -> None:
    """Keep a run and its model, and leave the published predictions alone."""
    client.write_together([_record(run | {"finishedAt": datetime.now(UTC)}, status)])


def publish(client: Client, run: dict[str, Any], pulled: Pulled, predictions: Predictions) -> None:
    """A small result is one transaction. In a large one, each item changes in one step."""
    scope = {key: run[key] for key in ("runId", "dataset", "task")}
    work, writes = _plan(predictions, pulled)
    writer = guest.writer(client, attached=pulled.attached)
    size = writer.batch_size(ITEMS_PER_TRANSACTION)
    count = max(ceil(work.sum() / size), 1)
    bounds = np.searchsorted(work.cumsum(), np.arange(count + 1) * size, "right")
    for chunk in tracked(range(count), "Publishing", count):
        span = slice(bounds[chunk], bounds[chunk + 1])
        batch = [(text, scope | values) for text, values in writes(span)]
        if chunk == 0:
            batch.insert(0, _record(run, "publishing"))
        if chunk == count - 1:
            batch.append((query("publish/finish"), scope))
        writer.write_together(batch)


def _record(run: dict[str, Any], status: str) -> Statement:
    return query("publish/run"), {"runId": run["runId"], "properties": run | {"status": status}}


def _statement(name: str, pulled: Pulled, **columns: Array | None) -> Statement:
    """NaN becomes null, which clears a property. So does every item of a missing column."""
    lists = {
        key: None if array is None else _nullable(array).tolist() for key, array in columns.items()
    }
    return query(f"publish/{name}", pulled.prefix), lists


def _nullable(array: Array) -> Array:
    if array.dtype.kind == "f" and np.isnan(array).any():
        return np.where(np.isnan(array), np.array(None), array)
    return array


def _entities(pulled: Pulled, rows: Array | slice) -> dict[str, Array]:
    return {"ids": pulled.node_ids[rows], "keys": pulled.graph.entities.keys[rows]}


@singledispatch
def _plan(predictions: Predictions, pulled: Pulled) -> Plan:
    raise TypeError(predictions)


@_plan.register
def _(scores: EntityScores, pulled: Pulled) -> Plan:
    types = scores.predicted_type.text() if scores.predicted_type else None
    embedding = scores.embedding

    def writes(span: slice) -> list[Statement]:
        columns = _entities(pulled, span) | {
            "scores": scores.score[span],
            "flagged": scores.flagged[span],
            "reasons": scores.reasons[span],
            "excluded": scores.excluded[span].text(),
            "rings": scores.ring[span],
            "known": scores.known[span].text() if pulled.attached else None,
            "types": None if types is None else types[span],
            "embeddings": None if embedding is None else embedding[span],
        }
        return [_statement("scores", pulled, **columns)]

    return np.full(len(scores.score), 1 if embedding is None else _ITEMS_PER_EMBEDDING), writes


@_plan.register
def _(scores: EventScores, pulled: Pulled) -> Plan:
    changed, stored = changed_events(scores, pulled), pulled.stored_events
    assert stored is not None and scores.events.position is not None
    ids = stored.ids[scores.events.position[changed]]
    changed, ids = changed[np.argsort(ids)], np.sort(ids)  # in the order of the store
    is_threat = ~scores.predicted_type.isin([BENIGN_TYPE])
    # For every entity, as its events may have expired.
    counts = np.bincount(scores.events.source, is_threat, len(pulled.node_ids)).astype(np.int64)

    def writes(span: slice) -> list[Statement]:
        rows = changed[span]
        own = slice(max(span.start - len(ids), 0), max(span.stop - len(ids), 0))
        columns = {
            "ids": ids[span],
            "sources": pulled.node_ids[scores.events.source[rows]],
            "targets": pulled.node_ids[scores.events.target[rows]],
            "scores": scores.score[rows],
            "types": scores.predicted_type[rows].text(),
        }
        totals = _statement("flagged_events", pulled, **_entities(pulled, own), counts=counts[own])
        return [_statement("events", pulled, **columns), totals]

    return np.ones(len(ids) + len(counts), np.int64), writes


def changed_events(scores: EventScores, pulled: Pulled) -> Array:
    stored, position = pulled.stored_events, scores.events.position
    assert stored is not None and position is not None and scores.events.score is not None
    same = np.abs(scores.events.score - scores.score) < _ROUNDING
    same &= stored.predicted_type[position].text() == scores.predicted_type.text()
    return np.flatnonzero(~same)


@_plan.register
def _(links: Links, pulled: Pulled) -> Plan:
    roles = links.role.text() if links.role else None

    def writes(span: slice) -> list[Statement]:
        own = slice(*np.searchsorted(links.source, [span.start, span.stop]))
        ends, places = np.unique([links.source[own], links.target[own]], return_inverse=True)
        columns = _entities(pulled, ends) | {
            "sources": places[0],
            "targets": places[1],
            "scores": links.score[own],
            "ranks": links.rank[own],
            "reasons": links.reasons[own],
            "threats": None if links.threat is None else links.threat[own],
            "types": None if links.type is None else links.type[own],
        }
        risks = _entities(pulled, span) | {
            "risks": None if links.risk is None else links.risk[span],
            "roles": None if roles is None else roles[span],
        }
        batch = [
            _statement("clear_links", pulled, ids=pulled.node_ids[span]),
            _statement("links", pulled, **columns),
            _statement("risk", pulled, **risks),
        ]
        if pulled.attached:
            sources, linked = pulled.node_ids[span].tolist(), pulled.node_ids[ends].tolist()
            batch.insert(0, guest.lock_ends(sources + linked, sources, pulled.prefix))
        return batch

    return 1 + np.bincount(links.source, minlength=len(pulled.node_ids)), writes


@_plan.register
def _(anomalies: Anomalies, pulled: Pulled) -> Plan:
    def writes(span: slice) -> list[Statement]:
        batch = [
            _statement("anomalies", pulled, **_entities(pulled, span), scores=anomalies.score[span])
        ]
        if span.stop == len(anomalies.score):
            incidents = {"incidents": anomalies.incidents, "dated": pulled.graph.dated}
            batch.append((query("publish/incidents", pulled.prefix), incidents))
            if pulled.attached:
                involved = [node_id for row in anomalies.incidents for node_id in row["ids"]]
                batch.insert(0, guest.lock_ends(involved))
                batch.append((query("publish/subjects", pulled.prefix), {}))
            batch.append((query("publish/seen"), {"until": anomalies.until}))
        return batch

    return np.ones(len(anomalies.score), np.int64), writes
