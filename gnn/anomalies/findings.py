"""Each entity's active windows, and what a detector finds in them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gnn.arrays import numbered
from gnn.graph import Array, Graph

_WINDOWS = 30  # in the history, unless that makes them too long
_ROUND_SECONDS = (1, 10, 60, 300, 900, 3_600, 21_600)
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
    events, own = graph.events, graph.entities.time
    time = np.full(len(events), np.nan) if events.time is None else events.time
    if own is not None:
        time = np.where(np.isnan(time), np.fmax(own[events.source], own[events.target]), time)
    earliest = float(np.nan_to_num(np.fmin.reduce(time)))
    return np.asarray(np.nan_to_num(time, nan=earliest)) if np.isnan(time).any() else time


def history_times(graph: Graph) -> Array:
    """Return the events' times without the stray ones, unless no other is left."""
    time, strays = event_times(graph), graph.strays
    if len(strays.stated) and (is_sound := (strays.start <= time) & (time <= strays.end)).any():
        return np.asarray(time[is_sound])
    return time


def usual_window(graph: Graph) -> float:
    length = float(np.ptp(np.quantile(history_times(graph), [0.001, 0.999]))) / _WINDOWS
    if graph.dated:
        return float(next((size for size in _ROUND_SECONDS if size >= length), _ROUND_SECONDS[-1]))
    return float(max(int(length), 1))


@dataclass(frozen=True)
class Windows:
    """One row for each entity in each window where it has an event, by window."""

    origin: float  # stray times may lie before it
    length: float
    entity: Array
    index: Array
    ends: Array  # [events, 2]: the rows of each event's source and target
    entities: int
    count: int  # of the history's windows that have events

    @staticmethod
    def of(graph: Graph, length: float) -> Windows:
        time, size, history = event_times(graph), len(graph.entities), history_times(graph)
        origin = float(history.min() // length * length)
        last = np.floor((history.max() - origin) / length)
        del history
        index = np.floor((time - origin) / length)
        index = index.clip(-FARTHEST_WINDOW, FARTHEST_WINDOW, out=index).astype(np.int64)
        ends = np.stack([graph.events.source, graph.events.target], axis=1)
        keys, rows = numbered((index[:, None] * size + ends).ravel())
        entity = (keys % size).astype(np.int32)
        index = keys // size
        within = index[index.searchsorted(0) : index.searchsorted(int(last), "right")]
        count = 1 + int(np.count_nonzero(within[1:] != within[:-1]))
        return Windows(origin, length, entity, index, rows.reshape(-1, 2), size, count)

    def rows(self, entity: Array, index: Array) -> Array:
        keys = self.index * self.entities + self.entity
        return np.asarray(keys.searchsorted(index * self.entities + entity))


class Period(NamedTuple):
    """The times of a first and a last event."""

    start: float
    end: float


@dataclass(frozen=True)
class Finding:
    entity: int
    signal: str
    about: str  # the partner or port, if it concerns one
    start: float
    end: float
    weight: float  # roughly, the events beyond the expected
    involved: list[int]
    partner: int | None = None
    port: int = -1
    usual: float | None = None  # what the entity does in a window
    among_ours: bool = False  # a scan that counts internal hosts only
    feature: int = 0  # the input that the network recalls worst

    @property
    def key(self) -> str:
        """What continuing behaviour shares, and what closing an incident silences."""
        return f"{self.signal} {self.about}".strip()


# Words for the findings of one entity and key, the strongest first, with a period's numbers.
Reason = Callable[[list[Finding], Period], str]


@dataclass(frozen=True)
class Detection:
    score: Array  # for each row of the windows
    findings: list[Finding]
    reasons: dict[str, Reason]  # by signal

    def __add__(self, other: Detection) -> Detection:
        findings = self.findings + other.findings
        return Detection(self.score + other.score, findings, self.reasons | other.reasons)


class RowsByEntity:
    """The rows of a table whose entity has a finding, by entity and then by time."""

    def __init__(self, entity: Array, time: Array, findings: list[Finding]) -> None:
        blamed = np.bincount(
            [finding.entity for finding in findings], minlength=1 + entity.max(initial=0)
        )
        rows = np.flatnonzero((blamed > 0)[entity])
        self.kept: Array = rows[np.lexsort((time[rows], entity[rows]))]
        self._entity, self._time = entity[self.kept], time[self.kept]

    def before(self, entity: int, period: Period) -> slice:
        """Return the places in `kept` of the entity's rows before the period."""
        earliest = self.during(entity, Period(-np.inf, period.end)).start
        return slice(earliest, self.during(entity, period).start)

    def during(self, entity: int, period: Period) -> slice:
        """Return the places in `kept` of the entity's rows in the period."""
        first, stop = self._entity.searchsorted(np.array([entity, entity + 1], self._entity.dtype))
        time = self._time[first:stop]
        return slice(
            first + time.searchsorted(period.start), first + time.searchsorted(period.end, "right")
        )
