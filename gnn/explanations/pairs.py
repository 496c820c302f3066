"""Weighing the earlier events around two entities, for an event or a link between them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit

from gnn.explanations.evidence import (
    EventEvidence,
    Explanation,
    Neighbour,
    log_odds,
    strongest_removals,
)
from gnn.graph import Events, Graph
from gnn.support.arrays import Array

_LATEST, _LATEST_AT_ENDS = 30_000, 10_000  # the events that are replayed
_WEIGHED, _SHARED, _BUSIEST = 10, 4, 2  # neighbours that are removed in turn, and who comes first
_NAMED, _SHOWN_EVENTS = 3, 3


class PairHistory:
    """A capped history. A removal moves the published score's log odds as it moves them here."""

    def __init__(
        self,
        graph: Graph,
        events: Events,
        ends: Array,
        score: float,
        is_related: Array | bool = False,
    ) -> None:
        """`is_related` marks further events that bear on the score, such as those of its card."""
        is_at_ends = np.isin(events.source, ends) | np.isin(events.target, ends)
        at_ends = np.flatnonzero(is_at_ends | is_related)
        rows = np.union1d(at_ends[-_LATEST_AT_ENDS:], np.arange(len(events))[-_LATEST:])
        self.graph, entities = graph.among(events[rows], ends)
        self.ends, self._score = entities.searchsorted(ends).astype(np.int32), score
        self._is_sample = len(rows) < len(events)

    def anchored(self, scores: Array) -> Array:
        """Shift the scores so that the first, with nothing removed, is the published one."""
        return np.asarray(expit(log_odds(self._score) + log_odds(scores[1:]) - log_odds(scores[0])))

    def explain(self, rescore: Callable[[Graph], float]) -> Explanation:
        """Remove in turn the events between the two ends, and each neighbour's with them."""
        events, keys = self.graph.events, self.graph.entities.keys
        neighbour = self._neighbour_of_each_event()
        candidates = self._candidates(neighbour)

        def without(entities: list[int]) -> float:
            kept = np.flatnonzero(~np.isin(neighbour, entities))
            return rescore(replace(self.graph, events=events[kept]))

        whole = without([])
        singly = self.anchored(np.array([whole, *(without([entity]) for entity in candidates)]))
        removals = strongest_removals(self._score, singly, _NAMED)
        named = [candidates[removal.place] for removal in removals]
        return Explanation(
            neighbours=[
                removal.weigh(Neighbour(entity_id=keys[entity], events=(neighbour == entity).sum()))
                for entity, removal in zip(named, removals, strict=True)
            ],
            events=[
                EventEvidence.of(events, row, keys, self.graph)
                for entity in named
                for row in np.flatnonzero(neighbour == entity)[-_SHOWN_EVENTS:]
            ],
            score_without_neighbours=self.anchored(np.array([whole, without(named)]))[0],
            sampled=self._is_sample,
        )

    def _neighbour_of_each_event(self) -> Array:
        """Return its far end: the pair's target if it joins the pair, -1 if it touches neither."""
        events = self.graph.events
        starts, ends = np.isin(events.source, self.ends), np.isin(events.target, self.ends)
        neighbour = np.where(starts, events.target, np.where(ends, events.source, -1))
        neighbour[starts & ends] = self.ends[1]
        return neighbour

    def _candidates(self, neighbour: Array) -> list[int]:
        """Choose the pair itself, some shared partners, the busiest, and then the latest."""
        (source, target), partners = self.ends, self.graph.partners
        neighbour = neighbour[neighbour >= 0]
        latest = np.array(list(dict.fromkeys(neighbour[::-1].tolist())), int)
        shared = np.intersect1d(partners[[source]].indices, partners[[target]].indices)
        busiest = np.argsort(-np.bincount(neighbour), kind="stable")[: min(len(latest), _BUSIEST)]
        ranked = [*latest[latest == target], *latest[np.isin(latest, shared)][:_SHARED], *busiest]
        return list(dict.fromkeys([*ranked, *latest]))[:_WEIGHED]
