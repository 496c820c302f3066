"""The entities and the events of a graph, as one array for each of their properties."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gnn.graph.columns import KIND, Categorical, Columns
from gnn.support.arrays import Array

UNKNOWN, BENIGN, THREAT = -1, 0, 1
BENIGN_TYPE, UNKNOWN_TYPE = "benign", "unknown"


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
    resolved_names: Array | None = None  # those of them that DNS answered with
    label_time: Array | None = None  # when each label became known, or NaN
    score: Array | None = None  # as published, or NaN, also where it is kept out of the queue
    is_flagged: Array | None = None  # as published
    labelled_kinds: tuple[str, ...] = ()  # which have labels of their own
    identifiers: Columns = field(default_factory=Columns)  # by kind, such as each one's phone
    verdict_time: Array | None = None  # like `label_time`, of the verdicts on transaction nodes
    is_judged: Array | None = None  # of transaction nodes: its label is an analyst's verdict
    identifier_kinds: tuple[str, ...] = ()  # of an attached graph's nodes that are identifiers
    transactions_are_events: bool = False  # `train events` scores them, so no other task does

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
    source_port: Array | None = None  # of a flow, or 0. With `file`, it tells two sensors' twins
    file: Array | None = None  # its import's place
    label_time: Array | None = None  # when each label became known, or NaN
    was_threat_from: Array | None = None  # until `label_time`, when a verdict took that back
    is_judged: Array | None = None  # on an attached graph: its label is an analyst's verdict
    identifiers: Columns = field(default_factory=Columns)  # by kind, such as the card it used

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

        def categories(*tables: Columns) -> dict[str, Categorical]:
            names = dict.fromkeys(name for table in tables for name in table.categories)
            return {name: categorical([t.categories.get(name) for t in tables]) for name in names}

        is_timed = self.time is not None or second.time is not None
        return Events(
            np.r_[self.source, second.source],
            np.r_[self.target, second.target],
            stacked([self.time, second.time], np.nan) if is_timed else None,
            stacked([self.known, second.known], np.nan) if is_timed else None,
            Columns(numbers, categories(self.columns, second.columns)),
            stacked([self.label, second.label], UNKNOWN),
            categorical([self.label_name, second.label_name]),
            stacked([self.score, second.score], np.nan),
            position=stacked([self.position, second.position], -1),
            label_time=stacked([self.label_time, second.label_time], np.nan),
            is_judged=stacked([self.is_judged, second.is_judged], False),
            identifiers=Columns({}, categories(self.identifiers, second.identifiers)),
        )
