"""Known threats around an entity, out of fold."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from gnn.graph import THREAT, UNKNOWN, Array, Graph
from gnn.layers.aggregation import averaging
from gnn.splits import folds

_FOLDS = 10
VISIBLE_SHARE = 1 - 1 / _FOLDS
SPREADING_STEPS = 4


def known_threats(graph: Graph, close: sparse.csr_array, label: Array) -> Array:
    """Return [entities, ways, 2]: the weight of the known threats that each way of looking
    reaches, and their rate among the labels that it reaches (NaN without any).

    A labelled entity sees no label of its own fold, so no path brings its own label back.
    """
    known = np.flatnonzero(label != UNKNOWN)
    fold = np.full(len(label), _FOLDS)
    fold[known] = folds(graph.entities.keys[known], _FOLDS)
    visible = np.zeros((len(label), _FOLDS + 1), np.float32)
    visible[known] = fold[known, None] != np.arange(_FOLDS + 1)
    # Unlabelled entities see every fold. This keeps their counts on the same scale.
    visible[:, _FOLDS] *= VISIBLE_SHARE
    seen = np.hstack([visible * (label == THREAT)[:, None], visible])
    del visible
    everyone, ways = np.arange(len(label)), []
    for reached in _reached(graph, close, seen):
        threats, labelled = reached[everyone, fold], reached[everyone, fold + _FOLDS + 1]
        ways.append(np.stack([threats, threats / np.where(labelled > 0, labelled, np.nan)], axis=1))
    return np.stack(ways, axis=1)


def _reached(graph: Graph, close: sparse.csr_array, seen: Array) -> Iterator[Array]:
    for last_hop in graph.neighbours.values():
        yield (one_hop := last_hop @ seen)
        yield from (first_hop @ one_hop for first_hop in graph.neighbours.values())
    yield close @ seen
    spreading = averaging(graph.partners).T  # each entity splits what it holds among its partners
    for _ in range(SPREADING_STEPS):
        yield (seen := spreading @ seen)
