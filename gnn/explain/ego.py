"""Scoring an entity again without some of its events, on a capped graph around it."""

from dataclasses import replace

import numpy as np
import torch

from gnn.features.entity_inputs import EntityInputs
from gnn.graph import Array, Entities, Events, Graph
from gnn.node_model import Sights, View
from gnn.online.entities import LiveEntities
from gnn.online.live import Live

_MOST_PARTNERS, _MOST_EVENTS, _MOST_PAIRS = 96, 1_500, 1_500


class Ego:
    """The model's inputs for the entity move by as much as they move on the capped graph.

    So with nothing removed, the score is the live one. GDS features and the profiles of other
    entities stay as they are.
    """

    def __init__(self, live: Live, scorer: LiveEntities, entity: int) -> None:
        self._live, self._scores, self.entity = live, scorer, entity
        self._sight = scorer.sights(np.array([entity]))
        own = live.touching(np.array([entity]), scorer.graph.events)
        everyone, which, counts = np.unique(
            own.source + own.target - entity, return_inverse=True, return_counts=True
        )
        chosen = self._capped(everyone, counts)
        self.partners, self.counts = everyone[chosen], counts[chosen]
        rows = np.flatnonzero(np.isin(which, chosen))
        rows = rows[_spread(which[rows], _MOST_EVENTS)]
        self.events, self.partner = own[rows], everyone[which[rows]]
        self.share = len(rows) / max(len(own), 1)
        self._around = self._pairs_around()

    def scores_without(self, removed: Array) -> Array:
        """Return a score for each row of `removed`, which marks some of `events`."""
        model, copies = self._scores.model, 1 + len(removed)
        assert model.stored
        events = self.events.joined(self._around)
        kept = np.ones((copies, len(events)), bool)
        kept[1:, : len(self.events)] = ~removed
        copy, rows = np.nonzero(kept)
        members = np.unique(np.concatenate([events.source, events.target]))
        centres = members.searchsorted(self.entity) + len(members) * np.arange(copies)
        source, target = members.searchsorted([events.source, events.target])[:, rows]
        offset, visible = len(members) * copy, np.tile(self._scores.visible[members], copies)
        keys = np.array([self._live.keys[member] for member in members.tolist()] * copies, object)
        graph = Graph(
            Entities(keys, visible),
            replace(events[rows], source=source + offset, target=target + offset),
            self._live.graph.undirected,
        )
        inputs = EntityInputs(
            graph, model.stored.settings, model.stored.arrays, torch.device("cpu")
        )
        own, adds_up = model.layout.own, self._adds_up()
        profiles = self._moved(self._sight.x[:, own], inputs.raw[centres], adds_up[own])
        inputs.raw[:] = np.tile(self._scores.sights(members).x[:, own], (copies, 1))
        inputs.raw[centres] = profiles
        seen = View(inputs, inputs.threats_nearby(visible)).all_sights(model.members, centres)
        x = self._moved(self._sight.x, seen.x, adds_up)
        x[:, own] = profiles
        around = self._moved(self._sight.around, seen.around, np.array(False))
        sights = Sights(x, around, seen.member, self._sight.age.repeat(copies))
        return model.probability(sights)[1:]

    def _moved(self, actual: Array, copies: Array, adds_up: Array) -> Array:
        """On a sample, a removal moves a mean too far, but not a sum."""
        whole = copies[0]
        moved = actual + (copies - whole) * np.where(adds_up, 1, self.share)
        vanished = np.isnan(copies) & ~np.isnan(whole) & (self.share == 1)
        return np.where(np.isnan(moved) & ~vanished, actual, moved).astype(np.float32)

    def _adds_up(self) -> Array:
        model, marks = self._scores.model, np.zeros(self._sight.x.shape[1], bool)
        marks[model.layout.own] = [own.unit in ("count", "sum") for own in model.features]
        marks[model.layout.labels :: 2] = True
        return marks

    def _capped(self, partners: Array, counts: Array) -> Array:
        """Keep the most suspect partners, the busiest, and an even sample of the others."""
        if len(partners) <= _MOST_PARTNERS:
            return np.arange(len(partners))
        quarter = _MOST_PARTNERS // 4
        leading = [
            np.argsort(-key, kind="stable")[:quarter] for key in (self.suspicion(partners), counts)
        ]
        return np.unique(
            [*leading, *np.linspace(0, len(partners) - 1, 2 * quarter).astype(int).reshape(2, -1)]
        )

    def suspicion(self, entities: Array) -> Array:
        return np.asarray(np.fmax(self._scores.score[entities], self._scores.label[entities]))

    def _pairs_around(self) -> Events:
        """Return one event for each of some pairs in which the partners take part."""
        source, target = self._live.pairs(self.partners, self._scores.graph.events)
        others = (source != self.entity) & (target != self.entity)
        source, target = source[others], target[others]
        starts, ends = np.isin(source, self.partners), np.isin(target, self.partners)
        # The pairs among the partners make one group, as overlap rests on them.
        rows = _spread(np.where(starts & ends, -1, np.where(starts, source, target)), _MOST_PAIRS)
        among = np.flatnonzero(starts & ends)[:_MOST_PAIRS]
        rows = np.union1d(rows, among)
        return Events(source[rows], target[rows])


def _spread(group: Array, most: int) -> Array:
    """Return about `most` rows: small groups whole, and even samples of the large."""
    if len(group) <= most:
        return np.arange(len(group))
    order = np.argsort(group, kind="stable")
    starts, sizes = np.unique(group[order], return_index=True, return_counts=True)[1:]
    caps = np.arange(1, most + 1)
    rows_under_cap = np.minimum(sizes, caps[:, None]).sum(1)
    cap = max(int(rows_under_cap.searchsorted(most, "right")), 1)
    places = [
        start + np.linspace(0, size - 1, min(size, cap)).astype(int)
        for start, size in zip(starts, sizes, strict=True)
    ]
    return np.asarray(np.sort(order[np.concatenate(places)]))
