"""The features of all entities, which the online modules update in place."""

from typing import NamedTuple

import numpy as np

from gnn.layers.sage import HIDDEN_CHANNELS
from gnn.nodes.features.aggregates import Cells, NeighbourGroups, aggregate
from gnn.nodes.inputs import EntityFeatures
from gnn.nodes.model import KindModel
from gnn.support.arrays import Array


class PartnerGroups(NamedTuple):
    """Partners, one group after another. A group is an owner's partners in one relation."""

    partners: Array
    sizes: Array  # of each group, as are `owners` and `relations`
    owners: Array
    relations: Array  # either directions, or only relations after those
    weight: Array | None = None  # of each partner

    @property
    def starts(self) -> Array:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts)

    def total_by_owner(self, values: Array) -> tuple[Array, Array]:
        """Return the owners, and the total of their partners' values in all relations."""
        is_first = np.diff(self.owners, prepend=-1) != 0
        return self.owners[is_first], np.add.reduceat(values, self.starts[is_first])


class LiveRows(NamedTuple):
    """Like `EntityFeatures`, with spare rows for new entities."""

    table: Array
    neighbour_hidden: Array
    member: Array
    deep_gain: Array
    visible: Array  # each entity's label, as its neighbours see it

    def store(self, rows: Array, features: EntityFeatures) -> None:
        self.table[rows], self.member[rows] = features.table, features.member
        self.neighbour_hidden[rows] = features.neighbour_hidden
        self.deep_gain[rows] = features.deep_gain

    def aggregate(
        self, model: KindModel, groups: PartnerGroups, earlier: Array | None = None
    ) -> None:
        """Sum up each group in its owner's row, as `Featuriser` does for the whole graph.

        With `earlier`, each group joins so many partners that the row holds already.
        """
        layout, (partners, sizes, owners, relations, weight) = model.encoding.layout, groups
        runs = NeighbourGroups.consecutive(sizes, weight)
        profiles = model.encoding.normal_scores(self.table[partners, layout.profile])
        blocks = np.array([block.start for block in layout.means])[relations]
        is_direction = bool(relations[0] < layout.directions)
        cells = Cells(self.table, owners, blocks)
        aggregate(runs, profiles, cells, extremes=is_direction, earlier=earlier)

        # A partner's first layer is that of the network which scores its owner.
        theirs = self.table[partners]
        hidden = [model.first_layer(network, theirs).numpy() for network in model.networks]
        if len(hidden) > 1:
            hidden = [np.choose(self.member[owners].repeat(sizes)[:, None], hidden)]
        cells = Cells(self.neighbour_hidden, owners, HIDDEN_CHANNELS * relations)
        aggregate(runs, hidden[0], cells, earlier=earlier)
