"""Running counters per entity, per pair and for the whole network, from one compiled pass.

Counts fade at several rates, on one or two clocks: elapsed time follows daily rhythms, and elapsed
events stay meaningful when traffic as a whole rises or falls. Counters can also keep running means
of the events' values.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gnn.graph import Events
from gnn.support.arrays import Array, log1p_in_place, numbered, places_among, ranks, with_spare_rows
from gnn.support.compiling import compiled

SENT, RECEIVED, SENT_FIRST, RECEIVED_FIRST = range(4)  # "first": a pair's first event
ROLES = 4
# The network counts the events of rare pairs apart, by the pair's slowest count, and by whether
# they end a silence. A device that speaks up often marks a change that touches everyone.
_RARITIES = (0.5, 3.0, 12.0)
CHANNELS = 2 * len(_RARITIES)
# A running mean gives a new value at least this weight. The first is the last value itself.
_FORGETTING = (1.0, 0.05)
MEMORIES = len(_FORGETTING)


def fit_rates(known: Array, half_lives: Sequence[float], clocks: int = 2) -> Array:
    """Return [clocks, half-lives] decay rates. Half-lives are shares of this history."""
    known = known[np.isfinite(known)]
    # Quantiles, so that one stray timestamp does not set the scale.
    span = np.ptp(np.quantile(known, [0.01, 0.99])) or np.ptp(known) or 1
    return np.asarray(np.log(2) / np.outer([span, len(known)][:clocks], half_lives))


class Tally(NamedTuple):
    """One counter per row: its total, its faded counts when last touched, and when that was."""

    total: Array  # [rows]
    faded: Array  # [rows, clocks, half-lives]
    last: Array  # [rows, clocks]
    means: Array  # [rows, MEMORIES, values]

    def part(self, rows: slice) -> Tally:
        return Tally(*(array[rows] for array in self))


class Counters:
    """The state after the first `position` events. It only moves forward, so it cannot peek.

    Events without times all happen at once, and their running means forget nothing.

    All counters are rows of one `Tally`: each entity's `ROLES`, then the pairs, then the network's
    `CHANNELS`, and last an empty row, which -1 names for a pair that has never met.
    """

    def __init__(
        self,
        events: Events,
        entities: int,
        rates: Array,
        values: Array | None = None,
        spare_events: int = 0,
    ) -> None:
        """`spare_events` more can be appended, whose ends must be among the `entities`."""
        self._size, self.rates = entities, rates
        self._known = np.zeros(len(events)) if events.known is None else events.known
        self._forgetting = np.array(_FORGETTING, np.float32) * (events.known is not None)
        self._start = self._known[np.isfinite(self._known)].min(initial=np.inf)
        values = np.zeros((len(events), 0), np.float32) if values is None else values
        self._keys, pair = numbered(self._key(events.source, events.target))
        self._later_pairs: dict[int, int] = {}
        self._first_pair = entities * ROLES
        self._first_channel = self._first_pair + len(self._keys) + spare_events
        touched = np.stack([events.source, events.target, self._first_pair + pair], 1, dtype="i4")
        self.event_pair_rows = touched[:, 2]
        del pair
        self._all_known, self._touched, self._clocks, self._values = (
            with_spare_rows(array, spare_events)
            for array in (self._known, touched, self._clocks_at(self._known), values)
        )
        rows = self._first_channel + CHANNELS + 1
        self._tally = Tally(
            np.zeros(rows, np.int32),
            np.zeros((rows, *rates.shape), np.float32),
            np.zeros((rows, len(rates))),
            np.zeros((rows, MEMORIES, self._values.shape[1]), np.float32),
        )
        self.entities = self._tally.part(slice(self._first_pair))
        self.pairs = self._tally.part(slice(self._first_pair, self._first_channel))
        self.first_seen = np.full((entities, len(rates)), np.nan)
        self.position = 0

    def __len__(self) -> int:
        return len(self._known)

    @property
    def now(self) -> Array:
        return np.array([self._clocks[self.position - 1, 0], self.position])[: len(self.rates)]

    def linked(self) -> sparse.csr_array:
        """Return a matrix of the pairs with an event so far."""
        keys, size = self._keys[self.pairs.total > 0], self._size
        starts = keys.searchsorted(size * np.arange(size + 1)).astype(np.int32)
        columns = np.remainder(keys, size, out=keys).astype(np.int32)
        return sparse.csr_array((np.ones(len(keys), np.float32), columns, starts), (size, size))

    def entity_rows(self, entities: Array, role: int | Array) -> Array:
        return entities.astype(np.int64) * ROLES + role

    def pair_rows(self, source: Array, target: Array) -> Array:
        keys = self._key(source, target)
        if len(self._keys):
            place = np.minimum(places_among(self._keys, keys), len(self._keys) - 1)
            rows = np.where(self._keys[place] == keys, self._first_pair + place, -1)
        else:
            rows = np.full(keys.shape, -1)
        if self._later_pairs:
            rows[rows < 0] = [self._later_pairs.get(key, -1) for key in keys[rows < 0].tolist()]
        return rows

    def append(self, events: Events, values: Array) -> Array:
        """Take in events that are known no earlier than the last, and return their ranks."""
        span = slice(len(self._known), len(self._known) + len(events))
        self._all_known[span] = 0 if events.known is None else events.known
        self._known = self._all_known[: span.stop]
        self._start = min(self._start, self._known[span.start])
        self._clocks[span], self._values[span] = self._clocks_at(self._known[span]), values
        rows, later = self.pair_rows(events.source, events.target), self._later_pairs
        first, keys = self._first_pair + len(self._keys), self._key(events.source, events.target)
        rows[rows < 0] = [later.setdefault(k, first + len(later)) for k in keys[rows < 0].tolist()]
        self._touched[span].T[:] = events.source, events.target, rows
        is_timed = events.known is not None
        return self._clocks[span, 1].astype(int) if is_timed else np.arange(span.start, span.stop)

    def channel_rows(self) -> Array:
        return self._first_channel + np.arange(CHANNELS)

    def advance(self, position: int) -> None:
        self._replay(np.zeros((1, 0), np.int64), np.array([position]), self._clocks[:1], 0)

    def read(self, rows: Array) -> Array:
        """Like `before`, for counts alone, as of the latest event so far."""
        now = np.tile([self._clocks[self.position - 1, 0], self.position], (len(rows), 1))
        counts = self._replay(rows, np.full(len(rows), self.position), now, 0)[0]
        return log1p_in_place(counts)

    def before(self, rows: Array, known: Array | None, with_means: int = 0) -> tuple[Array, Array]:
        """Read each query's `rows` [queries, counters] from the events known strictly earlier.

        Queries come in time order. Returns [queries, counters, clocks, half-lives + 1] logarithms
        of the faded counts and of the age, and the running means of the first `with_means`.
        """
        if known is None:
            positions, clocks = np.full(len(rows), len(self._known)), np.zeros((len(rows), 2))
        else:
            clocks = self._clocks_at(known)
            positions = clocks[:, 1].astype(np.int64)
        counts, means = self._replay(rows, positions, clocks, with_means)
        return log1p_in_place(counts), means

    def _replay(
        self, rows: Array, positions: Array, clocks: Array, with_means: int
    ) -> tuple[Array, Array]:
        assert not len(positions) or positions[0] >= self.position
        counts = np.empty((*rows.shape, len(self.rates), self.rates.shape[1] + 1), np.float32)
        means = np.empty((len(rows), with_means, *self._tally.means.shape[1:]), np.float32)
        _replay(
            (self._touched, self._clocks, self._values),
            (self.rates.astype(np.float32), self._forgetting, self._first_channel),
            self._tally,
            self.first_seen,
            self.position,
            (np.ascontiguousarray(rows), positions, clocks),
            counts,
            means,
        )
        self.position = int(positions.max(initial=self.position))
        return counts, means

    def _key(self, source: Array, target: Array) -> Array:
        return np.asarray(source.astype(np.int64) * self._size + target)

    def _clocks_at(self, known: Array) -> Array:
        # Simultaneous events share a reading of the event clock, so their order is irrelevant.
        clocks = np.empty((len(known), 2))
        clocks[:, 0] = np.fmax(known - self._start, 0)
        clocks[:, 1] = ranks(known) if known is self._known else self._known.searchsorted(known)
        return clocks


@compiled
def _replay(
    events: tuple[Array, Array, Array],
    settings: tuple[Array, Array, int],
    tally: Tally,
    first_seen: Array,
    position: int,
    queries: tuple[Array, Array, Array],
    counts: Array,
    means: Array,
) -> None:
    """Count the events up to each query's position, then read the query's rows.

    It is one function, as a call to a helper would cost more in reference counts than the work.
    """
    (touched, clocks, values), (rates, forgetting, first_channel) = events, settings
    (total, faded, last, running), (rows, positions, moments) = tally, queries
    scales, targets = rates.shape[1], np.empty(ROLES + 2, np.int64)
    for query in range(len(rows)):
        for event in range(position, positions[query]):
            source, target, pair = touched[event, 0], touched[event, 1], touched[event, 2]
            used = ROLES if total[pair] == 0 else SENT_FIRST
            for role in range(used):
                entity = target if role % 2 else source
                targets[role] = entity * ROLES + role
                if np.isnan(first_seen[entity, 0]):
                    for clock in range(len(rates)):
                        first_seen[entity, clock] = clocks[event, clock]
            targets[used], used = pair, used + 1
            silence = np.float32(clocks[event, 0] - last[pair, 0])
            slowest = faded[pair, 0, scales - 1] * np.exp(-silence * rates[0, scales - 1])
            for rarity in range(len(_RARITIES)):
                if slowest < _RARITIES[rarity]:
                    ends_silence = total[pair] == 0 or silence * rates[0, scales - 2] > 1
                    targets[used], used = first_channel + 2 * rarity + ends_silence, used + 1
                    break
            for place in range(used):
                row = targets[place]
                total[row] += 1
                for clock in range(len(rates)):
                    age = np.float32(clocks[event, clock] - last[row, clock])
                    last[row, clock] = clocks[event, clock]
                    for scale in range(scales):
                        fade = np.exp(-min(age * rates[clock, scale], np.float32(50)))
                        faded[row, clock, scale] = 1 + faded[row, clock, scale] * fade
                for memory in range(MEMORIES):
                    weight = max(np.float32(1 / total[row]), forgetting[memory])
                    for value in range(values.shape[1]):
                        change = values[event, value] - running[row, memory, value]
                        running[row, memory, value] += weight * change
        position = max(position, positions[query])
        for place in range(rows.shape[1]):
            row = rows[query, place]
            for clock in range(len(rates)):
                # What never happened counts as older than the slowest count remembers.
                age = 16 / rates[clock, scales - 1]
                if total[row]:
                    age = min(age, moments[query, clock] - last[row, clock])
                age = np.float32(age)
                counts[query, place, clock, scales] = 16 * age * rates[clock, 0]
                for scale in range(scales):
                    exponent = age * rates[clock, scale]
                    fade = np.exp(-exponent) if total[row] and exponent < 20 else np.float32(0)
                    counts[query, place, clock, scale] = 4 * faded[row, clock, scale] * fade
            if place < means.shape[1]:
                for memory in range(MEMORIES):
                    for value in range(values.shape[1]):
                        means[query, place, memory, value] = running[row, memory, value]
