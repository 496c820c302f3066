"""Scoring an entity again without some of its events, on a capped graph around it."""

from dataclasses import replace

import numpy as np

from gnn.graph import Entities, Events, Graph
from gnn.graph.growing import GrowingGraph
from gnn.learning.devices import CPU
from gnn.nodes.inputs import EntityFeatures, EntityInputs
from gnn.nodes.online.entities import LiveEntities
from gnn.support.arrays import Array

_MOST_PARTNERS, _MOST_EVENTS, _MOST_PAIRS = 96, 1_500, 1_500


class Ego:
    """An entity's events with a capped set of partners, and some pairs around those.

    A removal moves the entity's features by as much as it moves them on this small graph. So with
    nothing removed, the score is the live one. GDS features, others' profiles and what a
    deep network adds stay as they are.
    """

    def __init__(self, growing: GrowingGraph, scorer: LiveEntities, entity: int) -> None:
        self._growing, self._scorer, self.entity = growing, scorer, entity
        self._actual = scorer.features(np.array([entity]))
        events = growing.touching(np.array([entity]), scorer.graph.events)
        far_ends = events.source + events.target - entity
        everyone, which, counts = np.unique(far_ends, return_inverse=True, return_counts=True)
        chosen = self._capped(everyone, counts)
        self.partners, self.counts = everyone[chosen], counts[chosen]
        rows = np.flatnonzero(np.isin(which, chosen))
        rows = rows[_spread(which[rows], _MOST_EVENTS)]
        self.events, self.partner = events[rows], far_ends[rows]
        self.share = len(rows) / max(len(events), 1)  # of its events that are here
        self._around = self._pairs_around()

    def scores_without(self, removed: Array) -> Array:
        """Return a score for each row of `removed`, which marks some of `events`."""
        model, actual, copies = self._scorer.model, self._actual, 1 + len(removed)
        graph, members = self._copies_without(removed)
        centres = members.searchsorted(self.entity) + len(members) * np.arange(copies)
        inputs, adds_up = EntityInputs.of(graph, model.encoding, CPU), self._adds_up()

        profile = model.encoding.layout.profile
        of_centres = self._moved(
            actual.table[:, profile], inputs.profile[centres], adds_up[profile]
        )
        profiles = np.tile(self._scorer.features(members).table[:, profile], (copies, 1))
        profiles[centres] = of_centres
        featuriser = replace(inputs, profile=profiles).with_labels(graph.entities.label)
        found = featuriser.features(model.networks, centres)

        table = self._moved(actual.table, found.table, adds_up)
        table[:, profile] = of_centres
        hidden = self._moved(actual.neighbour_hidden, found.neighbour_hidden, np.array(False))
        age, deep_gain = actual.age.repeat(copies), actual.deep_gain.repeat(copies)
        features = EntityFeatures(table, hidden, found.member, age, deep_gain)
        return model.probability(features)[1:]

    def _copies_without(self, removed: Array) -> tuple[Graph, Array]:
        """Return a graph of disjoint copies, the first of them whole, and one copy's entities."""
        events, copies = self.events.joined(self._around), 1 + len(removed)
        is_kept = np.ones((copies, len(events)), bool)
        is_kept[1:, : len(self.events)] = ~removed
        copy, rows = np.nonzero(is_kept)
        members = np.unique(np.concatenate([events.source, events.target]))
        ends = members.searchsorted([events.source, events.target])
        source, target = ends[:, rows] + len(members) * copy
        keys = np.array(
            [self._growing.keys[member] for member in members.tolist()] * copies, object
        )
        entities = Entities(keys, np.tile(self._scorer.visible[members], copies))
        events = replace(events[rows], source=source, target=target)
        return Graph(entities, events, self._growing.graph.undirected), members

    def _moved(self, actual: Array, copies: Array, adds_up: Array) -> Array:
        """Move `actual` as each copy differs from the first. A sample overstates a mean's move."""
        whole = copies[0]
        moved = actual + (copies - whole) * np.where(adds_up, 1, self.share)
        vanished = np.isnan(copies) & ~np.isnan(whole) & (self.share == 1)
        return np.where(np.isnan(moved) & ~vanished, actual, moved).astype(np.float32)

    def _adds_up(self) -> Array:
        """Return whether each column is a sum over events or partners."""
        encoding, is_sum = self._scorer.model.encoding, np.zeros(self._actual.table.shape[1], bool)
        units = (feature.unit for feature in encoding.features)
        is_sum[encoding.layout.profile] = [unit in ("count", "sum") for unit in units]
        is_sum[encoding.layout.threat_weights] = True
        return is_sum

    def _capped(self, partners: Array, counts: Array) -> Array:
        """Keep the most suspect partners, the busiest, and an even sample of the others."""
        if len(partners) <= _MOST_PARTNERS:
            return np.arange(len(partners))
        quarter = _MOST_PARTNERS // 4
        leading = [
            np.argsort(-key, kind="stable")[:quarter] for key in (self.suspicion(partners), counts)
        ]
        evenly = np.linspace(0, len(partners) - 1, 2 * quarter).astype(int)
        return np.unique(np.concatenate([*leading, evenly]))

    def suspicion(self, entities: Array) -> Array:
        return np.asarray(np.fmax(self._scorer.score[entities], self._scorer.label[entities]))

    def _pairs_around(self) -> Events:
        """Return one event for each of some pairs in which the partners take part."""
        source, target = self._growing.pairs(self.partners, self._scorer.graph.events)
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
