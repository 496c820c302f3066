"""Why an event has its score: its columns, and the earlier events around its two ends."""

from dataclasses import replace

import numpy as np

from gnn.events.model import EventModel
from gnn.events.online import LiveEvents
from gnn.explanations.evidence import EventEvidence, Explanation, Fact, strongest_removals
from gnn.explanations.pairs import PairHistory
from gnn.graph import THREAT, Categorical, Columns, Events, Graph, Spare
from gnn.support.arrays import Array
from gnn.support.wording import number

_FEATURES = 5


class EventExplanation(Explanation):
    event: EventEvidence
    threat_score: float


def explain_event(model: EventModel, graph: Graph, row: int) -> EventExplanation:
    """Explain the published score of the event in this row."""
    events, event = graph.events, graph.events[np.array([row])]
    assert events.score is not None
    score, known = float(events.score[row]), events.known
    is_earlier = np.arange(len(events)) != row if known is None else known < known[row]
    ends = np.r_[event.source, event.target]
    history = PairHistory(graph, events[np.flatnonzero(is_earlier)], ends, score)
    event = replace(event, source=history.ends[:1], target=history.ends[1:])

    def scores(earlier: Graph, variants: Events) -> Array:
        return np.array(LiveEvents(model, earlier, Spare(0, len(variants))).add(variants)[0])

    benign = np.flatnonzero((events.score < model.blend.threshold) & (events.label != THREAT))
    variants, facts = _made_typical(
        event, events.columns[benign if len(benign) else np.array([row])]
    )
    without = history.anchored(scores(history.graph, variants))
    removals = strongest_removals(score, without, _FEATURES)
    of_neighbours = history.explain(lambda earlier: float(scores(earlier, event)[0]))
    return EventExplanation(
        **dict(
            of_neighbours.replace(features=[each.weigh(facts[each.place]) for each in removals])
        ),
        event=EventEvidence.of(events, row, graph.entities.keys, graph),
        threat_score=score,
    )


def _made_typical(event: Events, benign: Columns) -> tuple[Events, list[Fact]]:
    """Return the event, then a copy for each column in which that column is typical."""
    copies = event[np.zeros(1 + len(benign.numbers) + len(benign.categories), int)]
    numbers, categories = copies.columns.numbers, {}
    facts: list[Fact] = []
    for name, values in benign.numbers.items():
        present = values[~np.isnan(values)]
        typical = float(np.median(present)) if len(present) else np.nan
        numbers[name][1 + len(facts)] = typical
        facts.append(_fact(name, float(numbers[name][0]), typical))
    for name, column in benign.categories.items():
        codes = copies.columns.categories[name].codes
        codes[1 + len(facts)] = commonest = np.bincount(column.codes).argmax()
        categories[name] = Categorical(codes, column.values)
        facts.append(_fact(name, column.values[codes[0]], column.values[commonest]))
    return replace(copies, columns=Columns(numbers, categories)), facts


def _fact(name: str, value: float | str, typical: float | str) -> Fact:
    return Fact.of(name, value, typical, [_shown(value), _shown(typical)])


def _shown(value: float | str) -> str:
    if isinstance(value, str):
        return value or "none"
    return "none" if np.isnan(value) else number(value)
