"""How many others use an entity's identifiers: its phones, addresses, cards and the like."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from gnn.graph import Graph, adjacency
from gnn.nodes.features.feature import Feature
from gnn.support.arrays import Array

MOST_IDENTIFIER_USERS = 50  # one with more, such as a bank or a country, identifies nobody
_FEATURES = [
    Feature(name, name, "sharing", "count")
    for name in (
        "identifiers shared with others",
        "others who share an identifier",
        "others linked through shared identifiers",
    )
]


def shared_identifiers(graph: Graph) -> dict[Feature, Array]:
    """Count who shares each entity's identifiers: the unscored ends of its standing facts.

    Means over all partners would drown a phone of five users among shops of a thousand.
    """
    events, is_scored = graph.events, graph.entities.is_scored
    if is_scored.all():
        return {}
    is_fact = is_scored[events.source] != is_scored[events.target]
    if events.time is not None:
        is_fact &= np.isnan(events.time)
    if not is_fact.any():
        return {}
    source, target = events.source[is_fact], events.target[is_fact]
    user = np.where(is_scored[source], source, target)
    uses = adjacency(user, source + target - user, len(is_scored))
    users = uses.sum(0)
    uses = uses.multiply((users > 1) & (users <= MOST_IDENTIFIER_USERS)).tocsr()
    uses.eliminate_zeros()
    group = connected_components(uses, directed=False)[1]
    shared = np.diff(uses.indptr)
    others = np.diff((uses @ uses.T).indptr) - (shared > 0)
    linked = np.bincount(group, is_scored)[group] - 1
    values = (count * is_scored for count in (shared, others, linked))
    return dict(zip(_FEATURES, values, strict=True))
