"""What the trees see of an entity's surroundings: neighbours' profiles and known labels."""

import zlib

import numpy as np
import torch
from torch import Tensor

from gnn.graph import THREAT, UNKNOWN, Array, Graph
from gnn.layers.aggregation import NeighbourMean

_FOLDS = 10


def neighbour_profiles(graph: Graph, x: Tensor, rows: Array) -> Array:
    """Return the mean, greatest and least of `x` over the rows' neighbours in each direction."""
    parts = []
    for matrix in graph.neighbours.values():
        mean = NeighbourMean(matrix[rows], x.device)
        parts += [mean(x), mean.greatest(x), -mean.greatest(-x)]
    return torch.cat(parts, dim=1).cpu().numpy()


def known_threats(graph: Graph, label: Array) -> Array:
    """Return the count and rate of known threats one and two hops away, along each direction.

    A labelled entity sees no label of its own fold, so no path brings its own label back.
    """
    known = np.flatnonzero(label != UNKNOWN)
    fold = np.full(len(label), _FOLDS)
    fold[known] = [zlib.crc32(key.encode()) % _FOLDS for key in graph.entities.keys[known]]
    visible = np.zeros((len(label), _FOLDS + 1), np.float32)
    visible[known] = fold[known, None] != np.arange(_FOLDS + 1)
    # Unlabelled entities see every fold. This keeps their counts on the same scale.
    visible[:, _FOLDS] *= 1 - 1 / _FOLDS
    seen = np.hstack([visible * (label == THREAT)[:, None], visible])
    everyone, matrices = np.arange(len(label)), list(graph.neighbours.values())
    columns = []
    for last_hop in matrices:
        one_hop = last_hop @ seen
        for first_hop in [None, *matrices]:
            reached = one_hop if first_hop is None else first_hop @ one_hop
            threats, labelled = reached[everyone, fold], reached[everyone, fold + _FOLDS + 1]
            columns += [threats, threats / np.where(labelled > 0, labelled, np.nan)]
    return np.stack(columns, axis=1)
