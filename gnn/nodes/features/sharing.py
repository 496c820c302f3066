"""Who shares an entity's identifiers: its phones, addresses, cards and the like."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gnn.graph import Graph, adjacency
from gnn.graph.identifiers import MOST_IDENTIFIER_USERS
from gnn.nodes.features.feature import Feature
from gnn.support.arrays import Array

type Uses = dict[str, sparse.csr_array]  # from `shared_uses`

OVERALL = [
    Feature(name, name, "sharing", "count")
    for name in (
        "identifiers shared with others",
        "others who share an identifier",
        "others linked through shared identifiers",
    )
]


def sharers_feature(kind: str) -> Feature:
    name = f"others who share its {kind}"
    return Feature(name, name, "sharing", "count")


def sharers(uses: sparse.csr_array) -> sparse.csr_array:
    """Return a 1 for each pair of different entities that share an identifier."""
    together = (uses @ uses.T).tocoo()
    differ = together.row != together.col
    return adjacency(together.row[differ], together.col[differ], uses.shape[0])


def all_uses(graph: Graph, uses: Uses) -> sparse.csr_array | None:
    """Return the uses of every kind or, where no kind is known as one, of what may identify."""
    return sparse.hstack(list(uses.values()), format="csr") if uses else _unscored_ends(graph)


def sharing_features(graph: Graph, uses: Uses) -> dict[Feature, Array]:
    """Count who shares each entity's identifiers.

    Means over all partners would drown a phone of five users among shops of a thousand.
    """
    if (every := all_uses(graph, uses)) is None:
        return {}
    others = sharers(every)
    group = connected_components(others, directed=False)[1]
    overall = np.diff(every.indptr), np.diff(others.indptr), np.bincount(group)[group] - 1
    by_kind = {sharers_feature(kind): np.diff(sharers(own).indptr) for kind, own in uses.items()}
    return dict(zip(OVERALL, overall, strict=True)) | by_kind


def _unscored_ends(graph: Graph) -> sparse.csr_array | None:
    """Take for identifiers the unscored entities that a few others are tied to, without a time."""
    events, is_scored = graph.events, graph.entities.is_scored
    is_fact = is_scored[events.source] != is_scored[events.target]
    if events.time is not None:
        is_fact &= np.isnan(events.time)
    if not is_fact.any():
        return None
    source, target = events.source[is_fact], events.target[is_fact]
    user = np.where(is_scored[source], source, target)
    uses = adjacency(user, source + target - user, len(is_scored))
    users = uses.sum(0)
    return uses[:, np.flatnonzero((users > 1) & (users <= MOST_IDENTIFIER_USERS))]
