"""The windows of time in which each entity is active."""

from dataclasses import dataclass, replace

import numpy as np

from gnn.anomalies import tuning
from gnn.graph import Graph
from gnn.support.arrays import Array, numbered

FARTHEST_WINDOW = 2**30  # a stray time beyond it shares that one, so that numbers cannot overflow


def with_stated_times(graph: Graph) -> Graph:
    """Give stray events their times back: an incident says when its logs say it happened."""
    events, entities, stated = graph.events, graph.entities, graph.strays.as_stated
    if not len(graph.strays.stated):
        return graph
    if events.time is not None:
        events = replace(events, time=stated(events.time))
    if entities.time is not None:
        entities = replace(entities, time=stated(entities.time))
    return replace(graph, entities=entities, events=events)


def event_times(graph: Graph) -> Array:
    """An event without a time takes its ends', and else the earliest."""
    events, of_entities = graph.events, graph.entities.time
    time = np.full(len(events), np.nan) if events.time is None else events.time
    if of_entities is not None:
        of_ends = np.fmax(of_entities[events.source], of_entities[events.target])
        time = np.where(np.isnan(time), of_ends, time)
    earliest = float(np.nan_to_num(np.fmin.reduce(time)))
    return np.asarray(np.nan_to_num(time, nan=earliest)) if np.isnan(time).any() else time


def history_times(graph: Graph) -> Array:
    """Return the events' times without the stray ones, unless no other is left."""
    if not len(graph.events):
        return graph.context.activity()[1]
    time, strays = event_times(graph), graph.strays
    if len(strays.stated) and (is_sound := (strays.start <= time) & (time <= strays.end)).any():
        return np.asarray(time[is_sound])
    return time


def usual_window(graph: Graph) -> float:
    length = float(np.ptp(np.quantile(history_times(graph), [0.001, 0.999]))) / tuning.WINDOWS
    if graph.dated:
        sizes = tuning.ROUND_WINDOW_SECONDS
        return float(next((size for size in sizes if size >= length), sizes[-1]))
    return float(max(int(length), 1))


@dataclass(frozen=True)
class Windows:
    """One row for each entity in each window where it has an event or a record, by window."""

    origin: float  # stray times may lie before it
    length: float
    entity: Array
    index: Array
    ends: Array  # [events, 2]: the rows of each event's source and target
    entities: int
    count: int  # of the history's windows that have events

    @staticmethod
    def of(graph: Graph, length: float) -> Windows:
        time = event_times(graph) if len(graph.events) else np.zeros(0)
        size, history = len(graph.entities), history_times(graph)
        origin = float(history.min() // length * length)
        last = np.floor((history.max() - origin) / length)
        del history

        def window_of(time: Array) -> Array:
            index = np.floor((time - origin) / length)
            return np.asarray(index.clip(-FARTHEST_WINDOW, FARTHEST_WINDOW, out=index), np.int64)

        ends = np.stack([graph.events.source, graph.events.target], axis=1)
        cells = (window_of(time)[:, None] * size + ends).ravel()
        if len(graph.context):
            host, logged_at = graph.context.activity()
            cells = np.r_[cells, window_of(logged_at) * size + host]
        keys, rows = numbered(cells)
        del cells
        entity = (keys % size).astype(np.int32)
        index = keys // size
        within = index[index.searchsorted(0) : index.searchsorted(int(last), "right")]
        count = 1 + int(np.count_nonzero(within[1:] != within[:-1]))
        return Windows(origin, length, entity, index, rows[: ends.size].reshape(-1, 2), size, count)

    def rows(self, entity: Array, index: Array) -> Array:
        keys = self.index * self.entities + self.entity
        return np.asarray(keys.searchsorted(index * self.entities + entity))
