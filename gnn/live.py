"""The published models of entities and events, following a graph as its events arrive.

They run on the CPU: a GPU would take longer to reach than one event takes to score.
"""

from dataclasses import dataclass, replace

import numpy as np

from cypher.dataset import Arrival, Dataset
from gnn.events.model import EventModel
from gnn.events.online import EventAnswer, LiveEvents
from gnn.events.preparation import prepared
from gnn.graph import Graph, Spare
from gnn.graph.end_kinds import EndKinds
from gnn.graph.growing import GrowingGraph
from gnn.nodes.explain.entity import EntityExplanation, explain_entity
from gnn.nodes.inputs import EntityFeatures
from gnn.nodes.model import NodeModel
from gnn.nodes.online.entities import EntityAnswer, LiveEntities, describe
from gnn.nodes.online.queue import EntityChange, LiveQueue
from gnn.support.arrays import Array

SPARE = Spare(entities=250_000, events=600_000)
_REHEARSED_EVENTS = 200


@dataclass(frozen=True)
class Update:
    """Some events, and the entities that they touched, as lists for the database."""

    arrivals: list[Arrival]  # with their ends' entityIds
    keys: list[str]
    kinds: list[str]  # which count for new entities
    entities: list[EntityAnswer]
    changes: list[EntityChange | None]  # further properties to write
    sources: list[int]  # places among `keys`
    targets: list[int]
    events: list[EventAnswer]
    uses: list[
        tuple[int, str, str, str]
    ]  # a place among `keys`; an identifier's kind, value and id

    @staticmethod
    def of_nothing() -> Update:
        return Update([], [], [], [], [], [], [], [], [])


@dataclass(frozen=True)
class LiveModels:
    nodes: NodeModel | None = None
    events: EventModel | None = None
    budget: int | None = None  # of entities
    alert_level: float | None = None  # of events, if they have a budget


class Live:
    def __init__(
        self, dataset: Dataset, graph: Graph, models: LiveModels, spare: Spare = SPARE
    ) -> None:
        self.dataset, self._models = dataset, models
        self.growing = GrowingGraph(dataset.as_event_table(), graph, spare)
        self.kinds = EndKinds(dataset, graph)
        kind_models = models.nodes.kinds if models.nodes else []
        self.scorers = [LiveEntities(model, graph, spare.entities) for model in kind_models]
        self._queue = LiveQueue(self.scorers, graph.entities, spare.entities, models.budget)
        self._events = None
        if models.events:
            history = prepared(self.growing.history)
            self._events = LiveEvents(models.events, history, spare, models.alert_level)

    @property
    def scores_events(self) -> bool:
        return self._events is not None

    def add(self, arrivals: list[Arrival]) -> Update:
        """Score the events, and renew the scores of their ends."""
        arrivals = self.kinds.with_entity_ids(arrivals)
        place_of: dict[str, int] = {}
        sources = [place_of.setdefault(arrival.source, len(place_of)) for arrival in arrivals]
        targets = [place_of.setdefault(arrival.target, len(place_of)) for arrival in arrivals]
        keys = list(place_of)
        rows = self._rows_admitting(keys)
        events = self.growing.add_events(arrivals, rows[np.array([sources, targets])])

        answers = self._events.add(events) if self._events else [EventAnswer()] * len(arrivals)
        features = [scorer.add(events, rows) for scorer in self.scorers]
        return Update(
            arrivals=arrivals,
            keys=keys,
            kinds=self.kinds.of(keys),
            entities=self.describe(rows, features),
            changes=self._queue.changes(rows, features),
            sources=sources,
            targets=targets,
            events=answers,
            uses=[
                (source, kind, value, self.kinds.entity_id(kind, value))
                for kind, values in events.identifiers.categories.items()
                for source, value in dict.fromkeys(zip(sources, values.text(), strict=True))
                if value
            ],
        )

    def judge(self, arrivals: list[Arrival]) -> list[EventAnswer]:
        """Score each event as if it came next, and remember nothing of it."""
        assert self._events is not None
        return self._events.add(self.growing.as_next(arrivals), keep=False)

    def add_late_threats(self, arrivals: list[Arrival]) -> None:
        """Take in that these stored events are known as threats from now on."""
        if self._events and arrivals:
            self._events.add_late_threats(self.growing.as_next(arrivals), self.growing.latest)

    def entity(self, key: str) -> EntityAnswer:
        if (row := self.growing.row_of.get(key)) is None:
            return EntityAnswer(entityId=key, threatScore=None, model=None)
        return self.describe(np.array([row]))[0]

    def replay(self, arrivals: list[Arrival]) -> None:
        """Take in events that were stored with another snapshot's predictions."""
        self._queue.forget(np.array([self.growing.row_of[key] for key in self.add(arrivals).keys]))

    def describe(
        self, rows: Array, features: list[EntityFeatures] | None = None
    ) -> list[EntityAnswer]:
        """Return these entities' scores. `features` are each scorer's, if they are at hand."""
        keys = [self.growing.keys[row] for row in rows.tolist()]
        return describe(self.scorers, keys, rows, features)

    def scorer_of(self, entity: int) -> LiveEntities | None:
        return next((scorer for scorer in self.scorers if scorer.is_scored[entity]), None)

    def explain(self, entity: int) -> EntityExplanation:
        return explain_entity(self.growing, self.scorers, entity)

    def rehearse(self) -> None:
        """Score and explain on a small copy, so that no request waits for kernels to compile."""
        dataset = self.dataset
        whole = self.scorers[0].graph if self.scorers else self.growing.graph
        events = whole.events[np.arange(len(whole.events))[:_REHEARSED_EVENTS]]
        graph, _ = whole.among(events, np.zeros(1, int))
        # Every event raises an alert there, so that its reasons are rehearsed too.
        models = replace(self._models, budget=None, alert_level=0)
        if dataset.attached and self._events:
            table = self.growing.dataset
            blank = (None,) * len(table.event_columns)
            self.judge([Arrival("", "", 0, table.event_types[0], None, blank)])
            models = replace(models, events=None)
        small = Live(dataset, graph, models, Spare(4, 2))
        keys, values = small.growing.keys, (None,) * len(dataset.event_columns)
        for source in () if dataset.attached else (keys[0], ""):
            small.add([Arrival(source, keys[-1], 0, dataset.event_types[0], None, values)])
        if small.scorer_of(0):
            small.explain(0)

    def _rows_admitting(self, keys: list[str]) -> Array:
        """Return the entities' rows, after giving one to each that is new."""
        growing = self.growing
        if new := [key for key in keys if key not in growing.row_of]:
            for scorer in self.scorers:
                scorer.admit(len(growing.keys), new, self.kinds.of(new))
            growing.add_entities(new)
        return np.array([growing.row_of[key] for key in keys])
