"""The events' scores, and how they are summed up and written."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gnn.evaluation import drift
from gnn.evaluation.drift import Drift
from gnn.graph import BENIGN_TYPE, UNKNOWN, Categorical, Events, Graph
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
    top: list[TopSource]  # of the unlabelled threats


@dataclass(frozen=True)
class EventScores(Predictions):
    events: Events
    score: Array
    predicted_type: Categorical

    def publication(self, pulled: Pulled, store: Store) -> Publication:
        """The items are the events that changed, then every entity for its count of threats."""
        assert pulled.stored_events is not None
        events, changed = self.events, self._changed(pulled.stored_events)
        ids = pulled.stored_events.ids[self._position[changed]]
        changed, ids = changed[np.argsort(ids)], np.sort(ids)  # in the order of the store
        is_threat = ~self.predicted_type.isin([BENIGN_TYPE])
        counts = np.bincount(events.source, is_threat, len(pulled.node_ids)).astype(np.int64)

        def writes(span: slice) -> list[Write | Lock]:
            rows = changed[span]
            entities = slice(max(span.start - len(ids), 0), max(span.stop - len(ids), 0))
            columns = {
                "ids": ids[span],
                "sources": pulled.node_ids[events.source[rows]],
                "targets": pulled.node_ids[events.target[rows]],
                "scores": self.score[rows],
                "types": self.predicted_type[rows].text(),
            }
            totals = pulled.entity_columns(entities) | {"counts": counts[entities]}
            return [Write("events", columns), Write("flagged_events", totals)]

        unlabelled = np.flatnonzero(is_threat & (events.label == UNKNOWN))
        summary = EventSummary(
            scored=len(events),
            written=len(changed),
            threats=is_threat.sum(),
            unlabelled_threats=len(unlabelled),
            top=self._main_sources(unlabelled, pulled.graph.entities.keys),
        )
        return Publication(summary, np.ones(len(ids) + len(counts), np.int64), writes)

    def applied_to(self, graph: Graph) -> Graph:
        by_position = np.empty(self._position.max(initial=0) + 1)
        by_position[self._position] = self.score
        return graph.with_events(score=by_position[graph.events.position])

    def score_shares(self) -> list[float]:
        return drift.score_shares(self.score)

    def score_drift(self, reference: list[float], graph: Graph, is_new: Array) -> list[Drift]:
        assert graph.events.position is not None
        new = np.isin(self._position, graph.events.position[is_new])
        return drift.of_scores(reference, self.score[new])

    @property
    def _position(self) -> Array:
        assert self.events.position is not None
        return self.events.position

    def _changed(self, stored: StoredEvents) -> Array:
        assert self.events.score is not None
        is_same = np.abs(self.events.score - self.score) < _ROUNDING
        is_same &= stored.predicted_type[self._position].text() == self.predicted_type.text()
        return np.flatnonzero(~is_same)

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
