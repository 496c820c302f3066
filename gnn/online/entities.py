"""Entities' scores, kept up to date as events arrive."""

import numpy as np

from gnn.compiling import compiled
from gnn.explain.features import FeatureEvidence
from gnn.features.event_statistics import PARTNERS
from gnn.features.neighbours import VISIBLE_SHARE
from gnn.features.profile import category_feature
from gnn.features.ties import OVERLAPS, overlaps
from gnn.graph import KIND, THREAT, UNKNOWN, Array, Events, Graph
from gnn.layers.sage import HIDDEN_CHANNELS
from gnn.node_model import NodeModel, Sights, prepared
from gnn.online.surroundings import Surroundings
from gnn.online.ties import Circles, LiveTies
from gnn.queue import ELIGIBLE
from gnn.splits import folds


class LiveEntities:
    """An event updates its ends' own statistics, and a new partner their means and overlaps.

    An end with few partners hears them afresh. All else stays as it was when the graph was read,
    so an event costs the same anywhere.
    """

    def __init__(self, model: NodeModel, graph: Graph, room: int) -> None:
        self.model, self.graph = model, prepared(graph, model.kind)
        entities, view = self.graph.entities, model.view(self.graph, room)
        size, inputs = len(entities), view.inputs
        assert inputs.running
        self.evidence = FeatureEvidence(model, graph.dated)
        (self._statistics, shared), self._now = inputs.running, inputs.now
        self._ties = LiveTies(self.graph.partners, shared, room)
        self._overlaps = [model.column[own.name] for own in OVERLAPS]
        read = [model.column.get(own.name, -1) for own in self._statistics.features]
        self._running = np.flatnonzero(np.array(read) >= 0)
        self._running_columns = np.array(read)[self._running]

        width = model.layout.labels + view.nearby[0].size
        self._x = np.zeros((size + room, width), np.float32)
        self._around = np.zeros((size + room, len(model.layout.means) * HIDDEN_CHANNELS), "f4")
        self._member, self.score = np.zeros(size + room, np.int64), np.full(size + room, np.nan)
        self.exclusion = np.full(size + room, ELIGIBLE, np.int8)
        self.is_scored = np.r_[entities.is_scored, np.zeros(room, bool)]
        for rows, sights in view.sights(model.members, np.arange(size)):
            self._x[rows], self._around[rows], self._member[rows] = sights[:3]
            self._score(rows, sights)
        self.label = np.r_[entities.label, np.full(room, UNKNOWN)]
        newcomers = np.full(room, model.newcomers_label)
        self.visible = np.r_[model.visible_labels(self.graph), newcomers]

        self._surroundings = Surroundings(model, view, self.visible, self._x, self._around)

        # What `predict` would see of an entity without events or columns.
        self._blank = np.zeros(width, np.float32)
        for index, feature in enumerate(model.features):
            if feature.name in entities.centralities:
                self._blank[index] = inputs.raw[:, index].min()
            elif feature.column and feature.unit == "number":
                self._blank[index] = np.nan
        self._blank[model.layout.labels + 1 :: 2] = np.nan
        kinds = (
            entities.columns.categories[KIND].values if KIND in entities.columns.categories else ()
        )
        names = {kind: category_feature(KIND, kind).name for kind in kinds}
        self._kind_columns = {model.column[n]: k for k, n in names.items() if n in model.column}

    def sights(self, rows: Array) -> Sights:
        age = self._now - self._statistics.first_time[rows]
        return Sights(self._x[rows], self._around[rows], self._member[rows], age)

    def eligible_scores(self) -> Array:
        """Return the scores of the entities that may be flagged."""
        is_eligible = (self.label == UNKNOWN) & (self.exclusion == ELIGIBLE)
        return np.asarray(self.score[is_eligible & ~np.isnan(self.score)])

    def admit(self, first: int, keys: list[str], kinds: list[str]) -> None:
        rows = slice(first, first + len(keys))
        self.is_scored[rows] = [self.model.kind in (None, kind) for kind in kinds]
        self._x[rows] = self._blank
        for column, kind in self._kind_columns.items():
            self._x[rows, column] = [own == kind for own in kinds]
        self._member[rows] = folds(np.array(keys, object), len(self.model.members))

    def add(self, events: Events, rows: Array) -> Sights:
        """`rows` are the events' ends. Returns their sights, and renews their scores."""
        places = self._statistics.add(events)
        if events.time is not None and events.known is not None:
            self._now = max(self._now, np.minimum(events.time, events.known).max())
        values = self._statistics.read(rows)[:, self._running]
        self._x[rows[:, None], self._running_columns] = values
        if places.any():
            event, end = np.nonzero(places)
            ends = np.stack([events.source, events.target], axis=1)
            self._meet(ends[event, end], ends[event, 1 - end], end, places[event, end])
            self._ties.link(events.source, events.target)
        if circles := self._ties.changed(rows):
            self._renew(circles)
        self._surroundings.renew(rows, self.label[rows] == UNKNOWN, self._first_layer)
        sights = self.sights(rows)
        self._score(rows, sights)
        return sights

    def _score(self, rows: Array, sights: Sights) -> None:
        self.score[rows] = np.where(self.is_scored[rows], self.model.probability(sights), np.nan)
        self.exclusion[rows] = self.model.exclusions(sights)

    def _meet(self, owners: Array, partners: Array, ends: Array, places: Array) -> None:
        layout = self.model.layout
        ways = ends * (layout.directions - 1)
        columns = [(layout.means[d].start, layout.threats(d)) for d in range(layout.directions)]
        self._surroundings.meet(owners, ways, partners, places)
        _join(
            (owners, ways, places, self.visible[partners]),
            *(*self._heard(owners, partners), np.array(columns), self._x, self._around),
        )

    def _renew(self, circles: Circles) -> None:
        """Work out again the overlaps, and all that is weighted by closeness."""
        model, layout, rows = self.model, self.model.layout, circles.entities
        theirs = self._x[circles.partners, model.column[PARTNERS.name]]
        values, closeness = overlaps(circles.degree, circles.shared, theirs)
        self._x[rows[:, None], self._overlaps] = values
        if not len(close := np.flatnonzero(closeness)):
            return
        owners, partners = rows.repeat(circles.degree)[close], circles.partners[close]
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        rows = owners[starts]
        label, weight = self.visible[partners], closeness[close, None]
        marks = np.stack([label == THREAT, label != UNKNOWN, np.ones(len(label))], axis=1)
        parts = (*self._heard(owners, partners), marks)
        x, hidden, sums = (np.add.reduceat(weight * own, starts) for own in parts)
        threats, labelled, total = sums.T
        self._x[rows, layout.means[-1]] = x / total[:, None]
        self._around[rows, -HIDDEN_CHANNELS:] = hidden / total[:, None]
        column = layout.threats(layout.directions)
        self._x[rows, column] = VISIBLE_SHARE * threats
        self._x[rows, column + 1] = threats / np.where(labelled > 0, labelled, np.nan)
        if "triangles" in model.column:
            self._x[rows, model.column["triangles"]] = np.add.reduceat(
                circles.shared[close] / 2, starts
            )

    def _heard(self, owners: Array, partners: Array) -> tuple[Array, Array]:
        """Return the partners' normal scores, and their first layer in their owners' networks."""
        return self.model.own(self._x[partners]), self._first_layer(owners, partners)

    def _first_layer(self, owners: Array, partners: Array) -> Array:
        model, theirs = self.model, self._x[partners]
        hidden = [model.first_layer(own, theirs).numpy() for own in range(len(model.members))]
        return hidden[0] if len(hidden) == 1 else np.choose(self._member[owners, None], hidden)


@compiled
def _join(
    meetings: tuple[Array, ...], x: Array, hidden: Array, columns: Array, seen: Array, around: Array
) -> None:
    """Move each owner's mean, greatest and least by its new partner, and count a known threat."""
    (owners, ways, places, labels), width = meetings, x.shape[1]
    for index in range(len(owners)):
        owner, way, place = owners[index], ways[index], places[index]
        for column in range(width):
            value, mean = x[index, column], columns[way, 0] + column
            most, least = mean + width, mean + 2 * width
            seen[owner, mean] += (value - seen[owner, mean]) / place
            seen[owner, most] = max(seen[owner, most], value) if place > 1 else value
            seen[owner, least] = min(seen[owner, least], value) if place > 1 else value
        for channel in range(HIDDEN_CHANNELS):
            mean = way * HIDDEN_CHANNELS + channel
            around[owner, mean] += (hidden[index, channel] - around[owner, mean]) / place
        if labels[index] != UNKNOWN:
            weight = columns[way, 1]
            before, rate = seen[owner, weight], seen[owner, weight + 1]
            # With no threat so far, the number of labels is unknown: take all partners.
            labelled = before / rate if rate > 0 else (place - 1) * (rate == 0) * VISIBLE_SHARE
            seen[owner, weight] += VISIBLE_SHARE * (labels[index] == THREAT)
            seen[owner, weight + 1] = seen[owner, weight] / (labelled + VISIBLE_SHARE)
