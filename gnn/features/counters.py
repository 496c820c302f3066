"""Running counters per entity and per pair, from one compiled pass over the events in order.

Counts fade on two clocks, elapsed time and elapsed events, each at several rates: the first
follows daily rhythms, and the second stays meaningful when traffic as a whole rises or falls.
"""

from dataclasses import dataclass

import numpy as np

from gnn.compiling import compiled
from gnn.graph import Array, Events

SENT, RECEIVED, SENT_FIRST, RECEIVED_FIRST = range(4)  # "first": a pair's first event
ROLES, CLOCKS = 4, 2
_HALF_LIVES = np.array([0.003, 0.02, 0.12])  # as shares of the history


def fit_rates(known: Array) -> Array:
    """Return [clocks, half-lives] decay rates that suit a history of this length."""
    known = known[np.isfinite(known)]
    # Quantiles, so that one stray timestamp does not set the scale.
    span = np.ptp(np.quantile(known, [0.01, 0.99])) or np.ptp(known) or 1
    return np.asarray(np.log(2) / np.outer([span, len(known)], _HALF_LIVES))


@dataclass(frozen=True)
class Tally:
    """One counter per row: its total, its faded counts when last touched, and when that was."""

    total: Array  # [rows]
    faded: Array  # [rows, clocks, half-lives]
    last: Array  # [rows, clocks]

    @staticmethod
    def empty(rows: int) -> "Tally":
        shape = (rows, CLOCKS, len(_HALF_LIVES))
        return Tally(np.zeros(rows, np.int64), np.zeros(shape, np.float32), np.zeros(shape[:2]))


class Counters:
    """The state after the first `position` events. It only moves forward, so it cannot peek."""

    def __init__(self, events: Events, entities: int, rates: Array) -> None:
        assert events.known is not None
        self._events = events
        self.rates = rates
        # Simultaneous events share a reading of the event clock, so their order is irrelevant.
        start = events.known[np.isfinite(events.known)][0]
        self._clocks = np.stack(
            [np.fmax(events.known - start, 0), np.searchsorted(events.known, events.known)], axis=1
        )
        keys, self._pair = np.unique(
            events.source.astype(np.int64) * entities + events.target, return_inverse=True
        )
        self.pair_source, self.pair_target = np.divmod(keys, entities)
        self.entities = Tally.empty(entities * ROLES)
        self.pairs = Tally.empty(len(keys))
        self.first_seen = np.full((entities, CLOCKS), np.nan)
        self.position = 0

    @property
    def now(self) -> Array:
        return np.array([self._clocks[self.position - 1, 0], self.position])

    def advance(self, position: int) -> None:
        assert position >= self.position
        span = slice(self.position, position)
        _count(
            self._events.source[span].astype(np.int64),
            self._events.target[span].astype(np.int64),
            self._pair[span],
            self._clocks[span],
            self.rates,
            (self.entities.total, self.entities.faded, self.entities.last),
            (self.pairs.total, self.pairs.faded, self.pairs.last),
            self.first_seen,
        )
        self.position = position

    def read(self, tally: Tally, rows: Array | slice) -> Array:
        """Return the rows' faded counts as of now: [rows, clocks, half-lives]."""
        age = (self.now - tally.last[rows]).astype(np.float32)
        return np.asarray(tally.faded[rows] * np.exp(-age[..., None] * self.rates.astype("f4")))


@compiled
def _count(
    source: Array,
    target: Array,
    pair: Array,
    clocks: Array,
    rates: Array,
    entities: tuple[Array, Array, Array],
    pairs: tuple[Array, Array, Array],
    first_seen: Array,
) -> None:
    for event in range(len(source)):
        now = clocks[event]
        roles = ROLES if pairs[0][pair[event]] == 0 else SENT_FIRST
        _touch(pairs, pair[event], now, rates)
        for role in range(roles):
            entity = target[event] if role % 2 else source[event]
            _touch(entities, entity * ROLES + role, now, rates)
            if np.isnan(first_seen[entity, 0]):
                for clock in range(CLOCKS):
                    first_seen[entity, clock] = now[clock]


@compiled
def _touch(tally: tuple[Array, Array, Array], row: int, now: Array, rates: Array) -> None:
    total, faded, last = tally
    total[row] += 1
    for clock in range(CLOCKS):
        age = now[clock] - last[row, clock]
        last[row, clock] = now[clock]
        for scale in range(rates.shape[1]):
            faded[row, clock, scale] = 1 + faded[row, clock, scale] * np.exp(
                -age * rates[clock, scale]
            )
