"""Finding each event's accounts in the ledger, for training, scoring and the service alike."""

import numpy as np

from gnn.events import labels
from gnn.events.history import ledger
from gnn.events.history.features import (
    FIRST_IDENTIFIER,
    KNOWN_THREATS,
    SOURCE,
    HistoryEncoding,
    reading_place,
    reading_places,
)
from gnn.events.history.ledger import HOLDER, LINK, OTHER, READINGS, Ledger, Log
from gnn.graph import Categorical, Events, Graph, Spare
from gnn.graph.identifiers import MOST_IDENTIFIER_USERS
from gnn.support.arrays import Array, log1p_in_place, numbered, places_among, with_spare_rows

_AS_SOURCE, _AS_TARGET, _FIRST_HOLDER = range(3)  # an entity's accounts, then one for each kind
_RING_SHARE = 0.25  # of known threats, at which an identifier of many users still identifies
_USERS, _THREAT_SHARE = reading_place("partners"), reading_place("threat share", ledger.SCALES - 1)
_THREATS, _RECORD = reading_place("threats"), reading_places(KNOWN_THREATS)
_LARGEST_AMOUNT = 1e15


class Histories:
    """Reads events in time order, each with the events and threats known strictly before it."""

    def __init__(self, graph: Graph, encoding: HistoryEncoding, spare: Spare) -> None:
        self._graph, self._encoding, events = graph, encoding, graph.events
        assert events.known is not None
        kinds = len(encoding.kinds)
        self._per_entity = _FIRST_HOLDER + kinds
        self._first_identifier = (len(graph.entities) + spare.entities) * self._per_entity
        self._identifiers: dict[tuple[str, str], int] = {}
        self._standing = {
            kind: self._numbers(kind, values, add=True)
            for kind, values in graph.entities.identifiers.categories.items()
        }

        sides = self._sides(events, add=True)
        self._link_keys, link = numbered(_link_keys(sides).ravel())
        sides[:, :, LINK] = link.reshape(sides.shape[:2])
        self._later_links: dict[int, int] = {}
        start = events.known[np.isfinite(events.known)].min(initial=np.inf)  # for standing facts
        arrays = (np.maximum(events.known, start), self._amounts(events), sides)
        time, amount, sides = (with_spare_rows(array, spare.events) for array in arrays)
        self._log = Log(len(events), time, amount, sides, np.zeros(0, np.int64), np.zeros(0))

        accounts = self._first_identifier + len(self._identifiers) + kinds * spare.events
        self._ledger = Ledger(
            accounts=np.zeros(accounts, ledger.ACCOUNT),
            links=np.zeros(len(self._link_keys) + (1 + kinds) * spare.events, ledger.LINK_COUNTS),
            is_threat=np.zeros(len(time), bool),
            cursor=np.zeros(3, np.int64),
            rates=np.log(2) / np.array(encoding.half_lives),
            maturity=np.inf if encoding.maturity is None else encoding.maturity,
        )
        self.add_threats(np.arange(len(events)), labels.threat_times(graph, events))
        retracted, since, until = labels.retracted_threats(graph)
        self.add_threats(np.r_[retracted, ~retracted], np.r_[since, until])

    def read(self, rows: Array) -> Array:
        """Return the events' features. `rows` ascend, and come after those of the call before."""
        log = self._log
        return self._features(log.time[rows], log.amount[rows], log.sides[rows])

    def append(self, events: Events) -> Array:
        """Like `read`, for new events, which are known no earlier than the last."""
        log, rows = self._log, np.arange(self._log.size, self._log.size + len(events))
        log.time[rows], log.amount[rows] = events.known, self._amounts(events)
        log.sides[rows] = self._with_links(self._sides(events, add=True), add=True)
        self._log = log._replace(size=log.size + len(events))
        if events.label is not None:
            self.add_threats(rows, labels.threat_times(self._graph, events))
        return self.read(rows)

    def peek(self, events: Events) -> Array:
        """Like `append`, but no later event sees these."""
        assert events.known is not None
        sides = self._with_links(self._sides(events, add=False), add=False)
        order = events.known.argsort()
        with ledger.looking_ahead(self._log, self._ledger, events.known.max()):
            features = self._features(
                events.known[order], self._amounts(events)[order], sides[order]
            )
        return features[order.argsort()]

    def add_threats(self, rows: Array, times: Array) -> None:
        """Take in when these events become known as threats. NaN is never."""
        log, is_timed = self._log, ~np.isnan(times)
        if self._encoding.maturity is None or not is_timed.any():
            return
        entered = self._ledger.cursor[1]
        self._ledger.cursor[1] = 0
        events = np.r_[log.threat_order[entered:], rows[is_timed]]
        times = np.r_[log.threat_times[entered:], times[is_timed]]
        order = np.lexsort((events, times))
        self._log = log._replace(threat_order=events[order], threat_times=times[order])

    def add_late_threat(self, source: int, target: int, time: float, known: float) -> None:
        """Take in that an earlier event, which these ends and this time name, was a threat."""
        log = self._log
        times = log.time[: log.size]
        rows = np.arange(times.searchsorted(time), times.searchsorted(time, "right"))
        ends = log.sides[rows, 0, :LINK] // self._per_entity
        is_waiting = np.isin(rows, log.threat_order) | self._ledger.is_threat[rows]
        rows = rows[(ends == [source, target]).all(1) & ~is_waiting][:1]
        self.add_threats(rows, np.full(len(rows), known))

    def _features(self, time: Array, amount: Array, sides: Array) -> Array:
        encoding, size = self._encoding, len(time)
        wanted = np.empty((size, encoding.accounts), np.int64)
        wanted[:, :2] = ends = sides[:, 0, :LINK]
        wanted[:, 2:FIRST_IDENTIFIER] = ends + (_AS_TARGET - _AS_SOURCE) * np.array([1, -1])
        wanted[:, FIRST_IDENTIFIER:] = sides[:, 1:, :LINK].reshape(size, 2 * len(encoding.kinds))
        readings = np.zeros((size, encoding.accounts, READINGS), np.float32)
        links = np.zeros((size, sides.shape[1], 2), np.float32)
        queries = time, amount, wanted, np.ascontiguousarray(sides[:, :, LINK])
        ledger.read(self._log, self._ledger, queries, (readings, links))

        # An identifier that a crowd shares, such as an office's address, says nothing of its users.
        others = readings[:, FIRST_IDENTIFIER + OTHER :: 2]
        is_crowded = others[..., _USERS] > MOST_IDENTIFIER_USERS
        others[is_crowded & (others[..., _THREAT_SHARE] < _RING_SHARE)] = 0

        # A newcomer inherits the record of its card or device, even where the training data had
        # too few such cases to teach that.
        payers = np.concatenate([readings[:, :1, _RECORD], others[..., _RECORD]], axis=1)
        worst = payers[..., _RECORD.index(_THREATS)].argmax(axis=1)
        readings[:, SOURCE, _RECORD] = payers[np.arange(size), worst]

        hour = (time % 86_400 / 3_600).astype(np.float32)
        parts = [readings.reshape(size, -1), links.reshape(size, -1), hour[:, None]]
        return log1p_in_place(np.concatenate(parts, axis=1).take(encoding.cells, axis=1))

    def _amounts(self, events: Events) -> Array:
        amounts = np.abs(events.columns.first_number(self._encoding.amounts))
        return np.asarray(np.fmax(amounts, np.zeros(len(events))).clip(max=_LARGEST_AMOUNT))

    def _sides(self, events: Events, *, add: bool) -> Array:
        """Return [events, sides, 3], without the links. `add` gives new identifiers accounts."""
        sides = np.empty((len(events), 1 + len(self._encoding.kinds), 3), np.int32)
        first_account = events.source * self._per_entity
        sides[:, 0, HOLDER] = first_account + _AS_SOURCE
        sides[:, 0, OTHER] = events.target * self._per_entity + _AS_TARGET
        for place, kind in enumerate(self._encoding.kinds):
            own = events.identifiers.categories.get(kind)
            other = self._numbers(kind, own, add=add) if own else np.full(len(events), -1)
            if (standing := self._standing.get(kind)) is not None:
                is_filled = (other < 0) & (events.source < len(standing))
                other[is_filled] = standing[events.source[is_filled]]
            sides[:, 1 + place, HOLDER] = first_account + _FIRST_HOLDER + place
            sides[:, 1 + place, OTHER] = other
        return sides

    def _numbers(self, kind: str, values: Categorical, *, add: bool) -> Array:
        """Return each identifier's account, or -1."""
        known, values = self._identifiers, values.compacted()
        if add:
            for value in filter(None, values.values):
                known.setdefault((kind, value), self._first_identifier + len(known))
        return np.array([known.get((kind, value), -1) for value in values.values], int)[
            values.codes
        ]

    def _with_links(self, sides: Array, *, add: bool) -> Array:
        keys, stored, later = _link_keys(sides), self._link_keys, self._later_links
        rows = np.full(keys.shape, -1)
        if len(stored):
            places = np.minimum(places_among(stored, keys), len(stored) - 1)
            rows = np.where(stored[places] == keys, places, -1)
        rows[rows < 0] = [
            later.setdefault(key, len(stored) + len(later)) if add else later.get(key, -1)
            for key in keys[rows < 0].tolist()
        ]
        sides[:, :, LINK] = rows
        return sides


def _link_keys(sides: Array) -> Array:
    """All sides without an identifier share the key -1, whose counts stay 0."""
    return np.asarray(sides[:, :, HOLDER].astype(np.int64) << 32 | sides[:, :, OTHER])
