"""The analysts' queue, kept up to date as events change the entities' scores."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gnn.arrays import with_room
from gnn.graph import UNKNOWN, Array, Entities
from gnn.node_model import Sights
from gnn.online.entities import LiveEntities
from gnn.queue import ELIGIBLE, EXCLUSIONS, alert_level

_UNSURE = -1  # of what the database holds


class LiveQueue:
    """Remembers which entities the database has flagged, so that only changes are written."""

    def __init__(
        self, scorers: list[LiveEntities], entities: Entities, room: int, budget: int | None
    ) -> None:
        self._scorers = scorers
        thresholds = np.array([scorer.model.blend.threshold for scorer in scorers])
        eligible = np.concatenate([scorer.eligible_scores() for scorer in scorers])
        self._levels = alert_level(thresholds, eligible, budget)
        stored = np.zeros(len(entities)) if entities.is_flagged is None else entities.is_flagged
        self._flagged = with_room(stored.astype(np.int8), room)

    def forget(self, rows: Array) -> None:
        """Have these entities' flags written with their next event, changed or not."""
        self._flagged[rows] = _UNSURE

    def changes(self, rows: Array, sights: list[Sights]) -> list[dict[str, Any] | None]:
        """Return the properties to write on each entity, given each scorer's sights of them."""
        changes: list[dict[str, Any]] = [{} for _ in rows]
        for scorer, level, own in zip(self._scorers, self._levels, sights, strict=True):
            for name, places, values in self._changes_by(scorer, level, rows, own):
                for place, value in zip(places.tolist(), values, strict=True):
                    changes[place][name] = value
        return [change or None for change in changes]

    def _changes_by(
        self, scorer: LiveEntities, level: float, rows: Array, sights: Sights
    ) -> Iterator[tuple[str, Array, list[Any]]]:
        """An entity gets reasons as it crosses into the queue, and loses them as it leaves."""
        model, score, is_scored = scorer.model, scorer.score[rows], scorer.is_scored[rows]
        is_undecided, exclusion = scorer.label[rows] == UNKNOWN, scorer.exclusion[rows]
        is_alarming = is_undecided & (exclusion == ELIGIBLE) & (score >= level)
        has_crossed = is_scored & (is_alarming != self._flagged[rows])
        if has_crossed.any():
            self._flagged[rows[has_crossed]] = is_alarming[has_crossed]
            entered, left = (
                np.flatnonzero(has_crossed & own) for own in (is_alarming, ~is_alarming)
            )
            yield "reasons", entered, scorer.evidence.reasons(sights.of(entered))
            yield "reasons", left, [None] * len(left)
        if model.receivers or model.coverage:
            is_missed = is_undecided & (score >= min(level, model.blend.threshold))
            codes = np.where(is_missed, exclusion, ELIGIBLE)[is_scored].tolist()
            yield (
                "unflaggedBecause",
                np.flatnonzero(is_scored),
                [EXCLUSIONS[c] or None for c in codes],
            )
        if model.types.trees:
            types = np.zeros(len(rows), np.int64)
            is_typed = is_alarming | (score >= model.blend.threshold)
            types[is_typed] = model.types.codes(sights.x[is_typed])
            names = [model.types.vocabulary[code] for code in types[is_scored].tolist()]
            yield "predictedType", np.flatnonzero(is_scored), names
