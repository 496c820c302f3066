"""The events' scores, and how they are summed up and written."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gnn.evaluation import drift
from gnn.evaluation.drift import Drift
from gnn.graph import BENIGN_TYPE, Categorical, Events, Graph
from gnn.store.predictions import SHOWN, Lock, Predictions, Publication, Write
from gnn.store.pulled import Pulled, StoredEvents
from gnn.support.arrays import Array
from gnn.support.records import Record

if TYPE_CHECKING:
    from gnn.store.store import Store

_ROUNDING = 1e-5  # a smaller change of an event's score is not worth a write


class TopSource(Record):
    source: str
    predicted_type: str
    events: int


class EventSummary(Record):
    scored: int
    written: int
    threats: int
    unlabelled_threats: int
    top: list[TopSource]  # of those, which are the queue


@dataclass(frozen=True)
class EventScores(Predictions):
    events: Events
    score: Array
    predicted_type: Categorical
    is_queued: Array  # the undecided events that raise an alert
    reasons: Array  # a list for each of those, and None for the others
    expected_loss: Array  # likewise, or NaN
    alert_level: float | None  # with a budget: the priority that has lately filled it

    def publication(self, pulled: Pulled, store: Store) -> Publication:
        """The items are the changed relationships, the transaction nodes, and then every entity."""
        assert pulled.stored_events is not None
        events, stored, position = self.events, pulled.stored_events, self._position
        changed, of_nodes = self._changed(stored), np.flatnonzero(position < 0)
        changed = changed[np.argsort(stored.ids[position[changed]])]  # in the order of the store
        is_threat = ~self.predicted_type.isin([BENIGN_TYPE])
        counts = np.bincount(events.source, is_threat, len(pulled.node_ids)).astype(np.int64)
        scope = {"labelProperty": store.dataset.label_property or ""}

        def writes(span: slice) -> list[Write | Lock]:
            rows, nodes = changed[span], of_nodes[_after(span, len(changed))]
            entities = _after(span, len(changed) + len(of_nodes))
            ends = {
                "ids": stored.ids[position[rows]],
                "sources": pulled.node_ids[events.source[rows]],
                "targets": pulled.node_ids[events.target[rows]],
            }
            was_queued = ~np.isnan(stored.alert[position[rows]])
            alerted = np.flatnonzero(self.is_queued[rows] | was_queued)
            alerts = {name: ids[alerted] for name, ids in ends.items()}
            transactions = pulled.entity_columns(~position[nodes]) | self._predictions(nodes)
            totals = pulled.entity_columns(entities) | {"counts": counts[entities]}
            every = [
                Write("events", ends | self._predictions(rows)),
                Write("event_alerts", scope | alerts | self._alerts(rows[alerted])),
                Write("transactions", scope | transactions | self._alerts(nodes)),
                Write("flagged_events", totals),
            ]
            return [write for write in every if len(write.parameters["ids"])]

        queued = np.flatnonzero(self.is_queued)
        summary = EventSummary(
            scored=len(events),
            written=len(changed) + len(of_nodes),
            threats=is_threat.sum(),
            unlabelled_threats=len(queued),
            top=self._main_sources(queued, pulled.graph.entities.keys),
        )
        work = np.ones(summary.written + len(counts), np.int64)
        return Publication(
            summary,
            work,
            writes,
            {"alertLevel": self.alert_level},
            event_ids=stored.ids[position[changed]],
            is_parallel=True,
        )

    def applied_to(self, graph: Graph) -> Graph:
        assert graph.events.position is not None and graph.events.score is not None
        position, is_node = self._position, self._position < 0
        by_position = np.full(graph.events.position.max(initial=0) + 1, np.nan)
        by_position[position[~is_node]] = self.score[~is_node]
        graph = graph.with_events(score=by_position[graph.events.position])
        if graph.entities.score is None or not is_node.any():
            return graph
        of_entities = graph.entities.score.copy()
        of_entities[~position[is_node]] = self.score[is_node]
        return graph.with_entities(score=of_entities)

    def score_shares(self) -> list[float]:
        return drift.score_shares(self.score)

    def score_drift(self, reference: list[float], graph: Graph, is_new: Array) -> list[Drift]:
        assert graph.events.position is not None
        new = np.r_[graph.events.position[is_new], ~np.flatnonzero(graph.is_end_of(is_new))]
        return drift.of_scores(reference, self.score[np.isin(self._position, new)])

    @property
    def _position(self) -> Array:
        """Among the pulled relationships or, where it is negative, the complement of a node's."""
        assert self.events.position is not None
        return self.events.position

    def _predictions(self, rows: Array) -> dict[str, Array]:
        return {"scores": self.score[rows], "types": self.predicted_type[rows].text()}

    def _alerts(self, rows: Array) -> dict[str, Array]:
        return {"reasons": self.reasons[rows], "losses": self.expected_loss[rows]}

    def _changed(self, stored: StoredEvents) -> Array:
        """Return the events that are relationships, and are stored with another prediction."""
        assert self.events.score is not None
        rows = np.flatnonzero(self._position >= 0)
        position, alert = self._position[rows], np.nan_to_num(self.expected_loss[rows])
        is_same = np.abs(self.events.score[rows] - self.score[rows]) < _ROUNDING
        is_same &= stored.predicted_type[position].text() == self.predicted_type[rows].text()
        alert[~self.is_queued[rows]] = np.nan
        is_same &= np.isclose(stored.alert[position], alert, rtol=1e-3, equal_nan=True)
        return np.asarray(rows[~is_same])

    def _main_sources(self, rows: Array, keys: Array) -> list[TopSource]:
        names = self.predicted_type.values
        cells = (
            self.events.source[rows].astype(np.int64) * len(names) + self.predicted_type.codes[rows]
        )
        groups, counts = np.unique(cells, return_counts=True)
        source, code = np.divmod(groups, len(names))
        return [
            TopSource(source=keys[source[n]], predicted_type=names[code[n]], events=counts[n])
            for n in np.argsort(-counts, kind="stable")[:SHOWN]
        ]


def _after(span: slice, earlier_items: int) -> slice:
    """Return the part of a span that lies in the list after so many items."""
    return slice(max(span.start - earlier_items, 0), max(span.stop - earlier_items, 0))
