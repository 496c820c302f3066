"""Each entity's activity in each of its windows, as numbers."""

import numpy as np
from scipy import sparse

from gnn.anomalies.model import ActivityColumns
from gnn.anomalies.windows import Windows
from gnn.features.encoding import EncodedColumns
from gnn.graph import Graph, adjacency, row_normalised
from gnn.support.arrays import Array

COUNTS = ("{event} started", "{event} received", "{target}", "{source}", "{first-time target}")
_MOST_COLUMNS = 64  # of events


def activity_columns(graph: Graph) -> ActivityColumns:
    return ActivityColumns(
        event_columns=list(graph.events.columns.numbers)[:_MOST_COLUMNS],
        entity_columns=list(graph.entities.columns.numbers),
    )


def activity(graph: Graph, windows: Windows, columns: ActivityColumns) -> Array:
    """Return [rows, features] on logarithmic scales: the `COUNTS`, then the `columns`."""
    events, size, (source, target) = graph.events, len(windows.entity), windows.ends.T
    pairs, by_window = adjacency(source, target, size), np.argsort(source, kind="stable")
    keys = events.source.astype(np.int64) * len(graph.entities) + events.target
    first_of_pair = by_window[np.unique(keys[by_window], return_index=True)[1]]
    started, received, new = (
        np.bincount(ends, minlength=size) for ends in (source, target, source[first_of_pair])
    )
    counts = np.log1p(np.stack([started, received, pairs.sum(1), pairs.sum(0), new], axis=1))
    rows = np.arange(len(events))
    starts = sparse.csr_array((np.ones(len(events), "f4"), (source, rows)), (size, len(events)))
    means = row_normalised(starts) @ EncodedColumns(columns.event_columns, {}, events.columns)(rows)
    standing = EncodedColumns(columns.entity_columns, {}, graph.entities.columns)(windows.entity)
    return np.hstack([counts, means, standing], dtype=np.float32)
