"""What `forecastRisk` reads of an entity: the attacks around it so far, and its activity."""

from typing import NamedTuple

import numpy as np

from gnn.features.counters import RECEIVED, ROLES, SENT, Counters
from gnn.graph import Events
from gnn.links.inputs import Snapshot
from gnn.links.periods import Period
from gnn.support.arrays import Array


class AttackCounts(NamedTuple):
    """At one frozen graph."""

    snapshot: Snapshot
    counts: Array  # [entities, roles, readings]
    of_partners: Array  # the means of the recent counts, in each direction

    def features(self, entities: Array) -> Array:
        """Return the trees' inputs. The first is the age of the entity's last attack."""
        counts = self.counts[entities]
        age = counts[:, [SENT, RECEIVED], -1].min(1)
        flat = counts.reshape(len(entities), self.counts[0].size)
        return np.hstack(
            [age[:, None], flat, self.of_partners[entities], self.snapshot.x[entities]]
        )


class AttackHistory:
    """Counts the attacks that were known to be such at each of several moments, in order."""

    def __init__(self, events: Events, known_at: Array) -> None:
        self._events, self._known_at = events, known_at
        self._counters: Counters | None = None
        self._attacks = 0  # that the counters hold

    def at(self, period: Period) -> AttackCounts:
        assert self._events.known is not None
        all_events, size = period.history.counters, len(period.snapshot.x)
        now = np.nextafter(self._events.known[all_events.position - 1], np.inf)
        attacks = np.flatnonzero(self._known_at < now)
        if self._counters is None or self._attacks != len(attacks):
            self._counters = Counters(self._events[attacks], size, all_events.rates[:1])
            self._attacks = len(attacks)
        rows = self._counters.entity_rows(np.arange(size)[:, None], np.arange(ROLES))
        counts = self._counters.before(rows, np.full(size, now))[0][:, :, 0]
        del rows
        recent, linked = (
            counts[:, [SENT, RECEIVED], -3:-1].reshape(size, -1),
            period.snapshot.linked,
        )
        means = [
            matrix @ recent / matrix.sum(1).clip(min=1)[:, None] for matrix in (linked, linked.T)
        ]
        return AttackCounts(period.snapshot, counts, np.hstack(means))
