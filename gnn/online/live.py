"""A dataset as it was read, the events that have arrived since, and its published models."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from cypher.dataset import Arrival, Dataset
from gnn.event_model import EventModel
from gnn.graph import TYPE, Array, Categorical, Columns, Events, Graph, Room, category_name
from gnn.model import Model
from gnn.node_model import BLEND, REGRESSION, NodeModel, Sights
from gnn.online.end_kinds import EndKinds
from gnn.online.entities import LiveEntities
from gnn.online.queue import LiveQueue

ROOM = Room(entities=250_000, events=600_000)
_CPU = torch.device("cpu")  # a GPU would take longer to reach than one event takes to score
_CLOCK_SLACK = 86_400


@dataclass(frozen=True)
class Update:
    """The entities that some events touched, and the events, as lists for the database."""

    arrivals: list[Arrival]  # with their ends' entityIds
    keys: list[str]
    kinds: list[str]  # which count for new entities
    entities: list[dict[str, Any]]  # as the service answers
    changes: list[dict[str, Any] | None]  # further properties to write
    sources: list[int]  # places among `keys`
    targets: list[int]
    scores: list[Any]
    types: list[Any]


class Live:
    def __init__(
        self,
        dataset: Dataset,
        graph: Graph,
        models: Mapping[str, Model],
        budget: int | None,
        room: Room = ROOM,
    ) -> None:
        self.dataset, self.graph, self._models, self._room = dataset, graph, models, room
        self.keys: list[str] = graph.entities.keys.tolist()
        self.place = {key: place for place, key in enumerate(self.keys)}
        self._kinds = EndKinds(dataset, graph.entities)
        self.arrivals: list[Arrival] = []
        self._ends = np.zeros((2, room.events), np.int32)
        self._latest, history = -np.inf, graph
        if (known := graph.events.known) is not None and len(known):
            self._latest = float(known[int(0.99 * (len(known) - 1))])
            if known[-1] > self._horizon():
                history = replace(
                    graph, events=graph.events[np.flatnonzero(known <= self._horizon())]
                )
            self._latest = float(known[len(history.events) - 1])
        self._events, self.scorers = None, []
        if "nodes" in models:
            self.scorers = [
                LiveEntities(model, graph, room.entities)
                for model in NodeModel.load_all(models["nodes"], graph.undirected, _CPU)
            ]
            self._queue = LiveQueue(self.scorers, graph.entities, room.entities, budget)
        if "events" in models:
            self._events = EventModel(models["events"], history, _CPU, room)
            self._events.catch_up()

    @property
    def latest(self) -> float:
        """The time as of which events are judged, or -inf before the first."""
        return self._latest

    def rehearsal(self) -> Live:
        """Return a small copy that has taken an event, so that its kernels are compiled."""
        dataset, whole = self.dataset, self.scorers[0].graph if self.scorers else self.graph
        events = whole.events
        graph = whole.among(events[np.arange(len(events))[:200]], np.zeros(1, int))[0]
        small = Live(dataset, graph, self._models, None, Room(2, 2))
        values = (None,) * len(dataset.event_columns)
        for source in () if dataset.attached else (small.keys[0], ""):
            small.add([Arrival(source, small.keys[-1], 0, dataset.event_types[0], None, values)])
        return small

    def fill(self, more_events: int = 0) -> float:
        """Return the share of the room that would be taken, at most."""
        entities = len(self.keys) - len(self.graph.entities) + 2 * more_events
        events = len(self.arrivals) + more_events
        return max(entities / self._room.entities, events / self._room.events)

    def scorer_of(self, entity: int) -> LiveEntities | None:
        return next((scorer for scorer in self.scorers if scorer.is_scored[entity]), None)

    def describe(self, rows: Array, sights: list[Sights] | None = None) -> list[dict[str, Any]]:
        """`sights` are each scorer's of these entities, if they are at hand."""
        keys = [self.keys[row] for row in rows.tolist()]
        answers = [{"entityId": key, "threatScore": None, "model": None} for key in keys]
        for index, scorer in enumerate(self.scorers):
            is_cold = scorer.model.is_cold(sights[index] if sights else scorer.sights(rows))
            for answer, score, cold in zip(
                answers, scorer.score[rows].tolist(), is_cold.tolist(), strict=True
            ):
                if not math.isnan(score):
                    answer |= {"threatScore": score, "model": REGRESSION if cold else BLEND}
        return answers

    def replay(self, arrivals: list[Arrival]) -> None:
        """Take in events that were stored with another snapshot's predictions."""
        keys = self.add(arrivals).keys
        if self.scorers:
            self._queue.forget(np.array([self.place[key] for key in keys]))

    def add(self, arrivals: list[Arrival]) -> Update:
        arrivals = self._kinds.with_entity_ids(arrivals)
        local: dict[str, int] = {}
        sources = [local.setdefault(arrival.source, len(local)) for arrival in arrivals]
        targets = [local.setdefault(arrival.target, len(local)) for arrival in arrivals]
        if new := [key for key in local if key not in self.place]:
            for scorer in self.scorers:
                scorer.admit(len(self.keys), new, self._kinds.of(new))
            self.keys += new
            self.place.update(zip(new, range(len(self.place), len(self.keys)), strict=True))
        rows = np.array([self.place[key] for key in local])
        ends = self._ends[:, len(self.arrivals) : len(self.arrivals) + len(arrivals)]
        ends[:] = rows[np.array([sources, targets])]
        self.arrivals += arrivals
        events = self._as_events(arrivals, ends)
        if events.known is not None:
            self._keep_in_order(events.known)

        scores: list[Any] = [None] * len(arrivals)
        types = scores
        if self._events:
            probability, codes = self._events.follow(events)
            names = self._events.types.vocabulary
            scores, types = probability.tolist(), [names[code] for code in codes.tolist()]
        sights = [scorer.add(events, rows) for scorer in self.scorers]
        return Update(
            *(arrivals, list(local), self._kinds.of(local), self.describe(rows, sights)),
            self._queue.changes(rows, sights) if sights else [None] * len(rows),
            *(sources, targets, scores, types),
        )

    def touching(self, entities: Array, events: Events) -> Events:
        """Return those of `events`, and of the arrived, that have an end among these entities."""
        old, later = self._rows_touching(entities, events)
        if not len(later):
            return events[old]
        arrivals = [self.arrivals[place] for place in later.tolist()]
        return events[old].joined(self._as_events(arrivals, self._ends[:, later]))

    def pairs(self, entities: Array, events: Events) -> tuple[Array, Array]:
        """Return the distinct sources and targets of `touching`."""
        old, later = self._rows_touching(entities, events)
        source, target = np.hstack([[events.source[old], events.target[old]], self._ends[:, later]])
        keys = np.unique(source.astype(np.int64) << 32 | target)
        return keys >> 32, keys & 0xFFFFFFFF

    def _rows_touching(self, entities: Array, old: Events) -> tuple[Array, Array]:
        ends = self._ends[:, : len(self.arrivals)]
        wanted = np.zeros(len(self.graph.entities) + self._room.entities, bool)
        wanted[entities] = True
        marks = wanted[old.source] | wanted[old.target], wanted[ends].any(0)
        return np.flatnonzero(marks[0]), np.flatnonzero(marks[1])

    def _as_events(self, arrivals: list[Arrival], ends: Array) -> Events:
        dataset, numbers, categories = self.dataset, {}, {}
        by_column = zip(*(arrival.values for arrival in arrivals), strict=True)
        for column, values in zip(dataset.event_columns, by_column, strict=True):
            if column.use == "number":
                numbers[column.name] = np.array(values, np.float64)
            elif column.use == "category":
                categories[column.name] = Categorical.of(map(category_name, values))
        if len(dataset.event_types) > 1:
            categories[TYPE] = Categorical.of(arrival.type for arrival in arrivals)
        times = known = None
        if dataset.time_kind:
            times = np.array([arrival.time for arrival in arrivals], np.float64)
            times = times // 1000 / 1000 if dataset.is_dated else times  # as a pull rounds them
            known = times + np.fmax(numbers.get(dataset.duration_property or "", 0), 0)
        return Events(ends[0], ends[1], times, known, Columns(numbers, categories))

    def _keep_in_order(self, known: Array) -> None:
        """A late event is known as of now. So is one from a clock that is far ahead."""
        horizon = self._horizon()
        for place, moment in enumerate(known.tolist()):
            if not self._latest <= moment <= horizon:
                known[place] = moment = math.nextafter(self._latest, np.inf)
            self._latest = moment

    def _horizon(self) -> float:
        """Past this, a time is wrong, and must not set the clock by which all counts fade."""
        return max(time.time(), self._latest) + _CLOCK_SLACK if self.graph.dated else np.inf
