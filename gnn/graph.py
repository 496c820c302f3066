"""A dataset as immutable arrays: entities by id, events by the time they became known."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]

UNKNOWN, BENIGN, THREAT = -1, 0, 1


@dataclass(frozen=True)
class Categorical:
    """`codes` index `values`. The empty string stands for a missing value."""

    codes: Array
    values: tuple[str, ...]

    def __getitem__(self, rows: Array) -> "Categorical":
        return Categorical(self.codes[rows], self.values)

    def isin(self, wanted: list[str]) -> Array:
        return np.array([value in wanted for value in self.values], bool)[self.codes]


@dataclass(frozen=True)
class Columns:
    """The input's own columns. A missing number is NaN."""

    numbers: Mapping[str, Array] = field(default_factory=dict)
    categories: Mapping[str, Categorical] = field(default_factory=dict)

    def __getitem__(self, rows: Array) -> "Columns":
        return Columns(
            {name: values[rows] for name, values in self.numbers.items()},
            {name: values[rows] for name, values in self.categories.items()},
        )


@dataclass(frozen=True)
class Entities:
    keys: Array
    label: Array  # UNKNOWN, BENIGN or THREAT
    time: Array | None = None
    columns: Columns = field(default_factory=Columns)
    centralities: Mapping[str, Array] = field(default_factory=dict)  # from GDS, on all events
    label_from_events: Array | None = None

    def __len__(self) -> int:
        return len(self.keys)


@dataclass(frozen=True)
class Events:
    """Times are epoch seconds or step numbers. An event is `known` once it has ended."""

    source: Array
    target: Array
    time: Array | None = None
    known: Array | None = None
    columns: Columns = field(default_factory=Columns)
    label: Array | None = None

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: Array) -> "Events":
        return Events(
            self.source[rows],
            self.target[rows],
            None if self.time is None else self.time[rows],
            None if self.known is None else self.known[rows],
            self.columns[rows],
            None if self.label is None else self.label[rows],
        )


@dataclass(frozen=True)
class Graph:
    entities: Entities
    events: Events
    undirected: bool = False

    def between(self, since: float, until: float) -> "Graph":
        """Keep the events known in this span, and nothing that was derived from the others."""
        assert self.events.known is not None
        events = self.events[(since <= self.events.known) & (self.events.known <= until)]
        label = self.entities.label
        if events.label is not None and self.entities.label_from_events is not None:
            derived = np.full_like(label, UNKNOWN)
            np.maximum.at(derived, events.source, events.label)
            label = np.where(self.entities.label_from_events, derived, label)
        return Graph(replace(self.entities, label=label, centralities={}), events, self.undirected)

    @cached_property
    def directions(self) -> dict[str, Events]:
        """The events as each end sees them: `source` is the entity, and `target` its partner."""
        events = self.events
        if not self.undirected:
            return {
                "out": events,
                "in": replace(events, source=events.target, target=events.source),
            }
        ends = np.stack([events.source, events.target], axis=1)
        twice = events[np.arange(len(events)).repeat(2)]
        return {"any": replace(twice, source=ends.ravel(), target=ends[:, ::-1].ravel())}

    @cached_property
    def neighbours(self) -> dict[str, sparse.csr_array]:
        """For each direction, a matrix with a 1 for each distinct partner of the row's entity."""
        return {
            name: adjacency(events.source, events.target, len(self.entities))
            for name, events in self.directions.items()
        }


def adjacency(rows: Array, columns: Array, size: int) -> sparse.csr_array:
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (size, size))
    matrix.data[:] = 1
    return matrix
