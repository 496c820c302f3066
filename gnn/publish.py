"""Storing a run, and writing its predictions back to the graph."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np

from cypher.client import Client, Statement
from cypher.progress import tracked
from cypher.text import query
from gnn.predictions import EntityScores, Links
from gnn.pull import Pulled

ITEMS_PER_TRANSACTION = 50_000


def store(client: Client, run: dict[str, Any]) -> None:
    client.write_together([_record(run, "evaluated")])


def publish(
    client: Client, run: dict[str, Any], pulled: Pulled, predictions: EntityScores | Links
) -> None:
    """A small result is one transaction. In a large one, each entity changes in one step."""
    scope = {key: run[key] for key in ("runId", "dataset", "task")}
    entities = len(pulled.node_ids)
    if isinstance(predictions, EntityScores):
        items = np.ones(entities, np.int64)
    else:
        items = 1 + np.bincount(predictions.source, minlength=entities)
    count = ceil(items.sum() / ITEMS_PER_TRANSACTION)
    bounds = np.searchsorted(items.cumsum(), np.arange(count + 1) * ITEMS_PER_TRANSACTION, "right")
    for chunk in tracked(range(count), "Publishing", count):
        span = slice(bounds[chunk], bounds[chunk + 1])
        batch = [(text, scope | values) for text, values in _writes(pulled, predictions, span)]
        if chunk == 0:
            batch.insert(0, _record(run, "publishing"))
        if chunk == count - 1:
            batch.append((query("publish/finish"), scope))
        client.write_together(batch)


def _record(run: dict[str, Any], status: str) -> Statement:
    return query("publish/run"), {"runId": run["runId"], "properties": run | {"status": status}}


def _writes(pulled: Pulled, predictions: EntityScores | Links, span: slice) -> Iterator[Statement]:
    ids, keys = pulled.node_ids, pulled.graph.entities.keys
    prefix = pulled.prefix
    if isinstance(predictions, EntityScores):
        scores = predictions.score[span]
        columns = {
            "ids": ids[span],
            "keys": keys[span],
            "scores": np.where(np.isnan(scores), np.array(None), scores),
            "flagged": predictions.flagged[span],
        }
        yield (
            query("publish/scores", prefix),
            {name: array.tolist() for name, array in columns.items()},
        )
        return
    yield query("publish/clear_links", prefix), {"ids": ids[span].tolist()}
    links = slice(*np.searchsorted(predictions.source, [span.start, span.stop]))
    ends, positions = np.unique(
        np.stack([predictions.source[links], predictions.target[links]]), return_inverse=True
    )
    columns = {
        "ids": ids[ends],
        "keys": keys[ends],
        "sources": positions[0],
        "targets": positions[1],
        "scores": predictions.score[links],
        "ranks": predictions.rank[links],
    }
    yield query("publish/links", prefix), {name: array.tolist() for name, array in columns.items()}
