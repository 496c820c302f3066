"""Who is flagged for the analysts. This is policy, and it never changes a score."""

import numpy as np

from gnn.support.arrays import Array

# Why an entity is kept out of the queue whatever its score, as `unflaggedBecause` says it.
ELIGIBLE, ONLY_RECEIVES, UNCOVERED = range(3)
EXCLUSIONS = (
    "",
    "it has sent nothing, and what it received does not resemble a known threat",
    "it is unlike every labelled entity",
)


def alert_level(threshold: Array, eligible_scores: Array, budget: int | None) -> Array:
    """Return the least score that is flagged: each model's threshold, or what fills the budget."""
    if budget is None:
        return threshold
    return np.full_like(threshold, np.sort(eligible_scores)[::-1][:budget].min(initial=np.inf))
