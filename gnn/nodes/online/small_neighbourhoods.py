"""All that an entity with few partners sees of the graph, worked out again at each of its events.

A newcomer is judged almost wholly by its partners and theirs. Each partner's row already sums up
what lies one step further, so no more than the partners' rows need be read.
"""

import numpy as np

from gnn.graph import THREAT, UNKNOWN
from gnn.nodes.features.event_statistics import PARTNERS
from gnn.nodes.features.known_threats import (
    SPREADING_STEPS,
    VISIBLE_SHARE,
    known_threats,
    threat_rate,
)
from gnn.nodes.features.ties import DEEPEST_CHAIN, chain_name, paths_name
from gnn.nodes.inputs import EntityInputs
from gnn.nodes.model import KindModel
from gnn.nodes.online.rows import LiveRows, PartnerGroups
from gnn.support.arrays import Array, with_spare_rows

FEW = 8  # partners. With more, any one of them changes little


class SmallNeighbourhoods:
    """Keeps the partners of those who have few, and writes into their rows."""

    def __init__(self, model: KindModel, inputs: EntityInputs, rows: LiveRows) -> None:
        self._model, self._layout, self._column = (
            model,
            model.encoding.layout,
            model.encoding.column,
        )
        self._rows, self._table = rows, rows.table
        size, shape = len(inputs.profile), (len(rows.table), self._layout.directions)
        self._counts, self._partners = np.zeros(shape, np.int64), np.zeros((*shape, FEW), np.int32)
        for direction, matrix in enumerate(inputs.graph.neighbours.values()):
            counts = self._counts[:size, direction] = np.diff(matrix.indptr)
            has_few = counts <= FEW
            is_listed = (np.arange(FEW) < counts[:, None]) & has_few[:, None]
            self._partners[:size, direction][is_listed] = matrix.indices[has_few.repeat(counts)]
        # The rows hold the threats' weight and rate, from which that of all labels may not follow.
        as_threats = np.where(rows.visible[:size] == UNKNOWN, UNKNOWN, THREAT)
        labelled = known_threats(inputs.graph, inputs.ties, as_threats)[:, :, 0]
        self._labelled = with_spare_rows(labelled.astype(np.float32), len(rows.table) - size)

    def meet(self, owners: Array, directions: Array, partners: Array, numbers: Array) -> None:
        """Note new partners, whose `numbers` count from 1 in each owner's direction."""
        np.maximum.at(self._counts, (owners, directions), numbers)
        fits = numbers <= FEW
        self._partners[owners[fits], directions[fits], numbers[fits] - 1] = partners[fits]
        weight = VISIBLE_SHARE * (self._rows.visible[partners] != UNKNOWN)
        np.add.at(self._labelled, (owners, self._layout.one_hop_paths[directions]), weight)

    def renew(self, entities: Array, is_undecided: Array) -> None:
        has_few = self._counts[entities].sum(1) <= FEW
        if not has_few.any():
            return
        groups = self._groups(entities[has_few])
        self._renew_reach(groups)
        self._rows.aggregate(self._model, groups)
        self._renew_two_hops(groups)
        self._renew_siblings(groups)
        # A partner's row may count a labelled entity's own label, which must not come back to it.
        if len(undecided := entities[has_few & is_undecided]):
            self._renew_labels(self._groups(undecided))

    def _groups(self, entities: Array) -> PartnerGroups:
        counts = self._counts[entities]
        place, directions = np.nonzero(counts)
        sizes = counts[place, directions]
        partners = self._partners[entities][np.arange(FEW) < counts[:, :, None]]
        return PartnerGroups(partners, sizes, entities[place], directions)

    def _renew_reach(self, groups: PartnerGroups) -> None:
        names, owners, directions = self._layout.direction_names, groups.owners, groups.relations
        if len(names) == 1:  # without direction, there are no such features
            return
        paths = np.array([[self._column[paths_name(a, b)] for b in names] for a in names])
        chains = np.array([self._column[chain_name(name)] for name in names])
        self._table[owners[:, None], paths[directions]] = groups.total(
            self._counts[groups.partners]
        )
        theirs = self._table[groups.partners, chains[directions.repeat(groups.sizes)]]
        longest = 1 + np.maximum.reduceat(theirs, groups.starts)
        self._table[owners, chains[directions]] = longest.clip(max=DEEPEST_CHAIN)

    def _renew_two_hops(self, groups: PartnerGroups) -> None:
        """Take the mean of the partners' own means. A two-way partner counts twice."""
        layout, counts = self._layout, self._counts[groups.partners]
        shares = counts / counts.sum(1, keepdims=True)
        theirs = sum(
            shares[:, [direction]] * self._table[groups.partners, layout.means[direction]]
            for direction in range(layout.directions)
        )
        owners, total = groups.total_by_owner(np.asarray(theirs))
        self._table[owners, layout.two_hops] = total / self._counts[owners].sum(1, keepdims=True)

    def _renew_siblings(self, groups: PartnerGroups) -> None:
        """Take the mean of the partners' means in the opposite direction."""
        for direction, block in enumerate(self._layout.siblings):
            theirs = self._table[groups.partners, self._layout.means[1 - direction]]
            means, is_wanted = (
                groups.total(theirs) / groups.sizes[:, None],
                groups.relations == direction,
            )
            self._table[groups.owners[is_wanted], block] = means[is_wanted]

    def _renew_labels(self, groups: PartnerGroups) -> None:
        """Extend the partners' paths of `known_threats` by one hop."""
        layout, partners = self._layout, groups.partners
        # [partners, paths, 2]: the weight of the known threats, and of all labels.
        theirs = np.stack(
            [self._table[partners, layout.threat_weights], self._labelled[partners]], 2
        )
        one_hop = layout.one_hop_paths[: layout.directions]
        two_hops = one_hop + 1 + groups.relations[:, None]
        self._set_labels(groups.owners, two_hops, groups.total(theirs[:, one_hop]))

        label, spreading = (
            self._rows.visible[partners],
            np.arange(theirs.shape[1])[-SPREADING_STEPS:],
        )
        marks = VISIBLE_SHARE * np.stack([label == THREAT, label != UNKNOWN], axis=1)
        held = np.concatenate([marks[:, None], theirs[:, spreading[:-1]]], axis=1)
        degree = self._table[partners, self._column[PARTNERS.name]].clip(min=1)
        owners, reached = groups.total_by_owner(held / degree[:, None, None])
        self._set_labels(owners, spreading[None], reached)

    def _set_labels(self, owners: Array, paths: Array, weights: Array) -> None:
        threats, labelled = weights[:, :, 0], weights[:, :, 1]
        rows, columns = owners[:, None], self._layout.first_label + 2 * paths
        self._labelled[rows, paths], self._table[rows, columns] = labelled, threats
        self._table[rows, columns + 1] = threat_rate(threats, labelled)
