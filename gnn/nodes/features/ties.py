"""How close each pair of partners is: the share of their partners that they have in common."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gnn.graph import Graph
from gnn.nodes.features.event_statistics import WORDING
from gnn.nodes.features.feature import Feature
from gnn.support.arrays import Array
from gnn.support.compiling import compiled

DEEPEST_CHAIN = 12
_ONWARD = {"out": "receivers", "in": "senders"}


OVERLAPS = (
    *(
        Feature(name, name, "overlap", "share")
        for name in (
            "share of partners who know each other",
            "mean overlap with a partner",
            "greatest overlap with a partner",
        )
    ),
    Feature("partners who know no other", "partners who know no other", "partners", "count"),
)


@dataclass(frozen=True)
class Ties:
    close: sparse.csr_array  # the squared Jaccard index of partners who share any partner
    shared: Array  # for each entry of `Graph.partners`, their common partners
    features: dict[Feature, Array]

    @staticmethod
    def of(graph: Graph) -> Ties:
        partners = graph.partners
        counted = partners.copy()
        _count_shared(counted.indptr, counted.indices, counted.data)
        shared = (partners + counted + counted.T).data - 1  # adding 1 keeps the zeros' places
        degree, close = np.diff(partners.indptr), counted
        values, close.data = overlaps(degree, shared, degree[partners.indices])
        close.eliminate_zeros()
        features = dict(zip(OVERLAPS, values.T, strict=True))
        return Ties(close, shared, features | ({} if graph.undirected else _reach(graph)))


def overlaps(degree: Array, shared: Array, theirs: Array) -> tuple[Array, Array]:
    """Return each entity's `OVERLAPS`, and the closeness of each of its partners in turn."""
    values, closeness = np.zeros((len(degree), len(OVERLAPS))), np.zeros(len(shared), np.float32)
    shared, theirs = (counts.astype(np.float32, copy=False) for counts in (shared, theirs))
    _overlaps(degree.astype(np.int64), shared, theirs, values, closeness)
    return values, closeness


@compiled
def _overlaps(degree: Array, shared: Array, theirs: Array, values: Array, closeness: Array) -> None:
    entry = 0
    for entity in range(len(degree)):
        size = degree[entity]
        for _ in range(size):
            jaccard = shared[entry] / (size + theirs[entry] - shared[entry])
            values[entity, 0] += shared[entry] / max(size * (size - 1), 1)
            values[entity, 1] += jaccard / size
            values[entity, 2] = max(values[entity, 2], jaccard)
            values[entity, 3] += shared[entry] == 0
            closeness[entry], entry = jaccard * jaccard, entry + 1


def paths_name(first: str, second: str) -> str:
    return f"{first} then {second}: paths"


def chain_name(direction: str) -> str:
    return f"{direction}: longest chain"


def _reach(graph: Graph) -> dict[Feature, Array]:
    features = {}
    for first, matrix in graph.neighbours.items():
        family = f"{first}: reach"
        for second, onward in graph.neighbours.items():
            words = f"{_ONWARD[second]} of the partners{WORDING[first][1]}"
            paths = Feature(paths_name(first, second), words, family, "count")
            features[paths] = matrix @ np.diff(onward.indptr)
        goes_on, length = np.ones(matrix.shape[0], np.float32), np.zeros(matrix.shape[0])
        for _ in range(DEEPEST_CHAIN):
            goes_on = (matrix @ goes_on).clip(max=1)
            length += goes_on
        words = f"longest chain of {_ONWARD[first]}"
        features[Feature(chain_name(first), words, family)] = length
    return features


@compiled
def _count_shared(starts: Array, partners: Array, shared: Array) -> None:
    """Count each pair once, by scanning its end with fewer partners, so that hubs stay cheap."""
    marked_by = np.full(len(starts) - 1, -1)
    for entity in range(len(starts) - 1):
        degree = starts[entity + 1] - starts[entity]
        for entry in range(starts[entity], starts[entity + 1]):
            marked_by[partners[entry]] = entity
        for entry in range(starts[entity], starts[entity + 1]):
            partner, count = partners[entry], 0
            their_degree = starts[partner + 1] - starts[partner]
            if their_degree < degree or (their_degree == degree and partner < entity):
                for onward in range(starts[partner], starts[partner + 1]):
                    count += marked_by[partners[onward]] == entity
            shared[entry] = count
