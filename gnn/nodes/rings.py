"""Rings: groups of flagged entities and known threats that are linked to each other."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gnn.graph import Graph
from gnn.nodes import tuning
from gnn.nodes.features.sharing import MOST_IDENTIFIER_USERS
from gnn.support.arrays import Array


def find_rings(graph: Graph, close: sparse.csr_array, is_suspect: Array, weight: Array) -> Array:
    """Number each suspect's ring from 1, by its members' weight. Other entities get 0."""
    suspects = np.flatnonzero(is_suspect)
    group = _groups(graph, close, suspects)
    sizes, total = np.bincount(group), np.bincount(group, weight[suspects])
    ranked = np.argsort(-total, kind="stable")
    ranked = ranked[(sizes[ranked] > 1) & (sizes[ranked] <= tuning.LARGEST_CLOSE_RING)]
    number, ring = np.zeros(len(sizes), np.int64), np.zeros(len(is_suspect), np.int64)
    number[ranked] = 1 + np.arange(len(ranked))
    ring[suspects] = number[group]
    return ring


def _groups(graph: Graph, close: sparse.csr_array, suspects: Array) -> Array:
    """Join suspects by an event, or by an identifier such as a phone.

    A group that is too large keeps only its links between partners with a common partner.
    """
    partners = graph.partners
    is_identifier = ~graph.entities.is_scored & (np.diff(partners.indptr) <= MOST_IDENTIFIER_USERS)
    uses = partners[suspects][:, np.flatnonzero(is_identifier)]
    by_identifier = uses @ uses.T
    loose, tight = (
        connected_components(links[suspects][:, suspects] + by_identifier, directed=False)[1]
        for links in (partners, close)
    )
    is_small = np.bincount(loose)[loose] <= tuning.LARGEST_RING
    return np.asarray(np.where(is_small, loose, len(suspects) + tight))
