"""Why an event has its score, or a link is forecast: the earlier events around its two ends."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from gnn.contraction import contracted
from gnn.event_model import EventModel
from gnn.explain.records import event_record, fact, log_odds, weighed
from gnn.graph import THREAT, Array, Categorical, Columns, Events, Graph, Room
from gnn.model import Model
from gnn.wording import number

_CPU = torch.device("cpu")
_LATEST, _LATEST_AT_ENDS = 30_000, 10_000  # the events that are replayed
_WEIGHED, _NAMED, _SHOWN_EVENTS, _FEATURES = 10, 3, 3, 5


def explain_link(model: Model, graph: Graph, ends: Array, score: float) -> dict[str, Any]:
    from gnn.tasks.links import chance

    graph = contracted(graph, keep_scored=False)
    context = _Context(graph, graph.events, ends, score)
    return context.neighbours(lambda own: chance(model, own, context.ends))


def explain_event(model: Model, graph: Graph, row: int, score: float) -> dict[str, Any]:
    events, event = graph.events, graph.events[np.array([row])]
    earlier = np.arange(len(events)) != row
    if events.known is not None:
        earlier = events.known < events.known[row]
    ends = np.r_[event.source, event.target]
    context = _Context(graph, events[np.flatnonzero(earlier)], ends, score)
    event = replace(event, source=context.ends[:1], target=context.ends[1:])

    def scores(history: Graph, variants: Events) -> Array:
        follower = EventModel(model, history, _CPU, Room(0, len(variants)))
        follower.catch_up()
        return follower.follow(variants)[0]

    benign = events.score is not None and events.score < model.settings["blend"]["threshold"]
    usual = np.flatnonzero(benign & (events.label != THREAT))
    variants, facts = _made_typical(event, events.columns[usual if len(usual) else np.array([row])])
    without = context.anchored(scores(context.graph, variants))
    return {
        "event": event_record(events, row, graph.entities.keys, graph),
        "features": [facts[place] | own for place, own in weighed(score, without, _FEATURES)],
    } | context.neighbours(lambda own: float(scores(own, event)[0]))


class _Context:
    """A capped history. A removal moves the published score's log odds as it moves them here."""

    def __init__(self, graph: Graph, events: Events, ends: Array, score: float) -> None:
        at_ends = np.flatnonzero(np.isin(events.source, ends) | np.isin(events.target, ends))
        rows = np.union1d(at_ends[-_LATEST_AT_ENDS:], np.arange(len(events))[-_LATEST:])
        self.graph, entities = graph.among(events[rows], ends)
        self.ends, self._score = entities.searchsorted(ends).astype(np.int32), score
        self._is_sample = len(rows) < len(events)

    def anchored(self, scores: Array) -> Array:
        """The first of `scores` is with nothing removed."""
        return np.asarray(expit(log_odds(self._score) + log_odds(scores[1:]) - log_odds(scores[0])))

    def neighbours(self, rescore: Callable[[Graph], float]) -> dict[str, Any]:
        """Remove in turn the events between the two ends, and each other entity's with them."""
        events, keys, (source, target) = self.graph.events, self.graph.entities.keys, self.ends
        starts, ends = np.isin(events.source, self.ends), np.isin(events.target, self.ends)
        other = np.where(starts, events.target, np.where(ends, events.source, -1))
        other[starts & ends] = target
        partners = self.graph.partners
        shared = np.intersect1d(partners[[source]].indices, partners[[target]].indices)
        lately = np.array(list(dict.fromkeys(other[other >= 0][::-1].tolist())), int)
        busiest = np.argsort(-np.bincount(other[other >= 0]), kind="stable")[: min(len(lately), 2)]
        ranked = [
            *lately[lately == target],
            *lately[np.isin(lately, shared)][:4],
            *busiest,
            *lately,
        ]
        candidates = list(dict.fromkeys(ranked))[:_WEIGHED]

        def without(entities: list[int]) -> float:
            kept = np.flatnonzero(~np.isin(other, entities))
            return rescore(replace(self.graph, events=events[kept]))

        whole = without([])
        singly = self.anchored(np.array([whole, *(without([own]) for own in candidates)]))
        named = {candidates[place]: own for place, own in weighed(self._score, singly, _NAMED)}
        return {
            "neighbours": [
                {"entityId": keys[entity], "events": int((other == entity).sum())} | effect
                for entity, effect in named.items()
            ],
            "events": [
                event_record(events, row, keys, self.graph)
                for entity in named
                for row in np.flatnonzero(other == entity)[-_SHOWN_EVENTS:]
            ],
            "scoreWithoutNeighbours": float(self.anchored(np.array([whole, without([*named])]))[0]),
            "sampled": self._is_sample,
        }


def _made_typical(event: Events, usual: Columns) -> tuple[Events, list[dict[str, Any]]]:
    """Return the event, then a copy for each column in which that column is typical."""
    copies = event[np.zeros(1 + len(usual.numbers) + len(usual.categories), int)]
    numbers, categories = copies.columns.numbers, {}
    facts: list[dict[str, Any]] = []
    for name, values in usual.numbers.items():
        present = values[~np.isnan(values)]
        typical = float(np.median(present)) if len(present) else np.nan
        value, numbers[name][1 + len(facts)] = float(numbers[name][0]), typical
        facts.append(_fact(name, value, typical))
    for name, column in usual.categories.items():
        codes = copies.columns.categories[name].codes
        codes[1 + len(facts)] = commonest = np.bincount(column.codes).argmax()
        categories[name] = Categorical(codes, column.values)
        facts.append(_fact(name, column.values[codes[0]], column.values[commonest]))
    return replace(copies, columns=Columns(numbers, categories)), facts


def _fact(name: str, value: float | str, typical: float | str) -> dict[str, Any]:
    shown = (
        "none" if own != own or own == "" else own if isinstance(own, str) else number(own)
        for own in (value, typical)
    )
    return fact(name, value, typical, *shown)
