"""Rings: groups of flagged entities and known threats that are linked to each other."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from gnn.nodes import tuning
from gnn.nodes.features.sharing import all_uses, sharers
from gnn.nodes.inputs import EntityInputs
from gnn.support.arrays import Array


def find_rings(inputs: EntityInputs, is_suspect: Array, weight: Array) -> Array:
    """Number each suspect's ring from 1, by its members' weight. Other entities get 0."""
    suspects = np.flatnonzero(is_suspect)
    group = _groups(inputs, suspects)
    sizes, total = np.bincount(group), np.bincount(group, weight[suspects])
    ranked = np.argsort(-total, kind="stable")
    ranked = ranked[(sizes[ranked] > 1) & (sizes[ranked] <= tuning.LARGEST_CLOSE_RING)]
    number, ring = np.zeros(len(sizes), np.int64), np.zeros(len(is_suspect), np.int64)
    number[ranked] = 1 + np.arange(len(ranked))
    ring[suspects] = number[group]
    return ring


def _groups(inputs: EntityInputs, suspects: Array) -> Array:
    """Join suspects by an event between them, or by an identifier such as a phone.

    A shop that both have paid joins nobody. A group that is too large keeps only its identifiers,
    and its links between partners with a common partner.
    """
    uses = all_uses(inputs.graph, inputs.uses)
    by_identifier = 0 if uses is None else sharers(uses[suspects])
    loose, tight = (
        connected_components(links[suspects][:, suspects] + by_identifier, directed=False)[1]
        for links in (inputs.graph.partners, inputs.close)
    )
    is_small = np.bincount(loose)[loose] <= tuning.LARGEST_RING
    return np.asarray(np.where(is_small, loose, len(suspects) + tight))
