"""Pieces of evidence for a score, and how much each one weighs."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
from pydantic import SerializeAsAny
from scipy.special import logit

from gnn.graph import TYPE, Events, Graph
from gnn.support.arrays import Array
from gnn.support.records import Record, optional

_MINOR = 0.2  # of the strongest effect


class Evidence(Record):
    effect: float | None = optional()  # on the log odds
    score_without: float | None = optional()


class Fact(Evidence):
    """A feature's value, beside what is typical."""

    feature: str
    value: float | str
    typical: float | str
    text: str
    about: str | None = optional()  # the other entity that the text names

    @staticmethod
    def of(feature: str, value: float | str, typical: float | str, shown: Sequence[str]) -> Fact:
        """`shown` has both values in words."""
        text = f"{feature}: {shown[0]} (typically {shown[1]})"
        return Fact(feature=feature, value=value, typical=typical, text=text)


class Neighbour(Evidence):
    entity_id: str
    events: int  # that it has with the subject


class EventEvidence(Evidence):
    source: str
    target: str
    time: float | str | None
    columns: dict[str, float | str]

    @staticmethod
    def of(events: Events, row: int, keys: Sequence[str] | Array, graph: Graph) -> EventEvidence:
        """Describe an event of `graph`, or one that has arrived since, with its time as written."""
        written: float | str | None = None
        if events.time is not None and not np.isnan(events.time[row]):
            written = seconds = float(graph.strays.as_stated(events.time[[row]])[0])
            if graph.dated:
                written = (datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)).isoformat()
        columns: dict[str, float | str] = {}
        for name, numbers in events.columns.numbers.items():
            if not np.isnan(numbers[row]):
                columns[name] = float(numbers[row])
        for name, column in events.columns.categories.items():
            if value := column.values[column.codes[row]]:
                columns["eventType" if name == TYPE else name] = value
        for kind, column in events.identifiers.categories.items():
            if value := column.values[column.codes[row]]:
                columns[kind] = value
        source, target = keys[events.source[row]], keys[events.target[row]]
        return EventEvidence(source=source, target=target, time=written, columns=columns)


class Explanation(Record):
    features: list[Fact] | None = optional()
    neighbours: Sequence[SerializeAsAny[Neighbour]]
    events: list[EventEvidence]
    score_without_neighbours: float
    sampled: bool  # so that the scores without are estimates


class Removal(NamedTuple):
    """What happened to the score when one of several pieces of evidence was removed."""

    place: int  # among those pieces
    effect: float
    score_without: float

    def weigh[Piece: Evidence](self, piece: Piece) -> Piece:
        return piece.replace(effect=self.effect, score_without=self.score_without)


def strongest_removals(score: float, without: Array, most: int | None = None) -> list[Removal]:
    """Rank removals by how far they lower the score: all, or up to `most` of those that matter."""
    effects = log_odds(score) - log_odds(without)
    least = max(_MINOR * effects.max(initial=0), 1e-6)
    return [
        Removal(int(place), float(effects[place]), float(without[place]))
        for place in np.argsort(-effects, kind="stable")[:most]
        if most is None or effects[place] >= least
    ]


def log_odds(probability: Array | float) -> Array:
    return np.asarray(logit(np.clip(probability, 1e-15, 1 - 1e-15)))
