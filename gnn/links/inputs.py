"""The graph as it stood after some of its events, as the link model sees it."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from gnn.features.counters import RECEIVED, RECEIVED_FIRST, ROLES, SENT, Counters, fit_rates
from gnn.graph import KIND, TYPE, Events, Graph, row_normalised
from gnn.layers.aggregation import Gather
from gnn.learning.devices import CPU
from gnn.links.walks import WALK_FEATURES, Walks
from gnn.support.arrays import Array
from gnn.support.compiling import together
from gnn.support.records import Record

_HALF_LIVES = (1e-5, 2e-4, 0.003, 0.02, 0.12)  # as shares of the history
READINGS = 2 * (len(_HALF_LIVES) + 1)  # of one counter
RUNNING_FEATURES = ROLES * READINGS
PAIR_FEATURES = WALK_FEATURES + 2 * READINGS + 1
_ENTITIES_PER_PASS = 50_000
# A one-sided graph, such as users and pages, may hold a few entities that play both roles.
_BOTH_ROLES_SHARE = 0.001


class HistoryEncoding(Record):
    """What is fitted on the training graph, and stored with the model."""

    rates: list[list[float]]
    events: int
    kinds: list[str]
    types: list[str]

    @staticmethod
    def fit(graph: Graph, events: Events) -> HistoryEncoding:
        assert events.known is not None
        columns = graph.entities.columns.categories.get(KIND), events.columns.categories.get(TYPE)
        kinds, types = (sorted(column.values) if column else [] for column in columns)
        rates = fit_rates(events.known, _HALF_LIVES).tolist()
        return HistoryEncoding(rates=rates, events=len(events), kinds=kinds, types=types)


@dataclass(frozen=True)
class Snapshot:
    x: Array  # [entities, features]: the running ones, then those of this moment
    linked: sparse.csr_array  # the pairs with an event so far
    is_source: Array  # who may start a forecast link
    is_target: Array  # and who may receive one
    popularity: Array  # recent first contacts received, at most 1; negative for no target
    popular: Array
    last_received: Array

    @property
    def is_known(self) -> Array:
        return np.asarray(self.is_source | self.is_target)


class History:
    """Replays events, which have times. Nothing that it returns depends on a later event."""

    def __init__(self, graph: Graph, events: Events, encoding: HistoryEncoding) -> None:
        assert events.known is not None
        self.events, self._known, self._undirected = events, events.known, graph.undirected
        self._size, self._encoding = len(graph.entities), encoding
        self.counters = Counters(events, self._size, np.array(encoding.rates))
        self._walks = Walks(events, self._size, encoding.events)
        self.kinds = np.zeros(self._size, np.int64)  # 0 for any other, and in a graph of one kind
        if column := graph.entities.columns.categories.get(KIND):
            for code, name in enumerate(encoding.kinds, 1):
                self.kinds[column.isin([name])] = code
        self._kind_shares = np.ones((len(encoding.kinds) + 1,) * 2, np.float32)

    def at_events(self, known: Array, sources: Array, targets: Array) -> tuple[Array, Array, Array]:
        """Return the running features of sources, targets and pairs, just before these times."""
        ends = np.concatenate([sources[:, None], targets], axis=1)
        rows = np.hstack([self._entity_rows(ends), self._pair_rows(sources, targets)])
        counts, walks = together(
            lambda: self.counters.before(rows, known)[0].reshape(len(sources), -1),
            lambda: self._walks.to(sources, targets, np.searchsorted(self._known, known)),
        )
        running, pairs = np.split(counts, [ends.shape[1] * RUNNING_FEATURES], axis=1)
        running = running.reshape(*ends.shape, -1)
        return running[:, 0], running[:, 1:], _pair_features(walks, pairs, np.zeros(targets.shape))

    def freeze(self, position: int) -> Snapshot:
        """Advance to a position that parts no simultaneous events."""
        counters, size = self.counters, self._size
        together(lambda: counters.advance(position), lambda: self._walks.advance(position))
        totals = counters.entities.total.reshape(size, ROLES)
        sends, receives = totals[:, SENT] > 0, totals[:, RECEIVED] > 0
        both, fewer = (sends & receives).sum(), min(sends.sum(), receives.sum())
        if self._undirected or both > _BOTH_ROLES_SHARE * fewer:
            sends = receives = sends | receives
        self._kind_shares = self._shares_by_kind(position)
        linked = counters.linked()
        x = self._entity_features(totals, linked)
        running = x[:, :RUNNING_FEATURES].reshape(size, ROLES, 2, -1)
        is_target = receives & (self._kind_shares.sum(0) > 0)[self.kinds]
        arrivals = np.expm1(running[:, RECEIVED_FIRST, 1, -3:-1]).sum(1)
        popularity = np.where(is_target, arrivals / max(arrivals.max(), 1e-9), np.float32(-1))
        return Snapshot(
            x=x,
            linked=linked,
            is_source=sends & (self._kind_shares.sum(1) > 0)[self.kinds],
            is_target=is_target,
            popularity=popularity,
            popular=np.argsort(-popularity, kind="stable")[: is_target.sum()],
            last_received=counters.entities.last[RECEIVED::ROLES, 1].copy(),
        )

    def candidates(self, snapshot: Snapshot, sources: Array) -> tuple[Array, Array]:
        """Return plausible new targets (-1 in unused places), and the pairs' features."""
        targets, walks = self._walks.retrieve(
            sources, snapshot.linked, snapshot.popularity, snapshot.popular
        )
        return self._described(sources, targets, walks)

    def given(self, sources: Array, targets: Array) -> tuple[Array, Array]:
        """Like `candidates`, for targets of the caller's choice."""
        positions = np.full(len(sources), self._walks.position)
        return self._described(sources, targets, self._walks.to(sources, targets, positions))

    def can_link(self, sources: Array, targets: Array) -> Array:
        """Return how much of the events of the source's kind has gone to the target's kind."""
        return np.asarray(self._kind_shares[self.kinds[sources], self.kinds[targets]])

    def _shares_by_kind(self, position: int) -> Array:
        """Return, for each kind, the shares of its timed events so far that went to each kind."""
        past = slice(np.searchsorted(self._known, -np.inf, "right"), position)
        counts = np.full((1, 1), float(past.stop > past.start))
        if (kinds := len(self._kind_shares)) > 1:
            cells = (
                self.kinds[self.events.source[past]] * kinds + self.kinds[self.events.target[past]]
            )
            counts = np.bincount(cells, minlength=kinds**2).reshape(kinds, kinds)
        return np.asarray(counts / counts.sum(1, keepdims=True).clip(min=1), np.float32)

    def _described(self, sources: Array, targets: Array, walks: Array) -> tuple[Array, Array]:
        pairs = self.counters.read(self._pair_rows(sources, targets))
        usual = self.can_link(sources[:, None], targets)
        x = _pair_features(walks, pairs, np.log(usual.clip(min=1e-3)))
        return np.where(usual > 0, targets, -1), x

    def _entity_rows(self, entities: Array) -> Array:
        rows = self.counters.entity_rows(entities[..., None], np.arange(ROLES))
        return rows.reshape(len(entities), entities.shape[1] * ROLES)

    def _pair_rows(self, sources: Array, targets: Array) -> Array:
        ends = sources[:, None], targets
        rows = np.stack([self.counters.pair_rows(*ends), self.counters.pair_rows(*ends[::-1])], -1)
        return rows.reshape(len(sources), 2 * targets.shape[1])

    def _lasting_features(self, totals: Array, linked: sparse.csr_array) -> Array:
        """Return each entity's totals, age, two-way partners, events by type, and kind."""
        counters, past = self.counters, slice(self.counters.position)
        # In half-lives. An entity that was never seen counts as older than the whole history.
        age = np.nan_to_num((counters.now - counters.first_seen) * counters.rates[:, 2], nan=500)
        parts = [totals, 10 * age.clip(max=500), linked.multiply(linked.T).sum(1)[:, None]]
        types = self.events.columns.categories.get(TYPE)
        for name in self._encoding.types:
            is_of_type = types.isin([name])[past] if types else np.zeros(counters.position, bool)
            for ends in (self.events.source, self.events.target):
                parts.append(np.bincount(ends[past][is_of_type], minlength=self._size)[:, None])
        kinds = np.eye(len(self._kind_shares), dtype=np.float32)[self.kinds, 1:]
        return np.hstack([np.log1p(np.hstack(parts, dtype=np.float32)), kinds])

    def _entity_features(self, totals: Array, linked: sparse.csr_array) -> Array:
        counters, size, lasting = self.counters, self._size, self._lasting_features(totals, linked)
        # GraphSAGE's mean over the latest partners, of the slower counts and of the rest.
        shared = np.empty((size, 3 * ROLES + lasting.shape[1]), np.float32)
        x = np.empty((size, RUNNING_FEATURES + lasting.shape[1] + shared.shape[1]), np.float32)
        x[:, RUNNING_FEATURES : -shared.shape[1]] = shared[:, 3 * ROLES :] = lasting
        passes = [
            slice(start, start + _ENTITIES_PER_PASS) for start in range(0, size, _ENTITIES_PER_PASS)
        ]
        for rows in passes:
            running = counters.read(self._entity_rows(np.arange(*rows.indices(size))[:, None]))
            x[rows, :RUNNING_FEATURES] = running.reshape(len(running), -1)
            shared[rows, : 3 * ROLES] = running[:, :, 1, -3:].reshape(len(running), -1)
        for rows in passes:
            mean = Gather(row_normalised(self._walks.latest_partners(rows)), CPU)
            x[rows, -shared.shape[1] :] = mean(torch.from_numpy(shared)).numpy()
        return x


def _pair_features(walks: Array, counts: Array, usual: Array) -> Array:
    parts = [walks, counts.reshape(*usual.shape, 2 * READINGS), usual[..., None]]
    return np.concatenate(parts, axis=2, dtype=np.float32)
