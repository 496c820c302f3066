"""All that an entity with few partners hears of the graph, worked out again at each of its events.

A newcomer is judged almost wholly by its partners and theirs. Each partner's row already sums up
what lies one step further, so no more than the partners' rows need be read.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gnn.features.event_statistics import PARTNERS
from gnn.features.neighbours import SPREADING_STEPS, VISIBLE_SHARE
from gnn.features.ties import DEEPEST_CHAIN, chain_name, paths_name
from gnn.graph import THREAT, UNKNOWN, Array
from gnn.layers.sage import HIDDEN_CHANNELS
from gnn.node_model import NodeModel, View

FEW = 8  # partners. With more, any one of them changes little


class _Groups(NamedTuple):
    """Partners, one owner's after another's. A group is an owner's partners in one direction."""

    partners: Array
    starts: Array
    owners: Array  # of each group, as are the rest
    ways: Array
    sizes: Array

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts)


class Surroundings:
    """Keeps the partners of those who have few, and writes into the rows `x` and `around`."""

    def __init__(
        self, model: NodeModel, view: View, visible: Array, x: Array, around: Array
    ) -> None:
        self._model, self._visible, self._x, self._around = model, visible, x, around
        graph, layout = view.inputs.graph, model.layout
        size = len(graph.entities)
        self._counts = np.zeros((len(x), layout.directions), np.int64)
        self._partners = np.zeros((len(x), layout.directions, FEW), np.int32)
        for way, matrix in enumerate(graph.neighbours.values()):
            counts = self._counts[:size, way] = np.diff(matrix.indptr)
            is_listed = (np.arange(FEW) < counts[:, None]) & (counts[:, None] <= FEW)
            self._partners[:size, way][is_listed] = matrix.indices[(counts <= FEW).repeat(counts)]
        # The rows hold the threats' weight and rate, from which that of all labels may not follow.
        as_threats = np.where(visible[:size] == UNKNOWN, UNKNOWN, THREAT)
        self._labelled = np.zeros((len(x), view.nearby.shape[1]), np.float32)
        self._labelled[:size] = view.inputs.threats_nearby(as_threats)[:, :, 0]

    def meet(self, owners: Array, ways: Array, partners: Array, places: Array) -> None:
        """Note new partners, whose `places` count from 1 in each owner's direction."""
        np.maximum.at(self._counts, (owners, ways), places)
        fits = places <= FEW
        self._partners[owners[fits], ways[fits], places[fits] - 1] = partners[fits]
        is_labelled = self._visible[partners] != UNKNOWN
        np.add.at(self._labelled, (owners, self._one_step(ways)), VISIBLE_SHARE * is_labelled)

    def renew(
        self, rows: Array, is_undecided: Array, heard: Callable[[Array, Array], Array]
    ) -> None:
        """`heard` gives the first layer of partners, in their owners' networks."""
        has_few = self._counts[rows].sum(1) <= FEW
        if not has_few.any():
            return
        groups = self._groups(rows[has_few])
        self._renew_reach(groups)
        self._renew_means(groups)
        self._renew_second_step(groups)
        hidden = heard(groups.owners.repeat(groups.sizes), groups.partners)
        columns = HIDDEN_CHANNELS * groups.ways[:, None] + np.arange(HIDDEN_CHANNELS)
        self._around[groups.owners[:, None], columns] = groups.total(hidden) / groups.sizes[:, None]
        # A partner's row may count a labelled entity's own label, which must not come back to it.
        if len(undecided := rows[has_few & is_undecided]):
            self._renew_labels(self._groups(undecided))

    def _groups(self, rows: Array) -> _Groups:
        counts = self._counts[rows]
        place, ways = np.nonzero(counts)
        sizes = counts[place, ways]
        partners = self._partners[rows][np.arange(FEW) < counts[:, :, None]]
        return _Groups(partners, sizes.cumsum() - sizes, rows[place], ways, sizes)

    def _renew_reach(self, groups: _Groups) -> None:
        model, names = self._model, self._model.layout.names
        if len(names) == 1:  # without direction, there are no such features
            return
        paths = np.array([[model.column[paths_name(a, b)] for b in names] for a in names])
        chains = np.array([model.column[chain_name(name)] for name in names])
        onward = groups.total(self._counts[groups.partners])
        self._x[groups.owners[:, None], paths[groups.ways]] = onward
        theirs = self._x[groups.partners, chains[groups.ways.repeat(groups.sizes)]]
        longest = 1 + np.maximum.reduceat(theirs, groups.starts)
        self._x[groups.owners, chains[groups.ways]] = longest.clip(max=DEEPEST_CHAIN)

    def _renew_means(self, groups: _Groups) -> None:
        layout = self._model.layout
        scores = self._model.normal_scores(self._x[groups.partners, layout.own])
        mean = groups.total(scores) / groups.sizes[:, None]
        greatest, least = (own.reduceat(scores, groups.starts) for own in (np.maximum, np.minimum))
        first = np.array([block.start for block in layout.means])[groups.ways]
        columns = first[:, None] + np.arange(3 * layout.features)
        self._x[groups.owners[:, None], columns] = np.hstack([mean, greatest, least])

    def _renew_second_step(self, groups: _Groups) -> None:
        """Take the mean of the partners' own means. A two-way partner counts twice."""
        layout, counts = self._model.layout, self._counts[groups.partners]
        shares = counts / counts.sum(1, keepdims=True)
        theirs = sum(
            shares[:, [way]] * self._x[groups.partners, layout.means[way]]
            for way in range(layout.directions)
        )
        owners, total = _by_owner(groups, np.asarray(theirs))
        means = total / self._counts[owners].sum(1, keepdims=True)
        self._x[owners, layout.means[-1].stop : layout.labels] = means

    def _renew_labels(self, groups: _Groups) -> None:
        layout, partners = self._model.layout, groups.partners
        # [partners, ways of looking, 2]: the weight of the known threats, and of all labels.
        theirs = np.stack([self._x[partners, layout.labels :: 2], self._labelled[partners]], axis=2)
        one_step = self._one_step(np.arange(layout.directions))
        two_steps = one_step + 1 + groups.ways[:, None]
        self._set_labels(groups.owners, two_steps, groups.total(theirs[:, one_step]))

        label, spreading = self._visible[partners], np.arange(theirs.shape[1])[-SPREADING_STEPS:]
        own = VISIBLE_SHARE * np.stack([label == THREAT, label != UNKNOWN], axis=1)
        held = np.concatenate([own[:, None], theirs[:, spreading[:-1]]], axis=1)
        degree = self._x[partners, self._model.column[PARTNERS.name]].clip(min=1)
        owners, reached = _by_owner(groups, held / degree[:, None, None])
        self._set_labels(owners, spreading[None], reached)

    def _set_labels(self, owners: Array, ways: Array, weights: Array) -> None:
        threats, labelled = weights[:, :, 0], weights[:, :, 1]
        rows, columns = owners[:, None], self._model.layout.labels + 2 * ways
        self._labelled[rows, ways], self._x[rows, columns] = labelled, threats
        self._x[rows, columns + 1] = threats / np.where(labelled > 0, labelled, np.nan)

    def _one_step(self, ways: Array) -> Array:
        """Return the places, among the ways of looking for labels, of the partners themselves."""
        return ways * (1 + self._model.layout.directions)


def _by_owner(groups: _Groups, values: Array) -> tuple[Array, Array]:
    """Return the owners, and the total of their partners' values in all directions."""
    is_first = np.diff(groups.owners, prepend=-1) != 0
    return groups.owners[is_first], np.add.reduceat(values, groups.starts[is_first])
