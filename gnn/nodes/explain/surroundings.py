"""What a reason may name and count around an entity, read from the graph itself."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gnn.graph import BENIGN, THREAT, Graph
from gnn.graph.identifiers import Identifier, named_uses
from gnn.nodes import tuning
from gnn.nodes.features.sharing import sharers
from gnn.nodes.labels import is_of_a_labelled_kind, is_positive_unlabelled
from gnn.support.arrays import Array, thinned

_KEPT_VALUES = 500
_MOST_PEERS = 100_000  # from whom the usual values are taken
ITSELF, ANY_PARTNER = "itself", "any"
# Whose values are meant: the entity's own, a direction's partners, or an identifier's other users.
type Whose = str | tuple[str]


class Usual(NamedTuple):
    """The spread of a feature's values. Without any, the median and the mean are NaN."""

    median: float
    mean: float
    ascending: list[float]  # evenly spaced among them

    @staticmethod
    def of(values: Array) -> Usual:
        if not len(values := np.sort(values[~np.isnan(values)])):
            return Usual(np.nan, np.nan, [])
        median, mean = values[(len(values) - 1) // 2], values.mean(dtype=float)
        return Usual(float(median), float(mean), thinned(values, _KEPT_VALUES).tolist())

    def share_as_far(self, value: float, sign: float) -> float:
        """Return the share that reach this value, from below or, with a negative sign, above."""
        values = self.ascending
        count = (
            len(values) - bisect_left(values, value) if sign > 0 else bisect_right(values, value)
        )
        return (count + 1) / (len(values) + 2)


class Surroundings:
    def __init__(self, graph: Graph, profile: Array, label: Array) -> None:
        """`profile` and `label` may have spare rows after those of the graph's entities."""
        self.graph, self.profile, self.label = graph, profile, label
        self._usual: dict[tuple[Whose, int], Usual] = {}
        self._peers: dict[Whose, Array] = {}

    def key(self, entity: int) -> str:
        return str(self.graph.entities.keys[entity])

    def threat_type(self, entity: int) -> str:
        names = self.graph.entities.label_name
        return names.values[names.codes[entity]] if names else ""

    def partners(self, entity: int, direction: str) -> Array:
        """Return the other entities that it has events with."""
        found = _row(self._links(direction), entity)
        return np.asarray(found[found != entity])

    def shared(self, entity: int) -> dict[Identifier, list[int]]:
        """Return the entity's identifiers that a few others use too, with those others."""
        return {
            (kind, names[place]): [user for user in _row(users, place).tolist() if user != entity]
            for kind, (uses, users, names) in self._identifiers.items()
            for place in _row(uses, entity)
        }

    def usual(self, whose: Whose, feature: int) -> Usual:
        """Return the feature's values among the benign entities, or among their partners."""
        if (whose, feature) not in self._usual:
            if whose not in self._peers:
                rows = self._benign if whose == ITSELF else self._links(whose)[self._benign].indices
                self._peers[whose] = np.sort(thinned(rows, _MOST_PEERS))
            self._usual[whose, feature] = Usual.of(self.profile[self._peers[whose], feature])
        return self._usual[whose, feature]

    @cached_property
    def threats_beside(self) -> Array:
        """The number of known threats among each entity's partners, as the graph was read."""
        return np.asarray(self.graph.partners @ (self.graph.entities.label == THREAT))

    @cached_property
    def _benign(self) -> Array:
        """Where few are known to be benign, the known threats' other peers stand in."""
        entities = self.graph.entities
        is_benign = entities.label == BENIGN
        if is_benign.sum() < tuning.ENOUGH_BENIGN or is_positive_unlabelled(entities):
            is_benign = is_of_a_labelled_kind(entities) & (entities.label != THREAT)
        return np.flatnonzero(is_benign)

    @cached_property
    def _identifiers(self) -> dict[str, tuple[sparse.csr_array, sparse.csr_array, list[str]]]:
        by_kind = named_uses(self.graph).items()
        return {kind: (uses, uses.T.tocsr(), names) for kind, (uses, names) in by_kind}

    def _links(self, whose: Whose) -> sparse.csr_array:
        if isinstance(whose, str):
            return self.graph.partners if whose == ANY_PARTNER else self.graph.neighbours[whose]
        if whose[0] not in self._identifiers:
            return sparse.csr_array(self.graph.partners.shape)
        return sharers(self._identifiers[whose[0]][0])


def _row(matrix: sparse.csr_array, row: int) -> Array:
    """Return the row's columns: none for a row that came after the matrix was made."""
    if row >= matrix.shape[0]:
        return np.zeros(0, np.int32)
    return np.asarray(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]])
