"""What a task's predictions must offer in order to be published."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from gnn.evaluation.drift import Drift
from gnn.graph import Graph
from gnn.store.pulled import Pulled
from gnn.support.arrays import Array
from gnn.support.records import Record

if TYPE_CHECKING:
    from gnn.store.store import Store

SHOWN = 10  # of the leading predictions, in a summary


class Write(NamedTuple):
    """A query in `cypher/queries/publish/`. In an array, NaN becomes null and clears a property."""

    query: str
    parameters: Mapping[str, Any]


class Lock(NamedTuple):
    """On someone's own graph, the nodes to lock before any is linked or unlinked."""

    node_ids: list[int]
    forecast_sources: Sequence[int] = ()


@dataclass(frozen=True)
class Publication:
    """The writes, cut by item so that a large result can take several transactions."""

    summary: Record  # what the command prints
    work: Array  # for each item, roughly the properties or relationships that it writes
    writes: Callable[[slice], list[Write | Lock]]  # of a span of the items
    run_properties: Mapping[str, object] = field(default_factory=dict)
    event_ids: Array | None = None  # the internal ids of the events that it writes to
    is_parallel: bool = False  # no two items lock the same thing, so spans may be written at once


class Predictions(ABC):
    @abstractmethod
    def publication(self, pulled: Pulled, store: Store) -> Publication: ...

    def applied_to(self, graph: Graph) -> Graph:
        """Return the graph as it would be read once these are published."""
        return graph

    def score_shares(self) -> list[float] | None:
        """Return the reference for `score_drift`, where the scores are probabilities."""
        return None

    def score_drift(self, reference: list[float], graph: Graph, is_new: Array) -> list[Drift]:
        """Judge the scores that the new events bear on. `graph` holds the earlier scores."""
        return []
