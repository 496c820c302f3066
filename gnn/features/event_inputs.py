"""What the network and the trees see of each event: its own columns and its causal context."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from gnn.features import encoding
from gnn.features.counters import (
    CHANNELS,
    MEMORIES,
    RECEIVED,
    RECEIVED_FIRST,
    SENT,
    SENT_FIRST,
    Counters,
    fit_rates,
)
from gnn.features.encoding import Vocabulary
from gnn.graph import NO_ROOM, Array, Columns, Events, Graph, Room

GIST = 8  # principal components of the own columns, which counters and messages carry
OWN, NEARBY, NETWORK = "own columns", "both ends and the pair", "the whole network"

_HALF_LIVES = (1e-4, 1e-3, 1e-2, 1e-1)  # as shares of the training period
_READINGS = len(_HALF_LIVES) + 1
# Among an event's counters: the places of the pair and its reverse, and those of the two ends.
_PAIRS = np.array([0, 3])
_ENDS, _WHICH_END, _ROLES = np.transpose(
    [
        *((1, 0, SENT), (2, 1, RECEIVED), (4, 0, RECEIVED)),
        *((5, 0, SENT_FIRST), (6, 1, SENT), (7, 1, RECEIVED_FIRST)),
    ]
)
_CATEGORY_VALUES = 16
_FITTED_EVENTS, _EVENTS_PER_PASS = 50_000, 8_192


class OwnColumns:
    """Numbers on a logarithmic scale, and a mark for each common value of a category."""

    def __init__(self, numbers: list[str], vocabulary: Vocabulary, columns: Columns) -> None:
        self._numbers = [columns.numbers[name] for name in numbers]
        self.names = list(numbers)  # of the column behind each output
        self._categories = []
        for name, common in vocabulary.items():
            if column := columns.categories.get(name):
                column = column.compacted()
                # A port has an order as well as a name.
                order = [int(v) if v.isdecimal() and len(v) < 9 else -1 for v in column.values]
                own = {value: len(self.names) + 1 + place for place, value in enumerate(common)}
                places = np.array([own.get(value, -1) for value in column.values], np.int64)
                self._categories.append((len(self.names), column.codes, np.arcsinh(order), places))
            self.names += [name] * (1 + len(common))

    def __call__(self, rows: Array) -> Array:
        x = np.zeros((len(rows), len(self.names) + 1), np.float32)  # the last takes rare values
        for index, values in enumerate(self._numbers):
            # In thousandths, so that short durations stay apart.
            scaled = 1000 * values[rows].clip(-1e30, 1e30).astype(np.float32)
            x[:, index] = np.arcsinh(np.where(np.isnan(scaled), np.float32(-1), scaled))
        for index, codes, order, places in self._categories:
            x[:, index] = order[codes[rows]]
            x[np.arange(len(rows)), places[codes[rows]]] = 1
        return x[:, :-1]


@dataclass(frozen=True)
class EventEncoding:
    """What is fitted on the training events, and stored with the model."""

    numbers: list[str]
    vocabulary: Vocabulary
    centre: Array
    scale: Array
    components: Array  # [own columns, GIST]
    rates: Array

    @staticmethod
    def fit(events: Events, rows: Array) -> EventEncoding:
        sample = rows[:: 1 + len(rows) // _FITTED_EVENTS]
        numbers = list(events.columns.numbers)
        vocabulary = encoding.fit_vocabulary(events.columns[sample], _CATEGORY_VALUES)
        x = OwnColumns(numbers, vocabulary, events.columns)(sample)
        centre, scale = x.mean(0), 1 / (x.std(0) + 0.1)
        x = ((x - centre) * scale).astype(np.float64)
        variance, axes = np.linalg.eigh(x.T @ x / len(x))
        leading = (axes / np.sqrt(variance + 1))[:, ::-1][:, :GIST]
        components = np.pad(leading, [(0, 0), (0, GIST - leading.shape[1])]).astype(np.float32)
        known = np.zeros(1) if events.known is None else events.known[: rows[-1] + 1]
        rates = fit_rates(known, _HALF_LIVES, clocks=1)
        return EventEncoding(numbers, vocabulary, centre, scale, components, rates)


class EventInputs:
    """Reads events in time order, each with what was known before it."""

    def __init__(self, graph: Graph, fitted: EventEncoding, room: Room = NO_ROOM) -> None:
        self._fitted, self._undirected, self._room = fitted, graph.undirected, room.events
        self.hosts = len(graph.entities) + room.entities
        self.events = events = self._oriented(graph.events)
        self.own = OwnColumns(fitted.numbers, fitted.vocabulary, events.columns)
        self._weight = torch.tensor(fitted.components * fitted.scale[:, None])
        self.gist = np.empty((len(events), GIST), np.float32)
        for rows in np.array_split(np.arange(len(events)), 1 + len(events) // _EVENTS_PER_PASS):
            self.gist[rows] = self._gist(self.own(rows))

    def standardised(self, own: Array) -> Array:
        return np.asarray((own - self._fitted.centre) * self._fitted.scale)

    @cached_property
    def groups(self) -> dict[str, Array]:
        """The columns of each group in what `read` returns for all of them."""
        nearby = 8 * _READINGS + (3 * MEMORIES + 2) * GIST
        sizes = {
            OWN: len(self.own.names),
            NEARBY: nearby,
            NETWORK: CHANNELS * (_READINGS - 1 + GIST),
        }
        columns = np.split(np.arange(sum(sizes.values())), np.cumsum(list(sizes.values()))[:-1])
        return dict(zip(sizes, columns, strict=True))

    def read(self, rows: Array, groups: Sequence[str]) -> Array:
        """`rows` ascend, and come after those of the call before."""
        if len(groups) == 1:
            return self.own(rows)
        known = None if self.events.known is None else self.events.known[rows]
        events = Events(self.events.source[rows], self.events.target[rows], known=known)
        return self._in_context(events, self.own(rows), self.gist[rows], groups)

    def catch_up(self) -> None:
        """Count the events that every later one will see."""
        known = self.events.known
        if known is not None and len(known):
            self._counters.advance(int(known.searchsorted(known[-1])))

    def append(self, events: Events, groups: Sequence[str]) -> Appended:
        """Like `read`, for new events, which are known no earlier than the last."""
        events, fitted = self._oriented(events), self._fitted
        own = OwnColumns(fitted.numbers, fitted.vocabulary, events.columns)(np.arange(len(events)))
        gist = self._gist(own)
        rank = self._counters.append(events, gist)
        x = own if len(groups) == 1 else self._in_context(events, own, gist, groups)
        return Appended(x, np.stack([events.source, events.target], axis=1), gist, rank)

    def _in_context(self, events: Events, own: Array, gist: Array, groups: Sequence[str]) -> Array:
        counters, source, target = self._counters, events.source, events.target
        skip = CHANNELS * (NETWORK in groups)
        wanted = np.empty((len(events), skip + 8), np.int64)
        wanted[:, :skip] = counters.channel_rows()[:skip]
        ends = np.stack([source, target], axis=1)
        wanted[:, skip + _PAIRS] = counters.pair_rows(ends, ends[:, ::-1])
        wanted[:, skip + _ENDS] = counters.entity_rows(ends[:, _WHICH_END], _ROLES)
        counts, means = counters.before(wanted, events.known, skip + 3)
        parts = [own]
        if NEARBY in groups:
            unusual = gist[:, None] - means[:, skip : skip + 2, -1]
            parts += [counts[:, skip:], means[:, skip:], unusual]
        if NETWORK in groups:  # its slowest counts and means would tell the time
            parts += [np.delete(counts[:, :skip], _READINGS - 2, axis=-1), means[:, :skip, 0]]
        return np.concatenate([part.reshape(len(events), -1) for part in parts], axis=1)

    def _oriented(self, events: Events) -> Events:
        if not self._undirected:
            return events
        ends = np.sort([events.source, events.target], axis=0)  # whichever end a file names first
        return replace(events, source=ends[0], target=ends[1])

    def _gist(self, own: Array) -> Array:
        return (torch.from_numpy(own - self._fitted.centre) @ self._weight).numpy()

    @cached_property
    def _counters(self) -> Counters:
        return Counters(self.events, self.hosts, self._fitted.rates, self.gist, self._room)


class Appended(NamedTuple):
    x: Array
    ends: Array
    gist: Array
    rank: Array  # among all events; simultaneous ones share the first's
