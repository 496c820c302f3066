"""A graph's events as the link task reads them, and the periods that they are cut into."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from cypher.durations import parse_duration
from cypher.errors import InputError, UnsupportedTaskError
from cypher.progress import tracked
from gnn.graph import Events, Graph
from gnn.graph.contraction import contracted
from gnn.links.inputs import History, HistoryEncoding
from gnn.links.options import LinkOptions
from gnn.links.periods import Period, Role, Span, cut_into_spans, masked_periods


def link_events(graph: Graph) -> tuple[Graph, Events, bool]:
    """Return the graph, its events in each direction that they have, and whether time passes."""
    graph = contracted(graph, keep_scored=False)
    events = graph.directions["any"] if graph.undirected else graph.events
    if not len(events):
        raise UnsupportedTaskError("Too few links: the dataset has no event.")
    known = events.known
    is_timed = known is not None and bool((np.isfinite(known) & (known < known[-1])).any())
    return graph, events if is_timed else replace(events, known=np.zeros(len(events))), is_timed


@dataclass(frozen=True)
class Timeline:
    graph: Graph
    events: Events
    encoding: HistoryEncoding
    spans: list[Span]  # none without times
    asked_horizon: float | None
    seed: int

    @staticmethod
    def of(graph: Graph, options: LinkOptions) -> Timeline:
        graph, events, is_timed = link_events(graph)
        assert events.known is not None
        if options.horizon and not is_timed:
            raise InputError("--horizon: this dataset's events have no time.")
        horizon = (
            parse_duration("--horizon", options.horizon, graph.dated) if options.horizon else None
        )
        spans = cut_into_spans(events.known, horizon) if is_timed else []
        return Timeline(
            graph, events, HistoryEncoding.fit(graph, events), spans, horizon, options.seed
        )

    @property
    def horizon(self) -> float | None:
        """How far ahead the forecast looks: as asked, or as long as the test period."""
        if self.asked_horizon or not self.spans:
            return self.asked_horizon
        assert self.events.known is not None
        return float(self.events.known[-1] - self.events.known[self.start(Role.TEST) - 1])

    def start(self, role: Role) -> int:
        return next(span.start for span in self.spans if span.role == role)

    def history(self) -> History:
        return History(self.graph, self.events, self.encoding)

    def periods(self, roles: Collection[Role] = frozenset(Role)) -> Iterable[Period]:
        if not self.spans:
            return masked_periods(self.graph, self.events, self.encoding, roles, self.seed)
        wanted = [span for span in self.spans if span.role in roles]
        return tracked(self._replayed(wanted), "Replaying the history", len(wanted), logged=False)

    def _replayed(self, spans: list[Span]) -> Iterator[Period]:
        history = self.history()
        for role, start, stop in spans:
            yield Period(role, history, history.freeze(start), self.events[np.arange(start, stop)])
