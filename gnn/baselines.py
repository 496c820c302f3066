"""The simple methods that every run is printed beside."""

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from gnn.graph import Array

_FOREST_ROWS = 50_000


def random_forest(x: Array, y: Array, seed: int) -> RandomForestClassifier:
    rows = _FOREST_ROWS if len(y) > _FOREST_ROWS else None
    forest = RandomForestClassifier(100, max_samples=rows, n_jobs=-1, random_state=seed)
    return forest.fit(x, y)


def link_forecasts(
    linked: sparse.csr_array, sources: Array, eligible: Array, last_seen: Array, top: int
) -> dict[str, Array]:
    """Return each heuristic's [sources, top] new targets, with -1 in unused places."""
    partners = ((linked + linked.T) > 0).astype(np.float32).tocsr()
    rarity = 1 / np.log(np.maximum(partners.sum(1), 2))
    orders = {
        name: order[eligible[order]]
        for name, value in {"popularity": linked.sum(0), "recency": last_seen}.items()
        for order in [np.argsort(-value, kind="stable")]
    }
    forecasts = {name: np.full((len(sources), top), -1) for name in [*orders, "Adamic-Adar"]}
    for row, source in enumerate(sources):
        taken = np.append(linked.indices[linked.indptr[source] : linked.indptr[source + 1]], source)
        shared = partners[[source]].multiply(rarity).tocsr() @ partners
        by_shared = shared.indices[np.argsort(-shared.data, kind="stable")]
        for name, order in {**orders, "Adamic-Adar": by_shared[eligible[by_shared]]}.items():
            leading = order[: top + len(taken)]
            best = leading[~np.isin(leading, taken)][:top]
            forecasts[name][row, : len(best)] = best
    return forecasts
