"""The analysts' queue, kept up to date as events change the entities' scores."""

from typing import TypedDict

import numpy as np

from gnn.graph import UNKNOWN, Entities
from gnn.learning.threat_types import BENIGN_CODE
from gnn.nodes.inputs import EntityFeatures
from gnn.nodes.online.entities import LiveEntities
from gnn.nodes.queue import ELIGIBLE, EXCLUSIONS, alert_level
from gnn.support.arrays import Array, with_spare_rows

_UNSURE = -1  # of what the database holds
_OUTDATED = 1.1  # times as many events. New reasons at each one would slow a busy threat's answers


class EntityChange(TypedDict, total=False):
    """Properties to write beside the score. An entity is flagged while it has `reasons`."""

    reasons: list[str] | None
    unflaggedBecause: str | None
    predictedType: str


class LiveQueue:
    """Remembers which entities the database has flagged, so that only changes are written."""

    def __init__(
        self, scorers: list[LiveEntities], entities: Entities, spare: int, budget: int | None
    ) -> None:
        self._scorers = scorers
        thresholds = np.array([scorer.model.blend.threshold for scorer in scorers])
        eligible = np.concatenate([np.zeros(0), *(scorer.eligible_scores() for scorer in scorers)])
        self._levels = alert_level(thresholds, eligible, budget)
        stored = np.zeros(len(entities)) if entities.is_flagged is None else entities.is_flagged
        self._flagged = with_spare_rows(stored.astype(np.int8), spare)
        self._events_at_reasons = np.zeros(len(self._flagged))
        for scorer in scorers:
            rows = np.flatnonzero(scorer.is_scored[: len(stored)] & (stored > 0))
            self._events_at_reasons[rows] = scorer.model.events(scorer.features(rows).table)

    def forget(self, rows: Array) -> None:
        """Have these entities' flags written with their next event, changed or not."""
        self._flagged[rows] = _UNSURE

    def changes(self, rows: Array, features: list[EntityFeatures]) -> list[EntityChange | None]:
        """Return the properties to write on each entity, given each scorer's features of them."""
        changes = [EntityChange() for _ in rows]
        for scorer, level, of_scorer in zip(self._scorers, self._levels, features, strict=True):
            self._note_changes(changes, scorer, level, rows, of_scorer)
        return [change or None for change in changes]

    def _note_changes(
        self,
        changes: list[EntityChange],
        scorer: LiveEntities,
        level: float,
        rows: Array,
        features: EntityFeatures,
    ) -> None:
        model, score, is_scored = scorer.model, scorer.score[rows], scorer.is_scored[rows]
        is_undecided, exclusion = scorer.label[rows] == UNKNOWN, scorer.exclusion[rows]
        is_alarming = is_undecided & (exclusion == ELIGIBLE) & (score >= level)
        has_crossed = is_scored & (is_alarming != self._flagged[rows])
        events = model.events(features.table)
        is_outdated = is_alarming & (events > _OUTDATED * self._events_at_reasons[rows])
        if (is_due := has_crossed | (is_scored & is_outdated)).any():
            self._flagged[rows[is_due]] = is_alarming[is_due]
            self._events_at_reasons[rows[is_due]] = events[is_due]
            explained = np.flatnonzero(is_due & is_alarming)
            found = scorer.evidence.reasons(rows[explained], features.take(explained))
            reasons = dict(zip(explained.tolist(), found, strict=True))
            for place in np.flatnonzero(is_due).tolist():
                changes[place]["reasons"] = reasons.get(place)
        if model.receivers or model.coverage:
            is_missed = is_undecided & (score >= min(level, model.blend.threshold))
            codes = np.where(is_missed, exclusion, ELIGIBLE).tolist()
            for place in np.flatnonzero(is_scored).tolist():
                changes[place]["unflaggedBecause"] = EXCLUSIONS[codes[place]] or None
        if model.types.trees is not None:
            types, names = np.full(len(rows), BENIGN_CODE), model.types.vocabulary
            is_typed = is_alarming | (score >= model.blend.threshold)
            types[is_typed] = model.types.codes(features.table[is_typed])
            for place in np.flatnonzero(is_scored).tolist():
                changes[place]["predictedType"] = names[types[place]]
