"""A graph as it was read, and the events that have arrived since."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cypher.dataset import LABEL_TIME, Arrival, Dataset
from cypher.labels import BENIGN
from gnn.graph.columns import TYPE, Categorical, Columns, category_name
from gnn.graph.graph import Graph, Spare
from gnn.graph.identifiers import as_identifiers
from gnn.graph.tables import THREAT, UNKNOWN, Events
from gnn.support.arrays import Array

_CLOCK_SLACK_SECONDS = 86_400
_TRUSTED_QUANTILE = 0.99  # of the stored times. The few after it may be from a wrong clock


class GrowingGraph:
    """Gives new entities rows after those of `graph`, and keeps the events in time order."""

    def __init__(self, dataset: Dataset, graph: Graph, spare: Spare) -> None:
        self.dataset, self.graph, self._spare = dataset, graph, spare
        self.keys: list[str] = graph.entities.keys.tolist()
        self.row_of = {key: row for row, key in enumerate(self.keys)}
        self.arrivals: list[Arrival] = []
        self._ends = np.zeros((2, spare.events), np.int32)
        self.latest = -np.inf  # the time as of which events are judged
        self.history = graph  # without the stored events that lie in the far future
        if (known := graph.events.known) is not None and len(known):
            self.latest = float(known[int(_TRUSTED_QUANTILE * (len(known) - 1))])
            if known[-1] > self._horizon():
                plausible = np.flatnonzero(known <= self._horizon())
                self.history = replace(graph, events=graph.events[plausible])
            self.latest = float(known[len(self.history.events) - 1])

    def fill(self, more_events: int = 0) -> float:
        """Return the share of the spare rows that would be taken, at most."""
        entities = len(self.keys) - len(self.graph.entities) + 2 * more_events
        events = len(self.arrivals) + more_events
        return max(entities / self._spare.entities, events / self._spare.events)

    def add_entities(self, keys: list[str]) -> None:
        self.keys += keys
        self.row_of.update(zip(keys, range(len(self.row_of), len(self.keys)), strict=True))

    def add_events(self, arrivals: list[Arrival], ends: Array) -> Events:
        """Take in the arrivals, whose sources' and targets' rows are `ends`."""
        span = slice(len(self.arrivals), len(self.arrivals) + len(arrivals))
        self._ends[:, span] = ends
        self.arrivals += arrivals
        events = self._as_events(arrivals, self._ends[:, span])
        if events.known is not None:
            self._keep_in_order(events.known)
        return events

    def as_next(self, arrivals: list[Arrival]) -> Events:
        """Return events that are not taken in, each as if it came next. New ends get spare rows."""
        ends = [
            [self.row_of.get(key, len(self.keys) + end) for end, key in enumerate(arrival[:2])]
            for arrival in arrivals
        ]
        events = self._as_events(arrivals, np.array(ends, np.int32).T)
        if events.known is not None:
            np.clip(
                events.known, math.nextafter(self.latest, np.inf), self._horizon(), events.known
            )
        return events

    def touching(self, entities: Array, stored: Events) -> Events:
        """Return the stored and the arrived events that have an end among these entities."""
        old, new = self._rows_touching(entities, stored)
        if not len(new):
            return stored[old]
        arrivals = [self.arrivals[place] for place in new.tolist()]
        return stored[old].joined(self._as_events(arrivals, self._ends[:, new]))

    def pairs(self, entities: Array, stored: Events) -> tuple[Array, Array]:
        """Return the distinct sources and targets of `touching`."""
        old, new = self._rows_touching(entities, stored)
        source, target = np.hstack([[stored.source[old], stored.target[old]], self._ends[:, new]])
        keys = np.unique(source.astype(np.int64) << 32 | target)
        return keys >> 32, keys & 0xFFFFFFFF

    def _rows_touching(self, entities: Array, stored: Events) -> tuple[Array, Array]:
        is_wanted = np.zeros(len(self.graph.entities) + self._spare.entities, bool)
        is_wanted[entities] = True
        old = np.flatnonzero(is_wanted[stored.source] | is_wanted[stored.target])
        new = np.flatnonzero(is_wanted[self._ends[:, : len(self.arrivals)]].any(0))
        return old, new

    def _as_events(self, arrivals: list[Arrival], ends: Array) -> Events:
        dataset, numbers, categories = self.dataset, {}, {}
        identifiers: dict[str, Categorical] = {}
        label_time = None
        by_column = zip(*(arrival.values for arrival in arrivals), strict=True)
        for column, values in zip(dataset.event_columns, by_column, strict=True):
            if kind := dataset.identifiers.get(column.name):
                found = as_identifiers(Categorical.of(map(category_name, values)))
                first = identifiers.get(kind)
                identifiers[kind] = first.where(first.is_present(), found) if first else found
            elif column.name == LABEL_TIME:
                label_time = self._as_times(values)
            elif column.use == "number":
                numbers[column.name] = np.array(values, np.float64)
            elif column.use == "category":
                categories[column.name] = Categorical.of(map(category_name, values))
        if len(dataset.event_types) > 1 or dataset.transaction_kinds:
            categories[TYPE] = Categorical.of(arrival.type for arrival in arrivals)
        times = known = None
        if dataset.time_kind:
            times = self._as_times([arrival.time for arrival in arrivals])
            known = times + np.fmax(numbers.get(dataset.duration_property or "", 0), 0)
        is_threat = [arrival.label not in (None, BENIGN) for arrival in arrivals]
        return Events(
            *(ends[0], ends[1], times, known, Columns(numbers, categories)),
            label=np.where(is_threat, THREAT, UNKNOWN) if any(is_threat) else None,
            label_time=label_time,
            identifiers=Columns({}, identifiers),
        )

    def _as_times(self, values: Sequence[float | None]) -> Array:
        times = np.array(values, np.float64)
        return times // 1000 / 1000 if self.dataset.is_dated else times  # as a pull rounds them

    def _keep_in_order(self, known: Array) -> None:
        """Count a late event as known now, and so one from a clock that is far ahead."""
        horizon = self._horizon()
        for place, moment in enumerate(known.tolist()):
            if not self.latest <= moment <= horizon:
                known[place] = moment = math.nextafter(self.latest, np.inf)
            self.latest = moment

    def _horizon(self) -> float:
        """Past this, a time is wrong, and must not set the clock by which all counts fade."""
        return max(time.time(), self.latest) + _CLOCK_SLACK_SECONDS if self.graph.dated else np.inf
