"""What the tasks predict, by entity position."""

from dataclasses import dataclass

from gnn.graph import Array


@dataclass(frozen=True)
class EntityScores:
    score: Array  # NaN for a kind that is not scored
    flagged: Array


@dataclass(frozen=True)
class Links:
    """Sorted by source, then by `rank`, which counts from 1 for each source."""

    source: Array
    target: Array
    score: Array
    rank: Array
