"""Each entity's view of its partners, kept up to date as it gains new ones."""

import numpy as np

from gnn.graph import THREAT, UNKNOWN, Events
from gnn.nodes.features.event_statistics import PARTNERS
from gnn.nodes.features.known_threats import VISIBLE_SHARE, threat_rate
from gnn.nodes.features.ties import OVERLAPS, overlaps
from gnn.nodes.inputs import EntityInputs
from gnn.nodes.model import KindModel
from gnn.nodes.online.rows import LiveRows, PartnerGroups
from gnn.nodes.online.small_neighbourhoods import SmallNeighbourhoods
from gnn.nodes.online.ties import Circles, LiveTies
from gnn.support.arrays import Array
from gnn.support.compiling import compiled


class LiveNeighbours:
    def __init__(
        self, model: KindModel, inputs: EntityInputs, shared_partners: Array, rows: LiveRows
    ) -> None:
        self._model, self._layout, self._rows = model, model.encoding.layout, rows
        spare = len(rows.table) - len(inputs.profile)
        self._ties = LiveTies(inputs.graph.partners, shared_partners, spare)
        self._small = SmallNeighbourhoods(model, inputs, rows)
        self._overlap_columns = [model.encoding.column[feature.name] for feature in OVERLAPS]

    def add(self, events: Events, numbers: Array, ends: Array, is_undecided: Array) -> None:
        """Take in events among `ends`. `numbers` is what `EventStatistics.add` says of them."""
        if numbers.any():
            event, side = np.nonzero(numbers)
            pairs = np.stack([events.source, events.target], axis=1)
            directions = side * (self._layout.directions - 1)
            self._meet(pairs[event, side], directions, pairs[event, 1 - side], numbers[event, side])
            self._ties.link(events.source, events.target)
        if circles := self._ties.changed(ends):
            self._renew_close_partners(circles)
        self._small.renew(ends, is_undecided)

    def _meet(self, owners: Array, directions: Array, partners: Array, numbers: Array) -> None:
        """Add each new partner to its owner's aggregates. `numbers` count them from 1."""
        rows, singly = (
            self._rows,
            PartnerGroups(partners, np.ones_like(numbers), owners, directions),
        )
        self._small.meet(owners, directions, partners, numbers)
        rows.aggregate(self._model, singly, earlier=numbers - 1)
        columns = self._layout.threats_among[directions]
        _count_labels(rows.table, owners, columns, numbers, rows.visible[partners])

    def _renew_close_partners(self, circles: Circles) -> None:
        """Work out again the overlaps, and all that is weighted by closeness."""
        table, column, relation = (
            self._rows.table,
            self._model.encoding.column,
            self._layout.directions,
        )
        their_degree = table[circles.partners, column[PARTNERS.name]]
        values, closeness = overlaps(circles.degree, circles.shared, their_degree)
        table[circles.entities[:, None], self._overlap_columns] = values
        if not len(close := np.flatnonzero(closeness)):
            return
        partners, weight = circles.partners[close], closeness[close]
        owner_of_each = circles.entities.repeat(circles.degree)[close]
        starts = np.flatnonzero(np.diff(owner_of_each, prepend=-1))
        owners, sizes = owner_of_each[starts], np.diff(starts, append=len(close))
        groups = PartnerGroups(partners, sizes, owners, np.full_like(sizes, relation), weight)
        self._rows.aggregate(self._model, groups)

        label, threat_column = self._rows.visible[partners], self._layout.threats_among[relation]
        threats = groups.total(weight * (label == THREAT))
        labelled = groups.total(weight * (label != UNKNOWN))
        table[owners, threat_column] = VISIBLE_SHARE * threats
        table[owners, threat_column + 1] = threat_rate(threats, labelled)
        if "triangles" in column:
            table[owners, column["triangles"]] = groups.total(circles.shared[close] / 2)


@compiled
def _count_labels(
    table: Array, owners: Array, columns: Array, numbers: Array, labels: Array
) -> None:
    """Add each new partner's label to its owner's weight and rate of known threats."""
    for index in range(len(owners)):
        if labels[index] == UNKNOWN:
            continue
        row, column = table[owners[index]], columns[index]
        weight, rate = row[column], row[column + 1]
        # With no threat so far, the number of labels is unknown: take all partners.
        labelled = weight / rate if rate > 0 else (numbers[index] - 1) * (rate == 0) * VISIBLE_SHARE
        row[column] += VISIBLE_SHARE * (labels[index] == THREAT)
        row[column + 1] = row[column] / (labelled + VISIBLE_SHARE)
