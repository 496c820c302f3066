"""The options of `train links`."""

from dataclasses import dataclass

from cypher.errors import InputError
from gnn.support.options import RunOptions

MOST_LINKS_PER_SOURCE = 100


@dataclass(frozen=True)
class LinkOptions(RunOptions):
    horizon: str | None = None
    top: int = 10
    limit: int = 10_000
    min_score: float = 0.0001

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.top <= MOST_LINKS_PER_SOURCE:
            raise InputError(f"--top {self.top}: choose from 1 to {MOST_LINKS_PER_SOURCE}.")
        if not 0 <= self.min_score <= 1:
            raise InputError(f"--min-score {self.min_score}: give a probability, from 0 to 1.")
        if self.limit < 0:
            raise InputError(f"--limit {self.limit}: give a number of links, or 0 for no limit.")
