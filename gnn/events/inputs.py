"""What the network and the trees see of each event: its columns, and its causal context."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from gnn.events import tuning
from gnn.events.history.features import HistoryEncoding
from gnn.events.history.histories import Histories
from gnn.events.tuning import COLUMNS, HISTORY, NEARBY, NETWORK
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
from gnn.features.encoding import EncodedColumns, Vocabulary, fit_vocabulary
from gnn.graph import NO_SPARE, Events, Graph, Spare
from gnn.support.arrays import Array, in_pieces, ranks, thinned
from gnn.support.compiling import together
from gnn.support.records import Record, optional

COMPONENTS = 8  # principal components of the columns, which counters and messages carry
_HALF_LIVES = (1e-4, 1e-3, 1e-2, 1e-1)  # as shares of the training period
_READINGS = len(_HALF_LIVES) + 1  # of a counter: its faded counts, and its age
_CATEGORY_VALUES = 16
_FITTED_EVENTS, _EVENTS_PER_PASS = 50_000, 8_192

# An event's nearby counters. The pair and its reverse are at two places, and each other place holds
# a role of the source (0) or the target (1). The first three also give their running means.
_NEARBY_COUNTERS, _COUNTERS_WITH_MEANS = 8, 3
_PAIR_PLACES = np.array([0, 3])
_END_PLACES = np.array([1, 2, 4, 5, 6, 7])
_WHICH_END = np.array([0, 1, 0, 0, 1, 1])
_END_ROLES = np.array([SENT, RECEIVED, RECEIVED, SENT_FIRST, SENT, RECEIVED_FIRST])


class EventEncoding(Record):
    """What is fitted on the training events, and stored with the model."""

    numbers: list[str]
    vocabulary: Vocabulary
    centre: Array
    scale: Array
    projection: Array  # [encoded columns, COMPONENTS]
    rates: Array
    history: HistoryEncoding | None = optional()

    @staticmethod
    def fit(graph: Graph, rows: Array) -> EventEncoding:
        events = graph.events
        sample, numbers = thinned(rows, _FITTED_EVENTS), list(events.columns.numbers)
        vocabulary = fit_vocabulary(events.columns[sample], _CATEGORY_VALUES)
        x = EncodedColumns(numbers, vocabulary, events.columns)(sample)
        centre, scale = x.mean(0), 1 / (x.std(0) + 0.1)
        known = np.zeros(1) if events.known is None else events.known[: rows[-1] + 1]
        return EventEncoding(
            numbers=numbers,
            vocabulary=vocabulary,
            centre=centre,
            scale=scale,
            projection=_principal_axes(((x - centre) * scale).astype(np.float64)),
            rates=fit_rates(known, _HALF_LIVES, clocks=1),
            history=HistoryEncoding.fit(graph, rows),
        )

    @property
    def contexts(self) -> Sequence[Sequence[str]]:
        """The groups of features that a model may read, the simplest choice first."""
        if (history := self.history) is None:
            return tuning.CONTEXTS
        if not history.amounts:
            return [(*context, HISTORY) for context in tuning.CONTEXTS]
        # Identifiers and label times were asked for. Amounts alone must earn their history.
        is_asked_for = history.kinds or history.maturity is not None
        return (*tuning.CONTEXTS[: 0 if is_asked_for else 2], *tuning.CONTEXTS_OF_PAYMENTS)

    @property
    def groups(self) -> list[str]:
        return [group for group in self.sizes if any(group in each for each in self.contexts)]

    @property
    def column_names(self) -> list[str]:
        """The column behind each encoded one."""
        categories = ([name] * (1 + len(common)) for name, common in self.vocabulary.items())
        return [*self.numbers, *(name for names in categories for name in names)]

    @property
    def sizes(self) -> dict[str, int]:
        """The number of features in each group, in their order."""
        means = (_COUNTERS_WITH_MEANS * MEMORIES + 2) * COMPONENTS
        return {
            COLUMNS: len(self.centre),
            NEARBY: _NEARBY_COUNTERS * _READINGS + means,
            NETWORK: CHANNELS * (_READINGS - 1 + COMPONENTS),
            HISTORY: len(self.history.features) if self.history else 0,
        }

    def encoded(self, events: Events) -> EncodedColumns:
        return EncodedColumns(self.numbers, self.vocabulary, events.columns)

    def standardised(self, x: Array) -> Array:
        """Return the encoded columns, with which every row of features begins, standardised."""
        return np.asarray((x[:, : len(self.centre)] - self.centre) * self.scale)


def _principal_axes(x: Array) -> Array:
    """Return the leading axes, scaled so that no component dominates, and padded with zeros."""
    variance, axes = np.linalg.eigh(x.T @ x / len(x))
    leading = (axes / np.sqrt(variance + 1))[:, ::-1][:, :COMPONENTS]
    return np.pad(leading, [(0, 0), (0, COMPONENTS - leading.shape[1])]).astype(np.float32)


class Messages(NamedTuple):
    """What the network's states are made from, with a row for each event."""

    ends: Array
    components: Array
    rank: Array  # among all events; simultaneous ones share the first's


class EventInputs:
    """Reads events in time order, each with what was known before it."""

    def __init__(self, graph: Graph, encoding: EventEncoding, spare: Spare = NO_SPARE) -> None:
        self.encoding, self._undirected, self._spare = encoding, graph.undirected, spare
        self.entities = len(graph.entities) + spare.entities
        self.events = events = self._oriented(graph.events)
        self._graph = replace(graph, events=events)
        self.columns = encoding.encoded(events)
        self._projection = torch.tensor(encoding.projection * encoding.scale[:, None])
        self.components = np.empty((len(events), COMPONENTS), np.float32)
        for rows in in_pieces(np.arange(len(events)), _EVENTS_PER_PASS):
            self.components[rows] = self._project(self.columns(rows))

    def places_of(self, context: Sequence[str]) -> Array:
        """Return where these groups lie among those of all the encoding's contexts."""
        sizes = {group: self.encoding.sizes[group] for group in self.encoding.groups}
        return np.flatnonzero(np.isin(np.repeat(list(sizes), list(sizes.values())), context))

    def read(self, rows: Array, context: Sequence[str]) -> Array:
        """Return the events' features. `rows` ascend, and come after those of the call before."""
        if HISTORY not in context:
            return self._read_counted(rows, context)
        histories = self.histories
        of_history, x = together(
            lambda: histories.read(rows), lambda: self._read_counted(rows, context)
        )
        return np.hstack([x, of_history])

    def messages(self) -> Messages:
        events = self.events
        known = np.arange(len(events)) if events.known is None else events.known
        return Messages(np.stack([events.source, events.target], 1), self.components, ranks(known))

    def catch_up(self, context: Sequence[str]) -> None:
        """Count the events that every later one will see."""
        known = self.events.known
        if known is not None and len(known):
            self._counters.advance(int(known.searchsorted(known[-1])))
            if HISTORY in context:
                self.histories.read(np.array([len(known) - 1]))

    def append(
        self, events: Events, context: Sequence[str], *, keep: bool = True
    ) -> tuple[Array, Messages]:
        """Like `read` and `messages`, for new events, which are known no earlier than the last.

        Without `keep`, no later event sees them, and they must be later than the last.
        """
        events = self._oriented(events)
        x = self.encoding.encoded(events)(np.arange(len(events)))
        components, counters = self._project(x), self._counters
        rank = counters.append(events, components) if keep else np.full(len(events), len(counters))
        if _needs_counters(context):
            x = self._with_context(events, x, components, context)
        if HISTORY in context:
            x = np.hstack([x, (self.histories.append if keep else self.histories.peek)(events)])
        return x, Messages(np.stack([events.source, events.target], 1), components, rank)

    @cached_property
    def histories(self) -> Histories:
        assert self.encoding.history is not None
        return Histories(self._graph, self.encoding.history, self._spare)

    def _read_counted(self, rows: Array, context: Sequence[str]) -> Array:
        if not _needs_counters(context):
            return self.columns(rows)
        known = None if self.events.known is None else self.events.known[rows]
        events = Events(self.events.source[rows], self.events.target[rows], known=known)
        return self._with_context(events, self.columns(rows), self.components[rows], context)

    def _with_context(
        self, events: Events, columns: Array, components: Array, context: Sequence[str]
    ) -> Array:
        counters, ends = self._counters, np.stack([events.source, events.target], axis=1)
        channels = CHANNELS if NETWORK in context else 0
        wanted = np.empty((len(events), channels + _NEARBY_COUNTERS), np.int64)
        wanted[:, :channels] = counters.channel_rows()[:channels]
        wanted[:, channels + _PAIR_PLACES] = counters.pair_rows(ends, ends[:, ::-1])
        wanted[:, channels + _END_PLACES] = counters.entity_rows(ends[:, _WHICH_END], _END_ROLES)
        counts, means = counters.before(wanted, events.known, channels + _COUNTERS_WITH_MEANS)
        parts = [columns]
        if NEARBY in context:
            usual_of_pair_and_source = means[:, channels : channels + 2, -1]
            deviations = components[:, None] - usual_of_pair_and_source
            parts += [counts[:, channels:], means[:, channels:], deviations]
        if NETWORK in context:  # its slowest counts and means would tell the time
            recent_counts = np.delete(counts[:, :channels], _READINGS - 2, axis=-1)
            parts += [recent_counts, means[:, :channels, 0]]
        return np.concatenate([part.reshape(len(events), -1) for part in parts], axis=1)

    def _oriented(self, events: Events) -> Events:
        if not self._undirected:
            return events
        ends = np.sort([events.source, events.target], axis=0)  # whichever end a file names first
        return replace(events, source=ends[0], target=ends[1])

    def _project(self, columns: Array) -> Array:
        return (torch.from_numpy(columns - self.encoding.centre) @ self._projection).numpy()

    @cached_property
    def _counters(self) -> Counters:
        rates = self.encoding.rates
        return Counters(self.events, self.entities, rates, self.components, self._spare.events)


def _needs_counters(context: Sequence[str]) -> bool:
    return NEARBY in context or NETWORK in context
