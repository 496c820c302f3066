"""What a reason may name around an entity, with all that has arrived since the graph was read."""

from array import array

import numpy as np

from gnn.graph import Events, Graph
from gnn.graph.identifiers import Identifier
from gnn.nodes.explain.surroundings import Surroundings
from gnn.nodes.online.sharing import LiveSharing
from gnn.support.arrays import Array


class LiveSurroundings(Surroundings):
    def __init__(self, graph: Graph, profile: Array, label: Array, sharing: LiveSharing) -> None:
        super().__init__(graph, profile, label)
        self._sharing, self._new_keys = sharing, list[str]()
        self._sources, self._targets = array("i"), array("i")

    def admit(self, keys: list[str]) -> None:
        self._new_keys += keys

    def add(self, events: Events) -> None:
        self._sources.extend(events.source.tolist())
        self._targets.extend(events.target.tolist())

    def key(self, entity: int) -> str:
        place = entity - len(self.graph.entities)
        return super().key(entity) if place < 0 else self._new_keys[place]

    def partners(self, entity: int, direction: str) -> Array:
        source, target = (np.frombuffer(ends, np.intc) for ends in (self._sources, self._targets))
        met = [super().partners(entity, direction)]
        met += [target[source == entity]] if direction != "in" else []
        met += [source[target == entity]] if direction != "out" else []
        return np.setdiff1d(np.concatenate(met), [entity])

    def shared(self, entity: int) -> dict[Identifier, list[int]]:
        return self._sharing.shared(entity)
