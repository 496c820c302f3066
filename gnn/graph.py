"""A dataset as immutable arrays: entities by id, events by the time they became known."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gnn.stray_times import StrayTimes

Array = NDArray[Any]

UNKNOWN, BENIGN, THREAT = -1, 0, 1
BENIGN_TYPE, UNKNOWN_TYPE = "benign", "unknown"
# Category columns that hold an entity's kind and an event's type, where a dataset has several.
KIND, TYPE = "(kind)", "(type)"


class Room(NamedTuple):
    """For what arrives after a graph was read."""

    entities: int
    events: int


NO_ROOM = Room(0, 0)


@dataclass(frozen=True)
class Categorical:
    """`codes` index `values`. The empty string stands for a missing value."""

    codes: Array
    values: tuple[str, ...]

    def __getitem__(self, rows: Array | slice) -> Categorical:
        return Categorical(self.codes[rows], self.values)

    @staticmethod
    def of(texts: Iterable[str]) -> Categorical:
        values: dict[str, int] = {}
        codes = [values.setdefault(text, len(values)) for text in texts]
        return Categorical(np.array(codes, np.int64), tuple(values))

    def compacted(self) -> Categorical:
        """Drop unused values where they outnumber the rows."""
        if len(self.values) <= len(self.codes):
            return self
        used, codes = np.unique(self.codes, return_inverse=True)
        return Categorical(codes, tuple(self.values[code] for code in used))

    def sorted_codes(self) -> Array:
        """Return codes that follow the values' names, and not the order in which they were met."""
        return np.asarray(np.unique(self.values, return_inverse=True)[1][self.codes])

    def isin(self, wanted: list[str]) -> Array:
        return np.array([value in wanted for value in self.values], bool)[self.codes]

    def text(self) -> Array:
        return np.array(self.values, object)[self.codes]

    def where(self, kept: Array, other: Categorical) -> Categorical:
        """Keep the values in the `kept` rows, and take the rest from `other`."""
        values, code = np.unique([*self.values, *other.values], return_inverse=True)
        codes = np.where(kept, self.codes, len(self.values) + other.codes)
        return Categorical(code[codes], tuple(values.tolist()))


@dataclass(frozen=True)
class Columns:
    """The input's own columns. A missing number is NaN."""

    numbers: Mapping[str, Array] = field(default_factory=dict)
    categories: Mapping[str, Categorical] = field(default_factory=dict)

    def __getitem__(self, rows: Array) -> Columns:
        return Columns(
            {name: values[rows] for name, values in self.numbers.items()},
            {name: values[rows] for name, values in self.categories.items()},
        )

    def first_number(self, names: Sequence[str]) -> Array:
        """Return each row's value in the first of these columns that has one.

        Without any such column it is one NaN, which broadcasts.
        """
        first, *others = [self.numbers[n] for n in names if n in self.numbers] or [np.array(np.nan)]
        for other in others:
            first = np.where(np.isnan(first), other, first)
        return first


@dataclass(frozen=True)
class Entities:
    keys: Array
    label: Array  # UNKNOWN, BENIGN or THREAT
    time: Array | None = None
    columns: Columns = field(default_factory=Columns)
    centralities: Mapping[str, Array] = field(default_factory=dict)  # from GDS, on all events
    label_from_events: Array | None = None
    scored_kinds: tuple[str, ...] = ()  # empty for all
    transaction_kinds: tuple[str, ...] = ()
    label_name: Categorical | None = None  # which names the type of each threat
    names: Array | None = None  # of hosts, joined by spaces
    label_time: Array | None = None  # when each label became known, or NaN
    score: Array | None = None  # as published, or NaN, also where it is kept out of the queue
    is_flagged: Array | None = None  # as published
    labelled_kinds: tuple[str, ...] = ()  # which have labels of their own

    @property
    def is_scored(self) -> Array:
        return self.is_of(self.scored_kinds) if self.scored_kinds else np.ones(len(self), bool)

    def is_of(self, kinds: Sequence[str]) -> Array:
        if KIND in self.columns.categories:
            return self.columns.categories[KIND].isin(list(kinds))
        return np.full(len(self), bool(kinds))  # there is only one kind

    def __len__(self) -> int:
        return len(self.keys)


@dataclass(frozen=True)
class Events:
    """Times are epoch seconds or step numbers. An event is `known` once it has ended.

    A standing fact among timed events, such as a client's phone, has time NaN and is known from
    minus infinity.
    """

    source: Array
    target: Array
    time: Array | None = None
    known: Array | None = None
    columns: Columns = field(default_factory=Columns)
    label: Array | None = None
    label_name: Categorical | None = None
    score: Array | None = None  # as published, or NaN
    position: Array | None = None  # among all the events that were pulled
    arrival: Array | None = None  # its import and its row there, as one number

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: Array) -> Events:
        is_instant = self.known is self.time  # without durations, one array serves as both
        parts = vars(self) | ({"known": None} if is_instant else {})
        taken: dict[str, Any] = {k: part[rows] for k, part in parts.items() if part is not None}
        if is_instant:
            taken["known"] = taken.get("time")
        return Events(**taken)

    def joined(self, second: Events) -> Events:
        """Concatenate, giving each side the columns that only the other has as missing."""
        parts = (self, second)

        def stacked(arrays: list[Array | None], missing: float) -> Array:
            filled = zip(arrays, parts, strict=True)
            return np.concatenate([np.full(len(p), missing) if a is None else a for a, p in filled])

        def categorical(columns: list[Categorical | None]) -> Categorical:
            values = tuple(dict.fromkeys(["", *(v for c in columns if c for v in c.values)]))
            code = {value: code for code, value in enumerate(values)}
            recoded = [
                np.array([code[v] for v in c.values], int)[c.codes] if c else None for c in columns
            ]
            return Categorical(stacked(recoded, 0), values)

        numbers = {
            name: stacked([part.columns.numbers.get(name) for part in parts], np.nan)
            for name in {**self.columns.numbers, **second.columns.numbers}
        }
        categories = {
            name: categorical([part.columns.categories.get(name) for part in parts])
            for name in {**self.columns.categories, **second.columns.categories}
        }
        is_timed = self.time is not None or second.time is not None
        return Events(
            np.r_[self.source, second.source],
            np.r_[self.target, second.target],
            stacked([self.time, second.time], np.nan) if is_timed else None,
            stacked([self.known, second.known], np.nan) if is_timed else None,
            Columns(numbers, categories),
            stacked([self.label, second.label], UNKNOWN),
            categorical([self.label_name, second.label_name]),
            stacked([self.score, second.score], np.nan),
        )


@dataclass(frozen=True)
class Graph:
    entities: Entities
    events: Events
    undirected: bool = False
    dated: bool = False  # times are epoch seconds, not steps
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)  # role: the events' columns
    strays: StrayTimes = field(default_factory=StrayTimes)  # whose times have been moved
    uncut: Graph | None = None  # which will be scored, if this is a span of it to learn from

    def role_numbers(self, role: str) -> list[Array]:
        numbers = self.events.columns.numbers
        return [numbers[name] for name in self.roles.get(role, []) if name in numbers]

    def role_categories(self, role: str) -> list[Categorical]:
        categories = self.events.columns.categories
        return [categories[name] for name in self.roles.get(role, []) if name in categories]

    def has_role(self, role: str) -> bool:
        return bool(self.role_numbers(role) or self.role_categories(role))

    def between(self, since: float, until: float) -> Graph:
        """Keep the events known in this span, and nothing that was derived from the others."""
        assert self.events.known is not None
        known, entities = self.events.known, self.entities
        if len(self.strays.stated) and (time := self.events.time) is not None:
            known = known + np.nan_to_num(self.strays.as_stated(time) - time)
        events = self.events[((since <= known) & (known <= until)) | np.isinf(known)]
        unaided = replace(entities, centralities={})
        if entities.label_time is not None:
            later = entities.label_time > until
            unaided = replace(unaided, label=np.where(later, UNKNOWN, entities.label))
        if events.label is None or entities.label_from_events is None:
            return replace(self, entities=unaided, events=events)
        unaided = replace(
            unaided, label=np.where(entities.label_from_events, UNKNOWN, unaided.label)
        )
        return replace(self, entities=unaided, events=events).with_labels_from_events(
            entities.label_from_events
        )

    def with_labels_from_events(self, among: Array | None = None) -> Graph:
        """Give entities the worst label of the events that they start.

        By default these are the unlabelled ones, of the kinds without labels of their own: an
        honest payment does not clear a client who may be a mule.
        """
        entities = self.entities
        if self.events.label is None or self.undirected:
            return self
        if among is None:
            among = (entities.label == UNKNOWN) & ~entities.is_of(entities.labelled_kinds)
        derived = np.full_like(entities.label, UNKNOWN)
        np.maximum.at(derived, self.events.source, self.events.label)
        label = np.where(among, derived, entities.label)
        earlier = False if entities.label_from_events is None else entities.label_from_events
        entities = replace(entities, label=label, label_from_events=among | earlier)
        if entities.label_name and self.events.label_name:
            started = _commonest_threats(self.events, len(entities))
            entities = replace(entities, label_name=entities.label_name.where(~among, started))
        return replace(self, entities=entities)

    def among(self, events: Events, kept: Array) -> tuple[Graph, Array]:
        """Return the graph of these events, their ends and the `kept`, and its entities' rows."""
        rows = np.unique(np.concatenate([events.source, events.target, kept]))
        own = self.entities
        centralities = {name: values[rows] for name, values in own.centralities.items()}
        entities = Entities(own.keys[rows], own.label[rows], None, own.columns[rows], centralities)
        source, target = rows.searchsorted([events.source, events.target]).astype(np.int32)
        events = replace(events, source=source, target=target)
        return replace(self, entities=entities, events=events), rows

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

    @cached_property
    def degree(self) -> Array:
        ends = np.concatenate([self.events.source, self.events.target])
        return np.bincount(ends, minlength=len(self.entities))

    @cached_property
    def partners(self) -> sparse.csr_array:
        """A 1 for each pair of different entities that any event joins, in both orders."""
        events = self.events
        differ = events.source != events.target
        matrix = adjacency(events.source[differ], events.target[differ], len(self.entities))
        matrix = (matrix + matrix.T).tocsr()
        matrix.data[:] = 1
        return matrix


def _commonest_threats(events: Events, size: int) -> Categorical:
    threats = events[np.flatnonzero(events.label == THREAT)]
    assert threats.label_name is not None
    names = ("", *threats.label_name.values)
    cells = threats.source, 1 + threats.label_name.codes
    counts = sparse.csr_array((np.ones(len(threats)), cells), (size, len(names)))
    return Categorical(counts.argmax(axis=1), names)


def adjacency(rows: Array, columns: Array, size: int) -> sparse.csr_array:
    cells = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), cells), (size, size))
    matrix.data[:] = 1
    return matrix


def category_name(value: str | float | None) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None or value != value else f"{value:.15g}"
