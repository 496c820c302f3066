"""What a reason may name around an entity, with all that has arrived since the graph was read."""

import numpy as np

from gnn.graph import Events, Graph
from gnn.graph.identifiers import Identifier
from gnn.nodes.explain.surroundings import Surroundings
from gnn.nodes.online.sharing import LiveSharing
from gnn.support.arrays import Array, with_spare_rows


class LiveSurroundings(Surroundings):
    def __init__(self, graph: Graph, profile: Array, label: Array, sharing: LiveSharing) -> None:
        super().__init__(graph, profile, label)
        self._sharing, self._new_keys = sharing, list[str]()
        self._ends, self._arrived = np.zeros((0, 2), np.int32), 0

    def admit(self, keys: list[str]) -> None:
        self._new_keys += keys

    def add(self, events: Events) -> None:
        span = slice(self._arrived, self._arrived + len(events))
        if span.stop > len(self._ends):
            self._ends = with_spare_rows(self._ends, span.stop)
        self._ends[span, 0], self._ends[span, 1] = events.source, events.target
        self._arrived = span.stop

    def key(self, entity: int) -> str:
        place = entity - len(self.graph.entities)
        return super().key(entity) if place < 0 else self._new_keys[place]

    def partners(self, entity: int, direction: str) -> Array:
        source, target = self._ends[: self._arrived].T
        met = [super().partners(entity, direction)]
        met += [target[source == entity]] if direction != "in" else []
        met += [source[target == entity]] if direction != "out" else []
        return np.setdiff1d(np.concatenate(met), [entity])

    def shared(self, entity: int) -> dict[Identifier, list[int]]:
        return self._sharing.shared(entity)
