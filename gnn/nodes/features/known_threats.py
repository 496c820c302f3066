"""Known threats around an entity, out of fold."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse

from gnn.evaluation.splits import folds
from gnn.graph import THREAT, UNKNOWN, Graph, row_normalised
from gnn.layers.aggregation import Gather
from gnn.learning.devices import CPU
from gnn.support.arrays import Array

FOLDS = 10
VISIBLE_SHARE = 1 - 1 / FOLDS
SPREADING_STEPS = 4


def known_threats(graph: Graph, ties: list[sparse.csr_array], label: Array) -> Array:
    """Return [entities, paths, 2]: the weight of the known threats on each path, and their rate.

    The paths are, for each direction, one hop and then two; each of `ties`; and each step of a
    diffusion. A labelled entity sees no label of its own fold, so no path brings its own back.
    """
    known = np.flatnonzero(label != UNKNOWN)
    fold = np.full(len(label), FOLDS)
    fold[known] = folds(graph.entities.keys[known], FOLDS)
    visible = np.zeros((len(label), FOLDS + 1), np.float32)
    visible[known] = fold[known, None] != np.arange(FOLDS + 1)
    # Unlabelled entities see every fold. This keeps their counts on the same scale.
    visible[:, FOLDS] *= VISIBLE_SHARE
    marks = np.hstack([visible * (label == THREAT)[:, None], visible])
    del visible
    everyone, paths = np.arange(len(label)), []
    for reached in _along_each_path(graph, ties, marks):
        threats, labelled = reached[everyone, fold], reached[everyone, fold + FOLDS + 1]
        paths.append(np.stack([threats, threat_rate(threats, labelled)], axis=1))
    return np.stack(paths, axis=1)


def threat_rate(threats: Array, labelled: Array) -> Array:
    """Return the threats' share of the labels in reach, or NaN without any."""
    return np.asarray(threats / np.where(labelled > 0, labelled, np.nan))


def _along_each_path(graph: Graph, ties: list[sparse.csr_array], marks: Array) -> Iterator[Array]:
    def reached(by: Gather, start: Array) -> Array:  # twice as fast as SciPy's product
        return by.times(torch.from_numpy(start)).numpy()

    hops = [Gather(matrix, CPU) for matrix in graph.neighbours.values()]
    for last_hop in hops:
        yield (one_hop := reached(last_hop, marks))
        yield from (reached(first_hop, one_hop) for first_hop in hops)
    yield from (reached(Gather(matrix, CPU), marks) for matrix in ties)
    # Each entity splits its marks among its partners.
    spreading = Gather(row_normalised(graph.partners), CPU).transposed
    for _ in range(SPREADING_STEPS):
        yield (marks := reached(spreading, marks))
